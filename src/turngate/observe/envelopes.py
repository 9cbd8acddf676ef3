"""Takes messages out of what SDKs wrap them in: responses, events and LangChain's classes."""

from collections.abc import Sequence
from typing import Any

from turngate.observe.langchain import from_langchain
from turngate.observe.parts import snake_keys

_CLAUDE_NOTICES = ("system", "stream_event", "rate_limit_event", "tool_progress")


def unwrapped(item: object, earlier: Sequence[dict[str, Any]] = ()) -> list[Any]:
    """Returns the messages in an item, or the item itself. `earlier` are the messages before it."""
    if isinstance(item, dict) and "role" in item and "additional_kwargs" not in item:
        # Strands keeps a response's tokens with its message.
        match item:
            case {"metadata": {"usage": {"inputTokens": _} as usage}}:
                return [{"usage": usage, **item}]
        return [item]
    if isinstance(item, dict) and "session_id" in item and "type" in item:
        return _from_claude_agent(item, earlier)
    if message := from_langchain(item):
        return [message]
    found = in_response(item)
    return [item] if found is None else found


def in_response(response: object) -> list[Any] | None:
    """Returns the messages in a Bedrock or Gemini response or an ADK event, or else None."""
    if not isinstance(response, dict):
        return None
    match fields := snake_keys(response):
        case {"output": {"message": {"role": _} as message}, "stop_reason": reason}:
            return [{**message, "stop_reason": reason, "usage": fields.get("usage")}]
        case {"candidates": [dict(candidate), *_], "usage_metadata": _} | {
            "candidates": [{"content": {"parts": _}} as candidate, *_]
        }:
            # The Python SDK can run the tools itself.
            past = fields.get("automatic_function_calling_history")
            past = past if isinstance(past, list) else []
            return [*past, _from_gemini(fields | snake_keys(candidate))]
        case {"prompt_feedback": {"block_reason": str()} | {"blockReason": str()}}:
            return [_from_gemini({**fields, "finish_reason": "content_filter"})]
        case {"author": _, "invocation_id": _}:
            return _from_adk_event(fields)
    return None


def _from_gemini(fields: dict[str, Any]) -> dict[str, Any]:
    content = _fields_in(fields, "content")
    parts = content.get("parts")
    return {
        "role": content.get("role", "model"),
        "content": [*_grounding_calls(fields), *(parts if isinstance(parts, list) else ())],
        "finish_reason": fields.get("finish_reason"),
        "usage": fields.get("usage_metadata"),
        "model": fields.get("model_version"),
    }


def _grounding_calls(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Makes call parts for Gemini's hosted tools, which leave only metadata in a response."""
    grounding = _fields_in(fields, "grounding_metadata")
    pages = _fields_in(fields, "url_context_metadata").get("url_metadata")
    made = {
        "google_search": {"queries": grounding.get("web_search_queries")},
        "retrieval": {"queries": grounding.get("retrieval_queries")},
        "url_context": {"pages": pages},
    }
    calls = [(name, args) for name, args in made.items() if any(args.values())]
    parts = [{"function_call": {"name": name, "args": args}} for name, args in calls]
    if grounding.get("grounding_chunks") and not calls:
        return [{"type": "groundingChunks"}]
    return parts


def _from_adk_event(event: dict[str, Any]) -> list[Any]:
    code = event.get("error_code")
    # For a reply that was cut or filtered, the code is the finish reason.
    if code and code != event.get("finish_reason"):
        cause = f"{code}: {event.get('error_message', '')}".removesuffix(": ")
        return [{"type": "error", "error": cause}]
    # The pieces of a streamed text are followed by the whole.
    if event.get("partial") or not ("content" in event or code):
        return []
    return [{**_from_gemini(event), "agent": event["author"]}]


def _from_claude_agent(item: dict[str, Any], earlier: Sequence[dict[str, Any]]) -> list[Any]:
    """Converts a Claude Agent SDK message. Only the final result has the true count of tokens."""
    match item:
        case {"type": "assistant" | "user" as role, "message": {"content": content, **message}}:
            if item.get("parent_tool_use_id") or (role == "user" and earlier):
                # Neither a sub-agent's words nor the SDK's own prompts are part of the chat.
                blocks = content if isinstance(content, list) else []
                content = [b for b in blocks if isinstance(b, dict) and b.get("type") != "text"]
                if not content:
                    return []
            return [{"role": role, "content": content, "stop_reason": message.get("stop_reason")}]
        case {"type": "result"}:
            return _from_claude_result(item, earlier)
    return [] if item["type"] in _CLAUDE_NOTICES else [from_langchain(item) or item]


def _from_claude_result(result: dict[str, Any], earlier: Sequence[dict[str, Any]]) -> list[Any]:
    is_at_limit = str(result.get("subtype")).startswith("error_max_")
    if result.get("is_error") and not is_at_limit:
        cause = result.get("result") or result.get("errors") or result.get("subtype")
        return [
            {"type": "error", "error": {"message": cause, "status": result.get("api_error_status")}}
        ]
    is_alone = not any(message["role"] == "assistant" for message in earlier)
    usage = result.get("usage")
    closing = {
        "role": "assistant",
        "content": result.get("structured_output") or (result.get("result") if is_alone else None),
        "stop_reason": "step_limit" if is_at_limit else result.get("stop_reason"),
        "usage": {**usage, "cost": result.get("total_cost_usd")}
        if isinstance(usage, dict)
        else None,
    }
    if is_alone and result.get("num_turns") != 1:
        # The calls were in messages that the agent did not return.
        return [{"type": "Claude Agent SDK result without its messages"}, closing]
    return [closing]


def _fields_in(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return snake_keys(fields[key]) if isinstance(fields.get(key), dict) else {}
