"""Cuts the change under test into hunks, and gives a file with only some of them applied."""

import io
import os
from collections.abc import Collection, Container, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from msgspec import Struct

from turngate.baselines.repository import TrackedFile
from turngate.control.checkout import BaseCheckout
from turngate.control.workspace import staged_files

# The search weighs every pair of hunks.
MOST_HUNKS = 500
_MOST_BYTES = 200_000_000
# A larger file is data or a lock file, and counts as one hunk.
_LARGEST_TEXT = 300_000


class TooLarge(Exception):
    """The change cannot be searched. The message says why."""


class Version(Struct, frozen=True):
    """A file's contents, or a link's target."""

    data: bytes
    kind: Literal["file", "program", "link"]

    @classmethod
    def at(cls, path: Path) -> "Version | None":
        if path.is_symlink():
            return cls(os.fsencode(path.readlink()), "link")
        if not path.is_file():
            return None
        return cls(path.read_bytes(), "program" if path.stat().st_mode & 0o100 else "file")

    @classmethod
    def of(cls, tracked: TrackedFile, data: bytes) -> "Version":
        if tracked.is_link:
            return cls(data, "link")
        return cls(data, "program" if tracked.mode == "100755" else "file")

    @property
    def lines(self) -> list[bytes]:
        """Empty unless it is text."""
        is_text = self.kind != "link" and len(self.data) <= _LARGEST_TEXT and b"\0" not in self.data
        return io.BytesIO(self.data).readlines() if is_text else []


class ChangedFile(Struct, frozen=True, eq=False):
    # From the repository's root.
    name: str
    # None where that side has no such file.
    old: Version | None
    new: Version | None


class Hunk(Struct, frozen=True, eq=False):
    """Adjacent changed lines, counted from 0. A new, removed or binary file is one hunk."""

    file: ChangedFile
    old: slice
    new: slice

    @property
    def removed(self) -> list[bytes]:
        return _lines(self.file.old)[self.old]

    @property
    def added(self) -> list[bytes]:
        return _lines(self.file.new)[self.new]

    def place(self, shown: Version | None = None) -> tuple[int, int]:
        """Its first and last line, from 1. `shown` is another version of the file to count in."""
        lines = _lines(self.file.new)
        first, last = self.new.start, max(self.new.start, self.new.stop - 1)
        if other := _lines(shown):
            first, last = (_moved(index, lines, other) for index in (first, last))
        count = max(len(other or lines), 1)
        return min(first + 1, count), min(last + 1, count)


def read_hunks(base: BaseCheckout, ignored: Collection[Path] = ()) -> list[Hunk]:
    """From the base commit to the workspace. Raises `TooLarge`, `GitError` or `OSError`."""
    hunks = [hunk for file in _changed_files(base, ignored) for hunk in hunks_of(file)]
    if len(hunks) > MOST_HUNKS:
        raise TooLarge(f"the change has more than {MOST_HUNKS} edits")
    return hunks


def hunks_of(file: ChangedFile) -> list[Hunk]:
    old, new = _lines(file.old), _lines(file.new)
    blocks = _blocks(old, new) if old and new else []
    hunks = [Hunk(file, before, after) for is_same, before, after in blocks if not is_same]
    return hunks or [Hunk(file, slice(0, len(old)), slice(0, len(new)))]


def with_hunks(hunks: Sequence[Hunk], applied: Container[Hunk]) -> Version | None:
    """The file that has all of `hunks`, with those undone that are not `applied`."""
    file, undone = hunks[0].file, [hunk for hunk in hunks if hunk not in applied]
    if len(undone) == len(hunks):
        return file.old
    if not undone or file.new is None:
        return file.new
    lines = file.new.lines
    for hunk in reversed(undone):
        lines[hunk.new] = hunk.removed
    return Version(b"".join(lines), file.new.kind)


def _changed_files(base: BaseCheckout, ignored: Collection[Path]) -> Iterator[ChangedFile]:
    workspace = base.workspace
    root, staged = workspace.checkout.root, staged_files(workspace.checkout)
    names = {name for name in (*staged, *base.files) if staged.get(name) != base.files.get(name)}
    if not workspace.in_workflow:
        names |= workspace.edited | workspace.added
    # The base's checkout has the workspace's own copy of each submodule.
    names -= {name for name, file in (*staged.items(), *base.files.items()) if file.is_submodule}
    names = {name for name in names if root / name not in ignored}
    if len(names) > MOST_HUNKS:
        raise TooLarge(f"the change has more than {MOST_HUNKS} edits")
    if sum((root / name).lstat().st_size for name in names if (root / name).exists()) > _MOST_BYTES:
        raise TooLarge(f"the changed files hold more than {_MOST_BYTES // 1_000_000} MB")

    tracked = {name: base.files[name] for name in names & base.files.keys()}
    blobs = base.git.blobs([file.object_id for file in tracked.values()])
    before = {n: Version.of(f, data) for (n, f), data in zip(tracked.items(), blobs, strict=True)}
    for name in sorted(names):
        new = Version.at(root / name)
        if name in staged and name in workspace.edited and workspace.in_workflow:
            # What an earlier step of the workflow did to the file is no part of the change.
            (data,) = workspace.checkout.git.blobs([staged[name].object_id])
            new = Version.of(staged[name], data)
        is_outside_sparse_checkout = new is None and name in staged.keys() - workspace.edited
        if new != before.get(name) and not is_outside_sparse_checkout:
            yield ChangedFile(name, before.get(name), new)


def _lines(version: Version | None) -> list[bytes]:
    return version.lines if version else []


def _blocks(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[bool, slice, slice]]:
    # Git may have given the workspace other line endings than it holds.
    before, after = ([line.replace(b"\r\n", b"\n") for line in lines] for lines in (old, new))
    opcodes = SequenceMatcher(None, before, after).get_opcodes()
    return [(tag == "equal", slice(a, b), slice(c, d)) for tag, a, b, c, d in opcodes]


def _moved(index: int, lines: Sequence[bytes], other: Sequence[bytes]) -> int:
    for is_same, here, there in _blocks(lines, other):
        if here.start <= index < here.stop:
            return int(there.start + (index - here.start if is_same else 0))
    return len(other)
