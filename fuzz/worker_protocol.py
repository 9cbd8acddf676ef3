"""Fuzzes what Turngate reads from a worker or a command agent.

    pip install atheris .
    python fuzz/worker_protocol.py -max_total_time=300

The first byte picks the target: raw bytes on the pipe, or a reply built from the protocol's own
words. Whatever arrives, the outcome must be a fault or an exchange that can be stored.
"""

import json
import sys

import atheris

with atheris.instrument_imports(include=["turngate"]):
    from turngate.agents.command import decode_reply
    from turngate.agents.history import ChatHistory
    from turngate.agents.protocol import Conversation, UserMessage
    from turngate.agents.replies import reported_fault
    from turngate.errors import NoReply
    from turngate.processes.worker.wire import MARK, Flattener
    from turngate.processes.workers import decode_answer
    from turngate.run.replies import record_reply

KEYS = """text tool_calls asks usage messages output document retrieval_context stop_reason role
content id type function name args arguments input result error tool_call_id call_id tool_use_id
is_error refusal choices message prompt_tokens input_tokens completion_tokens status_code stack
function_call object""".split()  # noqa: SIM905
WORDS = """assistant user tool system text tool_use tool_result function_call function_call_output
web_search_call _call reasoning response hello {} {"a":NaN} [1] \ud800""".split()  # noqa: SIM905
SCALARS = [None, True, False, "", 0, 1, -1, 429, 0.5, 10**30, float("nan"), float("inf")]
MESSAGES = [
    {"role": "assistant", "content": "hello"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f"}}]},
    {"role": "tool", "tool_call_id": "1"},
    {"role": "user", "content": "hello"},
    {"type": "function_call", "call_id": "1", "name": "f"},
    {"name": "f"},
    {},
]


def build(source, depth=0):
    kind = source.ConsumeIntInRange(0, 4 if depth < 5 else 1)
    if kind < 2:
        return source.PickValueInList([SCALARS, WORDS][kind])
    count = range(source.ConsumeIntInRange(0, 4))
    if kind == 2:
        return [build(source, depth + 1) for _ in count]
    fields = {source.PickValueInList(KEYS): build(source, depth + 1) for _ in count}
    return {**source.PickValueInList(MESSAGES), **fields} if kind == 3 else fields


def converse(values):
    history = ChatHistory(Conversation("id", "case", 0))
    for index, value in enumerate(values):
        json.dumps(history.request(UserMessage("hello", index, 0)))
        if isinstance(value, dict) and value.get("error"):
            assert isinstance(reported_fault(value["error"], None).message, str)
        try:
            reply = history.reply(value)
        except NoReply:
            return
        record_reply("hello", reply).model_dump_json()


def check_bytes(data):
    lines = data.split(b"\n")
    answers = [decode_answer(MARK + line, True) for line in lines]
    converse(answer[0] for answer in answers if isinstance(answer, tuple))
    replies = [decode_reply(line, True, 1) for line in lines]
    converse(reply for reply in replies if isinstance(reply, dict))


def check_values(source):
    values = [build(source) for _ in range(3)]
    converse(values)
    for value in values:
        flat = Flattener(10**9).flatten(value)
        line = MARK + json.dumps({"value": flat}, allow_nan=False).encode()
        assert decode_answer(line, True) == (flat,)


def check(data):
    if data and data[0] % 2:
        check_values(atheris.FuzzedDataProvider(data[1:]))
    elif data:
        check_bytes(data[1:])


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
