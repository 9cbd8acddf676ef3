"""Adds a capability to every run of Pydantic AI, whose hooks note calls and change nothing."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from ..wire import attribute, printed
from .results import pydantic_ai_results, pydantic_ai_usage
from .watching import Activity

_DEFERRALS = ("ApprovalRequired", "CallDeferred")


def attach(library: Any) -> None:
    capability = type("Turngate", (_Watcher, library.capabilities.AbstractCapability), {})
    start = library.Agent.iter
    if "capabilities" not in start.__wrapped__.__kwdefaults__:
        return

    # Every way to run an agent goes through it.
    @functools.wraps(start)
    def watched_iter(*args: Any, capabilities: Any = None, **options: Any) -> Any:
        watcher = capability()
        watcher.activity = Activity.current()
        return start(*args, capabilities=[*(capabilities or ()), watcher], **options)

    library.Agent.iter = watched_iter


class _Watcher:
    activity: Activity

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        with self.activity.noting():
            self.activity.told(_agent(ctx), _results(request_context.messages))
        return request_context

    async def after_model_request(self, ctx: Any, *, request_context: Any, response: Any) -> Any:
        with self.activity.noting():
            agent = _agent(ctx)
            self.activity.responded(agent, response.text or "", pydantic_ai_usage(response))
            for part in response.parts:
                if part.part_kind.endswith("tool-call"):
                    self.activity.requested(part.tool_call_id, part.tool_name, part.args, agent)
            # The provider has run its own tools already.
            self.activity.told(agent, _results([response]))
        return response

    async def wrap_tool_execute(self, ctx: Any, *, call: Any, handler: Any, **details: Any) -> Any:
        activity = self.activity
        noted = activity.started(call.tool_call_id, call.tool_name, call.args, _agent(ctx))
        try:
            with activity.owning():
                result = await handler(details["args"])
        except Exception as error:
            if type(error).__name__ in _DEFERRALS:
                noted.started = False
            else:
                activity.ended(noted, None, printed(error) or type(error).__name__)
            raise
        activity.ended(noted, getattr(result, "return_value", result))
        return result

    async def after_run(self, ctx: Any, *, result: Any) -> Any:
        if attribute(result.output, "approvals"):
            self.activity.paused = True
        with self.activity.noting():
            self.activity.told(_agent(ctx), _results(result.new_messages()[-1:]))
            if type(result.output).__name__ == "DeferredToolRequests":
                deferred = [call.tool_call_id for call in result.output.calls]
                for call in self.activity.unanswered():
                    call.is_handed_over |= call.id in deferred
        return result


def _agent(ctx: Any) -> Any:
    return attribute(attribute(ctx, "agent"), "name")


def _results(messages: Any) -> Iterator[tuple[object, object, bool]]:
    for message in reversed(messages):
        for result in pydantic_ai_results(message):
            yield result["tool_call_id"], result["content"], result["error"]
