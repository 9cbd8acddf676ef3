"""Reads lists of chat messages: OpenAI's form, and the Responses and Anthropic forms beside it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from turngate.llm.stops_and_calls import finish_reason, stop_reason, tool_invocation
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.results.usage import TokenUsage, reported_usage, total_usage
from turngate.text import as_text, excerpt, json_text

Message = dict[str, Any]

_ROLES = ("system", "developer", "user", "assistant", "tool")
_ROLE_ALIASES = {"function": "tool", "human": "user", "ai": "assistant", "model": "assistant"}
_ANTHROPIC_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_CALL_PARTS = (*_ANTHROPIC_CALLS, "tool_call", "tool-call")
_REASONING_PARTS = ("thinking", "reasoning", "reasoning_text", "summary_text")

_ERROR_TEXTS = ("error", "errorText", "error_text", "errorMessage", "error_message", "exception")
_ERROR_FLAGS = ("is_error", "isError", "has_error", "hasError", "failed", "errored")
_SUCCESS_FLAGS = ("success", "successful", "ok")
_STATE_KEYS = ("status", "state")
_FAILED_STATES = ("error", "errored", "failed", "failure", "output-error", "output-denied")
# The keys under which a call, or its result's message, may say that it failed.
FAILURE_KEYS = (*_ERROR_TEXTS, *_ERROR_FLAGS, *_SUCCESS_FLAGS, *_STATE_KEYS)

# The OpenAI Agents SDK marks a call that raised, or was rejected, only by these words.
_AGENTS_SDK_FAILURES = (
    "An error occurred while running the tool",
    "An error occurred while parsing tool arguments",
    "Tool execution was not approved",
)


class InvalidReply(Exception):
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
    return "".join(text for text in map(_shown_text, content) if isinstance(text, str))


def _shown_text(part: object) -> object:
    if not isinstance(part, dict):
        return part
    if part.get("type") in _REASONING_PARTS or part.get("thought") is True:
        return None
    return part.get("text") or part.get("refusal")


def read_usage(usage: object, model: object = None) -> TokenUsage | None:
    try:
        return reported_usage(usage, model)
    except ValueError as problem:
        raise InvalidReply(str(problem)) from None


def read_call(call: object) -> ToolInvocation:
    """A call in Turngate's form or OpenAI's."""
    if isinstance(call, str):
        call = {"name": call}
    if not isinstance(call, dict):
        raise InvalidReply(f"a tool call must be a dict, not {kind_of(call)}")
    inner = next((call[k] for k in ("function", "custom") if isinstance(call.get(k), dict)), call)
    name = inner.get("name")
    if not isinstance(name, str) or not name:
        raise InvalidReply('a tool call has no "name"')
    written = next((inner[key] for key in ("args", "arguments", "input") if key in inner), None)
    result = call.get("result")
    invocation = tool_invocation(name, written, result, _failure({**inner, **call}, result))
    agent = agent_in(call)
    return invocation.model_copy(update={"agent": agent}) if agent else invocation


def agent_in(fields: Mapping[str, Any]) -> str | None:
    """The name of the agent that a reply, a message or a call gives as its own."""
    agent = fields.get("agent")
    name = agent.get("name") if isinstance(agent, dict) else agent
    return name if isinstance(name, str) and name else None


def is_agents_sdk_failure(result: object) -> bool:
    return isinstance(result, str) and result.startswith(_AGENTS_SDK_FAILURES)


def _failure(fields: Mapping[str, Any], result: object) -> str | None:
    """The error that a call or a tool message reports. Under a bare flag, that is its result."""
    for key in _ERROR_TEXTS:
        error = fields.get(key)
        if error and error is not True and as_text(error).strip():
            return as_text(error)
    flagged = (
        any(fields.get(key) in (True, "true") for key in (*_ERROR_TEXTS, *_ERROR_FLAGS))
        or any(fields.get(key) is False for key in _SUCCESS_FLAGS)
        or any(str(fields.get(key)).lower() in _FAILED_STATES for key in _STATE_KEYS)
    )
    if not flagged:
        return None
    return as_text(result) if result else "failed"


def _flags(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in FAILURE_KEYS if key in fields}


def read_messages(items: Sequence[object]) -> list[Message]:
    """The items as Chat Completions messages. Raises `InvalidReply`."""
    messages: list[Message] = []
    for number, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise InvalidReply(f"message {number} is {kind_of(item)}, not a dict")
        if "role" in item:
            messages += _from_chat(item, number)
        elif isinstance(item.get("type"), str):
            _add_response_item(messages, item, number)
        else:
            raise InvalidReply(f'message {number} has no "role"')
    return messages


def _from_chat(item: Message, number: int) -> Iterator[Message]:
    role = _ROLE_ALIASES.get(as_text(item["role"]), item["role"])
    if role not in _ROLES:
        raise InvalidReply(f"message {number} has the unknown role {excerpt(json_text(role), 60)}")
    content = item.get("content")
    blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
    if role == "assistant":
        calls = item.get("tool_calls") or []
        if not isinstance(calls, list):
            raise InvalidReply(
                f'message {number}: "tool_calls" must be a list, not {kind_of(calls)}'
            )
        calls = [*calls, *(block for block in blocks if block.get("type") in _ANTHROPIC_CALLS)]
        if item.get("function_call"):
            calls.append({"function": item["function_call"]})
        yield {**item, "role": role, "tool_calls": calls}
        yield from _hosted_failures(blocks)
        return
    results = [block for block in blocks if block.get("type") == "tool_result"]
    for block in results:
        yield _result(block.get("tool_use_id"), block.get("content"), block)
    if not results:
        yield {**item, "role": role}


def _hosted_failures(blocks: Sequence[Message]) -> Iterator[Message]:
    """Anthropic puts the results of the tools that it runs itself in the assistant's message."""
    for block in blocks:
        content = block.get("content")
        is_error = isinstance(content, dict) and str(content.get("type")).endswith("_error")
        if "tool_use_id" in block and (is_error or block.get("is_error")):
            yield _result(block["tool_use_id"], content, {"error": True})


