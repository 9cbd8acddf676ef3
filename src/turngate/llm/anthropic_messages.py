"""Anthropic's Messages."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from yarl import URL

from turngate.llm.anthropic_schema import accepted_schema
from turngate.llm.completion import (
    Completion,
    ErrorInBody,
    Media,
    Message,
    Setup,
    ToolCall,
    ToolOffer,
    ToolResult,
    Unreadable,
    read_call,
    token_count,
)
from turngate.llm.finish_reasons import stop_reason
from turngate.net.client import parse_json
from turngate.net.sse import Event
from turngate.results.transcript import TokenUsage
from turngate.suite.agent_settings import ModelSettings

API_VERSION = "2023-06-01"
# The API has no default of its own. Thinking counts towards it.
DEFAULT_MAX_TOKENS = 16_000

_THINKING = ("thinking", "redacted_thinking")
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# A delta's type, the field that it carries, and the block's field that this adds to.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "input_json_delta": ("partial_json", "input"),
}


class AnthropicMessages:
    def __init__(self, settings: ModelSettings, base: URL, key: str | None) -> None:
        self._settings = settings
        path = base.path.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
        self.url = str(base.with_path(f"{path}/v1/messages").with_query(base.query))
        self.headers: Mapping[str, str] = {
            "anthropic-version": API_VERSION,
            **({"x-api-key": key} if key else {}),
        }

    def fields(self, setup: Setup) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "model": self._settings.model,
            "max_tokens": self._settings.max_tokens or DEFAULT_MAX_TOKENS,
            "temperature": self._settings.temperature,
            "system": setup.instructions or None,
            "tools": [_offer(tool) for tool in setup.tools] or None,
            "stream": setup.stream or None,
        }
        if setup.response_schema is not None:
            schema = {"type": "json_schema", "schema": accepted_schema(setup.response_schema)}
            fields["output_config"] = {"format": schema}
        return fields

    def opening_messages(self, setup: Setup) -> list[Message]:
        return []

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message:
        if not media:
            return {"role": "user", "content": text}
        return {"role": "user", "content": [*map(_block, media), {"type": "text", "text": text}]}

    def tool_messages(self, results: Sequence[ToolResult]) -> list[Message]:
        blocks = [
            {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text}
            | ({"is_error": True} if result.failed else {})
            for result in results
        ]
        return [{"role": "user", "content": blocks}]

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        kept = []
        for message in messages:
            if message["role"] != "assistant":
                kept.append(message)
            elif blocks := [each for each in message["content"] if each["type"] not in _THINKING]:
                kept.append({**message, "content": blocks})
        return kept

    def is_last(self, event: Event) -> bool:
        return event.name in ("message_stop", "error")

    def read(self, body: Any) -> Completion:
        if body.get("error"):
            raise ErrorInBody(body)
        if "content" not in body:
            raise Unreadable("it has no `content`")
        return _completion(body["content"] or [], body.get("stop_reason"), body.get("usage"))

    def read_stream(self, events: Sequence[Event]) -> Completion:
        blocks: dict[int, dict[str, Any]] = {}
        pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        usage: dict[str, Any] = {}
        stop = None
        for data in (parse_json(event.data) for event in events if event.data.strip()):
            kind = data.get("type")
            if kind == "error":
                raise ErrorInBody(data)
            if kind == "message_start":
                usage = dict(data["message"].get("usage") or {})
            elif kind == "content_block_start":
                blocks[data["index"]] = data["content_block"]
            elif kind == "content_block_delta" and data["delta"]["type"] in _DELTAS:
                carried, name = _DELTAS[data["delta"]["type"]]
                pieces[data["index"], name].append(data["delta"][carried])
            elif kind == "message_delta":
                stop = data["delta"].get("stop_reason") or stop
                # These counts are cumulative.
                usage |= {name: n for name, n in (data.get("usage") or {}).items() if n}
        if stop is None:
            raise Unreadable("the stream ended before the response did")
        for (index, name), parts in pieces.items():
            blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
        return _completion(list(blocks.values()), stop, usage)


def _offer(tool: ToolOffer) -> dict[str, Any]:
    offer: dict[str, Any] = {"name": tool.name, "input_schema": tool.parameters}
    if tool.description:
        offer["description"] = tool.description
    return offer


def _block(media: Media) -> dict[str, Any]:
    source = {"type": "base64", "media_type": media.media_type, "data": media.base64}
    return {"type": "image" if media.type == "image" else "document", "source": source}


def _completion(content: Any, stop: str | None, usage: Any) -> Completion:
    reason = stop_reason(stop)
    texts = [""]
    calls: list[ToolCall] = []
    replayed: list[dict[str, Any]] = []
    for block in content:
        if block["type"] == "text":
            texts[-1] += block["text"]
            # The API rejects blank text and empty messages, even those that it wrote.
            if not block["text"].strip():
                continue
        elif "input" in block or block["type"] == "tool_use":
            texts.append("")
            written = block.get("input") or ""
            text = written if isinstance(written, str) else json.dumps(written)
            call = read_call(block.get("id"), block["name"], text)
            block = {**block, "id": call.id, "input": call.args}
            # The provider runs the tools of other block types itself.
            if block["type"] == "tool_use":
                calls.append(call)
        replayed.append(block)
    tokens = None
    if usage and isinstance(usage, dict):
        prompt = sum(token_count(usage, name) for name in _PROMPT_COUNTS)
        tokens = TokenUsage.of(prompt, token_count(usage, "output_tokens"))
    *interim, last = [text for text in texts if text.strip()] or [texts[0]]
    return Completion(
        text=last,
        interim_texts=tuple(interim),
        messages=({"role": "assistant", "content": replayed},) if replayed else (),
        calls=tuple(calls),
        usage=tokens,
        stop_reason=reason,
        paused=stop == "pause_turn",
    )
