"""Reads Gemini's generateContent and streamGenerateContent, as also served by Vertex AI."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from turngate.llm.completion import (
    Completion,
    InvalidResponse,
    StreamCut,
    ToolCall,
    read_usage,
)
from turngate.llm.parsing.request import (
    Destination,
    ModelRequest,
    ToolResult,
    by_name,
    is_set,
    last_index,
    other_keys,
    parts_of,
    unknown_keys,
)
from turngate.llm.provider_errors import raise_any_error
from turngate.llm.stops_and_calls import read_finish, tool_invocation
from turngate.net.sse import ServerEvent
from turngate.text import as_text

_SETTINGS = (
    *("model", "systemInstruction", "tools", "toolConfig", "generationConfig"),
    *("safetySettings", "labels", "serviceTier", "store"),
)
_GENERATION_SETTINGS = (
    *("temperature", "topP", "topK", "seed", "presencePenalty", "frequencyPenalty"),
    *("candidateCount", "maxOutputTokens", "stopSequences", "responseLogprobs", "logprobs"),
    *("responseMimeType", "responseSchema", "responseJsonSchema", "responseFormat"),
    *("responseModalities", "thinkingConfig", "mediaResolution", "imageConfig", "audioTimestamp"),
)
# The fields of a part that hold no call, and refer to nothing outside the request.
_PLAIN_FIELDS = (
    *("text", "thought", "thoughtSignature", "inlineData"),
    *("partMetadata", "videoMetadata", "mediaResolution"),
)
_INLINE_FIELDS = (*_PLAIN_FIELDS, "functionCall", "functionResponse")


def parse_request(destination: Destination, body: Mapping[str, Any]) -> ModelRequest:
    fields = _camel_case(body)
    settings = other_keys(body, "contents", "tools", "systemInstruction", "system_instruction")
    instructions = (fields["systemInstruction"],) if fields.get("systemInstruction") else ()
    messages = parts_of(fields["contents"])
    tools = [_camel_case(tool) for tool in parts_of(fields.get("tools"))]
    hosted = [
        (kind, {kind: tool[kind]})
        for tool in tools
        for kind in tool
        if kind != "functionDeclarations" and is_set(tool[kind])
    ]
    functions = [each for tool in tools for each in parts_of(tool.get("functionDeclarations"))]
    generation = _camel_case(fields.get("generationConfig") or {})
    return ModelRequest(
        destination,
        settings,
        instructions,
        by_name([*((function.get("name"), function) for function in functions), *hosted]),
        tuple(messages),
        tuple(_results(messages)),
        _user_spoke(messages),
        (
            *unknown_keys(_camel_case(settings), _SETTINGS),
            *unknown_keys(generation, _GENERATION_SETTINGS),
            *(f"the tool `{kind}`" for kind, _ in hosted),
            *(found for each in (*instructions, *messages) for found in _dependencies(each)),
        ),
    )


def number_call_ids(body: Mapping[str, Any]) -> None:
    """Replaces the id of each call and result in a request by the order of its first use.

    Gemini need not give a call an id, so some frameworks make up a random one for each.
    """
    numbers: dict[str, int] = {}
    for message in parts_of(body["contents"]):
        for part in _parts(message):
            call = part.get("functionCall") or part.get("functionResponse")
            if isinstance(call, dict) and isinstance(call.get("id"), str):
                call["id"] = f"call {numbers.setdefault(call['id'], len(numbers) + 1)}"


def _camel_case(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    """Renames fields to camel case. The API takes either case, and Google's SDK mixes them."""
    if not any("_" in name for name in fields):
        return fields
    return {re.sub("_(.)", lambda found: found[1].upper(), name): fields[name] for name in fields}


