"""One failed attempt at a request, and what can be done about it."""

from dataclasses import dataclass

from turngate.errors import FaultKind
from turngate.text import shorten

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


def full_detail(text: str) -> str | None:
    """More of a server's words, where their excerpt leaves something out."""
    return shorten(text, _DETAIL_CHARACTERS) if len(text) > _EXCERPT_CHARACTERS else None
