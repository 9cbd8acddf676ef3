"""The paired test over conversations, for a decline that no single turn proves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

from turngate.compare.checks import WHOLE_TURN, passed
from turngate.compare.pairs import Pair
from turngate.compare.statistics import Rate, stratified_p_value, variance_of_difference
from turngate.model.comparison import PassRateChange
from turngate.model.results import TurnResult

DECLINE_LEVEL = 0.003
_Z_95 = 1.959964

_Strata = Counter[tuple[Rate, Rate]]
# One turn in each first-pass trial: passed, failed, or None for not graded.
_Marks = list[bool | None]


@dataclass(frozen=True, slots=True)
class Decline:
    change: PassRateChange
    # It shows only when turns that fail in every trial on both sides are left aside.
    masked: bool = False


def broad_decline(pairs: Sequence[Pair]) -> Decline | None:
    """First-pass trials only: confirming ones are run because of how those came out."""
    whole: _Strata = Counter()
    unmasked: _Strata = Counter()
    for pair in pairs:
        if pair.base is None:
            continue
        if pair.edits or pair.regraded or not _passes_throughout(pair):
            turns = _marks(pair, pair.base.first_pass)
            _count(whole, turns)
            _count(unmasked, [(old, new) for old, new in turns if True in old or True in new])
        elif (base := pair.base.first_pass) and (head := pair.head.first_pass):
            rates = Rate(base, base), Rate(head, head)
            whole[rates] += 1
            unmasked[rates] += 1
    if not whole:
        return None
    change = _tested(whole)
    if not change.blocks and unmasked and unmasked != whole:
        sharper = _tested(unmasked)
        if sharper.blocks:
            return Decline(sharper, masked=True)
    return Decline(change)


def _passes_throughout(pair: Pair) -> bool:
    trials = (*pair.head.trials, *(pair.base.trials if pair.base else ()))
    return all([trial.passed for trial in trials])  # noqa: C419 (faster than a generator)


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
    p_value = stratified_p_value(sorted(strata.elements()))
    return PassRateChange(
        before=before,
        after=after,
        low=max(-1.0, after - before - margin),
        high=min(1.0, after - before + margin),
        p_value=p_value,
        blocks=p_value <= DECLINE_LEVEL and after < before,
    )
