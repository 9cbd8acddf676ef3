"""Reads and writes a commit's file of counts, which has a line for each run, the oldest first."""

from collections.abc import Sequence

from turngate.baselines.index import IndexEntry
from turngate.compare.comparison import Baseline
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.results.record import RunResult


def tally_of(results: RunResult, entry: IndexEntry) -> Tally:
    tally = Tally.of(Baseline.of(results, lasting=entry.lasting_crashes).results)
    return tally.model_copy(update={"commit": entry.commit})


def dump_counts(runs: Sequence[Tally]) -> bytes:
    # The file is not compressed, so that git can send it as a difference from another commit's.
    kept = runs[-HISTORY_RUNS - 1 :]
    return b"".join(run.model_dump_json().encode() + b"\n" for run in kept)


def parse_counts(data: bytes) -> list[Tally]:
    """Returns no runs if the file is damaged."""
    try:
        runs = [Tally.model_validate_json(line) for line in data.splitlines()]
    except ValueError:
        return []
    return runs if all(map(_is_consistent, runs)) else []


def _is_consistent(run: Tally) -> bool:
    return run.trials >= 0 and all(
        "" in checks and all(0 <= passes <= trials for passes, trials in checks.values())
        for checks in run.counts.values()
    )
