"""The user's checkout. It is only ever read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from turngate.baselines.git import Git, Setting

_CONNECTION_KEYS = ("http.", "credential.", "ssh.", "protocol.", "core.sshcommand", "core.askpass")


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path
    git: Git

    @classmethod
    def find(cls, folder: Path, env: Mapping[str, str]) -> "Checkout | None":
        root = Git.at(folder, env).ask("rev-parse", "--show-toplevel")
        if not root:
            return None
        # A partial clone would otherwise download what it lacks into the user's repository.
        git = Git.at(Path(root), env).with_env(GIT_NO_LAZY_FETCH="1")
        return cls(Path(root).resolve(), git)

    def commit(self, name: str = "HEAD") -> str | None:
        """The commit that a name stands for, if it is here."""
        return self.git.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def branch(self) -> str | None:
        ref = self.git.ask("symbolic-ref", "-q", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def builds_on(self, commit: str) -> bool:
        """HEAD is that commit, plus commits that were made here and never pushed."""
        if self.git.ask("merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD") is None:
            return False
        return not self.git.ask("for-each-ref", "--contains", "HEAD", "refs/remotes")

    def has(self, path: str) -> bool:
        """The index also lists the files that a sparse checkout leaves out."""
        literal = self.git.with_env(GIT_LITERAL_PATHSPECS="1")
        return (self.root / path).exists() or bool(literal.ask("ls-files", "--", path))

    def is_shallow(self) -> bool:
        return self.git.ask("rev-parse", "--is-shallow-repository") == "true"

    def object_format(self) -> str:
        return self.git.text("rev-parse", "--show-object-format")

    def origin_url(self, *, push: bool = False) -> str | None:
        url = self.git.ask("remote", "get-url", *(["--push"] if push else []), "origin")
        if url and ":" not in url:
            return str(self.root / url)
        return url

    def connection_settings(self) -> list[Setting]:
        """The proxies, certificates and credentials with which this checkout reaches origin."""
        settings = []
        for entry in self.git.text("config", "--list", "--null").split("\0"):
            key, has_value, value = entry.partition("\n")
            if key.startswith(_CONNECTION_KEYS):
                settings.append((key, value if has_value else "true"))
        return settings
