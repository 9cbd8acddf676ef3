"""Reads a baseline from a results file, or the base's history from a folder of them."""

from dataclasses import replace
from pathlib import Path

from turngate.compare.comparison import Baseline
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.errors import UsageError
from turngate.results.file import read_results


def baseline_files(path: Path) -> list[Path]:
    """Lists the results files in a folder, the oldest first. A file stands for itself."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.glob("*.json") if not file.name.startswith("."))
    # Among runs of one second, the file that was written last is the newest.
    files = sorted(found, key=lambda file: (file.stat().st_mtime_ns, file.name))
    if not files:
        raise UsageError(f"{path}: the folder holds no results file (*.json)")
    return files


def read_baseline(path: Path) -> Baseline:
    """Reads a baseline. In a folder, the newest run is the baseline and the rest its history."""
    first, *others = baseline_files(path)
    newest, tallies = Baseline.of(read_results(first)), []
    # The files are read one at a time, since thirty large runs would not fit in memory.
    for file in others:
        run = Baseline.of(read_results(file))
        if run.results.suite != newest.results.suite:
            raise UsageError(
                f'{file}: these are results of the suite "{run.results.suite}", and others in '
                f'the folder of "{newest.results.suite}"; a history is of one suite'
            )
        older, newest = sorted((newest, run), key=lambda each: each.results.created_at.timestamp())
        # A run that left cases out is skipped, since it would cut their history short.
        if not older.results.run.not_run:
            tallies.append(Tally.of(older.results))
    tallies.sort(key=lambda tally: tally.created_at.timestamp())
    return replace(newest, earlier=tuple(tallies[-HISTORY_RUNS:]))
