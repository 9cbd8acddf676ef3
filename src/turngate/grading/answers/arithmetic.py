"""How the numbers in one reply relate to each other by value."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations

from turngate.grading.answers.mentions import QUANTITIES, Mention
from turngate.grading.numbers import Number

# Larger values are left out, so that the products of the rest fit in a float.
_LARGEST = 10**100


def restates(one: Number, other: Number) -> bool:
    """Whether both are one quantity, but for rounding or scale: `0.1414` and `14.1%`."""
    gap = abs(one.value * one.factor - other.value * other.factor)
    if gap == 0 or (one.value == other.value and not (one.scale and other.scale)):
        return True
    coarse, fine = sorted((one, other), key=_last_place, reverse=True)
    return _last_place(coarse) > _last_place(fine) and 2 * gap <= _last_place(coarse)


def _last_place(number: Number) -> Fraction:
    return (number.step or 1) * number.factor


def sources(mention: Mention, others: Sequence[Mention]) -> tuple[Mention, ...]:
    """Those of the others that one step of arithmetic turns into this number, if any do."""
    if max(abs(mention.number.value), mention.number.step) > _LARGEST:
        return ()
    target = abs(float(mention.number.value))
    slack = float(mention.number.step) / 2 + target * 1e-9
    usable = [
        (other, value)
        for other in others
        if other.kind in QUANTITIES
        and abs(other.number.value) <= _LARGEST
        and (value := float(other.number.value)) not in (0, 1, target, -target)
    ]
    for (first, a), (second, b) in permutations(usable, 2):
        results = [a + b, a - b, a * b, a / b, (a + b) / 2]
        if mention.number.percent:
            results += [100 * a / b, 100 * (a - b) / b]
        if second.number.percent:
            results += [a * b / 100, a * (1 + b / 100), a * (1 - b / 100)]
        if any(abs(abs(result) - target) <= slack for result in results):
            return first, second
    if len(usable) > 2 and abs(sum(value for _, value in usable) - target) <= slack:
        return tuple(other for other, _ in usable)
    return ()
