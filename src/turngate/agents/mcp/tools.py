"""Joins the tools of a model agent's MCP servers, for the run and for each conversation."""

import asyncio
from collections.abc import Collection, Sequence

from turngate.agents.mcp.connection import Connection, ServedTool
from turngate.agents.mcp.server import Server
from turngate.errors import NoReply, UsageError
from turngate.llm.completion import RequestSetup, ToolCall
from turngate.processes.output import Printed
from turngate.processes.runtime import Runtime
from turngate.suite.agents.mcp import McpServer
from turngate.values import replace


class McpServers:
    def __init__(
        self, settings: Sequence[McpServer], other_tools: Collection[str], runtime: Runtime
    ) -> None:
        """`other_tools` are the names of the tools that the suite itself defines."""
        # A message never names a server by its command or its path, which often hold a key.
        self._servers = [
            Server(each, f"MCP server {number}" if settings[1:] else "the MCP server", runtime)
            for number, each in enumerate(settings, 1)
        ]
        self._other_tools = other_tools

    async def start(self) -> None:
        """Tries a session with each server. Raises `UsageError`."""
        for server in self._servers:
            await server.start()
        try:
            session = await self.open(None)
        except NoReply as fault:
            said = filter(None, (f"agent.tools: {fault.message}", fault.detail))
            raise UsageError("\n\n".join(said)) from None
        # No conversation takes it over, since a `setup` hook must run before its server starts.
        await session.close()

    async def open(self, printed: Printed | None) -> "McpSession":
        """Connects to each server anew, so that no conversation sees what another did."""
        connections = [server.connection(printed) for server in self._servers]
        session = McpSession(connections, self._other_tools)
        try:
            await session.open()
        except BaseException as error:
            await session.close()
            if isinstance(error, NoReply):
                # The servers did start before the first request, so their code is not to blame.
                error.kind, error.lasting = "outage", False
            raise
        return session

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))


class McpSession:
    """The MCP tools of one conversation. A server that fails raises `NoReply`."""

    def __init__(self, connections: Sequence[Connection], other_tools: Collection[str]) -> None:
        self._connections, self._other_tools = connections, other_tools
        self._called: set[Connection] = set()
        # By the names that suites and results use.
        self.tools: dict[str, ServedTool] = {}

    async def open(self) -> None:
        for connection in self._connections:
            await connection.open()
            if not connection.tools:
                raise NoReply("crash", f"{connection.label} lists no tools")
        self._join_tools()

    def added_to(self, setup: RequestSetup) -> RequestSetup:
        """Adds the servers' instructions and tools after the agent's own."""
        texts = (setup.instructions, *(each.instructions for each in self._connections))
        return replace(
            setup,
            instructions="\n\n".join(filter(None, texts)) or None,
            tools=(*setup.tools, *(tool.definition for tool in self.tools.values())),
        )

    def with_own_name(self, call: ToolCall) -> ToolCall:
        """Undoes the spelling that the provider needs, so that checks see the tool's real name."""
        for tool in self.tools.values():
            if tool.definition.name == call.invocation.name:
                return _renamed(call, tool.name)
        return call

    def with_offered_name(self, call: ToolCall) -> ToolCall:
        """Spells an earlier call for the provider, which checks the names in a history too."""
        tool = self.tools.get(call.invocation.name)
        return _renamed(call, tool.definition.name) if tool else call

    async def call(self, call: ToolCall, deadline: float) -> ToolCall:
        connection = self.tools[call.invocation.name].connection
        self._called.add(connection)
        return await connection.call(call, deadline)

    async def after_calls(self, deadline: float) -> None:
        while self._called:
            await self._called.pop().after_calls(deadline)
        self._join_tools()

    def require_alive(self) -> None:
        for connection in self._connections:
            connection.require_alive()

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections))

    def _join_tools(self) -> None:
        owners = dict.fromkeys(self._other_tools, "the suite")
        self.tools = {}
        for connection in self._connections:
            own: set[str] = set()
            for tool in connection.tools:
                for name in {tool.name, tool.definition.name}:
                    if name in own:
                        raise NoReply("crash", f'{connection.label} has two tools named "{name}"')
                    if name in owners:
                        both = f'{owners[name]} and {connection.label} both have a tool "{name}"'
                        raise NoReply("crash", f"{both}; give the server a `prefix`")
                    own.add(name)
                self.tools[tool.name] = tool
            owners |= dict.fromkeys(own, connection.label)


def _renamed(call: ToolCall, name: str) -> ToolCall:
    return ToolCall(call.id, call.invocation.model_copy(update={"name": name}))
