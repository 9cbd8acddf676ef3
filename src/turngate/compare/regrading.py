"""Grades the baseline's replies as the head's were graded, so that only the agent differs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from turngate.checks.evidence import evidence_requests
from turngate.checks.grade import grade_case
from turngate.checks.libraries import library_versions
from turngate.checks.scoring import UNASKED, passes
from turngate.compare.differences import canonical
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.compare.tool_renames import following, with_new_names
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.results.toolset import NOT_OFFERED, united
from turngate.results.transcript import ToolInvocation, Transcript, TurnTranscript, graded_parts
from turngate.secrets.redaction import is_masked
from turngate.suite.models import Case, Turn
from turngate.values import replace
from turngate.version import GRADING_VERSION


class BaselineQuestion(Struct, frozen=True):
    """A question for a judge or code grader about one of the baseline's replies."""

    request: EvidenceRequest
    # What the same judge or grader answered when the baseline was made.
    saved: Evidence | None


def changed_versions(base: RunResult, head: RunResult) -> list[str]:
    """Names the libraries and rules that both runs used, but in different versions."""
    return sorted(n for n, now in head.versions.items() if base.versions.get(n, now) != now)


class Regrader:
    """Decides which of the baseline's turns need grading again, and grades them."""

    def __init__(self, base: RunResult, head: RunResult) -> None:
        self._head = head
        self._versions = changed_versions(base, head)
        trials = (*base.trials, *head.trials)
        self._has_evidence = any(turn.evidence for trial in trials for turn in trial.turns)
        self._answers = {item.key: item for item in head.baseline_evidence}
        # Grading version 1 stored neither the text before tool calls nor some calls' errors.
        self._kept_less = base.versions.get("grading") == "1" and "grading" in self._versions
        # Earlier versions did not see that a call was to a tool that the agent does not have.
        self._knew_no_tools = "grading" in self._versions and not base.toolsets

    def regraded(self, pair: CasePair) -> CasePair:
        if unchanged := {i: pair.stored_base(i) for i, e in pair.edits.items() if e.same_test}:
            pair = replace(pair, regraded=unchanged)
        base, turns = pair.base, self._outdated_turns(pair)
        if base is None or not turns:
            return pair
        replaced = {index for index in turns if _has_new_grader(pair, index)}
        contested = {index for index in turns if self._is_contested(pair, index)}
        if self._head_is_outdated:
            turns = _regradable_turns(pair)
        case = _under_the_heads_test(pair, base, turns)
        trials = [
            grade_case(case, transcript, self._evidence_on(case, transcript, saved, pair.head))
            for transcript, saved in self._base_replies(pair, turns)
        ]
        if self._head_is_outdated and not _shows_a_mask(pair.head):
            heads = zip(_graded_as(pair.head.case, pair.head), pair.head.trials, strict=True)
            pair = pair.with_head(
                [
                    replace(t, turns=tuple(map(_or_as_stored, t.turns, old.turns)))
                    for t, old in heads
                ]
            )
        again = {i: [trial.turns[place] for trial in trials] for i, place in turns.items()}
        for index in again.keys() - pair.edits.keys():
            if not _fails_on_evidence(pair.head.at(index)):
                again[index] = list(map(_or_as_stored, again[index], pair.stored_base(index)))
        return replace(
            pair,
            regraded={**pair.regraded, **again},
            passing_by_edit=_passing_by_edit(pair, base),
            has_new_grader=bool(replaced - pair.edits.keys()),
            edited_graders=frozenset(replaced | contested),
        )

    def questions(self, pair: CasePair) -> Iterator[BaselineQuestion]:
        """Yields the questions on the base's replies that lack an answer or that the head fails."""
        turns = self._outdated_turns(pair)
        index_of = {place: index for index, place in turns.items()}
        for question in self._questions(pair, turns):
            index = index_of[question.request.turn_index]
            # Where the head passes, no verdict on what the rules left open could make it fail.
            is_moot = index not in pair.edits and all(turn.passed for turn in pair.head.at(index))
            if not question.saved and not (is_moot and question.request.settles_rules):
                yield question
        if failed := list(_failed_requests(pair.head)):
            indexes, keys = {r.turn_index for r in failed}, {r.key for r in failed}
            turns = {i: place for i, place in _regradable_turns(pair).items() if i in indexes}
            for each in self._questions(pair, turns):
                # The very question that has just failed here has been asked afresh already.
                if each.saved and (each.saved.key not in keys or passes(each.request, each.saved)):
                    yield each

    def _questions(self, pair: CasePair, turns: Mapping[int, int]) -> Iterator[BaselineQuestion]:
        if pair.base is None or not turns:
            return
        case = _under_the_heads_test(pair, pair.base, turns)
        for transcript, saved in self._base_replies(pair, turns):
            answers = _answered(saved)
            for request in evidence_requests(case, transcript):
                # The rules of `always` ask about the other turns too.
                if request.turn_index in turns.values():
                    yield BaselineQuestion(request, answers.get(request.key))

    def _outdated_turns(self, pair: CasePair) -> dict[int, int]:
        if pair.base is None:
            return {}
        before, now = pair.base.case, pair.head.case
        # An earlier release may have left a ground truth unchecked under the same grading rules.
        checks_more = now.adds_answer and not before.adds_answer
        if self._versions or before.has_judge != now.has_judge or checks_more:
            return _regradable_turns(pair)
        if not (self._has_evidence or pair.edits or pair.moved_tools):
            return {}
        return {
            index: place
            for index, place in _regradable_turns(pair).items()
            if (index in pair.edits and not pair.edits[index].same_test)
            or index in pair.moved_tools
            or _has_new_grader(pair, index)
            or self._is_contested(pair, index)
            # The base has a reply that its judge could not grade, and today's may.
            or any(turn.has_reply and turn.is_ungraded for turn in pair.stored_base(index))
        }

    def _base_replies(
        self, pair: CasePair, turns: Mapping[int, int]
    ) -> Iterator[tuple[Transcript, list[Evidence]]]:
        """Yields each base trial with its evidence, except that of replaced judges and graders."""
        for trial in pair.base.trials if pair.base else ():
            transcript: list[TurnTranscript] = list(trial.turns)
            saved = []
            for index, place in turns.items():
                head = pair.head.at(index)
                sources = _sources(head)
                saved += [
                    e for e in trial.turns[place].evidence if not sources or e.source in sources
                ]
                if self._kept_less and (failing := next((t for t in head if not t.passed), None)):
                    transcript[place] = _completed(trial.turns[place], failing)
                if self._knew_no_tools:
                    said = _with_unknown_tools(transcript[place], head)
                    offered = united(turn.toolset for t in pair.head.trials for turn in t.turns)
                    transcript[place] = replace(said, toolset=offered)
                if index in pair.edits and pair.edits[index].renames:
                    transcript[place] = with_new_names(transcript[place], pair.edits[index].renames)
            yield transcript, saved

    def _evidence_on(
        self, case: Case, transcript: Transcript, saved: list[Evidence], head: CaseTrials
    ) -> list[Evidence]:
        """The verdicts on one of the baseline's trials. Of two with one key, the later counts."""
        heads = _answered(item for trial in head.trials for item in trial.evidence)
        requests = evidence_requests(case, transcript) if self._answers or heads else ()
        # A baseline that was graded by older rules may have given the very reply that the head did.
        shared = [heads[r.key] for r in requests if r.settles_rules and r.key in heads]
        return [
            *shared,
            *saved,
            *(self._answers[r.key] for r in requests if r.key in self._answers),
        ]

    def _is_contested(self, pair: CasePair, index: int) -> bool:
        """Whether the same judge or grader now answers otherwise about the base's reply."""
        saved = (item for turn in pair.stored_base(index) for item in turn.evidence)
        answers = (
            (item, self._answers.get(item.key, item)) for item in saved if item.error is None
        )
        return any(now.source == then.source and now != then for then, now in answers)

    @cached_property
    def _head_is_outdated(self) -> bool:
        """Whether another release graded the head too, so that both sides need today's rules."""
        installed = {"grading": GRADING_VERSION, **library_versions(self._head.cases)}
        return any(self._head.versions.get(name, now) != now for name, now in installed.items())


