"""The checkout's `origin`, reached from scratch repositories.

Fetching into the checkout itself would make a full clone shallow and, in a container, leave
files there that only root can remove.
"""

import base64
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from turngate.baselines.checkout import Checkout
from turngate.baselines.git import Git, GitError, Setting

FETCH_PAUSES = (0.3, 1.5)

_ABSENT = ("couldn't find remote ref", "not our ref")
_SCRATCH_SETTINGS = (
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("http.lowSpeedLimit", "1"),
    ("http.lowSpeedTime", "60"),
)


class NotOnOrigin(GitError):
    """Origin answered, and it has no such branch or commit."""


@dataclass(frozen=True, slots=True)
class Hosting:
    """Where a workflow's repository lives, and the token that opens it."""

    server_url: str
    repository: str
    token: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Scratch:
    """An empty bare repository with the checkout's way to origin."""

    git: Git

    def fetch(self, *refspecs: str, depth: int, omit: str | None = None) -> None:
        """`omit` is a filter for objects that are then downloaded only when they are read."""
        options = ["--quiet", "--no-tags", f"--depth={depth}"]
        options += [f"--filter={omit}"] if omit else []
        for pause in (*FETCH_PAUSES, None):
            try:
                self.git.output("fetch", *options, "--end-of-options", "origin", *refspecs)
                return
            except GitError as error:
                if any(phrase in str(error) for phrase in _ABSENT):
                    raise NotOnOrigin(str(error)) from None
                if pause is None:
                    raise
                time.sleep(pause)


@dataclass(frozen=True, slots=True)
class Origin:
    _git: Git
    _object_format: str
    # There is no remote, so the checkout's own branches stand in for it.
    is_local: bool

    def scratch(self) -> Scratch:
        folder = tempfile.mkdtemp(dir=self._git.folder)
        object_format = f"--object-format={self._object_format}"
        self._git.output("init", "--quiet", "--bare", "--template=", object_format, folder)
        return Scratch(self._git.with_env(GIT_DIR=folder))

    def default_branch(self) -> str | None:
        for line in self.scratch().git.text("ls-remote", "--symref", "origin", "HEAD").splitlines():
            if line.startswith("ref: refs/heads/"):
                return line.removeprefix("ref: refs/heads/").split("\t")[0]
        return None


@contextmanager
def open_origin(
    checkout: Checkout | None, env: Mapping[str, str], hosting: Hosting | None = None
) -> Iterator[Origin]:
    """With no checkout, the workflow's own repository is origin."""
    settings: list[Setting] = list(_SCRATCH_SETTINGS)
    is_local = False
    if checkout is not None:
        url = checkout.origin_url()
        is_local = url is None
        settings += checkout.connection_settings()
        settings.append(("remote.origin.url", url or str(checkout.root)))
        if push_url := checkout.origin_url(push=True):
            settings.append(("remote.origin.pushurl", push_url))
    elif hosting is not None:
        settings.append(("remote.origin.url", f"{hosting.server_url}/{hosting.repository}"))
    if hosting is not None and hosting.token and not _is_signed_in(settings):
        settings.append(_sign_in(hosting))
    with tempfile.TemporaryDirectory(prefix="turngate-git-") as folder:
        git = Git.at(Path(folder), env).with_only(settings)
        yield Origin(git, checkout.object_format() if checkout else "sha1", is_local)


def _is_signed_in(settings: Sequence[Setting]) -> bool:
    """GitHub refuses a request with two Authorization headers."""
    return any(
        key.endswith(".extraheader") and value.lower().startswith("authorization:")
        for key, value in settings
    )


def _sign_in(hosting: Hosting) -> Setting:
    """The header is tied to GitHub's address, so an origin elsewhere never sees the token."""
    basic = base64.b64encode(f"x-access-token:{hosting.token}".encode()).decode()
    return f"http.{hosting.server_url}/.extraheader", f"Authorization: Basic {basic}"
