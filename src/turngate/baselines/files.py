"""Reads a baseline from a results file, or the base's history from a folder of them."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from turngate.compare.comparison import Baseline
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.errors import UsageError
from turngate.results.file import read_results
from turngate.values import replace


class Folder(Struct, frozen=True):
    baseline: Baseline
    # The file of each of the baseline's earlier runs.
    earlier_files: tuple[Path, ...]
    # The runs that are not among those: the ones too far back, and the ones that left cases out.
    older: int
    filtered: int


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


def read_baseline(path: Path, head: Path | None = None) -> Baseline:
    """Reads a baseline. In a folder, the newest run is the baseline and the rest its history.

    The `head` that it is for may be in that folder, and would pass if compared with itself.
    """
    files = baseline_files(path)
    if head is not None and path.is_dir():
        files = [file for file in files if file.resolve() != head.resolve()]
    if not files:
        raise UsageError(f"{path}: the folder holds no results to compare {head} with")
    return read_history(files).baseline


def read_history(files: Sequence[Path]) -> Folder:
    newest_file, *others = files
    newest, tallies = Baseline.of(read_results(newest_file)), {}
    # The files are read one at a time, since thirty large runs would not fit in memory.
    for file in others:
        run = Baseline.of(read_results(file))
        if run.results.suite != newest.results.suite:
            raise UsageError(
                f'{file}: these are results of the suite "{run.results.suite}", and others in '
                f'the folder of "{newest.results.suite}"; a history is of one suite'
            )
        (older, older_file), (newest, newest_file) = sorted(
            [(newest, newest_file), (run, file)],
            key=lambda each: each[0].results.created_at.timestamp(),
        )
        # A run that left cases out is skipped, since it would cut their history short.
        if not older.results.run.not_run:
            tallies[older_file] = Tally.of(older.results)
    kept = sorted(tallies, key=lambda file: tallies[file].created_at.timestamp())[-HISTORY_RUNS:]
    return Folder(
        baseline=replace(newest, earlier=tuple(tallies[file] for file in kept)),
        earlier_files=tuple(kept),
        older=len(tallies) - len(kept),
        filtered=len(others) - len(tallies),
    )
