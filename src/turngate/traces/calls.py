"""The tool calls in a trace, each once.

One call can show as a model's request and as a tool's span, under each of several instrumentors,
and again in the agent's own reply. In doubt they stay apart: a call too many hides nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from turngate.results.transcript import ToolInvocation
from turngate.traces import conventions
from turngate.traces.conventions import parsed
from turngate.traces.messages import messages_in
from turngate.traces.otlp import Span
from turngate.traces.trace import Trace

# Pydantic AI asks for a structured reply through a tool of this name.
_OUTPUT_TOOL = "final_result"


@dataclass(frozen=True, slots=True)
class _Seen:
    """A call as one span shows it."""

    span: Span
    id: str | None
    call: ToolInvocation


def shown_call(span: Span) -> str | None:
    """The name of a tool that the span runs or asks for."""
    asked = (call.name for said in messages_in(span, "output") for _, call in said.calls)
    return conventions.tool_name(span) or next(asked, None)


def calls_in(trace: Trace) -> tuple[ToolInvocation, ...]:
    """In the order in which they began."""
    runs = [
        _Seen(span, conventions.call_id(span), conventions.tool_call(span, name))
        for span, name in trace.tools.items()
    ]
    requests = [
        _Seen(span, call_id, call)
        for span, messages in trace.outputs.items()
        for message in messages
        for call_id, call in message.calls
        if not call.name.startswith(_OUTPUT_TOOL)
    ]
    runs, requests = _each_once(runs, trace), _each_once(requests, trace)
    timed = []
    for run in runs:
        request = _take_request(run, requests)
        timed.append((run.span.start, run.span, _as_asked(run, request) if request else run.call))
    timed += [(each.span.end, each.span, _without_span(each, trace)) for each in requests]
    return tuple(
        call.model_copy(update={"agent": trace.agent_of(span)})
        for _, span, call in sorted(timed, key=lambda item: item[0])
    )


def has_unnamed_calls(trace: Trace) -> bool:
    """Whether a model stopped to call tools, and nothing shows which."""
    last_run = max((span.start for span in trace.tools), default=-1)
    return any(
        span.start > last_run
        and conventions.asked_for_tools(span)
        and not any(span is other or trace.is_nested(span, other) for other in trace.outputs)
        for span in trace.spans
    )


def joined(
    reported: Sequence[ToolInvocation], traced: Sequence[ToolInvocation]
) -> tuple[ToolInvocation, ...]:
    """The calls of a reply and of its trace, in the trace's order."""
    places: dict[int, int] = {}
    free = dict(enumerate(traced))
    for fits in (_is_identical, _may_be_one):
        for index, call in enumerate(reported):
            fitting = (place for place, other in free.items() if fits(call, other))
            if index not in places and (place := next(fitting, None)) is not None:
                places[index] = place
                del free[place]
    # A call that only the reply has follows the one before it there.
    ordered = [((place, 0), call) for place, call in free.items()]
    place = -1
    for index, call in enumerate(reported):
        place = places.get(index, place)
        ordered.append(((place, index), _merged(call, traced[place]) if index in places else call))
    return tuple(call for _, call in sorted(ordered, key=lambda item: item[0]))


def _each_once(sightings: Iterable[_Seen], trace: Trace) -> list[_Seen]:
    """Joins what several instrumentors saw of one call."""
    groups: list[list[_Seen]] = []
    running: list[list[_Seen]] = []
    for seen in sightings:
        running = [group for group in running if group[0].span.overlaps(seen.span)]
        twins = (group for group in running if all(_is_twin(seen, each, trace) for each in group))
        if (group := next(twins, None)) is None:
            groups.append(group := [])
            running.append(group)
        group.append(seen)
    once = []
    for first, *others in groups:
        for other in others:
            first = replace(first, id=first.id or other.id, call=_merged(first.call, other.call))
        once.append(first)
    return once


def _is_twin(one: _Seen, other: _Seen, trace: Trace) -> bool:
    if one.id and other.id:
        related = one.id == other.id
    else:
        related = one.span.scope != other.span.scope or trace.is_nested(one.span, other.span)
    return related and one.span is not other.span and _may_be_one(one.call, other.call)


def _take_request(run: _Seen, requests: list[_Seen]) -> _Seen | None:
    """Removes the request that led to a tool's run. Ids get reused, so they only narrow it down."""
    fitting = [
        each
        for each in requests
        if each.span.start <= run.span.start
        and each.call.name == run.call.name
        and (not each.id or not run.id or each.id == run.id)
    ]
    if not fitting:
        return None
    best = max(fitting, key=lambda each: (_asks_for(each, run), each.span.start))
    requests[:] = [each for each in requests if each is not best]
    return best


def _asks_for(request: _Seen, run: _Seen) -> bool:
    if _is_sole_argument(run, request):
        return True
    return not run.call.args_unknown and _may_be_one(request.call, run.call)


def _is_sole_argument(run: _Seen, request: _Seen) -> bool:
    """LangChain's instrumentor records a tool's only argument without its name."""
    values = [parsed(value) for value in request.call.args.values()]
    return values == [parsed(conventions.written_arguments(run.span))]


def _as_asked(run: _Seen, request: _Seen) -> ToolInvocation:
    if run.call.args_unknown or _is_sole_argument(run, request):
        return _merged(request.call, run.call.model_copy(update={"args": {}}))
    return run.call


def _without_span(request: _Seen, trace: Trace) -> ToolInvocation:
    """A call that a model asked for, with the result that a model was then sent."""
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


def _is_identical(one: ToolInvocation, other: ToolInvocation) -> bool:
    if one.name != other.name or one.args != other.args:
        return False
    return len({one.agent, other.agent} - {None}) < 2


def _may_be_one(one: ToolInvocation, other: ToolInvocation) -> bool:
    """Between a model and a tool, defaults get added and "5" becomes 5."""
    if one.name != other.name:
        return False
    shared = one.args.keys() & other.args.keys()
    return len(shared) == min(len(one.args), len(other.args)) and all(
        parsed(one.args[key]) == parsed(other.args[key]) for key in shared
    )


def _merged(first: ToolInvocation, second: ToolInvocation) -> ToolInvocation:
    """The first, with its gaps filled from the second."""
    return ToolInvocation(
        name=first.name,
        args=max(first.args, second.args, key=len),
        args_unknown=first.args_unknown and second.args_unknown,
        malformed_args=first.malformed_args or second.malformed_args,
        result=second.result if first.result is None else first.result,
        error=first.error or second.error,
        agent=first.agent or second.agent,
    )
