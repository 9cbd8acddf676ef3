"""The paired test over conversations, for a decline that no single turn proves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from math import fsum, sqrt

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

DECLINE_LEVEL = 0.002
# Passes of the base commit's own agent through the suite, before a decline blocks.
CONTROL_PASSES = 3
_CONTROL_LEVEL, _REPEAT_LEVEL = 0.01, 0.05
# More runs would add little power, and more that is out of date.
_RUNS = 10
# In standard errors: the base's own pass rate moved, so the runs before say nothing of today.
_MOVED = 2.6
_Z_95 = 1.959964

# How many turns passed in each trial.
_Scores = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class _Conversation:
    turns: int
    # The base's first trials, by run, newest first.
    runs: tuple[_Scores, ...]
    head: _Scores
    # The last control trials, and the head's that ran beside them.
    control: _Scores
    beside: _Scores

    def base(self, start: int, end: int) -> _Scores:
        return tuple(sorted(chain.from_iterable(self.runs[start:end])))


_Suite = Counter[_Conversation]


class Decline:
    """Goes by first trials only, since confirming ones depend on how those came out."""

    def __init__(self, pairs: Iterable[CasePair]) -> None:
        self._suite = Counter(filter(None, map(_conversation, pairs)))
        self._runs = _runs_since_a_move(self._suite)
        self.change = self._tested()

    @property
    def is_cleared(self) -> bool:
        """Whether the head does no worse than the base's own agent, run beside it.

        And either that has declined too, or the head's decline did not repeat.
        """
        rows = [(c.base(0, self._runs), c.control, c.beside, n) for c, n in self._suite.items()]
        # The few cases that were controlled for their own sake say nothing of the suite.
        if 2 * sum(n for _, control, _, n in rows if control) <= self._suite.total():
            return False
        gap = permutation_p_value(_strata((control, head, n) for _, control, head, n in rows))
        fall = permutation_p_value(_strata((base, control, n) for base, control, _, n in rows))
        again = permutation_p_value(_strata((base, head, n) for base, _, head, n in rows))
        return gap > DECLINE_LEVEL and (fall <= _CONTROL_LEVEL or again > _REPEAT_LEVEL)

    def _tested(self) -> PassRateChange | None:
        rows = [(c.base(0, self._runs), c.head, n, c.turns) for c, n in self._suite.items()]
        rows = [row for row in rows if row[0]]
        if not (size := sum(n * turns for _, _, n, turns in rows)):
            return None
        before = fsum(n * sum(base) / len(base) for base, _, n, _ in rows) / size
        after = fsum(n * sum(head) / len(head) for _, head, n, _ in rows) / size
        variance = fsum(n * variance_of_difference(base, head) for base, head, n, _ in rows)
        margin = _Z_95 * sqrt(variance) / size
        p_value = permutation_p_value(_strata(row[:3] for row in rows))
        return PassRateChange(
            before=before,
            after=after,
            low=max(-1.0, after - before - margin),
            high=min(1.0, after - before + margin),
            p_value=p_value,
            blocks=p_value <= DECLINE_LEVEL and after < before,
        )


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


def _conversation(pair: CasePair) -> _Conversation | None:
    """Its scores on the turns that both sides ran under the same checks."""
    turns = {i: base for i in range(len(pair.base_turns)) if (base := _base_trials(pair, i))}
    if pair.base is None or not turns:
        return None
    head = _scores_in(pair.head.trials[: pair.head.first_count], turns)
    runs = [_scores(tuple(marks_of(base[: pair.base.first_count]) for base in turns.values()))]
    history = pair.base.history
    if history.runs and all(pair.is_reworded(i) or pair.keeps_history(i) for i in turns):
        keys = [history.keys[place] for i in turns if (place := pair.base_turns[i]) is not None]
        for run in history.runs[:-_RUNS:-1]:
            marks = tuple(filter(None, map(run.first_trials, keys)))
            if len(marks) < len(keys):
                break
            runs.append(_scores(marks))
    controls = pair.sound_controls[-CONTROL_PASSES:]
    beside = pair.head.trials[-CONTROL_PASSES:] if controls else ()
    both = _scores_in(controls, turns), _scores_in(beside, turns)
    return _Conversation(len(turns), tuple(runs), head, *both) if head else None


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


@lru_cache(maxsize=4096)
def _scores(marks_by_turn: tuple[str, ...]) -> _Scores:
    # A trial that an outage cut short is left out, or the outage would look like a decline.
    trials = zip(*marks_by_turn, strict=True)
    return tuple(sorted(marks.count("1") for marks in trials if "-" not in marks))
