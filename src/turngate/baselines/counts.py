"""A commit's file of counts: a `Tally` for each run of it, one a line and the oldest first."""

import sys
from collections.abc import Sequence

from turngate.baselines.index import IndexEntry
from turngate.compare.comparison import Baseline
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.results.record import RunResult


def tally_of(results: RunResult, entry: IndexEntry) -> Tally:
    tally = Tally.of(Baseline.of(results, lasting=entry.lasting_crashes).results)
    return tally.model_copy(update={"commit": entry.commit})


def dump_counts(runs: Sequence[Tally]) -> bytes:
    # Not gzipped: git then sends one commit's counts as the difference from another's.
    kept = runs[-HISTORY_RUNS - 1 :]
    return b"".join(run.model_dump_json().encode() + b"\n" for run in kept)


def parse_counts(data: bytes) -> list[Tally]:
    """Empty if the file is damaged."""
    try:
        runs = [Tally.model_validate_json(line) for line in data.splitlines()]
    except ValueError:
        return []
    # Most runs have the same turns, and then share one copy of their keys.
    runs = [run.model_copy(update={"turns": sys.intern(run.turns)}) for run in runs]
    return runs if all(map(_adds_up, runs)) else []


def _adds_up(run: Tally) -> bool:
    return run.trials >= 0 and all(
        "" in checks and all(0 <= passes <= trials for passes, trials in checks.values())
        for checks in run.counts.values()
    )
