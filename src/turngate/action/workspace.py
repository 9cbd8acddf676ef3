"""The folders of a step, and who owns what it leaves in them."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from turngate.baselines.checkout import Checkout
from turngate.errors import UsageError


@dataclass(frozen=True, slots=True)
class Workspace:
    folder: Path
    # The working directory, and the checkout that it lies in.
    cwd: Path
    checkout: Checkout | None

    @classmethod
    def at(cls, working_directory: str, env: Mapping[str, str]) -> "Workspace":
        folder = workspace_folder(env)
        cwd = (folder / working_directory).resolve()
        if not cwd.is_dir():
            raise UsageError(
                f'input `working-directory`: there is no folder "{working_directory}"; '
                "is there a checkout step before this one?"
            )
        return cls(folder, cwd, Checkout.find(cwd, env))

    @property
    def root(self) -> Path:
        """The repository's root, which a checkout with `path:` puts below the workspace."""
        return self.checkout.root if self.checkout else self.folder

    def in_repository(self, path: str, name: str) -> str:
        """From the root, for a path that the input `name` gives from the working directory."""
        absolute = Path(os.path.normpath(self.cwd / path))
        if not absolute.is_relative_to(self.root):
            raise UsageError(f'input `{name}`: "{path}" lies outside the repository')
        return absolute.relative_to(self.root).as_posix()

    def for_later_steps(self, path: Path) -> str:
        """The runner does not turn a container's paths back into its own."""
        return Path(os.path.relpath(path, self.folder)).as_posix()


def workspace_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GITHUB_WORKSPACE") or ".").resolve()


@contextmanager
def handing_back(folder: Path) -> Iterator[None]:
    """A container runs as root, and root's files break a self-hosted runner's next checkout.

    That goes for what the agent and pip write, too.
    """
    # File times come from a coarser clock than this one.
    began = time.time() - 1
    try:
        yield
    finally:
        if os.geteuid() == 0 and folder.is_dir() and folder.stat().st_uid != 0:
            _give_to_owner(folder, began)


def _give_to_owner(folder: Path, since: float) -> None:
    owner = folder.stat()
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                status = path.lstat()
                if status.st_uid == 0 and status.st_ctime >= since:
                    os.lchown(path, owner.st_uid, owner.st_gid)
