"""Turns one check into its result: a score, held against a threshold."""

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import CannotScore, LocalMetric, Score, mismatch
from turngate.checks.plan import Check
from turngate.language.json_reply import UnusableReply
from turngate.results.evidence import Evidence
from turngate.results.record import MetricResult
from turngate.suite.metrics import (
    CodeMetric,
    GevalMetric,
    Metric,
    metric_name,
    threshold_of,
)

# Enough to drop floating-point noise, so that 0.49999999999999994 meets a threshold of 0.5.
SCORE_DIGITS = 12


def score_check(check: Check, evidence: Evidence | None) -> MetricResult:
    metric, sample = check.metric, check.sample
    if check.obstacle is not None:
        return _scored(metric, Score(0.0, check.obstacle))
    if check.left_to_judge or not isinstance(metric, LocalMetric):
        return score_evidence(metric, evidence)
    try:
        result = _scored(metric, metric.score(sample))
    except UnusableReply as error:
        return _scored(metric, Score(0.0, str(error)))
    except CannotScore as error:
        return _unscored(metric, str(error))
    if result.passed is False and result.reason is None:
        return result.model_copy(update={"reason": mismatch(sample.truth, sample.reply)})
    return result


def score_evidence(metric: Metric, evidence: Evidence | None) -> MetricResult:
    is_code = isinstance(metric, CodeMetric)
    who = "code grader" if is_code else "judge"
    if evidence is None:
        return _unscored(metric, f"the {who} has not graded this reply")
    if evidence.error is not None:
        return _unscored(metric, evidence.error, fails=is_code and not evidence.outage)
    decision = evidence.passed if is_code else None
    value = evidence.score
    if value is None and decision is not None:
        value = float(decision)
    if value is None or not 0 <= value <= 1:
        return _unscored(metric, f"the {who} gave no score from 0 to 1", fails=is_code)
    if isinstance(metric, GevalMetric) and metric.strict_mode:
        value = float(value == 1)
    reason = evidence.reason
    if isinstance(metric, AnswerMetric):
        reason = "the rules could not tell, so the judge decided" + (
            f": {reason}" if reason else ""
        )
    result = _scored(metric, Score(value, reason))
    if decision is None:
        return result
    # The grader's own decision stands in for the default threshold, but not for the suite's.
    passed = decision and (metric.threshold is None or bool(result.passed))
    if passed == result.passed:
        return result
    return result.model_copy(update={"passed": passed, "threshold": None})


def _scored(metric: Metric, score: Score) -> MetricResult:
    threshold = threshold_of(metric)
    value = round(min(1.0, max(0.0, score.value)), SCORE_DIGITS)
    passed = None if threshold is None else value >= threshold
    return MetricResult(
        metric_name=metric_name(metric),
        kind=metric.type,
        score=value,
        threshold=threshold,
        passed=passed,
        reason=score.reason,
        faults=score.faults if passed is False else (),
        forbidden=score.forbidden and passed is False,
    )


def _unscored(metric: Metric, reason: str, *, fails: bool = False) -> MetricResult:
    return MetricResult(
        metric_name=metric_name(metric),
        kind=metric.type,
        score=None,
        threshold=threshold_of(metric),
        passed=False if fails else None,
        reason=reason,
        errored=not fails,
    )
