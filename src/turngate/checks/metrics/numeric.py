"""`numeric`: the whole reply is a number, close to the ground truth."""

import re
from fractions import Fraction

from turngate.checks.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.checks.metrics.tolerance import within_tolerance
from turngate.language.numbers import MAX_DIGITS
from turngate.suite.metrics import NumericMetric
from turngate.text import quote_start

_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_SEPARATOR = r"(?<=\d)[,_\u00a0\u202f](?=\d{3}(?!\d)|\d\d,)"


class _NotANumber(Exception):
    """The message is advice, to follow the text that was refused."""


def score_numeric(metric: NumericMetric, sample: Sample) -> Score:
    try:
        truth = _read(metric, sample.truth)
    except _NotANumber as advice:
        return Score(0.0, f"the ground truth {quote_start(sample.truth)} is not a number{advice}")
    try:
        value = _read(metric, sample.reply)
    except _NotANumber as advice:
        return Score(0.0, f"{mismatch(sample.truth, sample.reply)}, not a number{advice}")
    if within_tolerance(value, truth, metric.absolute_tolerance, metric.relative_tolerance):
        return PERFECT
    return Score(0.0, mismatch(sample.truth, sample.reply))


def _read(metric: NumericMetric, text: str) -> Fraction:
    written = text.strip().replace("−", "-")
    grouped = written.removesuffix("%").rstrip()
    digits = re.sub(_SEPARATOR, "", grouped) if len(grouped) <= MAX_DIGITS else ""
    if not re.fullmatch(_PLAIN, digits):
        raise _NotANumber("; the `answer` metric reads prose" if written else "")
    if written.endswith("%") and not metric.accept_percent:
        raise _NotANumber(" without `accept_percent: true`")
    if digits != grouped and not metric.accept_thousands_separators:
        raise _NotANumber(" without `accept_thousands_separators: true`")
    return Fraction(digits) / (100 if written.endswith("%") else 1)
