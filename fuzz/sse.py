"""Fuzzes the event stream parser, and the readers that turn its events into a model's response.

pip install atheris . && python fuzz/sse.py -max_total_time=120
"""

import sys

import atheris

with atheris.instrument_imports(include=["turngate"]):
    from turngate.llm.client import ModelClient
    from turngate.net.client import Response, json_bytes
    from turngate.net.retry import AttemptFailed
    from turngate.net.sse import EventParser, ServerEvent
    from turngate.suite.agent_settings import ModelSettings

# Never connected to: only their readers are used.
CLIENTS = [
    ModelClient(ModelSettings(type=kind, model="m", base_url="http://model.test"), {}, "agent")
    for kind in ("openai", "anthropic")
]
STREAMS = [
    [
        {"choices": [{"index": 0, "delta": {"content": "a", "refusal": None}}], "error": None},
        {
            "choices": [
                {
                    "delta": {
                        "tool_calls": [
                            {"index": 0, "id": "x", "function": {"name": "f", "arguments": "{}"}}
                        ]
                    },
                    "finish_reason": "tool_calls",
                }
            ],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1},
        },
    ],
    [
        {"type": "message_start", "message": {"usage": {"input_tokens": 1}}, "error": None},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "a"}},
        {
            "type": "content_block_start",
            "index": 1,
            "content_block": {"type": "tool_use", "id": "x", "name": "f", "input": {}},
        },
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {}},
    ],
]
ODD_VALUES = [None, True, -1, 1.5, 10**30, "", "error", "\ud800", [], [{}], {}, {"code": 429}]


def parse(chunks):
    parser = EventParser()
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish()


def check_parser(source):
    size = source.ConsumeIntInRange(1, 7)
    data = source.ConsumeBytes(source.remaining_bytes())
    events = parse([data])
    assert events == parse(data[start : start + size] for start in range(0, len(data), size))
    written = "".join(
        f"event: {event.name}\ndata: " + event.data.replace("\n", "\ndata: ") + "\n\n"
        for event in events
    )
    assert parse([written.encode()]) == events


def damaged(value, source):
    if source.ConsumeIntInRange(0, 15) == 15:
        return source.PickValueInList(ODD_VALUES)
    if isinstance(value, dict):
        return {key: damaged(item, source) for key, item in value.items()}
    return [damaged(item, source) for item in value] if isinstance(value, list) else value


def check_reader(client, stream, source):
    """A damaged stream is a failed attempt or a sound response, and never another exception."""
    events = [ServerEvent("message", json_bytes(damaged(data, source)).decode()) for data in stream]
    try:
        completion = client.read(Response(200, {}, b"", events=tuple(events)))
    except AttemptFailed:
        return
    assert isinstance(completion.text, str)
    assert completion.usage is None or completion.usage.total_tokens < 2**63
    for call in completion.calls:
        assert isinstance(call.id, str) and call.id
        assert call.invocation.name and isinstance(call.invocation.args, dict)


def check(data):
    source = atheris.FuzzedDataProvider(data)
    target = source.ConsumeIntInRange(0, 2)
    if target == 2:
        check_parser(source)
    else:
        check_reader(CLIENTS[target], STREAMS[target], source)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
