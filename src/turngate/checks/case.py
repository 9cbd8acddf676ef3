"""Grades one conversation, and rolls its turns up."""

from collections.abc import Iterable, Sequence
from math import fsum

from turngate.checks.evidence import Questions
from turngate.checks.scoring import SCORE_DIGITS
from turngate.checks.turn import grade_turn
from turngate.results.evidence import Evidence
from turngate.results.record import CaseResult, MetricResult, TurnResult
from turngate.results.transcript import Transcript, total_usage
from turngate.suite.models import Case


def grade_case(
    case: Case,
    transcript: Transcript,
    *,
    trial: int = 0,
    evidence: Iterable[Evidence] = (),
    confirming: bool = False,
) -> CaseResult:
    """A pure function. Of two pieces of evidence with one key, the later counts."""
    if len(transcript) != len(case.turns):
        raise ValueError(
            f"{case.name} has {len(case.turns)} turns, but its transcript has {len(transcript)}"
        )
    questions = Questions(case, transcript)
    by_key = {item.key: item for item in evidence}
    turns = tuple(
        grade_turn(case, index, held, questions, by_key) for index, held in enumerate(transcript)
    )
    return case_result(case.name, turns, trial=trial, confirming=confirming)


def case_result(
    name: str, turns: Sequence[TurnResult], *, trial: int, confirming: bool
) -> CaseResult:
    return CaseResult(
        test_name=name,
        trial=trial,
        confirming=confirming,
        passed=all(turn.passed for turn in turns),
        tools_matched=_all_known(turn.tools_matched for turn in turns),
        metric_results=_roll_up(turns),
        errors=tuple(
            f"turn {turn.turn_index + 1}: {error}" for turn in turns for error in turn.errors
        ),
        token_usage=total_usage(turn.token_usage for turn in turns),
        turns=tuple(turns),
    )


def _all_known(verdicts: Iterable[bool | None]) -> bool | None:
    known = [verdict for verdict in verdicts if verdict is not None]
    return all(known) if known else None


def _roll_up(turns: Sequence[TurnResult]) -> tuple[MetricResult, ...]:
    by_key: dict[str, dict[int, MetricResult]] = {}
    for turn in turns:
        for result in turn.metric_results:
            by_key.setdefault(result.key, {})[turn.turn_index + 1] = result
    return tuple(map(_rolled_up, by_key.values()))


def _rolled_up(by_turn_number: dict[int, MetricResult]) -> MetricResult:
    results = list(by_turn_number.values())
    first = results[0]
    scores = [result.score for result in results if result.score is not None]
    failing = [str(number) for number, result in by_turn_number.items() if result.passed is False]
    turns = "turn" if len(failing) == 1 else "turns"
    return MetricResult(
        metric_name=first.metric_name,
        label=first.label,
        kind=first.kind,
        score=round(fsum(scores) / len(scores), SCORE_DIGITS) if scores else None,
        threshold=first.threshold if all(r.threshold == first.threshold for r in results) else None,
        passed=_all_known(result.passed for result in results),
        reason=f"fails on {turns} {', '.join(failing)}" if failing else None,
        errored=not scores and any(result.errored for result in results),
    )
