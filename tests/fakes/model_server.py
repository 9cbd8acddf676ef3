"""A scriptable Responses, Chat Completions, Messages and Gemini server on loopback.

    with ModelServer(Say(calls=[("subtract", {"a": 3, "b": 1})]), "It is 2.") as server:
        ...  # point a client at server.base_url (Anthropic's SDK: server.url)
        assert server.requests[1].json["messages"][-1]["role"] == "tool"

The path picks the wire format, and the request's `stream` picks JSON or events.
"""

import itertools
import json
import re
from dataclasses import dataclass

from tests.fakes.http_server import HttpServer, Raw, Stream

_ids = itertools.count(1)
_ANTHROPIC_STOPS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}
_GEMINI_FINISHES = {
    "stop": "STOP",
    "tool_calls": "STOP",
    "length": "MAX_TOKENS",
    "content_filter": "SAFETY",
}
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


@dataclass
class Say:
    """One model response. A call is (name, arguments); text arguments are sent as they are."""

    text: str | None = None
    calls: tuple | list = ()
    # Chat Completions' word for it; the others are derived.
    finish: str | None = None
    refusal: str | None = None
    usage: tuple[int, int] | None = (10, 5)
    # How many of the prompt's tokens came from the cache.
    cached: int = 0
    # For a stream: how many events to leave off its end, and what happens then.
    drop_events: int = 0
    then: str = "end"

    @property
    def finish_reason(self):
        return self.finish or ("tool_calls" if self.calls else "stop")


def fail(status, message="something went wrong", kind="api_error", code=None, retry_after=None):
    """An error in the shape that both providers use."""
    error = {"type": kind, "message": message, "code": code, "param": None}
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return Raw({"type": "error", "error": error}, status, headers)


def _pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def _argument_text(args):
    return args if isinstance(args, str) else json.dumps(args)


def chat_completion(say, model="fake"):
    message = {"role": "assistant", "content": say.text, "refusal": say.refusal}
    if say.calls:
        message["tool_calls"] = [
            {
                "id": f"call_{next(_ids)}",
                "type": "function",
                "function": {"name": name, "arguments": _argument_text(args)},
            }
            for name, args in say.calls
        ]
    body = {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": say.finish_reason}],
    }
    if say.usage:
        prompt, completion = say.usage
        body["usage"] = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
            "prompt_tokens_details": {"cached_tokens": say.cached},
        }
    return body


def chat_completion_events(say, model="fake", include_usage=True):
    whole = chat_completion(say, model)
    deltas = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(say.text or "")]
    deltas += [{"refusal": piece} for piece in _pieces(say.refusal or "")]
    for index, call in enumerate(whole["choices"][0]["message"].get("tool_calls", ())):
        opening = {**call, "index": index, "function": {**call["function"], "arguments": ""}}
        deltas.append({"tool_calls": [opening]})
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
            for piece in _pieces(call["function"]["arguments"])
        ]
    head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": model}
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": say.finish_reason})
    events = [{**head, "choices": [choice]} for choice in choices]
    if include_usage and say.usage:
        events.append({**head, "choices": [], "usage": whole["usage"]})
    return [*events, "[DONE]"]


def response(say, model="fake"):
    """As from a model that reasons before all it says."""
    number = next(_ids)
    output = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "sealed"}
    ]
    if say.text or say.refusal:
        part = {"type": "output_text", "text": say.text, "annotations": []}
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        message["content"] = [{"type": "refusal", "refusal": say.refusal} if say.refusal else part]
        message["phase"] = "commentary" if say.calls else "final_answer"
        output.append({**message, "status": "completed"})
    for name, args in say.calls:
        ids = {"id": f"fc_{next(_ids)}", "call_id": f"call_{next(_ids)}"}
        call = {"name": name, "arguments": _argument_text(args), "status": "completed"}
        output.append({"type": "function_call", **ids, **call})
    body = {"id": f"resp_{number}", "object": "response", "created_at": 1.0, "model": model}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "error": None}
    body |= {"status": "completed", "output": output}
    if reason := _INCOMPLETE.get(say.finish):
        body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    elif say.finish not in (None, "stop", "tool_calls"):
        body |= {"status": "failed", "error": {"code": say.finish, "message": "It failed."}}
    if say.usage:
        prompt, completion = say.usage
        body["usage"] = {
            "input_tokens": prompt,
            "input_tokens_details": {"cached_tokens": say.cached, "cache_write_tokens": 0},
            "output_tokens": completion,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": prompt + completion,
        }
    return body


