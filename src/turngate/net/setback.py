"""One failed attempt at a request, and what can be done about it."""

from dataclasses import dataclass

from turngate.errors import FaultKind

_EXCERPT_CHARACTERS = 300
_DETAIL_CHARACTERS = 4000


@dataclass(eq=False)
class Setback(Exception):
    kind: FaultKind
    message: str
    detail: str | None = None
    retry: bool = False
    rate_limit: bool = False
    # The seconds that the server asked for.
    wait: float | None = None
    # What the request says plays no part (no connection, a bad key), so all others will fail too.
    general: bool = False
    # This request would fail in a new conversation too.
    lasting: bool = False


def excerpt(text: str) -> str:
    """The start of a server's words, on one line."""
    return _shortened(" ".join(text[:_DETAIL_CHARACTERS].split()), _EXCERPT_CHARACTERS)


def full_detail(text: str) -> str | None:
    """More of them, where the excerpt leaves something out."""
    return _shortened(text, _DETAIL_CHARACTERS) if len(text) > _EXCERPT_CHARACTERS else None


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    # Between words: half of an echoed key would get past redaction.
    kept = text[:length]
    return kept[: max(map(kept.rfind, " \n\"'")) + 1] + "…"
