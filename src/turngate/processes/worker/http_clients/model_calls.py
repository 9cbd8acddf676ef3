"""Tells Turngate of each model request that this process sends, and of its response.

`turngate/observe/server.py` describes the messages. ../startup/fetch.cjs does the same in Node.
Whatever goes wrong here, the request is sent as if nobody were looking.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from . import ADDRESS, STARTED

_PATIENCE_SECONDS = 30


# The names of the cookies that responses have set. A recorded response sets none.
_PROVIDERS_COOKIES: set[str] = set()


def described(
    url: str,
    headers: Mapping[str, str],
    *,
    timeout: object,
    proxy: object,
    patterns: Mapping[str, str],
    env: Mapping[str, str],
) -> tuple[str, dict[str, str]]:
    """A request's address and headers as Turngate compares them, with no credential.

    The timeout and the proxy stand among the headers, since a recorded response tests neither.
    """

    def shown(name: str, value: str) -> str:
        if not re.search(patterns["credential"], name.lower()):
            return value
        scheme, _, secret = value.rpartition(" ")
        if not scheme.isalpha():
            return _stand_in(value, patterns, env)
        return f"{scheme} {_stand_in(secret, patterns, env)}"

    sent = {str(name).lower(): str(value) for name, value in headers.items()}
    cookies = sent.pop("cookie", "").split("; ")
    if own := "; ".join(c for c in cookies if c.partition("=")[0] not in _PROVIDERS_COOKIES):
        sent["cookie"] = own
    sent["timeout"] = str(timeout)
    if proxy:
        sent["proxy"] = re.sub(r"(?<=//).*@", "", str(proxy))
    address = re.sub(r"(?<=[?&])([^=&]+)=([^&]*)", lambda m: f"{m[1]}={shown(m[1], m[2])}", url)
    return address, {name: shown(name, value) for name, value in sent.items()}


def _stand_in(secret: str, patterns: Mapping[str, str], env: Mapping[str, str]) -> str:
    """The variable that holds a credential, whose value may then differ between runs.

    A key from anywhere else counts by its digest, since at a gateway it may choose the model.
    """
    names = (name for name, value in list(env.items()) if secret and value.strip() == secret)
    if name := min(names, default=None):
        return f"${name}"
    if re.match(patterns["short_lived"], secret):
        return "a short-lived token"
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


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
        if "set-cookie" in kept:
            cookies = ", ".join(v for k, v in headers.items() if k.lower() == "set-cookie")
            _PROVIDERS_COOKIES.update(re.findall(r"(?:^|, )([^=;, ]+)=", cookies))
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
        self.patterns = self._ask({"token": token, "started": STARTED})

    def announce(self, url: str, headers: Mapping[str, str], body: str) -> ModelCall:
        request = {"url": url, "headers": headers, "body": body, "left_over": _is_left_over()}
        with self._lock:
            self._requests += 1
            answer = self._ask({"id": self._requests, **request})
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


def _is_left_over() -> bool:
    """Whether an earlier conversation started this task. Only a worker can tell."""
    watching = sys.modules.get("_turngate_worker.frameworks.watching")
    return watching is not None and bool(watching.Activity.is_left_over())


_link: _Link | None = None


def announce(
    method: str, url: object, headers: Any, body: Callable[[], Any], **route: object
) -> ModelCall | None:
    """None for a request that is not a model's, or that cannot be read.

    `route` is its `timeout` and its `proxy`.
    """
    global _link
    if ADDRESS is None or method.upper() != "POST":
        return None
    try:
        if _link is None or _link.process != os.getpid():
            _link = _Link(ADDRESS)
        if not re.search(_link.patterns["endpoint"], str(url)):
            return None
        shown = described(str(url), headers, **route, patterns=_link.patterns, env=os.environ)
        content = body()
        return _link.announce(*shown, content if isinstance(content, str) else content.decode())
    except Exception:
        return None
