"""How near a number must be to the ground truth."""

from collections.abc import Iterator
from fractions import Fraction

from turngate.language.numbers import Number
from turngate.suite.metrics import AnswerMetric


def within_tolerance(value: Fraction, truth: Fraction, absolute: float, relative: float) -> bool:
    """Either tolerance suffices. Each counts as it was typed, so 1.1 is within 0.1 of 1."""
    gap = abs(value - truth)
    return gap <= Fraction(repr(absolute)) or gap <= Fraction(repr(relative)) * abs(truth)


def same_number(metric: AnswerMetric, number: Number, truth: Number) -> bool:
    if number.currency and truth.currency and number.currency != truth.currency:
        return False
    return any(_close(metric, value, truth) for value in _readings(number, truth))


def _readings(number: Number, truth: Number) -> Iterator[Fraction]:
    """The values that the number can stand for, in the unit in which the truth is written."""
    if number.out_of is not None and not truth.percent and "/" not in truth.text:
        yield number.value * number.out_of
    if (number.percent, number.scale) == (truth.percent, truth.scale):
        yield number.value
        return
    if (number.percent and (truth.currency or truth.scale)) or (
        truth.percent and (number.currency or number.scale)
    ):
        return
    yield number.value * number.factor / truth.factor
    # A bare truth may be in millions, as its source was; a percentage matches at either scale.
    if not truth.scale:
        yield number.value


def _close(metric: AnswerMetric, value: Fraction, truth: Number) -> bool:
    if value == truth.value:
        return True
    absolute, relative = metric.absolute_tolerance, metric.relative_tolerance
    if absolute is not None or relative is not None:
        return within_tolerance(value, truth.value, absolute or 0.0, relative or 0.0)
    if not truth.step:
        return False
    # A half rounds away from zero.
    excess = (value - truth.value) * (-1 if value < 0 else 1)
    return -truth.step <= 2 * excess < truth.step
