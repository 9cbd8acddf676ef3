"""Reads OpenAI's Chat Completions, as also served by Azure, Gemini, gateways and local servers."""

import json
import re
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
from turngate.llm.stops_and_calls import read_finish
from turngate.net.sse import ServerEvent

# Settings that both of OpenAI's APIs have, and that name nothing held at the provider.
OPENAI_SETTINGS = frozenset(
    {
        *("model", "tools", "tool_choice", "parallel_tool_calls", "stream", "stream_options"),
        *("temperature", "top_p", "top_logprobs", "reasoning", "service_tier", "moderation"),
        *("store", "metadata", "user", "safety_identifier"),
        *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
    }
)
_SETTINGS = OPENAI_SETTINGS | {
    *("functions", "function_call", "response_format", "prediction", "modalities", "audio"),
    *("max_tokens", "max_completion_tokens", "n", "stop", "seed", "logprobs", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "reasoning_effort", "verbosity"),
    # Those that other servers and gateways add.
    *("top_k", "min_p", "repetition_penalty", "random_seed", "chat_template_kwargs"),
    *("thinking", "enable_thinking", "include_reasoning", "reasoning_format"),
    *("provider", "usage", "cache_control", "safe_prompt", "prompt_mode"),
}
_MESSAGE_FIELDS = (
    *("role", "name", "content", "refusal", "annotations", "parsed", "cache_control"),
    *("tool_calls", "tool_call_id", "function_call", "prefix"),
)
# Fields of a response's message that hold no call, besides reasoning.
_OUTPUT_FIELDS = ("audio", "images", "citations", "context", "provider_metadata", "token_ids")
_TEXT_PARTS = ("text", "refusal", "thinking")
# Each server has its own name for the model's reasoning and its signatures, and wants them back.
_REASONING_FIELD = re.compile(r"reason|think|thought|signature|extra_content|provider_specific")
# Inside a delta's objects, these come in pieces. Other values are whole, and may be repeated.
_STREAMED_TEXTS = ("text", "summary", "thinking", "arguments", "input", "transcript")


def parse_request(destination: Destination, body: Mapping[str, Any]) -> ModelRequest:
    instructions, messages = split_instructions(body["messages"])
    settings = other_keys(body, "model", "messages", "tools")
    tools = body.get("tools") or ()
    last_said = last_index(message.get("role") == "assistant" for message in messages)
    return ModelRequest(
        destination,
        settings,
        instructions,
        by_name((_definition(tool).get("name") or tool.get("type"), tool) for tool in tools),
        messages,
        tuple(_results(messages, last_said)),
        any(message.get("role") == "user" for message in messages[last_said + 1 :]),
        (*unknown_keys(settings, _SETTINGS), *_dependencies(tools, body["messages"])),
    )


def _definition(tool_or_call: Mapping[str, Any]) -> Any:
    return tool_or_call.get("function") or tool_or_call.get("custom") or {}


def _results(messages: Sequence[Any], last_said: int) -> Iterator[ToolResult]:
    names: dict[str, str] = {}
    for index, message in enumerate(messages):
        for call in message.get("tool_calls") or ():
            names[call.get("id")] = _definition(call).get("name")
        if message.get("role") in ("tool", "function"):
            call_id = message.get("tool_call_id") or ""
            name = names.get(call_id) or message.get("name") or ""
            content = result_content(message.get("content"))
            yield ToolResult(call_id, name, content, None, index > last_said)


def _dependencies(tools: Sequence[Any], messages: Sequence[Any]) -> Iterator[str]:
    for tool in tools:
        if tool.get("type", "function") not in ("function", "custom"):
            yield f"the tool `{tool['type']}`"
    for message in messages:
        others = {key: message[key] for key in message if key not in _MESSAGE_FIELDS}
        if others:
            yield from unknown_keys(others, [*filter(_REASONING_FIELD.search, others)])
        for part in parts_of(message.get("content")):
            if not _is_self_contained(part):
                yield f"a part of type `{part.get('type')}`"


