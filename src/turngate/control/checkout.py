"""The base commit's own files in a temporary folder, and how the workspace differs from them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from turngate.baselines.git import Checkout
from turngate.baselines.repository import Repository, TrackedFile


@dataclass(frozen=True)
class BaseCommit:
    """Does nothing until it is asked. Each property may raise `GitError`."""

    repository: Repository
    checkout: Checkout
    commit: str
    # An empty folder, which the caller removes.
    scratch: Path

    @cached_property
    def root(self) -> Path:
        """The folder with the commit's files. It is named as the workspace is."""
        root = self.scratch.resolve() / "base" / self.checkout.root.name
        root.mkdir(parents=True, exist_ok=True)
        self.repository.export(self.commit, root)
        for path in (root / name for name, file in self.files.items() if file.is_link):
            if path.is_symlink() and (target := self._own(path.readlink(), root)):
                path.unlink()
                path.symlink_to(target)
        for name in self.untracked:
            if Path(name).name == "node_modules" and (root / name).parent.is_dir():
                self._link_packages(name, root)
        return root

    @cached_property
    def files(self) -> dict[str, TrackedFile]:
        return self.repository.files(self.commit)

    @cached_property
    def changed(self) -> frozenset[str]:
        """The tracked files that the workspace adds, lacks, or has in another version."""
        staged = (line.partition("\t") for line in self._listed("--stage"))
        ours = {path: TrackedFile(*about.split()[:2]) for about, _, path in staged}
        return frozenset(path for path, _ in ours.items() ^ self.files.items()) | self.edited

    @cached_property
    def edited(self) -> frozenset[str]:
        """The tracked files that were changed in the workspace, and not committed."""
        return frozenset(self._listed("--modified"))

    @cached_property
    def untracked(self) -> frozenset[str]:
        """The files and whole folders that only the workspace has, ignored ones included."""
        others = self._listed("--others", "--directory", "--no-empty-directory")
        submodules = (name for name, file in self.files.items() if file.is_submodule)
        return frozenset({name.rstrip("/") for name in others} - self.files.keys()).union(
            submodules
        )

    def moved(self, text: str) -> str:
        """Points the paths in a variable or a setting at the base's files, where it has them."""

        def move(match: re.Match[str]) -> str:
            own = self._own(Path(match[0]), self.root)
            if own is None or not own.exists():
                return match[0]
            return f"{own}/" if match[0].endswith("/") else str(own)

        workspace = re.escape(str(self.checkout.root))
        return re.sub(rf"(?<![\w.-]){workspace}(?![\w.-])[^\s:;,'\"]*", move, text)

    def _own(self, path: Path, root: Path) -> Path | None:
        """The base's counterpart of an absolute path into the workspace's own files."""
        workspace = self.checkout.root
        if not path.is_relative_to(workspace) or path.is_relative_to(root):
            return None
        return None if is_installed(path, workspace) else root / path.relative_to(workspace)

    def _link_packages(self, folder: str, root: Path) -> None:
        """Lends the base the installed packages. Those of this repository become its own."""
        workspace = self.checkout.root
        for package in _packages(workspace / folder):
            link, real = root / package.relative_to(workspace), Path(os.path.realpath(package))
            link.parent.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(link):
                link.symlink_to(self._own(real, root) or real)

    def _listed(self, *options: str) -> list[str]:
        return list(filter(None, self.checkout.git.text("ls-files", "-z", *options).split("\0")))


def is_installed(path: Path, workspace: Path) -> bool:
    """Whether a path in the workspace lies among packages that were installed there."""
    inside = [each for each in (path, *path.parents) if each.is_relative_to(workspace)][:-1]
    return any(
        each.name in ("node_modules", "site-packages")
        or any(os.path.lexists(each / mark) for mark in ("pyvenv.cfg", "conda-meta"))
        for each in inside
    )


def _packages(node_modules: Path) -> Iterator[Path]:
    for entry in node_modules.glob("*"):
        # Caches hold the workspace's code, and a package manager would write to its own files.
        if entry.name == ".bin" or not entry.name.startswith("."):
            yield from entry.glob("*") if entry.name.startswith("@") else [entry]
