"""The messages that went into a model and came out of it, as a span records them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from turngate.llm.stops_and_calls import tool_invocation
from turngate.results.transcript import ToolInvocation
from turngate.text import as_text
from turngate.traces.conventions import HIDDEN, parsed
from turngate.traces.otlp import Span

Side = Literal["input", "output"]

_FLATTENED = re.compile(r"(\d{1,9})\.(.+)")
_NO_HOSTED_TOOLS = ("function_call", "custom_tool_call", "tool_search_call")
_FLAT_ARGUMENTS = "tool_call.function.arguments"


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    text: str
    # Each after its call's id.
    calls: tuple[tuple[str | None, ToolInvocation], ...]
    results: tuple[tuple[str | None, Any], ...]


def messages_in(span: Span, side: Side) -> list[Message]:
    """Empty where content was not captured."""
    items = parsed(span.first(f"gen_ai.{side}.messages"))
    if isinstance(items, list):
        return [_from_parts(item) for item in items if isinstance(item, dict)]
    hosted = _hosted_calls(span) if side == "output" else []
    ids = {call_id for message in hosted for call_id, _ in message.calls}
    flattened = _items(span.attributes, f"llm.{side}_messages.")
    return [*hosted, *(_from_flattened(item, ids) for item in flattened)]


def _hosted_calls(span: Span) -> list[Message]:
    """OpenInference flattens few of the Responses API's own tools, and no call to an MCP server."""
    is_model = span.first("openinference.span.kind") == "LLM"
    match parsed(span.first("output.value")) if is_model else None:
        case {"object": "response", "output": list(items)}:
            return [_from_hosted(item) for item in items if _is_hosted(item)]
    return []


def _is_hosted(item: object) -> bool:
    kind = str(item.get("type")) if isinstance(item, dict) else ""
    return kind.endswith("_call") and kind not in _NO_HOSTED_TOOLS


def _from_hosted(item: dict[str, Any]) -> Message:
    call_id = _id(item.get("call_id") or item.get("id"))
    name = as_text(item.get("name") or item["type"].removesuffix("_call"))
    error = as_text(item["error"]) if item.get("error") else None
    call = tool_invocation(name, item.get("arguments", item.get("action")), error=error)
    return Message("assistant", "", ((call_id, call),), ((call_id, item.get("output")),))


def _from_parts(message: dict[str, Any]) -> Message:
    written = message.get("parts")
    parts = [p for p in written if isinstance(p, dict)] if isinstance(written, list) else []
    texts = [part.get("content") for part in parts if part.get("type") == "text"]
    return Message(
        role=str(message.get("role")),
        text=_joined(texts or [message.get("content")]),
        calls=tuple(
            (_id(part.get("id")), _call(part["name"], part.get("arguments")))
            for part in parts
            if part.get("type") in ("tool_call", "server_tool_call") and part.get("name")
        ),
        results=tuple(
            (_id(part.get("id")), part.get("response", part.get("result")))
            for part in parts
            if part.get("type") in ("tool_call_response", "server_tool_call_response")
        ),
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
    """The list that OpenInference has flattened into keys such as `PREFIX.0.name`."""
    items: dict[int, dict[str, Any]] = {}
    for key, value in fields.items():
        if key.startswith(prefix) and (match := _FLATTENED.fullmatch(key, len(prefix))):
            items.setdefault(int(match[1]), {})[match[2]] = value
    return [items[index] for index in sorted(items)]


def _call(name: object, arguments: object) -> ToolInvocation:
    if arguments is None or arguments == HIDDEN:
        return ToolInvocation(name=as_text(name), args_unknown=True)
    return tool_invocation(as_text(name), arguments)


def _id(value: object) -> str | None:
    return as_text(value) if value else None


def _joined(texts: list[Any]) -> str:
    return "".join(text for text in texts if isinstance(text, str) and text != HIDDEN)
