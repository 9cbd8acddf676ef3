"""A results file as a baseline."""

from pathlib import Path

from turngate.model.comparison import Baseline, BaselineInfo
from turngate.model.results import Results
from turngate.store.results_file import read_results


def as_baseline(results: Results) -> Baseline:
    return Baseline(results, BaselineInfo(commit=results.commit, created_at=results.created_at))


def read_baseline(path: Path) -> Baseline:
    return as_baseline(read_results(path))
