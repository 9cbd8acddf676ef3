"""When a drop is more than chance explains, and whether more trials could show that it is."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from turngate.compare.pairs import CaseTrials
from turngate.compare.rates import WHOLE_TURN, rate_of, unsteady_checks
from turngate.compare.statistics import Rate, chance_of_at_most, chance_of_drop

# Shared out among the checks that could raise a false alarm. It is spent as if each had the
# most misleading pass rate, so the real rate of false alarms is far lower.
SUITE_LEVEL = 0.02
HIGHEST_LEVEL = 0.01
# Most of the level goes to checks that never failed on the base: those are the ones relied on.
UNRELIABLE_SHARE = 0.25
# A longer baseline can spend its whole level, where a short one cannot. So past this many trials
# the level shrinks, or more evidence would mean more false alarms.
FULL_LEVEL_TRIALS = 5
# Stopping early takes stronger evidence than the last look does, which pays for looking often.
EARLY_SHARE = 0.25
# Trials go on only while they have this chance of proving a break.
WORTH_TRYING = 0.1
# Failing this many trials out of as many is a break, however large the suite.
HARD_BREAK_TRIALS = 20
# Fewer baseline trials cannot tell a reliable turn from a lucky one.
TELLING_TRIALS = 3


@dataclass(frozen=True, slots=True)
class Drop:
    """One check's record on both sides."""

    base: Rate
    head: Rate
    # How many of the head's trials came before any confirming one.
    first_pass: int
    # Some trials of the base failed before they came to this check, so its record flatters.
    patchy: bool = False

    @property
    def is_total(self) -> bool:
        return self.base.always and self.head.never and not self.patchy

    def is_significant(self, level: float) -> bool:
        if not self.head.is_below(self.base):
            return False
        share = 1.0 if self.base.always else UNRELIABLE_SHARE
        share *= min(1.0, FULL_LEVEL_TRIALS / self.base.trials)
        return chance_of_drop(self.base, self.head, self.first_pass) <= level * share


class Levels(NamedTuple):
    """The chances below which a drop is real. The baseline alone sets them, so shards agree."""

    drop: float
    # For a check that passed two base trials in three or more, and fails a whole budget here.
    collapse: float

    @classmethod
    def among(cls, unsteady: int, mostly_failing: int) -> "Levels":
        """Only an unsteady check can drop by chance, and only one that mostly fails collapse."""
        return cls(*(min(HIGHEST_LEVEL, SUITE_LEVEL / (n + 1)) for n in (unsteady, mostly_failing)))


def suite_levels(baseline: Sequence[CaseTrials]) -> Levels:
    unsteady = mostly_failing = 0
    for side in baseline:
        if len(side.trials) > 1 and not side.always_passed:
            for trials in map(side.at, range(len(side.case.turns))):
                unsteady += unsteady_checks(trials)
                rate = rate_of(WHOLE_TURN, trials)
                mostly_failing += rate.trials > 0 and not rate.mostly
    return Levels.among(unsteady, mostly_failing)


def is_broken(drop: Drop, levels: Levels) -> bool:
    if drop.is_total and drop.base.trials < TELLING_TRIALS:
        return True
    return drop.is_significant(levels.drop) or _collapsed(drop, levels)


def is_clear(drop: Drop, levels: Levels) -> bool:
    return drop.is_significant(levels.drop * EARLY_SHARE)


@lru_cache(maxsize=16_384)
def is_open(drop: Drop, levels: Levels, trials_left: int) -> bool:
    """Whether another trial is worth its cost."""
    if trials_left <= 0 or not drop.head.is_below(drop.base) or is_clear(drop, levels):
        return False
    if drop.is_total or drop.is_significant(levels.drop):
        return True

    def ends_in_chance(more_passes: int) -> bool:
        head = Rate(drop.head.passes + more_passes, drop.head.trials + trials_left)
        return not is_broken(replace(drop, head=head), levels)

    allowed = bisect_left(range(trials_left + 1), True, key=ends_in_chance) - 1
    if allowed < 0:
        return False
    return drop.head.never or chance_of_at_most(allowed, trials_left, drop.head) >= WORTH_TRYING


def _collapsed(drop: Drop, levels: Levels) -> bool:
    if not drop.head.never or drop.head.trials < HARD_BREAK_TRIALS:
        return False
    return drop.base.always or (
        drop.base.passes >= 2 * drop.base.failures
        and chance_of_drop(drop.base, drop.head, drop.first_pass) <= levels.collapse
    )
