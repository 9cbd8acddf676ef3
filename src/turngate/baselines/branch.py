"""Reads and writes the baseline branch. It has a single commit, which each write replaces.

It holds an index and, for each suite and commit, a gzipped results file and a small file of counts.
A run opens one results file, and takes its history from the counts. Counts that are missing or
damaged are made again from the results.
"""

import gzip
import io
import random
import time
import zlib
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from pydantic import ConfigDict, TypeAdapter, ValidationError

from turngate.baselines.counts import dump_counts, parse_counts, tally_of
from turngate.baselines.git import Git, GitError
from turngate.baselines.index import (
    INDEX_FILE,
    BaselineBranchError,
    BranchIndex,
    IndexEntry,
    SuiteKey,
    lasting_crashes,
)
from turngate.baselines.repository import NotOnOrigin, Repository, fetch, fetch_files, files_in
from turngate.compare.tally import Tally
from turngate.errors import UsageError
from turngate.limits import RESULTS_FILE_BYTES
from turngate.results.file import dump_results, parse_results
from turngate.results.record import RunResult, Trial
from turngate.results.recording import Recording
from turngate.values import replace

DEFAULT_BRANCH = "turngate-baselines"
# Each lost race means that another writer landed, so this many can write at once.
WRITE_ATTEMPTS = 40
# Seconds to wait before retrying a push that failed although nobody else wrote.
PUSH_PAUSES = (0.3, 1.5)

_README = b"""# Turngate baselines

Runs on the base branch store their results here, and pull requests are compared with them.
Each write replaces this branch's only commit. If the branch is deleted, the next run on the base
branch starts it anew.
"""
_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Turngate"), ("EMAIL", "turngate@noreply.invalid"))
}

_RECORDINGS = TypeAdapter(tuple[Recording, ...], config=ConfigDict(defer_build=True))

# The branch's next index, and the files that come with it.
_Update = tuple[BranchIndex, Mapping[str, bytes]]


class ForeignBranchError(BaselineBranchError):
    """The branch named by `baseline-branch` holds something other than baselines."""


