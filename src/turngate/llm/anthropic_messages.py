"""Writes requests for Anthropic's Messages."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from yarl import URL

from turngate.llm.completion import (
    Media,
    Message,
    RequestSetup,
    ToolCall,
)
from turngate.llm.parsing.anthropic_messages import THINKING_BLOCKS
from turngate.llm.parsing.request import Api
from turngate.net.sse import ServerEvent
from turngate.suite.agent_settings import ModelSettings

API_VERSION = "2023-06-01"
# The API has no default of its own. Thinking counts towards it.
DEFAULT_MAX_TOKENS = 16_000

# What structured outputs accept of JSON Schema.
_SCHEMAS_BY_NAME = ("properties", "$defs", "definitions")
_SCHEMA_LISTS = ("anyOf", "allOf")
_PLAIN_KEYWORDS = ("type", "required", "title", "description", "default", "$ref", "$schema")
_FORMATS = (
    *("date-time", "time", "date", "duration", "email"),
    *("hostname", "uri", "ipv4", "ipv6", "uuid"),
)
# Lookarounds, back-references and word boundaries.
_ADVANCED_PATTERN = r"\(\?<?[=!]|\\[1-9bB]"


class AnthropicMessages:
    api: Api = "anthropic"
    messages_key = "messages"

    def __init__(self, settings: ModelSettings, base: URL, key: str | None) -> None:
        self._settings = settings
        path = base.path.rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
        self.url = str(base.with_path(f"{path}/v1/messages").with_query(base.query))
        self.headers: Mapping[str, str] = {
            "anthropic-version": API_VERSION,
            **({"x-api-key": key} if key else {}),
        }

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "model": self._settings.model,
            "max_tokens": self._settings.max_tokens or DEFAULT_MAX_TOKENS,
            "temperature": self._settings.temperature,
            "system": setup.instructions or None,
            "tools": [tool.fields("input_schema") for tool in setup.tools] or None,
            "stream": setup.stream or None,
            "messages": messages,
        }
        if setup.response_schema is not None:
            schema = {"type": "json_schema", "schema": accepted_schema(setup.response_schema)}
            fields["output_config"] = {"format": schema}
        return fields

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message:
        if not media:
            return {"role": "user", "content": text}
        return {"role": "user", "content": [*map(_block, media), {"type": "text", "text": text}]}

    def assistant_messages(self, text: str, calls: Sequence[ToolCall] = ()) -> list[Message]:
        blocks: list[Message] = [{"type": "text", "text": text}] if text else []
        for call in calls:
            name, args = call.invocation.name, call.invocation.args
            blocks.append({"type": "tool_use", "id": call.id, "name": name, "input": args})
        return [{"role": "assistant", "content": blocks}]

    def tool_messages(self, calls: Sequence[ToolCall]) -> list[Message]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": call.result_text}
            | ({"is_error": True} if call.invocation.error is not None else {})
            for call in calls
        ]
        return [{"role": "user", "content": blocks}]

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        kept = []
        for message in messages:
            if message["role"] != "assistant":
                kept.append(message)
            elif blocks := [
                each for each in message["content"] if each["type"] not in THINKING_BLOCKS
            ]:
                kept.append({**message, "content": blocks})
        return kept

    def is_last(self, event: ServerEvent) -> bool:
        return event.name in ("message_stop", "error")


def _block(media: Media) -> dict[str, Any]:
    source = {"type": "base64", "media_type": media.media_type, "data": media.base64}
    return {"type": "image" if media.type == "image" else "document", "source": source}


def accepted_schema(schema: Any) -> Any:
    """Cuts a JSON Schema down. A keyword that the API rejects is told to the model in words."""
    if not isinstance(schema, Mapping):
        return schema
    kept: dict[str, Any] = {}
    told: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, Mapping):
            kept[key] = {name: accepted_schema(part) for name, part in value.items()}
        elif key in _SCHEMA_LISTS and isinstance(value, list):
            kept[key] = list(map(accepted_schema, value))
        elif key == "oneOf" and isinstance(value, list) and "anyOf" not in schema:
            kept["anyOf"] = list(map(accepted_schema, value))
        elif key == "items" and isinstance(value, Mapping):
            kept[key] = accepted_schema(value)
        elif key != "additionalProperties":
            (kept if _is_accepted(key, value) else told)[key] = value
    kind = kept.get("type")
    if "properties" in kept or "object" in (kind if isinstance(kind, list) else [kind]):
        kept["additionalProperties"] = False
    if told:
        words = json.dumps(told, default=str)
        kept["description"] = f"{kept.get('description', '')} {words}".lstrip()
    return kept


def _is_accepted(key: str, value: Any) -> bool:
    match key:
        case "minItems":
            return value in (0, 1)
        case "format":
            return value in _FORMATS
        case "pattern":
            return re.search(_ADVANCED_PATTERN, str(value)) is None
        case "const" | "enum":
            options = value if key == "enum" and isinstance(value, list) else [value]
            return not any(isinstance(option, Mapping | list) for option in options)
    return key in _PLAIN_KEYWORDS
