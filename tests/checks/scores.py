"""Scores a reply by one metric's rule alone, with no run around it."""

from turngate.checks.metrics.score import Sample
from turngate.suite.metrics import metric_class


def scored(metric, reply, truth="", **settings):
    fields = {"metric": metric, **settings}
    return metric_class(fields)(**fields).score(Sample(reply, truth, "Well?"))


def passes(metric, reply, truth="", **settings):
    return scored(metric, reply, truth, **settings).value == 1
