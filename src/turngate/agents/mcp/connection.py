"""Holds one session with an MCP server: connects, lists its tools, and calls them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import INVALID_REQUEST, PARSE_ERROR, Implementation, Tool
from msgspec import Struct

from turngate.agents.mcp.results import answered
from turngate.agents.mcp.transport import Transport
from turngate.errors import NoReply, UsageError
from turngate.llm.completion import ToolCall, ToolDefinition
from turngate.suite.agents.mcp import NOT_IN_A_PROVIDERS_NAME, McpServer
from turngate.text import excerpt
from turngate.version import VERSION

# With no handler, Python would print the SDK's warnings, which quote the server unmasked.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())

_CLOSE_SECONDS = 1.2
# A request gives up this long before the turn does, to say what the turn was waiting for.
_BEFORE_DEADLINE_SECONDS = 0.25


class ServedTool(Struct, frozen=True):
    # Suites and results use this name: the server's own, after any prefix.
    name: str
    definition: ToolDefinition
    connection: "Connection"


class Connection:
    """An error that the server answers a call with fails that call. All else raises `NoReply`."""

    def __init__(self, settings: McpServer, label: str, transport: Transport) -> None:
        self._settings, self._transport = settings, transport
        self.label = label
        self.instructions: str | None = None
        self.tools: tuple[ServedTool, ...] = ()
        self._client = Client(
            transport.streams(),
            client_info=Implementation(name="turngate", version=VERSION),
            cache=None,
        )
        self._holder: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()

    async def open(self) -> None:
        """Connects, and lists the tools. `close` must follow, even if this fails."""
        connected: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._holder = asyncio.create_task(self._hold(connected))
        seconds = self._settings.timeout
        deadline = asyncio.get_running_loop().time() + seconds + _BEFORE_DEADLINE_SECONDS
        async with self._asking(f"within {seconds:g} s", deadline):
            await connected
            self.instructions = self._client.instructions
            await self._list_tools()

    async def call(self, call: ToolCall, deadline: float) -> ToolCall:
        name = call.invocation.name.removeprefix(self._settings.prefix)
        async with self._asking(f'the call of "{name}" in time', deadline):
            try:
                return answered(call, await self._client.call_tool(name, call.invocation.args))
            except MCPError as error:
                if not _is_an_answer(error) or self._transport.known_fault():
                    raise
                return call.answered(error=error.message or f"error {error.code}")

    async def after_calls(self, deadline: float) -> None:
        """Lists the tools again, since a call may have changed them.

        The answer also shows that the server outlived the calls.
        """
        async with self._asking("a request for its tools in time", deadline):
            await self._list_tools()

    def require_alive(self) -> None:
        if (fault := self._transport.known_fault()) is not None:
            raise self._named(fault)

    async def close(self) -> None:
        if (holder := self._holder) is None:
            return
        self._closing.set()
        try:
            # A client that is still connecting would never see that it is to close.
            if self.tools:
                await asyncio.wait([holder], timeout=_CLOSE_SECONDS)
        finally:
            holder.cancel()
            await asyncio.wait([holder], timeout=_CLOSE_SECONDS)

    async def _hold(self, connected: asyncio.Future[None]) -> None:
        """Keeps the client open. The SDK must be entered and left in one task of its own."""
        try:
            async with self._client:
                connected.set_result(None)
                await self._closing.wait()
        except Exception as error:
            # Once it is connected, the next request meets the failure.
            if not connected.done():
                connected.set_exception(error)

    async def _list_tools(self) -> None:
        listed: list[Tool] = []
        cursors: list[str | None] = [None]
        while True:
            page = await self._client.list_tools(cursor=cursors[-1])
            listed += page.tools
            if not page.next_cursor:
                break
            if page.next_cursor in cursors:
                raise NoReply("crash", "lists the same page of tools again and again")
            cursors.append(page.next_cursor)
        self.tools = tuple(map(self._served, listed))

    def _served(self, tool: Tool) -> ServedTool:
        name = self._settings.prefix + tool.name
        # OpenAI refuses an object schema that has no `properties`.
        schema = {**tool.input_schema, "properties": tool.input_schema.get("properties") or {}}
        # MCP allows dots and slashes in a tool's name. OpenAI and Anthropic do not.
        offered = NOT_IN_A_PROVIDERS_NAME.sub("_", name)
        return ServedTool(name, ToolDefinition(offered, tool.description, schema), self)

    @asynccontextmanager
    async def _asking(self, awaited: str, deadline: float) -> AsyncIterator[None]:
        """Turns whatever goes wrong with a request into a `NoReply` that names the server."""
        transport = self._transport
        try:
            async with asyncio.timeout_at(deadline - _BEFORE_DEADLINE_SECONDS):
                yield
        except TimeoutError:
            # It is lasting, or a rerun that passes would hide the hang and the call that met it.
            cause, output = f"did not answer {awaited}", transport.last_output()
            fault = NoReply("timeout", cause, output, lasting=True)
            raise self._named(fault) from None
        except Exception as error:
            raise self._named(await self._fault_of(error)) from None

    async def _fault_of(self, error: BaseException) -> NoReply:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, NoReply):
            return error
        if isinstance(error, UsageError):
            return NoReply("outage", f"could not be started: {error}", lasting=True)
        # After this mark pydantic quotes a cut value, and half a secret would escape redaction.
        cause = excerpt(str(error).partition(" [type=")[0] or repr(error))
        if isinstance(error, ConnectionClosedError):
            return await self._transport.explain(f"could not be reached: {cause}", is_lost=True)
        return await self._transport.explain(f"gave no valid answer: {cause}", is_lost=False)

    def _named(self, fault: NoReply) -> NoReply:
        fault.message = f"{self.label} {fault.message}"
        return fault


def _is_an_answer(error: MCPError) -> bool:
    """Says whether the server refused the call. The SDK raises the others for a broken exchange."""
    return type(error) is MCPError and error.code not in (INVALID_REQUEST, PARSE_ERROR)
