"""The paired test over conversations, for a decline that no single turn proves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt

from turngate.compare.comparison import PassRateChange
from turngate.compare.pairs import CasePair
from turngate.compare.rates import WHOLE_TURN, passed
from turngate.compare.statistics import Rate, stratified_p_value, variance_of_difference
from turngate.results.record import GradedTurn

DECLINE_LEVEL = 0.003
_Z_95 = 1.959964

_Strata = Counter[tuple[Rate, Rate]]
# One turn in each first trial: passed, failed, or None for not graded.
_Marks = list[bool | None]


def decline_in(pairs: Iterable[CasePair]) -> tuple[PassRateChange | None, list[str]]:
    """Tests the pass rate, of first trials only: confirming ones depend on how those came out.

    Comes with a note if the decline shows only without the turns that always fail.
    """
    whole: _Strata = Counter()
    sharp: _Strata = Counter()
    for pair in pairs:
        base, head = pair.base, pair.head
        # Most cases pass throughout, and need no look at their turns.
        if base and not (pair.edits or pair.regraded) and base.always_passed and head.always_passed:
            if any(index is not None for index in pair.base_turns):
                rates = Rate(*[base.first_count] * 2), Rate(*[head.first_count] * 2)
                whole[rates] += 1
                sharp[rates] += 1
            continue
        turns = _marks(pair)
        _count(whole, turns)
        _count(sharp, [(old, new) for old, new in turns if True in old or True in new])
    if not whole:
        return None, []
    change = _tested(whole)
    if not change.blocks and sharp and sharp != whole and (sharper := _tested(sharp)).blocks:
        return sharper, ["The pass rates leave aside turns that fail every trial on both sides."]
    return change, []


def _marks(pair: CasePair) -> list[tuple[_Marks, _Marks]]:
    """Each side's outcomes, for the turns that both ran under one test."""
    base_trials, head_trials = pair.base.first_count if pair.base else 0, pair.head.first_count
    return [
        (_outcomes(base[:base_trials]), _outcomes(pair.head.at(index)[:head_trials]))
        for index in range(len(pair.base_turns))
        if (base := pair.comparable_base(index))
    ]


def _outcomes(trials: Sequence[GradedTurn]) -> _Marks:
    return [passed(WHOLE_TURN, turn) for turn in trials]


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
