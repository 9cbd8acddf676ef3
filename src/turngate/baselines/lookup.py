"""Finds the baseline of a suite at a commit, in a workflow and on a laptop alike."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from turngate.baselines.branch import DEFAULT_BRANCH, BaselineBranch, Snapshot
from turngate.baselines.git import Checkout, GitError
from turngate.baselines.history import History, history_before
from turngate.baselines.index import IndexEntry, SuiteKey
from turngate.baselines.repository import NotOnOrigin, Repository, open_repository
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.errors import UsageError
from turngate.results.file import parse_results
from turngate.results.record import RunResult
from turngate.suite.models import Case, Suite
from turngate.text import quote
from turngate.values import replace
from turngate.verdict.outcome import PullRequestCheck


class LookupResult(Struct, frozen=True):
    """A baseline, or what is known about why there is none."""

    baseline: Baseline | None = None
    # Where the baseline is stored. After a rename its key is the suite's former one.
    entry: IndexEntry | None = None
    # Why a baseline that may exist could not be read.
    error: str | None = None
    # Sentences for the report.
    notes: tuple[str, ...] = ()
    # How many of the base branch's runs in a row each case has crashed in.
    crash_runs: Mapping[str, int] = field(default_factory=dict)
    # Counts that the branch lacks, for the next write to add.
    recounted: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def none_exists(self) -> bool:
        return self.baseline is None and self.error is None

    @property
    def check(self) -> PullRequestCheck:
        return PullRequestCheck(self.error, self.notes)


class BaselineFinder(Struct, frozen=True, dict=True):
    repository: Repository
    branch: BaselineBranch
    base_commit: str
    base_branch: str | None = None

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.branch.snapshot()

    def stored(
        self, key: SuiteKey, cases: Sequence[Case], *, name_is_fixed: bool = False
    ) -> LookupResult:
        """Finds the baseline of the base commit or its nearest stored ancestor, following renames.

        `cases` identify the suite when both its name and its file have changed. `name_is_fixed`
        says that names keep apart several runs of one file, so another name is another suite.
        Raises `TurngateError` when a baseline may exist but cannot be read.
        """
        index, base_branch = self.snapshot.index, self.base_branch or ""
        for entries, cases_must_agree in self._candidates(key, bool(cases), name_is_fixed):
            commits = {commit for entry in entries for commit in (entry.commit, *entry.carried_to)}
            ancestor = self.repository.nearest_ancestor(self.base_commit, commits)
            if ancestor is None:
                continue
            there = [entry for entry in entries if entry.commit == ancestor.commit]
            there = there or [entry for entry in entries if ancestor.commit in entry.carried_to]
            stored = [(entry, self.snapshot.read(entry)) for entry in there]
            entry, results = max(stored, key=lambda pair: _share_in_common(cases, pair[1]))
            if cases_must_agree and _share_in_common(cases, results) < 0.5:
                continue
            results = replace(results, recordings=self.snapshot.recordings(entry))
            info = BaselineInfo(
                branch=entry.branch,
                commit=ancestor.commit,
                created_at=results.created_at,
                commits_behind=ancestor.commits_behind,
                source="stored",
            )
            notes = [] if entry.key == key else [_rename_note(entry.key)]
            try:
                history = history_before(entry, results, self.snapshot, self.repository)
            except GitError as error:
                history = History((), {})
                notes.append(f"The runs before the baseline could not be read: {quote(str(error))}")
            return LookupResult(
                replace(Baseline.of(results, info, entry.lasting_crashes), earlier=history.runs),
                entry,
                notes=tuple(notes),
                crash_runs=index.crash_runs_of(entry.key, base_branch),
                recounted=history.recounted,
            )
        return LookupResult(crash_runs=index.crash_runs_of(key, base_branch))

    def committed(self, file: str) -> LookupResult:
        """Reads a results file from the base commit. `file` starts at the repository's root."""
        commit = self.base_commit
        try:
            data = self.repository.read_file(commit, file)
        except GitError as error:
            return LookupResult(error=str(error))
        if data is None:
            note = f"The base commit has no `{file}`. Commit a results file there to compare with."
            return LookupResult(notes=(note,))
        results = parse_results(data, f"{file} at {commit[:7]}")
        info = BaselineInfo(branch=self.base_branch, commit=commit, created_at=results.created_at)
        return LookupResult(Baseline.of(results, info))

    def _candidates(
        self, key: SuiteKey, has_cases: bool, name_is_fixed: bool
    ) -> Iterator[tuple[list[IndexEntry], bool]]:
        """Yields groups of entries that may be this suite's, the likeliest first.

        With each comes whether an entry's cases must also resemble the suite's.
        """
        entries, checkout = self.snapshot.index.baselines, self.repository.checkout
        yield [entry for entry in entries if entry.key == key], False

        others = [entry for entry in entries if entry.key != key]
        same_name = [entry for entry in others if entry.suite == key.name]
        if checkout is None or not key.file:
            # A file that moved cannot be told from a suite of that name in another folder.
            yield same_name, has_cases
            gone = set()
        else:
            files = {entry.suite_file for entry in others}
            gone = {file for file in files if file and not checkout.has(file)}
            yield [e for e in same_name if e.suite_file in gone or not e.suite_file], False
        if not name_is_fixed:
            yield [entry for entry in others if key.file and entry.suite_file == key.file], False
            yield [entry for entry in others if entry.suite_file in gone], True


def _rename_note(former: SuiteKey) -> str:
    file = former.file or "?"
    return f"The baseline is that of `{former.name}` in `{file}`, as this suite was known then."


def _share_in_common(cases: Sequence[Case], results: RunResult) -> float:
    """Returns the share of the smaller suite's cases whose first input the other also has."""
    ours = {case.turns[0].input for case in cases}
    theirs = {result.turns[0].input for result in results.trials}
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))


def find_local_baseline(
    suite_name: str,
    base: str,
    cwd: Path,
    env: Mapping[str, str],
    baseline_branch: str = DEFAULT_BRANCH,
    suite: Suite | None = None,
) -> Baseline | None:
    """Finds the stored baseline of the commit at which the checkout left `base`.

    With `suite`, renames are followed and suites of one name are told apart. Raises
    `TurngateError` when a baseline may exist but cannot be read.
    """
    with open_at_fork(base, cwd, env) as (repository, checkout, fork):
        key = SuiteKey.of(suite_name, cwd / suite.path if suite else None, checkout.root)
        finder = BaselineFinder(repository, BaselineBranch(repository, baseline_branch), fork)
        return finder.stored(key, suite.test_cases if suite else ()).baseline


@contextmanager
def open_at_fork(
    base: str, cwd: Path, env: Mapping[str, str]
) -> Iterator[tuple[Repository, Checkout, str]]:
    """Opens the checkout around `cwd`, and finds the commit at which it left `base`."""
    checkout = Checkout.find(cwd, env)
    head = checkout.commit() if checkout else None
    if checkout is None or head is None:
        raise UsageError(f"--base needs a git checkout with a commit, and {cwd} is not in one")
    with open_repository(checkout, env) as repository:
        try:
            fork = checkout.merge_base(head, base, f"refs/remotes/origin/{base}")
            fork = fork or repository.merge_base(head, base.removeprefix("origin/"))
        except NotOnOrigin:
            fork = None
        if fork is None:
            raise UsageError(
                f'--base: "{base}" is not a branch or commit that shares history with this '
                "checkout; check the name, or fetch more history"
            )
        yield repository, checkout, fork
