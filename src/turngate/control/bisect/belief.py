"""How likely each hunk, and each pair of hunks, is to be what breaks a turn."""

from collections.abc import Iterable, Sequence
from math import lgamma
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from turngate.compare.statistics import Rate

# The hunks that are applied to the base, by their numbers.
Subset = frozenset[int]
Chances = NDArray[np.float64]

# `unrunnable`: the agent crashed as the change's own does not, so the subset shows nothing.
# `ungraded`: an outage spoiled the trial. `differs`: the recording cannot answer this subset.
Outcome = Literal["passed", "failed", "unrunnable", "ungraded", "differs"]

# Before any trial: the chance that one hunk breaks the turn, that two do so only together, that
# either of two does, and that the turn fails always or never, whichever hunks are applied.
_ONE, _TOGETHER, _EITHER, _ELSEWHERE = 0.8, 0.08, 0.04, 0.04
# A hunk that broke another turn is this many times as likely as any other.
_REPEAT_OFFENDER = 20
# The turn's earlier record counts for this many trials at most, since the model may have moved.
_RECORD_WEIGHT = 10
# On recorded responses, only the agent's own randomness can make a result differ.
_RECORDED_SOUND, _RECORDED_BROKEN = (50.0, 0.5), (0.5, 20.0)


class Observation(Struct, frozen=True):
    """One trial of the broken turn, with a subset of the hunks applied."""

    subset: Subset
    outcome: Outcome
    # It called the model. Otherwise the base's recording answered, or the agent never started.
    live: bool


class Belief:
    """Weighs every explanation by Bayes' rule, allowing for the pass rates being uncertain.

    An explanation is two hunks, and whether either is enough. One hunk is the same hunk twice.
    Two more explanations use a made-up hunk that every subset has, and one that none has.
    """

    def __init__(
        self,
        hunks: int,
        observations: Sequence[Observation],
        sound: Rate,
        broken: Rate,
        offenders: Subset,
    ) -> None:
        """`sound` and `broken` are the turn's records on the base and on the change."""
        self._hunks = hunks
        singles, (first, second) = np.arange(hunks + 2), np.triu_indices(hunks, 1)
        self._first = np.concatenate([singles, first, first])
        self._second = np.concatenate([singles, second, second])
        self._is_either = np.arange(len(self._first)) >= len(singles) + len(first)

        suspicion = np.where(self._members(offenders)[:hunks], _REPEAT_OFFENDER, 1.0)
        pairs = suspicion[first] * suspicion[second]
        pairs /= pairs.sum() or 1
        one = _ONE * suspicion / suspicion.sum()
        prior = np.concatenate([one, [_ELSEWHERE] * 2, _TOGETHER * pairs, _EITHER * pairs])

        graded = [each for each in observations if each.outcome in ("passed", "failed")]
        live, recorded = ([each for each in graded if each.live == way] for way in (True, False))
        log = np.log(prior) + self._log_likelihood(live, _beta(sound), _beta(broken))
        log += self._log_likelihood(recorded, _RECORDED_SOUND, _RECORDED_BROKEN)
        weights = np.exp(log - log.max())
        self._chances: Chances = weights / weights.sum()

    def chance_of_failing(self, subset: Subset) -> float:
        return float(self._chances[self._breaks(subset)].sum())

    def chance_within(self, subset: Subset) -> float:
        """The chance that no hunk outside the subset has a part in the break."""
        members = self._members(subset)
        members[self._hunks] = False
        return float(self._chances[members[self._first] & members[self._second]].sum())

    @property
    def suspicion(self) -> Chances:
        """For each hunk, the chance that it has a part in the break."""
        partners = np.where(self._first == self._second, 0, self._chances)
        size = self._hunks + 2
        both = np.bincount(self._first, self._chances, size)
        both += np.bincount(self._second, partners, size)
        return both[: self._hunks].astype(np.float64)

    @property
    def likeliest(self) -> tuple[Literal["one", "together", "either", "elsewhere"], Subset, float]:
        """The best explanation, its hunks and its chance."""
        best = int(self._chances.argmax())
        hunks = frozenset({int(self._first[best]), int(self._second[best])})
        chance = float(self._chances[best])
        if max(hunks) >= self._hunks:
            return "elsewhere", frozenset(), chance
        if len(hunks) == 1:
            return "one", hunks, chance
        return "either" if self._is_either[best] else "together", hunks, chance

    def _members(self, subset: Subset) -> NDArray[np.bool_]:
        members = np.zeros(self._hunks + 2, dtype=bool)
        members[[*subset, self._hunks]] = True
        return members

    def _breaks(self, subset: Subset) -> NDArray[np.bool_]:
        """For each explanation, whether it says that this subset breaks the turn."""
        members = self._members(subset)
        first, second = members[self._first], members[self._second]
        breaks: NDArray[np.bool_] = (first & second) | (self._is_either & (first | second))
        return breaks

    def _log_likelihood(
        self, trials: Sequence[Observation], sound: tuple[float, float], broken: tuple[float, float]
    ) -> Chances:
        passes = [each.subset for each in trials if each.outcome == "passed"]
        failures = [each.subset for each in trials if each.outcome == "failed"]
        passed_broken, failed_broken = self._count_broken(passes), self._count_broken(failures)
        passed_sound, failed_sound = len(passes) - passed_broken, len(failures) - failed_broken
        when_broken = _log_beta_binomial(broken, passed_broken, failed_broken)
        return when_broken + _log_beta_binomial(sound, passed_sound, failed_sound)

    def _count_broken(self, subsets: Iterable[Subset]) -> NDArray[np.int64]:
        counts = np.zeros(len(self._first), dtype=np.int64)
        for subset in subsets:
            counts += self._breaks(subset)
        return counts


def _beta(record: Rate) -> tuple[float, float]:
    """Jeffreys' prior for a pass rate, updated with a record."""
    scale = min(1.0, _RECORD_WEIGHT / max(record.trials, 1))
    return 0.5 + scale * record.passes, 0.5 + scale * record.failures


def _log_beta_binomial(
    prior: tuple[float, float], passes: NDArray[np.int64], failures: NDArray[np.int64]
) -> Chances:
    """The log of the chance of these passes and failures, up to a constant."""

    def log_gamma(start: float, counts: NDArray[np.int64]) -> Chances:
        return np.array([lgamma(start + count) for count in range(counts.max() + 1)])[counts]

    alpha, beta = prior
    together = log_gamma(alpha + beta, passes + failures)
    return log_gamma(alpha, passes) + log_gamma(beta, failures) - together
