"""The tool calls in a trace, each once.

One call can show as a model's request and as a tool's span, under each of several instrumentors. In
doubt they stay apart: a call too many hides nothing.

Calls come from `execute_tool` spans, OpenInference's `TOOL` spans, the Vercel AI SDK's
`ai.toolCall`, and what a model's span asks for. Arguments and results come from a span's attributes
or, as in Strands, its events. A call has an error if its span's status or exception says so, or if
it waits for approval. Its agent is that of the nearest span that names one.
"""

from collections.abc import Iterable

from msgspec import Struct

from turngate.observe.calls import OUTPUT_TOOL, may_be_one, parsed
from turngate.observe.events import Call
from turngate.observe.traces import conventions
from turngate.observe.traces.messages import messages_in
from turngate.observe.traces.otlp import Span
from turngate.observe.traces.trace import Trace
from turngate.results.transcript import ToolInvocation
from turngate.text import quote
from turngate.values import replace


class _SpanCall(Struct, frozen=True):
    """A call as one span shows it."""

    span: Span
    id: str | None
    call: ToolInvocation


def shown_call(span: Span) -> str | None:
    """Returns the name of a tool that the span runs or asks for."""
    asked = (call.name for said in messages_in(span, "output") for _, call in said.calls)
    return conventions.tool_name(span) or next(asked, None)


def calls_in(trace: Trace) -> list[Call]:
    """Returns a trace's calls, in the order in which they began."""
    runs = [
        _SpanCall(span, conventions.call_id(span), conventions.tool_call(span, name))
        for span, name in trace.tools.items()
    ]
    requests = [
        _SpanCall(span, call_id, call)
        for span, messages in trace.outputs.items()
        for message in messages
        for call_id, call in message.calls
        if not call.name.startswith(OUTPUT_TOOL)
    ]
    runs, requests = _each_once(runs, trace), _each_once(requests, trace)
    shared_ids = {run.id for run in runs} & {request.id for request in requests}
    timed = []
    for run in runs:
        request = _take_request(run, requests, shared_ids)
        timed.append(
            (run.span.start, run, _with_requested_args(run, request) if request else run.call)
        )
    timed += [(each.span.end, each, _without_span(each, trace)) for each in requests]
    return [
        Call(_placed(call, seen.span, trace), seen.id, "trace")
        for _, seen, call in sorted(timed, key=lambda item: item[0])
    ]


def _placed(call: ToolInvocation, span: Span, trace: Trace) -> ToolInvocation:
    """Adds who made the call, and whether it was within another tool's run."""
    nested = any(trace.tools.get(each, call.name) != call.name for each in trace.ancestors(span))
    return call.model_copy(update={"agent": trace.agent_of(span), "nested": nested})


def unread_form(trace: Trace) -> str | None:
    """Describes a span, or a part of a model's output, that is not known and may be a call."""
    for span, messages in trace.outputs.items():
        for form in (form for message in messages for form in message.unread):
            return f"the span {quote(span.name)} holds {form}, which Turngate cannot read"
    # A step around or within a tool's run, or around a request, is no further call.
    read = [span for span in trace.spans if span in trace.tools or conventions.is_model(span)]
    around = {outer for span in read for outer in trace.ancestors(span)}
    for span in trace.outermost:
        if span not in around and (sign := conventions.unknown_kind(span)):
            return (
                f"the span {quote(span.name)} has {sign}, which Turngate cannot read; for a tool,"
                " set gen_ai.operation.name to execute_tool"
            )
    return None


def _uncaptured_requests(trace: Trace) -> list[Span]:
    """Returns the model requests whose output was not captured, and after which no tool ran."""
    last_run = max((span.start for span in trace.tools), default=-1)
    return [
        span
        for span in trace.spans
        if span.start > last_run
        and (conventions.is_model(span) or conventions.asked_for_tools(span))
        and not any(span is other or trace.is_nested(span, other) for other in trace.outputs)
    ]


def has_unnamed_calls(trace: Trace) -> bool:
    """Tells whether a model stopped to call tools, and nothing shows which."""
    return any(map(conventions.asked_for_tools, _uncaptured_requests(trace)))


