"""Wraps a client's methods, and writes a recorded response as HTTP, for the hooks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a method with a function, which gets the original as its first argument."""

    def replace(function: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(*args: Any, **kwargs: Any) -> Any:
            return function(original, *args, **kwargs)

        setattr(owner, name, method)

    return replace


def as_http(answer: dict[str, Any]) -> bytes:
    body: bytes = answer["body"].encode()
    headers = {**answer["headers"], "content-length": len(body), "connection": "close"}
    lines = [f"HTTP/1.1 {answer['status']} Recorded", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + body
