"""Turns one metric into its result: a score, compared with a threshold."""

from collections import Counter
from collections.abc import Sequence

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.contains import ContainsMetric
from turngate.checks.metrics.pattern import RegexMetric
from turngate.checks.metrics.rouge import RougeMetric
from turngate.checks.metrics.score import CannotScore, LocalMetric, Score, mismatch
from turngate.checks.samples import MetricTask
from turngate.language.json_reply import UnusableReply
from turngate.results.check import SCORE_DIGITS, CheckOutcome, CheckResult
from turngate.results.evidence import Claim, Evidence, EvidenceRequest
from turngate.suite.metrics import CodeMetric, GevalMetric, Metric, metric_name, threshold_of
from turngate.text import first_few, quote_start
from turngate.values import replace

# The reason of a check that the rules left open, and that nobody has been asked about.
UNASKED = "the rules cannot tell, and neither a judge nor the reader has been asked"

_DETAIL_CHARACTERS = 30
_BEST_LAST: tuple[CheckOutcome, ...] = ("failed", "errored", "measured", "passed")


def score_metric(task: MetricTask, evidence: Evidence | None) -> CheckResult:
    metric, sample = task.metric, task.sample
    if task.unknown is not None:
        return _unscored(metric, task.unknown)
    if task.obstacle is not None:
        return _scored(metric, Score(0.0, task.obstacle))
    if task.left_open and evidence is None:
        return _unscored(metric, UNASKED)
    if task.claim is not None and evidence is not None:
        return _score_reading(task, task.claim, evidence)
    if task.left_open or not isinstance(metric, LocalMetric):
        return replace(_score_evidence(metric, evidence), details=evidence and evidence.details)
    try:
        result = _scored(metric, task.by_rules or metric.score(sample))
    except UnusableReply as error:
        return _scored(metric, Score(0.0, str(error)))
    except CannotScore as error:
        return _unscored(metric, str(error))
    if result.passed is False and result.reason is None:
        return replace(result, reason=mismatch(sample.truth, sample.reply))
    return result


def _score_reading(task: MetricTask, claim: Claim, evidence: Evidence) -> CheckResult:
    if evidence.score is None:
        return _unscored(task.metric, evidence.error or UNASKED)
    reason = evidence.reason
    if not evidence.score and task.by_rules is not None:
        # Where the rules chose another figure, they can say which.
        reason = task.by_rules.reason or f"{mismatch(task.sample.truth, claim.reply)} ({reason})"
    return _scored(task.metric, Score(evidence.score, reason or "confirmed by the reader"))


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


def best(results: Sequence[CheckResult], tasks: Sequence[MetricTask]) -> CheckResult:
    """Returns the best attempt. An ungraded one outranks a failure, since it might have passed."""
    if len(results) == 1:
        return results[0]
    check = max(results, key=lambda c: (_BEST_LAST.index(c.outcome), c.score or 0.0))
    truths = list(dict.fromkeys(task.sample.truth for task in tasks))
    if check.outcome != "failed":
        return check
    if len(truths) < 2:
        if check.exchange is not None or len({task.sample.reply for task in tasks}) < 2:
            return check
        return replace(check, reason=f"{check.reason} (no other reply does better)")
    reason = f"met none of {first_few(map(quote_start, truths))}"
    # Which of them came closest is chance, so it names no fault that a comparison could follow.
    return replace(check, reason=": ".join(filter(None, (reason, check.reason))), faults=())


def distinct_ids(metrics: Sequence[Metric], others: Sequence[CheckResult]) -> list[str]:
    """Tells apart the metrics that share a name, with each other or with the `others`.

    An id says what sets the metric apart, so that it survives a reordering of the list.
    Only metrics that look alike are numbered.
    """
    names = list(map(metric_name, metrics))
    if len(names) + len(others) < 2:
        return names
    uses = Counter([*(other.id for other in others), *names])
    used = {*(other.id for other in others), *(name for name, n in uses.items() if n == 1)}
    for index, (name, metric) in enumerate(zip(names, metrics, strict=True)):
        if uses[name] > 1:
            detail = _detail(metric)
            label = stem = f"{name} ({detail})" if detail else name
            number = 1
            while label in used:
                number += 1
                label = f"{stem} #{number}"
            used.add(label)
            names[index] = label
    return names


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
