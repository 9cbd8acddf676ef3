"""Turns one metric into its result: a score, compared with a threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.contains import ContainsMetric
from turngate.checks.metrics.pattern import RegexMetric
from turngate.checks.metrics.rouge import RougeMetric
from turngate.checks.metrics.score import CannotScore, LocalMetric, Score, mismatch
from turngate.checks.samples import MetricTask
from turngate.language.json_reply import UnusableReply
from turngate.results.check import SCORE_DIGITS, CheckOutcome, CheckResult
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.suite.metrics import CodeMetric, GevalMetric, Metric, metric_name, threshold_of
from turngate.text import quote_start

_DETAIL_CHARACTERS = 30


def score_metric(task: MetricTask, evidence: Evidence | None) -> CheckResult:
    metric, sample = task.metric, task.sample
    if task.obstacle is not None:
        return _scored(metric, Score(0.0, task.obstacle))
    if task.left_to_judge or not isinstance(metric, LocalMetric):
        return replace(_score_evidence(metric, evidence), details=evidence and evidence.details)
    try:
        result = _scored(metric, metric.score(sample))
    except UnusableReply as error:
        return _scored(metric, Score(0.0, str(error)))
    except CannotScore as error:
        return _unscored(metric, str(error))
    if result.passed is False and result.reason is None:
        return replace(result, reason=mismatch(sample.truth, sample.reply))
    return result


def _score_evidence(metric: Metric, evidence: Evidence | None) -> CheckResult:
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
        reason = ": ".join(filter(None, ("the rules could not tell, so the judge decided", reason)))
    result = _scored(metric, Score(value, reason))
    if decision is None:
        return result
    # The grader's own decision stands in for the default threshold, but not for the suite's.
    passed = decision and (metric.threshold is None or bool(result.passed))
    if passed == result.passed:
        return result
    return replace(result, outcome="passed" if passed else "failed", threshold=None)


def passes(request: EvidenceRequest, evidence: Evidence) -> bool | None:
    return _score_evidence(request.metric, evidence).passed


def _scored(metric: Metric, score: Score) -> CheckResult:
    name, threshold = metric_name(metric), threshold_of(metric)
    value = round(min(1.0, max(0.0, score.value)), SCORE_DIGITS)
    if threshold is not None and value < threshold:
        failed = CheckResult(name, metric.type, "failed", score.reason, name, value, threshold)
        return replace(failed, faults=score.faults, forbidden=score.forbidden)
    outcome: CheckOutcome = "measured" if threshold is None else "passed"
    return CheckResult(name, metric.type, outcome, score.reason, name, value, threshold)


def _unscored(metric: Metric, reason: str, *, fails: bool = False) -> CheckResult:
    name = metric_name(metric)
    outcome: CheckOutcome = "failed" if fails else "errored"
    return CheckResult(name, metric.type, outcome, reason, name, threshold=threshold_of(metric))


def with_unique_ids(
    results: Sequence[CheckResult], metrics: Sequence[Metric], others: Sequence[CheckResult]
) -> Sequence[CheckResult]:
    """Tells apart the results that share a name, with each other or with the `others`.

    An id says what sets the metric apart, so that it survives a reordering of the list.
    Only metrics that look alike are numbered.
    """
    if len(results) + len(others) < 2:
        return results
    uses = Counter(result.id for result in (*others, *results))
    used = {*(other.id for other in others), *(name for name, n in uses.items() if n == 1)}
    distinct = []
    for result, metric in zip(results, metrics, strict=True):
        if uses[result.name] > 1:
            detail = _detail(metric)
            label = stem = f"{result.name} ({detail})" if detail else result.name
            number = 1
            while label in used:
                number += 1
                label = f"{stem} #{number}"
            used.add(label)
            result = replace(result, id=label)
        distinct.append(result)
    return distinct


def _detail(metric: Metric) -> str:
    parts = (metric.response_path, _subject(metric))
    return ", ".join(
        quote_start(part, _DETAIL_CHARACTERS).strip("`") for part in parts if part and part.strip()
    )


def _subject(metric: Metric) -> str | None:
    match metric:
        case RougeMetric():
            return metric.variant
        case ContainsMetric(value=tuple() as values):
            return ", ".join(values)
        case ContainsMetric(value=str() as value):
            return value
        case RegexMetric():
            return metric.pattern
        case GevalMetric():
            return metric.criteria
        case CodeMetric():
            return metric.grader.rpartition(":")[0]
    return None
