"""Reads the results, messages and guardrails' errors of agent frameworks by their shape.

Messages come out in OpenAI form. Extra keys carry what that form has no place for: `usage` and the
finish reason on an assistant message, and `error` on a tool message.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..loading import ContractError
from ..wire import WAITING, attribute, printed, simplified

_LANGCHAIN_ROLES = {
    **dict.fromkeys(("human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "ToolMessageChunk", "function"), "tool"),
    **dict.fromkeys(("system", "SystemMessageChunk"), "system"),
}
# Stands in a message's content where a call was made, to part the text around it.
_CALL_MARK = {"type": "tool_call"}
# The errors of the Agents SDK, of LangChain's PII middleware, and of Pydantic AI's guardrails.
_TRIPPED = re.compile(r"GuardrailTrip|^PIIDetectionError$|^(Input|Output|Tool)Blocked$")
_FINISH_KEYS = (
    *("finish_reason", "stop_reason", "stopReason", "done_reason"),
    *("status", "incomplete_details"),
)


def as_reply(value: Any, *, watched: bool) -> Any:
    """A text, a list of messages or a dict, whichever of them the value amounts to.

    When it was `watched`, the framework's hooks have counted its tokens.
    """
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, (list, tuple)):
        return read_messages(value)
    if isinstance(value, Mapping):
        return _from_state(value)
    if callable(attribute(value, "new_messages")):
        is_streamed = hasattr(value, "get_output") and not value.is_complete
        output = value.get_output() if is_streamed else _output_of(value)
        return pydantic_ai_reply(value, output)
    if attribute(value, "new_items") is not None:
        return _from_agents_run(value, watched)
    if _is_langchain_message(value) or _is_pydantic_ai_message(value):
        return read_messages([value])
    data = simplified(value)
    if not isinstance(data, dict):
        raise ContractError(
            f"returned a value of type {type(value).__name__}; "
            "return a string, a dict or a list of messages"
        )
    if isinstance(attribute(value, "messages"), (list, tuple)):
        data["messages"] = value.messages
    elif isinstance(attribute(value, "value"), Mapping) and "interrupts" in data:
        data = {**value.value, "__interrupt__": value.interrupts}
    return _from_state(data)


def guardrail_reply(error: BaseException) -> dict[str, Any] | None:
    """The reply that a tripped guardrail amounts to. What it stopped was never said."""
    members = attribute(error, "exceptions")
    if isinstance(members, (list, tuple)) and members:
        replies = list(map(guardrail_reply, members))
        return replies[0] if all(replies) else None
    if not any(_TRIPPED.search(kind.__name__) for kind in type(error).__mro__):
        return None
    guardrail = attribute(attribute(error, "guardrail_result") or error, "guardrail")
    cause = guardrail.get_name() if hasattr(guardrail, "get_name") else printed(error)
    # Kept with the turn, should it fail.
    os.write(2, f"{type(error).__name__}: {cause}\n".encode("utf-8", "replace"))
    agent = attribute(attribute(attribute(error, "run_data"), "last_agent"), "name")
    return {"text": "", "stop_reason": "guardrail", "agent": agent}


def _from_state(state: Mapping[str, Any]) -> Any:
    """A reply dict as it is, or a LangGraph state without its other, perhaps huge, channels."""
    if not isinstance(state.get("messages"), (list, tuple)):
        return state
    reply = {**state, "messages": read_messages(state["messages"])}
    if any(_is_langchain_message(message) for message in state["messages"]):
        reply = {
            key: reply[key] for key in ("messages", "asks", "retrieval_context") if key in reply
        }
    if state.get("structured_response") is not None:
        reply["output"] = state["structured_response"]
    if state.get("__interrupt__"):
        reply["output"] = attribute(state["__interrupt__"][0], "value")
        # The last message is not the paused agent's, if that is a subgraph.
        return _paused({**reply, "agent": None})
    return reply


def _paused(reply: dict[str, Any]) -> dict[str, Any]:
    """The run has stopped to ask the user, so calls with no result have not been carried out."""
    waiting: dict[object, None] = {}
    for message in (each for each in reply["messages"] if isinstance(each, dict)):
        if str(message.get("type")).endswith("_call") and "call_id" in message:
            waiting[message["call_id"]] = None
        elif message.get("tool_calls"):
            waiting = dict.fromkeys(call.get("id") for call in message["tool_calls"])
        else:
            waiting.pop(message.get("tool_call_id") or message.get("call_id"), None)
    held = [{"role": "tool", "tool_call_id": call_id, "error": WAITING} for call_id in waiting]
    return {**reply, "messages": reply["messages"] + held, "asks": True}


def pydantic_ai_reply(run: Any, output: Any) -> dict[str, Any]:
    messages = read_messages(run.new_messages())
    if type(output).__name__ != "DeferredToolRequests":
        return _with_output(messages, output)
    return _paused({"messages": messages}) if output.approvals else {"messages": messages}


def _output_of(run: Any) -> Any:
    """To ask a stream that has ended for its output would run its validators again."""
    return attribute(attribute(run, "result") or run, "output")


def _with_output(messages: list[Any], output: object) -> dict[str, Any]:
    return {"messages": messages} if output is None else {"messages": messages, "output": output}


def _from_agents_run(run: Any, watched: bool) -> dict[str, Any]:
    items = [item.to_input_item() for item in run.new_items if item.type != "tool_approval_item"]
    reply = _with_output(items, run.final_output)
    reply["agent"] = attribute(attribute(run, "last_agent"), "name")
    # Those of a resumed run include the earlier turn's.
    if not watched:
        responses = attribute(run, "raw_responses") or ()
        reply["usage"] = [agents_usage(response.usage) for response in responses]
    return _paused(reply) if attribute(run, "interruptions") else reply


def agents_usage(usage: Any, model: object = None) -> dict[str, Any]:
    keys = ("input_tokens", "output_tokens", "input_tokens_details")
    return {"model": model if isinstance(model, str) else None, **_picked(usage, keys)}


def langchain_usage(message: Any, model: object = None) -> dict[str, Any] | None:
    usage, metadata = attribute(message, "usage_metadata"), attribute(message, "response_metadata")
    return {**usage, "model": (metadata or {}).get("model_name") or model} if usage else None


def pydantic_ai_usage(response: Any) -> dict[str, Any]:
    keys = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    model, provider = attribute(response, "model_name"), attribute(response, "provider_name")
    return {"model": model, "provider": provider, **_picked(response.usage, keys)}


def _picked(value: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: attribute(value, key) for key in keys}


def read_messages(items: Any) -> list[Any]:
    messages: list[Any] = []
    for item in items:
        if _is_langchain_message(item):
            messages.append(_from_langchain(item))
        elif _is_pydantic_ai_message(item):
            if messages and _turns_down_output(item):
                # A validator stopped that text, so the user never saw it.
                messages[-1] = {**messages[-1], "content": None}
            messages += _from_pydantic_ai(item)
        elif callable(attribute(item, "to_input_item")):
            messages.append(item.to_input_item())
        elif isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
            messages.append({"role": _LANGCHAIN_ROLES.get(item[0], item[0]), "content": item[1]})
        else:
            messages.append(item)
    return messages


def is_message(value: object) -> bool:
    is_item = hasattr(value, "to_input_item") or hasattr(value, "role")
    return is_item or _is_langchain_message(value) or _is_pydantic_ai_message(value)


def _is_langchain_message(value: object) -> bool:
    return hasattr(value, "additional_kwargs") and hasattr(value, "content")


def _is_pydantic_ai_message(value: object) -> bool:
    return hasattr(value, "parts") and attribute(value, "kind") in ("request", "response")


def _call(identifier: object, name: object, arguments: object) -> dict[str, Any]:
    return {"id": identifier, "function": {"name": name, "arguments": arguments}}


def _from_langchain(message: Any) -> dict[str, Any]:
    role = attribute(message, "role") or _LANGCHAIN_ROLES.get(message.type, message.type)
    if role == "tool":
        return {
            "role": role,
            "content": message.content,
            "tool_call_id": attribute(message, "tool_call_id"),
            "error": attribute(message, "status") == "error",
        }
    content = message.content
    if role == "assistant" and isinstance(content, list):
        # The provider's own blocks repeat the calls that `tool_calls` lists.
        content = list(filter(None, map(_text_or_call_mark, content)))
    calls = [
        _call(call.get("id"), call.get("name") or "unnamed", call.get("args"))
        for name in ("tool_calls", "invalid_tool_calls")
        for call in attribute(message, name) or ()
    ]
    metadata = attribute(message, "response_metadata") or {}
    finish = {key: metadata[key] for key in _FINISH_KEYS if key in metadata}
    said = {"role": role, "content": content, "tool_calls": calls, **finish}
    names = {"id": attribute(message, "id"), "agent": attribute(message, "name")}
    return {**said, **names, "usage": langchain_usage(message)}


def _text_or_call_mark(part: Any) -> Any:
    if isinstance(part, str) or part.get("type") == "text":
        return part
    return _CALL_MARK if str(part.get("type")).endswith(("_use", "_call")) else None


def _from_pydantic_ai(message: Any) -> list[dict[str, Any]]:
    texts, calls, others = [], [], []
    for part in message.parts:
        kind = part.part_kind
        if kind == "text":
            texts.append(part.content)
        elif kind == "user-prompt":
            whole = [part.content] if isinstance(part.content, str) else part.content
            others.append({"role": "user", "content": [p for p in whole if isinstance(p, str)]})
        elif kind.endswith("tool-call"):
            calls.append(_call(part.tool_call_id, part.tool_name, part.args))
            texts.append(_CALL_MARK)
    others[:0] = pydantic_ai_results(message)
    if message.kind == "request":
        return others
    usage = pydantic_ai_usage(message)
    said = {"role": "assistant", "content": texts, "tool_calls": calls, "usage": usage}
    return [{**said, "finish_reason": attribute(message, "finish_reason")}, *others]


def pydantic_ai_results(message: Any) -> Iterator[dict[str, Any]]:
    for part in message.parts:
        kind = part.part_kind
        if kind.endswith("tool-return") or (kind == "retry-prompt" and part.tool_name):
            failed = kind == "retry-prompt" or attribute(part, "outcome") not in (None, "success")
            result = {"tool_call_id": part.tool_call_id, "content": part.content, "error": failed}
            yield {"role": "tool", **result}


def _turns_down_output(message: Any) -> bool:
    # Newer releases have a kind of its own for a retry that is about no tool.
    retries = (p for p in message.parts if p.part_kind in ("retry-prompt", "retry-feedback"))
    return any(not attribute(part, "tool_name") for part in retries)
