"""One turn on both sides, and what is known about it so far."""

from collections.abc import Sequence
from functools import cached_property

from turngate.compare.pairs import CasePair
from turngate.compare.rates import WHOLE_TURN, CheckKey, failed_checks, outright_failures, rate_of
from turngate.compare.significance import Drop, Levels, is_clear, is_open
from turngate.results.check import REPLIED, CheckResult
from turngate.results.record import GradedTurn

# A forbidden call or a leak needs no statistics: in this many trials, it is no accident.
RECURRING = 2


class TurnPair:
    def __init__(self, pair: CasePair, index: int) -> None:
        self.pair, self.index = pair, index
        self.head = pair.head.at(index)
        self.first_pass = self.head[: pair.head.first_count]
        self.confirming = self.head[len(self.first_pass) :]
        self.stored = pair.stored_base(index)
        self.base = pair.comparable_base(index)
        self.head_rate = rate_of(WHOLE_TURN, self.head)
        self.base_rate = rate_of(WHOLE_TURN, self.base)
        failed = [] if self.head_rate.always else failed_checks(self.head)
        if failed and not self.base_rate.always:
            failed += outright_failures(self.base, self.head)
        self.drops = {check: self._drop(check, self.base) for check in failed}

    @property
    def is_added(self) -> bool:
        return self.pair.base_turns[self.index] is None and not self.pair.left_out_of_base

    @property
    def is_edited(self) -> bool:
        return self.index in self.pair.edits

    @property
    def head_checks(self) -> list[CheckResult]:
        return [check for trial in self.head for check in trial.checks]

    @cached_property
    def newly_forbidden(self) -> dict[CheckKey, int]:
        """The forbidden calls and leaks that the base never showed, and in how many trials."""
        seen = {check: drop.head.failures for check, drop in self.drops.items() if check.forbidden}
        if not seen or self.is_added:
            return seen
        if self.base:
            return {check: n for check, n in seen.items() if self.drops[check].base.always}
        # The base's replies were not graded by this test, so they must have been by this check.
        same_checks = self.is_edited and self.pair.edits[self.index].only_reworded
        return {c: n for c, n in seen.items() if same_checks and rate_of(c, self.stored).always}

    def lost_to_its_edit(self) -> dict[CheckKey, Drop]:
        """What fails every trial under an edited test, against the baseline as it was graded."""
        edits = self.pair.edits.get(self.index)
        regraded = self.head_checks if self.index in self.pair.edited_graders else []
        lost = [CheckKey.of(check) for check in regraded if check.kind == "code"]
        if edits is not None:
            lost.append(WHOLE_TURN)
            if not self.base:
                lost += self.drops if edits.only_reworded else [CheckKey.of(REPLIED)]
        return {
            check: self._drop(check, self.stored)
            for check in lost
            if check in self.drops and self.drops[check].head.never
        }

    def wants_trials(self, levels: Levels, trials_left: int) -> bool:
        if trials_left <= 0 or not self.drops:
            return False
        if any(is_clear(drop, levels) for drop in self.drops.values()):
            return False
        if self.newly_forbidden:
            return max(self.newly_forbidden.values()) < RECURRING
        if self.is_added:
            return self.head_rate.never
        if any(is_open(drop, levels, trials_left) for drop in self.drops.values()):
            return True
        lost = self.lost_to_its_edit().values()
        return any(is_open(drop, levels, trials_left) for drop in lost)

    def _drop(self, check: CheckKey, base: Sequence[GradedTurn]) -> Drop:
        head = rate_of(check, self.head)
        first_pass = rate_of(check, self.first_pass).trials if self.confirming else head.trials
        before = rate_of(check, base)
        patchy = before.trials < len(base) - sum(trial.is_ungraded for trial in base)
        return Drop(before, head, first_pass, patchy)

    @property
    def lost_trials(self) -> int:
        """Confirming trials that could not be graded."""
        return sum(trial.is_ungraded for trial in self.confirming)


def failing_turns(pair: CasePair) -> list[TurnPair]:
    """The turns that did not pass every trial on the head."""
    indexes = {turn.index for trial in pair.head.trials for turn in trial.turns if not turn.passed}
    return [TurnPair(pair, index) for index in sorted(indexes)]
