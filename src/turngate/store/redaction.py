"""Keeps secrets out of what is stored and published. GitHub masks only logs and summaries."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel

MASK = "[redacted]"
# Shorter values turn up in ordinary text, and masking them would garble it.
SHORTEST_SECRET = 8

_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?|AUTHORIZATION"
    r"|(?<![A-Z])(?:KEY|PASS|AUTH|PAT|COOKIE|DSN)|CONNECTION_STRING)(?![A-Z])"
)
# These name or locate a secret without being one.
_POINTER_NAME = re.compile(r"[_-](?:FILE|PATH|DIR|SOCK|URL|NAME|TYPE|MODE|METHOD|HEADER|LIMIT)$")
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@")

Model = TypeVar("Model", bound=BaseModel)


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        known = {part.strip() for secret in secrets for part in (secret, *secret.splitlines())}
        usable = (s for s in known if len(s) >= SHORTEST_SECRET and s not in MASK)
        # Longest first, since one secret may hold another.
        self._secrets = sorted(usable, key=len, reverse=True)
        ends = {end for s in self._secrets for end in (s[:SHORTEST_SECRET], s[-SHORTEST_SECRET:])}
        self._signs = [json.dumps(end, ensure_ascii=False)[1:-1] for end in ends]

    @classmethod
    def from_environment(cls, env: Mapping[str, str], extra: Iterable[str] = ()) -> "Redactor":
        """Knows the variables whose names say that they are secret, and passwords in URLs."""
        secrets = list(extra)
        for name, value in env.items():
            if _SECRET_NAME.search(name.upper()) and not _POINTER_NAME.search(name.upper()):
                secrets.append(value)
            secrets += _URL_PASSWORD.findall(value)
        return cls(secrets)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
            if "…" in text:
                text = _mask_cut_ends(text, secret)
        return text

    def record(self, record: Model) -> Model:
        """The record itself when it holds no secret, which is found without walking it."""
        if not self._secrets:
            return record
        dumped = record.model_dump_json()
        if not any(sign in dumped for sign in self._signs):
            return record
        return self._model(record)

    def _model(self, record: Model) -> Model:
        changed = {}
        for name, field in type(record).model_fields.items():
            if field.exclude or _is_our_word(field.annotation):
                continue
            value = getattr(record, name)
            if (masked := self._value(value)) != value:
                changed[name] = masked
        return record.model_copy(update=changed) if changed else record

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, BaseModel):
            return self._model(value)
        if isinstance(value, dict):
            return {self._value(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._value, value))
        return value


def _is_our_word(annotation: object) -> bool:
    """A fixed word such as "standard": masking it would make the file unreadable."""
    return get_origin(annotation) is Literal or any(map(_is_our_word, get_args(annotation)))


def _mask_cut_ends(text: str, secret: str) -> str:
    """A reason quotes a reply in part, and the cut may fall inside a secret."""
    pieces = text.split("…")
    for index, piece in enumerate(pieces):
        if index < len(pieces) - 1:
            piece = _mask_start_at_end(piece, secret, MASK)
        if index > 0:
            piece = _mask_start_at_end(piece[::-1], secret[::-1], MASK[::-1])[::-1]
        pieces[index] = piece
    return "…".join(pieces)


def _mask_start_at_end(piece: str, secret: str, mask: str) -> str:
    start = piece.find(secret[:SHORTEST_SECRET], max(0, len(piece) - len(secret)))
    cut_short = start >= 0 and secret.startswith(piece[start:])
    return piece[:start] + mask if cut_short else piece
