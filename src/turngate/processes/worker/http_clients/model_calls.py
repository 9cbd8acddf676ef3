"""Tells Turngate of each model request that this process sends, and of its response.

`turngate/observe/server.py` describes the messages. ../startup/fetch.cjs does the same in Node.
Whatever goes wrong here, the request is sent as if nobody were looking.
"""

from __future__ import annotations

import json
import os
import re
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from . import ADDRESS, STARTED

_PATIENCE_SECONDS = 30


def without_credentials(
    url: str,
    headers: Iterable[tuple[str, str]],
    credential: re.Pattern[str],
    env: Mapping[str, str],
) -> tuple[str, dict[str, str]]:
    """Replaces each credential with the name of the variable that it came from.

    A key may then differ between runs, but code that sends another variable's key has changed.
    """

    def shown(name: str, value: str) -> str:
        if not credential.search(name.lower()):
            return value
        scheme, _, secret = value.rpartition(" ")
        if not scheme.isalpha():
            return f"${_variable_with(value, env)}"
        return f"{scheme} ${_variable_with(secret, env)}"

    address = re.sub(r"(?<=[?&])([^=&]+)=([^&]*)", lambda m: f"{m[1]}={shown(m[1], m[2])}", url)
    return address, {name.lower(): shown(name, value) for name, value in headers}


def _variable_with(secret: str, env: Mapping[str, str]) -> str:
    names = (name for name, value in list(env.items()) if secret and value.strip() == secret)
    return min(names, default="")


class ModelCall:
    """One request that Turngate knows of."""

    def __init__(self, link: _Link, number: int, answer: dict[str, Any] | None) -> None:
        self._link, self._number = link, number
        # The `status`, `headers` and `body` to answer with. None: the request is sent live.
        self.answer = answer
        self._head: dict[str, Any] | None = None
        self._decode: Callable[[bytes], bytes] = bytes
        self._chunks: list[bytes] = []
        self._has_ended = False

    def responded(
        self, status: int, headers: Any, decode: Callable[[bytes], bytes] = bytes
    ) -> None:
        """`decode` undoes the compression or framing of the chunks that follow."""
        kept = {name.lower(): value for name, value in headers.items()}
        self._head, self._decode = {"status": status, "headers": kept}, decode

    @contextmanager
    def reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.end(error)
            raise

    def received(self, chunk: bytes) -> bytes:
        self._chunks.append(bytes(chunk))
        return chunk

    def end(self, error: BaseException | None = None, *, closed: bool = False) -> None:
        """Reports as much of the response as the agent has read, or read before it `closed` it."""
        if self._has_ended:
            return
        self._has_ended = True
        message: dict[str, Any] = {"id": self._number, **(self._head or {})}
        # A cancellation is the agent's own choice, and no failure of the request.
        if isinstance(error, Exception):
            message["failure"] = type(error).__name__
        message["closed"] = closed or error is not None
        with suppress(Exception):
            message["body"] = self._decode(b"".join(self._chunks)).decode()
        with suppress(OSError):
            self._link.tell(message)


class _Link:
    def __init__(self, address: str) -> None:
        port, token = address.split()
        self.process = os.getpid()
        # A response can be closed by the garbage collector, while this thread holds the lock.
        self._lock = threading.RLock()
        self._socket = socket.create_connection(("127.0.0.1", int(port)), _PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._answers = self._socket.makefile("rb")
        self._requests = 0
        patterns = self._ask({"token": token, "started": STARTED})
        self._endpoint = re.compile(patterns["endpoint"])
        self._credential = re.compile(patterns["credential"])

    def announce(
        self, url: str, headers: Iterable[tuple[str, str]], body: Callable[[], Any]
    ) -> ModelCall | None:
        if not self._endpoint.search(url):
            return None
        url, shown = without_credentials(url, headers, self._credential, os.environ)
        content = body()
        text = content if isinstance(content, str) else content.decode()
        with self._lock:
            self._requests += 1
            answer = self._ask({"id": self._requests, "url": url, "headers": shown, "body": text})
            return ModelCall(self, self._requests, answer)

    def tell(self, message: dict[str, Any]) -> None:
        with self._lock:
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def _ask(self, message: dict[str, Any]) -> Any:
        try:
            self.tell(message)
            return json.loads(self._answers.readline())
        except BaseException:
            # The answer may still come, and would be taken for the next request's.
            self._answers.close()
            self._socket.close()
            raise


_link: _Link | None = None


def announce(
    method: str, url: object, headers: Any, body: Callable[[], Any], timeout: object
) -> ModelCall | None:
    """None for a request that is not a model's, or that cannot be read."""
    global _link
    if ADDRESS is None or method.upper() != "POST":
        return None
    try:
        if _link is None or _link.process != os.getpid():
            _link = _Link(ADDRESS)
        # A recorded response comes at once, so a shorter time limit must count as a change.
        pairs = [*((str(k), str(v)) for k, v in headers.items()), ("timeout", str(timeout))]
        return _link.announce(str(url), pairs, body)
    except Exception:
        return None
