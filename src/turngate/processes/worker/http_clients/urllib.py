"""Hooks the standard library's `urllib.request`."""

from __future__ import annotations

import io
import sys
from typing import Any

from .model_calls import ModelCall, announce
from .wrapping import around, as_http


class _Socket:
    """Lets http.client parse a response that is already in memory."""

    def __init__(self, data: bytes) -> None:
        self.makefile = lambda *_: io.BytesIO(data)


class _TeeFile:
    """Stands in for the file from which http.client reads a response's body."""

    def __init__(self, file: Any, call: ModelCall) -> None:
        self._file, self._call = file, call

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._file, name)
        if name not in ("read", "read1", "readline"):
            return attribute

        def read(*args: Any) -> bytes:
            with self._call.reporting_failure():
                return self._call.received(attribute(*args))

        return read

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._call.end(closed=True)
        self._file.close()


def attach(urllib_request: Any) -> None:
    client = sys.modules["http.client"]

    def parsed(data: bytes) -> Any:
        response = client.HTTPResponse(_Socket(data))
        response.begin()
        return response

    def unchunked(raw: bytes) -> Any:
        try:
            return parsed(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + raw).read()
        except client.IncompleteRead as stopped:
            return stopped.partial

    @around(urllib_request.AbstractHTTPHandler, "do_open")
    def send(original: Any, handler: Any, connection: Any, request: Any, **options: Any) -> Any:
        call = announce(
            request.get_method(),
            request.full_url,
            dict(request.header_items()),
            lambda: request.data,
            # The default is an object whose text differs in each process.
            timeout=request.timeout if isinstance(request.timeout, (int, float)) else None,
            proxy=f"http://{request.host}" if request.has_proxy() or request._tunnel_host else None,
        )
        if call is None:
            return original(handler, connection, request, **options)
        if call.answer:
            response = parsed(as_http(call.answer))
            response.url, response.msg = request.full_url, response.reason
            return response
        with call.reporting_failure():
            response = original(handler, connection, request, **options)
        call.responded(response.status, response.headers, unchunked if response.chunked else bytes)
        response.fp = response.fp and _TeeFile(response.fp, call)
        return response