def _parts(content: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [_camel_case(part) for part in parts_of(content.get("parts"))]


def _user_spoke(messages: Sequence[Any]) -> bool:
    latest = messages[last_index(each.get("role") == "model" for each in messages) + 1 :]
    return any(not part.get("functionResponse") for each in latest for part in _parts(each))


def _results(messages: Sequence[Any]) -> Iterator[ToolResult]:
    last_said = last_index(message.get("role") == "model" for message in messages)
    for index, message in enumerate(messages):
        for part in _parts(message):
            if result := part.get("functionResponse"):
                content = result.get("response")
                failed = isinstance(content, dict) and list(content) == ["error"]
                error = as_text(content["error"]) if failed and content["error"] else None
                content = None if error else content
                call_id = result.get("id") or ""
                yield ToolResult(call_id, result["name"], content, error, index > last_said)


def _dependencies(content: Mapping[str, Any]) -> Iterator[str]:
    for part in _parts(content):
        for name, value in part.items():
            if name == "functionResponse" and value:
                yield from _dependencies(value)
            elif name not in _INLINE_FIELDS and is_set(value):
                yield f"a part with `{name}`"


def parse_response(body: Any, destination: Destination) -> Completion:
    # Without `alt=sse`, a stream comes as one list.
    if isinstance(body, list):
        return _parse_chunks(body, destination)
    raise_any_error(body)
    billed = {"usage": body.get("usageMetadata"), "model": body.get("modelVersion")}
    usage = read_usage(billed, destination.model, destination.address)
    if (body.get("promptFeedback") or {}).get("blockReason"):
        return Completion("", (), usage=usage, stop_reason="content_filter")
    if not body.get("candidates"):
        raise InvalidResponse("it has no `candidates`")
    candidate, *others = body["candidates"]
    finish = read_finish(candidate.get("finishReason"))
    texts = [""]
    calls: list[ToolCall] = []
    provider_calls: list[ToolCall] = []
    unread: list[str] = []
    for part in _parts(candidate.get("content") or {}):
        match part:
            case {"functionCall": {"name": str(name), **call}} if not call.get("willContinue"):
                calls.append(_call(call.get("id"), name, call.get("args")))
                texts.append("")
            case {"executableCode": dict(code)}:
                provider_calls.append(_call(None, "code_execution", code))
                texts.append("")
            case {"toolCall": dict(call)}:
                name = str(call.get("toolName") or str(call["toolType"]).lower())
                # The search's type is GOOGLE_SEARCH_WEB, but requests call it `google_search`.
                name = "google_search" if name.startswith("google_search") else name
                provider_calls.append(_call(call.get("id"), name, call.get("args")))
                texts.append("")
            case {"codeExecutionResult": dict(result)} | {"toolResponse": {"response": result}} if (
                provider_calls
            ):
                provider_calls[-1] = provider_calls[-1].answered(result)
            case _:
                texts[-1] += "" if part.get("thought") else part.get("text") or ""
                unknown = (name for name in part if name not in _PLAIN_FIELDS)
                unread += [f"a part with `{name}`" for name in unknown if is_set(part[name])]
    if any("functionCall" in part for each in others for part in _parts(each.get("content") or {})):
        unread.append("calls in more than one candidate")
    seen = {call.invocation.name for call in provider_calls}
    provider_calls += [c for c in _grounding_calls(candidate) if c.invocation.name not in seen]
    *interim, last = [text for text in texts if text.strip()] or [""]
    return Completion(
        last,
        (),
        tuple(calls),
        usage,
        finish.stop_reason,
        tuple(interim),
        error=finish.error,
        unknown_finish=finish.unknown,
        provider_calls=tuple(provider_calls),
        unread=tuple(unread),
        ids=tuple(filter(None, (body.get("responseId"), *(call.id for call in calls)))),
    )


def _call(call_id: object, name: str, arguments: object) -> ToolCall:
    return ToolCall(str(call_id or ""), tool_invocation(name, arguments))


def _grounding_calls(candidate: Mapping[str, Any]) -> Iterator[ToolCall]:
    """Unless a request asks to see them as parts, searches and fetches show only as metadata."""
    grounding = candidate.get("groundingMetadata") or {}
    if queries := grounding.get("webSearchQueries"):
        yield _call(None, "google_search", {"queries": queries})
    elif grounding.get("groundingChunks"):
        yield _call(None, "retrieval", {"queries": grounding.get("retrievalQueries") or []})
    if pages := (candidate.get("urlContextMetadata") or {}).get("urlMetadata"):
        yield _call(None, "url_context", {"urls": [page.get("retrievedUrl") for page in pages]})


def parse_stream(events: Sequence[ServerEvent], destination: Destination) -> Completion:
    chunks = [json.loads(each.data) for each in events if each.data.strip() not in ("", "[DONE]")]
    return _parse_chunks(chunks, destination)


def _parse_chunks(chunks: Sequence[Any], destination: Destination) -> Completion:
    """Joins a stream's chunks. Each adds parts, and its other fields replace the earlier ones."""
    body: dict[str, Any] = {}
    candidates: dict[int, dict[str, Any]] = defaultdict(dict)
    parts: dict[int, list[Any]] = defaultdict(list)
    unread: list[str] = []
    for chunk in chunks:
        raise_any_error(chunk)
        if chunk and chunk.keys().isdisjoint(("candidates", "usageMetadata", "promptFeedback")):
            unread.append(f"a stream's event with `{next(iter(chunk))}`")
        body |= chunk
        for candidate in chunk.get("candidates") or ():
            index = candidate.get("index") or 0
            candidates[index] |= {name: value for name, value in candidate.items() if value}
            parts[index] += (candidate.get("content") or {}).get("parts") or ()
    blocked = (body.get("promptFeedback") or {}).get("blockReason")
    if not blocked and "finishReason" not in candidates[0]:
        raise StreamCut
    body["candidates"] = [
        {**candidates[index], "content": {"parts": parts[index]}} for index in sorted(candidates)
    ]
    return parse_response(body, destination).with_unread(unread)
