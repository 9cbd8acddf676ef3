"""Turns whatever user code produced into text and values that JSON in UTF-8 can hold."""

import math
from collections.abc import Mapping
from typing import Any

from turngate import limits

# Python and most JSON readers refuse integers of more than 4,300 digits.
_LARGEST_INTEGER_BITS = 14_000


def storable_text(text: str) -> str:
    """Joins surrogate pairs and replaces lone halves, which UTF-8 cannot encode."""
    if type(text) is str and text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable_value(value: object, depth: int = 0) -> Any:
    """Returns the value, with a text in place of each part that JSON cannot hold."""
    if isinstance(value, str):
        return storable_text(value)
    if value is None or isinstance(value, int | float):
        return _storable_number(value)
    if depth >= limits.NESTING_DEPTH:
        return f"<nested deeper than {limits.NESTING_DEPTH} levels>"
    if isinstance(value, Mapping):
        return {
            storable_text(str(key)): storable_value(item, depth + 1) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [storable_value(item, depth + 1) for item in value]
    return storable_text(repr(value))


def _storable_number(number: float | None) -> float | str | None:
    if isinstance(number, float) and not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
    if isinstance(number, int) and number.bit_length() > _LARGEST_INTEGER_BITS:
        return f"<an integer of {number.bit_length():,} bits>"
    return number
