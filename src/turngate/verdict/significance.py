"""Decides when a check's fall is more than chance, and whether another trial is worth it."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from turngate.compare.pairs import CaseTrials
from turngate.compare.rates import WHOLE_TURN, CheckKey, failed_checks, live, rate_of
from turngate.compare.statistics import Rate
from turngate.values import replace
from turngate.verdict.belief import Belief, Weights, spread_of, unsteadiness

# The odds that prove a fall grow with the turns that could raise a false alarm.
_LEAST_ODDS, _USUAL_ODDS = 100, 300
_ODDS_A_TURN, _ODDS_AN_UNSTEADY_TURN = 6, 15
# A check that passed this many trials, and never failed, is one that people rely on.
_RELIED_ON_TRIALS = 10
# Any other check needs this many times the odds, since most false alarms come from those.
_OTHERS_NEED = 20
# A provider's bad minute can spoil a few trials together, so fewer failures prove nothing.
_LEAST_IN_A_ROW, _LEAST_AMONG_PASSES = 4, 6
# A check that fails this many trials and passes none needs lower odds, since few get so far.
_COLLAPSE_TRIALS = 20
# Those odds, for a check that mostly passed on the base, up to its last run, and for any other.
_COLLAPSE_ODDS, _COLLAPSE_ODDS_OTHERWISE = 30, 1000
# At these odds a fall is likely. It is always pursued, and a control is asked to settle it.
_LIKELY_ODDS = 30
# Where reruns are cheap, they go on after a pass while the odds of a fall are at least these.
_PATIENT_ODDS = 2
# Calling a turn fixed blocks nothing, so it needs only these odds.
_FIXED_ODDS = 20
# On the base branch, a pass with these odds of a rise gets more trials too.
_SURPRISING_RISE = 6
# The base branch confirms a rise or a fall up to these odds, so that history restarts there.
_MOVED_ODDS = 30_000
# Fewer baseline trials cannot tell a reliable turn from a lucky one.
LEAST_BASE_TRIALS = 3


class SuitePrior:
    """What the whole baseline suggests of any one turn. It is the same for every shard."""

    def __init__(self, baseline: Sequence[CaseTrials]) -> None:
        self._baseline = baseline

    @cached_property
    def spread(self) -> Weights:
        return spread_of(self._records)

    @cached_property
    def required_odds(self) -> float:
        by_size = min(_ODDS_A_TURN * self._records.total(), _USUAL_ODDS)
        return max(_LEAST_ODDS, by_size, _ODDS_AN_UNSTEADY_TURN * self.unsteady_turns)

    @cached_property
    def unsteady_turns(self) -> float:
        """How many turns that pass half the time would make the suite as unsteady as it is."""
        return self._records.total() * unsteadiness(self.spread)

    def has_failed(self, check: CheckKey) -> bool:
        """Whether the base failed this check on any turn of any case, in any of its runs."""
        earlier = max((side.history.runs for side in self._baseline), key=len, default=())
        return check in self._failed_in_baseline or any(run.has_failed(check) for run in earlier)

    @cached_property
    def _failed_in_baseline(self) -> set[CheckKey]:
        trials = (trial for side in self._baseline for trial in side.trials)
        return set(failed_checks(turn for trial in trials for turn in trial.turns))

    @cached_property
    def _records(self) -> Counter[Rate]:
        return Counter(
            side.history.total(index).plus(rate_of(WHOLE_TURN, live(side.at(index))))
            for side in self._baseline
            for index in range(len(side.case.turns))
        )


class Drop(Struct, frozen=True):
    """One check's record on the base, and its trials on the head."""

    belief: Belief
    # The head's live trials, plus its failures on reused responses, which call for more trials.
    head: Rate
    # The live ones alone, which are all that can prove a fall.
    live: Rate
    # The live ones that ran beside no control. A fall that they prove stands until it is cleared.
    unpaired: Rate
    prior: SuitePrior
    # Some base trials failed before they reached this check, so its record looks too good.
    often_unreached: bool = False

    @property
    def base(self) -> Rate:
        return self.belief.record

    @property
    def odds(self) -> float:
        return self.belief.odds_of_fall(self.head)

    @property
    def fell_from_always_to_never(self) -> bool:
        return self.base.always and self.head.never and not self.often_unreached

    @property
    def is_proved(self) -> bool:
        return self._proves(self.live) or self._proves(self.unpaired)

    @property
    def is_broken(self) -> bool:
        """Whether a fall is proved, or the check has failed every one of enough trials."""
        enough = self.base.trials < LEAST_BASE_TRIALS or self.live.trials >= _LEAST_IN_A_ROW
        collapsed = self.head.never and self.live.trials >= _COLLAPSE_TRIALS
        was_working = self.base.mostly and not self.belief.latest.never
        odds = _COLLAPSE_ODDS if was_working else _COLLAPSE_ODDS_OTHERWISE
        return (
            (self.fell_from_always_to_never and enough)
            or (collapsed and self.base.passes > 0 and self.odds >= odds)
            or self.is_proved
        )

    @property
    def is_likely(self) -> bool:
        """Whether it still passes at times, but mostly fails and has probably fallen.

        A short or imperfect record caps the odds, however many trials the head gets. Only more
        trials of the base can settle such a fall. Milder falls, and those of a reliable check, are
        left to history: drift causes so many that one would beat its control by chance.
        """
        return (
            not self._is_relied_on
            and self.live.passes > 0
            and not self.live.mostly
            and self.live.failures >= _LEAST_IN_A_ROW
            and self.live.is_below(self.base)
            and self.belief.odds_of_fall(self.live) >= _LIKELY_ODDS
        )

    @property
    def is_suspect(self) -> bool:
        """Whether a likely fall is steeper than the suite's unluckiest turn would show."""
        needed = _LIKELY_ODDS * max(1, self.prior.unsteady_turns)
        return self.belief.odds_of_fall(self.live) >= needed

    def is_open(self, trials_left: int, *, patient: bool) -> bool:
        """Whether another trial is worth its cost. Being `patient` finds a fall to half."""
        if not self.head.is_below(self.base) or self.is_proved:
            return False
        if self.head.never:
            # Rerun it until it passes once, unless failing every remaining trial proves nothing.
            rest = Rate(0, trials_left)
            at_worst = replace(self, head=self.head.plus(rest), live=self.live.plus(rest))
            return self.fell_from_always_to_never or at_worst.is_broken
        return self.odds >= (_PATIENT_ODDS if patient else _LIKELY_ODDS)

    @property
    def has_surely_moved(self) -> bool:
        """Whether history, given these trials, will take the check's rate to have changed."""
        return not self.head.never or self.odds >= _MOVED_ODDS

    @property
    def has_risen(self) -> bool:
        return self.base.is_below(self.head) and self.belief.odds_of_rise(self.head) >= _FIXED_ODDS

    @property
    def may_have_risen(self) -> bool:
        return self.head.always and (
            _SURPRISING_RISE <= self.belief.odds_of_rise(self.head) < _MOVED_ODDS
        )

    def _proves(self, head: Rate) -> bool:
        least = _LEAST_IN_A_ROW if head.never else _LEAST_AMONG_PASSES
        if head.failures < least or not head.is_below(self.base):
            return False
        needed = self.prior.required_odds * (1 if self._is_relied_on else _OTHERS_NEED)
        return self.belief.odds_of_fall(head) >= needed

    @property
    def _is_relied_on(self) -> bool:
        return self.base.always and self.base.trials >= _RELIED_ON_TRIALS
