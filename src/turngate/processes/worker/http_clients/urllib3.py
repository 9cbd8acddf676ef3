"""Hooks urllib3, and with it `requests`, which sends everything through it."""

from __future__ import annotations

import inspect
import io
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .model_calls import ModelCall, announce
from .wrapping import around


def attach(urllib3: Any) -> None:
    signature = inspect.signature(urllib3.HTTPConnectionPool.urlopen)
    # A retry calls `urlopen` again from inside it, and only the last response reaches the agent.
    thread = threading.local()

    @around(urllib3.HTTPConnectionPool, "urlopen")
    def send(original: Any, pool: Any, *args: Any, **options: Any) -> Any:
        call = None
        if not getattr(thread, "is_sending", False):
            with suppress(Exception):
                call = _announce(pool, signature.bind(pool, *args, **options).arguments)
        if call is None:
            return original(pool, *args, **options)
        preloads = options.get("preload_content", True)
        if answer := call.answer:
            body, headers = io.BytesIO(answer["body"].encode()), answer["headers"]
            return urllib3.HTTPResponse(body, headers, answer["status"], preload_content=preloads)
        thread.is_sending = True
        try:
            with call.reporting_failure():
                response = original(pool, *args, **options)
        finally:
            thread.is_sending = False
        call.responded(response.status, response.headers)
        if preloads:
            call.received(response.data or b"")
            call.end()
        else:
            _tee(response, call)
        return response


def _announce(pool: Any, request: dict[str, Any]) -> ModelCall | None:
    url = request["url"]
    if url.startswith("/"):
        host = f"[{pool.host}]" if ":" in pool.host else pool.host
        is_usual = pool.port in (None, pool.ConnectionCls.default_port)
        url = f"{pool.scheme}://{host}{'' if is_usual else f':{pool.port}'}{url}"
    socks = pool.conn_kw.get("_socks_options")
    return announce(
        request["method"],
        url,
        request.get("headers") or pool.headers,
        lambda: request["body"],
        timeout=request.get("timeout", pool.timeout),
        proxy="socks://{proxy_host}:{proxy_port}".format(**socks) if socks else pool.proxy,
    )


def _tee(response: Any, call: ModelCall) -> None:
    """Passes on what the agent reads. `stream` reads through `read` or `read_chunked`."""

    def read(original: Any, amt: int | None = None, *args: Any, **options: Any) -> Any:
        with call.reporting_failure():
            data = original(amt, *args, **options)
        call.received(data or b"")
        if response.closed and (amt is None or not data):
            call.end()
        return data

    around(response, "read")(read)
    if hasattr(response, "read1"):
        around(response, "read1")(read)

    @around(response, "read_chunked")
    def read_chunked(original: Any, *args: Any, **options: Any) -> Iterator[bytes]:
        with call.reporting_failure():
            yield from map(call.received, original(*args, **options))
        call.end()

    @around(response, "stream")
    def stream(original: Any, *args: Any, **options: Any) -> Iterator[bytes]:
        with call.reporting_failure():
            yield from original(*args, **options)
        call.end()

    @around(response, "close")
    def close(original: Any) -> None:
        call.end(closed=True)
        original()
