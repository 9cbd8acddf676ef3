"""Stands around an agent with `traces`, and adds what its spans show to each reply.

No span says that it is a trace's last. So a reply waits only until its trace looks whole, which is
enough for the conversation to go on. What gets graded is read again later, by `final_replies`.

A conversation goes on once no span lacks its parent and none has come for 0.1 seconds. That wait is
not latency. Spans that come up to the end of `linger` still count for their own turn. A call that
comes later still makes the tool checks of ungraded conversations errored. A process that Turngate
starts gets `127.0.0.1` added to `NO_PROXY`, if a proxy is set.
"""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct, field

from turngate.agents.protocol import Agent, AgentSession, Conversation, UserMessage
from turngate.errors import UsageError
from turngate.observe.events import Complete, Gap, Response
from turngate.observe.merge import merge
from turngate.observe.traces.calls import (
    calls_in,
    has_unknown_ending,
    has_unnamed_calls,
    unread_form,
)
from turngate.observe.traces.inbox import Expected, Inbox
from turngate.observe.traces.receiver import HOST, Receiver
from turngate.observe.traces.trace import Trace
from turngate.processes.runtime import Runtime
from turngate.results.transcript import Reply
from turngate.suite.agents.traced import Traceable, Traces
from turngate.text import quote
from turngate.values import replace

OTLP_PORT = 4318
# This is several times the batch delay that our processes are given.
_QUIET_SECONDS = 0.1
_LINGER_SECONDS = 1.0
# This is longer than the five seconds for which an SDK keeps a batch by default.
_SLOW_LINGER_SECONDS = 6.0
# After this many waits in a row with no whole trace, the set-up is taken to be broken, and later
# replies wait only briefly.
_MAX_FAILED_WAITS = 3
_SHORT_WAIT_SECONDS = 0.5
_POLL_SECONDS = 0.25
_SHOW_THE_CALLS = (
    "instrument the tools, turn on the instrumentor's content capture, or return the calls"
)


class _Sent(Struct):
    turn_index: int
    trace: Expected
    # The reply as the agent gave it, and when it came, on the event loop's clock.
    reply: Reply
    replied: float
    # The same moment, on the clock that spans use.
    replied_ns: int = field(default_factory=time.time_ns)

    def busy_until(self, longest: float) -> float:
        """Returns when the trace's last span ended, which may be after the reply."""
        last = max((span.end for span in self.trace.spans.values()), default=0)
        return self.replied + min(max(0, last - self.replied_ns) / 1e9, longest)


