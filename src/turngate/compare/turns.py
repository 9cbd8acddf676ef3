"""One turn on both sides, and what is known about it so far."""

from collections.abc import Sequence

from turngate.compare.checks import WHOLE_TURN, Check, failed_in_any, is_ungraded, rate_of
from turngate.compare.pairs import Pair
from turngate.compare.significance import Drop, Levels, is_clear, is_open
from turngate.model.results import TurnResult


class TurnPair:
    def __init__(self, pair: Pair, index: int) -> None:
        self.pair, self.index = pair, index
        self.head = pair.head.at(index)
        self.first_pass = self.head[: pair.head.first_pass]
        self.confirming = self.head[len(self.first_pass) :]
        self.stored = pair.as_stored(index)
        self.base = pair.like_for_like(index)
        self.head_rate = rate_of(WHOLE_TURN, self.head)
        self.base_rate = rate_of(WHOLE_TURN, self.base)
        failed = () if self.head_rate.always else failed_in_any(self.head)
        self.drops = {check: self._drop(check, self.base) for check in failed}

    @property
    def is_added(self) -> bool:
        return self.pair.base_turns[self.index] is None

    @property
    def is_edited(self) -> bool:
        return self.index in self.pair.edits

    @property
    def as_stored(self) -> Drop:
        """The whole turn, against the baseline as its own suite graded it."""
        return self._drop(WHOLE_TURN, self.stored)

    def wants_trials(self, levels: Levels, trials_left: int) -> bool:
        if trials_left <= 0 or not self.drops:
            return False
        if self.is_added:
            return self.head_rate.never
        if any(is_clear(drop, levels) for drop in self.drops.values()):
            return False
        if any(is_open(drop, levels, trials_left) for drop in self.drops.values()):
            return True
        may_block = self.is_edited and self.head_rate.never
        return may_block and is_open(self.as_stored, levels, trials_left)

    def _drop(self, check: Check, base: Sequence[TurnResult]) -> Drop:
        head = rate_of(check, self.head)
        first_pass = rate_of(check, self.first_pass).trials if self.confirming else head.trials
        return Drop(rate_of(check, base), head, first_pass)

    @property
    def lost_trials(self) -> int:
        """Confirming trials that could not be graded."""
        return sum(map(is_ungraded, self.confirming))


def failing_turns(pair: Pair) -> list[TurnPair]:
    """Those that did not pass every trial on the head."""
    indexes = {
        index
        for trial in pair.head.trials
        if not trial.passed
        for index, turn in enumerate(trial.turns)
        if not turn.passed
    }
    return [TurnPair(pair, index) for index in sorted(indexes)]
