"""A model agent's tools: what the model is offered, and what answers its calls."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from turngate.checks.tools.matchers import args_match
from turngate.errors import NoReply, UsageError
from turngate.llm.completion import ToolCall, ToolOffer
from turngate.patterns import PatternTimeout
from turngate.processes.runtime import Runtime
from turngate.results.transcript import ToolInvocation
from turngate.suite.agent_settings import ModelAgent, ScriptedResult, Tool

if TYPE_CHECKING:
    from turngate.agents.functions import UserFunctions

_NO_PARAMETERS = {"type": "object", "properties": {}}


def invocation(call: ToolCall, result: Any = None, error: str | None = None) -> ToolInvocation:
    return ToolInvocation(
        name=call.name,
        args=call.args,
        result=result,
        error=error,
        malformed_args=call.malformed_args,
    )


def _scripted(tool: Tool, call: ToolCall) -> ScriptedResult | None:
    try:
        return next((each for each in tool.results if args_match(each.args, call.args)), None)
    except PatternTimeout as error:
        message = f'the `results` of the tool "{tool.name}": {error}'
        raise NoReply("outage", message, lasting=True) from None


class Toolbox:
    def __init__(self, settings: ModelAgent, runtime: Runtime) -> None:
        self._listed = settings.tools
        self._tools = {tool.name: tool for tool in settings.tools}
        self._functions: UserFunctions | None = None
        if any(tool.function for tool in settings.tools):
            from turngate.agents import functions

            self._functions = functions.UserFunctions(runtime)

    async def offers(self) -> tuple[ToolOffer, ...]:
        """Raises `UsageError`."""
        for tool in self._listed:
            if self._tools[tool.name] is not tool:
                raise UsageError(f'agent.tools: two tools are named "{tool.name}"')
            if tool.function and tool.result is not None:
                cause = "has both `function` and `result`; use `results` to script some calls"
                raise UsageError(f'agent.tools: "{tool.name}" {cause}')
        return tuple([await self._offer(tool) for tool in self._listed])

    async def answer(self, calls: Sequence[ToolCall]) -> list[ToolInvocation]:
        """Raises `NoReply` for an outage in a function. Any other failure is the call's own."""
        if self._functions is None or len(calls) == 1:
            return [await self._answer(call) for call in calls]
        tasks = [asyncio.ensure_future(self._answer(call)) for call in calls]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def close(self) -> None:
        if self._functions is not None:
            await self._functions.close()

    async def _offer(self, tool: Tool) -> ToolOffer:
        description, parameters = tool.description, tool.parameters
        if tool.function and self._functions:
            await self._functions.check(tool.function)
            if description is None or parameters is None:
                found = await self._functions.describe(tool.function)
                description = found.description if description is None else description
                parameters = found.parameters if parameters is None else parameters
        return ToolOffer(tool.name, description, parameters or _NO_PARAMETERS)

    async def _answer(self, call: ToolCall) -> ToolInvocation:
        tool = self._tools.get(call.name)
        if tool is None:
            return invocation(call, error=f'there is no tool named "{call.name}"')
        if call.malformed_args is not None:
            return invocation(call, error="the arguments are not a valid JSON object")
        if scripted := _scripted(tool, call):
            return invocation(call, scripted.result, scripted.error)
        if tool.function and self._functions:
            try:
                return invocation(call, await self._functions.call(tool.function, call.args))
            except NoReply as fault:
                if fault.kind == "crash":
                    return invocation(call, error=fault.message)
                message = f'the tool "{call.name}" could not answer: {fault.message}'
                raise NoReply(fault.kind, message, fault.detail, lasting=fault.lasting) from None
        if tool.results and tool.result is None:
            return invocation(call, error="the tool has no result for these arguments")
        return invocation(call, tool.result)
