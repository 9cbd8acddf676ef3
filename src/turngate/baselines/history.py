"""The base branch's earlier runs, read from the counts that are stored beside each baseline."""

from collections.abc import Sequence

from msgspec import Struct

from turngate.baselines.branch import Snapshot
from turngate.baselines.counts import dump_counts, tally_of
from turngate.baselines.index import IndexEntry
from turngate.baselines.repository import Repository
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.results.record import RunResult


class History(Struct, frozen=True):
    # The oldest comes first.
    runs: tuple[Tally, ...]
    # Counts that were missing, by the object id of their results file. The next write stores them.
    recounted: dict[str, bytes]


def history_before(
    entry: IndexEntry, results: RunResult, snapshot: Snapshot, repository: Repository
) -> History:
    """Reads the earlier runs of the entry's commit and of its ancestors. Raises `GitError`."""
    ancestors = _ancestors(entry, snapshot.index.baselines, repository)
    stored = snapshot.counts([entry, *ancestors])
    # The last run of the entry's own commit is the baseline itself.
    runs, recounted = stored.get(entry.path, [])[:-1], {}
    if entry.path not in stored:
        recounted[snapshot.files[entry.path]] = dump_counts([tally_of(results, entry)])
    for ancestor in ancestors:
        if len(runs) >= HISTORY_RUNS:
            break
        counted = stored.get(ancestor.path, [])
        # An earlier release stored no counts.
        if not counted and (counted := snapshot.recount(ancestor)):
            recounted[snapshot.files[ancestor.path]] = dump_counts(counted)
        runs[:0] = counted
    return History(tuple(runs[-HISTORY_RUNS:]), recounted)


def _ancestors(
    entry: IndexEntry, entries: Sequence[IndexEntry], repository: Repository
) -> list[IndexEntry]:
    """Finds the suite's entries for the ancestors of this entry's commit, the newest first."""
    keys = entry.every_key
    by_commit = {e.commit: e for e in entries if e.key in keys and e.commit != entry.commit}
    stored_before = entries[: entries.index(entry)]
    expected = {e.commit for e in stored_before if e.key in keys and e.branch == entry.branch}
    commits = repository.ancestors(entry.commit, by_commit, HISTORY_RUNS, expected)
    return [by_commit[commit] for commit in commits]