def _is_self_contained(part: Mapping[str, Any]) -> bool:
    match part:
        case {"type": "image_url", "image_url": {"url": url} | url}:
            return is_inline(url)
        case {"type": "file", "file": {"file_data": str(data), **others}}:
            return "://" not in data and not others.get("file_id")
        case {"type": "input_audio", "input_audio": {"data": str(data)}}:
            return "://" not in data
    return part.get("type") in _TEXT_PARTS


def parse_response(body: Any, destination: Destination) -> Completion:
    raise_any_error(body)
    if not body.get("choices"):
        raise InvalidResponse("it has no `choices`")
    choice, *others = body["choices"]
    raise_any_error(choice)
    finish = read_finish(choice.get("finish_reason"))
    # A server may leave out the message that it stopped.
    message = (choice.get("message") or {}) if not finish.is_whole else choice["message"]
    refusal = _text(message.get("refusal"))
    text = _text(message.get("content")) or refusal
    written = message.get("tool_calls") or []
    if not written and message.get("function_call"):
        written = [{"function": message["function_call"]}]
    pairs = [_call(call) for call in written if _is_known_call(call)]
    replayed: Message = {"role": "assistant", "content": text}
    if pairs:
        replayed |= {"content": text or None, "tool_calls": [form for _, form in pairs]}
    replayed |= {k: value for k, value in message.items() if value and _REASONING_FIELD.search(k)}
    unread = list(_unread_forms(message))
    if finish.awaits_results and not written:
        unread.append(f"the finish reason `{choice['finish_reason']}` with no call")
    if any((other.get("message") or {}).get("tool_calls") for other in others):
        unread.append("calls in more than one choice")
    return Completion(
        text,
        (replayed,),
        tuple(call for call, _ in pairs),
        read_usage(body, destination.model, destination.address),
        "refusal" if refusal else finish.stop_reason,
        error=finish.error,
        unknown_finish=finish.unknown,
        unread=tuple(unread),
        ids=ids_in(body, *written),
    )


def _unread_forms(message: Mapping[str, Any]) -> Iterator[str]:
    for call in message.get("tool_calls") or ():
        if not _is_known_call(call):
            yield f"a tool call of type `{call['type']}`"
    for part in parts_of(message.get("content")):
        if part.get("type") not in (*_TEXT_PARTS, "image_url", "reference"):
            yield f"a part of type `{part.get('type')}`"
    for name, value in message.items():
        # A word or a number has no room for a call.
        if value and isinstance(value, list | dict):
            known = name in _MESSAGE_FIELDS or name in _OUTPUT_FIELDS
            if not known and not _REASONING_FIELD.search(name):
                yield f"the message's field `{name}`"


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    if content is not None and not isinstance(content, str):
        raise InvalidResponse("its `content` is not text")
    return content or ""


def _is_known_call(written: Mapping[str, Any]) -> bool:
    return bool(_definition(written)) or written.get("type") in (None, "function")


def _call(written: Any) -> tuple[ToolCall, dict[str, Any]]:
    """Returns the call, and the form in which the history repeats it."""
    others = {name: value for name, value in written.items() if name != "index"}
    if custom := written.get("custom"):
        call = read_call(written.get("id"), custom.get("name"), {"input": custom.get("input")})
        return call, {**others, "id": call.id}
    function = written["function"]
    arguments = _argument_text(function.get("arguments"))
    call = read_call(written.get("id"), function.get("name"), arguments)
    # Servers that render a chat template parse the history's arguments, and reject bad JSON.
    function = {**function, "arguments": arguments if call.invocation.args else "{}"}
    return call, {**others, "id": call.id, "type": "function", "function": function}


