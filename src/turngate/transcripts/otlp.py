"""Finds conversations in saved spans: each trace is one message of a user, and its reply."""

from collections.abc import Iterable

from msgspec import Struct

from turngate.observe.calls import parsed
from turngate.observe.traces import conventions
from turngate.observe.traces.calls import calls_in, unread_form
from turngate.observe.traces.messages import messages_in
from turngate.observe.traces.otlp import InvalidExport, Span
from turngate.observe.traces.trace import Trace
from turngate.results.transcript import Exchange
from turngate.transcripts.conversation import RecordedConversation

_NO_MESSAGES = (
    "its spans hold no user message with a reply; record them with content capture on, as with"
    " OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
)


class _Round(Struct, frozen=True):
    trace: Trace
    exchange: Exchange
    # What the user had said before, if the model was sent that.
    earlier: tuple[str, ...]


def conversations_in(spans: Iterable[Span]) -> list[RecordedConversation]:
    """Returns the conversations in the order they began.

    Raises `InvalidExport` if there is none.
    """
    by_trace: dict[str, list[Span]] = {}
    for span in spans:
        by_trace.setdefault(span.trace_id, []).append(span)
    rounds = [each for spans in by_trace.values() for each in _rounds(Trace(spans))]
    if not rounds:
        raise InvalidExport(_NO_MESSAGES)
    conversations: list[tuple[str | None, list[_Round]]] = []
    named: dict[str, list[_Round]] = {}
    # With no id, a conversation is known by all that its user has said so far.
    unnamed: dict[tuple[str, ...], list[list[_Round]]] = {}
    for each in sorted(rounds, key=lambda each: each.trace.spans[0].start):
        name = next(filter(None, map(conventions.conversation_id, each.trace.outermost)), None)
        if name is not None:
            found = named.setdefault(name, [])
        else:
            found = unnamed[each.earlier].pop(0) if unnamed.get(each.earlier) else []
            unnamed.setdefault((*each.earlier, each.exchange.input), []).append(found)
        if not found:
            conversations.append((name, found))
        found.append(each)
    return [
        RecordedConversation(
            name, tuple(r.exchange for r in found), tuple(r.trace.usage for r in found)
        )
        for name, found in conversations
    ]


def _rounds(trace: Trace) -> list[_Round]:
    """Cuts a trace into exchanges, at each request that sends a model a further user message."""
    pieces: list[tuple[tuple[str, ...], int]] = []
    for span in trace.outermost:
        said = _user_texts(span)
        if said and (not pieces or said[:-1] == pieces[-1][0]):
            pieces.append((said, _start_of_round(span, trace, pieces[-1][1]) if pieces else 0))
    if not pieces:
        return _from_values(trace)
    ends = [start for _, start in pieces[1:]] + [2**64]
    rounds = []
    for (said, start), end in zip(pieces, ends, strict=True):
        part = Trace(span for span in trace.spans if start <= span.start < end)
        texts = [
            message.text
            for span in part.outermost
            for message in part.outputs.get(span, ())
            if message.text.strip()
        ]
        # Nested spans repeat what the model wrote.
        rounds += _round(part, said, list(dict.fromkeys(reversed(texts)))[::-1])
    return rounds


def _start_of_round(span: Span, trace: Trace, last_start: int) -> int:
    """Returns when the agent's run began that holds this model request and no earlier one."""
    before = [s.start for s in trace.outputs if last_start <= s.start < span.start]
    latest = max(before, default=last_start)
    return min(
        each.start for each in (span, *trace.ancestors(span)) if each.start > latest or each is span
    )


def _user_texts(span: Span) -> tuple[str, ...]:
    """Returns the user's texts. Tool results travel under the user's role too, but have no text."""
    messages = messages_in(span, "input")
    return tuple(each.text for each in messages if each.role == "user" and each.text.strip())


def _from_values(trace: Trace) -> list[_Round]:
    """Reads an exchange from an OpenInference span that has its input and output as plain text."""
    for span in trace.outermost:
        said, reply = span.word("input.value"), span.word("output.value")
        is_text = said != conventions.HIDDEN and not isinstance(parsed(said), dict | list)
        if said and reply and is_text:
            return _round(trace, (said,), [reply])
    return []


def _round(trace: Trace, said: tuple[str, ...], texts: list[str]) -> list[_Round]:
    calls = tuple(call.invocation for call in calls_in(trace))
    if not texts and not calls:
        return []
    exchange = Exchange(
        input=said[-1],
        response="".join(texts[-1:]),
        interim_messages=tuple(texts[:-1]),
        tool_invocations=calls,
        agent=trace.agent,
        calls_unknown=unread_form(trace),
    )
    return [_Round(trace, exchange, said[:-1])]
