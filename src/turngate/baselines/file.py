"""A results file as a baseline."""

from pathlib import Path

from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.results.file import read_results
from turngate.results.record import Results


def as_baseline(results: Results) -> Baseline:
    return Baseline(results, BaselineInfo(commit=results.commit, created_at=results.created_at))


def read_baseline(path: Path) -> Baseline:
    return as_baseline(read_results(path))
