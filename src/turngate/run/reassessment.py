"""Asks today's judges and code graders about the baseline's replies."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from turngate.agents.protocol import Trials
from turngate.checks.evidence import evidence_requests
from turngate.compare.pairs import Pair
from turngate.compare.regrading import Regrading, regradable_turns, regradings
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import Results
from turngate.run.verdicts import passes


@dataclass(frozen=True, slots=True)
class BaselineQuestion:
    request: EvidenceRequest
    # What the same judge or grader answered when the baseline was made.
    saved: Evidence | None

    async def news(self, trials: Trials) -> Evidence | None:
        """The answer, unless the baseline's own stands."""
        answer = await trials.settle(self.request, self.saved)
        # A grader that now raises must leave the base ungraded, not look as if it always failed.
        if answer.error is not None:
            return None
        same = self.saved and passes(self.request, self.saved) == passes(self.request, answer)
        return None if same else answer


def baseline_questions(
    base: Results, head: Results, pairs: Sequence[Pair]
) -> dict[str, BaselineQuestion]:
    """By key: those that have no usable answer, and those whose answer would block or excuse."""
    questions: dict[str, BaselineQuestion] = {}
    regraded = {work.pair.head.name: work for work in regradings(base, head, pairs)}
    for work in regraded.values():
        questions.update((q.request.key, q) for q in _questions(work) if q.saved is None)
    for pair in pairs:
        failing = _failing_verdicts(pair)
        if not failing or pair.base is None:
            continue
        turns = {i: base_index for i, base_index in regradable_turns(pair).items() if i in failing}
        kept_less = pair.head.name in regraded and regraded[pair.head.name].kept_less
        # The very question that has just failed here has been asked afresh already.
        just_failed = {key for keys in failing.values() for key in keys}
        for each in _questions(Regrading(pair, pair.base, turns, kept_less=kept_less)):
            if each.saved and (
                each.saved.key not in just_failed or passes(each.request, each.saved)
            ):
                questions[each.request.key] = each
    return questions


def _questions(work: Regrading) -> Iterator[BaselineQuestion]:
    if (case := work.case()) is None:
        return
    for trial in work.base.trials:
        saved = _answered(work.usable_evidence(trial))
        for request in evidence_requests(case, work.transcript(trial)):
            yield BaselineQuestion(request, saved.get(request.key))


def _answered(evidence: Iterable[Evidence]) -> dict[str, Evidence]:
    return {item.key: item for item in evidence if item.error is None}


def _failing_verdicts(pair: Pair) -> dict[int, set[str]]:
    """The keys of the questions that the head failed, by turn."""
    failing: dict[int, set[str]] = {}
    for trial in pair.head.trials:
        if trial.passed or pair.head.case is None or not (answers := _answered(trial.evidence())):
            continue
        for request in evidence_requests(pair.head.case, trial.transcript()):
            if request.key in answers and passes(request, answers[request.key]) is False:
                failing.setdefault(request.turn_index, set()).add(request.key)
    return failing
