"""Reads the results and messages of agent frameworks by their shape, importing none of them.

Messages come out in OpenAI form. Extra keys carry what that form has no place for: `usage` and the
finish reason on an assistant message, and `error` on a tool message.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .loading import ContractError
from .wire import REPLY_KEYS, attribute, simplified

_LANGCHAIN_ROLES = {
    **dict.fromkeys(("human", "HumanMessageChunk"), "user"),
    **dict.fromkeys(("ai", "AIMessageChunk"), "assistant"),
    **dict.fromkeys(("tool", "ToolMessageChunk", "function"), "tool"),
    **dict.fromkeys(("system", "SystemMessageChunk"), "system"),
}
# Stands in a message's content where a call was made, to part the text around it.
_CALL_MARK = {"type": "tool_call"}
_FINISH_KEYS = (
    *("finish_reason", "stop_reason", "stopReason", "done_reason"),
    *("status", "incomplete_details"),
)


def as_reply(value: Any) -> Any:
    """A text, a list of messages or a dict, whichever of them the value amounts to."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, (list, tuple)):
        return _messages(value)
    if isinstance(value, Mapping):
        return _from_state(value)
    if callable(attribute(value, "new_messages")):
        return _from_pydantic_ai_run(value)
    if attribute(value, "new_items") is not None:
        return _from_agents_run(value)
    if _is_langchain_message(value) or _is_pydantic_ai_message(value):
        return _messages([value])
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


def joined(pieces: list[Any]) -> Any:
    """The one reply that a generator's pieces make up."""
    pieces = [piece for piece in pieces if piece is not None]
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if not all(isinstance(piece, str) or _is_reply_part(piece) for piece in pieces):
        return _messages(_with_chunks_added_up(pieces))
    reply: dict[str, Any] = {}
    texts = [""]
    calls: list[Any] = []
    for piece in pieces:
        part = {"text": piece} if isinstance(piece, str) else dict(piece)
        if part and part.keys().isdisjoint((*REPLY_KEYS, "finish_reason")):
            raise ContractError(f'yielded the unknown key "{next(iter(part))}", and no "text"')
        texts[-1] += part.pop("text", None) or ""
        if part.get("tool_calls"):
            calls += part["tool_calls"]
            texts.append("")
        reply.update(part)
    said = [text for text in texts if text.strip()]
    if reply.get("output") is None or texts[-1].strip():
        reply["text"] = said.pop() if said else ""
    interim = [*(reply.get("interim_messages") or ()), *said]
    return {**reply, "tool_calls": calls, "interim_messages": interim}


def _with_chunks_added_up(pieces: list[Any]) -> list[Any]:
    """LangChain streams each message in chunks, and a graph streams several messages."""
    runs: list[list[Any]] = []
    for piece in pieces:
        if runs and _continues(runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [first + rest if rest else first for first, *rest in runs]


def _continues(last: Any, piece: Any) -> bool:
    if any(attribute(each, "type") != "AIMessageChunk" for each in (last, piece)):
        return False
    return attribute(last, "chunk_position") != "last" or bool(last.id == piece.id)


def _is_reply_part(piece: object) -> bool:
    return isinstance(piece, Mapping) and not {"role", "type", "messages"} & piece.keys()


def _from_state(state: Mapping[str, Any]) -> Any:
    """A reply dict as it is, or a LangGraph state without its other, perhaps huge, channels."""
    if not isinstance(state.get("messages"), (list, tuple)):
        return state
    reply = {**state, "messages": _messages(state["messages"])}
    if any(_is_langchain_message(message) for message in state["messages"]):
        reply = {
            key: reply[key] for key in ("messages", "asks", "retrieval_context") if key in reply
        }
    if state.get("structured_response") is not None:
        reply["output"] = state["structured_response"]
    if state.get("__interrupt__"):
        reply["output"] = attribute(state["__interrupt__"][0], "value")
        calls = attribute(state["messages"][-1], "tool_calls") if state["messages"] else None
        return _paused(reply, [call["id"] for call in calls or ()])
    return reply


def _paused(reply: dict[str, Any], call_ids: list[str]) -> dict[str, Any]:
    """The run has stopped to ask the user, so these calls have not been carried out."""
    held = [{"role": "tool", "tool_call_id": i, "error": "waiting for approval"} for i in call_ids]
    return {**reply, "messages": reply["messages"] + held, "asks": True}


def _from_pydantic_ai_run(run: Any) -> dict[str, Any]:
    messages, output = _messages(run.new_messages()), attribute(run, "output")
    if type(output).__name__ != "DeferredToolRequests":
        return _with_output(messages, output)
    call_ids = [call.tool_call_id for call in output.approvals]
    return _paused({"messages": messages}, call_ids) if call_ids else {"messages": messages}


def _with_output(messages: list[Any], output: object) -> dict[str, Any]:
    return {"messages": messages} if output is None else {"messages": messages, "output": output}


def _from_agents_run(run: Any) -> dict[str, Any]:
    if attribute(run, "is_complete") is False:
        raise ContractError(
            "returned a run that is still streaming; read its events to the end first"
        )
    items = [item.to_input_item() for item in run.new_items if item.type != "tool_approval_item"]
    reply = _with_output(items, run.final_output)
    usages = [response.usage for response in attribute(run, "raw_responses") or ()]
    if usages:
        reply["usage"] = {
            "prompt_tokens": sum(usage.input_tokens for usage in usages),
            "completion_tokens": sum(usage.output_tokens for usage in usages),
        }
    waiting = [
        attribute(item.raw_item, "call_id") for item in attribute(run, "interruptions") or ()
    ]
    return _paused(reply, waiting) if waiting else reply


def _messages(items: Any) -> list[Any]:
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
    usage = attribute(message, "usage_metadata")
    metadata = attribute(message, "response_metadata") or {}
    finish = {key: metadata[key] for key in _FINISH_KEYS if key in metadata}
    return {"role": role, "content": content, "tool_calls": calls, "usage": usage, **finish}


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
        elif kind.endswith("tool-return") or (kind == "retry-prompt" and part.tool_name):
            failed = kind == "retry-prompt" or attribute(part, "outcome") not in (None, "success")
            result = {"tool_call_id": part.tool_call_id, "content": part.content, "error": failed}
            others.append({"role": "tool", **result})
    if message.kind == "request":
        return others
    usage = {
        "prompt_tokens": attribute(message.usage, "input_tokens"),
        "completion_tokens": attribute(message.usage, "output_tokens"),
    }
    said = {"role": "assistant", "content": texts, "tool_calls": calls, "usage": usage}
    return [{**said, "finish_reason": attribute(message, "finish_reason")}, *others]


def _turns_down_output(message: Any) -> bool:
    # Newer releases have a kind of its own for a retry that is about no tool.
    retries = (p for p in message.parts if p.part_kind in ("retry-prompt", "retry-feedback"))
    return any(not attribute(part, "tool_name") for part in retries)
