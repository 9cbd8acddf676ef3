"""Applies a subset of the hunks to the base's checkout. The workspace is never written to."""

import os
import shutil
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from turngate.control.bisect.belief import Subset
from turngate.control.bisect.hunks import Hunk, Version, with_hunks
from turngate.control.checkout import BaseCheckout


def apply_subset(base: BaseCheckout, hunks: Sequence[Hunk], subset: Subset) -> None:
    """Raises `OSError`, as where one hunk makes a file of what another needs as a folder."""
    tree = base.counterpart(base.workspace.checkout.root)
    _remove_leftovers(base, tree)
    applied = {hunks[number] for number in subset}
    files = groupby(hunks, key=lambda hunk: hunk.file)
    wanted = {tree / file.name: with_hunks(list(own), applied) for file, own in files}
    # Removals come first, since they may make room for the rest.
    for path, version in sorted(wanted.items(), key=lambda item: item[1] is not None):
        if Path(os.path.realpath(path.parent)) != path.parent:
            if version is not None:
                raise OSError(f"{path.parent.name} is a link, and no folder")
        elif version is None:
            if not path.is_dir() or path.is_symlink():
                _remove(path)
        elif Version.at(path) != version:
            _write(base, path, version)


def _remove_leftovers(base: BaseCheckout, tree: Path) -> None:
    """What the last subset built or cached must not stand in for what this one would."""
    copied = {base.counterpart(path) for path in base.workspace.untracked}
    around_copied = {parent for path in copied for parent in path.parents}
    for name in base.git.text("ls-files", "-z", "--others", "--directory").split("\0"):
        path = tree / name
        is_copied = path in around_copied or not copied.isdisjoint((path, *path.parents))
        # Bytecode is checked against its source, and would be slow to make again.
        if name and not is_copied and path.name != "__pycache__":
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _write(base: BaseCheckout, path: Path, version: Version) -> None:
    # Python trusts its bytecode while the source keeps its size and its time, in whole seconds.
    # So each version of a file is at least a second newer than the last.
    earlier = path.lstat().st_mtime if os.path.lexists(path) else 0
    _remove(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if version.kind == "link":
        path.symlink_to(base.link_target(Path(os.fsdecode(version.data)), base.original(path)))
        return
    path.write_bytes(version.data)
    path.chmod(0o755 if version.kind == "program" else 0o644)
    modified = max(time.time(), earlier + 1)
    os.utime(path, (modified, modified))
