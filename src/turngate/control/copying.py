"""Copies into the base's checkout what the workspace has and git does not hold.

These are copies and not links, so that the base's agent cannot write into the workspace.
"""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from turngate.control.checkout import BaseCheckout
from turngate.control.packages import (
    interpreter_of,
    is_conda_environment,
    is_node_modules,
    is_python_environment,
    layer_environment,
    link_node_modules,
)
from turngate.control.workspace import list_files, staged_files

MOST_BYTES = 2_000_000_000
# Making a file takes about as long as copying this much, so many small files count too.
_BYTES_PER_FILE = 50_000
# A larger file is not searched for paths into the workspace.
_SETTINGS_BYTES = 100_000
# Bytecode could be taken for that of the base's source.
_NEVER_COPIED = ("__pycache__", ".git")


class Copier:
    def __init__(self, base: BaseCheckout, env: Mapping[str, str]) -> None:
        self._base, self._env, self._checkout = base, env, base.workspace.checkout
        tracked = staged_files(self._checkout)
        workspace = base.workspace
        self._changed = {name for name, file in tracked.items() if base.files.get(name) != file}
        self._changed |= set() if workspace.in_workflow else workspace.edited
        self._changed_by_size: dict[int, list[Path]] = {}
        for path in (self._checkout.root / name for name in self._changed & base.files.keys()):
            if path.is_file() and (size := path.stat().st_size):
                self._changed_by_size.setdefault(size, []).append(path)
        self._linked_node_modules: list[Path] = []
        # The files and folders that were too large to copy.
        self.left_out: list[Path] = []

    def copy_all(self) -> None:
        """Copies the smallest first, until the next one would pass the limit."""
        base, root = self._base, self._checkout.root
        # A filter, such as that of Git LFS, gives a file other contents than git holds.
        filtered = list_files(self._checkout, "--", ".", ":(exclude,attr:!filter)")
        unchanged = {*base.workspace.edited, *filtered} - self._changed
        replacing = {root / name for name in unchanged if (root / name).is_file()}
        submodules = (root / name for name, file in base.files.items() if file.is_submodule)
        sources = {*base.workspace.untracked, *replacing, *submodules}
        room = MOST_BYTES
        for size, source in sorted((self._size(source), source) for source in sources):
            if (room := room - size) < 0:
                self.left_out.append(source)
                continue
            for path, _ in self._walk(source):
                # The base may do without a file that cannot be read. If not, it fails its proof.
                with suppress(OSError):
                    self._copy(path, replace=path in replacing)

    def unlink_node_modules(self) -> None:
        """Puts copies in place of the links, for a command that may write into the packages."""
        while self._linked_node_modules:
            source = self._linked_node_modules.pop()
            target = self._base.counterpart(source)
            shutil.rmtree(target, ignore_errors=True)
            for folder, folders, files in os.walk(source):
                folders[:] = (name for name in folders if name != ".cache")
                self._base.counterpart(Path(folder)).mkdir(parents=True, exist_ok=True)
                for path in (Path(folder, name) for name in (*folders, *files)):
                    if path.is_symlink():
                        self._copy_link(path)
                    elif path.is_file():
                        self._copy_file(path)

    def _size(self, source: Path) -> int:
        total = 0
        for _, size in self._walk(source):
            if (total := total + size + _BYTES_PER_FILE) > MOST_BYTES:
                break
        return total

    def _walk(self, path: Path, *, is_top: bool = True) -> Iterator[tuple[Path, int]]:
        """Each path and its size, a folder before its contents. Packages count as one path."""
        if path.name in _NEVER_COPIED or path == self._base.root:
            return
        with suppress(OSError):
            about = path.lstat()
            is_folder = stat.S_ISDIR(about.st_mode)
            # A tool such as pixi keeps conda environments in a folder, and must make its own.
            if is_folder and is_conda_environment(path) and not is_top:
                return
            yield path, about.st_size
            if is_folder and not (is_python_environment(path) or is_node_modules(path)):
                for child in path.iterdir():
                    yield from self._walk(child, is_top=False)

    def _copy(self, source: Path, *, replace: bool) -> None:
        base = self._base
        target = base.counterpart(source)
        # The base may track a link where the workspace has a folder.
        if not Path(os.path.realpath(target.parent)).is_relative_to(base.root):
            return
        if replace:
            target.unlink()
        if os.path.lexists(target):
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if is_python_environment(source):
            layer_environment(interpreter_of(source), target, self._env)
        elif is_node_modules(source):
            link_node_modules(source, target, base.moved)
            self._linked_node_modules.append(source)
        elif source.is_symlink():
            self._copy_link(source)
        elif source.is_dir():
            target.mkdir()
        elif source.is_file():
            self._copy_file(source)
        else:
            target.symlink_to(source)  # A socket or a pipe.

    def _copy_link(self, source: Path) -> None:
        base = self._base
        base.counterpart(source).symlink_to(base.link_target(source.readlink(), source))

    def _copy_file(self, source: Path) -> None:
        base, size = self._base, source.stat().st_size
        target = base.counterpart(source)
        # Where a step copied a changed file, as in `cp ci.env .env`, the base gets its own.
        for changed in self._changed_by_size.get(size, ()):
            if filecmp.cmp(source, changed, shallow=False) and base.counterpart(changed).is_file():
                shutil.copy(base.counterpart(changed), target)
                return
        data = source.read_bytes() if size <= _SETTINGS_BYTES else b""
        if os.fsencode(base.workspace.root) in data and b"\0" not in data:
            target.write_bytes(os.fsencode(base.moved(os.fsdecode(data))))
            shutil.copystat(source, target)
        else:
            shutil.copy2(source, target)
