"""OpenAI's Responses, with no state on the server: each request carries every earlier item."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from yarl import URL

from turngate.llm.chat_completions import response_format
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
from turngate.llm.openai_endpoints import endpoint, key_header
from turngate.llm.provider_errors import raise_any_error
from turngate.llm.stops_and_calls import ProviderFailed
from turngate.net.client import parse_json
from turngate.net.sse import ServerEvent
from turngate.results.transcript import StopReason
from turngate.suite.agent_settings import ModelSettings
from turngate.text import as_text

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")
# These reject a request that asks for reasoning.
_MODELS_WITHOUT_REASONING = r"gpt-[34]|chatgpt-|gpt-[\d.-]*chat"


class Responses:
    messages_key = "input"

    def __init__(self, settings: ModelSettings, base: URL, key: str | None) -> None:
        self._settings = settings
        self._reasons = re.search(_MODELS_WITHOUT_REASONING, settings.model) is None
        self.url = endpoint(settings, base, "responses")
        self.headers = key_header(settings, base, key)

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        # Unless told otherwise, the API may make every optional argument a required one.
        tools = [{"type": "function", **tool.fields(), "strict": False} for tool in setup.tools]
        fields: dict[str, Any] = {
            "model": self._settings.model,
            "instructions": setup.instructions or None,
            "temperature": self._settings.temperature,
            "max_output_tokens": self._settings.max_tokens,
            "tools": tools or None,
            "store": False,
            "include": ["reasoning.encrypted_content"] if self._reasons else None,
            "stream": setup.stream or None,
            "input": messages,
        }
        if setup.response_schema is not None:
            form = _text_format(setup.response_schema)
            fields["text"] = {"format": form}
            if form["type"] == "json_object" and setup.instructions:
                # It wants the word "JSON" in the input, and does not look in `instructions`.
                system = {"role": "system", "content": fields.pop("instructions")}
                fields["input"] = [system, *messages]
        return fields

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message:
        if not media:
            return {"role": "user", "content": text}
        parts = [*map(_part, media), {"type": "input_text", "text": text}]
        return {"role": "user", "content": parts}

    def assistant_messages(self, text: str, calls: Sequence[ToolCall] = ()) -> list[Message]:
        items = [{"type": "function_call", "call_id": c.id, **c.as_function()} for c in calls]
        return [{"role": "assistant", "content": text}, *items] if text else items

    def tool_messages(self, calls: Sequence[ToolCall]) -> list[Message]:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": call.result_text}
            for call in calls
        ]

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        # A message or call is rejected without the reasoning that led to it.
        return list(messages)

    def is_last(self, event: ServerEvent) -> bool:
        return event.name in _LAST_EVENTS or event.data.strip() == "[DONE]"

    def read(self, body: Any) -> Completion:
        raise_any_error(body)
        stop = _stop_reason(body)
        if not isinstance(body.get("output"), list):
            raise InvalidResponse("it has no `output`")
        texts: list[str] = []
        calls: list[ToolCall] = []
        replayed: list[Message] = []
        for item in body["output"]:
            if item["type"] == "message":
                parts = item["content"] or ()
                texts.append("".join(p.get("text") or p.get("refusal") or "" for p in parts))
                stop = "refusal" if any(part.get("refusal") for part in parts) else stop
            elif item["type"] == "function_call":
                call = read_call(item.get("call_id"), item.get("name"), item.get("arguments"))
                calls.append(call)
                # Servers that render a chat template reject bad JSON in the history.
                arguments = as_text(item["arguments"]) if call.invocation.args else "{}"
                item = {**item, "call_id": call.id, "arguments": arguments}
            replayed.append(item)
        # Reasoning that led to nothing, as when it used up the tokens, is rejected as input.
        while replayed and replayed[-1]["type"] == "reasoning":
            replayed.pop()
        *interim, last = [text for text in texts if text.strip()] or [""]
        usage = read_usage(body, self._settings.model, self.url)
        return Completion(last, tuple(replayed), tuple(calls), usage, stop, tuple(interim))

    def read_stream(self, events: Sequence[ServerEvent]) -> Completion:
        done: dict[int, Any] = {}
        for event in events:
            if event.data.strip() in ("", "[DONE]") or event.name == "ping":
                continue
            data = parse_json(event.data)
            raise_any_error(data)
            kind = data.get("type", event.name)
            if kind == "response.output_item.done":
                done[data["output_index"]] = data["item"]
            elif kind in _LAST_EVENTS:
                # Only a finished item is sure to hold all of its encrypted reasoning.
                items = dict(enumerate(data["response"].get("output") or ())) | done
                output = [items[index] for index in sorted(items)]
                status = kind.removeprefix("response.")
                return self.read({"status": status, **data["response"], "output": output})
        raise InvalidResponse("the stream ended before the response did")


def _stop_reason(response: Mapping[str, Any]) -> StopReason | None:
    status = response.get("status") or "completed"
    if status == "completed":
        return None
    if status != "incomplete":
        raise ProviderFailed(f"the provider failed to finish the reply (status `{status}`)")
    reason = (response.get("incomplete_details") or {}).get("reason")
    return "content_filter" if reason == "content_filter" else "truncated"


def _text_format(schema: Mapping[str, Any]) -> dict[str, Any]:
    """From a JSON Schema, or from either API's own form."""
    form = dict(response_format(schema))
    if form["type"] != "json_schema":
        return form
    nested = form.pop("json_schema", {})
    return {"name": "reply", "strict": False, **form, **nested}


def _part(media: Media) -> dict[str, Any]:
    if media.type == "image":
        return {"type": "input_image", "image_url": media.data_url, "detail": "auto"}
    return {"type": "input_file", "filename": media.name, "file_data": media.data_url}
