"""Listens on loopback to the hooks in an agent's processes, which are in `processes/worker/`.

A hook sends lines of JSON:

- First `token`, which names its process, and when that `started`. The answer is `tap.PATTERNS`.
- Before a request, its `id`, `url`, `headers` and `body`, and whether its task is `left_over` from
  an earlier conversation. The answer is null if it is to be sent, or else the `status`, `headers`
  and `body` of the response to give instead.
- After a live request, its `id` with the response's `status`, `headers` and `body`, any `failure`,
  and whether the sender `closed` it before its end. This has no answer.
"""

import asyncio
import json
import socket
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import asdict

from turngate.limits import WIRE_MESSAGE_BYTES
from turngate.observe.recordings import RawResponse
from turngate.observe.traffic import ModelCall, Traffic
from turngate.processes.tap import PATTERNS, Tap


class Observer:
    """Opens its port when the first process is about to start."""

    def __init__(self) -> None:
        self._taps: WeakValueDictionary[str, Tap] = WeakValueDictionary()
        self._server: asyncio.Task[asyncio.Server] | None = None
        self._port = 0
        self._hooks: dict[asyncio.StreamWriter, asyncio.Task[Any] | None] = {}

    def new_tap(self) -> Tap:
        if self._server is None:
            listening = socket.create_server(("127.0.0.1", 0))
            self._port = listening.getsockname()[1]
            # Escaping can make a body several times as long.
            starting = asyncio.start_server(
                self._serve, sock=listening, limit=8 * WIRE_MESSAGE_BYTES
            )
            self._server = asyncio.create_task(starting)
        tap = Tap(self._port)
        self._taps[tap.token] = tap
        return tap

    async def close(self) -> None:
        if self._server is not None:
            (await self._server).close()
        for writer in self._hooks:
            writer.transport.abort()
        await asyncio.gather(*filter(None, self._hooks.values()), return_exceptions=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._hooks[writer] = asyncio.current_task()
        under_way: dict[int, ModelCall] = {}
        try:
            # The process has ended, or what connected is no hook of ours.
            with suppress(OSError, ValueError, LookupError, TypeError):
                await self._answer(reader, writer, under_way)
        finally:
            del self._hooks[writer]
            writer.close()
            for call in under_way.values():
                call.end(None)

    async def _answer(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        under_way: dict[int, ModelCall],
    ) -> None:
        hello = json.loads(await reader.readline())
        tap = self._taps[hello["token"]]
        _send(writer, PATTERNS)
        async for line in reader:
            message = json.loads(line)
            if "url" not in message:
                if call := under_way.pop(message["id"], None):
                    _end(call, message)
                continue
            answer = None
            if isinstance(traffic := tap.listener, Traffic):
                request = message["url"], message["headers"], message["body"]
                call = traffic.announce(*request, process_start=hello["started"])
                call.is_left_over = bool(message.get("left_over"))
                if (answer := call.raw_response) is None:
                    under_way[message["id"]] = call
            _send(writer, answer and asdict(answer))


def _send(writer: asyncio.StreamWriter, message: object) -> None:
    writer.write(json.dumps(message).encode() + b"\n")


def _end(call: ModelCall, message: dict[str, Any]) -> None:
    call.failure, call.was_closed = message.get("failure"), bool(message.get("closed"))
    has_response = "status" in message and "body" in message
    call.end(
        RawResponse(message["status"], message["headers"], message["body"])
        if has_response
        else None
    )
