"""Writes requests for OpenAI's Chat Completions, as also served by Azure and local servers."""

from collections.abc import Mapping, Sequence
from typing import Any

from yarl import URL

from turngate.llm.completion import (
    Media,
    Message,
    RequestSetup,
    ToolCall,
)
from turngate.llm.openai_endpoints import endpoint, is_azure, key_header
from turngate.llm.parsing.request import Api
from turngate.net.sse import ServerEvent
from turngate.suite.agent_settings import ModelSettings

_FIRST_AZURE_VERSION_WITH_COMPLETION_TOKENS = "2024-09"


class ChatCompletions:
    api: Api = "chat"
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
        # Gateways carry Anthropic's signed blocks in these fields.
        signed = ("reasoning_details", "thinking_blocks")
        return [{k: v for k, v in each.items() if k not in signed} for each in messages]

    def is_last(self, event: ServerEvent) -> bool:
        return event.data.strip() == "[DONE]"


def response_format(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    # No JSON Schema has these types: the suite holds the API's own form.
    if schema.get("type") in ("json_schema", "json_object", "text"):
        return schema
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def _part(media: Media) -> dict[str, Any]:
    if media.type == "image":
        return {"type": "image_url", "image_url": {"url": media.data_url}}
    return {"type": "file", "file": {"filename": media.name, "file_data": media.data_url}}
