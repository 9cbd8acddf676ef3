"""Describes a model agent's tools to the model, and answers its calls."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from turngate.checks.tools.matchers import args_match
from turngate.errors import NoReply, UsageError
from turngate.llm.completion import ToolCall, ToolDefinition
from turngate.patterns import PatternTimeout
from turngate.processes.runtime import Runtime
from turngate.processes.worker.wire import Oversized
from turngate.processes.workers import WorkerPool
from turngate.suite.agents.model import Tool

_NO_PARAMETERS = {"type": "object", "properties": {}}


class ModelTools:
    """Answers calls with scripted results or functions. Only a function starts a process."""

    def __init__(self, tools: Sequence[Tool], runtime: Runtime) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._workers = WorkerPool(runtime, size=runtime.concurrency)
        # Loading the suite cannot see names that become equal once `${VAR}` is filled in.
        for tool in tools:
            if self._tools[tool.name] is not tool:
                raise UsageError(f'agent.tools: two tools are named "{tool.name}"')

    async def definitions(self) -> tuple[ToolDefinition, ...]:
        """Describes each tool. Raises `UsageError` for a function that cannot be imported."""
        return tuple([await self._definition(tool) for tool in self._tools.values()])

    async def answer(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Runs the calls at once.

        An outage raises `NoReply`; any other failure is the call's `error`.
        """
        tasks = [asyncio.create_task(self._answer(call)) for call in calls]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        await self._workers.close()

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

    async def _answer(self, call: ToolCall) -> ToolCall:
        name, args = call.invocation.name, call.invocation.args
        tool = self._tools.get(name)
        if tool is None:
            return call.answered(error=f'there is no tool named "{name}"')
        if call.invocation.malformed_args is not None:
            return call.answered(error="the arguments are not a valid JSON object")
        try:
            scripted = next((each for each in tool.results if args_match(each.args, args)), None)
        except PatternTimeout as error:
            message = f'the `results` of the tool "{name}": {error}'
            raise NoReply("outage", message, lasting=True) from None
        if scripted is not None:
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
