"""Tests the whole suite for a decline in the pass rate that no single turn proves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from math import fsum, sqrt
from typing import Literal

from msgspec import Struct

from turngate.compare.comparison import PassRateChange
from turngate.compare.pairs import CasePair
from turngate.compare.statistics import (
    Stratum,
    excess_of_head,
    permutation_p_value,
    variance_of_difference,
)
from turngate.compare.tally import marks_of
from turngate.results.record import GradedTurn, Trial
from turngate.verdict.controls import why_unproved
from turngate.verdict.rules import Rules

DECLINE_LEVEL = 0.002
# Before a decline blocks, both agents run each conversation this many times.
CONTROL_PASSES = 3
_CONTROL_LEVEL, _REPEAT_LEVEL = 0.01, 0.05
# Where partly reused trials suggest a decline at this level, they are run again, live.
_SCREENING_LEVEL = 0.05
# More base runs than this would add little power, and would be more often out of date.
_RUNS = 10
# If the base's own pass rate moved by this many standard errors, earlier runs are left out.
_MOVED = 2.6
_Z_95 = 1.959964

# How many turns passed in each trial.
_Scores = tuple[int, ...]


class _Conversation(Struct, frozen=True):
    turns: int
    # The base's first trials, by run, newest first.
    runs: tuple[_Scores, ...]
    head: _Scores
    # The first control trials, and the head's that ran beside them.
    control: _Scores
    beside: _Scores
    # Its control is proved or trusted.
    may_be_excused: bool

    def base(self, start: int, end: int) -> _Scores:
        return tuple(sorted(chain.from_iterable(self.runs[start:end])))


_Suite = Counter[_Conversation]


class Decline:
    """Tests each case's `sample` only, since further trials depend on how that came out.

    A case that was never run live has none, so unchanged cases cannot dilute a decline.
    """

    def __init__(
        self, pairs: Iterable[CasePair], rules: Rules, *, with_reused: bool = False
    ) -> None:
        found = {pair.head.name: _conversation(pair, rules, with_reused) for pair in pairs}
        self.cases = {name for name, conversation in found.items() if conversation}
        self._suite = Counter(filter(None, found.values()))
        self._runs = _runs_since_a_move(self._suite)
        self.change = self._tested()
        self.is_significant = self.change is not None and self.change.blocks

    @cached_property
    def cause(self) -> Literal["chance", "drift", "unproved drift"] | None:
        """What explains a significant decline, if the head does no worse than its controls."""
        suite, runs = self._suite.items(), self._runs
        # The few cases that were controlled for their own sake say nothing of the suite.
        if (
            not self.is_significant
            or 2 * sum(n for c, n in suite if c.control) <= self._suite.total()
        ):
            return None
        if _p_value((c.control, c.beside, n) for c, n in suite) <= DECLINE_LEVEL:
            return None
        if _p_value((c.base(0, runs), c.beside, n) for c, n in suite) > _REPEAT_LEVEL:
            return "chance"
        if _p_value((c.base(0, runs), c.control, n) for c, n in suite) > _CONTROL_LEVEL:
            return None
        unexcused = ((c.base(0, runs), c.beside, n) for c, n in suite if not c.may_be_excused)
        return "drift" if _p_value(unexcused) > _REPEAT_LEVEL else "unproved drift"

    def _tested(self) -> PassRateChange | None:
        rows = [(c.base(0, self._runs), c.head, n, c.turns) for c, n in self._suite.items()]
        rows = [row for row in rows if row[0]]
        if not (size := sum(n * turns for _, _, n, turns in rows)):
            return None
        before = fsum(n * sum(base) / len(base) for base, _, n, _ in rows) / size
        after = fsum(n * sum(head) / len(head) for _, head, n, _ in rows) / size
        variance = fsum(n * variance_of_difference(base, head) for base, head, n, _ in rows)
        margin = _Z_95 * sqrt(variance) / size
        p_value = _p_value(row[:3] for row in rows)
        return PassRateChange(
            before=before,
            after=after,
            low=max(-1.0, after - before - margin),
            high=min(1.0, after - before + margin),
            p_value=p_value,
            blocks=p_value <= DECLINE_LEVEL and after < before,
        )


def may_hide_a_decline(pairs: Iterable[CasePair], rules: Rules) -> bool:
    """Whether the first trials suggest a decline when partly reused ones are counted too."""
    change = Decline(pairs, rules, with_reused=True).change
    return change is not None and change.p_value <= _SCREENING_LEVEL


def _p_value(rows: Iterable[tuple[_Scores, _Scores, int]]) -> float:
    return permutation_p_value(_strata(rows))


def _strata(rows: Iterable[tuple[_Scores, _Scores, int]]) -> Counter[Stratum]:
    strata: Counter[Stratum] = Counter()
    for base, head, count in rows:
        if base and head:
            strata[base, head] += count
    return strata


def _runs_since_a_move(suite: _Suite) -> int:
    """How many of the newest runs count, so that a decline on the base is not the head's."""
    varied = [(c, n) for c, n in suite.items() if len(c.runs) > 1 and len(set(chain(*c.runs))) > 1]
    most, runs = _MOVED, _RUNS
    for split in range(1, _RUNS) if varied else ():
        strata = _strata((c.base(split, _RUNS), c.base(0, split), n) for c, n in varied)
        excess, variance = excess_of_head(strata)
        if variance and (moved := (abs(excess) - 0.5) / sqrt(variance)) > most:
            most, runs = moved, split
    return runs


