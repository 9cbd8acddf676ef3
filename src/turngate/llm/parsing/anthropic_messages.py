"""Reads Anthropic's Messages, as also served by Vertex AI and Bedrock."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from turngate.llm.completion import (
    Completion,
    InvalidResponse,
    StreamCut,
    ToolCall,
    ids_in,
    read_call,
    read_usage,
)
from turngate.llm.parsing.request import (
    Destination,
    ModelRequest,
    ToolResult,
    by_name,
    last_index,
    other_keys,
    parts_of,
    result_content,
    unknown_keys,
)
from turngate.llm.provider_errors import raise_any_error
from turngate.llm.stops_and_calls import read_finish
from turngate.net.sse import ServerEvent
from turngate.text import as_text

THINKING_BLOCKS = ("thinking", "redacted_thinking")

_SETTINGS = (
    *("system", "tools", "tool_choice", "max_tokens", "stop_sequences", "stream", "metadata"),
    *("temperature", "top_k", "top_p", "thinking", "output_config", "output_format"),
    *("cache_control", "context_management", "service_tier", "speed", "inference_geo"),
    *("anthropic_version", "anthropic_beta"),
)
# The agent's own code runs these tools. Those that Anthropic defines have a date in their type.
_OWN_TOOL = re.compile(r"custom|(?:bash|text_editor|memory|computer)_\d+")
_INLINE_BLOCKS = ("text", "tool_use", "tool_reference", "compaction", *THINKING_BLOCKS)
_BLOCKS_WITHOUT_CALLS = ("compaction", "fallback", "mcp_tool_listing", *THINKING_BLOCKS)
_EVENTS_WITHOUT_CONTENT = ("ping", "content_block_stop", "message_stop")


def parse_request(destination: Destination, body: Mapping[str, Any]) -> ModelRequest:
    settings = other_keys(body, "model", "messages", "system", "tools")
    tools, messages = body.get("tools") or (), body["messages"]
    kinds = (tool.get("type") or "custom" for tool in tools)
    contents = (body.get("system"), *(message["content"] for message in messages))
    last_said = last_index(message.get("role") == "assistant" for message in messages)
    return ModelRequest(
        destination,
        settings,
        (body["system"],) if body.get("system") else (),
        by_name((tool.get("name") or tool.get("type"), tool) for tool in tools),
        tuple(messages),
        tuple(_results(messages, last_said)),
        not all(_only_results(message["content"]) for message in messages[last_said + 1 :]),
        (
            *unknown_keys(settings, _SETTINGS),
            *(f"the tool `{kind}`" for kind in kinds if not _OWN_TOOL.fullmatch(kind)),
            *(dependency for content in contents for dependency in _dependencies(content)),
        ),
    )


def _only_results(content: object) -> bool:
    return {block.get("type") for block in parts_of(content)} == {"tool_result"}


def _results(messages: Sequence[Any], last_said: int) -> Iterator[ToolResult]:
    names: dict[str, str] = {}
    for index, message in enumerate(messages):
        for block in parts_of(message["content"]):
            if block.get("type") == "tool_use":
                names[block["id"]] = block["name"]
            elif block.get("type") == "tool_result":
                call_id = block["tool_use_id"]
                yield ToolResult(
                    call_id, names.get(call_id, ""), *_outcome(block), index > last_said
                )


def _outcome(result: Mapping[str, Any]) -> tuple[Any, str | None]:
    """Returns the content and the error of a result's block."""
    content = result_content(result.get("content"))
    if isinstance(content, dict) and content.get("error_code"):
        return None, as_text(content["error_code"])
    if result.get("is_error"):
        return None, as_text(content or "the call failed")
    return content, None


def _dependencies(content: object) -> Iterator[str]:
    for block in parts_of(content):
        match block:
            case {"type": "tool_result" | "search_result"}:
                yield from _dependencies(block.get("content"))
            case {"type": "document", "source": {"type": "content", "content": inner}}:
                yield from _dependencies(inner)
            case {"type": "image" | "document", "source": {"type": "base64" | "text"}}:
                pass
            case _ if block.get("type") not in _INLINE_BLOCKS:
                yield f"a part of type `{block.get('type')}`"


def parse_response(body: Any, destination: Destination) -> Completion:
    raise_any_error(body)
    if "content" not in body:
        raise InvalidResponse("it has no `content`")
    finish = read_finish(body.get("stop_reason"))
    blocks = body["content"] or []
    results = {block["tool_use_id"]: block for block in blocks if "tool_use_id" in block}
    texts = [""]
    calls: list[ToolCall] = []
    provider_calls: list[ToolCall] = []
    replayed: list[dict[str, Any]] = []
    unread: list[str] = []
    for block in blocks:
        if block["type"] == "text":
            texts[-1] += block["text"]
            # The API rejects blank text and empty messages, even those that it wrote.
            if not block["text"].strip():
                continue
        elif block["type"].endswith("tool_use"):
            texts.append("")
            call = read_call(block.get("id"), block["name"], block.get("input") or None)
            block = {**block, "id": call.id, "input": call.invocation.args}
            if block["type"] == "tool_use":
                calls.append(call)
            else:
                provider_calls.append(call.answered(*_outcome(results.get(call.id, {}))))
        elif "tool_use_id" not in block and block["type"] not in _BLOCKS_WITHOUT_CALLS:
            unread.append(f"a block of type `{block['type']}`")
        replayed.append(block)
    if finish.awaits_results and not calls:
        unread.append(f"the stop reason `{body['stop_reason']}` with no call")
    *interim, last = [text for text in texts if text.strip()] or [texts[0]]
    return Completion(
        last,
        ({"role": "assistant", "content": replayed},) if replayed else (),
        tuple(calls),
        read_usage(body, destination.model, destination.address),
        finish.stop_reason,
        tuple(interim),
        paused=finish.paused,
        error=finish.error,
        unknown_finish=finish.unknown,
        provider_calls=tuple(provider_calls),
        unread=tuple(unread),
        ids=ids_in(body, *blocks),
    )


def parse_stream(events: Sequence[ServerEvent], destination: Destination) -> Completion:
    body: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    unread: list[str] = []
    for event in events:
        if event.data.strip() in ("", "[DONE]"):
            continue
        data = json.loads(event.data)
        raise_any_error(data, event.name)
        kind = data.get("type", event.name)
        if kind == "content_block_delta":
            for name, text in _added_texts(data["delta"], unread):
                pieces[data["index"], name].append(text)
        elif kind == "content_block_start":
            blocks[data["index"]] = data["content_block"]
        elif kind == "message_start":
            body = data["message"]
            usage = dict(body.get("usage") or {})
            blocks = dict(enumerate(body.get("content") or ()))
        elif kind == "message_delta":
            body["stop_reason"] = data["delta"].get("stop_reason") or body.get("stop_reason")
            # These counts are cumulative.
            usage |= {name: n for name, n in (data.get("usage") or {}).items() if n}
        elif kind not in _EVENTS_WITHOUT_CONTENT:
            unread.append(f"a stream's event `{kind}`")
    if body.get("stop_reason") is None:
        raise StreamCut
    for (index, name), parts in pieces.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
    whole = {**body, "content": list(blocks.values()), "usage": usage}
    return parse_response(whole, destination).with_unread(unread)


def _added_texts(delta: Mapping[str, Any], unread: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each text of a delta, with the name of the block's field that it adds to."""
    for name, value in delta.items():
        if name != "type" and isinstance(value, str):
            yield "input" if name == "partial_json" else name, value
        elif name != "citation" and isinstance(value, list | dict):
            unread.append(f"a delta of type `{delta.get('type')}`")
