"""Finds the suites that a step ran on the base branch, and runs no longer."""

from collections.abc import Iterator, Sequence

from turngate.baselines.globs import matches
from turngate.baselines.index import IndexEntry, SuiteKey
from turngate.baselines.lookup import BaselineFinder


def removed_suites(
    finder: BaselineFinder,
    head: str,
    *,
    keys: Sequence[SuiteKey],
    found: Sequence[IndexEntry],
    patterns: Sequence[str],
    name: str | None,
) -> Iterator[IndexEntry]:
    """Yields each removed suite's last baseline. Raises `TurngateError` if git fails.

    The branch also holds other steps' suites, so this step describes its own: the `keys` of those
    it has now, the entries `found` for them, its `suite` input as `patterns` from the repository's
    root (none if it only publishes results), and its `name` input.
    """
    repository, base = finder.repository, finder.base_commit
    current = {key.file for key in (*keys, *(entry.key for entry in found))}
    step_ids = {entry.step_id for entry in found if entry.step_id}
    by_file: dict[str, list[IndexEntry]] = {}
    for entry in finder.snapshot.index.baselines:
        if entry.suite_file not in ("", *current) and name in (None, entry.suite):
            by_file.setdefault(entry.suite_file, []).append(entry)

    for file, entries in by_file.items():
        is_listed = any(matches(file, glob) for glob in patterns)
        from_same_step = [entry for entry in entries if entry.step_id in step_ids]
        if not (is_listed or from_same_step) or not repository.has_path(base, file):
            continue
        if patterns and not is_listed:
            # The glob was edited, unless this job is just a narrower one than that which stores.
            is_removed = any(entry.job_id == finder.branch.job_id for entry in from_same_step)
        else:
            is_removed = not repository.has_path(head, file)
        by_commit = {entry.commit: entry for entry in from_same_step or entries}
        if is_removed and (last := repository.nearest_ancestor(base, by_commit)):
            yield by_commit[last.commit]
