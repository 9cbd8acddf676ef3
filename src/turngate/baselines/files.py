"""Reads a baseline from a results file, or the base's history from a folder of them."""

from dataclasses import replace
from pathlib import Path

from turngate.compare.comparison import Baseline
from turngate.compare.tally import Tally
from turngate.errors import UsageError
from turngate.results.file import read_results


def baseline_files(path: Path) -> list[Path]:
    """The file itself, or the results files in a folder."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("*.json") if not file.name.startswith("."))
    if not files:
        raise UsageError(f"{path}: the folder holds no results file (*.json)")
    return files


def read_baseline(path: Path) -> Baseline:
    """Of a folder's runs, the newest is the baseline and the others are its history."""
    newest, *others = (Baseline.of(read_results(file)) for file in baseline_files(path))
    runs = sorted([newest, *others], key=lambda run: run.results.created_at.timestamp())
    return replace(runs[-1], earlier=tuple(Tally.of(run.results) for run in runs[:-1]))
