"""Names and values as they stand in the messages of tool and gate checks."""

import string
from collections.abc import Iterable
from typing import Any

from turngate.text import json_text

_LONGEST_VALUE = 120
_NAMES_SHOWN = 5
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation.replace('"', "")


def ticked(text: str, limit: int = _LONGEST_VALUE) -> str:
    """One line in backticks. A backtick inside it would end the span early."""
    line = " ".join(text[: limit * 2].split("\n")).replace("`", "'")
    if len(line) <= limit:
        return f"`{line}`"
    # Secrets are redacted later, by their whole value, so no word is cut in two.
    return f"`{line[:limit].rstrip(_WORD_CHARACTERS)}…`"


def shown(value: Any) -> str:
    """As JSON, so that `1` and `"1"` can be told apart."""
    return ticked(json_text(value))


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    text = ", ".join(map(ticked, distinct[:_NAMES_SHOWN]))
    rest = len(distinct) - _NAMES_SHOWN
    return f"{text} and {rest} more" if rest > 0 else text


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
