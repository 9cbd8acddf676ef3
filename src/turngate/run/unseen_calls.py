"""Doubts the calls of a turn whose tools may have run where Turngate could not see them.

A turn may have been answered from a cache, or through a client that is not observed. The sign of
that is a model request that another trial or the base showed, and that this trial does not. A turn
that never shows a request is taken to need no model.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from msgspec import Struct, field

from turngate.checks.grade import grade_case
from turngate.compare.comparison import Baseline
from turngate.results.record import RunResult, Trial
from turngate.results.toolset import callable_tools, united
from turngate.results.transcript import Transcript, TurnTranscript
from turngate.run.plan import Plan
from turngate.secrets.redaction import Redactor
from turngate.suite.models import Case, Suite, Turn
from turngate.suite.rules import ToolRule
from turngate.values import replace
from turngate.version import BEFORE_TOOLSETS

if TYPE_CHECKING:
    from turngate.suite.agents.http import HttpAgent

_NO_TRAFFIC = (
    "no model request was seen, though the base or another trial made one in this turn, so a cache"
    " or an unobserved client may hide calls; return `tool_calls` from the agent"
)
_NO_TOOLS = (
    "the base offered its model tools in this turn, and no request of this run offers any of them,"
    " so an unobserved client may hide calls; return `tool_calls` from the agent"
)
_NO_SOURCE = (
    "nothing shows this service's calls, so a forbidden one could not be seen; give"
    " `reply.tool_calls` its path, or set `traces`"
)


class _CaseSigns(Struct):
    """What the trials so far, and the base, show of one case's turns."""

    # The turns in which some trial offered its model tools.
    observed: set[int] = field(default_factory=set)
    # For each turn in which every trial of the base did, the tools, if the baseline names any.
    base_tools: dict[int, set[str]] = field(default_factory=dict)


class _Watched(Struct):
    """A trial as it was first graded, and why each of its turns is now in doubt."""

    case: Case
    trial: Trial
    transcript: Transcript
    doubts: dict[int, str] = field(default_factory=dict)

    def graded(self) -> Trial:
        if not self.doubts:
            return self.trial
        turns = [_with_doubt(turn, self.doubts.get(i)) for i, turn in enumerate(self.transcript)]
        return replace(self.trial, turns=grade_case(self.case, turns, self.trial.evidence).turns)


class UnseenCalls:
    """Follows one agent's trials, in whatever order they end."""

    def __init__(self, plan: Plan, baseline: Baseline | None, redactor: Redactor) -> None:
        self._plan, self._redactor = plan, redactor
        # What has been merged is the new normal, or a turn could never stop needing a model.
        self._base = None if baseline is None or plan.options.builds_history else baseline.results
        self._base_names: dict[str, str] | None = None
        self._signs: defaultdict[str, _CaseSigns] = defaultdict(_CaseSigns)
        # The tools that any trial of this run was seen to offer.
        self._offered: set[str] = set()
        # By case, the trials that have a turn with no account of its calls.
        self._watched: defaultdict[str, list[_Watched]] = defaultdict(list)

    def add(self, case: Case, trial: Trial, transcript: Transcript) -> list[Trial]:
        """Returns the trial as it now stands, and then the earlier ones that it changes."""
        signs, watched = self._signs[case.name], self._watched[case.name]
        new_turns = _observed_in([transcript]) - signs.observed
        new_tools = callable_tools(united(turn.toolset for turn in transcript)) - self._offered
        signs.observed |= new_turns
        self._offered |= new_tools
        earlier = list(watched) if new_turns else []
        if new_tools:
            earlier = [each for trials in self._watched.values() for each in trials]
        current = _Watched(case, trial, transcript)
        if any(turn.toolless for turn in transcript):
            if not watched and self._base is not None:
                self._take_from_base(case, self._base, signs)
            watched.append(current)
        self._update(current)
        return [current.graded(), *(each.graded() for each in earlier if self._update(each))]

    def _update(self, watched: _Watched) -> bool:
        """Returns whether its doubts have changed."""
        before, places = watched.doubts, enumerate(watched.transcript)
        found = ((index, self._doubt(watched.case, index, turn)) for index, turn in places)
        watched.doubts = {index: doubt for index, doubt in found if doubt}
        return watched.doubts != before

    def _doubt(self, case: Case, index: int, turn: TurnTranscript) -> str | None:
        signs = self._signs[case.name]
        if turn.silent and index in signs.observed:
            return _NO_TRAFFIC
        # If another turn still offers the tools, the loop is observed, and this one needs none.
        if turn.toolless and (tools := signs.base_tools.get(index)) is not None:
            still_offered = self._offered & tools if tools else self._offered
            return None if still_offered else _NO_TOOLS
        is_blind = self._shows_no_calls(self._plan.suite_of[case.name])
        return _NO_SOURCE if is_blind and _forbids_calls(case, case.turns[index]) else None

    def _shows_no_calls(self, suite: Suite) -> bool:
        """Whether the agent is a service whose settings leave no way to learn of a call."""
        options = self._plan.options
        if options.agent or suite.agent is None or suite.agent.type != "http":
            return False
        # An earlier release passed these checks, so the base branch is the first to hear of it.
        if self._base is not None and self._base.versions.get("grading") in BEFORE_TOOLSETS:
            return False
        agent = cast("HttpAgent", suite.agent)
        is_observed = agent.observe and agent.is_started and options.concurrency_for(suite) == 1
        paths = agent.reply
        reads_only_text = not isinstance(paths, str | None) and paths.text and not paths.tool_calls
        return bool(reads_only_text) and not (agent.traces or is_observed)

    def _take_from_base(self, case: Case, base: RunResult, signs: _CaseSigns) -> None:
        from turngate.compare.alignment import align_turns
        from turngate.compare.renames import match_cases

        if self._base_names is None:
            self._base_names = {}
            if _observed_in(trial.turns for trial in base.trials):
                masked = {each.name: each for each in map(self._redactor.record, self._plan.cases)}
                self._base_names = match_cases(base.case_by_name, masked)
        if (name := self._base_names.get(self._redactor.text(case.name))) is None:
            return
        before, now = base.case_by_name[name].turns, self._redactor.record(case).turns
        trials = [trial.turns for trial in base.trials_by_case.get(name, ())]
        for index, place in enumerate(align_turns(before, now)):
            # Another message may well need no model.
            if place is None or before[place].input != now[index].input:
                continue
            observed = [turns[place].observed for turns in trials if turns[place].has_reply]
            if any(observed):
                signs.observed.add(index)
            offered = united(turn.toolset for turns in trials for turn in turns[: place + 1])
            if observed and all(observed) and (offered is None or callable_tools(offered)):
                signs.base_tools[index] = callable_tools(offered)


def _observed_in(transcripts: Iterable[Transcript]) -> set[int]:
    return {index for turns in transcripts for index, turn in enumerate(turns) if turn.observed}


def _forbids_calls(case: Case, turn: Turn) -> bool:
    has_limit = turn.forbidden_tools or turn.only_expected_tools or turn.max_calls is not None
    return bool(has_limit) or any(isinstance(rule, ToolRule) for rule in case.always)


def _with_doubt(turn: TurnTranscript, doubt: str | None) -> TurnTranscript:
    exchanges = (
        each.model_copy(update={"calls_unknown": each.calls_unknown or doubt})
        for each in turn.exchanges
    )
    return replace(turn, exchanges=tuple(exchanges))
