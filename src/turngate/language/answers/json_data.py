"""Finds the JSON in a reply, and compares it as data."""

import json
import re
from typing import Any

# Each failed attempt may read the whole reply.
_ATTEMPTS = 20


def json_values(text: str) -> list[Any]:
    """The objects and arrays in a text, whether bare, fenced or among prose."""
    values, end, failures = [], 0, 0
    for opening in re.finditer(r"[{\[]", text):
        if opening.start() >= end and failures < _ATTEMPTS:
            try:
                value, end = json.JSONDecoder().raw_decode(text, opening.start())
                values.append(value)
            except json.JSONDecodeError as error:
                # What lies inside broken JSON is not a value of its own.
                end, failures = error.pos, failures + 1
            except (ValueError, RecursionError):
                break
    return values


def same_data(one: Any, other: Any) -> bool:
    """Keys may come in any order, and 1.0 is 1, but `true` is not."""
    pairs = [(one, other)]
    while pairs:
        a, b = pairs.pop()
        if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
            pairs += [(a[key], b[key]) for key in a]
        elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
            pairs += zip(a, b, strict=True)
        elif isinstance(a, dict | list) or a != b or isinstance(a, bool) != isinstance(b, bool):
            return False
    return True
