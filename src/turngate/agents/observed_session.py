"""Wraps a session, and adds to each reply what the agent's model requests show."""

import time

from turngate.agents.protocol import AgentSession, UserMessage
from turngate.errors import NoReply
from turngate.observe.calls import have_same_name
from turngate.observe.events import LEFT_OVER_CALLS, Call, Event, Outage, Response
from turngate.observe.merge import author_of, merge
from turngate.observe.offered_tools import toolset_of
from turngate.observe.traffic import ModelCall, Traffic
from turngate.observe.traffic_events import TrafficEvents
from turngate.results.toolset import callable_tools
from turngate.results.transcript import Reply
from turngate.values import replace


class ObservedSession:
    """The inner session keeps the history, so observing never changes what the agent is sent."""

    def __init__(self, inner: AgentSession, traffic: Traffic) -> None:
        self._inner = inner
        self._traffic = traffic
        self._events = TrafficEvents()

    async def send(self, message: UserMessage) -> Reply:
        self._traffic.begin_message()
        try:
            return await self._observed_reply(message)
        except BaseException:
            own = (call for call in self._traffic.calls_so_far if not call.is_left_over)
            events = TrafficEvents().of([(c.request, c.response) for c in own if c.request])
            ran = [each.invocation for each in events if isinstance(each, Call) and each.ran]
            # A service's stream may have shown the same calls already.
            known = tuple(message.calls_made)
            message.calls_made.extend(
                call for call in ran if not any(have_same_name(call, each) for each in known)
            )
            raise

    async def _observed_reply(self, message: UserMessage) -> Reply:
        try:
            reply = await self._inner.send(message)
        except NoReply as fault:
            if fault.kind == "crash":
                await self._raise_any_outage(fault)
            raise
        replied = time.perf_counter()
        if not (calls := await self._traffic.calls_for_message()):
            return replace(reply, silent=True, toolless=not reply.calls_complete)
        is_unreported = not reply.calls_complete
        reply = merge(reply, self._events_of(calls, reply))
        observed = any(call.request and call.request.tools for call in calls)
        toolset = toolset_of((call.request for call in calls if call.request), reply)
        waited = reply.waited + time.perf_counter() - replied
        toolless = is_unreported and not callable_tools(toolset)
        return replace(reply, observed=observed, toolless=toolless, toolset=toolset, waited=waited)

    async def _raise_any_outage(self, crash: NoReply) -> None:
        """Raises the outage behind a crash, which an exit code or a 500 alone would not show."""
        for event in self._events_of(await self._traffic.calls_for_message(), Reply()):
            # A provider that gave no reason for a 400 may well have been sent a bad request.
            if isinstance(event, Outage) and event.fault.status != 400:
                event.fault.detail = "\n\n".join(filter(None, (crash.message, crash.detail)))
                raise event.fault from None

    def _events_of(self, calls: list[ModelCall], reply: Reply) -> list[Event]:
        """Converts this conversation's requests to events.

        A task that an earlier conversation started counts only if it wrote the reply, since it may
        then serve all conversations.
        """
        own = [call for call in calls if not call.is_left_over]
        if not own:
            responses = [call.response for call in calls if call.response]
            if author_of(reply.text, [Response(each.text) for each in responses]):
                own = calls
            elif not reply.calls_complete and any(each.calls for each in responses):
                return [LEFT_OVER_CALLS]
        observed = [(call.request, call.response) for call in own if call.request]
        return self._events.of(observed, reply.tools_run)

    async def close(self) -> None:
        await self._inner.close()
