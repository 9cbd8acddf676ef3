"""Reads lists of chat messages: OpenAI's form, and the Responses and Anthropic forms beside it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from turngate.model.text import as_text
from turngate.model.transcript import TokenUsage, ToolInvocation, total_usage

Message = dict[str, Any]

_ROLES = ("system", "developer", "user", "assistant", "tool")
_ROLE_ALIASES = {"function": "tool", "human": "user", "ai": "assistant", "model": "assistant"}
_ANTHROPIC_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")

# The OpenAI Agents SDK marks a call that raised, or was rejected, only by these words.
_AGENTS_SDK_FAILURES = (
    "An error occurred while running the tool",
    "An error occurred while parsing tool arguments",
    "Tool execution was not approved",
)


class Malformed(Exception):
    """The data is not a reply. The message says what is wrong with it."""


def kind_of(value: object) -> str:
    """For messages: what a JSON value is."""
    kinds = {str: "a string", list: "a list", dict: "a dict", bool: "a bool", type(None): "null"}
    return kinds.get(type(value), "a number")


def text_of(content: object) -> str:
    """The words of a message, whether its content is a string or a list of parts."""
    if content is None:
        return ""
    if not isinstance(content, list):
        return as_text(content)
    texts = (p.get("text") or p.get("refusal") if isinstance(p, dict) else p for p in content)
    return "".join(text for text in texts if isinstance(text, str))


def read_usage(usage: object) -> TokenUsage | None:
    if usage is None:
        return None
    if not isinstance(usage, dict):
        raise Malformed(f'"usage" must be a dict, not {kind_of(usage)}')
    counts = [
        usage.get("prompt_tokens", usage.get("input_tokens")),
        usage.get("completion_tokens", usage.get("output_tokens")),
    ]
    if counts == [None, None]:
        return None
    for count in counts:
        if count is not None and not (isinstance(count, int | float) and 0 <= count < 2**53):
            raise Malformed('the token counts in "usage" must be numbers, 0 or more')
    return TokenUsage.of(int(counts[0] or 0), int(counts[1] or 0))


def read_call(call: object) -> ToolInvocation:
    """A call in Turngate's form or OpenAI's."""
    if isinstance(call, str):
        call = {"name": call}
    if not isinstance(call, dict):
        raise Malformed(f"a tool call must be a dict, not {kind_of(call)}")
    inner = next((call[k] for k in ("function", "custom") if isinstance(call.get(k), dict)), call)
    name = inner.get("name")
    if not isinstance(name, str) or not name:
        raise Malformed('a tool call has no "name"')
    written = next((inner[key] for key in ("args", "arguments", "input") if key in inner), None)
    args = {} if written is None or written == "" else written
    if isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args)
    readable = isinstance(args, dict)
    return ToolInvocation(
        name=name,
        args=args if readable else {},
        result=call.get("result"),
        error=_error_text(call.get("error"), call.get("result")),
        malformed_args=None if readable else as_text(written),
    )


def _error_text(error: object, result: object) -> str | None:
    if error is True:
        return as_text(result) if result else "failed"
    return as_text(error) if error else None


def read_messages(items: Sequence[object]) -> list[Message]:
    """The items as Chat Completions messages. Raises `Malformed`."""
    messages: list[Message] = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise Malformed(f"message {number} is {kind_of(item)}, not a dict")
        if "role" in item:
            messages += _from_chat(item, number)
        elif isinstance(item.get("type"), str):
            _add_response_item(messages, item, number)
        else:
            raise Malformed(f'message {number} has no "role"')
    return messages


def _from_chat(item: Message, number: int) -> Iterator[Message]:
    role = _ROLE_ALIASES.get(as_text(item["role"]), item["role"])
    if role not in _ROLES:
        raise Malformed(f"message {number} has the unknown role {json.dumps(role)[:60]}")
    content = item.get("content")
    blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
    if role == "assistant":
        calls = item.get("tool_calls") or []
        if not isinstance(calls, list):
            raise Malformed(f'message {number}: "tool_calls" must be a list, not {kind_of(calls)}')
        calls = [*calls, *(block for block in blocks if block.get("type") in _ANTHROPIC_CALLS)]
        if item.get("function_call"):
            calls.append({"function": item["function_call"]})
        yield {**item, "role": role, "tool_calls": calls}
        return
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield _result(block.get("tool_use_id"), block.get("content"), block.get("is_error"))
    if not results:
        yield {**item, "role": role}


def _result(call_id: object, content: object, error: object = None) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": content, "error": error}


def _add_response_item(messages: list[Message], item: Message, number: int) -> None:
    kind, call_id = item["type"], item.get("call_id") or item.get("id")
    if kind.endswith("_call_output"):
        failed = text_of(item.get("output")).startswith(_AGENTS_SDK_FAILURES)
        messages.append(_result(call_id, item.get("output"), failed))
    elif kind.endswith("_call"):
        # Hosted tools, such as `web_search_call`, have no name of their own.
        arguments = item.get("arguments", item.get("input", item.get("action")))
        call = {"id": call_id, "name": item.get("name") or kind[: -len("_call")], "args": arguments}
        if messages and messages[-1]["role"] == "assistant":
            messages[-1]["tool_calls"].append(call)
        else:
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        if kind not in ("function_call", "custom_tool_call") and "call_id" not in item:
            messages.append(_result(call_id, item.get("output"), item.get("error")))
    elif not kind.startswith(("reasoning", "mcp_", "compaction", "item_reference", "tool_search")):
        raise Malformed(f'message {number} has no "role", and the unknown type "{kind[:60]}"')


def calls_in(messages: Sequence[Message]) -> tuple[ToolInvocation, ...]:
    """Ids get reused, so a result goes to a call with its id in the latest message that has one."""
    calls: list[ToolInvocation] = []
    # By id, and by name for results that have no id: places in `calls`, the next to pair last.
    unanswered: dict[tuple[str, str], list[int]] = {}
    answered: set[int] = set()
    for message in messages:
        if message["role"] == "assistant":
            first = len(calls)
            calls += map(read_call, message["tool_calls"])
            for place, raw in reversed(list(enumerate(message["tool_calls"], first))):
                call_id = raw.get("id") if isinstance(raw, dict) else None
                for key in (("id", as_text(call_id)), ("name", calls[place].name), ("any", "")):
                    unanswered.setdefault(key, []).append(place)
        elif message["role"] == "tool":
            places = unanswered.get(_pairing_key(message), [])
            while places and places[-1] in answered:
                places.pop()
            if places:
                answered.add(places[-1])
                calls[places[-1]] = _with_result(calls[places[-1]], message)
    return tuple(calls)


def _pairing_key(result: Message) -> tuple[str, str]:
    if result.get("tool_call_id") is not None:
        return "id", as_text(result["tool_call_id"])
    name = result.get("name") or result.get("tool_name")
    return ("name", as_text(name)) if name else ("any", "")


def _with_result(call: ToolInvocation, message: Message) -> ToolInvocation:
    result = message.get("content")
    if result and isinstance(result, list) and all(map(_is_text_part, result)):
        result = text_of(result)
    error = message.get("error") or message.get("is_error") or message.get("status") == "error"
    return call.model_copy(update={"result": result, "error": _error_text(error, result)})


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "output_text")


def final_text(messages: Sequence[Message]) -> str:
    """The last thing the assistant said. What it said between calls is not its answer."""
    for message in reversed(messages):
        if message["role"] == "assistant":
            text = text_of(message.get("content")) or text_of(message.get("refusal"))
            if text:
                return text
    return ""


def usage_in(messages: Sequence[Mapping[str, Any]]) -> TokenUsage | None:
    return total_usage(read_usage(message.get("usage")) for message in messages)
