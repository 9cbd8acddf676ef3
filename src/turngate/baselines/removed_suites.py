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

    The branch also holds other steps' suites, so the arguments say which are this step's. `keys`
    are the suites that it has now, and `found` their baselines. `patterns` is its `suite` input,
    from the repository's root, and is empty if it only publishes results. `name` is that input.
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
            # If this job stored the suite, its glob was edited. Another job may just run fewer.
            is_removed = any(entry.job_id == finder.branch.job_id for entry in from_same_step)
        else:
            is_removed = not repository.has_path(head, file)
        by_commit = {entry.commit: entry for entry in from_same_step or entries}
        if is_removed and (last := repository.nearest_ancestor(base, by_commit)):
            yield by_commit[last.commit]
