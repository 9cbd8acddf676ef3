"""Fills in `${VAR}` in the settings of agents, judges and simulators."""

import re
from collections.abc import Mapping
from typing import Any, Generic, Self, TypeVar

from msgspec import Struct
from pydantic import BaseModel

from turngate.errors import UsageError
from turngate.secrets.finding import is_secret_name, secrets_in, url_passwords

S = TypeVar("S", bound=BaseModel)

_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?P<default>[^{}]*))?\}")
_CREDENTIAL_FIELDS = frozenset({"api_key", "headers", "env"})
_ADDRESS_FIELDS = frozenset({"url", "base_url"})


class Expanded(Struct, Generic[S], frozen=True):
    """Settings with their variables filled in. One that is missing becomes empty text."""

    settings: S
    # Values to keep out of results, baselines and comments.
    secrets: tuple[str, ...]
    # Variables in `api_key`, `headers` or `env` that are unset or empty, as on a fork's PR.
    missing_credentials: tuple[str, ...]
    # Variables anywhere else that are unset.
    missing: tuple[str, ...]

    # It may hold a credential, so no log or traceback may show it.
    __repr__ = object.__repr__

    @property
    def unavailable(self) -> str | None:
        """Says why no request can be sent. A fork's run has no keys, through no fault of the PR."""
        names = ", ".join(f"`{name}`" for name in self.missing_credentials)
        return f"missing key: {names} is empty or not set" if names else None

    def checked(self, place: str) -> Self:
        """Raises `UsageError` for an unset variable, unless a key is missing as well."""
        if self.missing and not self.missing_credentials:
            raise UsageError(f"{place}: not set in the environment: {', '.join(self.missing)}")
        return self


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
        """Fills in a value. `credential` names the credential field that holds it, if one does."""
        if isinstance(value, str):
            text = _REFERENCE.sub(lambda match: self._fill(match, credential, key), value)
            # A secret may be typed in the file. But in a prompt, "key=value" is only an example.
            is_setting = credential or key in _ADDRESS_FIELDS
            self.secrets.extend(secrets_in(key, text) if is_setting else url_passwords(text))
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
        if credential in ("api_key", "headers") or is_secret_name(name):
            self.secrets.append(value.strip())
        return value
