"""Each turn's record over the base branch's commits."""

from dataclasses import dataclass

from turngate.compare.comparison import Baseline
from turngate.compare.tally import CommitRate, Tally, rates_in, turn_keys


@dataclass(frozen=True, slots=True)
class TurnRecord:
    case: str
    turn_index: int
    # Oldest first, since the turn was last edited. The last is the baseline.
    runs: tuple[CommitRate, ...]

    @property
    def passes(self) -> int:
        return sum(run.passes for run in self.runs)

    @property
    def trials(self) -> int:
        return sum(run.trials for run in self.runs)

    @property
    def failing_for(self) -> int:
        """In how many of the last runs it has not passed once."""
        count = 0
        for back, run in enumerate(reversed(self.runs), 1):
            if run.passes:
                break
            count = back if run.trials else count
        return count

    @property
    def failing_since(self) -> str | None:
        return self.runs[-self.failing_for].commit if self.failing_for else None


def turn_records(baseline: Baseline) -> list[TurnRecord]:
    """The record of every turn that the newest run has."""
    tallies = (*baseline.earlier, Tally.of(baseline.results))
    records = []
    for case in baseline.results.cases:
        for index, key in enumerate(turn_keys(case)):
            rates = rates_in(tallies, key)
            runs = tuple(
                CommitRate(commit=tally.commit, passes=rate.passes, trials=rate.trials)
                for tally, rate in zip(tallies[-len(rates) :], rates, strict=True)
            )
            records.append(TurnRecord(case.name, index, runs))
    return records
