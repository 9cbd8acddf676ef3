"""Reads each turn's record over the base branch's runs as a verdict would, for `turngate history`.

A break is a stretch of failing runs that would have blocked a pull request, or a fall to half or
less that the belief in the turn's pass rate has followed. Any other failure is chance, and makes
the turn flaky for as long as that belief remembers it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Literal

from msgspec import Struct

from turngate.compare.comparison import Baseline
from turngate.compare.pairs import CaseTrials
from turngate.compare.statistics import Rate, total_of
from turngate.compare.tally import CaseHistory, Tally, rates_in
from turngate.results.record import RunResult
from turngate.verdict.belief import belief_after, unsteadiness
from turngate.verdict.significance import LEAST_BASE_TRIALS, Drop, SuitePrior

Standing = Literal["failing", "flaky", "fixed", "ungraded", "steady"]
# A turn's passes in each run that graded it, by the run's place in the history.
_Graded = dict[int, Rate]
_NO_TRIALS = Rate(0, 0)


class Break(Struct, frozen=True):
    """A stretch of runs in which a turn was broken. Each is a place in the history."""

    # The last run before it that graded the turn. None if the record starts with the break.
    worked: int | None
    first: int
    last: int
    # None while it lasts.
    fixed: int | None


class Reading(Struct, frozen=True):
    """What a turn's record means."""

    standing: Standing
    breaks: tuple[Break, ...] = ()
    # Its passes outside its breaks, since its pass rate last moved.
    lately: Rate = _NO_TRIALS
    # The run at which that rate began, or None if it never moved.
    moved: int | None = None
    # From 0 to 1, which is a turn that is believed to pass half the time.
    unsteadiness: float = 0.0


class TurnRecord(Struct, frozen=True):
    case: str
    turn_index: int
    # Its key in a `Tally`.
    key: str
    # The place of its first run in the history. An edit starts its record anew.
    start: int
    # From there on, oldest first.
    runs: tuple[Rate, ...]
    reading: Reading
    known_failure: str | None = None

    @property
    def total(self) -> Rate:
        return total_of(self.runs)

    @property
    def failing_since(self) -> int | None:
        return self.reading.breaks[-1].first if self.reading.standing == "failing" else None

    @property
    def failing_for(self) -> int:
        since = self.failing_since
        return 0 if since is None else self.start + len(self.runs) - since


class RunRecord(Struct, frozen=True):
    """How today's turns did in one run."""

    commit: str | None
    created_at: datetime
    turns: int
    # The turns that passed every trial, and those of which no trial was graded.
    passed: int
    ungraded: int
    # The mean of the turns' pass rates, in which an ungraded turn is no pass.
    # None if no turn was graded.
    pass_rate: float | None

    @classmethod
    def of(cls, run: Tally, rates: Sequence[Rate]) -> "RunRecord":
        shares = [rate.passes / rate.trials for rate in rates if rate.trials]
        return cls(
            commit=run.commit,
            created_at=run.created_at,
            turns=len(rates),
            passed=shares.count(1),
            ungraded=len(rates) - len(shares),
            pass_rate=sum(shares) / len(rates) if shares else None,
        )


class History(Struct, frozen=True, dict=True):
    newest: RunResult
    branch: str | None
    # Oldest first. The last is the baseline.
    tallies: tuple[Tally, ...]
    # One record for every turn that the newest run has.
    turns: tuple[TurnRecord, ...]
    # Sentences on the runs that are left out.
    notes: tuple[str, ...]

    @classmethod
    def of(cls, baseline: Baseline, notes: tuple[str, ...] = ()) -> "History":
        newest = baseline.results
        tallies = (*baseline.earlier, Tally.of(newest))
        sides = [
            CaseTrials.of(newest, name, CaseHistory(baseline.earlier, newest.case_by_name[name]))
            for name in newest.trials_by_case
        ]
        # Most turns have the same record.
        read = cache(partial(_read, SuitePrior(sides)))
        turns = []
        for side in sides:
            for index, key in enumerate(side.history.keys):
                runs = tuple(rates_in(tallies, key))
                start = len(tallies) - len(runs)
                known = side.case.turns[index].known_failure or side.case.known_failure
                turns.append(
                    TurnRecord(side.name, index, key, start, runs, read(start, runs), known)
                )
        return cls(newest, baseline.info.branch, tallies, tuple(turns), notes)

    @cached_property
    def runs(self) -> list[RunRecord]:
        rates: list[list[Rate]] = [[] for _ in self.tallies]
        for turn in self.turns:
            for place, rate in enumerate(turn.runs, turn.start):
                rates[place].append(rate)
        return list(map(RunRecord.of, self.tallies, rates))

    def standing(self, standing: Standing) -> list[TurnRecord]:
        """Lists the turns of one standing: first the flakiest, least graded or last changed."""

        def urgency(turn: TurnRecord) -> float:
            reading = turn.reading
            if standing == "flaky":
                return reading.unsteadiness
            if standing == "steady":
                return sum(not rate.trials for rate in turn.runs)
            changes = [reading.moved or 0, *(each.fixed or each.first for each in reading.breaks)]
            return max(changes[-1:] if standing == "failing" else changes)

        found = (turn for turn in self.turns if turn.reading.standing == standing)
        return sorted(found, key=urgency, reverse=True)


