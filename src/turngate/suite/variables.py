"""`${VAR}` in agent and judge settings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

S = TypeVar("S", bound=BaseModel)

_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?P<default>[^{}]*))?\}")
_CREDENTIAL_FIELDS = frozenset({"api_key", "headers", "env"})
_SECRET_NAME = re.compile(
    r"(?:key|token|secret|password|passwd|credentials?|authorization|cookie|signature)(?![a-z])"
    r"|(?<![a-z])(?:auth|pass|pat|dsn)(?![a-z])",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*+:([^/\s@]++)@")
_SCHEME = re.compile(r"(?:bearer|basic|token) +", re.IGNORECASE)


@dataclass(frozen=True)
class Expanded(Generic[S]):
    """Settings with their variables filled in. One that is missing becomes empty text."""

    settings: S = field(repr=False)
    # Values to keep out of results, baselines and comments.
    secrets: tuple[str, ...] = field(repr=False)
    # Variables in `api_key`, `headers` or `env` that are unset or empty, as on a fork's PR.
    missing_credentials: tuple[str, ...]
    # Variables anywhere else that are unset.
    missing: tuple[str, ...]


def expand_settings(settings: S, env: Mapping[str, str]) -> Expanded[S]:
    """Fills in `${VAR}` and `${VAR:-default}`. `$${` stands for `${`. Never raises."""
    expansion = _Expansion(env)
    expanded = expansion.expand(settings, None, "")
    return Expanded(
        expanded,
        secrets=tuple(dict.fromkeys(filter(None, expansion.secrets))),
        missing_credentials=tuple(dict.fromkeys(expansion.missing_credentials)),
        missing=tuple(dict.fromkeys(expansion.missing)),
    )


class _Expansion:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self.secrets: list[str] = []
        self.missing_credentials: list[str] = []
        self.missing: list[str] = []

    def expand(self, value: Any, credential: str | None, key: str) -> Any:
        """`credential` is the credential field that holds the value, if one does."""
        if isinstance(value, str):
            text = _REFERENCE.sub(lambda match: self._fill(match, credential, key), value)
            self.secrets.extend(_secrets_in(text, credential, key))
            return text
        if isinstance(value, BaseModel):
            changes = {}
            for name, old in value:
                new = self.expand(old, name if name in _CREDENTIAL_FIELDS else None, name)
                if new != old:
                    changes[name] = new
            return value.model_copy(update=changes) if changes else value
        if isinstance(value, dict):
            return {name: self.expand(item, credential, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self.expand(item, credential, key) for item in value)
        return value

    def _fill(self, match: re.Match[str], credential: str | None, key: str) -> str:
        name, default = match["name"], match["default"]
        if name is None:
            return "${"
        value = self._env.get(name, "")
        if not value and default is not None:
            return default
        if credential and not value.strip():
            self.missing_credentials.append(name)
        elif name not in self._env:
            self.missing.append(name)
        # `env` also carries plain settings, and hiding "production" would garble replies.
        if credential in ("api_key", "headers") or _SECRET_NAME.search(name):
            self.secrets.append(value.strip())
        return value


def _secrets_in(text: str, credential: str | None, key: str) -> Iterator[str]:
    """Secrets that a setting's name or form gives away, typed in the file or not."""
    if credential and _SECRET_NAME.search(key):
        scheme = _SCHEME.match(text)
        yield text[scheme.end() if scheme else 0 :].strip()
    yield from _URL_PASSWORD.findall(text)