def _conversation(pair: CasePair, rules: Rules, with_reused: bool) -> _Conversation | None:
    """Scores a case on the turns that both sides ran under the same checks."""
    sample = pair.head.trials[:1] if with_reused and pair.head.lacks_a_sample else pair.head.sample
    if pair.base is None or not sample:
        return None
    turns = {i: base for i in range(len(pair.base_turns)) if (base := _base_trials(pair, i))}
    if not (head := _scores_in(sample, turns)):
        return None
    numbers = {trial.number for trial in pair.base.sample}
    places = [place for place, trial in enumerate(pair.base.trials) if trial.number in numbers]
    runs = [_scores(tuple(marks_of(base[place] for place in places) for base in turns.values()))]
    history = pair.base.history
    if history.runs and all(pair.is_reworded(i) or pair.keeps_history(i) for i in turns):
        keys = [history.keys[place] for i in turns if (place := pair.base_turns[i]) is not None]
        for run in history.runs[:-_RUNS:-1]:
            marks = tuple(filter(None, map(run.first_trials, keys)))
            if len(marks) < len(keys):
                break
            runs.append(_scores(marks))
    if not pair.controls:
        return _Conversation(len(turns), tuple(runs), head, (), (), may_be_excused=False)
    control, beside = (_scores_in(each[:CONTROL_PASSES], turns) for each in pair.side_by_side())
    may_be_excused = why_unproved(pair, rules) is None
    return _Conversation(len(turns), tuple(runs), head, control, beside, may_be_excused)


def _base_trials(pair: CasePair, index: int) -> Sequence[GradedTurn]:
    if pair.known_failure(index):
        return ()
    edits = pair.edits.get(index)
    if edits is not None and edits.only_reworded:
        # Another goal or simulator is another user, and not the same one in other words.
        is_same_user = not any(e.field.startswith(("goal", "simulator")) for e in edits.edits)
        return pair.stored_base(index) if is_same_user else ()
    return pair.comparable_base(index)


def _scores_in(trials: Sequence[Trial], indexes: Iterable[int]) -> _Scores:
    return _scores(tuple(marks_of(t.turns[i] for t in trials) for i in indexes)) if trials else ()


def _scores(marks_by_turn: tuple[str, ...]) -> _Scores:
    # A trial that an outage cut short is left out, or the outage would look like a decline.
    trials = zip(*marks_by_turn, strict=True)
    return tuple(sorted(marks.count("1") for marks in trials if "-" not in marks))
