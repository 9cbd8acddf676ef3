"""Asks today's judges and code graders about the baseline's replies."""

from collections.abc import Sequence

from turngate.compare.checks import Check, failed_in_any, rate_of
from turngate.compare.pairs import Pair
from turngate.grading.evidence import evidence_requests
from turngate.model.evidence import Evidence
from turngate.model.protocols import Trials
from turngate.model.results import TurnResult
from turngate.workflows.like_for_like import Regrading


async def missing_answers(work: Regrading, trials: Trials) -> list[Evidence]:
    """For questions that the baseline never asked, or asked of a judge or grader now replaced."""
    case = work.case()
    if case is None:
        return []
    found: list[Evidence] = []
    asked: set[str] = set()
    for trial in work.base.trials:
        transcript, saved = trial.transcript(), work.usable_evidence(trial)
        asked.update(item.key for item in saved if item.error is None)
        if any(request.key not in asked for request in evidence_requests(case, transcript)):
            graded = await trials.grade(case, transcript, trial=trial.trial, saved=saved)
            new = [item for item in graded.evidence() if item.key not in asked]
            asked.update(item.key for item in new)
            # Errors are left out: a grader that now raises on everything must leave the base
            # ungraded, not make it look as if it had always failed.
            found += [item for item in new if item.error is None]
    return found


def accused_by_code(pair: Pair) -> Regrading | None:
    """The turns that a code grader fails here, and passed on the base."""
    if pair.base is None or pair.base.name != pair.head.name:
        return None
    if all(trial.passed for trial in pair.head.trials):
        return None
    turns = {
        index: base_index
        for index, base_index in enumerate(pair.base_turns)
        if base_index is not None
        and index not in pair.edits
        and _failing_graders(pair.head.at(index), pair.as_stored(index))
    }
    return Regrading(pair, pair.base, turns) if turns else None


async def second_opinions(work: Regrading, trials: Trials) -> list[Evidence]:
    """The answers of graders that now fail every reply they passed on the base.

    A grader's version is that of its own module, so a change in what it imports shows only so.
    """
    case = work.case()
    if case is None:
        return []
    again = [
        await trials.grade(case, trial.transcript(), trial=trial.trial, saved=trial.evidence())
        for trial in work.base.trials
    ]
    found: list[Evidence] = []
    for index, base_index in work.turns.items():
        now = [trial.turns[base_index] for trial in again]
        accusers = _failing_graders(work.pair.head.at(index), work.base.at(base_index))
        if any(rate_of(check, now).never for check in accusers):
            found += [item for turn in now for item in turn.evidence if item.error is None]
    return found


def _failing_graders(head: Sequence[TurnResult], base: Sequence[TurnResult]) -> list[Check]:
    graders = {
        metric.key for turn in head for metric in turn.metric_results if metric.kind == "code"
    }
    return [
        check
        for check in (failed_in_any(head) if graders else ())
        if check.kind == "metric" and check.name in graders and rate_of(check, base).passes
    ]
