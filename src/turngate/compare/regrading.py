"""Grades the baseline's replies as the head's were graded, so that only the agent differs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from turngate.compare.differences import canonical
from turngate.compare.notes import changed_versions
from turngate.compare.pairs import Pair, Pairing
from turngate.compare.sides import Side
from turngate.results.evidence import Evidence
from turngate.results.record import CaseResult, Results, TurnResult
from turngate.results.transcript import Transcript, TurnTranscript
from turngate.secrets.redaction import Redactor, is_masked
from turngate.suite.models import Case, Turn
from turngate.version import GRADING_VERSION


@dataclass(frozen=True, slots=True)
class Regrading:
    """The turns of one conversation whose baseline replies must be graded again."""

    pair: Pair
    base: Side
    # The baseline's index for each of the head's.
    turns: Mapping[int, int]
    new_assessor: bool = False
    # The head was graded by another release too, so both sides need today's rules.
    stale_head: bool = False
    edited_graders: frozenset[int] = frozenset()
    # The baseline is from a release that kept less of a reply.
    kept_less: bool = False

    def case(self) -> Case | None:
        """The baseline's conversation, with the head's expectations on those turns alone."""
        source = self.pair.head.case
        places = {base_index: index for index, base_index in self.turns.items()}
        return source and _transplanted(source, self.base, places)

    def transcript(self, trial: CaseResult) -> Transcript:
        held = list(trial.transcript())
        for index, base_index in self.turns.items() if self.kept_less else ():
            if failing := next((t for t in self.pair.head.at(index) if not t.passed), None):
                held[base_index] = _completed(held[base_index], failing)
        return tuple(held)

    def usable_evidence(self, trial: CaseResult) -> list[Evidence]:
        """What the baseline saved, less the answers of judges and graders since replaced."""
        usable = []
        for index, base_index in self.turns.items():
            sources = _sources(self.pair.head.at(index))
            saved = trial.turns[base_index].evidence
            usable += [item for item in saved if not sources or item.source in sources]
        return usable


def regradings(base: Results, head: Results, pairs: Iterable[Pair]) -> Iterator[Regrading]:
    versions = changed_versions(base, head)
    # A new release alone is a reason to grade again where that can be done, but not to doubt.
    everything = bool(versions) and (bool(head.cases) or versions != ["turngate"])
    assessed = any(turn.evidence for result in head.results for turn in result.turns)
    later = {(item.key, item.source): item for item in head.baseline_evidence}
    kept_less = base.versions.get("grading") == "1" and "grading" in versions
    stale_head = None
    for pair in pairs:
        whole = everything or _gained_or_lost_a_judge(pair)
        if pair.base is None or not (whole or assessed or pair.edits):
            continue
        shared = regradable_turns(pair)
        reassessed = {index for index in shared if assessed and _has_new_assessor(pair, index)}
        contested = {index for index in shared if later and _is_contested(pair, index, later)}
        turns = {
            index: base_index
            for index, base_index in shared.items()
            if whole
            or index in pair.edits
            or index in reassessed
            or index in contested
            or (assessed and _judge_had_failed(pair, index))
        }
        if turns:
            stale_head = _graded_by_other_rules(head) if stale_head is None else stale_head
            yield Regrading(
                pair,
                pair.base,
                shared if stale_head else turns,
                bool(reassessed - pair.edits.keys()),
                stale_head,
                frozenset(reassessed | contested),
                kept_less,
            )


def regradable_turns(pair: Pair) -> dict[int, int]:
    """The baseline's index of each turn whose saved replies can be put to the head's test.

    A mask is not what the agent said, so from there on the stored grades stand.
    """
    if pair.base is None or is_masked(pair.head.case):
        return {}
    masked = (
        turn.turn_index
        for trial in pair.base.trials
        for turn in trial.turns
        if is_masked(turn.all_exchanges())
    )
    end = min(masked, default=len(pair.base.turns))
    return {
        index: base_index
        for index, base_index in enumerate(pair.base_turns)
        if base_index is not None and base_index < end and not pair.is_reworded(index)
    }


def with_secrets(base: Results, head: Results, redactor: Redactor) -> tuple[Results, Results]:
    """Both runs with their masks undone, unless one suite would then look unlike the other."""
    real = redactor.restored(base), redactor.restored(head)
    return (base, head) if any(is_masked(run.cases) for run in real) else real


def like_for_like(base: Results, head: Results, pairing: Pairing) -> Pairing:
    saved = {item.key: item for item in head.baseline_evidence}
    done = {
        work.pair.head.name: _regraded(work, saved)
        for work in regradings(base, head, pairing.pairs)
    }
    if not done:
        return pairing
    return replace(pairing, pairs=[done.get(pair.head.name, pair) for pair in pairing.pairs])


def _regraded(work: Regrading, saved: Mapping[str, Evidence]) -> Pair:
    pair, case = (
        replace(work.pair, new_assessor=work.new_assessor, edited_graders=work.edited_graders),
        work.case(),
    )
    if case is None:
        return replace(pair, regraded=dict.fromkeys(work.turns, ()))
    from turngate.checks.evidence import evidence_requests

    if work.stale_head:
        pair = replace(pair, head=_graded_afresh(pair.head))
    trials = []
    for trial in work.base.trials:
        transcript = work.transcript(trial)
        requests = evidence_requests(case, transcript) if saved else ()
        later = [saved[request.key] for request in requests if request.key in saved]
        trials.append(_graded(case, trial, [*work.usable_evidence(trial), *later], transcript))
    regraded = {
        index: [trial.turns[base_index] for trial in trials]
        for index, base_index in work.turns.items()
    }
    return replace(pair, regraded=regraded, excused=_excused(pair))


def _excused(pair: Pair) -> frozenset[int]:
    """Grades the head's replies under the baseline's expectations, to see what an edit hides."""
    places = {
        index: base_index
        for index in pair.edits
        if (base_index := pair.base_turns[index]) is not None
        and not pair.is_reworded(index)
        and all(turn.passed for turn in pair.head.at(index))
    }
    if not places or pair.base is None or pair.base.case is None or is_masked(pair.head.trials):
        return frozenset()
    case = _transplanted(pair.base.case, pair.head, places)
    trials = [_graded(case, trial, trial.evidence()) for trial in pair.head.trials]
    return frozenset(i for i in places if all(t.turns[i].outcome == "failed" for t in trials))


def _transplanted(source: Case, onto: Side, places: Mapping[int, int]) -> Case:
    """The turns of `onto` with no checks, but for those that `places` finds in `source`."""
    turns = []
    for index, turn in enumerate(onto.turns):
        if index in places:
            own = source.turns[places[index]]
            turns.append(own.model_copy(update={"evaluations": source.metrics_for(own)}))
        else:
            turns.append(Turn.model_construct(input=turn.input))
    return source.model_copy(update={"turns": tuple(turns), "evaluations": ()})


def _completed(saved: TurnTranscript, head: TurnResult) -> TurnTranscript:
    """Grading 1 lost the text before tool calls, and some flags on calls that failed.

    What the base had there is unknown, so it is taken to be what the head has.
    """
    errors = {(c.name, canonical(c.result)): c.error for c in head.tool_invocations if c.error}
    exchanges = list(saved.exchanges)
    for index, (old, new) in enumerate(zip(exchanges, head.all_exchanges(), strict=False)):
        calls = tuple(
            c.model_copy(update={"error": c.error or errors.get((c.name, canonical(c.result)))})
            if c.result is not None
            else c
            for c in old.tool_invocations
        )
        update = {"interim_messages": new.interim_messages, "tool_invocations": calls}
        exchanges[index] = old.model_copy(update=update)
    return saved.model_copy(update={"exchanges": tuple(exchanges)})


def _graded_afresh(side: Side) -> Side:
    if side.case is None or is_masked(side.trials):
        return side
    return replace(side, trials=[_graded(side.case, t, t.evidence()) for t in side.trials])


def _graded(
    case: Case, trial: CaseResult, evidence: Iterable[Evidence], transcript: Transcript = ()
) -> CaseResult:
    from turngate.checks.case import grade_case

    return grade_case(
        case,
        transcript or trial.transcript(),
        trial=trial.trial,
        evidence=evidence,
        confirming=trial.confirming,
    )


def _graded_by_other_rules(head: Results) -> bool:
    from turngate.checks.libraries import library_versions

    installed = {"grading": GRADING_VERSION, **library_versions(head.cases)}
    return any(head.versions.get(name, now) != now for name, now in installed.items())


def _sources(trials: Iterable[TurnResult]) -> set[str]:
    return {item.source for turn in trials for item in turn.evidence if item.source}


def _gained_or_lost_a_judge(pair: Pair) -> bool:
    before, after = pair.base.case if pair.base else None, pair.head.case
    return before is not None and after is not None and before.has_judge != after.has_judge


def _has_new_assessor(pair: Pair, index: int) -> bool:
    now = _sources(pair.head.at(index))
    before = _sources(pair.as_stored(index)) if now else now
    return bool(now - before) and bool(before - now)


def _is_contested(pair: Pair, index: int, later: Mapping[tuple[str, str], Evidence]) -> bool:
    return any(
        item.error is None and later.get((item.key, item.source), item) != item
        for turn in pair.as_stored(index)
        for item in turn.evidence
    )


def _judge_had_failed(pair: Pair, index: int) -> bool:
    """The base has a reply that its judge could not grade, and today's may."""
    return any(m.errored for turn in pair.as_stored(index) for m in turn.metric_results)
