"""Suites that a step ran on the base branch, and runs no longer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from turngate.baselines.branch import Snapshot
from turngate.baselines.history import History
from turngate.baselines.index import Entry, SuiteKey


@dataclass(frozen=True, slots=True)
class RemovedSuite:
    key: SuiteKey
    conversations: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Coverage:
    """What a step covers now. The baseline branch also holds other steps' suites."""

    keys: Sequence[SuiteKey]
    # The baselines that were found for those suites, renamed ones included.
    entries: Sequence[Entry]
    # The `suite` input, from the repository's root. Empty for a step that publishes results.
    patterns: Sequence[str]
    # The `name` input.
    name: str | None
    job_id: str


def removed_suites(
    coverage: Coverage, base: str, head: str, snapshot: Snapshot, history: History
) -> Iterator[RemovedSuite]:
    """Raises `TurngateError` if git fails."""
    covered = {key.file for key in (*coverage.keys, *(entry.key for entry in coverage.entries))}
    steps = {entry.step_id for entry in coverage.entries if entry.step_id}
    by_file: dict[str, list[Entry]] = {}
    for entry in snapshot.index.baselines:
        if entry.suite_file not in ("", *covered) and coverage.name in (None, entry.suite):
            by_file.setdefault(entry.suite_file, []).append(entry)

    for file, entries in by_file.items():
        matches = any(_matches(file.split("/"), glob.split("/")) for glob in coverage.patterns)
        # Stored by the same step as a suite that is covered.
        siblings = [entry for entry in entries if entry.step_id in steps]
        if not (matches or siblings) or not history.has(base, file):
            continue
        if coverage.patterns and not matches:
            # The glob was edited, unless this job is just a narrower one than that which stores.
            is_removed = any(entry.job_id == coverage.job_id for entry in siblings)
        else:
            is_removed = not history.has(head, file)
        ours = siblings or entries
        if is_removed and (last := history.nearest(base, {entry.commit for entry in ours})):
            entry = next(entry for entry in reversed(ours) if entry.commit == last.commit)
            yield RemovedSuite(entry.key, tuple(snapshot.read(entry).trials_by_case()))


def _matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """As `glob` would, if the file were still there."""
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(_matches(path[skipped:], pattern[1:]) for skipped in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])