def _regradable_turns(pair: CasePair) -> dict[int, int]:
    """The baseline's index of each turn whose saved replies can be put to the head's test.

    A mask is not what the agent said, so from there on the stored grades stand.
    """
    if pair.base is None or is_masked(pair.head.case):
        return {}
    masked = (
        t.index for trial in pair.base.trials for t in trial.turns if is_masked(graded_parts([t]))
    )
    end = min(masked, default=len(pair.base.case.turns))
    return {index: place for index, place in pair.turns_with_same_input.items() if place < end}


def _shows_a_mask(side: CaseTrials) -> bool:
    return any(is_masked(graded_parts(trial.turns)) for trial in side.trials)


def _passing_by_edit(pair: CasePair, base: CaseTrials) -> frozenset[int]:
    """Grades the head's replies under the baseline's expectations, to see what an edit hides."""
    places = {
        index: place
        for index, place in pair.turns_with_same_input.items()
        if index in pair.edits and all(turn.passed for turn in pair.head.at(index))
    }
    if not places or _shows_a_mask(pair.head):
        return frozenset()
    old, new, turns = base.case, pair.head.case, list(base.case.turns)
    for index, place in places.items():
        old, turns[place], _ = following(old, turns[place], new, new.turns[index], pair.renames)
    old = old.model_copy(update={"turns": tuple(turns)})
    before = _graded_as(_with_checks_of(old, new, places), pair.head)
    return frozenset(i for i in places if all(t.turns[i].outcome == "failed" for t in before))


