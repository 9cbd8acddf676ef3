"""Sorts arriving spans by exchange, and knows why an exchange's calls may be missing.

The calls are not known when:

- no trace arrived, or a span's parent never did, as when an exporter filters spans;
- no trace of the run has a span of either convention;
- a model stopped to call tools, and no span names them;
- a model's span has neither its output nor a finish reason that rules out a call (Gemini's `stop`
  does not), and nothing else would show one;
- a span outside any tool is of an unknown kind or looks like a tool's, or a model's output has a
  part of an unknown form;
- a tool ran meanwhile in a trace of its own, as when a thread loses the context;
- an export could not be read, or a limit was exceeded.

A turn's code graders are not run without its trace.
"""

import asyncio
import os
import time
from collections import OrderedDict
from collections.abc import Sequence

from msgspec import Struct, field

from turngate import limits
from turngate.observe.traces.calls import shown_call
from turngate.observe.traces.conventions import is_about_agents, tool_name
from turngate.observe.traces.otlp import Span
from turngate.text import quote

# An exporter that keeps a span longer than this has not taken our short batch delay.
_PROMPT_NANOSECONDS = 1_000_000_000
_OTHER_TRACES_KEPT = 10_000


class Expected(Struct, eq=False):
    """The trace of one exchange, as far as it has come."""

    id: str = field(default_factory=lambda: os.urandom(16).hex())
    parent_id: str = field(default_factory=lambda: os.urandom(8).hex())
    began: int = field(default_factory=time.time_ns)
    spans: dict[str, Span] = field(default_factory=dict)
    size: float = 0
    # On the event loop's clock.
    last_arrival: float = 0.0
    arrived: asyncio.Event = field(default_factory=asyncio.Event)
    # Why spans of it were turned away.
    loss: str | None = None

    @property
    def traceparent(self) -> str:
        # The last field says "sampled": by default, a sampler obeys it.
        return f"00-{self.id}-{self.parent_id}-01"

    @property
    def orphan(self) -> Span | None:
        """A span whose parent has not arrived. The parent may still be running."""
        known = {"", self.parent_id, *self.spans}
        return next((span for span in self.spans.values() if span.parent_id not in known), None)

    @property
    def is_whole(self) -> bool:
        return bool(self.spans) and self.orphan is None


class _OtherTrace(Struct):
    """What is kept of a trace that Turngate did not begin."""

    # When each call began, and its tool.
    calls: dict[int, str] = field(default_factory=dict)
    # Whether it began from nothing, and if so, with a request to a server.
    has_root: bool = False
    is_request: bool = False


class Inbox:
    def __init__(self) -> None:
        self._expected: dict[str, Expected] = {}
        # For traces that have been graded as whole: the case, and the spans that were graded.
        self._graded: dict[str, tuple[str, frozenset[str]]] = {}
        self._others: OrderedDict[str, _OtherTrace] = OrderedDict()
        self.has_agent_spans = False
        # Whether the agent's tools are known to get spans of their own.
        self.has_tool_spans = False
        self.has_slow_exporter = False
        # A call that came after its conversation was graded.
        self.too_late: str | None = None

    @property
    def has_other_traces(self) -> bool:
        return bool(self._others)

    def expect(self) -> Expected:
        expected = Expected()
        self._expected[expected.id] = expected
        return expected

    def release(self, expected: Expected, graded_in: str | None = None) -> None:
        self._expected.pop(expected.id, None)
        if graded_in is not None:
            self._graded[expected.id] = graded_in, frozenset(expected.spans)

    def deliver(self, spans: Sequence[Span], size: int) -> None:
        now = time.time_ns()
        for span in spans:
            if expected := self._expected.get(span.trace_id):
                self.has_agent_spans = self.has_agent_spans or is_about_agents(span)
                self.has_tool_spans = self.has_tool_spans or tool_name(span) is not None
                self.has_slow_exporter |= now - span.end > _PROMPT_NANOSECONDS
                _add(expected, span, size / len(spans))
            elif span.trace_id in self._graded:
                case, graded = self._graded[span.trace_id]
                if span.id not in graded and (name := shown_call(span)):
                    self.too_late = f"a call of {quote(name)} in {quote(case)}"
            else:
                self._note_other(span)

    def turn_away(self, cause: str, data: bytes | None) -> None:
        """Notes a refused export on each trace it held, or on all of them if `data` is None."""
        for each in self._expected.values():
            if data is None or bytes.fromhex(each.id) in data or each.id.encode() in data.lower():
                each.loss = f"an export of spans was refused: {cause}"
                each.arrived.set()

    def stray_call(self, since: int, until: int, *, requests_count: bool) -> str | None:
        """Names a tool that ran meanwhile in another trace, as when a thread loses the context."""
        strays = (
            name
            for other in self._others.values()
            if other.has_root and (requests_count or not other.is_request)
            for began, name in other.calls.items()
            if since <= began < until
        )
        return next(strays, None)

    def _note_other(self, span: Span) -> None:
        other = self._others.setdefault(span.trace_id, _OtherTrace())
        if not span.parent_id:
            other.has_root, other.is_request = True, span.is_server
        if len(other.calls) < limits.TOOL_CALLS_PER_TURN and (name := shown_call(span)):
            other.calls[span.start] = name
        if len(self._others) > _OTHER_TRACES_KEPT:
            self._others.popitem(last=False)


def _add(expected: Expected, span: Span, size: float) -> None:
    if span.id in expected.spans:
        return
    expected.size += size
    if expected.size > limits.TRACE_BYTES or len(expected.spans) >= limits.TRACE_SPANS:
        most = f"{limits.TRACE_SPANS:,} spans or {limits.TRACE_BYTES // limits.MIB} MiB"
        expected.loss = f"the reply's trace has more than {most}; export less"
    else:
        expected.spans[span.id] = span
    expected.last_arrival = asyncio.get_running_loop().time()
    expected.arrived.set()
