"""Hooks aiohttp, which LiteLLM and Google's SDK use where it is installed."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from typing import Any

from .model_calls import ModelCall, announce
from .wrapping import around, as_http


def _usual_proxy(aiohttp: Any, session: Any, url: Any) -> Any:
    proxy = getattr(session, "_default_proxy", None)
    if proxy is None and session.trust_env:
        with suppress(LookupError):
            proxy, _ = aiohttp.helpers.get_env_proxy_for_url(url)
    return proxy


def attach(aiohttp: Any) -> None:
    asyncio = sys.modules["asyncio"]
    # Calls are kept by the id of their response's stream, which takes no new attributes.
    calls: dict[int, ModelCall] = {}

    @around(aiohttp.StreamReader, "feed_data")
    def feed_data(original: Any, stream: Any, data: bytes, *args: Any) -> Any:
        if call := calls.get(id(stream)):
            call.received(data)
        return original(stream, data, *args)

    @around(aiohttp.StreamReader, "set_exception")
    def set_exception(original: Any, stream: Any, error: Any, *args: Any) -> Any:
        if call := calls.pop(id(stream), None):
            # Releasing a response that has not ended sets this very class.
            call.end(None if type(error) is aiohttp.ClientConnectionError else error, closed=True)
        return original(stream, error, *args)

    async def recorded(original: Any, answer: dict[str, Any], check_status: Any) -> Any:
        """Serves a recorded response on loopback, since aiohttp can only read a connection."""

        async def serve(reader: Any, writer: Any) -> None:
            await reader.readuntil(b"\r\n\r\n")
            writer.write(as_http(answer))
            writer.close()

        server = await asyncio.start_server(serve, "127.0.0.1", 0)
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            async with aiohttp.ClientSession(read_bufsize=2**30) as session:
                response = await original(session, "GET", url, raise_for_status=check_status)
                await response.content.wait_eof()
                return response
        finally:
            server.close()

    @around(aiohttp.ClientSession, "_request")
    async def send(
        original: Any, session: Any, method: str, str_or_url: Any, **options: Any
    ) -> Any:
        call = None
        with suppress(Exception):
            url = session._build_url(str_or_url).extend_query(options.get("params") or {})
            headers = {**session.headers, **dict(options.get("headers") or {})}
            timeout = options.get("timeout", session.timeout)

            def body() -> Any:
                return options.get("data") or json.dumps(options["json"])

            proxy = options.get("proxy") or _usual_proxy(aiohttp, session, url)
            call = announce(method, url, headers, body, timeout=timeout, proxy=proxy)
        if call is None:
            return await original(session, method, str_or_url, **options)
        if call.answer:
            return await recorded(original, call.answer, options.get("raise_for_status"))
        with call.reporting_failure():
            response = await original(session, method, str_or_url, **options)
        call.responded(response.status, response.headers)
        stream = response.content
        call.received(b"".join(getattr(stream, "_buffer", ())))
        calls[id(stream)] = call

        def ended() -> None:
            calls.pop(id(stream), None)
            call.end()

        stream.on_eof(ended)
        return response
