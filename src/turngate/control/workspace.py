"""Lists what the workspace holds beyond its committed files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from turngate.baselines.git import Checkout
from turngate.baselines.repository import TrackedFile
from turngate.control.packages import is_node_modules, is_python_environment


class Workspace(Struct, frozen=True):
    """It is listed before the agent starts, so that the base gets nothing that the agent made."""

    checkout: Checkout
    # The checkout's root, or the job's folder if the checkout is one of several in it.
    root: Path
    # The files and whole folders that git does not track, and that the base may have.
    untracked: tuple[Path, ...]
    # Tracked files that differ from their commit, as git names them.
    edited: frozenset[str]
    # On a laptop, the new files that git would commit but has not been told of.
    added: frozenset[str]
    # In a workflow, an earlier step made the edits. On a laptop they are the change under test.
    in_workflow: bool

    @classmethod
    def of(cls, checkout: Checkout, env: Mapping[str, str]) -> "Workspace":
        in_workflow = "GITHUB_EVENT_NAME" in env
        root = Path(env.get("GITHUB_WORKSPACE") or checkout.root).resolve()
        if not in_workflow or not checkout.root.is_relative_to(root):
            root = checkout.root
        others = ("--others", "--directory")
        untracked = [checkout.root / name for name in list_files(checkout, *others)]
        added: frozenset[str] = frozenset()
        if not in_workflow:
            # A new file that git would commit is part of the change.
            ignored = list_files(checkout, *others, "--ignored", "--exclude-standard")
            untracked = [p for p in untracked if is_node_modules(p) or is_python_environment(p)]
            untracked += (checkout.root / name for name in ignored)
            added = frozenset(_new_files(checkout, frozenset(untracked)))
        untracked += _beside(checkout.root, root)
        edited = frozenset(list_files(checkout, "--modified"))
        return cls(checkout, root, tuple(dict.fromkeys(untracked)), edited, added, in_workflow)


def list_files(checkout: Checkout, *options: str) -> list[str]:
    git = checkout.git.with_env(GIT_LITERAL_PATHSPECS="0")
    return [name for name in (git.ask("ls-files", "-z", *options) or "").split("\0") if name]


def staged_files(checkout: Checkout) -> dict[str, TrackedFile]:
    staged = (line.partition("\t") for line in list_files(checkout, "--stage"))
    return {path: TrackedFile(*about.split()[:2]) for about, _, path in staged}


def _new_files(checkout: Checkout, packages: frozenset[Path]) -> Iterator[str]:
    for name in list_files(checkout, "--others", "--exclude-standard", "--exclude=__pycache__"):
        path = checkout.root / name
        if packages.isdisjoint((path, *path.parents)):
            yield name


def _beside(folder: Path, root: Path) -> Iterator[Path]:
    """Everything in `root` that lies outside `folder`."""
    while folder != root:
        yield from (path for path in folder.parent.iterdir() if path != folder)
        folder = folder.parent