def _read(prior: SuitePrior, start: int, runs: tuple[Rate, ...]) -> Reading:
    graded = {place: rate for place, rate in enumerate(runs, start) if rate.trials}
    if not graded:
        return Reading("ungraded")
    working = _outside(_broken_stretches(prior, graded), graded)
    working = _outside(_fallen_spells(_spells(prior, working), working), working)
    stretches = list(_stretches(graded, lambda place: place not in working))
    breaks = tuple(
        Break(
            worked=max((place for place in graded if place < stretch[0]), default=None),
            first=stretch[0],
            last=stretch[-1],
            fixed=min((place for place in graded if place > stretch[-1]), default=None),
        )
        for stretch in stretches
    )
    if breaks and breaks[-1].fixed is None:
        return Reading("failing", breaks)
    belief = belief_after(prior.spread, tuple(working.values()))
    *earlier, present = _spells(prior, working)
    moved = present[0] if earlier else None
    standing: Standing = "fixed" if breaks or moved is not None else "steady"
    if belief.record.failures:
        standing = "flaky"
    return Reading(standing, breaks, belief.record, moved, unsteadiness(belief.weights))


def _spells(prior: SuitePrior, graded: _Graded) -> list[list[int]]:
    """Splits the runs wherever the belief takes the turn's pass rate to have moved."""
    places, spells = list(graded), []
    while places:
        remembered = belief_after(prior.spread, tuple(graded[p] for p in places)).record.trials
        spell: list[int] = []
        while remembered > 0:
            spell.insert(0, places.pop())
            remembered -= graded[spell[0]].trials
        spells.append(spell)
    return spells[::-1]


def _fallen_spells(spells: Sequence[list[int]], graded: _Graded) -> Iterator[list[int]]:
    """Yields the spells in which a turn that had mostly passed no longer did."""
    has_worked = False
    for spell in spells:
        if total_of(graded[place] for place in spell).mostly:
            has_worked = True
        elif has_worked:
            yield spell


def _broken_stretches(prior: SuitePrior, graded: _Graded) -> list[list[int]]:
    """Keeps the stretches of failing runs that are breaks, each judged with the others left out.

    One that turns out to be chance makes chance a better explanation of the rest, so they are
    judged again.
    """
    stretches = list(_stretches(graded, lambda place: graded[place].never))
    while True:
        working = _outside(stretches, graded)
        kept = [each for each in stretches if _is_break(prior, each, graded, working)]
        if kept == stretches:
            return kept
        stretches = kept


def _stretches(graded: _Graded, holds: Callable[[int], bool]) -> Iterator[list[int]]:
    return (list(places) for is_so, places in groupby(graded, key=holds) if is_so)


def _outside(stretches: Iterable[Sequence[int]], graded: _Graded) -> _Graded:
    broken = {place for stretch in stretches for place in stretch}
    return {place: rate for place, rate in graded.items() if place not in broken}


def _is_break(prior: SuitePrior, stretch: Sequence[int], graded: _Graded, working: _Graded) -> bool:
    def against(base: tuple[Rate, ...], head: Rate) -> Drop:
        return Drop(belief_after(prior.spread, base), head, head, head, prior)

    if not working:
        return True
    during = tuple(graded[place] for place in stretch)
    before = tuple(rate for place, rate in working.items() if place < stretch[0])
    after = total_of(rate for place, rate in working.items() if place > stretch[-1])
    failures = total_of(during)
    if failures.trials < LEAST_BASE_TRIALS:
        return False
    if after.failures and not against(during, after).has_risen:
        return False
    return not before or against(before, failures).is_broken
