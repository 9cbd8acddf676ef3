"""The baseline branch's index, and the key by which it knows a suite."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path, PurePosixPath

from msgspec import Struct
from pydantic import Field

from turngate.errors import TurngateError
from turngate.suite.fields import Record
from turngate.version import format_problem

INDEX_FILE = "turngate-index.json"
INDEX_FORMAT = 1
# After this many runs of a base branch in a row, a crash is blamed on the agent, not an outage.
LASTING_RUNS = 3
# A baseline lists this many later commits that it stands for. Others find it as their ancestor.
CARRIED_COMMITS = 100
# A pull request is compared with its base's tip, so only the newest baselines need recordings.
RECORDED_BASELINES = 5


class BaselineBranchError(TurngateError):
    """The baseline branch is there, but cannot be used."""


class SuiteKey(Struct, frozen=True):
    """Identifies a suite. Its name is not enough, since every `turngate.yaml` has the same one."""

    name: str
    # The path from the repository's root. It is empty when the results do not name a file.
    file: str = ""

    @classmethod
    def of(cls, name: str, file: Path | None, root: Path) -> "SuiteKey":
        """Makes a suite's key. A suite outside the repository is known by its name alone."""
        if file is None or not (file := file.resolve()).is_relative_to(root):
            return cls(name)
        return cls(name, file.relative_to(root).as_posix())

    @property
    def id(self) -> str:
        """A unique name that is safe as a folder's name or inside an HTML comment."""
        digest = hashlib.sha256(json.dumps([self.name, self.file]).encode()).hexdigest()
        return f"{_slug(self.name)}-{digest[:8]}"

    @property
    def label(self) -> str:
        """The suite's folder and name, as a relative path that is safe to write to."""
        folders = [part for part in PurePosixPath(self.file).parent.parts if part.strip("./")]
        if folders[-1:] == [self.name]:
            folders.pop()
        name = self.name if _slug(self.name) == self.name else self.id
        return "/".join([*map(_slug, folders[-3:]), name])


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:48].strip("-") or "suite"


def lasting_crashes(crash_runs: Mapping[str, int]) -> frozenset[str]:
    return frozenset(name for name, runs in crash_runs.items() if runs >= LASTING_RUNS)


class IndexEntry(Record):
    """One stored baseline."""

    suite: str
    suite_file: str = ""
    commit: str
    branch: str
    created_at: datetime
    path: str
    # Trials that an outage or a crash left without a grade.
    ungraded: int = 0
    # Conversations whose server errors are the agent's own failures.
    lasting_crashes: tuple[str, ...] = ()
    # The job and the step that stored it, so that each knows which suites are its own.
    job_id: str = ""
    step_id: str = ""
    # Later commits that changed nothing in the `paths` input, and so share this baseline.
    carried_to: tuple[str, ...] = ()
    # The suite's earlier names and files, under which its history goes on.
    renamed_from: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> SuiteKey:
        return SuiteKey(self.suite, self.suite_file)

    @property
    def every_key(self) -> frozenset[SuiteKey]:
        return frozenset({self.key, *(SuiteKey(*former) for former in self.renamed_from)})

    @property
    def counts_path(self) -> str:
        return f"{self.path.removesuffix('.json.gz')}.counts.jsonl"

    @property
    def recordings_path(self) -> str:
        return f"{self.path.removesuffix('.json.gz')}.recordings.json.gz"


class BranchIndex(Record):
    format: int = INDEX_FORMAT
    # The oldest comes first.
    baselines: tuple[IndexEntry, ...] = ()
    # How many runs in a row each case has crashed in, by suite and branch.
    crash_runs: dict[str, dict[str, int]] = Field(default_factory=dict)

    @classmethod
    def parse(cls, data: bytes, source: str) -> "BranchIndex":
        try:
            document = json.loads(data)
            if problem := format_problem(document["format"], INDEX_FORMAT):
                raise BaselineBranchError(f"{source}: {problem}")
            return cls.model_validate(document)
        except (ValueError, TypeError, KeyError, RecursionError):
            advice = "delete the branch, and the next run on the base branch starts it anew"
            raise BaselineBranchError(f"{source} is damaged; {advice}") from None

    def dump(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    def find(self, key: SuiteKey, commit: str) -> IndexEntry | None:
        return next((e for e in self.baselines if (e.commit, e.key) == (commit, key)), None)

    def with_entry(self, entry: IndexEntry, keep: int) -> "BranchIndex":
        """Adds an entry. `keep` applies to each base branch, so a busy one evicts no other's."""
        entries = [*(e for e in self.baselines if e.path != entry.path), entry]
        seen: Counter[str] = Counter()
        kept = []
        for candidate in reversed(entries):
            if candidate.key == entry.key:
                seen[candidate.branch] += 1
                if seen[candidate.branch] > keep:
                    continue
            kept.append(candidate)
        return self.model_copy(update={"baselines": tuple(reversed(kept))})

    @property
    def paths(self) -> set[str]:
        """The files that the branch keeps."""
        paths: set[str] = set()
        seen: Counter[tuple[SuiteKey, str]] = Counter()
        for entry in reversed(self.baselines):
            paths |= {entry.path, entry.counts_path}
            seen[entry.key, entry.branch] += 1
            if seen[entry.key, entry.branch] <= RECORDED_BASELINES:
                paths.add(entry.recordings_path)
        return paths

    def with_carried(self, entry: IndexEntry, commit: str) -> "BranchIndex":
        """Lets an entry stand for a later commit too."""

        def carried(each: IndexEntry) -> IndexEntry:
            if each.path != entry.path or commit in (each.commit, *each.carried_to):
                return each
            commits = (*each.carried_to, commit)[-CARRIED_COMMITS:]
            return each.model_copy(update={"carried_to": commits})

        return self.model_copy(update={"baselines": tuple(map(carried, self.baselines))})

    def crash_runs_of(self, key: SuiteKey, branch: str) -> Mapping[str, int]:
        return self.crash_runs.get(f"{key.id} {branch}", {})

    def with_crash_runs(
        self, key: SuiteKey, branch: str, crash_runs: Mapping[str, int]
    ) -> "BranchIndex":
        counts = {**self.crash_runs, f"{key.id} {branch}": dict(crash_runs)}
        return self.model_copy(update={"crash_runs": {k: v for k, v in counts.items() if v}})
