"""Reads one part of a message, or one item of a response.

A part is read, or is known to hold no call, or is named as `unread`. Nothing is skipped in silence.
"""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from turngate.observe.calls import failure_flags, is_agents_sdk_failure
from turngate.observe.questions import CLARIFYING_QUESTIONS, questions_of
from turngate.processes.worker.wire import UNFINISHED, WAITING
from turngate.text import as_text, quote

_TEXT_TYPES = ("text", "input_text", "output_text", "refusal", "incomplete_text")
_REASONING_TYPES = ("thinking", "reasoning", "reasoning_text", "summary_text")
# Reasoning, media, sources and bookkeeping, by a part's `type`.
_HARMLESS_TYPE = re.compile(
    r"reasoning.*|(redacted_|incomplete_)?thinking|summary_text|compaction.*"
    r"|(input_|output_)?(image|audio|video|file)(_url)?|document|text-plain|blob|uri|speech"
    r"|source(-url|-document)?|citation|search_result|container_upload"
    r"|step-start|data-.*|fallback|item_reference|current_time_reminder|configuration_update"
    r"|program(_output)?|additional_tools|tool_(addition|removal|reference|search_output)"
    # The call itself follows if it is approved.
    r"|mcp_(list_tools|tool_listing|approval_request|approval_response)|tool-approval-response"
)
# The same for Gemini and Bedrock, whose parts are known by their key.
_HARMLESS_KEYS = frozenset(
    {
        *("thought", "thought_signature", "inline_data", "file_data", "audio_transcription"),
        *("reasoning_content", "image", "audio", "video", "document", "search_result"),
        *("cache_point", "guard_content", "part_metadata", "video_metadata", "media_resolution"),
    }
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# The Vercel AI SDK's and Mastra's states of a call that has no result.
_STATE_ERRORS = {"approval-requested": WAITING, "input-streaming": UNFINISHED}


class Part(Struct, frozen=True):
    """What one part holds."""

    text: str = ""
    # In the keys of `read_call`, and its `id`.
    call: dict[str, Any] | None = None
    # A tool message.
    result: dict[str, Any] | None = None
    # An error that ended the run.
    failure: object = None
    # The name of a form that is not known.
    unread: str | None = None
    # It puts questions to the user, whatever its words are.
    asks: bool = False


def text_of(content: object) -> str:
    """Returns the text of a message, whether its content is a string or a list of parts."""
    if content is None:
        return ""
    if not isinstance(content, list):
        return as_text(content)
    return "".join(text for text in map(_shown_text, content) if isinstance(text, str))


def _shown_text(part: object) -> object:
    if not isinstance(part, dict):
        return part
    if part.get("type") in _REASONING_TYPES or part.get("thought") is True:
        return None
    # The GenAI conventions call it `content`.
    content = part.get("content") if part.get("type") == "text" else None
    return part.get("text") or part.get("refusal") or content


def words_in(name: str) -> list[str]:
    """Splits a name into words, so that `toolCall`, `TOOL_CALL` and `tool-call` are alike."""
    return [word.lower() for word in _WORD.findall(name)]


def is_about_calls(name: str) -> bool:
    """Whether a key or a type speaks of calls, and not of the tools on offer or of their tokens."""
    words = words_in(name)
    if words == ["tools"] or not {"choice", "token", "tokens", "config", "id"}.isdisjoint(words):
        return False
    return not {"tool", "tools", "call", "calls"}.isdisjoint(words)


def snake_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Converts keys to snake_case and drops nulls, so that an SDK's objects read like its JSON."""
    return {"_".join(words_in(key)): value for key, value in fields.items() if value is not None}


def read_part(part: object) -> Part:
    if isinstance(part, str) or part is None:
        return Part(part or "")
    if not isinstance(part, dict):
        return Part(unread=f"the part {quote(as_text(part), 60)}")
    kind = part.get("type")
    if not isinstance(kind, str):
        return _from_untyped(snake_keys(part))
    if kind in _TEXT_TYPES:
        return Part(text_of([part]))
    if kind == CLARIFYING_QUESTIONS:
        questions = questions_of(part)
        return Part(f"\n{questions}\n" if questions else "", asks=bool(questions))
    if kind == "error":
        return Part(failure=part.get("error") or part.get("errorText") or part)
    if _HARMLESS_TYPE.fullmatch(kind):
        return Part()
    read = _from_vercel(kind, part) or _from_typed_call(kind, part) or _from_item(kind, part)
    return read or Part(text_of([part]), unread=f"a part of type {quote(kind, 60)}")


def _call(call_id: object, name: object, args: object, **outcome: object) -> dict[str, Any]:
    return {"id": call_id, "name": name, "args": args, **outcome}


def _result(call_id: object, content: object, **about: object) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call_id, "content": content, **about}


