"""Reads the results that input `results` names: a matrix's shards, or a fork's artifact."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from turngate.action.paths import Skipped
from turngate.action.publish import OUTPUT_FILES, SKIPPED_FILE
from turngate.errors import UsageError
from turngate.limits import MIB
from turngate.results.file import read_results
from turngate.results.merge import merge_results
from turngate.results.record import RunResult

# A stranger's artifact must not fill the runner's memory, or the PR with comments.
UNTRUSTED_BYTES = 256 * MIB
UNTRUSTED_SUITES = 20
_FILE_NAMES = (OUTPUT_FILES["results"], SKIPPED_FILE)


def results_files(patterns: Sequence[str], start: Path) -> list[Path]:
    return list(dict.fromkeys(file for pattern in patterns for file in _files(pattern, start)))


def read_supplied_results(
    files: Sequence[Path], start: Path, *, trusted: bool
) -> tuple[list[RunResult], list[Skipped]]:
    """Reads each suite's results, merging its shards, and the skipped suites, of one commit."""
    if not trusted:
        _check_untrusted(files, start)
    parts: dict[tuple[str, ...], dict[str, RunResult]] = {}
    skipped = [_read_skipped(file, start) for file in files if file.name == SKIPPED_FILE]
    for file in (file for file in files if file.name != SKIPPED_FILE):
        results = read_results(file)
        suite = (results.suite, *results.run.suite_files)
        parts.setdefault(suite, {})[_name(file, start)] = results
    if not trusted and len(parts) + len({each.key for each in skipped}) > UNTRUSTED_SUITES:
        raise UsageError(f"`results`: an artifact may hold at most {UNTRUSTED_SUITES} suites")
    merged = [_merged(group) for group in parts.values()]
    if len(commits := {r.commit or "none" for r in merged} | {s.commit for s in skipped}) > 1:
        shown = " and ".join(sorted(commit[:7] for commit in commits))
        raise UsageError(f"`results`: the files are of different commits ({shown})")
    return merged, skipped


def _read_skipped(file: Path, start: Path) -> Skipped:
    try:
        return Skipped.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        raise UsageError(f"{_name(file, start)}: not a file that Turngate wrote") from None


def _files(pattern: str, start: Path) -> Iterator[Path]:
    exact = [pattern] if (start / pattern).exists() else []
    matches = exact or sorted(glob.glob(pattern, root_dir=start, recursive=True))  # noqa: PTH207
    found = False
    for match in (start / name for name in matches):
        within = (file for name in _FILE_NAMES for file in match.rglob(name))
        for file in sorted(within) if match.is_dir() else [match]:
            found = True
            yield file
    if not found:
        raise UsageError(
            f'`results`: "{pattern}" matches no results file; see whether the job that writes it '
            "failed, and where its artifact is downloaded to"
        )


def _check_untrusted(files: Sequence[Path], start: Path) -> None:
    for file in files:
        inside = [path for path in (file, *file.parents) if not start.is_relative_to(path)]
        if any(path.is_symlink() for path in inside) or not file.is_file():
            raise UsageError(f"{_name(file, start)}: an artifact may hold only plain files")
    if sum(file.stat().st_size for file in files) > UNTRUSTED_BYTES:
        raise UsageError(f"`results`: an artifact may hold at most {UNTRUSTED_BYTES // MIB} MiB")


def _name(file: Path, start: Path) -> str:
    return str(file.relative_to(start) if file.is_relative_to(start) else file)


def _merged(parts: dict[str, RunResult]) -> RunResult:
    first = next(iter(parts.values()))
    is_whole = len(parts) == 1 and first.run.shard is None and first.trials
    return first if is_whole else merge_results(parts)
