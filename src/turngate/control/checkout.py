"""Checks out the base commit in a temporary folder, and turns the workspace's paths to it."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from turngate.baselines.git import Git
from turngate.baselines.repository import Repository, TrackedFile, fetch, files_in
from turngate.control.packages import is_conda_environment
from turngate.control.workspace import Workspace


class BaseCheckout(Struct, frozen=True):
    """A mirror of the workspace, with the base commit checked out in it."""

    workspace: Workspace
    # The counterpart of the workspace's root. It has the same name.
    root: Path
    files: Mapping[str, TrackedFile]
    git: Git

    @classmethod
    def make(
        cls, repository: Repository, workspace: Workspace, commit: str, folder: Path
    ) -> "BaseCheckout":
        """Raises `GitError`."""
        root = folder.resolve() / workspace.root.name
        tree = root / workspace.checkout.root.relative_to(workspace.root)
        git = _check_out(repository, workspace.checkout.git, commit, tree)
        base = cls(workspace, root, files_in(git, commit), git)
        for link in (tree / name for name, file in base.files.items() if file.is_link):
            if link.is_symlink():
                target = base.link_target(link.readlink(), base.original(link))
                link.unlink()
                link.symlink_to(target)
        return base

    def counterpart(self, path: Path) -> Path:
        """The base's place for a path in the workspace."""
        return self.root / path.relative_to(self.workspace.root)

    def original(self, path: Path) -> Path:
        """The workspace's place for a path in the base's checkout."""
        return self.workspace.root / path.relative_to(self.root)

    def moved(self, text: str) -> str:
        """Turns each path into the workspace, in a variable, setting or file, to the base's."""
        workspace = str(self.workspace.root)

        def move(match: re.Match[str]) -> str:
            is_shared = self._is_shared(Path(match[0]))
            return match[0] if is_shared else f"{self.root}{match[0].removeprefix(workspace)}"

        return re.sub(rf"(?<![\w.-]){re.escape(workspace)}(?![\w.-])[^\s:;,'\"]*", move, text)

    def link_target(self, target: Path, link: Path) -> str:
        """Where the base's copy of a link in the workspace must point."""
        absolute = Path(os.path.normpath(link.parent / target))
        if not target.is_absolute() and absolute.is_relative_to(self.workspace.root):
            return str(target)
        return self.moved(str(absolute))

    def _is_shared(self, path: Path) -> bool:
        """Python's installed packages, and conda's, are used where they are."""
        inside = [each for each in (path, *path.parents) if self.workspace.root in each.parents]
        return path.is_relative_to(self.root) or any(
            each.name == "site-packages" or is_conda_environment(each) for each in inside
        )


def _check_out(repository: Repository, local: Git, commit: str, tree: Path) -> Git:
    """Makes a repository that borrows the workspace's objects, and fetches only those it lacks.

    It has the workspace's tags too, from which build tools such as hatch-vcs take a version.
    """

    def local_path(name: str) -> Path:
        return local.folder / local.text("rev-parse", "--git-path", name)

    own = tree / ".git"
    (own / "info").mkdir(parents=True)
    git = repository.empty_repository().with_env(GIT_DIR=str(own), GIT_WORK_TREE=str(tree))
    object_format = local.text("rev-parse", "--show-object-format")
    git.output("init", "--quiet", "--template=", f"--object-format={object_format}")
    git.output("config", "remote.origin.promisor", "true")
    if local.ask("cat-file", "-e", commit) is None:
        fetch(git, commit, omit="blob:none")
    (own / "objects/info/alternates").write_bytes(os.fsencode(local_path("objects")) + b"\n")
    with suppress(FileNotFoundError):
        oldest_commits = local_path("shallow").read_bytes()
        with (own / "shallow").open("ab") as shallow:
            shallow.write(oldest_commits)
    if local.ask("config", "--bool", "core.sparseCheckout") == "true":
        shutil.copyfile(local_path("info/sparse-checkout"), own / "info/sparse-checkout")
        git.output("config", "core.sparseCheckout", "true")
    tags = local.output("for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    git.output("update-ref", "--stdin", stdin=tags)
    git.output("read-tree", "--reset", "-u", commit)
    git.output("update-ref", "--no-deref", "HEAD", commit)
    return git
