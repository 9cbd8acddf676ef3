"""Runs git, with no secret in its arguments or in our errors, and reads the user's checkout."""

import io
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from turngate.errors import TurngateError, UsageError
from turngate.secrets.finding import url_passwords
from turngate.secrets.redaction import MASK
from turngate.text import excerpt
from turngate.values import replace

TIMEOUT_SECONDS = 600

# A key of git's configuration, and its value.
GitSetting = tuple[str, str]

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# Git sets these inside its hooks, where they would point at another repository or index.
_LOCATIONS = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
)
_TRACING = ("GIT_TRACE", "GIT_CURL_VERBOSE")
_CONNECTION_KEYS = ("http.", "credential.", "ssh.", "protocol.", "core.sshcommand", "core.askpass")


class GitError(TurngateError):
    """Git could not do what was asked."""


class GitMissing(UsageError):
    """Git could not be started."""


def is_commit_id(text: str) -> bool:
    """Whether this is a commit's full id. Zeros are how GitHub writes "no commit"."""
    return _COMMIT_ID.fullmatch(text) is not None and text.strip("0") != ""


class Git(Struct, frozen=True):
    """Runs git in one folder."""

    folder: Path
    env: Mapping[str, str]
    # A configuration with other credentials, with which a command that failed is tried again.
    fallback: Sequence[GitSetting] | None = None

    # It may hold a credential, so no log or traceback may show it.
    __repr__ = object.__repr__

    @classmethod
    def at(cls, folder: Path, env: Mapping[str, str]) -> "Git":
        kept = {
            name: value
            for name, value in env.items()
            if name not in _LOCATIONS and not name.startswith(_TRACING)
        }
        # Some of git's messages are parsed, nobody can type a password, and no path is a glob.
        ours = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
        return cls(folder, kept | ours)

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def with_config(self, settings: Sequence[GitSetting]) -> "Git":
        """Replaces the user's configuration. It travels in the environment, as it holds tokens."""
        variables = {
            "GIT_CONFIG_GLOBAL": "/dev/null",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_CONFIG_COUNT": str(len(settings)),
        }
        for number, (key, value) in enumerate(settings):
            variables[f"GIT_CONFIG_KEY_{number}"] = key
            variables[f"GIT_CONFIG_VALUE_{number}"] = value
        return self.with_env(**variables)

    def output(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self._run(args, stdin)
        if done.returncode == 0:
            return done.stdout
        reason = _reason(done.stderr)
        if self.fallback is not None:
            done = self.with_config(self.fallback)._run(args, stdin)
            if done.returncode == 0:
                return done.stdout
            if (second := _reason(done.stderr)) != reason:
                reason += f"; and with the checkout's own credentials: {second}"
        raise GitError(f"git {args[0]} failed: {reason}")

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.output(*args, stdin=stdin)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """Runs a local query, and returns None where git fails to say that there is no answer."""
        done = self._run(args, b"")
        return os.fsdecode(done.stdout).removesuffix("\n") if done.returncode == 0 else None

    def blobs(self, object_ids: Sequence[str]) -> Iterator[bytes]:
        """Yields the contents of these objects, in order."""
        listed = "".join(f"{object_id}\n" for object_id in object_ids).encode()
        stream = io.BytesIO(self.output("cat-file", "--batch", stdin=listed))
        for object_id in object_ids:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise GitError(f"git cat-file failed: {object_id} is missing")
            yield stream.read(int(size) + 1)[:-1]

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def _run(self, args: Sequence[str], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                # In a container the checkout belongs to the runner's user, which git distrusts.
                ["git", "-c", "safe.directory=*", *args],
                cwd=self.folder,
                env=self.env,
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except OSError:
            raise GitMissing("baselines are kept in git, which is not on the PATH") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} gave no answer in {TIMEOUT_SECONDS} seconds") from None


def _reason(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").splitlines()
    text = " ".join(line for line in lines if not line.startswith(("hint:", "warning:")))
    for password in url_passwords(text):
        text = text.replace(password, MASK)
    return excerpt(text, 600) or "it gave no reason"


class Checkout(Struct, frozen=True):
    """The user's checkout. It is only ever read."""

    root: Path
    git: Git

    @classmethod
    def find(cls, folder: Path, env: Mapping[str, str]) -> "Checkout | None":
        """Finds the checkout that contains a folder."""
        root = Git.at(folder, env).ask("rev-parse", "--show-toplevel")
        if not root:
            return None
        # A partial clone would otherwise download what it lacks into the user's repository.
        git = Git.at(Path(root), env).with_env(GIT_NO_LAZY_FETCH="1")
        return cls(Path(root).resolve(), git)

    def commit(self, name: str = "HEAD") -> str | None:
        """Resolves a name to a commit, or returns None if the checkout lacks it."""
        return self.git.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def branch(self) -> str | None:
        ref = self.git.ask("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def builds_on(self, commit: str) -> bool:
        """Whether HEAD is that commit, plus commits that were made here and never pushed."""
        if self.git.ask("merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD") is None:
            return False
        return not self.git.ask("for-each-ref", "--contains", "HEAD", "refs/remotes")

    def merge_base(self, commit: str, *names: str) -> str | None:
        """Finds the newest ancestor that a commit shares with any of the branches in `names`."""
        tips = [tip for name in names if (tip := self.commit(name))]
        return self.git.ask("merge-base", commit, *tips) if tips else None

    def has(self, path: str) -> bool:
        """Whether the file exists, or a sparse checkout merely leaves it out."""
        return (self.root / path).exists() or bool(self.git.ask("ls-files", "--", path))

    def origin_url(self, *options: str) -> str | None:
        url = self.git.ask("remote", "get-url", *options, "origin")
        return str(self.root / url) if url and ":" not in url else url

    def connection_settings(self) -> list[GitSetting]:
        """The proxies, certificates and credentials with which this checkout reaches origin."""
        settings = []
        for entry in self.git.text("config", "--list", "--null").split("\0"):
            key, has_value, value = entry.partition("\n")
            if key.startswith(_CONNECTION_KEYS):
                settings.append((key, value if has_value else "true"))
        return settings


# These serve commands that also work outside a checkout or without git, where they return None.


def checked_out_commit(cwd: Path, env: Mapping[str, str]) -> str | None:
    return _ask_if_installed(cwd, env, "rev-parse", "--verify", "--quiet", "HEAD")


def repository_root(cwd: Path, env: Mapping[str, str]) -> Path | None:
    root = _ask_if_installed(cwd, env, "rev-parse", "--show-toplevel")
    return Path(root).resolve() if root else None


def default_branch(cwd: Path, env: Mapping[str, str]) -> str | None:
    """Guesses the default branch from the checkout alone, without asking origin."""
    if remote := _ask_if_installed(cwd, env, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    local = (_ask_if_installed(cwd, env, "branch", "--format=%(refname:short)") or "").split()
    local.append(_ask_if_installed(cwd, env, "branch", "--show-current") or "")
    return next((name for name in ("main", "master", "trunk") if name in local), None)


def _ask_if_installed(cwd: Path, env: Mapping[str, str], *args: str) -> str | None:
    try:
        return Git.at(cwd, env).ask(*args)
    except GitMissing:
        return None
