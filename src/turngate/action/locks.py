"""Finds the lock file that decides a project's versions, and the commands that install from it."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from turngate.errors import UsageError

# The image is built with this version too. It does not keep it, since uv is 40 MB.
UV_VERSION = "0.13.15"

_LOCK_NAME = re.compile(r"(?:^|^py|[._-])lock(?:\.(?!py$)|$)")
# Tells a lock of Python packages from one of npm's or Cargo's.
_PYTHON_PIN = re.compile(rb"^[\w.\[\],-]+==\d|\.(?:whl|conda)\b", re.M)


class Locker(Struct, frozen=True):
    """A tool that installs from its own lock file, into the active virtual environment."""

    program: str
    # What to fetch when the program is not on the PATH.
    versions: str
    # Fails when the lock no longer fits the project's declared dependencies.
    check: str
    install: str
    extra_flag: str


LOCKERS = {
    "uv.lock": Locker(
        "uv",
        f"=={UV_VERSION}",
        check="lock --check",
        install="sync --frozen --active --inexact --no-default-groups --no-editable",
        extra_flag="--extra",
    ),
    "poetry.lock": Locker(
        "poetry", ">=2,<3", check="", install="install --only main", extra_flag="--extras"
    ),
    "pdm.lock": Locker(
        "pdm",
        "[locked]>=2.20,<3",
        check="lock --check",
        install="sync --prod",
        extra_flag="--group",
    ),
    "Pipfile.lock": Locker(
        "pipenv", ">=2025", check="verify", install="sync", extra_flag="--categories"
    ),
}


def lock_of(project: Path) -> Path | None:
    """The lock of a known tool that governs a project's folder."""
    found = [project / name for name in LOCKERS if (project / name).is_file()]
    if len(found) > 1:
        names = " and ".join(file.name for file in found)
        raise UsageError(
            f"`requirements`: {project.name}/ has both {names}. Name the one to install from, in "
            "place of the folder"
        )
    return found[0] if found else _workspace_lock(project)


def other_locks(project: Path) -> list[Path]:
    """The files in a project's folder that pin Python packages, whichever tool wrote them."""
    named = (file for file in sorted(project.iterdir()) if _LOCK_NAME.search(file.name))
    return [file for file in named if file.is_file() and _PYTHON_PIN.search(file.read_bytes())]


def possible_locks(project: Path) -> Iterator[Path]:
    """Where a lock is or could have been, since removing one changes the versions too."""
    yield from (project / name for name in (*LOCKERS, "pylock.toml"))
    yield from other_locks(project)
    if root := _workspace_root(project):
        yield from (root / "uv.lock", root / "pyproject.toml")


def _workspace_lock(project: Path) -> Path | None:
    root = _workspace_root(project)
    return root / "uv.lock" if root and (root / "uv.lock").is_file() else None


def _workspace_root(project: Path) -> Path | None:
    """The members of a uv workspace share one lock, which is at its root."""
    project = project.resolve()
    for root in project.parents:
        # A file that is absent, broken or no workspace's does not govern this project.
        with suppress(OSError, ValueError, LookupError):
            settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
            workspace = settings["tool"]["uv"]["workspace"]
            members = _folders(root, workspace["members"])
            if project in members - _folders(root, workspace.get("exclude", ())):
                return root
    return None


def _folders(root: Path, globs: Sequence[str]) -> set[Path]:
    return {found.resolve() for glob in globs if glob.strip("./") for found in root.glob(glob)}
