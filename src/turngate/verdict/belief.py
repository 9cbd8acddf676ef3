"""What a check's record says of its true pass rate, and the odds that this rate has moved.

A belief gives a weight to each rate of a grid. docs/verdicts.md explains the method.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import exp, fsum, inf, log, log1p
from operator import mul

from msgspec import Struct

from turngate.compare.statistics import Rate

Weights = tuple[float, ...]

# Nothing is taken for certain, so that one blip proves little however long the record.
RATES = (0.002, 0.02, *(step / 20 for step in range(1, 20)), 0.975, 0.995)
# The share of its pass rate that a check keeps after a fall, and how likely each fall is.
FALLS = {0.0: 0.45, 0.5: 0.5, 0.8: 0.05}
# The chance that a check's rate moves between two runs of the base branch.
MOVES = 0.001
# The prior for any suite: many turns are steady, some never pass, and the rest can be anywhere.
_USUAL = (0.1, *[0.5 / (len(RATES) - 2)] * (len(RATES) - 2), 0.4)
# The prior weighs as much as this many of the suite's own turns.
_USUAL_TURNS = 30
_FITTING_STEPS = 10


class Belief(Struct, frozen=True, eq=False):
    weights: Weights
    # The check's passes and trials since its rate most likely last moved.
    record: Rate
    # Its passes and trials in the last run.
    latest: Rate

    @property
    def chance_of_failing(self) -> float:
        return 1 - _dot(self.weights, RATES)

    def odds_of_fall(self, now: Rate) -> float:
        """How much better a fall explains these trials than the same rate does."""
        return _ratio(_dot(self.weights, _after_a_fall(now)), _dot(self.weights, _chances(now)))

    def odds_of_rise(self, now: Rate) -> float:
        return _ratio(_dot(self.weights, _after_a_rise(now)), _dot(self.weights, _chances(now)))


def spread_of(records: Mapping[Rate, int]) -> Weights:
    """How pass rates are spread over a suite, given how many of its turns have each record."""
    if not records:
        return _USUAL
    rows, sizes = zip(*((_chances(rate), n) for rate, n in sorted(records.items())), strict=True)
    spread, columns = _USUAL, list(zip(*rows, strict=True))
    for _ in range(_FITTING_STEPS):
        # Each record is shared out among the rates, by how well they explain it.
        counts = [count / _dot(spread, row) for row, count in zip(rows, sizes, strict=True)]
        shares = (
            weight * _dot(column, counts) for weight, column in zip(spread, columns, strict=True)
        )
        spread = _scaled(
            share + _USUAL_TURNS * usual for share, usual in zip(shares, _USUAL, strict=True)
        )
    return spread


def unsteadiness(spread: Weights) -> float:
    """Returns 0 if every turn always has the same outcome, up to 1 if each passes half the time."""
    return fsum(4 * rate * (1 - rate) * w for rate, w in zip(RATES, spread, strict=True))


@lru_cache(maxsize=16_384)
def belief_after(spread: Weights, runs: tuple[Rate, ...]) -> Belief:
    """Follows a check through the base's runs. Each may be where its rate moved."""
    # For each run at which the present rate may have begun: the weights, and the record since.
    starts = [(spread, Rate(0, 0))]
    for position, run in enumerate(runs):
        if position:
            starts.append((tuple(MOVES * weight for weight in _USUAL), Rate(0, 0)))
        chances = _chances(run)
        total = fsum(_dot(weights, chances) for weights, _ in starts)
        chances = tuple(chance / total for chance in chances)
        starts = [
            (tuple(map(mul, weights, chances)), record.plus(run)) for weights, record in starts
        ]
    _, record = max(starts, key=lambda start: sum(start[0]))
    columns = zip(*(weights for weights, _ in starts), strict=True)
    return Belief(_scaled(map(sum, columns)), record, runs[-1])


@lru_cache(maxsize=4096)
def odds_against_control(control: Rate, head: Rate) -> float:
    """How much better a fall from the control's rate explains both than one shared rate does.

    History plays no part, since the question is whether it still holds.
    """
    weights = _updated(_USUAL, control)
    return _ratio(_dot(weights, _after_a_fall(head)), _dot(weights, _chances(head)))


def _updated(weights: Weights, record: Rate) -> Weights:
    return _scaled(map(mul, weights, _chances(record)))


@lru_cache(maxsize=4096)
def _chances(record: Rate) -> Weights:
    return tuple(_chance(record, rate) for rate in RATES)


@lru_cache(maxsize=4096)
def _after_a_fall(record: Rate) -> Weights:
    return tuple(
        fsum(weight * _chance(record, rate * left) for left, weight in FALLS.items())
        for rate in RATES
    )


@lru_cache(maxsize=4096)
def _after_a_rise(record: Rate) -> Weights:
    return tuple(
        fsum(weight * _chance(record, 1 - (1 - rate) * left) for left, weight in FALLS.items())
        for rate in RATES
    )


def _chance(record: Rate, rate: float) -> float:
    """Returns the record's likelihood at this rate, scaled by the highest to avoid underflow."""
    if not record.trials:
        return 1.0
    return exp(_log_chance(record, rate) - _log_chance(record, record.passes / record.trials))


def _log_chance(record: Rate, rate: float) -> float:
    if (rate <= 0 and record.passes) or (rate >= 1 and record.failures):
        return -inf
    passing = record.passes * log(rate) if record.passes else 0.0
    return passing + (record.failures * log1p(-rate) if record.failures else 0.0)


def _scaled(weights: Iterable[float]) -> Weights:
    listed = tuple(weights)
    total = fsum(listed)
    return tuple(weight / total for weight in listed)


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return fsum(map(mul, one, other))


def _ratio(above: float, below: float) -> float:
    return above / below if below else inf
