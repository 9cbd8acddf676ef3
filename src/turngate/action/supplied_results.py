"""Reads the results that input `results` names: a matrix's shards, or a fork's artifact."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path

from turngate.action.publish import OUTPUT_FILES
from turngate.errors import UsageError
from turngate.limits import MIB
from turngate.results.file import read_results
from turngate.results.merge import merge_results
from turngate.results.record import RunResult

# A stranger's artifact must not fill the runner's memory, or the PR with comments.
UNTRUSTED_BYTES = 256 * MIB
UNTRUSTED_SUITES = 20


def results_files(patterns: Sequence[str], start: Path) -> list[Path]:
    return list(dict.fromkeys(file for pattern in patterns for file in _files(pattern, start)))


def read_supplied_results(files: Sequence[Path], start: Path, *, trusted: bool) -> list[RunResult]:
    """One `RunResult` for each suite, with its shards merged. All are of one commit."""
    if not trusted:
        _check_untrusted(files, start)
    parts: dict[tuple[str, ...], dict[str, RunResult]] = {}
    for file in files:
        results = read_results(file)
        suite = (results.suite, *results.run.suite_files)
        parts.setdefault(suite, {})[_name(file, start)] = results
    if not trusted and len(parts) > UNTRUSTED_SUITES:
        raise UsageError(f"`results`: an artifact may hold at most {UNTRUSTED_SUITES} suites")
    merged = [_merged(group) for group in parts.values()]
    if len(commits := {results.commit or "none" for results in merged}) > 1:
        shown = " and ".join(sorted(commit[:7] for commit in commits))
        raise UsageError(f"`results`: the files are of different commits ({shown})")
    return merged


def _files(pattern: str, start: Path) -> Iterator[Path]:
    exact = [pattern] if (start / pattern).exists() else []
    matches = exact or sorted(glob.glob(pattern, root_dir=start, recursive=True))  # noqa: PTH207
    found = False
    for match in (start / name for name in matches):
        for file in sorted(match.rglob(OUTPUT_FILES["results"])) if match.is_dir() else [match]:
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
