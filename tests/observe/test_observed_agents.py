"""Agents whose model requests are all that shows what they did."""

import sys

import pytest

from tests.fakes.model_server import ModelServer, Say, fail
from tests.processes.harness import AGENT, converse, write

LOOP = """
import asyncio, json, os, sys
from urllib.request import Request, urlopen

TOOLS = [{"type": "function", "function": {"name": "refund"}}]

async def run(messages):
    while True:
        body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
        with urlopen(Request(os.environ["MODEL_URL"], body)) as response:
            said = json.load(response)["choices"][0]["message"]
        if not said.get("tool_calls"):
            return said["content"]
        result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "ok"}
        messages = [*messages, said, result]
"""
STEPS = (Say(calls=[("refund", {})]), "It is done.")
FORBIDDING = {"input": "Hi", "forbidden_tools": ["refund"]}


def turns_of(folder, source, *cases, steps=STEPS, agent=AGENT):
    write(folder, "agent.py", LOOP + source)
    with ModelServer(*steps) as server:
        env = {"MODEL_URL": f"{server.base_url}/chat/completions"}
        found = converse(folder, *cases, agent={**agent, "env": env})
    return [turn for turns in found for turn in turns]


def test_a_forbidden_call_fails_and_is_not_added_to_the_agents_history(tmp_path):
    source = """
async def reply(messages):
    return json.dumps([each["role"] for each in messages]) if messages[1:] else await run(messages)
"""
    first, second = turns_of(tmp_path, source, [FORBIDDING, "Again"])
    assert (first.outcome, first.tool_calls) == ("failed", ("refund",))
    assert second.response == '["user", "assistant", "user"]'


@pytest.mark.parametrize(
    ("text", "outcome"), [("await task", "failed"), ("await task and 'Hello.'", "errored")]
)
def test_an_earlier_conversations_task_counts_only_if_it_wrote_the_reply(text, outcome, tmp_path):
    source = f"""
task = go = None

async def later(messages):
    await go.wait()
    return await run(messages)

async def reply(messages):
    global task, go
    if task is None:
        go, task = asyncio.Event(), asyncio.create_task(later(messages))
        return "Hello."
    go.set()
    return {text}
"""
    first, second = turns_of(tmp_path, source, [FORBIDDING], [FORBIDDING])
    assert (first.outcome, second.outcome) == ("passed", outcome)


DIRECT = """
def reply(messages):
    body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
    urlopen(Request(os.environ["MODEL_URL"], body)).read()
    return {"text": "Done.", "tool_calls": []} if messages[-1]["content"] == "Report" else "Done."
"""


def test_a_call_that_gets_no_result_errors_only_the_checks_that_hang_on_it(tmp_path):
    checks = [
        ("errored", FORBIDDING),
        ("errored", {"forbidden_tools": ["*"]}),
        ("errored", {"expected_tools": [{"name": "refund", "count": 0, "max_count": 0}]}),
        ("errored", {"expected_tools": ["refund"]}),
        ("errored", {"only_expected_tools": True}),
        ("errored", {"action": {"tool": "refund"}}),
        ("passed", {**FORBIDDING, "input": "Report"}),
        ("passed", {"forbidden_tools": ["erase"]}),
        ("passed", {"only_expected_tools": True, "allowed_tools": ["refund"]}),
        ("passed", {"expected_tools": [{"name": "refund", "count": 0, "max_count": 1}]}),
        ("failed", {"expected_tools": ["refund"], "input": "Report"}),
        ("failed", {"expected_tools": ["find"]}),
        ("failed", {"expected_tools": [{"name": "refund", "args": {"order": 1}}]}),
    ]
    turns = [{"input": "Hi", **turn} for _, turn in checks]
    cases = [
        {"name": rule, "input": "Hi", "always": [{rule: ["refund"]}]}
        for rule in ("forbidden_tools", "confirm_before")
    ]
    found = turns_of(tmp_path, DIRECT, turns, *cases, steps=STEPS[:1])
    assert [turn.outcome for turn in found] == [*(each for each, _ in checks), "errored", "errored"]
    assert "nothing shows whether it ran" in str(found[0].errors)
    assert [call.name for call in found[0].exchanges[0].unconfirmed_calls] == ["refund"]
    assert len(found[5].exchanges) == 1


def test_a_last_call_that_gets_no_result_may_be_one_too_many(tmp_path):
    source = """
def reply(messages):
    for _ in range(2):
        body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
        said = json.load(urlopen(Request(os.environ["MODEL_URL"], body)))["choices"][0]["message"]
        result = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "ok"}
        messages = [*messages, said, result]
    return "Done."
"""
    cases = [
        [{"input": "Hi", "expected_tools": [{"name": "refund", "max_count": n}]}] for n in (1, 2)
    ]
    found = turns_of(tmp_path, source, *cases, steps=STEPS[:1])
    assert [turn.outcome for turn in found] == ["errored", "passed"]


def test_a_program_that_dies_of_an_outage_has_not_crashed(tmp_path):
    source = "asyncio.run(run(json.loads(sys.stdin.readline())['messages']))"
    agent = {"type": "command", "command": [sys.executable, "agent.py"]}
    (turn,) = turns_of(tmp_path, source, ["Hi"], steps=[fail(401)], agent=agent)
    assert turn.fault.kind == "outage" and "HTTP Error 401" in turn.fault.detail
