"""The repository's commits and files: from the checkout where it has them, or else from origin.

Origin is fetched into temporary repositories. Fetching into the checkout itself would make a full
clone shallow and, in a container, leave files there that only root can remove.
"""

import base64
import re
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct, field

from turngate.baselines.git import Checkout, Git, GitError, GitSetting
from turngate.values import replace

FETCH_PAUSES = (0.3, 1.5)
# How many commits are fetched at first, and at most. They come without their files.
FETCH_DEPTHS = (500, 20_000)

_NOT_ON_ORIGIN = ("couldn't find remote ref", "not our ref")
_SSH_ADDRESS = re.compile(r"(?:ssh://)?[^@/:]+@(?P<host>[^/:]+)(?::\d+/|[:/])(?P<path>.+)")
_SETTINGS = (
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
)


class NotOnOrigin(GitError):
    """Origin answered, and it has no such branch or commit."""


class Ancestor(Struct, frozen=True):
    commit: str
    commits_behind: int


class TrackedFile(Struct, frozen=True):
    mode: str
    object_id: str

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"


class Repository(Struct, frozen=True):
    checkout: Checkout | None
    # When the checkout has no remote, its own branches stand in for origin's.
    has_origin: bool
    # Runs in the folder of the temporary repositories, configured to reach origin.
    _git: Git
    _object_format: str
    _fetched_trees: dict[str, Git] = field(default_factory=dict)
    # By refspecs, the repository that they were fetched into and the depth reached so far.
    _fetched_commits: dict[tuple[str, ...], tuple[Git, int]] = field(default_factory=dict)

    def empty_repository(self) -> Git:
        """Makes a temporary bare repository that reaches origin as the checkout does."""
        folder = tempfile.mkdtemp(dir=self._git.folder)
        object_format = f"--object-format={self._object_format}"
        self._git.output("init", "--quiet", "--bare", "--template=", object_format, folder)
        return self._git.with_env(GIT_DIR=folder)

    def default_branch(self) -> str | None:
        listing = self.empty_repository().text("ls-remote", "--symref", "origin", "HEAD")
        for line in listing.splitlines():
            if line.startswith("ref: refs/heads/"):
                return line.removeprefix("ref: refs/heads/").split("\t")[0]
        return None

    def tip(self, branch: str) -> str | None:
        """Asks origin for a branch's newest commit."""
        listing = self.empty_repository().text("ls-remote", "origin", f"refs/heads/{branch}")
        return listing.partition("\t")[0] or None

    def parents(self, commit: str) -> tuple[str, ...]:
        # Read from the commit itself: a shallow checkout hides them from every other command.
        git = self._checkout_with(commit) or fetch(self.empty_repository(), commit, omit="tree:0")
        header = git.text("cat-file", "commit", commit).partition("\n\n")[0].split("\n")
        return tuple(line.removeprefix("parent ") for line in header if line.startswith("parent "))

    def merge_base(self, commit: str, branch: str) -> str | None:
        """Finds the newest ancestor that a commit shares with origin's copy of a branch."""
        for git in self._fetch_deeper(commit, f"+refs/heads/{branch}:refs/heads/base"):
            if found := git.ask("merge-base", commit, "refs/heads/base"):
                return found
        return None

    def nearest_ancestor(self, commit: str, among: Collection[str]) -> Ancestor | None:
        """Finds the newest commit in `among` that is this commit or one of its ancestors."""
        if commit in among:
            return Ancestor(commit, 0)
        if not among:
            return None
        for git in self._histories(commit):
            for ancestor in git.text("rev-list", "--date-order", commit).split():
                if ancestor in among:
                    behind = git.text("rev-list", "--count", f"{ancestor}..{commit}")
                    return Ancestor(ancestor, int(behind))
        return None

    def ancestors(
        self, commit: str, among: Collection[str], limit: int, expected: Collection[str]
    ) -> list[str]:
        """Lists up to `limit` of a commit's ancestors that are in `among`, the newest first.

        More history is fetched only while some of the `expected` ones have not been seen.
        """
        found: list[str] = []
        for git in self._histories(commit) if among else ():
            found = [c for c in git.text("rev-list", "--date-order", commit).split() if c in among]
            if len(found) >= limit or set(expected) <= set(found):
                break
        return found[:limit]

    def commits_since(self, earlier: str, commit: str) -> list[str]:
        """Lists the first-parent commits after `earlier`, up to `commit`, the newest first."""
        for git in self._histories(commit):
            line = git.text("rev-list", "--first-parent", commit).split()
            if earlier in line:
                return line[: line.index(earlier)]
            if earlier in git.text("rev-list", commit).split():
                return git.text("rev-list", "--first-parent", f"{earlier}..{commit}").split()
        return [commit]

    def files(self, commit: str) -> dict[str, TrackedFile]:
        """Lists every file of a commit by its path, without fetching any contents."""
        return files_in(self._checkout_with(commit) or self._trees_of(commit), commit)

    def read_file(self, commit: str, path: str) -> bytes | None:
        """Reads a file from a commit, or returns None if the commit has no such file."""
        if git := self._checkout_with(commit):
            # A partial clone has the commit, but not every file.
            with suppress(GitError):
                return _read_file(git, commit, path)
        return _read_file(self._trees_of(commit), commit, path)

    def has_path(self, commit: str, path: str) -> bool:
        git = self._checkout_with(commit) or self._trees_of(commit)
        return bool(git.text("ls-tree", commit, "--", path))

    def _checkout_with(self, commit: str) -> Git | None:
        return self.checkout.git if self.checkout and self.checkout.commit(commit) else None

    def _trees_of(self, commit: str) -> Git:
        if commit not in self._fetched_trees:
            self._fetched_trees[commit] = fetch(self.empty_repository(), commit, omit="blob:none")
        return self._fetched_trees[commit]

    def _histories(self, commit: str) -> Iterator[Git]:
        """Yields repositories that hold more and more of a commit's ancestors."""
        local = self._checkout_with(commit)
        if local and not local.is_shallow():
            yield local
            return
        try:
            yield from self._fetch_deeper(commit)
        except NotOnOrigin:
            if local is None:
                raise
            # A commit that was never pushed still has ancestors that were.
            yield local

    def _fetch_deeper(self, *refspecs: str) -> Iterator[Git]:
        # What was fetched is kept, since every suite of a step asks about the same commits.
        git, fetched = self._fetched_commits.get(refspecs) or (self.empty_repository(), 0)
        for depth in FETCH_DEPTHS:
            if depth > fetched:
                fetch(git, *refspecs, depth=depth, omit="tree:0")
                self._fetched_commits[refspecs] = git, depth
            yield git
            if not git.is_shallow():
                return


