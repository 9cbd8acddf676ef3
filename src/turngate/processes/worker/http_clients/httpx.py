"""Hooks httpx and httpx2, on which the providers' SDKs are built."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from .model_calls import ModelCall, announce
from .wrapping import around


class _Tee:
    """Stands in for a response's stream, and passes each chunk on as it comes."""

    def __init__(self, stream: Any, call: ModelCall) -> None:
        self._stream, self._call = stream, call

    def __iter__(self) -> Iterator[bytes]:
        with self._call.reporting_failure():
            yield from map(self._call.received, self._stream)
        self._call.end()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._call.reporting_failure():
            async for chunk in self._stream:
                yield self._call.received(chunk)
        self._call.end()

    def close(self) -> None:
        self._call.end(closed=True)
        self._stream.close()

    async def aclose(self) -> None:
        self._call.end(closed=True)
        await self._stream.aclose()


def _announced(transport: Any, request: Any) -> ModelCall | None:
    pool = getattr(transport, "_pool", None)
    proxy = getattr(pool, "_proxy_url", None)
    return announce(
        request.method,
        request.url,
        request.headers,
        lambda: request.content,
        timeout=request.extensions.get("timeout"),
        proxy=bytes(proxy).decode() if proxy else getattr(pool, "_uds", None),
    )


def attach(httpx: Any) -> None:
    # httpx checks the class of a stream.
    tee = type("Tee", (_Tee, httpx.SyncByteStream, httpx.AsyncByteStream), {})

    def recorded(answer: dict[str, Any]) -> Any:
        stream = httpx.ByteStream(answer["body"].encode())
        return httpx.Response(answer["status"], headers=answer["headers"], stream=stream)

    def watched(response: Any, call: ModelCall) -> Any:
        headers = response.headers

        def decompressed(raw: bytes) -> Any:
            if "content-encoding" not in headers:
                return raw
            return httpx.Response(200, headers=headers, content=raw).content

        call.responded(response.status_code, headers, decompressed)
        response.stream = tee(response.stream, call)
        return response

    @around(httpx.HTTPTransport, "handle_request")
    def send(original: Any, transport: Any, request: Any) -> Any:
        if (call := _announced(transport, request)) is None:
            return original(transport, request)
        if call.answer:
            return recorded(call.answer)
        with call.reporting_failure():
            return watched(original(transport, request), call)

    @around(httpx.AsyncHTTPTransport, "handle_async_request")
    async def send_async(original: Any, transport: Any, request: Any) -> Any:
        if (call := _announced(transport, request)) is None:
            return await original(transport, request)
        if call.answer:
            return recorded(call.answer)
        with call.reporting_failure():
            return watched(await original(transport, request), call)
