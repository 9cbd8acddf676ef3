"""The record of a run: it holds trials, a trial holds turns, a turn its exchanges and checks."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import force_setattr

from turngate.errors import FaultKind
from turngate.results.check import WELL_FORMED, CheckResult, Outcome, reply_checks, worst
from turngate.results.evidence import Evidence
from turngate.results.recording import Recording, Replay
from turngate.results.searches import Search
from turngate.results.summary import Summary, case_outcome, summarise
from turngate.results.toolset import Toolset
from turngate.results.transcript import Fault, TurnTranscript
from turngate.results.usage import TokenUsage, total_usage
from turngate.suite.execution import ComparisonSettings
from turngate.suite.fields import Record
from turngate.suite.models import Case
from turngate.values import replace

# A confirming trial is run because of how the first ones came out, so rates leave it out.
# A control is a trial of the base commit's own agent.
Purpose = Literal["first", "confirming", "control"]


class GradedTurn(TurnTranscript, frozen=True, kw_only=True):
    """One turn as it happened, with the results of its checks."""

    index: int
    ground_truth: str | None
    checks: tuple[CheckResult, ...]
    # The answers of judges and code graders that those checks rest on.
    evidence: tuple[Evidence, ...] = ()
    # Recorded but not scored.
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    # It is always worked out from the fields above.
    outcome: Outcome = "errored"

    def __post_init__(self) -> None:
        force_setattr(self, "outcome", worst([check.outcome for check in self.checks]))

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def is_ungraded(self) -> bool:
        """Tells whether an outage or a judge's error kept any of its checks from being made."""
        return not self.passed and any(check.outcome == "errored" for check in self.checks)

    @property
    def crashed(self) -> bool:
        """Tells whether the agent or a code grader raised, which fails the turn untested."""
        if self.fault is not None:
            return self.fault.kind == "crash"
        return self.outcome == "failed" and any(item.error for item in self.evidence)

    @property
    def scored_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if check.is_scored]

    @property
    def tools_matched(self) -> bool | None:
        """Tells whether the checks on tools passed. It is None if there were none."""
        passes = [check.passed for check in self.checks if check.is_about_tools]
        return all(passes) if passes else None

    def with_fault_as(self, kind: FaultKind) -> "GradedTurn":
        if self.fault is None:
            return self
        turn = replace(self, fault=self.fault.model_copy(update={"kind": kind}))
        others = (c for c in self.checks if c.kind != "reply" or c.id == WELL_FORMED.id)
        return replace(
            turn,
            checks=(*others, *reply_checks(turn.exchanges, (), turn.fault, skipped=turn.skipped)),
        )


class Trial(Struct, frozen=True):
    """One conversation: a case, run once."""

    case: str
    number: int
    turns: tuple[GradedTurn, ...]
    purpose: Purpose = "first"
    # None unless it was run against the base's recording.
    replay: Replay | None = None
    # It is always worked out from the fields above.
    outcome: Outcome = "errored"

    def __post_init__(self) -> None:
        force_setattr(self, "outcome", worst(turn.outcome for turn in self.turns))

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def confirming(self) -> bool:
        return self.purpose == "confirming"

    @property
    def unchanged(self) -> bool:
        """Whether it was answered wholly from the base's recording."""
        return self.replay is not None and self.replay.unchanged

    @property
    def failed_on_old_dates(self) -> bool:
        """Whether it failed on reused responses to requests that held an earlier date or time."""
        is_dated = self.replay is not None and self.replay.date_moved
        return is_dated and any(turn.reused for turn in self.turns) and not self.passed

    @property
    def evidence(self) -> list[Evidence]:
        return [item for turn in self.turns for item in turn.evidence]

    @property
    def token_usage(self) -> TokenUsage | None:
        return total_usage(turn.token_usage for turn in self.turns)

    @property
    def fault(self) -> Fault | None:
        """What ended the conversation early."""
        return self.turns[-1].fault

    @property
    def crashed(self) -> bool:
        return self.fault is not None and self.fault.kind == "crash"

    @property
    def had_server_error(self) -> bool:
        return bool(self.fault and self.crashed and self.fault.is_server_error)

    def with_faults_as(self, kind: FaultKind) -> "Trial":
        return replace(self, turns=tuple(turn.with_fault_as(kind) for turn in self.turns))


def known_failure(case: Case, index: int, trials: Sequence[Trial]) -> str | None:
    """Returns the suite's reason for letting a turn fail, or the earlier turn that ended it."""
    if reason := case.turns[index].known_failure or case.known_failure:
        return reason
    failing = [trial for trial in trials if not trial.turns[index].passed]
    if not failing or not all(trial.turns[index].skipped for trial in failing):
        return None
    ends = (next(turn.index for turn in trial.turns if turn.fault) for trial in failing)
    reasons = [case.turns[end].known_failure for end in ends]
    return reasons[0] if all(reasons) else None


class Shard(Record):
    # Which part this is, from 1.
    index: int
    # How many parts there are.
    count: int


class Control(Record):
    """The base commit whose agent was run beside this one, or why it could not be."""

    # The base commit.
    commit: str
    # Why its agent could not be run.
    problem: str | None = None
    # The suite vouches for it, so it excuses a failure with no proof.
    trusted: bool = False


