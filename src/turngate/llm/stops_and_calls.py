"""Reads why a model stopped and what it called, in any provider's or framework's words.

A finish reason such as `error` or `insufficient_system_resource` is a temporary outage. One that is
not known leaves a model agent's turn errored, since the reply may not be whole.
"""

import json
import re
from contextlib import suppress
from typing import cast

from msgspec import Struct

from turngate.processes.worker.providers import PROVIDER_FAILURES, STOP_REASONS
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.text import as_text


class ProviderFailed(Exception):
    """The finish reason says that the provider broke off, so the text is no reply."""


# Finish reasons in lower case, with `_` between words. Only these end a whole reply.
_FINISHED = (
    *("stop", "stop_sequence", "end", "end_turn", "eos", "eos_token"),
    *("complete", "completed", "finish", "finished", "done", "normal"),
)
_AWAITS_RESULTS = ("tool_calls", "tool_call", "tool_use", "function_call")
_PAUSED = ("pause_turn", "compaction", "server_timeout")
# The provider held back what the model wrote, since it was no valid call or reply.
_BAD_OUTPUT = r"malformed|unexpected_tool_call|too_many_tool_calls|function_call_filter"


class Finish(Struct, frozen=True):
    """Says what the finish reason of a model's response means."""

    stop_reason: StopReason | None = None
    # The model stopped to have its calls run.
    awaits_results: bool = False
    # The provider wants the response sent back, to go on with it.
    paused: bool = False
    # Says that the model's output was unusable, which fails the turn.
    error: str | None = None
    # Says that we do not know the reason, so the reply may or may not be whole.
    unknown: str | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.stop_reason or self.error or self.unknown)


def read_finish(finish: object) -> Finish:
    """Reads a model's finish reason. Having none is fine. Raises `ProviderFailed`."""
    word = str(finish).lower().replace("-", "_")
    if not finish or word in _FINISHED:
        return Finish()
    if word in _AWAITS_RESULTS or word in _PAUSED:
        return Finish(awaits_results=word in _AWAITS_RESULTS, paused=word in _PAUSED)
    if re.search(_BAD_OUTPUT, word):
        return Finish(error=f"the provider rejected the model's output (finish reason `{finish}`)")
    if reason := stop_reason(finish):
        return Finish(reason)
    return Finish(unknown=f"the reply may not be whole: its finish reason `{finish}` is not known")


def stop_reason(finish: object) -> StopReason | None:
    """Reads an agent's finish reason, or None if it names no stop. Raises `ProviderFailed`."""
    word = finish.partition(":")[0].lower() if isinstance(finish, str) else ""
    if word in PROVIDER_FAILURES:
        raise ProviderFailed(f"the provider failed to finish the reply (finish reason `{finish}`)")
    return cast("StopReason | None", STOP_REASONS.get(word))


def finish_reason(value: object) -> object:
    """Finds the finish reason in a message, a whole response or one event of a stream."""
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
    """Tells a Responses object from an agent's own, whose `status` may mean anything."""
    kind = fields.get("object") or fields.get("type")
    return kind in ("response", "message", "function_call") or "incomplete_details" in fields


def tool_invocation(
    name: str, arguments: object, result: object = None, error: str | None = None
) -> ToolInvocation:
    """Parses a call's arguments. Those that are not a JSON object are kept as written."""
    args = {} if arguments is None else arguments
    if isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args.strip() or "{}")
    if isinstance(args, dict):
        return ToolInvocation(name=name, args=args, result=result, error=error)
    return ToolInvocation(name=name, result=result, error=error, malformed_args=as_text(arguments))
