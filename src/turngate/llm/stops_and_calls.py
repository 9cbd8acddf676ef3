"""Reads why a model stopped and what it called, in any provider's or framework's words."""

import json
from contextlib import suppress
from typing import cast

from turngate.processes.worker.providers import PROVIDER_FAILURES, STOP_REASONS
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.text import as_text


class ProviderFailed(Exception):
    """The finish reason says that the provider broke off, so the text is no reply."""


def stop_reason(finish: object) -> StopReason | None:
    """None for a whole reply. Raises `ProviderFailed`."""
    word = finish.partition(":")[0].lower() if isinstance(finish, str) else ""
    if word in PROVIDER_FAILURES:
        raise ProviderFailed(f"the provider failed to finish the reply (finish reason `{finish}`)")
    return cast("StopReason | None", STOP_REASONS.get(word))


def finish_reason(value: object) -> object:
    """What a message, a whole response or one event of a stream gives as the reason, if any."""
    match value:
        case {"choices": [choice, *_]}:
            return finish_reason(choice)
        case {"type": "message_delta", "delta": inner} | {"response": {"object": _} as inner}:
            return finish_reason(inner)
        case {"object": "response", "status": "failed", "error": {"code": str(code)}}:
            return code
        case {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}:
            return "content_filter"
        case {"status": "incomplete", **rest} if _is_from_responses(rest):
            return "incomplete"
        case dict():
            keys = ("finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason")
            return next((value[key] for key in keys if value.get(key)), None)
    return None


def _is_from_responses(fields: dict[object, object]) -> bool:
    """An agent's own `status` may be about a form that is yet to be filled in."""
    kind = fields.get("object") or fields.get("type")
    return kind in ("response", "message", "function_call") or "incomplete_details" in fields


def tool_invocation(
    name: str, arguments: object, result: object = None, error: str | None = None
) -> ToolInvocation:
    """A call with its arguments parsed. Those that are no JSON object are kept as written."""
    args = {} if arguments is None else arguments
    if isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args.strip() or "{}")
    if isinstance(args, dict):
        return ToolInvocation(name=name, args=args, result=result, error=error)
    return ToolInvocation(name=name, result=result, error=error, malformed_args=as_text(arguments))
