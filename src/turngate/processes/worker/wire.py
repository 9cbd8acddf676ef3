"""Turns whatever user code returned into JSON data, within a budget, to send to Turngate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

# Starts each answer. A wrapper script or `sitecustomize` can print before the worker is running.
MARK = b"\x1eturngate "

REPLY_KEYS = (
    *("text", "tool_calls", "asks", "usage"),
    *("messages", "output", "document", "retrieval_context", "stop_reason", "interim_messages"),
    *("agent", "model"),
)

# The `error` of a call that has no result when the reply is given.
WAITING = "waiting for approval"
UNFINISHED = "it did not finish"

MAX_DEPTH = 100
# Python refuses to print or read integers of more than 4,300 digits.
_MAX_INTEGER_BITS = 14_000
# What a value costs besides its text, so that millions of tiny ones run out of budget quickly.
_VALUE_COST = 8


class Oversized(Exception):
    """An answer is too large to send or read. Its process can still be used."""


def printed(value: object) -> str:
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def attribute(value: object, name: str) -> Any:
    """Reads an attribute, or gives None if it is missing or its property raises."""
    try:
        return getattr(value, name, None)
    except Exception:
        return None


class Flattener:
    def __init__(self, budget: int) -> None:
        self._left = budget
        self._open: set[int] = set()

    def flatten(self, value: Any) -> Any:
        self._spend(_VALUE_COST)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            self._spend(len(value))
            return value
        if isinstance(value, int):
            bits = value.bit_length()
            return int(value) if bits <= _MAX_INTEGER_BITS else f"<integer of {bits} bits>"
        if isinstance(value, float):
            if math.isfinite(value):
                return float(value)
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        if id(value) in self._open:
            return "<cycle>"
        if len(self._open) >= MAX_DEPTH:
            return "<nested too deeply>"
        self._open.add(id(value))
        try:
            return self._compound(value)
        except Oversized:
            raise
        except Exception:
            return self.flatten(printed(value))
        finally:
            self._open.discard(id(value))

    def _compound(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self._key(key): self.flatten(item) for key, item in list(value.items())}
        if isinstance(value, (list, tuple)):
            return [self.flatten(item) for item in value]
        if isinstance(value, (set, frozenset)):
            # It is sorted, since a set's order differs from one process to the next.
            return sorted((self.flatten(item) for item in value), key=repr)
        return self.flatten(simplified(value))

    def _key(self, key: object) -> str:
        text = key if isinstance(key, str) else printed(key)
        self._spend(len(text))
        return text

    def _spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise Oversized


def simplified(value: Any) -> Any:
    """Converts an object one level towards plain data, or to text if it has no better form."""
    kind = type(value)
    if isinstance(value, (bytes, bytearray)):
        return value.decode("utf-8", "replace")
    if hasattr(kind, "model_dump"):
        return value.model_dump()
    if hasattr(kind, "__fields__") and hasattr(kind, "dict"):
        return value.dict()
    if hasattr(kind, "__dataclass_fields__"):
        return {name: attribute(value, name) for name in kind.__dataclass_fields__}
    # A database's row.
    if hasattr(kind, "_asdict"):
        return value._asdict()
    if kind.__module__ == "sqlite3" and kind.__name__ == "Row":
        return dict(value)
    if hasattr(kind, "__members__"):
        return value.value
    if hasattr(kind, "tolist"):
        return value.tolist()
    if hasattr(kind, "isoformat"):
        return value.isoformat()
    if kind.__name__ == "Decimal":
        return int(value) if value.is_finite() and value == int(value) else float(value)
    # The default text holds an address, which would differ in every run.
    if not any({"__repr__", "__str__"} & vars(base).keys() for base in kind.__mro__[:-1]):
        return f"<{kind.__name__}>"
    return printed(value)
