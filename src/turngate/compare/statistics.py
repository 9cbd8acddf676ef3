"""Exact probabilities about passes and trials."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from math import erfc, exp, fsum, lgamma, log, log1p, sqrt
from typing import NamedTuple

_SEARCH_STEPS = 24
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


@lru_cache(maxsize=16_384)
def chance_of_drop(base: Rate, head: Rate, first_pass: int) -> float:
    """How likely one unchanged turn is to do this well on the base and this badly on the head.

    The turn's true pass rate is unknown, so the rate that makes it likeliest is taken. More
    trials are run only after a failure among the `first_pass` ones, so records without one
    are not counted.
    """
    if not head.is_below(base):
        return 1.0
    base_terms = [(k, _log_choose(base.trials, k)) for k in range(base.passes, base.trials + 1)]
    head_terms = [
        (k, _log_choose(head.trials, k) + log1p(-_all_pass_first(k, head.trials, first_pass)))
        for k in range(head.passes + 1)
    ]

    def log_chance(rate: float) -> float:
        return _log_sum(base_terms, base.trials, rate) + _log_sum(head_terms, head.trials, rate)

    # Both tails are log-concave in the rate, so their product has one peak.
    low, high = 0.0, 1.0
    for _ in range(_SEARCH_STEPS):
        left, right = low + (high - low) * 0.45, low + (high - low) * 0.55
        low, high = (left, high) if log_chance(left) < log_chance(right) else (low, right)
    return exp(log_chance((low + high) / 2))


@lru_cache(maxsize=16_384)
def chance_of_at_most(passes: int, more_trials: int, so_far: Rate) -> float:
    """That further trials hold no more than `passes`, going by those so far (beta-binomial)."""
    a, b = so_far.passes + 1, so_far.failures + 1
    return fsum(
        exp(_log_choose(more_trials, k) + _log_beta(a + k, b + more_trials - k) - _log_beta(a, b))
        for k in range(min(passes, more_trials) + 1)
    )


def stratified_p_value(strata: Mapping[tuple[Rate, Rate], int]) -> float:
    """The one-sided exact test that the head passes less often, within each (base, head).

    `strata` counts the conversations with each record. With one stratum it is Fisher's test,
    and with one trial a side McNemar's.
    """
    informative = Counter(
        {
            (base, head): count
            for (base, head), count in sorted(strata.items())
            if 0 < base.passes + head.passes < base.trials + head.trials
        }
    )
    observed = sum(head.passes * count for (_, head), count in informative.items())
    totals = sum(min(b.trials, h.trials) * count for (b, h), count in informative.items())
    if totals > _EXACT_TOTALS:
        return _normal_p_value(informative, observed)
    lowest, distribution = 0, [1.0]
    for base, head in informative.elements():
        least, chances = _hypergeometric(base, head)
        lowest, distribution = lowest + least, _convolved(distribution, chances)
    return min(1.0, fsum(distribution[: observed - lowest + 1]))


def variance_of_difference(base: Rate, head: Rate) -> float:
    """Of the difference between two pass rates, when the trials are dealt to sides at random."""
    trials, passes = base.trials + head.trials, base.passes + head.passes
    return passes * (trials - passes) / ((trials - 1) * base.trials * head.trials)


def _normal_p_value(strata: Counter[tuple[Rate, Rate]], observed: int) -> float:
    mean = variance = 0.0
    for (base, head), count in strata.items():
        trials = base.trials + head.trials
        mean += count * head.trials * (base.passes + head.passes) / trials
        weight = base.trials * head.trials / trials
        variance += count * weight**2 * variance_of_difference(base, head)
    return erfc((mean - observed - 0.5) / sqrt(2 * variance)) / 2


def _hypergeometric(base: Rate, head: Rate) -> tuple[int, list[float]]:
    """The fewest passes that can fall to the head, and the chance of each number from there."""
    passes = base.passes + head.passes
    least, most = max(0, passes - base.trials), min(passes, head.trials)
    every_way = _log_choose(base.trials + head.trials, passes)
    return least, [
        exp(_log_choose(head.trials, k) + _log_choose(base.trials, passes - k) - every_way)
        for k in range(least, most + 1)
    ]


def _convolved(one: list[float], other: list[float]) -> list[float]:
    sums = [0.0] * (len(one) + len(other) - 1)
    for shift, weight in enumerate(other):
        for index, chance in enumerate(one, shift):
            sums[index] += chance * weight
    return sums


def _all_pass_first(passes: int, trials: int, first: int) -> float:
    if not 0 < first <= passes:
        return 0.0
    return exp(_log_choose(passes, first) - _log_choose(trials, first))


def _log_sum(terms: list[tuple[int, float]], trials: int, rate: float) -> float:
    passing, failing = log(rate), log1p(-rate)
    logs = [ways + k * passing + (trials - k) * failing for k, ways in terms]
    top = max(logs)
    return top + log(sum(exp(each - top) for each in logs))


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _log_beta(a: int, b: int) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