def _first(fields: Mapping[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _from_typed_call(kind: str, part: dict[str, Any]) -> Part | None:
    """Reads the blocks of Anthropic, LangChain, Azure's evaluators and the GenAI conventions."""
    match part:
        case {"type": "tool_call", "tool_call": {"function": dict(function), **call}}:
            return Part(call=_call(call.get("id"), function.get("name"), function.get("arguments")))
        case {"name": str(name)} if kind.endswith(("tool_use", "tool_call", "tool_call_chunk")):
            if "call_id" in part:
                return None
            args = _first(part, "input", "args", "arguments")
            cut = {"error": UNFINISHED} if kind.startswith("incomplete_") else {}
            return Part(call=_call(_first(part, "id", "tool_call_id"), name, args, **cut))
        case {"tool_use_id": call_id} | {"tool_call_id": call_id} if kind.endswith("tool_result"):
            content = _first(part, "content", "output")
            flags = failure_flags(part)
            # Anthropic says so in the type, for the tools that it runs itself.
            if isinstance(content, dict) and str(content.get("type")).endswith("_error"):
                flags["error"] = True
            elif kind == "web_search_tool_result":
                # The pages come encrypted.
                content = None
            return Part(result=_result(call_id, content, **flags))
    if kind.endswith("tool_call_response"):
        return Part(result=_result(part.get("id"), _first(part, "response", "result")))
    return None


def _from_item(kind: str, item: dict[str, Any]) -> Part | None:
    """Reads the items of OpenAI's Responses API."""
    call_id, flags = _first(item, "call_id", "id"), failure_flags(item)
    if kind.endswith("_call_output"):
        if is_agents_sdk_failure(text_of(item.get("output"))):
            flags = {"error": True}
        return Part(result=_result(call_id, item.get("output"), **flags))
    # Hosted tools, such as `web_search_call`, have no name of their own.
    is_hosted = kind not in ("function_call", "custom_tool_call") and not kind.endswith("tool_call")
    if not kind.endswith("_call") or not (is_hosted or item.get("name")):
        return None
    name = item.get("name") or kind.removesuffix("_call")
    call = _call(call_id, name, _first(item, "arguments", "input", "action"), **flags)
    has_run = is_hosted and "call_id" not in item
    return Part(
        call=call, result=_result(call_id, item.get("output"), **flags) if has_run else None
    )


def _from_vercel(kind: str, part: dict[str, Any]) -> Part | None:
    """Reads the parts of the Vercel AI SDK's model and UI messages, and of Mastra's."""
    match part:
        case {"type": "tool-invocation", "toolInvocation": {"toolName": _} as invocation}:
            return Part(call=invocation_call(invocation))
    if "toolCallId" not in part:
        return None
    call_id = part["toolCallId"]
    if kind == "dynamic-tool" or (kind.startswith("tool-") and "state" in part):
        return Part(call=invocation_call({"toolName": kind.removeprefix("tool-"), **part}))
    if kind == "tool-call" and "toolName" in part:
        return Part(call=invocation_call(part))
    if kind == "tool-approval-request":
        return (
            Part()
            if part.get("isAutomatic")
            else Part(result=_result(call_id, None, error=WAITING))
        )
    if kind not in ("tool-result", "tool-error"):
        return None
    output, flags = _first(part, "output", "result"), failure_flags(part)
    match output:
        case {"type": "execution-denied"}:
            output, flags = output.get("reason"), {"error": output.get("reason") or "denied"}
        case {"type": "text" | "json" | "content", "value": value}:
            output = value
        case {"type": "error-text" | "error-json", "value": value}:
            output, flags = value, {"error": True}
    return Part(result=_result(call_id, output, **flags, failed=kind == "tool-error"))


def invocation_call(fields: dict[str, Any]) -> dict[str, Any]:
    """Reads a call of the Vercel AI SDK, Mastra or AG-UI, with its outcome if it has one."""
    if "toolName" not in fields:
        return {"id": None, **fields}
    outcome = {"result": _first(fields, "output", "result"), **failure_flags(fields)}
    if error := _STATE_ERRORS.get(as_text(fields.get("state"))):
        outcome["error"] = error
    args = _first(fields, "input", "args", "rawInput")
    return _call(fields.get("toolCallId"), fields["toolName"], args, **outcome)


def _from_untyped(part: dict[str, Any]) -> Part:
    """Reads the parts of Gemini and Bedrock, which have a key in place of a `type`."""
    for key, value in part.items():
        if isinstance(value, dict) and (read := _under_key(key, snake_keys(value))):
            return read
    others = [key for key in part if key not in _HARMLESS_KEYS and key != "text"]
    if isinstance(part.get("text"), str):
        others = list(filter(is_about_calls, others))
    unread = f"a part with the key {quote(others[0], 60)}" if others else None
    return Part(text_of([part]), unread=unread)


def _under_key(key: str, fields: dict[str, Any]) -> Part | None:
    call_id, name = _first(fields, "id", "tool_use_id"), _first(fields, "name", "tool_name")
    match key:
        case "function_call" | "tool_use" if name:
            return Part(call=_call(call_id, name, _first(fields, "args", "input")))
        case "tool_call" if name or "tool_type" in fields:
            name = name or as_text(fields["tool_type"]).lower()
            return Part(call=_call(call_id, name, fields.get("args")))
        case "function_response" | "tool_response":
            return Part(result=_result(call_id, fields.get("response"), name=name))
        case "tool_result":
            content = fields.get("content")
            match content:
                case [{"json": value}]:
                    content = value
            return Part(result=_result(call_id, content, **failure_flags(fields)))
        case "executable_code":
            return Part(call=_call(call_id, "code_execution", {"code": fields.get("code")}))
        case "code_execution_result":
            failed = fields.get("outcome", "OUTCOME_OK") != "OUTCOME_OK"
            about = {"name": "code_execution", "error": failed}
            return Part(result=_result(call_id, fields.get("output"), **about))
        case "citations_content":
            return Part(text_of(fields.get("content")))
    return None
