"""Running git, with no secret in its arguments or in our errors."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from turngate.errors import TurngateError, UsageError

TIMEOUT_SECONDS = 600

Setting = tuple[str, str]

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")
# Set inside git's hooks, where they would point us at another repository or index.
_LOCATIONS = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_WORK_TREE",
    }
)
_TRACING = ("GIT_TRACE", "GIT_CURL_VERBOSE")


class GitError(TurngateError):
    """Git could not do what was asked."""


def is_commit_id(text: str) -> bool:
    """Zeros are how GitHub writes "no commit"."""
    return _COMMIT_ID.fullmatch(text) is not None and text.strip("0") != ""


@dataclass(frozen=True, slots=True)
class Git:
    """Git, run in one folder."""

    folder: Path
    env: Mapping[str, str] = field(repr=False)

    @classmethod
    def at(cls, folder: Path, env: Mapping[str, str]) -> "Git":
        kept = {
            name: value
            for name, value in env.items()
            if name not in _LOCATIONS and not name.startswith(_TRACING)
        }
        # We read some of git's messages, and nobody is there to type a password.
        return cls(folder, {**kept, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"})

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def with_only(self, settings: Sequence[Setting]) -> "Git":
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
        if done.returncode != 0:
            raise GitError(f"git {args[0]} failed: {_complaint(done)}")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return _decode(self.output(*args, stdin=stdin))

    def ask(self, *args: str) -> str | None:
        """For a local question, where failing is git's way to say "there is none"."""
        done = self._run(args, b"")
        return _decode(done.stdout) if done.returncode == 0 else None

    def _run(self, args: Sequence[str], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        # In a container the checkout belongs to the runner's user, which git takes for a trap.
        argv = ["git", "-c", "safe.directory=*", *args]
        try:
            return subprocess.run(
                argv,
                cwd=self.folder,
                env=self.env,
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except FileNotFoundError:
            raise UsageError("baselines are kept in git, which is not on the PATH") from None
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} gave no answer in {TIMEOUT_SECONDS} seconds") from None


def _decode(output: bytes) -> str:
    return output.decode(errors="surrogateescape").removesuffix("\n")


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").splitlines()
    said = [line.strip() for line in lines if not line.startswith(("hint:", "warning:"))]
    return _URL_CREDENTIALS.sub("", " ".join(filter(None, said)))[:600] or "it gave no reason"
