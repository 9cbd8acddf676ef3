"""How near a number must be to the ground truth."""

from fractions import Fraction


def within_tolerance(value: Fraction, truth: Fraction, absolute: float, relative: float) -> bool:
    """Either tolerance suffices. Each counts as it was typed, so 1.1 is within 0.1 of 1."""
    gap = abs(value - truth)
    return gap <= Fraction(repr(absolute)) or gap <= Fraction(repr(relative)) * abs(truth)
