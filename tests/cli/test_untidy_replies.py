import json
from xml.etree import ElementTree

import pytest

from tests.project import saying
from turngate import limits

UNTIDY = r"""
def reply(messages, conversation):
    loop = []
    loop.append(loop)
    odd = {"nan": float("nan"), "set": {1}, "object": object(), 7: b"\xff", "\udc80": 10**5000}
    return {
        "text": "nul \0 half \ud83d escape \x1b[2J\x1b]0;title\x07 \r::error::x ##[error]y \uffff",
        "tool_calls": [{"name": "t\ud800\0", "args": odd, "result": loop}],
    }
"""


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.mark.slow
def test_whatever_a_reply_holds_the_run_finishes_and_every_output_is_valid(project, turngate):
    turn = {"input": "say fine", "ground_truth": "fine", "expected_tools": ["other"]}
    project.suite(turn)
    project.agent("def reply(m): return {'text': 'fine', 'tool_calls': [{'name': 'other'}]}")
    turngate("run", "-o", "base.json")
    project.agent(UNTIDY)

    run = turngate("run", "-v", "--baseline", "base.json", "--confirm", "0")

    assert run.returncode == 1
    results = json.loads((project.folder / "results.json").read_bytes(), parse_constant=refuse)
    assert results["results"][0]["turns"][0]["response"].startswith("nul \0 half \ufffd escape")
    forms = ("markdown", "html", "junit", "json")
    outputs = {f: turngate("diff", "base.json", "results.json", "--format", f) for f in forms}
    assert {done.returncode for done in outputs.values()} == {1}
    json.loads(outputs["json"].stdout, parse_constant=refuse)
    assert ElementTree.fromstring(outputs["junit"].stdout).find(".//failure") is not None
    for text in (run.stdout + run.stderr, *(done.stdout for done in outputs.values())):
        assert not set(text) & {"\0", "\x1b", "\x07"}
    assert "##[error]" not in run.stdout + run.stderr


@pytest.mark.slow
def test_an_oversized_reply_fails_its_own_turn_only(project, turngate):
    project.suite(saying("talk", ("1", "1"), ("long", "1"), ("busy", "1"), ("1", "1")))
    project.agent(f"""
    def reply(messages):
        said = messages[-1]["content"]
        calls = [{{"name": "tool"}}] * {limits.TOOL_CALLS_PER_TURN + 1} if "busy" in said else []
        text = "1 " * {limits.REPLY_CHARACTERS} if "long" in said else "1"
        return {{"text": text, "tool_calls": calls}}
    """)

    assert turngate("run").returncode == 1

    turns = project.json()["results"][0]["turns"]
    assert [turn["passed"] for turn in turns] == [True, False, False, True]
    assert f"{limits.REPLY_CHARACTERS:,}" in turns[1]["errors"][0]
    assert f"the limit is {limits.TOOL_CALLS_PER_TURN:,}" in turns[2]["errors"][0]
    assert (project.folder / "results.json").stat().st_size < limits.REPLY_CHARACTERS
