"""Tells apart the results of one turn that share a metric name."""

from collections import Counter
from collections.abc import Sequence

from turngate.checks.metrics.contains import ContainsMetric
from turngate.checks.metrics.pattern import RegexMetric
from turngate.checks.metrics.rouge import RougeMetric
from turngate.results.record import MetricResult
from turngate.suite.metrics import CodeMetric, GevalMetric, Metric
from turngate.text import quote_start

_DETAIL_CHARACTERS = 30


def labelled(
    results: Sequence[MetricResult], metrics: Sequence[Metric], taken: Sequence[str]
) -> list[MetricResult]:
    """Each metric's result, with a key that is unique and is none of those `taken`.

    A label says what sets the metric apart, so that it survives a reordering of the list.
    Only metrics that look alike are numbered.
    """
    if len(results) + len(taken) < 2:
        return list(results)
    uses = Counter([*taken, *(result.metric_name for result in results)])
    used = {*taken, *(name for name, count in uses.items() if count == 1)}
    distinct = []
    for result, metric in zip(results, metrics, strict=True):
        if uses[result.metric_name] > 1:
            detail = _detail(metric)
            label = stem = f"{result.metric_name} ({detail})" if detail else result.metric_name
            number = 1
            while label in used:
                number += 1
                label = f"{stem} #{number}"
            used.add(label)
            result = result.model_copy(update={"label": label})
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