class RunInfo(Record):
    """How the results came about."""

    # The suite files as they were typed, relative to the working directory.
    suite_files: tuple[str, ...] = ()
    # The value of `--agent`.
    agent_override: str | None = None
    # A digest of the whole suite, whatever was selected. Shards of one run share it.
    suite_digest: str | None = None
    # How many trials each case got, confirming ones aside.
    repeats: int = 1
    # The most confirming trials that a case could get.
    confirm: int = 0
    # The value of `--shard`.
    shard: Shard | None = None
    # Cases were chosen by name, tag or last failure.
    filtered: bool = False
    # Cases of the suite that a filter or shard left out. They are not "removed".
    not_run: tuple[str, ...] = ()
    # Where each case that did run stands in the whole suite, so that a merge restores the order.
    positions: tuple[int, ...] = ()
    # The suite's `control.trust`. It is kept in every run, so that a comparison sees it turned on.
    trusts_control: bool = False
    # Null when no control trial was wanted.
    control: Control | None = None
    # The budget whose end stopped the run, as a sentence.
    stopped_by: str | None = None
    # The searches for the edits that broke turns. They are made after the verdict.
    searches: tuple[Search, ...] = ()

    @property
    def is_filtered(self) -> bool:
        """Tells whether cases were left out for any reason but sharding."""
        return self.filtered or (bool(self.not_run) and self.shard is None)


class RunResult(Struct, frozen=True, kw_only=True, dict=True):
    """All that a run found. docs/results-format.md describes the fields."""

    suite: str
    commit: str | None = None
    created_at: datetime
    versions: dict[str, str] = field(default_factory=dict)
    # The run was interrupted. Its unfinished trials are here, as `errored`.
    partial: bool = False
    run: RunInfo = field(default_factory=RunInfo)
    comparison: ComparisonSettings = field(default_factory=ComparisonSettings)
    notices: tuple[str, ...] = ()
    # In suite order.
    trials: tuple[Trial, ...]
    # Trials of the base commit's own agent, graded as this run's were.
    controls: tuple[Trial, ...] = ()
    # As the suite had them, so that a comparison can see edited expectations.
    cases: tuple[Case, ...]
    # What this run's judges and code graders said of the baseline's replies.
    baseline_evidence: tuple[Evidence, ...] = ()
    # Of a live run, the model responses of one trial of each case, for later runs to reuse.
    recordings: tuple[Recording, ...] = ()
    # By the digest of a text that has masks, the variable that each of them stands for.
    redactions: dict[str, tuple[str, ...]] = field(default_factory=dict)

    # `asyncio.run` builds the repr of what it returns, which would be as long as the results file.
    __repr__ = object.__repr__

    @cached_property
    def case_by_name(self) -> dict[str, Case]:
        return {case.name: case for case in self.cases}

    @cached_property
    def trials_by_case(self) -> dict[str, list[Trial]]:
        trials: dict[str, list[Trial]] = {}
        for trial in self.trials:
            trials.setdefault(trial.case, []).append(trial)
        return trials

    @cached_property
    def toolsets(self) -> dict[Toolset, int]:
        """Numbers the distinct sets of offered tools, so that a file holds each only once."""
        turns = (turn for trial in (*self.trials, *self.controls) for turn in trial.turns)
        distinct = dict.fromkeys(turn.toolset for turn in turns if turn.toolset)
        return {toolset: number for number, toolset in enumerate(distinct)}

    def trial(self, case: str | None, number: int | None) -> Trial | None:
        trials = self.trials_by_case.get(case or "", ())
        return next((trial for trial in trials if trial.number == number), None)

    def counted_trials(self, case: str) -> list[Trial]:
        """Returns the first trials, which decide whether the case passes.

        One that failed on responses to an earlier date gives way to its first live rerun.
        """
        trials = self.trials_by_case[case]
        live = [trial for trial in trials if trial.confirming and trial.replay is None]
        first = (trial for trial in trials if not trial.confirming)
        return [live[0] if live and trial.failed_on_old_dates else trial for trial in first]

    def outcome_of(self, case: str) -> Outcome:
        outcomes = (trial.outcome for trial in self.counted_trials(case))
        return case_outcome(outcomes, self.case_by_name[case].gate)

    def outcome_but_for_known(self, case: str) -> Outcome:
        """Returns the outcome that the case would have if its known failures passed."""
        spec = self.case_by_name[case]
        outcomes = (
            worst(t.outcome for t in trial.turns if not known_failure(spec, t.index, [trial]))
            for trial in self.counted_trials(case)
        )
        return case_outcome(outcomes, spec.gate)

    @cached_property
    def problems(self) -> set[Outcome]:
        """Returns the cases' outcomes that fail a run with no baseline."""
        names = {trial.case for trial in self.trials if not trial.passed}
        return set(map(self.outcome_but_for_known, names)) - {"passed"}

    @cached_property
    def summary(self) -> Summary:
        turns = {
            case: [[turn.outcome for turn in trial.turns] for trial in first]
            for case in self.trials_by_case
            if (first := self.counted_trials(case))
        }
        return summarise(list(map(self.outcome_of, turns)), turns)