def has_unknown_ending(trace: Trace) -> bool:
    """Whether nothing shows if a model asked for tools. In a framework, they would have spans."""
    if trace.tools or any(map(conventions.is_whole_run, trace.spans)):
        return False
    uncaptured = _uncaptured_requests(trace)
    ended = list(filter(conventions.ended_without_calls, uncaptured))
    return not all(any(s is e or trace.is_nested(s, e) for e in ended) for s in uncaptured)


def _each_once(sightings: Iterable[_SpanCall], trace: Trace) -> list[_SpanCall]:
    """Joins what several instrumentors saw of one call."""
    groups: list[list[_SpanCall]] = []
    running: list[list[_SpanCall]] = []
    for seen in sightings:
        running = [group for group in running if group[0].span.overlaps(seen.span)]
        duplicates = (
            group for group in running if all(_is_duplicate(seen, each, trace) for each in group)
        )
        if (group := next(duplicates, None)) is None:
            groups.append(group := [])
            running.append(group)
        group.append(seen)
    once = []
    for first, *others in groups:
        for other in others:
            first = replace(first, id=first.id or other.id, call=_merged(first.call, other.call))
        once.append(first)
    return once


def _is_duplicate(one: _SpanCall, other: _SpanCall, trace: Trace) -> bool:
    if one.id and other.id:
        related = one.id == other.id
    else:
        related = one.span.scope != other.span.scope or trace.is_nested(one.span, other.span)
    return related and one.span is not other.span and may_be_one(one.call, other.call)


def _take_request(
    run: _SpanCall, requests: list[_SpanCall], shared_ids: set[str | None]
) -> _SpanCall | None:
    """Removes the request that led to a tool's run. Ids get reused, so they only narrow it down."""

    def fits(request: _SpanCall) -> bool:
        if not request.id or not run.id or request.id == run.id:
            return True
        # Where a model gives no id, Google's ADK makes up one for the request and one for the run.
        is_made_up = shared_ids.isdisjoint((request.id, run.id))
        return is_made_up and may_be_one(request.call, run.call)

    fitting = [
        each
        for each in requests
        if each.span.start <= run.span.start and each.call.name == run.call.name and fits(each)
    ]
    if not fitting:
        return None
    best = max(fitting, key=lambda each: (_asks_for(each, run), each.span.start))
    requests[:] = [each for each in requests if each is not best]
    return best


def _asks_for(request: _SpanCall, run: _SpanCall) -> bool:
    if _is_sole_argument(run, request):
        return True
    return not run.call.args_unknown and may_be_one(request.call, run.call)


def _is_sole_argument(run: _SpanCall, request: _SpanCall) -> bool:
    """Tells whether a span has a tool's only argument without its name, as LangChain records it."""
    values = [parsed(value) for value in request.call.args.values()]
    return values == [parsed(conventions.written_arguments(run.span))]


def _with_requested_args(run: _SpanCall, request: _SpanCall) -> ToolInvocation:
    if run.call.args_unknown or _is_sole_argument(run, request):
        return _merged(request.call, run.call.model_copy(update={"args": {}}))
    return run.call


def _without_span(request: _SpanCall, trace: Trace) -> ToolInvocation:
    """Completes a call that has no span of its own, with the result that a model was then sent."""
    for span in trace.spans:
        if span is request.span:
            sent = messages_in(span, "output")
        elif span.start >= request.span.end:
            sent = messages_in(span, "input")
        else:
            continue
        results = [result for each in sent for key, result in each.results if key == request.id]
        if results:
            return request.call.model_copy(update={"result": results[-1]})
    if trace.tools or any(map(conventions.agent_name, trace.spans)):
        # A framework gives each run a span, so this one waits for approval, or was stopped.
        return request.call.model_copy(update={"error": "not carried out: it has no span"})
    return request.call


def _merged(first: ToolInvocation, second: ToolInvocation) -> ToolInvocation:
    """Fills the gaps in the first record of a call from the second."""
    return ToolInvocation(
        name=max(first.name, second.name, key=len),
        args=max(first.args, second.args, key=len),
        args_unknown=first.args_unknown and second.args_unknown,
        malformed_args=first.malformed_args or second.malformed_args,
        result=second.result if first.result is None else first.result,
        error=first.error or second.error,
        agent=first.agent or second.agent,
    )
