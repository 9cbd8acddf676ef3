"""A scriptable Chat Completions and Messages server on loopback.

    with ModelServer(Say(calls=[("subtract", {"a": 3, "b": 1})]), "It is 2.") as server:
        ...  # point a client at server.base_url (Anthropic's SDK: server.url)
        assert server.requests[1].json["messages"][-1]["role"] == "tool"

The path picks the wire format, and the request's `stream` picks JSON or events.
"""

import itertools
import json
from dataclasses import dataclass

from tests.fakes.http_server import HttpServer, Raw, Stream

_ids = itertools.count(1)
_ANTHROPIC_STOPS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}


@dataclass
class Say:
    """One model response. A call is (name, arguments); text arguments are sent as they are."""

    text: str | None = None
    calls: tuple | list = ()
    # Chat Completions' word for it; the Messages one is derived.
    finish: str | None = None
    refusal: str | None = None
    usage: tuple[int, int] | None = (10, 5)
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
        "usage": {"input_tokens": prompt, "output_tokens": completion},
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
        anthropic = path.endswith("/v1/messages")
        if not anthropic and not path.endswith("/chat/completions"):
            return fail(404, f"no such path: {path}", "not_found_error")
        if not request.get("stream"):
            return Raw((anthropic_message if anthropic else chat_completion)(say, request["model"]))
        if anthropic:
            events = anthropic_events(say, request["model"])
        else:
            include_usage = (request.get("stream_options") or {}).get("include_usage")
            events = chat_completion_events(say, request["model"], include_usage)
        return Stream(events[: len(events) - say.drop_events], say.then)
