"""Counts of passes and trials, and an exact permutation test on them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import comb, erfc, fsum, sqrt
from typing import NamedTuple

# Past this many possible totals a convolution is slow, and the normal curve is very close.
_EXACT_TOTALS = 500


class Rate(NamedTuple):
    passes: int
    trials: int

    @property
    def failures(self) -> int:
        return self.trials - self.passes

    @property
    def always(self) -> bool:
        return self.passes == self.trials > 0

    @property
    def never(self) -> bool:
        return self.passes == 0 < self.trials

    @property
    def mostly(self) -> bool:
        return 2 * self.passes > self.trials

    def plus(self, other: "Rate") -> "Rate":
        return Rate(self.passes + other.passes, self.trials + other.trials)

    def is_below(self, other: "Rate") -> bool:
        return self.passes * other.trials < other.passes * self.trials


# What each trial of one conversation scored, on the base and on the head.
Stratum = tuple[tuple[int, ...], tuple[int, ...]]


def total_of(rates: Iterable[Rate]) -> Rate:
    return Rate(*map(sum, zip((0, 0), *rates, strict=True)))


def stratified_p_value(strata: Mapping[tuple[Rate, Rate], int]) -> float:
    """Applies `permutation_p_value` to pass counts. With one stratum this is Fisher's test."""
    return permutation_p_value({(_scores(b), _scores(h)): n for (b, h), n in strata.items()})


def permutation_p_value(strata: Mapping[Stratum, int]) -> float:
    """The chance that the head scores this low, were each conversation's trials dealt at random.

    `strata` counts the conversations with each record. Whole trials are dealt, so turns that
    fail together do not pass for separate evidence.
    """
    informative = Counter({s: n for s, n in sorted(strata.items()) if len({*s[0], *s[1]}) > 1})
    if sum(_width(*stratum) * count for stratum, count in informative.items()) > _EXACT_TOTALS:
        excess, variance = excess_of_head(informative)
        return erfc(-(excess + 0.5) / sqrt(2 * variance)) / 2
    lowest, distribution = 0, [1.0]
    for base, head in informative.elements():
        least, chances = _dealt(tuple(sorted(base + head)), len(head))
        lowest, distribution = lowest + least, _convolved(distribution, chances)
    observed = sum(sum(head) * count for (_, head), count in informative.items())
    return min(1.0, fsum(distribution[: observed - lowest + 1]))


def excess_of_head(strata: Mapping[Stratum, int]) -> tuple[float, float]:
    """Returns how far the head's score exceeds its mean under shuffling, and the variance."""
    excesses, variances = [], []
    for (base, head), count in strata.items():
        weight = len(base) * len(head) / (len(base) + len(head))
        excesses.append(count * weight * (sum(head) / len(head) - sum(base) / len(base)))
        variances.append(count * weight**2 * variance_of_difference(base, head))
    return fsum(excesses), fsum(variances)


@lru_cache(maxsize=16_384)
def variance_of_difference(base: tuple[int, ...], head: tuple[int, ...]) -> float:
    """Returns the variance of the difference in mean scores when the trials are shuffled."""
    scores = base + head
    squares = len(scores) * sum(score * score for score in scores) - sum(scores) ** 2
    return squares / ((len(scores) - 1) * len(base) * len(head))


def _scores(rate: Rate) -> tuple[int, ...]:
    return (0,) * rate.failures + (1,) * rate.passes


def _width(base: tuple[int, ...], head: tuple[int, ...]) -> int:
    scores = sorted(base + head)
    return sum(scores[len(base) :]) - sum(scores[: len(head)])


@lru_cache(maxsize=4096)
def _dealt(scores: tuple[int, ...], hand: int) -> tuple[int, list[float]]:
    """Returns the lowest sum of `hand` of the sorted scores, and each sum's chance from there."""
    ways = Counter({(0, 0): 1})
    for score, copies in Counter(scores).items():
        ways, before = Counter(), ways
        for (taken, total), count in before.items():
            for more in range(min(copies, hand - taken) + 1):
                ways[taken + more, total + more * score] += count * comb(copies, more)
    least, most = sum(scores[:hand]), sum(scores[len(scores) - hand :])
    every_way = comb(len(scores), hand)
    return least, [ways[hand, total] / every_way for total in range(least, most + 1)]


def _convolved(one: list[float], other: list[float]) -> list[float]:
    sums = [0.0] * (len(one) + len(other) - 1)
    for shift, weight in enumerate(other):
        for index, chance in enumerate(one, shift):
            sums[index] += chance * weight
    return sums
