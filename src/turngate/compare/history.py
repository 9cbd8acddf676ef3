"""Follows each turn's passes over the base branch's runs, for `turngate history`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from turngate.compare.comparison import Baseline
from turngate.compare.tally import CommitRate, Tally, rates_in, turn_keys


@dataclass(frozen=True, slots=True)
class TurnRecord:
    case: str
    turn_index: int
    # Oldest first, since the turn was last edited. The last is the baseline.
    runs: tuple[CommitRate, ...]
    known_failure: str | None = None

    @property
    def passes(self) -> int:
        return sum(run.passes for run in self.runs)

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.runs)

    @property
    def failing_for(self) -> int:
        """Counts the latest runs in a row in which it never passed."""
        count = 0
        for back, run in enumerate(reversed(self.runs), 1):
            if run.passes:
                break
            count = back if run.trials else count
        return count

    @property
    def failing_since(self) -> str | None:
        return self.runs[-self.failing_for].commit if self.failing_for else None

    @property
    def is_flaky(self) -> bool:
        """Whether it passes and fails by chance. A break followed by its fix is not flaky."""
        graded = [run for run in self.runs if run.trials]
        if any(0 < run.passes < run.trials for run in graded):
            return True
        spells = [list(runs) for _, runs in groupby(graded, key=lambda run: run.passes > 0)]
        # One failed trial between passes was never confirmed as a break.
        lone = (runs for runs in spells[1:-1] if [(r.passes, r.trials) for r in runs] == [(0, 1)])
        return len(spells) > 3 or any(lone)


@dataclass(frozen=True, slots=True)
class History:
    suite: str
    branch: str | None
    # Oldest first. A turn's own runs are the last of these.
    runs: tuple[Tally, ...]
    # One record for every turn that the newest run has.
    turns: tuple[TurnRecord, ...]

    @classmethod
    def of(cls, baseline: Baseline) -> "History":
        newest = baseline.results
        tallies = (*baseline.earlier, Tally.of(newest))
        turns = (
            TurnRecord(name, index, _runs(tallies, key), turn.known_failure or case.known_failure)
            for name in newest.trials_by_case
            for case in [newest.case_by_name[name]]
            for index, (key, turn) in enumerate(zip(turn_keys(case), case.turns, strict=True))
        )
        return cls(newest.suite, baseline.info.branch, tallies, tuple(turns))

    @property
    def pass_rates(self) -> list[float | None]:
        """Returns each run's pass rate over today's turns, or None where it graded none."""
        shares: list[list[float]] = [[] for _ in self.runs]
        for turn in self.turns:
            for place, run in enumerate(turn.runs, len(self.runs) - len(turn.runs)):
                if run.trials:
                    shares[place].append(run.passes / run.trials)
        return [fmean(each) if each else None for each in shares]

    @property
    def flakiest(self) -> list[TurnRecord]:
        """Returns the flaky turns, starting with those whose pass rate is nearest to 50%."""
        flaky = (turn for turn in self.turns if turn.is_flaky)
        return sorted(flaky, key=lambda turn: abs(turn.passes / turn.trials - 0.5))


def _runs(tallies: Sequence[Tally], key: str) -> tuple[CommitRate, ...]:
    rates = rates_in(tallies, key)
    return tuple(
        CommitRate(commit=tally.commit, passes=rate.passes, trials=rate.trials)
        for tally, rate in zip(tallies[len(tallies) - len(rates) :], rates, strict=True)
    )
