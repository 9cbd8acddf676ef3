"""Reads LangChain's messages, from `messages_to_dict`, `dumpd`, `model_dump` or the worker."""

from typing import Any

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
    # A chat message has a `role` of its own.
    "chat": None,
}
_FINISH_KEYS = (
    *("finish_reason", "stop_reason", "stopReason", "done_reason"),
    *("status", "incomplete_details"),
)


def from_langchain(item: object) -> dict[str, Any] | None:
    """Converts the message to OpenAI's form, or gives None if it is not one of LangChain's."""
    match item:
        case {"lc": 1, "id": [*_, str(kind)], "kwargs": dict(fields)}:
            pass
        case {"type": str(kind), "data": dict(fields)}:
            pass
        case {"type": str(kind), "content": content, **others}:
            fields = {**others, "content": content}
        case [str(kind), str() | list() as content]:
            kind, fields = (
                {"user": "human", "developer": "system", "assistant": "ai"}.get(kind, kind),
                {"content": content},
            )
        case _:
            return None
    kind = kind.removesuffix("Chunk").removesuffix("Message").lower()
    if kind not in _ROLES:
        return None
    message = {**fields, "role": _ROLES[kind] or fields.get("role")}
    return _with_calls(message) if message["role"] == "assistant" else message


def _with_calls(message: dict[str, Any]) -> dict[str, Any]:
    raw, about = (_mapping(message.get(key)) for key in ("additional_kwargs", "response_metadata"))
    calls, invalid = message.get("tool_calls") or [], message.get("invalid_tool_calls") or []
    if isinstance(calls, list) and isinstance(invalid, list):
        calls = [*calls, *invalid]
        calls = [
            {**c, "name": c.get("name") or "unnamed", "error": None} if isinstance(c, dict) else c
            for c in calls
        ]
    usage = _mapping(message.get("usage_metadata"))
    return {
        **{key: about[key] for key in _FINISH_KEYS if key in about},
        **{key: message.get(key) for key in ("role", "id", "content")},
        "additional_kwargs": {},
        "tool_calls": calls or raw.get("tool_calls"),
        # Gemini's is a copy of the last of `tool_calls`.
        "function_call": None if calls else raw.get("function_call"),
        "refusal": raw.get("refusal"),
        "agent": message.get("name"),
        "usage": usage or None,
        "model": about.get("model_name") or about.get("model"),
    }


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
