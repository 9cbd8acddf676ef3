"""Questions about commits, answered by the checkout where it can and by origin otherwise."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from turngate.baselines.checkout import Checkout
from turngate.baselines.git import Git, GitError
from turngate.baselines.origin import NotOnOrigin, Origin

# How many commits are fetched at first, and at most. They come without their files.
DEPTHS = (500, 20_000)


@dataclass(frozen=True, slots=True)
class Ancestor:
    commit: str
    commits_behind: int


@dataclass(frozen=True, slots=True)
class History:
    checkout: Checkout | None
    origin: Origin
    _with_trees: dict[str, Git] = field(default_factory=dict)

    def parents(self, commit: str) -> tuple[str, ...]:
        """Read from the commit itself: a shallow checkout hides them from every other command."""
        git = self._local(commit) or self._fetched(commit, omit="tree:0")
        header = git.text("cat-file", "commit", commit).partition("\n\n")[0]
        lines = header.split("\n")
        return tuple(line.removeprefix("parent ") for line in lines if line.startswith("parent "))

    def merge_base(self, commit: str, branch: str) -> str | None:
        """Where a commit left a branch, as that branch stands on origin."""
        for git in self._deepening(commit, f"+refs/heads/{branch}:refs/heads/base"):
            if found := git.ask("merge-base", commit, "refs/heads/base"):
                return found
        return None

    def local_merge_base(self, commit: str, *names: str) -> str | None:
        """Where a commit left whichever of `names` it followed longest, by the checkout alone."""
        if self.checkout is None:
            return None
        tips = [tip for name in names if (tip := self.checkout.commit(name))]
        return self.checkout.git.ask("merge-base", commit, *tips) if tips else None

    def nearest(self, commit: str, among: Collection[str]) -> Ancestor | None:
        """The commit itself, or the latest of its ancestors that is among those given."""
        if commit in among:
            return Ancestor(commit, 0)
        if not among:
            return None
        for git in self._ancestries(commit):
            for ancestor in git.text("rev-list", "--date-order", commit).split():
                if ancestor in among:
                    behind = git.text("rev-list", "--count", f"{ancestor}..{commit}")
                    return Ancestor(ancestor, int(behind))
        return None

    def read(self, commit: str, path: str) -> bytes | None:
        """A file as a commit has it, or None when the commit has no such file."""
        if git := self._local(commit):
            try:
                return _read(git, commit, path)
            except GitError:
                pass  # A partial clone has the commit, but not every file.
        return _read(self._trees(commit), commit, path)

    def has(self, commit: str, path: str) -> bool:
        """Whether a commit has that file or folder."""
        git = self._local(commit) or self._trees(commit)
        return bool(git.with_env(GIT_LITERAL_PATHSPECS="1").text("ls-tree", commit, "--", path))

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into an empty folder."""
        git = self._fetched(commit, omit=None).with_env(GIT_WORK_TREE=str(folder))
        git.output("read-tree", "--reset", "-u", commit)

    def _local(self, commit: str) -> Git | None:
        return self.checkout.git if self.checkout and self.checkout.commit(commit) else None

    def _trees(self, commit: str) -> Git:
        if commit not in self._with_trees:
            self._with_trees[commit] = self._fetched(commit, omit="blob:none")
        return self._with_trees[commit]

    def _fetched(self, commit: str, omit: str | None) -> Git:
        scratch = self.origin.scratch()
        scratch.fetch(commit, depth=1, omit=omit)
        return scratch.git

    def _ancestries(self, commit: str) -> Iterator[Git]:
        if self.checkout and not self.checkout.is_shallow() and self.checkout.commit(commit):
            yield self.checkout.git
            return
        try:
            yield from self._deepening(commit)
        except NotOnOrigin:
            # A commit that was never pushed still has ancestors that were.
            git = self._local(commit)
            if git is None:
                raise
            yield git

    def _deepening(self, *refspecs: str) -> Iterator[Git]:
        scratch = self.origin.scratch()
        for depth in DEPTHS:
            scratch.fetch(*refspecs, depth=depth, omit="tree:0")
            yield scratch.git
            if scratch.git.ask("rev-parse", "--is-shallow-repository") != "true":
                return


def _read(git: Git, commit: str, path: str) -> bytes | None:
    listed = git.with_env(GIT_LITERAL_PATHSPECS="1").text("ls-tree", commit, "--", path).split()
    return git.output("cat-file", "blob", listed[2]) if listed[1:2] == ["blob"] else None
