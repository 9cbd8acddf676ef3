"""The paired test over conversations, for a decline that no single turn proves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from operator import attrgetter

from turngate.compare.checks import WHOLE_TURN, passed
from turngate.compare.comparison import PassRateChange
from turngate.compare.pairs import Pair
from turngate.compare.sides import Side
from turngate.compare.statistics import Rate, stratified_p_value, variance_of_difference
from turngate.results.record import TurnResult

DECLINE_LEVEL = 0.003
_Z_95 = 1.959964
_PASSED = attrgetter("passed")

_Strata = Counter[tuple[Rate, Rate]]
# One turn in each first-pass trial: passed, failed, or None for not graded.
_Marks = list[bool | None]


@dataclass(frozen=True, slots=True)
class Decline:
    change: PassRateChange
    # It shows only when turns that fail in every trial on both sides are left aside.
    masked: bool = False


class PassRates:
    """First-pass trials only: confirming ones are run because of how those came out."""

    def __init__(self) -> None:
        self._whole: _Strata = Counter()
        self._unmasked: _Strata = Counter()
        # Conversations that passed throughout, by their numbers of trials. Most do.
        self._passing: Counter[tuple[int, int]] = Counter()

    def add(self, pair: Pair) -> None:
        base = pair.base
        if base is None:
            return
        if not pair.edits and not pair.regraded and _passes(base) and _passes(pair.head):
            self._passing[base.first_pass, pair.head.first_pass] += 1
            return
        turns = _marks(pair, base.first_pass)
        _count(self._whole, turns)
        _count(self._unmasked, [(old, new) for old, new in turns if True in old or True in new])

    def decline(self) -> Decline | None:
        passing = Counter(
            {(Rate(b, b), Rate(h, h)): count for (b, h), count in self._passing.items() if b and h}
        )
        if not passing and not self._whole:
            return None
        change = _tested(self._whole + passing)
        if not change.blocks and self._unmasked and self._unmasked != self._whole:
            sharper = _tested(self._unmasked + passing)
            if sharper.blocks:
                return Decline(sharper, masked=True)
        return Decline(change)


def _passes(side: Side) -> bool:
    return all(map(_PASSED, side.trials))


def _marks(pair: Pair, base_trials: int) -> list[tuple[_Marks, _Marks]]:
    """Of the turns that both sides held under one test."""
    head_trials = pair.head.first_pass
    return [
        (_outcomes(base[:base_trials]), _outcomes(pair.head.at(index)[:head_trials]))
        for index in range(len(pair.base_turns))
        if (base := pair.like_for_like(index))
    ]


def _outcomes(trials: Sequence[TurnResult]) -> _Marks:
    return [turn.passed or passed(WHOLE_TURN, turn) for turn in trials]


def _count(strata: _Strata, turns: Sequence[tuple[_Marks, _Marks]]) -> None:
    if turns:
        base, head = map(_conversation_rate, zip(*turns, strict=True))
        if base.trials and head.trials:
            strata[base, head] += 1


def _conversation_rate(turns: Sequence[_Marks]) -> Rate:
    # A trial that an outage cut short is left out even if it had failed by then: it could not
    # have passed, so counting it would turn the outage into a decline.
    trials = [all(marks) for marks in zip(*turns, strict=True) if None not in marks]
    return Rate(sum(trials), len(trials))


def _tested(strata: _Strata) -> PassRateChange:
    size = strata.total()
    before = after = variance = 0.0
    for (base, head), count in sorted(strata.items()):
        before += count * base.passes / base.trials
        after += count * head.passes / head.trials
        variance += count * variance_of_difference(base, head)
    before, after, margin = before / size, after / size, _Z_95 * sqrt(variance) / size
    p_value = stratified_p_value(strata)
    return PassRateChange(
        before=before,
        after=after,
        low=max(-1.0, after - before - margin),
        high=min(1.0, after - before + margin),
        p_value=p_value,
        blocks=p_value <= DECLINE_LEVEL and after < before,
    )
