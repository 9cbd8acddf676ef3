"""Chooses the subset of hunks whose trial will show the most."""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from turngate.control.bisect.belief import Belief, Chances, Observation, Subset

# A subset that is less likely than this to both run and surprise is not worth a trial.
_LEAST_GAIN = 0.003
_SHUFFLES = 8


def most_telling(belief: Belief, hunks: int, observations: Sequence[Observation]) -> Subset | None:
    """The subset whose result is nearest to a coin's toss, among those that will probably run."""
    needs = _Needs(hunks, observations)
    candidates = list(dict.fromkeys(_candidates(belief.suspicion, needs.are_known, observations)))
    candidates += [needs.completed(subset) for subset in candidates if needs.are_known]

    def gain(subset: Subset) -> float:
        failing = belief.chance_of_failing(subset)
        return min(failing, 1 - failing) * needs.chance_of_running(subset)

    best = max(dict.fromkeys(candidates), key=gain)
    return best if gain(best) >= _LEAST_GAIN else None


def _candidates(
    suspicion: Chances, shuffle: bool, observations: Sequence[Observation]
) -> Iterator[Subset]:
    """The most suspect hunks up to some point, and all the others."""
    # Equal suspects keep their order, since neighbours in a file often need each other.
    ranked = sorted(range(len(suspicion)), key=lambda hunk: -round(float(suspicion[hunk]), 9))
    everything, orders = frozenset(ranked), [ranked]
    random = Random(len(observations))
    for _ in range(_SHUFFLES if shuffle else 0):
        orders.append(sorted(ranked, key=lambda hunk: -suspicion[hunk] * random.uniform(1, 2)))
    yield from (everything, frozenset())
    for order in orders:
        # Once one hunk is all but certain, these sizes go on to halve its possible partners.
        sizes = {1, 2}
        for start in (0, 1):
            shares = np.cumsum(suspicion[order[start:]])
            if shares.size:
                cuts = np.searchsorted(shares, shares[-1] * np.array([0.3, 0.5, 0.7]))
                sizes.update(start + int(cut) + more for cut in cuts for more in (0, 1))
        for size in sorted(sizes):
            yield from (frozenset(order[:size]), everything.difference(order[:size]))


class _Needs:
    """Guesses which hunks do not run without which, as a call does not without its import."""

    def __init__(self, hunks: int, observations: Sequence[Observation]) -> None:
        self._hunks = hunks
        ran = {each.subset for each in observations if each.outcome in ("passed", "failed")}
        self._crashed = {each.subset for each in observations if each.outcome == "unrunnable"} - ran
        # For each subset that crashed, the chance that this was for hunk i's lack of hunk j.
        self._reasons: list[Chances] = []
        possible = np.ones((hunks, hunks))
        for subset in ran if self._crashed else ():
            possible *= 1 - self._separated(subset)
        separations = [self._separated(subset) * possible for subset in self._crashed]
        # One need that explains many crashes is far likelier than a need for each.
        likelihood = float(hunks) ** sum(separations, np.zeros((hunks, hunks)))
        for separated in separations:
            if separated.any():
                self._reasons.append(separated * likelihood / (separated * likelihood).sum())

    @property
    def are_known(self) -> bool:
        return bool(self._crashed)

    def chance_of_running(self, subset: Subset) -> float:
        if subset in self._crashed:
            return 0.0
        inside = self._members(subset)
        return float(np.prod([1 - inside @ reason @ (1 - inside) for reason in self._reasons]))

    def completed(self, subset: Subset) -> Subset:
        """The subset, and the likelier half of the hunks that it may need."""
        inside = self._members(subset)
        for reason in self._reasons:
            needed = (inside @ reason) * (1 - inside)
            ranked = np.argsort(-needed, kind="stable")
            if needed.any():
                enough = np.searchsorted(np.cumsum(needed[ranked]), needed.sum() / 2)
                inside[ranked[: enough + 1]] = 1
        return frozenset(np.flatnonzero(inside).tolist())

    def _members(self, subset: Subset) -> Chances:
        members = np.zeros(self._hunks)
        members[list(subset)] = 1
        return members

    def _separated(self, subset: Subset) -> Chances:
        inside = self._members(subset)
        return np.outer(inside, 1 - inside)
