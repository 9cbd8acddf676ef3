"""Which conversations are worth running again, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass

from turngate.compare.checks import is_ungraded
from turngate.compare.hangs import HANG_TRIALS, may_hang
from turngate.compare.pairs import Pair
from turngate.compare.rulings import Rules, rule_on
from turngate.compare.significance import Levels
from turngate.compare.turns import failing_turns

# When nearly everything is broken, this many confirmed conversations make the point.
FEW = 3
_NEARLY_ALL = 0.75
# After this many confirming trials in a row that an outage spoiled, the rest would be too.
_LOST_IN_A_ROW = 3


@dataclass(frozen=True, slots=True)
class Inquiry:
    levels: Levels
    budget: int
    # Some conversations were answered, so the timeouts of others may be hangs.
    others_answer: bool

    def suspects(self, pairs: Sequence[Pair]) -> list[str]:
        """Those that can block soonest come first: a hang takes its whole timeout to show."""
        open_pairs = [pair for pair in pairs if self.wants_trial(pair)]
        open_pairs.sort(
            key=lambda pair: (may_hang(pair), not _passed_on_base(pair), pair.head.name)
        )
        return [pair.head.name for pair in open_pairs]

    def nearly_all(self, suspects: Sequence[str], pairs: Sequence[Pair]) -> bool:
        """Of the conversations that had something to lose."""
        at_stake = {pair.head.name for pair in pairs if _passed_on_base(pair)}
        failing = at_stake.intersection(suspects)
        return len(failing) > 2 * FEW and len(failing) >= _NEARLY_ALL * len(at_stake)

    def wants_trial(self, pair: Pair) -> bool:
        trials = pair.head.trials
        if all(trial.passed for trial in trials):
            return False
        spent = len(trials) - pair.head.first_pass
        if spent >= self.budget:
            return False
        if self.hangs(pair):
            return spent < HANG_TRIALS
        return any(
            turn.wants_trials(self.levels, self.budget - spent)
            and sum(map(is_ungraded, turn.confirming[-_LOST_IN_A_ROW:])) < _LOST_IN_A_ROW
            for turn in failing_turns(pair)
        )

    def hangs(self, pair: Pair) -> bool:
        return self.others_answer and may_hang(pair)

    def is_confirmed(self, pair: Pair) -> bool:
        rulings = (rule_on(turn, Rules(self.levels, self.budget)) for turn in failing_turns(pair))
        return any(ruling is not None and ruling.blocks for ruling in rulings)

    def is_unreachable(self, pair: Pair) -> bool:
        return any(map(is_ungraded, pair.head.trials[-1].turns))


def _passed_on_base(pair: Pair) -> bool:
    """A new conversation counts too, since it blocks if it fails."""
    return pair.base is None or all(trial.passed for trial in pair.base.trials)
