"""Receives OTLP over HTTP, on loopback only."""

import asyncio
import json
import logging
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from turngate import limits
from turngate.observe.traces.inbox import Inbox
from turngate.observe.traces.otlp import InvalidExport, Span, spans_in_json, spans_in_protobuf

HOST = "127.0.0.1"

# What an exporter's mistakes make aiohttp log would land in the middle of a report.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
# Suites of one run that name the same port share its receiver.
_ON_PORT: dict[tuple[asyncio.AbstractEventLoop, int], "Receiver"] = {}


class Receiver:
    def __init__(self) -> None:
        self.inbox = Inbox()
        self.port = 0
        self._users = 0
        app = web.Application(client_max_size=limits.TRACE_EXPORT_BYTES)
        app.router.add_post("/v1/{signal:metrics|logs}", self._discard)
        # An exporter that is handed the base address in code posts to `/`.
        app.router.add_post("/{path:.*}", self._export)
        self._server = web.AppRunner(app, access_log=None, logger=_SILENT, shutdown_timeout=0.1)

    @classmethod
    async def on(cls, port: int) -> "Receiver":
        """Returns the receiver on a port, or on any free one for port 0. Raises `OSError`."""
        loop = asyncio.get_running_loop()
        if (receiver := _ON_PORT.get((loop, port))) is None:
            receiver = cls()
            await receiver._listen(port)
            _ON_PORT[loop, receiver.port] = receiver
        receiver._users += 1
        return receiver

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Extends `env` so that a process exports all of its spans here, without delay."""
        return {
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
            "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content",
            # Past these, an SDK drops spans and attributes without a word.
            "OTEL_BSP_MAX_QUEUE_SIZE": "65536",
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "65536",
            **env,
            **_past_any_proxy(env),
            "OTEL_EXPORTER_OTLP_ENDPOINT": self.address,
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{self.address}/v1/traces",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
            "OTEL_TRACES_EXPORTER": "otlp",
            "OTEL_TRACES_SAMPLER": "always_on",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
        }

    async def close(self) -> None:
        self._users -= 1
        if not self._users:
            del _ON_PORT[asyncio.get_running_loop(), self.port]
            await self._server.cleanup()

    async def _listen(self, port: int) -> None:
        # This imports protobuf now, so that the first export does not stall running conversations.
        spans_in_protobuf(b"")
        await self._server.setup()
        try:
            await web.TCPSite(self._server, HOST, port).start()
        except OSError:
            await self._server.cleanup()
            raise
        self.port = self._server.addresses[0][1]
        if port:
            # For Node.js, `localhost` may be this alone.
            with suppress(OSError):
                await web.TCPSite(self._server, "::1", port).start()

    async def _discard(self, request: web.Request) -> web.Response:
        return _accepted(request)

    async def _export(self, request: web.Request) -> web.Response:
        data = None
        try:
            # aiohttp unpacks gzip, and holds the unpacked size to the limit.
            data = await request.read()
            self.inbox.deliver(_spans(data, request.content_type), len(data))
            return _accepted(request)
        except web.HTTPRequestEntityTooLarge:
            status = 413
            cause = (
                f"it has more than {limits.TRACE_EXPORT_BYTES // limits.MIB} MiB;"
                " lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE"
            )
        except web.RequestPayloadError:
            status, cause = 400, "it is cut off, or cannot be unpacked; send it plain or in gzip"
        except InvalidExport as error:
            status, cause = 400, str(error)
        self.inbox.turn_away(cause, data)
        return web.Response(status=status, text=cause)


def _past_any_proxy(env: Mapping[str, str]) -> dict[str, str]:
    direct = env.get("no_proxy") or env.get("NO_PROXY")
    if direct == "*" or not any(name.lower() in ("http_proxy", "all_proxy") for name in env):
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{HOST},{direct}" if direct else HOST)


def _spans(data: bytes, content_type: str) -> list[Span]:
    if "json" not in content_type:
        return spans_in_protobuf(data)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise InvalidExport("it is not valid JSON") from None
    return spans_in_json(document)


def _accepted(request: web.Request) -> web.Response:
    if "json" in request.content_type:
        return web.json_response({})
    return web.Response(content_type="application/x-protobuf")
