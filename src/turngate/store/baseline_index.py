"""The baseline branch's table of contents."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath

from pydantic import ValidationError

from turngate.model.base import Record
from turngate.model.errors import TurngateError

INDEX_FILE = "turngate-index.json"
INDEX_FORMAT = 1


class StoreError(TurngateError):
    """The baseline branch is there, but cannot be used."""


class ForeignBranch(StoreError):
    """The branch that was named holds something else."""


@dataclass(frozen=True, slots=True)
class SuiteKey:
    """What tells suites apart. A name alone does not: every `turngate.yaml` has the same one."""

    name: str
    # From the repository's root. Empty when the results do not say.
    file: str = ""

    @property
    def id(self) -> str:
        """Unique, and safe as a folder's name or inside an HTML comment."""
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


class Entry(Record):
    suite: str
    suite_file: str = ""
    commit: str
    branch: str
    created_at: datetime
    path: str
    # Trials that an outage left without a grade.
    ungraded: int = 0

    @property
    def key(self) -> SuiteKey:
        return SuiteKey(self.suite, self.suite_file)


class Index(Record):
    format: int = INDEX_FORMAT
    # In the order in which they were stored.
    baselines: tuple[Entry, ...] = ()

    @classmethod
    def parse(cls, data: bytes, source: str) -> "Index":
        try:
            document = json.loads(data)
            if document["format"] > INDEX_FORMAT:
                raise StoreError(f"{source} was written by a newer Turngate; upgrade to read it")
            return cls.model_validate(document)
        except (ValueError, ValidationError, TypeError, KeyError, RecursionError):
            advice = "delete the branch, and the next run on the base branch starts it anew"
            raise StoreError(f"{source} is damaged; {advice}") from None

    def dump(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"

    def find(self, key: SuiteKey, commit: str) -> Entry | None:
        return next((e for e in self.baselines if (e.commit, e.key) == (commit, key)), None)

    def adding(self, entry: Entry, keep: int) -> "Index":
        """Each base branch keeps its own latest, so that a busy one cannot evict a quiet one."""
        entries = [*(e for e in self.baselines if e.path != entry.path), entry]
        seen: Counter[str] = Counter()
        kept = []
        for candidate in reversed(entries):
            if candidate.key == entry.key:
                seen[candidate.branch] += 1
                if seen[candidate.branch] > keep:
                    continue
            kept.append(candidate)
        return Index(baselines=tuple(reversed(kept)))
