"""The runs that `turngate history` shows, from a folder or from the baseline branch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from turngate.baselines.branch import BaselineBranch, Snapshot
from turngate.baselines.files import baseline_files, read_history
from turngate.baselines.git import GitError
from turngate.baselines.index import BaselineBranchError, IndexEntry, SuiteKey
from turngate.baselines.lookup import BaselineFinder, open_at_fork
from turngate.baselines.repository import fetch_files
from turngate.compare.comparison import Baseline
from turngate.compare.statistics import Rate
from turngate.compare.tally import HISTORY_RUNS, Tally
from turngate.errors import UsageError
from turngate.results.file import read_results
from turngate.results.record import RunResult
from turngate.suite.models import Suite
from turngate.text import counted


class PastRuns(Struct, frozen=True):
    baseline: Baseline
    # Sentences on the runs that are left out.
    notes: tuple[str, ...]
    # The whole results of each earlier run in which a turn did not pass, by its place in
    # `baseline.earlier`. They are read one at a time, and only if they are asked for.
    results: Iterator[tuple[int, RunResult]]


def runs_in_folder(path: Path) -> PastRuns:
    folder = read_history(baseline_files(path))
    notes = _older_note(folder.older)
    if folder.filtered:
        runs = counted(folder.filtered, "run")
        notes += (f"Left out {runs} that a filter or a shard limited to a part of the suite.",)
    earlier = enumerate(zip(folder.baseline.earlier, folder.earlier_files, strict=True))
    results = (
        (place, Baseline.of(read_results(file)).results)
        for place, (run, file) in earlier
        if _has_trouble(run)
    )
    return PastRuns(folder.baseline, notes, results)


@contextmanager
def stored_runs(
    suite: Suite, base: str, cwd: Path, env: Mapping[str, str], baseline_branch: str
) -> Iterator[PastRuns]:
    """Finds what the action stored up to the tip of `base`."""
    with open_at_fork(base, cwd, env) as (repository, checkout, fork):
        tip = repository.tip(base.removeprefix("origin/")) or fork
        finder = BaselineFinder(repository, BaselineBranch(repository, baseline_branch), tip)
        key = SuiteKey.of(suite.name, cwd / suite.path, checkout.root)
        found = finder.stored(key, suite.test_cases)
        if found.baseline is None or found.entry is None:
            raise UsageError(
                f'no run of "{suite.name}" is stored for {base}. The action stores one on each '
                "push to it. For results files of your own, name their folder."
            )
        snapshot, earlier = finder.snapshot, found.baseline.earlier
        entries = [e for e in snapshot.index.baselines if e.key in found.entry.every_key]
        notes = found.notes
        if len(earlier) == HISTORY_RUNS:
            on_branch = [entry for entry in entries if entry.branch == found.entry.branch]
            notes += _older_note(_older_runs(found.baseline, on_branch, snapshot))
        yield PastRuns(found.baseline, notes, _stored_results(earlier, entries, snapshot))


def _older_note(count: int) -> tuple[str, ...]:
    if not count:
        return ()
    reach = f"A verdict looks no further back than these {HISTORY_RUNS + 1}"
    return (f"Left out {counted(count, 'older run')}. {reach}.",)


def _has_trouble(run: Tally) -> bool:
    return any(not Rate(*checks[""]).always for checks in run.counts.values())


def _older_runs(shown: Baseline, entries: list[IndexEntry], snapshot: Snapshot) -> int:
    # A commit can have several runs. Where they were not counted, its entry stands for one.
    counts = snapshot.counts(entries)
    times = [run.created_at for runs in counts.values() for run in runs]
    times += [entry.created_at for entry in entries if entry.path not in counts]
    shown_times = [*(run.created_at for run in shown.earlier), shown.results.created_at]
    # Times are whole seconds, so a run that is left out can have the same as one that is shown.
    left_out = Counter(times) - Counter(shown_times)
    return sum(time.timestamp() <= shown_times[0].timestamp() for time in left_out.elements())


def _stored_results(
    runs: Iterable[Tally], entries: Iterable[IndexEntry], snapshot: Snapshot
) -> Iterator[tuple[int, RunResult]]:
    """Yields the results that the branch still has. A commit keeps only those of its last run."""
    by_run: dict[object, IndexEntry] = {
        (entry.commit, entry.created_at): entry for entry in entries
    }
    places = {
        (run.commit, run.created_at): place for place, run in enumerate(runs) if _has_trouble(run)
    }
    wanted = {place: by_run[key] for key, place in places.items() if key in by_run}
    if snapshot.tip and wanted:
        files = {snapshot.files.get(entry.path, "") for entry in wanted.values()}
        fetch_files(snapshot.git, snapshot.tip, files)
    for place, entry in wanted.items():
        # The page says of a run that cannot be read that its replies are not there.
        with suppress(BaselineBranchError, GitError, UsageError):
            yield place, Baseline.of(snapshot.read(entry), lasting=entry.lasting_crashes).results