def _result(call_id: object, content: object, source: Mapping[str, Any]) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": content, **_flags(source)}


def _add_response_item(messages: list[Message], item: Message, number: int) -> None:
    kind, call_id = item["type"], item.get("call_id") or item.get("id")
    if kind.endswith("_call_output"):
        failed = is_agents_sdk_failure(text_of(item.get("output")))
        messages.append(_result(call_id, item.get("output"), {"error": True} if failed else item))
    elif kind.endswith("_call"):
        # Hosted tools, such as `web_search_call`, have no name of their own.
        arguments = item.get("arguments", item.get("input", item.get("action")))
        call = {"id": call_id, "name": item.get("name") or kind[: -len("_call")], "args": arguments}
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None, "tool_calls": []})
        messages[-1]["tool_calls"].append(call | _flags(item))
        if finish := finish_reason(item):
            messages[-1]["finish_reason"] = finish
        if kind not in ("function_call", "custom_tool_call") and "call_id" not in item:
            messages.append(_result(call_id, item.get("output"), item))
    elif not kind.startswith(("reasoning", "mcp_", "compaction", "item_reference", "tool_search")):
        raise InvalidReply(
            f'message {number} has no "role", and the unknown type "{excerpt(kind, 60)}"'
        )


def calls_in(messages: Sequence[Message]) -> tuple[ToolInvocation, ...]:
    """Pairs calls with results. Ids get reused, so the latest message with the id gets it."""
    calls: list[ToolInvocation] = []
    # By id, and by name for results that have no id: places in `calls`, the next to pair last.
    unanswered: dict[tuple[str, str], list[int]] = {}
    answered: set[int] = set()
    for message in messages:
        if message["role"] == "assistant":
            first = len(calls)
            calls += map(read_call, message["tool_calls"])
            if agent := agent_in(message):
                calls[first:] = (
                    call.model_copy(update={"agent": call.agent or agent}) for call in calls[first:]
                )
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
    error = _failure(message, result) or call.error
    return call.model_copy(update={"result": result, "error": error})


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in ("text", "input_text", "output_text")


def said_in(messages: Sequence[Message]) -> list[str]:
    """Each thing that the assistant said to the user, in order. The last is its reply."""
    said: list[str] = []
    before_calls, answered = 0, False
    for message in messages:
        if message["role"] == "user":
            answered = True
        elif message["role"] == "assistant":
            if (texts := _texts(message)) and answered:
                # Those were a worked example, or a draft that the agent's own critic turned down.
                del said[before_calls:]
                answered = False
            said += texts
            if message["tool_calls"] and not answered:
                before_calls = len(said)
    return said


def _texts(message: Message) -> list[str]:
    """The texts of a message, split where a call stands between them."""
    content = message.get("content")
    runs = [content]
    if isinstance(content, list):
        runs = [list(parts) for is_call, parts in groupby(content, _is_call_part) if not is_call]
    texts = [text for text in map(text_of, runs) if text.strip()]
    return texts or [text for text in [text_of(message.get("refusal"))] if text]


def _is_call_part(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in _CALL_PARTS


def stop_reason_in(messages: Sequence[Message]) -> StopReason | None:
    """Why the last response stopped: the agent got over any earlier. Raises `ProviderFailed`."""
    last = next((each for each in reversed(messages) if each["role"] == "assistant"), {})
    return stop_reason(finish_reason(last) or finish_reason(last.get("response_metadata")))


def usage_in(messages: Sequence[Mapping[str, Any]], model: object = None) -> TokenUsage | None:
    return total_usage(read_usage(m.get("usage"), m.get("model") or model) for m in messages)
