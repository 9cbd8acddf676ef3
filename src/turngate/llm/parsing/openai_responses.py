"""Reads OpenAI's Responses."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from turngate.llm.completion import (
    Completion,
    InvalidResponse,
    Message,
    StreamCut,
    ToolCall,
    ids_in,
    read_call,
    read_usage,
)
from turngate.llm.parsing.chat_completions import OPENAI_SETTINGS
from turngate.llm.parsing.request import (
    Destination,
    ModelRequest,
    ToolResult,
    by_name,
    is_inline,
    last_index,
    other_keys,
    parts_of,
    result_content,
    split_instructions,
    unknown_keys,
)
from turngate.llm.provider_errors import raise_any_error
from turngate.llm.stops_and_calls import ProviderFailed
from turngate.net.sse import ServerEvent
from turngate.results.transcript import StopReason
from turngate.text import as_text

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")

_SETTINGS = OPENAI_SETTINGS | {
    *("input", "instructions", "previous_response_id", "include", "text", "truncation"),
    *("max_output_tokens", "max_tool_calls", "context_management"),
}
# The agent's own code runs these tools.
_OWN_TOOLS = ("function", "custom", "apply_patch", "local_shell")
_OWN_CALLS = ("function_call", "custom_tool_call", "apply_patch_call", "local_shell_call")
_TEXT_PARTS = ("input_text", "output_text", "text", "refusal", "reasoning_text", "summary_text")
_ITEMS_WITHOUT_CALLS = (
    *("reasoning", "reasoning_deadline", "compaction", "current_time_reminder"),
    *("mcp_list_tools", "additional_tools", "configuration_update"),
)
# The fields of a call's item that are not its arguments.
_RESULT_FIELDS = ("output", "outputs", "result", "results")
_CALL_FIELDS = (
    *("type", "id", "call_id", "name", "status", "error", "execution", "caller", "created_by"),
    *("container_id", *_RESULT_FIELDS),
)


def parse_request(destination: Destination, body: Mapping[str, Any]) -> ModelRequest:
    given = body.get("input") or []
    items = [] if isinstance(given, str) else given
    opening, messages = split_instructions(items)
    settings = other_keys(body, "model", "input", "instructions", "tools")
    tools = body.get("tools") or ()
    known = _SETTINGS if settings.get("background") else _SETTINGS | {"background"}
    references = [body.get("previous_response_id"), *(i["id"] for i in items if _is_reference(i))]
    last_said = last_index(
        item.get("role", "assistant") == "assistant" and not _is_result(item) for item in items
    )
    return ModelRequest(
        destination,
        settings,
        (body["instructions"], *opening) if body.get("instructions") else opening,
        by_name((t.get("name") or t.get("server_label") or t.get("type"), t) for t in tools),
        (given,) if isinstance(given, str) else messages,
        tuple(_results(items, last_said)),
        isinstance(given, str) or any(i.get("role") == "user" for i in items[last_said + 1 :]),
        (*unknown_keys(settings, known), *_hosted_tools(tools), *_dependencies(items)),
        tuple(str(reference) for reference in references if reference),
    )


def _kind(item: Mapping[str, Any]) -> str:
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def _is_reference(item: Mapping[str, Any]) -> bool:
    # The provider looks up the reasoning that an item does not carry.
    looked_up = _kind(item) == "reasoning" and not item.get("encrypted_content")
    return "id" in item and (looked_up or _kind(item) == "item_reference")


def _is_result(item: Mapping[str, Any]) -> bool:
    return _kind(item).endswith("_output")


def _call_id(item: Mapping[str, Any]) -> str:
    return str(item.get("call_id") or item.get("id") or "")


def _tool_name(call: Mapping[str, Any]) -> str:
    return str(call.get("name") or _kind(call).removesuffix("_call"))


def _results(items: Sequence[Any], last_said: int) -> Iterator[ToolResult]:
    names: dict[str, str] = {}
    for index, item in enumerate(items):
        if _is_result(item):
            name, content = names.get(_call_id(item), ""), result_content(item.get("output"))
            yield ToolResult(_call_id(item), name, content, None, index > last_said)
        elif "call_id" in item:
            names[_call_id(item)] = _tool_name(item)


def _hosted_tools(tools: Sequence[Any]) -> Iterator[str]:
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from _hosted_tools(tool["tools"])
        elif tool.get("type") not in _OWN_TOOLS:
            yield f"the tool `{tool.get('type')}`"


def _dependencies(items: Sequence[Any]) -> Iterator[str]:
    for item in items:
        kind = _kind(item)
        plain = kind in ("message", "reasoning", "compaction") or _is_reference(item)
        if not plain and kind.removesuffix("_output") not in _OWN_CALLS:
            yield f"an item of type `{kind}`"
            continue
        for part in parts_of(item.get("output" if _is_result(item) else "content")):
            if not _is_self_contained(part):
                yield f"a part of type `{part.get('type')}`"


def _is_self_contained(part: Mapping[str, Any]) -> bool:
    if part.get("file_id") or part.get("file_url"):
        return False
    match part:
        case {"type": "input_image", "image_url": url}:
            return is_inline(url)
        case {"type": "input_file", "file_data": str(data)}:
            return "://" not in data
    return part.get("type") in _TEXT_PARTS


def parse_response(body: Any, destination: Destination) -> Completion:
    raise_any_error(body)
    stop = _stop_reason(body)
    if not isinstance(body.get("output"), list):
        raise InvalidResponse("it has no `output`")
    results = {_call_id(item): item for item in body["output"] if _is_result(item)}
    texts: list[str] = []
    calls: list[ToolCall] = []
    provider_calls: list[ToolCall] = []
    replayed: list[Message] = []
    unread: list[str] = []
    for item in body["output"]:
        kind = item["type"]
        if kind == "message":
            parts = item["content"] or ()
            texts.append("".join(p.get("text") or p.get("refusal") or "" for p in parts))
            stop = "refusal" if any(part.get("refusal") for part in parts) else stop
            kinds = (part.get("type", "text") for part in parts)
            unread += [f"a part of type `{each}`" for each in kinds if each not in _TEXT_PARTS]
        elif kind.endswith("_call"):
            name = item.get("name") if kind == "function_call" else _tool_name(item)
            call = read_call(_call_id(item), name, _arguments(item))
            if call.id in results or not _awaits_result(item):
                provider_calls.append(_with_outcome(call, results.get(call.id, item)))
            else:
                calls.append(call)
            if kind == "function_call":
                # Servers that render a chat template reject bad JSON in the history.
                arguments = as_text(item["arguments"]) if call.invocation.args else "{}"
                item = {**item, "call_id": call.id, "arguments": arguments}
        elif kind not in _ITEMS_WITHOUT_CALLS and not _answers(item, provider_calls):
            unread.append(f"an item of type `{kind}`")
        replayed.append(item)
    *interim, last = [text for text in texts if text.strip()] or [""]
    return Completion(
        last,
        _as_history(replayed),
        tuple(calls),
        read_usage(body, destination.model, destination.address),
        stop,
        tuple(interim),
        provider_calls=tuple(provider_calls),
        unread=tuple(unread),
        ids=ids_in(body, *body["output"]),
    )


def _as_history(items: list[Message]) -> tuple[Message, ...]:
    """Prepares the items to be sent back in a request that stores nothing."""
    # Reasoning that led to nothing, as when it used up the tokens, is rejected as input.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    kept = [item for item in items if item.get("content") or not _is_reference(item)]
    if len(kept) == len(items):
        return tuple(items)
    # The provider could not look that reasoning up, and an item with an id is rejected without it.
    return tuple({name: item[name] for name in item if name != "id"} for item in kept)


def _arguments(call: Mapping[str, Any]) -> object:
    if "arguments" in call or call["type"] == "function_call":
        return call.get("arguments")
    if isinstance(call.get("action"), dict):
        return call["action"]
    return {name: value for name, value in call.items() if name not in _CALL_FIELDS}


def _awaits_result(call: Mapping[str, Any]) -> bool:
    """Says whether the agent is to run the call, which then has a `call_id` to answer under."""
    answerable = call["type"] == "function_call" or bool(call.get("call_id"))
    return answerable and call.get("execution") != "server"


def _answers(item: Mapping[str, Any], calls: Sequence[ToolCall]) -> bool:
    if not _is_result(item):
        return False
    return not item.get("call_id") or any(call.id == item["call_id"] for call in calls)


def _with_outcome(call: ToolCall, item: Mapping[str, Any]) -> ToolCall:
    if item.get("error") or item.get("status") == "failed":
        return call.answered(error=as_text(item.get("error") or "the call failed"))
    return call.answered(next((item[name] for name in _RESULT_FIELDS if item.get(name)), None))


def _stop_reason(response: Mapping[str, Any]) -> StopReason | None:
    status = response.get("status") or "completed"
    if status == "completed":
        return None
    if response.get("background") and status in ("queued", "in_progress"):
        raise InvalidResponse("it is still being written in the background")
    if status != "incomplete":
        raise ProviderFailed(f"the provider failed to finish the reply (status `{status}`)")
    reason = (response.get("incomplete_details") or {}).get("reason")
    return "content_filter" if reason == "content_filter" else "truncated"


def parse_stream(events: Sequence[ServerEvent], destination: Destination) -> Completion:
    items: dict[int, Any] = {}
    unread: list[str] = []
    for event in events:
        if event.data.strip() in ("", "[DONE]") or event.name == "ping":
            continue
        data = json.loads(event.data)
        raise_any_error(data, event.name)
        kind = data.get("type", event.name)
        if kind == "response.output_item.done":
            items[data["output_index"]] = data["item"]
        elif kind in LAST_EVENTS:
            # Only a finished item is sure to hold all of its encrypted reasoning.
            items = dict(enumerate(data["response"].get("output") or ())) | items
            output = [items[index] for index in sorted(items)]
            body = {"status": kind.removeprefix("response."), **data["response"], "output": output}
            return parse_response(body, destination).with_unread(unread)
        # The last event repeats all that any `response.*` event brought.
        elif not kind.startswith("response.") and kind not in ("keepalive", "ping"):
            unread.append(f"a stream's event `{kind}`")
    raise StreamCut