class TracedAgent:
    def __init__(
        self, settings: Traceable, connect: Callable[[Runtime], Agent], runtime: Runtime
    ) -> None:
        self._settings = settings.traces if isinstance(settings.traces, Traces) else Traces()
        self._is_started = settings.is_started
        self._connect = connect
        self._runtime = runtime
        self._receiver: Receiver | None = None
        self._sessions: dict[tuple[str, int], TracedSession] = {}
        self._failed_waits = 0
        # How many conversations are open, and when one last ended.
        self._under_way, self._last_end = 0, 0.0
        self.inbox = Inbox()
        self.inner: Agent | None = None

    async def start(self) -> None:
        port = self._settings.port or (0 if self._is_started else OTLP_PORT)
        try:
            self._receiver = await Receiver.on(port)
        except OSError as error:
            cause = os.strerror(error.errno).lower() if error.errno else error
            raise UsageError(
                f"agent.traces: cannot listen on {HOST}:{port}: {cause}; stop what uses the port,"
                " or set `traces: {port: N}` and have the service export its spans there"
            ) from None
        self.inbox = self._receiver.inbox
        env = self._receiver.environment(self._runtime.env)
        self.inner = self._connect(replace(self._runtime, env=env))
        await self.inner.start()

    async def open(self, conversation: Conversation) -> AgentSession:
        assert self.inner is not None
        key = conversation.case, conversation.trial
        if spoiled := self._sessions.pop(key, None):
            for sent in spoiled.sent:
                self.inbox.release(sent.trace)
        self._under_way += 1
        try:
            self._sessions[key] = TracedSession(await self.inner.open(conversation), self)
        except BaseException:
            self.note_end()
            raise
        return self._sessions[key]

    def note_end(self) -> None:
        self._under_way -= 1
        self._last_end = asyncio.get_running_loop().time()

    async def close(self) -> None:
        # The receiver goes last: an exporter that finds nobody keeps its process from exiting.
        try:
            if self.inner is not None:
                await self.inner.close()
        finally:
            receiver, self._receiver = self._receiver, None
            if receiver is not None:
                await receiver.close()

    async def first_reply(self, sent: _Sent, deadline: float) -> Reply:
        """Merges the reply with its trace so far.

        It stops waiting before `deadline` would time out.
        """
        is_broken = self._failed_waits >= _MAX_FAILED_WAITS
        patience = _SHORT_WAIT_SECONDS if is_broken else self._settings.timeout
        await _until_whole(sent, min(sent.replied + patience, deadline - _QUIET_SECONDS))
        self._failed_waits = 0 if sent.trace.is_whole else self._failed_waits + 1
        return self._with_trace(sent, time.time_ns())

    async def final_replies(self, case: str, trial: int) -> dict[int, list[Reply]]:
        """Waits for late spans, and returns an ended conversation's merged replies by turn."""
        session = self._sessions.pop((case, trial), None)
        if session is None or not session.sent:
            return {}
        await self._linger(session.sent)
        replies: dict[int, list[Reply]] = {}
        ends = [*(sent.trace.began for sent in session.sent[1:]), time.time_ns()]
        for sent, end in zip(session.sent, ends, strict=True):
            reply = self._with_trace(sent, end)
            self.inbox.release(sent.trace, None if reply.calls_unknown else case)
            replies.setdefault(sent.turn_index, []).append(reply)
        return replies

    async def _linger(self, exchanges: list[_Sent]) -> None:
        clock, timeout = asyncio.get_running_loop().time, self._settings.timeout
        while True:
            for sent in exchanges:
                await _until_whole(sent, sent.replied + timeout)
            busy_until = max(sent.busy_until(timeout) for sent in exchanges)
            if (left := busy_until + self._linger_seconds - clock()) <= 0:
                break
            await asyncio.sleep(left)
        # A reply may need no model or no tool. Any other conversation can show that they get spans.
        whole = [sent for sent in exchanges if sent.trace.is_whole]
        unsure = any(self._lacks_evidence(s, Trace(s.trace.spans.values())) for s in whole)
        while (
            whole
            and (not self.inbox.has_agent_spans or (unsure and not self.inbox.has_tool_spans))
            and (self._under_way or clock() < self._last_end + _LINGER_SECONDS)
        ):
            await asyncio.sleep(_POLL_SECONDS)

    @property
    def _linger_seconds(self) -> float:
        if self._settings.linger is not None:
            return self._settings.linger
        is_prompt = self._is_started and not self.inbox.has_slow_exporter
        return _LINGER_SECONDS if is_prompt else _SLOW_LINGER_SECONDS

    def _with_trace(self, sent: _Sent, until: int) -> Reply:
        trace = Trace(sent.trace.spans.values())
        doubt = self._why_calls_may_be_missing(sent, trace, until)
        requests = Response(usage=trace.usage, agent=trace.agent)
        return merge(sent.reply, [*calls_in(trace), requests, Gap(doubt) if doubt else Complete()])

    def _why_calls_may_be_missing(self, sent: _Sent, trace: Trace, until: int) -> str | None:
        """Explains why calls may be missing from a trace and what to do, or gives None."""
        inbox, expected = self.inbox, sent.trace
        if expected.loss is not None:
            return expected.loss
        if not expected.spans:
            return f"no trace arrived for this reply; {self._advice_when_no_trace()}"
        if orphan := expected.orphan:
            return (
                f"the reply's trace is incomplete: the parent of the span {quote(orphan.name)}"
                " never arrived; export every span, or raise `traces.timeout` if it is slow"
            )
        if stray := inbox.stray_call(expected.began, until, requests_count=self._is_started):
            return (
                f"{quote(stray)} was called in a trace of its own, perhaps for this reply;"
                " pass the trace context on to the thread, task or service that calls it"
            )
        if form := unread_form(trace):
            return form
        if not inbox.has_agent_spans:
            return (
                "the traces have no span of an agent, a model or a tool; turn on an instrumentor"
                " for the GenAI conventions or OpenInference"
            )
        if has_unnamed_calls(trace):
            return f"a model asked for tools, and no span names them; {_SHOW_THE_CALLS}"
        if self._lacks_evidence(sent, trace):
            return f"a model's span does not show whether it asked for tools; {_SHOW_THE_CALLS}"
        if inbox.too_late is not None:
            return (
                f"{inbox.too_late} arrived too late to be graded, and so may this reply's;"
                f" raise `traces.linger` above {self._linger_seconds:g} s"
            )
        return None

    def _lacks_evidence(self, sent: _Sent, trace: Trace) -> bool:
        """Tells whether a model may have asked for tools whose calls nothing would have shown."""
        if self.inbox.has_tool_spans or sent.reply.calls_complete:
            return False
        return has_unknown_ending(trace)

    def _advice_when_no_trace(self) -> str:
        assert self._receiver is not None
        if self.inbox.has_other_traces and not self.inbox.has_agent_spans:
            return "spans of other traces did, so have the agent continue the `traceparent` it gets"
        if self.inbox.has_agent_spans:
            return "give every reply a span, or raise `traces.timeout` if the exporter is slow"
        if self._is_started:
            return (
                "have the agent export OTLP over HTTP, not gRPC, to OTEL_EXPORTER_OTLP_ENDPOINT;"
                ' Phoenix needs `register(protocol="http/protobuf")`'
            )
        if self._runtime.env.get("TURNGATE_IN_CONTAINER"):
            return "spans cannot get into a container action; use `start`, or the host action"
        return (
            f"start the service with OTEL_EXPORTER_OTLP_ENDPOINT={self._receiver.address}"
            " and OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
        )


class TracedSession:
    def __init__(self, inner: AgentSession, agent: TracedAgent) -> None:
        self.inner = inner
        self.sent: list[_Sent] = []
        self._agent = agent

    async def send(self, message: UserMessage) -> Reply:
        clock, trace = asyncio.get_running_loop().time, self._agent.inbox.expect()
        try:
            reply = await self.inner.send(replace(message, traceparent=trace.traceparent))
        except BaseException:
            self._agent.inbox.release(trace)
            raise
        self.sent.append(sent := _Sent(message.turn_index, trace, reply, clock()))
        reply = await self._agent.first_reply(sent, message.deadline)
        return replace(reply, waited=reply.waited + clock() - sent.replied)

    async def close(self) -> None:
        try:
            await self.inner.close()
        finally:
            self._agent.note_end()


async def _until_whole(sent: _Sent, deadline: float) -> None:
    """Waits until no parent is missing, and nothing has come for a moment."""
    trace, clock = sent.trace, asyncio.get_running_loop().time
    while trace.loss is None:
        settled = max(sent.replied, trace.last_arrival) + _QUIET_SECONDS
        until = min(settled, deadline) if trace.is_whole else deadline
        if clock() >= until:
            return
        trace.arrived.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(until):
                await trace.arrived.wait()
