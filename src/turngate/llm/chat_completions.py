"""OpenAI's Chat Completions, as also served by Azure, Ollama, vLLM and llama.cpp."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from yarl import URL

from turngate.llm.completion import (
    Completion,
    InvalidResponse,
    Media,
    Message,
    RequestSetup,
    ToolCall,
    read_call,
    read_usage,
)
from turngate.llm.openai_endpoints import endpoint, is_azure, key_header
from turngate.llm.provider_errors import raise_any_error
from turngate.llm.stops_and_calls import stop_reason
from turngate.net.client import parse_json
from turngate.net.sse import ServerEvent
from turngate.suite.agent_settings import ModelSettings

# Reasoning that some servers return, and want back on every message once tools are in play.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")
_FIRST_AZURE_VERSION_WITH_COMPLETION_TOKENS = "2024-09"


class ChatCompletions:
    messages_key = "messages"

    def __init__(self, settings: ModelSettings, base: URL, key: str | None) -> None:
        self._settings = settings
        self.url = endpoint(settings, base, "chat")
        self.headers = key_header(settings, base, key)
        # OpenAI's reasoning models reject the old name; some other servers ignore the new one.
        version = settings.api_version or "v1"
        renamed = (base.host or "").endswith(".openai.com") or (
            is_azure(settings, base) and version >= _FIRST_AZURE_VERSION_WITH_COMPLETION_TOKENS
        )
        self._token_limit = "max_completion_tokens" if renamed else "max_tokens"

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        system = [{"role": "system", "content": setup.instructions}] if setup.instructions else []
        tools = [{"type": "function", "function": tool.fields()} for tool in setup.tools]
        fields: dict[str, Any] = {
            "model": self._settings.model,
            "temperature": self._settings.temperature,
            self._token_limit: self._settings.max_tokens,
            "tools": tools or None,
            "messages": [*system, *messages],
        }
        if setup.response_schema is not None:
            fields["response_format"] = response_format(setup.response_schema)
        if setup.stream:
            fields |= {"stream": True, "stream_options": {"include_usage": True}}
        return fields

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message:
        if not media:
            return {"role": "user", "content": text}
        return {"role": "user", "content": [*map(_part, media), {"type": "text", "text": text}]}

    def assistant_messages(self, text: str, calls: Sequence[ToolCall] = ()) -> list[Message]:
        written = [
            {"id": call.id, "type": "function", "function": call.as_function()} for call in calls
        ]
        message: Message = {"role": "assistant", "content": text or None}
        return [message | {"tool_calls": written} if written else message]

    def tool_messages(self, calls: Sequence[ToolCall]) -> list[Message]:
        return [
            {"role": "tool", "tool_call_id": call.id, "content": call.result_text} for call in calls
        ]

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        # Gateways carry Anthropic's signed blocks in this field.
        return [{k: v for k, v in each.items() if k != "reasoning_details"} for each in messages]

    def is_last(self, event: ServerEvent) -> bool:
        return event.data.strip() == "[DONE]"

    def read(self, body: Any) -> Completion:
        raise_any_error(body)
        if not body.get("choices"):
            raise InvalidResponse("it has no `choices`")
        choice = body["choices"][0]
        return self._completion(choice["message"], choice.get("finish_reason"), body)

    def read_stream(self, events: Sequence[ServerEvent]) -> Completion:
        message = _StreamedMessage()
        finish = None
        billed: dict[str, Any] = {}
        for event in events:
            if self.is_last(event):
                finish = finish or "stop"
            elif event.data.strip() and event.name != "ping":
                chunk = parse_json(event.data)
                raise_any_error(chunk)
                billed |= {k: chunk[k] for k in ("usage", "model", "service_tier") if chunk.get(k)}
                for choice in chunk.get("choices") or ():
                    if not choice.get("index"):
                        message.add(choice.get("delta") or {})
                        finish = choice.get("finish_reason") or finish
        if finish is None:
            raise InvalidResponse("the stream ended before the response did")
        return self._completion(message.whole(), finish, billed)

    def _completion(self, message: Any, finish: str | None, billed: Any) -> Completion:
        stop = stop_reason(finish)
        refusal = _text(message.get("refusal"))
        text = _text(message.get("content")) or refusal
        pairs = [_call(written) for written in message.get("tool_calls") or ()]
        replayed: Message = {"role": "assistant", "content": text}
        if pairs:
            replayed |= {"content": text or None, "tool_calls": [written for _, written in pairs]}
        replayed |= {name: message[name] for name in _REASONING_FIELDS if message.get(name)}
        usage = read_usage(billed, self._settings.model, self.url)
        calls = tuple(call for call, _ in pairs)
        return Completion(text, (replayed,), calls, usage, "refusal" if refusal else stop)


def response_format(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    # No JSON Schema has these types: the suite holds the API's own form.
    if schema.get("type") in ("json_schema", "json_object", "text"):
        return schema
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def _part(media: Media) -> dict[str, Any]:
    if media.type == "image":
        return {"type": "image_url", "image_url": {"url": media.data_url}}
    return {"type": "file", "file": {"filename": media.name, "file_data": media.data_url}}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    if content is not None and not isinstance(content, str):
        raise InvalidResponse("its `content` is not text")
    return content or ""


def _call(written: Any) -> tuple[ToolCall, dict[str, Any]]:
    """The call, and its form for the history."""
    function = written["function"]
    arguments = _argument_text(function.get("arguments"))
    call = read_call(written.get("id"), function.get("name"), arguments)
    # Servers that render a chat template parse the history's arguments, and reject bad JSON.
    function = {"name": function["name"], "arguments": arguments if call.invocation.args else "{}"}
    others = {name: value for name, value in written.items() if name != "index"}
    return call, {**others, "id": call.id, "type": "function", "function": function}


def _argument_text(arguments: Any) -> str:
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class _StreamedMessage:
    """Puts the deltas of a stream together."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
        self._calls: list[dict[str, Any]] = []
        self._open_calls: dict[object, dict[str, Any]] = {}

    def add(self, delta: Any) -> None:
        for name, pieces in self._texts.items():
            pieces.append(_text(delta.get(name)))
        for piece in delta.get("tool_calls") or ():
            index, function = piece.get("index"), piece.get("function") or {}
            call = self._open_calls.get(index)
            # Some servers give every call the same index, or none; a new id tells them apart.
            renamed = call is not None and piece.get("id") not in (None, "", call.get("id"))
            if call is None or (renamed and function.get("name")):
                call = self._open_calls[index] = {**piece, "function": {"arguments": []}}
                self._calls.append(call)
            if function.get("name"):
                call["function"]["name"] = function["name"]
            call["function"]["arguments"].append(_argument_text(function.get("arguments")))

    def whole(self) -> dict[str, Any]:
        for call in self._calls:
            call["function"]["arguments"] = "".join(call["function"]["arguments"])
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        return {**texts, "tool_calls": self._calls}
