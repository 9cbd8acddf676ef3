"""One turn on both sides, and what is known about it so far."""

from collections.abc import Sequence

from turngate.compare.checks import REPLIED, WHOLE_TURN, Check, failed_in_any, is_ungraded, rate_of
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
        return self.pair.base_turns[self.index] is None and not self.pair.left_out_of_base

    @property
    def is_edited(self) -> bool:
        return self.index in self.pair.edits

    def lost_to_its_edit(self) -> dict[Check, Drop]:
        """What fails every trial of an edited turn, against the baseline as it was graded."""
        if not self.is_edited:
            return {}
        same_checks = self.pair.edits[self.index].only_reworded
        return {
            check: self._drop(check, self.stored)
            for check, drop in self.drops.items()
            if drop.head.never
            and (check is WHOLE_TURN or (not self.base and (same_checks or check is REPLIED)))
        }

    def wants_trials(self, levels: Levels, trials_left: int) -> bool:
        if trials_left <= 0 or not self.drops:
            return False
        if self.is_added:
            return self.head_rate.never
        if any(is_clear(drop, levels) for drop in self.drops.values()):
            return False
        if any(is_open(drop, levels, trials_left) for drop in self.drops.values()):
            return True
        lost = self.lost_to_its_edit().values()
        return any(is_open(drop, levels, trials_left) for drop in lost)

    def _drop(self, check: Check, base: Sequence[TurnResult]) -> Drop:
        head = rate_of(check, self.head)
        first_pass = rate_of(check, self.first_pass).trials if self.confirming else head.trials
        before = rate_of(check, base)
        patchy = before.trials < len(base) - sum(map(is_ungraded, base))
        return Drop(before, head, first_pass, patchy)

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