def response_events(say, model="fake"):
    whole = response(say, model)
    opening = {**whole, "status": "in_progress", "output": [], "usage": None, "error": None}
    events = [("created", {"response": opening})]
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index}
        blank = {"encrypted_content": "", "arguments": "", "content": []}
        empty = {key: blank.get(key, value) for key, value in item.items()}
        events.append(("output_item.added", {**at, "item": empty}))
        inside = {**at, "item_id": item["id"]}
        for piece in _pieces(item.get("arguments", "")):
            events.append(("function_call_arguments.delta", {**inside, "delta": piece}))
        for part in item.get("content", ()):
            key = "text" if "text" in part else "refusal"
            inside["content_index"] = 0
            events.append(("content_part.added", {**inside, "part": {**part, key: ""}}))
            for piece in _pieces(part[key]):
                events.append((f"{part['type']}.delta", {**inside, "delta": piece, "logprobs": []}))
        events.append(("output_item.done", {**at, "item": item}))
    events.append((whole["status"], {"response": whole}))
    return [
        (f"response.{kind}", {"type": f"response.{kind}", "sequence_number": number, **fields})
        for number, (kind, fields) in enumerate(events)
    ]


def anthropic_message(say, model="fake"):
    text = say.text or say.refusal
    content = [{"type": "text", "text": text}] if text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": args}
        for name, args in say.calls
    ]
    stop = "refusal" if say.refusal else _ANTHROPIC_STOPS.get(say.finish_reason, say.finish)
    prompt, completion = say.usage or (0, 0)
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": prompt - say.cached,
            "cache_read_input_tokens": say.cached,
            "output_tokens": completion,
        },
    }


def anthropic_events(say, model="fake"):
    whole = anthropic_message(say, model)
    usage = {**whole["usage"], "output_tokens": 1}
    opening = {**whole, "content": [], "stop_reason": None, "usage": usage}
    events = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            empty = {**block, "input": {}}
            pieces = _pieces(_argument_text(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": whole["usage"]["output_tokens"]},
        }
    )
    events.append({"type": "message_stop"})
    return [(event["type"], event) for event in events]


def gemini_response(say, model="fake"):
    text = say.text or say.refusal
    parts = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": name, "args": args}} for name, args in say.calls]
    finish = _GEMINI_FINISHES.get(say.finish_reason, say.finish)
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish, "index": 0}
    body = {"candidates": [candidate], "modelVersion": model, "responseId": f"gem_{next(_ids)}"}
    if say.usage:
        prompt, completion = say.usage
        body["usageMetadata"] = {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": say.cached,
            "candidatesTokenCount": completion,
            "totalTokenCount": prompt + completion,
        }
    return body


def gemini_events(say, model="fake"):
    whole = gemini_response(say, model)
    [candidate] = whole["candidates"]
    parts = [{"text": piece} for piece in _pieces(say.text or say.refusal or "")]
    parts += [part for part in candidate["content"]["parts"] if "text" not in part]
    *opening, last = [{"role": "model", "parts": [part]} for part in parts or [{"text": ""}]]
    events = [{"candidates": [{"content": each}], "modelVersion": model} for each in opening]
    return [*events, {**whole, "candidates": [{**candidate, "content": last}]}]


class ModelServer(HttpServer):
    """A step may also be a `Say`, or a text to say. Functions get the `Received` request."""

    @property
    def base_url(self):
        return f"{self.url}/v1"

    def respond(self, received):
        step = super().respond(received)
        say = Say(step) if isinstance(step, str) else step
        if not isinstance(say, Say):
            return step
        request, path = received.json, received.path.partition("?")[0]
        model, stream = request.get("model"), request.get("stream")
        if gemini := re.search(r"/models/(.+):(generate|streamGenerate)Content$", path):
            stream = gemini[2] == "streamGenerate"
            answer = (gemini_events if stream else gemini_response)(say, gemini[1])
        elif path.endswith("/v1/messages"):
            answer = (anthropic_events if stream else anthropic_message)(say, model)
        elif path.endswith("/responses"):
            answer = (response_events if stream else response)(say, model)
        elif not path.endswith("/chat/completions"):
            return fail(404, f"no such path: {path}", "not_found_error")
        elif stream:
            include_usage = (request.get("stream_options") or {}).get("include_usage")
            answer = chat_completion_events(say, model, include_usage)
        else:
            answer = chat_completion(say, model)
        return Stream(answer[: len(answer) - say.drop_events], say.then) if stream else Raw(answer)


def messages_in(received):
    """The conversation that a request holds, in any of the formats."""
    return received.json["input" if "input" in received.json else "messages"]


def wire_settings(wire):
    """The suite's keys for `openai`, `responses` or `anthropic`."""
    return {"type": "openai", "api": wire} if wire == "responses" else {"type": wire}
