"""Finds the JSON objects in a model's answer. A repair may mend their syntax, never a verdict."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# A verdict comes last, and the search for it is quadratic at worst.
_SEARCHED_CHARACTERS = 100_000
_MOST_OBJECTS = 200
_QUOTES = "\"'“”"
_OBJECT_START = re.compile(rf"\{{\s*+[{_QUOTES}]?[\w -]++[{_QUOTES}]?\s*+:")
_WRITTEN = re.compile(
    rf"[{{,\n{_QUOTES}]\s*+(score|kind|verdict)[{_QUOTES}]?\s*+:"
    rf"\s*+[{_QUOTES}]?((?:(?!//)[^,}}\n{_QUOTES}])*+)",
    re.IGNORECASE,
)


class Unreadable(Exception):
    """The message says what is wrong with the answer."""


def objects_with(keys: tuple[str, ...], answer: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The outermost objects that have one of the keys, each with its source.

    They are repaired one by one: given the whole answer, json_repair lets the last one win.
    """
    text = answer[-_SEARCHED_CHARACTERS:]
    position = 0
    for _ in range(_MOST_OBJECTS):
        if (match := _OBJECT_START.search(text, position)) is None:
            return
        start, position = match.span()
        try:
            parsed, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            repaired = False
        except (ValueError, RecursionError):
            end = _closing(text, start)
            parsed, repaired = _repair(text[start:end]), True
        fields = {key.lower(): value for key, value in parsed.items()}
        if any(key in fields for key in keys):
            position = end
            if not repaired or _as_written(text[start:end], fields):
                yield text[start:end], fields
    raise Unreadable("it holds too many JSON objects")


def _closing(text: str, start: int) -> int:
    depth = 0
    for bracket in re.finditer(r"[][{}]", text[start:]):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            return start + bracket.end()
    raise Unreadable("its JSON is cut off")


def _repair(source: str) -> dict[str, Any]:
    import json_repair

    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json_repair.loads(source), dict):
            return parsed
    raise Unreadable("its JSON is broken")


def _as_written(source: str, fields: dict[str, Any]) -> bool:
    """No deciding value was made up, cut short, dropped or lifted out of a quotation."""
    listed = fields.get("items")
    items = [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []
    read = [
        (key, _plain(holder[key]))
        for holder in (fields, *items)
        for key in ("score", "kind", "verdict")
        if key in holder
    ]
    written = [(key.lower(), _plain(value)) for key, value in _WRITTEN.findall(source)]
    return len(_OBJECT_START.findall(source)) == 1 + len(items) and sorted(read) == sorted(written)


def _plain(value: object) -> str:
    with suppress(ValueError):
        value = float(str(value))
    return str(value).strip().lower()