def fetch(git: Git, *refspecs: str, depth: int = 1, omit: str | None = None) -> Git:
    """Fetches from origin. Objects that the filter `omit` matches come only when they are read."""
    options = ["--quiet", "--no-tags", f"--depth={depth}", *([f"--filter={omit}"] if omit else [])]
    pauses = list(FETCH_PAUSES)
    while True:
        try:
            git.output("fetch", *options, "--end-of-options", "origin", *refspecs)
            return git
        except GitError as error:
            if any(phrase in str(error) for phrase in _NOT_ON_ORIGIN):
                raise NotOnOrigin(str(error)) from None
            if not pauses:
                raise
            time.sleep(pauses.pop(0))


def files_in(git: Git, commit: str) -> dict[str, TrackedFile]:
    listing = (line.partition("\t") for line in git.text("ls-tree", "-rz", commit).split("\0"))
    return {path: TrackedFile(*about.split()[::2]) for about, _, path in listing if path}


def fetch_files(git: Git, commit: str, object_ids: Collection[str]) -> None:
    """Fetches some of a commit's files in one request, where git would make one for each."""
    listed = git.text("rev-list", "--objects", "--missing=print", commit).split()
    if missing := [name[1:] for name in listed if name[0] == "?" and name[1:] in object_ids]:
        # With nothing to offer, origin cannot conclude that we have the commit's files already.
        quiet = ["--quiet", "--no-tags", "--no-write-fetch-head", "--filter=blob:none"]
        git.ask("-c", "fetch.negotiationAlgorithm=noop", "fetch", *quiet, "origin", *missing)


def _read_file(git: Git, commit: str, path: str) -> bytes | None:
    listed = git.text("ls-tree", commit, "--", path).split()
    return git.output("cat-file", "blob", listed[2]) if listed[1:2] == ["blob"] else None


@contextmanager
def open_repository(
    checkout: Checkout | None,
    env: Mapping[str, str],
    *,
    server_url: str = "",
    name: str = "",
    token: str | None = None,
) -> Iterator[Repository]:
    """Opens the checkout's repository or, with no checkout, the workflow's own on `server_url`."""
    settings: list[GitSetting] = list(_SETTINGS)
    has_origin, object_format = True, "sha1"
    if checkout is None:
        settings.append(("remote.origin.url", f"{server_url}/{name}"))
    else:
        url = checkout.origin_url()
        has_origin = url is not None
        object_format = checkout.git.text("rev-parse", "--show-object-format")
        settings += checkout.connection_settings()
        settings.append(("remote.origin.url", url or str(checkout.root)))
        if push_url := checkout.origin_url("--push"):
            settings.append(("remote.origin.pushurl", push_url))
    with tempfile.TemporaryDirectory(prefix="turngate-git-") as folder:
        git = Git.at(Path(folder), env).with_config(settings)
        if token:
            first = _with_token(settings, server_url, token)
            # The token that the step was given comes first. The checkout's own token or SSH key
            # may be the one that can reach origin, or that a ruleset lets through.
            has_own = not set(settings) <= set(first)
            git = replace(git.with_config(first), fallback=settings if has_own else None)
        yield Repository(checkout, has_origin, git, object_format)


def _with_token(settings: Sequence[GitSetting], server_url: str, token: str) -> list[GitSetting]:
    """Changes the settings so that they reach GitHub over HTTPS, with this token and no other."""
    kept = []
    for key, value in settings:
        ssh = _SSH_ADDRESS.fullmatch(value) if key.startswith("remote.origin.") else None
        if ssh and ssh["host"] == urlsplit(server_url).hostname:
            kept.append((key, f"{server_url}/{ssh['path']}"))
        # GitHub refuses a request with two Authorization headers.
        elif not _is_authorization((key, value)):
            kept.append((key, value))
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The header is tied to GitHub's address, so an origin elsewhere never sees the token.
    return [*kept, (f"http.{server_url}/.extraheader", f"Authorization: Basic {basic}")]


def _is_authorization(setting: GitSetting) -> bool:
    key, value = setting
    return key.endswith(".extraheader") and value.lower().startswith("authorization:")
