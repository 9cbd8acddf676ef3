import json

import pytest
import yaml

from tests.project import saying

CALCULATOR = """
def reply(messages, conversation):
    if conversation["turn_index"] == 0:
        return "Which numbers?"
    args = {"a": 5, "b": "1e3", "on": "no", "filter": {"regex": "("}}
    return {"text": "It is 3.\\n  Done: yes", "tool_calls": [{"name": "subtract", "args": args}]}
"""


def test_a_recorded_conversation_passes_and_catches_a_change(project, turngate):
    project.agent(CALCULATOR)

    done = turngate("record", "--agent", "agent:reply", "-o", "new.yaml", stdin="Subtract\n5, 2\n")

    assert done.returncode == 0
    assert "agent> Which numbers?" in done.stderr
    [case] = yaml.safe_load((project.folder / "new.yaml").read_text())["test_cases"]
    assert case["name"] == "subtract"
    assert case["turns"][0]["asks"] is True
    assert case["turns"][1]["expected_tools"][0]["args"]["a"] == 5
    assert turngate("run", "new.yaml", "--agent", "agent:reply").returncode == 0
    project.agent(CALCULATOR.replace('"a": 5', '"a": 6'))
    assert turngate("run", "new.yaml", "--agent", "agent:reply").returncode == 1


def test_a_transcript_becomes_a_case_that_its_replay_passes(project, turngate):
    function = {"name": "lookup", "arguments": '{"year": 2009}'}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Cash in 2009?"},
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "7"},
        {"role": "assistant", "content": "7"},
    ]
    project.write("chat.json", json.dumps(messages))

    printed = turngate("record", "--from", "chat.json", "--name", "cash").stdout

    tools = [{"name": "lookup", "args": {"year": 2009}}]
    turn = {"input": "Cash in 2009?", "ground_truth": "7", "expected_tools": tools}
    assert yaml.safe_load(printed) == {"test_cases": [{"name": "cash", "turns": [turn]}]}
    project.write("turngate.yaml", "agent: {type: replay, file: chat.json}\n" + printed)
    assert turngate("run").returncode == 0


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_append_keeps_the_suites_comments_and_later_keys(project, turngate, newline):
    cases = "test_cases:  # mine\n- name: say-1\n  input: say 1\n"
    agent = "\n# The agent.\nagent: {type: python, callable: 'agent:reply'}"
    suite = project.folder / "turngate.yaml"
    suite.write_bytes((cases + agent).replace("\n", newline).encode())

    assert turngate("record", "--append", stdin="say 1\n").returncode == 0

    assert suite.read_text().startswith(cases)
    assert suite.read_text().endswith(agent)
    assert turngate("run").returncode == 0
    assert project.names() == ["say-1", "say-1-2"]


def test_a_case_that_cannot_be_appended_is_printed(project, turngate):
    agent = {"type": "python", "callable": "agent:reply"}
    text = json.dumps({"agent": agent, "test_cases": [saying("one", ("1", "1"))]})
    suite = project.write("suite.json", text)

    done = turngate("record", "suite.json", "--append", stdin="say 2\n")

    assert done.returncode == 2
    assert "input: say 2" in done.stdout
    assert suite.read_text() == text


def test_a_crash_keeps_the_turns_before_it(project, turngate):
    project.agent("def reply(messages): return str(1 // (3 - len(messages)))")

    done = turngate("record", "--agent", "agent:reply", stdin="one\ntwo\nthree\n")

    assert done.returncode == 3
    assert "ZeroDivisionError" in done.stderr
    assert [t["input"] for t in yaml.safe_load(done.stdout)["test_cases"][0]["turns"]] == ["one"]
