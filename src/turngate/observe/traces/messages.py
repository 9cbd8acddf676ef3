"""Reads the messages that went into a model and came out of it, as a span records them."""

import re
from typing import Any, Literal

from msgspec import Struct

from turngate.llm.stops_and_calls import tool_invocation
from turngate.observe.calls import failure_in, parsed
from turngate.observe.parts import read_part
from turngate.observe.traces.conventions import HIDDEN, is_model
from turngate.observe.traces.otlp import Span
from turngate.results.transcript import ToolInvocation
from turngate.text import as_text

Side = Literal["input", "output"]

_FLATTENED = re.compile(r"(\d{1,9})\.(.+)")
_FLATTENED_ITEMS = ("message", "function_call", "custom_tool_call", "tool_search_call")
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"
_MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant|tool)\.message")
_FLAT_ARGUMENTS = "tool_call.function.arguments"


class Message(Struct, frozen=True):
    role: str
    text: str
    # Each call and each result is paired with the call's id.
    calls: tuple[tuple[str | None, ToolInvocation], ...]
    results: tuple[tuple[str | None, Any], ...]
    # The names of parts that are not known.
    unread: tuple[str, ...] = ()


def messages_in(span: Span, side: Side) -> list[Message]:
    """Returns a span's input or output messages, or none if content was not captured."""
    key = f"gen_ai.{side}.messages"
    items = parsed(span.first(key) or span.in_event(_DETAILS_EVENT, key))
    if not isinstance(items, list):
        items = _older_output(span) if side == "output" else _older_input(span)
    if items:
        return [_from_parts(item) for item in items if isinstance(item, dict)]
    hosted = _hosted_calls(span) if side == "output" else []
    ids = {call_id for message in hosted for call_id, _ in message.calls}
    flattened = _items(span.attributes, f"llm.{side}_messages.")
    return [*hosted, *(_from_flattened(item, ids) for item in flattened)]


def _older_output(span: Span) -> list[Any]:
    """Reads a model's output as the Vercel AI SDK, Strands, the ADK or OpenLLMetry record it."""
    parts: list[Any] = []
    # The span around a whole run has these attributes too.
    if ".do" in (span.word("ai.operationId") or ""):
        calls = [
            {**call, "type": "tool-call"} for call in _dicts(span.first("ai.response.toolCalls"))
        ]
        parts = [*filter(None, [span.word("ai.response.text")]), *calls]
    elif is_model(span):
        parts = _dicts(span.in_event("gen_ai.choice", "message"))
    match parsed(span.first("gcp.vertex.agent.llm_response")):
        case {"content": dict(content)}:
            return [content]
    return [{"role": "assistant", "parts": parts}] if parts else _numbered(span, "completion")


def _older_input(span: Span) -> list[Any]:
    match parsed(span.first("gcp.vertex.agent.llm_request")):
        case {"contents": list(contents)}:
            return contents
    events = [
        {"role": match[1], "parts": _dicts(fields.get("content"))}
        for name, fields in (span.events if is_model(span) else ())
        if (match := _MESSAGE_EVENT.fullmatch(name))
    ]
    return events or _dicts(span.first("ai.prompt.messages")) or _numbered(span, "prompt")


def _numbered(span: Span, side: str) -> list[Any]:
    """Reads the messages that OpenLLMetry flattens into keys such as `gen_ai.prompt.0.content`."""
    messages = []
    for fields in _items(span.attributes, f"gen_ai.{side}."):
        parts = [{**call, "type": "tool_call"} for call in _items(fields, "tool_calls.")]
        text = _joined([fields.get("content")])
        if fields.get("role") == "tool":
            parts = [
                {"type": "tool_call_response", "id": fields.get("tool_call_id"), "result": text}
            ]
        if text or parts:
            messages.append({"role": fields.get("role", "assistant"), "parts": [text, *parts]})
    return messages


def _dicts(value: object) -> list[Any]:
    items = parsed(value)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _hosted_calls(span: Span) -> list[Message]:
    """Reads calls to the Responses API's hosted tools, most of which OpenInference leaves out."""
    is_llm = span.first("openinference.span.kind") == "LLM"
    match parsed(span.first("output.value")) if is_llm else None:
        case {"object": "response", "output": items}:
            others = [item for item in _dicts(items) if item.get("type") not in _FLATTENED_ITEMS]
            message = _from_parts({"role": "assistant", "parts": others})
            return [message] if message.calls or message.unread else []
    return []


def _from_parts(message: dict[str, Any]) -> Message:
    written = message.get("parts") or message.get("content")
    parts = list(map(read_part, written if isinstance(written, list) else [written]))
    # Some instrumentors keep OpenAI's own form.
    listed = [
        {"type": "tool_call", "tool_call": call} for call in _dicts(message.get("tool_calls"))
    ]
    parts += map(read_part, listed)
    return Message(
        role=str(message.get("role")),
        text=_joined([part.text for part in parts]),
        calls=tuple(
            (_id(call["id"]), _call(call["name"], call["args"], failure_in(call, None)))
            for part in parts
            if (call := part.call)
        ),
        results=tuple(
            (_id(part.result["tool_call_id"]), part.result["content"])
            for part in parts
            if part.result
        ),
        unread=tuple(part.unread for part in parts if part.unread),
    )


def _from_flattened(fields: dict[str, Any], known_calls: set[str | None]) -> Message:
    role = str(fields.get("message.role"))
    parts = _items(fields, "message.contents.")
    texts = [
        part.get("message_content.text")
        for part in parts
        if part.get("message_content.type") != "reasoning"
    ]
    text = _joined([fields.get("message.content")]) or _joined(texts)
    return Message(
        role=role,
        text=text,
        calls=tuple(
            # OpenInference leaves empty arguments out.
            (_id(call.get("tool_call.id")), _call(name, call.get(_FLAT_ARGUMENTS, {})))
            for call in _items(fields, "message.tool_calls.")
            if (name := call.get("tool_call.function.name"))
            and _id(call.get("tool_call.id")) not in known_calls
        ),
        results=((_id(fields.get("message.tool_call_id")), text),) if role == "tool" else (),
    )


def _items(fields: Any, prefix: str) -> list[dict[str, Any]]:
    """Rebuilds a list that was flattened into keys such as `PREFIX.0.name`."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in fields.items():
        if key.startswith(prefix) and (match := _FLATTENED.fullmatch(key, len(prefix))):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]


def _call(name: object, arguments: object, error: str | None = None) -> ToolInvocation:
    if arguments is None or arguments == HIDDEN:
        return ToolInvocation(name=as_text(name), args_unknown=True, error=error)
    return tool_invocation(as_text(name), arguments, error=error)


def _id(value: object) -> str | None:
    return as_text(value) if value else None


def _joined(texts: list[Any]) -> str:
    return "".join(text for text in texts if isinstance(text, str) and text != HIDDEN)