class Snapshot(Struct, frozen=True):
    """The baseline branch at one moment. A baseline is downloaded only when it is read."""

    branch: str
    git: Git
    # The branch's commit, or None if origin has no such branch.
    tip: str | None
    index: BranchIndex
    # Object ids by path.
    files: Mapping[str, str]

    def read(self, entry: IndexEntry) -> RunResult:
        return parse_results(self._unpacked(entry.path), f"{self.branch}:{entry.path}")

    def recordings(self, entry: IndexEntry) -> tuple[Recording, ...]:
        """Returns an entry's recordings. If they are gone or damaged, every case runs live."""
        try:
            return _RECORDINGS.validate_json(self._unpacked(entry.recordings_path))
        except (BaselineBranchError, ValidationError):
            return ()

    def _unpacked(self, path: str) -> bytes:
        source = f"{self.branch}:{path}"
        if path not in self.files:
            raise BaselineBranchError(f"{source} is listed in {INDEX_FILE}, but is not there")
        packed = self.git.output("cat-file", "blob", self.files[path])
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
                data = stream.read(RESULTS_FILE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise BaselineBranchError(f"{source} is damaged: {error}") from None
        if len(data) > RESULTS_FILE_BYTES:
            raise BaselineBranchError(f"{source} unpacks to more than {RESULTS_FILE_BYTES:,} bytes")
        return data

    def counts(self, entries: Sequence[IndexEntry]) -> dict[str, list[Tally]]:
        """Returns the runs of each entry's commit by its path, omitting those it cannot read."""
        ids = {e.path: self.files[e.counts_path] for e in entries if e.counts_path in self.files}
        if self.tip is None or not ids:
            return {}
        fetch_files(self.git, self.tip, ids.values())
        parsed = zip(ids, map(parse_counts, self.git.blobs(list(ids.values()))), strict=True)
        return {path: runs for path, runs in parsed if runs}

    def recount(self, entry: IndexEntry) -> list[Tally]:
        """Counts a run again from its results file. If that is damaged, the history has a gap."""
        try:
            return [tally_of(self.read(entry), entry)]
        except (BaselineBranchError, UsageError):
            return []


class BaselineBranch(Struct, frozen=True):
    repository: Repository
    name: str = DEFAULT_BRANCH
    # These identify the workflow's job and step in the entries that it writes.
    job_id: str = ""
    step_id: str = ""

    def snapshot(self) -> Snapshot:
        """Fetches the index. Raises when origin cannot be asked: baselines may still exist."""
        git = self.repository.empty_repository()
        try:
            fetch(git, f"+refs/heads/{self.name}:refs/heads/store", omit="blob:none")
        except NotOnOrigin:
            return Snapshot(self.name, git, None, BranchIndex(), {})
        tip = git.text("rev-parse", "refs/heads/store")
        files = {path: file.object_id for path, file in files_in(git, tip).items()}
        if INDEX_FILE not in files:
            # A write replaces the whole branch, so it must be ours.
            raise ForeignBranchError(
                f"the branch `{self.name}` holds something other than Turngate's baselines; "
                "set `baseline-branch` to a name that is not in use"
            )
        data = git.output("cat-file", "blob", files[INDEX_FILE])
        index = BranchIndex.parse(data, f"{self.name}:{INDEX_FILE}")
        return Snapshot(self.name, git, tip, index, files)

    def write(
        self,
        results: RunResult,
        key: SuiteKey,
        commit: str,
        branch: str,
        keep: int,
        crash_runs: Mapping[str, int],
        *,
        previous: IndexEntry | None,
        recounted: Mapping[str, bytes],
    ) -> bool:
        """Stores a baseline, or returns False if the commit has one with fewer ungraded trials.

        `previous` is the baseline before it. `recounted` are counts that the branch lacks, by the
        object id of the results that they were made from.
        """
        former_keys = previous.every_key - {key} if previous else ()
        entry = IndexEntry(
            suite=key.name,
            suite_file=key.file,
            commit=commit,
            branch=branch,
            created_at=results.created_at,
            path=f"{key.id}/{commit}.json.gz",
            ungraded=sum(map(_lacks_a_grade, results.trials)),
            lasting_crashes=tuple(sorted(lasting_crashes(crash_runs))),
            job_id=self.job_id,
            step_id=self.step_id,
            renamed_from=tuple(sorted((former.name, former.file) for former in former_keys)),
        )
        # Recordings have a file of their own, so that they can go while the results stay.
        packed = _packed(dump_results(replace(results, recordings=())))
        recordings = _packed(_RECORDINGS.dump_json(results.recordings))
        tally = tally_of(results, entry)

        def add_entry(snapshot: Snapshot) -> _Update | None:
            index, added = snapshot.index, entry
            files = {
                each.counts_path: counts
                for each in index.baselines
                if (counts := recounted.get(snapshot.files.get(each.path, "")))
            }
            runs = []
            if (earlier := index.find(key, commit)) is not None:
                if earlier.ungraded < entry.ungraded:
                    return None
                # The commit's earlier results are replaced, but they still count as history.
                added = entry.model_copy(update={"carried_to": earlier.carried_to})
                runs = snapshot.counts([earlier]).get(earlier.path) or snapshot.recount(earlier)
            files |= {entry.path: packed, entry.counts_path: dump_counts([*runs, tally])}
            if results.recordings or entry.recordings_path in snapshot.files:
                files[entry.recordings_path] = recordings
            return index.with_entry(added, keep).with_crash_runs(key, branch, crash_runs), files

        return self._update(add_entry, f"Store the baseline of {key.id} at {commit[:12]}")

    def carry_forward(self, entry: IndexEntry, commit: str) -> None:
        """Lets a baseline stand for a later commit too, without adding a run to the history."""
        subject = f"Carry the baseline of {entry.key.id} to {commit[:12]}"
        self._update(lambda snapshot: (snapshot.index.with_carried(entry, commit), {}), subject)

    def count_crashes(self, key: SuiteKey, branch: str, crash_runs: Mapping[str, int]) -> None:
        """Records the crashes of a run that is not stored, for the next run to know."""
        subject = f"Count the crashes of {key.id}"
        self._update(lambda now: (now.index.with_crash_runs(key, branch, crash_runs), {}), subject)

    def _update(self, change: Callable[[Snapshot], _Update | None], subject: str) -> bool:
        pauses = list(PUSH_PAUSES)
        snapshot = self.snapshot()
        for attempt in range(1, WRITE_ATTEMPTS + 1):
            if (update := change(snapshot)) is None:
                return False
            try:
                self._replace(snapshot, *update, f"{subject} [skip ci]")
                return True
            except GitError:
                time.sleep(random.uniform(0, min(0.05 * attempt, 1)))
                stale, snapshot = snapshot, self.snapshot()
                if snapshot.tip == stale.tip:
                    if not pauses:
                        raise
                    time.sleep(pauses.pop(0))
        raise BaselineBranchError(
            f"other runs changed `{self.name}` {WRITE_ATTEMPTS} times in a row"
        )

    def _replace(
        self, snapshot: Snapshot, index: BranchIndex, added: Mapping[str, bytes], message: str
    ) -> None:
        git = snapshot.git.with_env(**_AUTHOR)
        listed = index.paths
        files = {path: snapshot.files[path] for path in listed if path in snapshot.files}
        added = {path: data for path, data in added.items() if path in listed}
        for path, data in {**added, INDEX_FILE: index.dump(), "README.md": _README}.items():
            files[path] = git.text("hash-object", "-w", "--stdin", stdin=data)
        tree = _write_tree(git, files)
        ref = f"refs/heads/{self.name}"
        # The lease makes the push fail, and not overwrite, when another run wrote first.
        lease = f"--force-with-lease={ref}:{snapshot.tip or ''}"
        try:
            root = git.text("commit-tree", tree, "-m", message)
            git.output("push", "--quiet", lease, "origin", f"{root}:{ref}")
        except GitError as error:
            if snapshot.tip is None or "[remote rejected]" not in str(error):
                raise
            # A ruleset may forbid force pushes. The history then grows, but no baseline is lost.
            child = git.text("commit-tree", tree, "-p", snapshot.tip, "-m", message)
            git.output("push", "--quiet", lease, "origin", f"{child}:{ref}")


def _packed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)


def _lacks_a_grade(trial: Trial) -> bool:
    return any(turn.fault or any(item.error for item in turn.evidence) for turn in trial.turns)


def _write_tree(git: Git, files: Mapping[str, str]) -> str:
    """Builds a tree from the files' ids alone, so the baselines that stay are never downloaded."""
    lines = []
    folders: dict[str, dict[str, str]] = {}
    for path, object_id in files.items():
        folder, nested, rest = path.partition("/")
        if nested:
            folders.setdefault(folder, {})[rest] = object_id
        else:
            lines.append(f"100644 blob {object_id}\t{path}\0")
    lines += [f"040000 tree {_write_tree(git, inner)}\t{name}\0" for name, inner in folders.items()]
    return git.text("mktree", "-z", "--missing", stdin="".join(lines).encode())