def _under_the_heads_test(pair: CasePair, base: CaseTrials, turns: Mapping[int, int]) -> Case:
    return _with_checks_of(pair.head.case, base.case, {place: i for i, place in turns.items()})


def _with_checks_of(source: Case, onto: Case, places: Mapping[int, int]) -> Case:
    """Copies `onto` with the checks of `source` on the turns in `places`, and none elsewhere."""
    turns = [Turn.model_construct(input=turn.input) for turn in onto.turns]
    for index, place in places.items():
        own = source.turns[place]
        turns[index] = own.model_copy(update={"evaluations": source.metrics_for(own)})
    # Each turn's list is whole by now, and no longer shows that it opted out of `answer`.
    whole = {"turns": tuple(turns), "evaluations": (), "adds_answer": False}
    return source.model_copy(update=whole)


def _graded_as(case: Case, side: CaseTrials) -> list[Trial]:
    return [replace(t, turns=grade_case(case, t.turns, t.evidence).turns) for t in side.trials]


def _or_as_stored(turn: GradedTurn, stored: GradedTurn) -> GradedTurn:
    """Where today's rules need a verdict that nobody gave, the grade that was stored stands."""
    before = {check.id: check for check in stored.checks}
    checks = (
        before.get(check.id, check) if (check.reason or "").endswith(UNASKED) else check
        for check in turn.checks
    )
    return replace(turn, checks=tuple(checks))


def _fails_on_evidence(trials: Sequence[GradedTurn]) -> bool:
    """Whether a judge or the reader failed it. A grade from before they were asked is no match."""
    verdicts = (item for turn in trials if not turn.passed for item in turn.evidence)
    return any(item.score == 0 and item.passed is None for item in verdicts)


def _completed(saved: TurnTranscript, head: TurnTranscript) -> TurnTranscript:
    """Fills in what grading 1 lost: the text before tool calls, and some calls' errors.

    What the base had there is unknown, so it is taken to be what the head has.
    """
    errors = {(c.name, canonical(c.result)): c.error for c in head.tool_invocations if c.error}
    exchanges = list(saved.exchanges)
    for index, (old, new) in enumerate(zip(exchanges, head.exchanges, strict=False)):
        calls = tuple(
            c.model_copy(update={"error": c.error or errors.get((c.name, canonical(c.result)))})
            if c.result is not None
            else c
            for c in old.tool_invocations
        )
        update = {"interim_messages": new.interim_messages, "tool_invocations": calls}
        exchanges[index] = old.model_copy(update=update)
    return replace(saved, exchanges=tuple(exchanges))


def _with_unknown_tools(saved: TurnTranscript, heads: Sequence[GradedTurn]) -> TurnTranscript:
    """Fails each call that got the very result which the head gets for a tool that it lacks."""
    calls = (call for turn in heads for call in turn.tool_invocations)
    unknown = {(call.name, canonical(call.result)) for call in calls if call.error == NOT_OFFERED}
    if not unknown:
        return saved

    def marked(call: ToolInvocation) -> ToolInvocation:
        if call.error or (call.name, canonical(call.result)) not in unknown:
            return call
        return call.model_copy(update={"error": NOT_OFFERED})

    exchanges = (
        each.model_copy(update={"tool_invocations": tuple(map(marked, each.tool_invocations))})
        for each in saved.exchanges
    )
    return replace(saved, exchanges=tuple(exchanges))


def _failed_requests(head: CaseTrials) -> Iterator[EvidenceRequest]:
    for trial in head.trials:
        if not trial.passed and (answers := _answered(trial.evidence)):
            for request in evidence_requests(head.case, trial.turns):
                if request.key in answers and passes(request, answers[request.key]) is False:
                    yield request


def _answered(evidence: Iterable[Evidence]) -> dict[str, Evidence]:
    return {item.key: item for item in evidence if item.error is None}


def _sources(trials: Sequence[GradedTurn]) -> set[str]:
    return {item.source for turn in trials for item in turn.evidence if item.source}


def _has_new_grader(pair: CasePair, index: int) -> bool:
    now, before = _sources(pair.head.at(index)), _sources(pair.stored_base(index))
    return bool(now - before) and bool(before - now)
