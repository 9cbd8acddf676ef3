"""LangChain's messages, as `messages_to_dict`, `dumpd` and `model_dump` write them."""

from typing import Any

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "system": "system",
    "tool": "tool",
    "function": "tool",
    # Names its own role.
    "chat": None,
}


def from_langchain(item: object) -> dict[str, Any] | None:
    """The message in OpenAI's form, or None if it is not one of LangChain's."""
    match item:
        case {"lc": 1, "id": [*_, str(kind)], "kwargs": dict(fields)}:
            pass
        case {"type": str(kind), "data": dict(fields)}:
            pass
        case {"type": str(kind), "content": content, **others}:
            fields = {**others, "content": content}
        case [str(kind), str(content)]:
            kind, fields = (
                {"user": "human", "assistant": "ai"}.get(kind, kind),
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
    content = message.get("content")
    if calls and isinstance(content, list):
        # Anthropic's blocks repeat `tool_calls`. They stay only to part the texts around them.
        content = [
            {"type": "tool_call"} if _mapping(part).get("type") == "tool_use" else part
            for part in content
        ]
    return {
        **message,
        "content": content,
        "tool_calls": calls or raw.get("tool_calls"),
        # Gemini's is a copy of the last of `tool_calls`.
        "function_call": None if calls else raw.get("function_call"),
        "usage": message.get("usage_metadata"),
        "model": about.get("model_name") or about.get("model"),
    }


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
