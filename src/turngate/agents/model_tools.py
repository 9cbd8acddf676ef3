"""Describes a model agent's tools to the model, and answers its calls."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct, field

from turngate.agents.protocol import Conversation
from turngate.errors import NoReply, UsageError
from turngate.llm.completion import ToolCall, ToolDefinition
from turngate.mocks.entries import EntryPicker
from turngate.processes.runtime import Runtime
from turngate.processes.worker.wire import Oversized
from turngate.processes.workers import WorkerPool
from turngate.suite.agents.model import ModelAgent, Tool

if TYPE_CHECKING:
    from turngate.agents.mcp.tools import McpServers, McpSession
    from turngate.mocks.conversation import ConversationMocks

_NO_PARAMETERS = {"type": "object", "properties": {}}


class ToolSession(Struct, frozen=True):
    """What one conversation has of its own to answer calls with."""

    mcp: "McpSession | None"
    mocks: "ConversationMocks | None"
    results: EntryPicker = field(default_factory=EntryPicker)


class ModelTools:
    """Answers calls with mocks, scripted results, functions or MCP servers."""

    def __init__(self, settings: ModelAgent, runtime: Runtime) -> None:
        tools = settings.own_tools
        self._tools = {tool.name: tool for tool in tools}
        self._workers = WorkerPool(runtime, size=runtime.concurrency)
        # Loading the suite cannot see names that become equal once `${VAR}` is filled in.
        for tool in tools:
            if self._tools[tool.name] is not tool:
                raise UsageError(f'agent.tools: two tools are named "{tool.name}"')
        self._servers = _mcp_servers(settings, runtime) if settings.mcp_servers else None

    async def start(self) -> tuple[ToolDefinition, ...]:
        """Tries the MCP servers, and describes the suite's own tools. Raises `UsageError`."""
        if self._servers is not None:
            await self._servers.start()
        return tuple([await self._definition(tool) for tool in self._tools.values()])

    async def open(self, conversation: Conversation) -> ToolSession:
        """Connects the conversation to the MCP servers, if there are any. Raises `NoReply`."""
        mcp = None if self._servers is None else await self._servers.open(conversation.printed)
        if conversation.mocks is not None:
            conversation.mocks.inventory.guarded.update(self._tools, mcp.tools if mcp else ())
        return ToolSession(mcp, conversation.mocks)

    async def answer(
        self, calls: Sequence[ToolCall], session: ToolSession, deadline: float
    ) -> list[ToolCall]:
        """Runs the calls at once.

        An outage raises `NoReply`; any other failure is the call's `error`.
        """
        tasks = [asyncio.create_task(self._answer(call, session, deadline)) for call in calls]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        parts = self._workers, self._servers
        await asyncio.gather(*(part.close() for part in parts if part is not None))

    async def _definition(self, tool: Tool) -> ToolDefinition:
        """Describes a tool.

        What the suite leaves out comes from the function's docstring and annotations.
        """
        found = {}
        if tool.function:
            # An outage during the import is raised again when the function is called.
            with suppress(NoReply):
                found = await self._workers.load("function", tool.function)
        description = found.get("description") if tool.description is None else tool.description
        parameters = found.get("parameters") if tool.parameters is None else tool.parameters
        return ToolDefinition(tool.name, description, parameters or _NO_PARAMETERS)

    async def _answer(self, call: ToolCall, session: ToolSession, deadline: float) -> ToolCall:
        name, args = call.invocation.name, call.invocation.args
        tool, mcp = self._tools.get(name), session.mcp
        if tool is None and not (mcp and name in mcp.tools):
            return call.answered(error=f'there is no tool named "{name}"')
        if call.invocation.malformed_args is not None:
            return call.answered(error="the arguments are not a valid JSON object")
        if session.mocks is not None:
            is_scripted = tool is not None and (
                tool.function is None or session.results.would_answer(name, tool.results, args)
            )
            if (mock := session.mocks.answer(name, args, harmless=is_scripted)) is not None:
                return call.answered(mock.result, mock.error)
        if tool is None:
            assert mcp is not None
            return await mcp.call(call, deadline)
        scripted = session.results.pick(name, tool.results, args)
        if scripted is not None and not scripted.run:
            return call.answered(scripted.result, scripted.error)
        if tool.function:
            return await self._call_function(tool.function, call)
        if tool.results and tool.result is None:
            return call.answered(error="the tool has no result for these arguments")
        return call.answered(tool.result)

    async def _call_function(self, reference: str, call: ToolCall) -> ToolCall:
        try:
            await self._workers.load("function", reference)
            async with self._workers.borrowed() as worker:
                result = await worker.run("call", reference=reference, args=call.invocation.args)
        except Oversized:
            return call.answered(error="the result is too large to read")
        except NoReply as fault:
            if fault.kind == "crash":
                return call.answered(error=fault.message)
            message = f'the tool "{call.invocation.name}" could not answer: {fault.message}'
            raise NoReply(fault.kind, message, fault.detail, lasting=fault.lasting) from None
        return call.answered(result)


def _mcp_servers(settings: ModelAgent, runtime: Runtime) -> "McpServers":
    """Imports the SDK, which takes most of a second."""
    try:
        from turngate.agents.mcp.tools import McpServers
    except ImportError as error:
        # Any version satisfies our requirement, so that pip never upgrades a project's own.
        raise UsageError(
            f"agent.tools: MCP servers need version 2.4 or later of the mcp package ({error})."
            " Upgrade it, or install Turngate apart from your project, with pipx or `uv tool`"
        ) from None
    return McpServers(settings.mcp_servers, [tool.name for tool in settings.own_tools], runtime)
