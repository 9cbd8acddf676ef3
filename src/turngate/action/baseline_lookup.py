"""The baseline for an event's target: found, absent, or out of reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from turngate.action.removed_suites import Coverage, RemovedSuite, removed_suites
from turngate.action.target import Target
from turngate.baselines.branch import BaselineStore, Snapshot
from turngate.baselines.git import GitError
from turngate.baselines.history import History
from turngate.baselines.index import Entry, ForeignBranch, SuiteKey
from turngate.baselines.nearest import Sought, find_stored
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.compare.crashes import without_excuses
from turngate.errors import TurngateError, UsageError
from turngate.results.file import parse_results


@dataclass(frozen=True, slots=True)
class Lookup:
    baseline: Baseline | None = None
    # Where the baseline is stored.
    entry: Entry | None = None
    # What the suite was stored under before a rename.
    former_key: SuiteKey | None = None
    # Why a baseline that may exist could not be had.
    problem: str | None = None
    notes: tuple[str, ...] = ()
    # By conversation, the base branch's latest runs in a row in which it crashed.
    crash_runs: Mapping[str, int] = field(default_factory=dict)

    @property
    def found_none(self) -> bool:
        return self.baseline is None and self.problem is None


@dataclass(frozen=True)
class BaselineFinder:
    target: Target
    history: History
    store: BaselineStore
    # A committed results file, from the repository's root. It takes the store's place.
    file: str | None = None

    def find(self, sought: Sought) -> Lookup:
        if self.target.problem is not None:
            return Lookup(problem=self.target.problem)
        if self.target.base_commit is None:
            return Lookup()
        if self.file is not None:
            return self._committed(self.target.base_commit, self.file)
        try:
            found = find_stored(sought, self.target.base_commit, self._snapshot, self.history)
        except ForeignBranch as error:
            raise UsageError(str(error)) from None
        except TurngateError as error:
            return Lookup(problem=str(error))
        key = found.entry.key if found else sought.key
        crash_runs = self._snapshot.index.crash_runs_of(key, self.target.base_branch or "")
        if found is None:
            return Lookup(crash_runs=crash_runs)
        lookup = Lookup(found.baseline, found.entry, crash_runs=crash_runs)
        if key == sought.key:
            return lookup
        note = f"The baseline is that of `{key.name}` in `{key.file or '?'}`"
        # Only a checkout shows that the former suite is gone, and that its comment is free.
        former = key if self.history.checkout else None
        return replace(lookup, former_key=former, notes=(f"{note}, as this suite was known then.",))

    def removed(self, coverage: Coverage) -> list[RemovedSuite]:
        """Raises `TurngateError` if git fails."""
        base, head = self.target.base_commit, self.target.commit
        if base is None or self.file is not None:
            return []
        return list(removed_suites(coverage, base, head, self._snapshot, self.history))

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self.store.snapshot()

    def _committed(self, commit: str, file: str) -> Lookup:
        try:
            data = self.history.read(commit, file)
        except GitError as error:
            return Lookup(problem=str(error))
        if data is None:
            note = f"The base commit has no `{file}`. Commit a results file there to compare with."
            return Lookup(notes=(note,))
        results = parse_results(data, f"{file} at {commit[:7]}")
        info = BaselineInfo(
            branch=self.target.base_branch, commit=commit, created_at=results.created_at
        )
        return Lookup(without_excuses(Baseline(results, info)))