def _argument_text(arguments: Any) -> str:
    if arguments is None:
        return ""
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def parse_stream(events: Sequence[ServerEvent], destination: Destination) -> Completion:
    choices: dict[object, _StreamedChoice] = {0: _StreamedChoice()}
    body: dict[str, Any] = {}
    unread: list[str] = []
    done = False
    for event in events:
        data = event.data.strip()
        done = done or data == "[DONE]"
        if data in ("", "[DONE]") or event.name == "ping":
            continue
        chunk = json.loads(data)
        raise_any_error(chunk, event.name)
        if "choices" not in chunk and "usage" not in chunk and chunk.get("type") != "ping":
            unread.append(f"a stream's event `{chunk.get('type') or event.name}`")
        for name in ("id", "usage", "model", "service_tier"):
            if chunk.get(name):
                body[name] = chunk[name]
        for choice in chunk.get("choices") or ():
            index = choice.get("index") or 0
            if index not in choices:
                choices[index] = _StreamedChoice()
            choices[index].add(choice)
    if not done and choices[0].finish_reason is None:
        raise StreamCut
    body["choices"] = [choice.whole() for choice in choices.values()]
    return parse_response(body, destination).with_unread(unread)


class _Pieces(list[str]):
    """Collects the pieces of a text that is still arriving."""


class _StreamedChoice:
    """Puts the deltas of a stream together, with every field that they carry."""

    def __init__(self) -> None:
        self.finish_reason: object = None
        self._message: dict[str, Any] = {}
        self._calls: list[dict[str, Any]] = []
        self._open_calls: dict[object, dict[str, Any]] = {}

    def add(self, choice: Any) -> None:
        if choice.get("error"):
            raise_any_error(choice)
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        for name, value in (choice.get("delta") or {}).items():
            if not value or name == "role":
                continue
            if name == "tool_calls":
                for piece in value:
                    self._add_call(piece)
            elif name == "content":
                # A server may switch between plain text and parts in one stream.
                parts = value if isinstance(value, list) else [{"type": "text", "text": value}]
                self._message.setdefault(name, []).extend(parts)
            else:
                _merge(self._message, name, value, in_pieces=True)

    def _add_call(self, piece: Any) -> None:
        index, function = piece.get("index"), piece.get("function")
        call = self._open_calls.get(index)
        # Some servers give every call the same index, or none; a new id tells them apart.
        renamed = call is not None and piece.get("id") not in (None, "", call.get("id"))
        if call is None or (renamed and _definition(piece).get("name")):
            call = self._open_calls[index] = {}
            self._calls.append(call)
        if function:
            function = {**function, "arguments": _argument_text(function.get("arguments"))}
        call_id = None if call.get("id") else piece.get("id")
        _merge_fields(call, {**piece, "id": call_id, "function": function})

    def whole(self) -> dict[str, Any]:
        content = self._message.pop("content", None)
        message = _joined({**self._message, "tool_calls": self._calls}) | {"content": content}
        return {"message": message, "finish_reason": self.finish_reason}


def _merge_fields(whole: dict[str, Any], piece: Mapping[str, Any]) -> None:
    for name, value in piece.items():
        _merge(whole, name, value, in_pieces=name in _STREAMED_TEXTS)


def _merge(whole: dict[str, Any], name: str, value: Any, *, in_pieces: bool) -> None:
    if isinstance(value, str) and in_pieces:
        whole.setdefault(name, _Pieces()).append(value)
    elif isinstance(value, dict):
        _merge_fields(whole.setdefault(name, {}), value)
    elif isinstance(value, list):
        items = whole.setdefault(name, [])
        for item in value:
            if not isinstance(item, dict):
                items.append(item)
                continue
            if not items or not _continues(items[-1], item):
                items.append({})
            _merge_fields(items[-1], item)
    elif value is not None and (value != "" or name not in whole):
        whole[name] = value


def _continues(last: Any, item: Mapping[str, Any]) -> bool:
    """Says whether a list's item is more of the last one's text, or the signature that ends it."""
    has_text = any(name in last or name in item for name in _STREAMED_TEXTS)
    same = all(item.get(key) in (None, last.get(key)) for key in ("type", "index", "id"))
    return has_text and same and not last.get("signature")


def _joined(value: Any) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, list):
        return [_joined(item) for item in value]
    if isinstance(value, dict):
        return {name: _joined(item) for name, item in value.items()}
    return value
