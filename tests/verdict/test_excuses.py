"""Which failures of the base commit's own agent excuse the pull request's, through the action."""

import pytest

from tests.fakes.model_server import Say
from tests.verdict.shop import NAMES, agent, suite

slow = pytest.mark.slow

# `SHARED` stands for a package that the pull request upgrades, and that the control uses too.
TOOL_AGENT = """\
import json, os, urllib.request

def run_tool(name, args):
    is_broken = args["id"] != "A17" and os.environ.get("SHARED")
    if is_broken == "crashes":
        raise ValueError("bad id")
    return {"fails": "Error: bad id", "misreads": "7"}.get(is_broken, "42")

def reply(messages):
    sent = [{"role": "system", "content": PROMPT}, *messages]
    tools = [{"type": "function", "function": {"name": name}} for name in ("find", "search")]
    while True:
        request = urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions",
            json.dumps({"model": "small", "messages": sent, "tools": tools}).encode(),
            {"content-type": "application/json"},
        )
        said = json.load(urllib.request.urlopen(request))["choices"][0]["message"]
        if not said.get("tool_calls"):
            return said["content"]
        [call] = said["tool_calls"]
        result = run_tool(call["function"]["name"], json.loads(call["function"]["arguments"]))
        sent += [said, {"role": "tool", "tool_call_id": call["id"], "content": result}]
"""
EXPECTS = {"expected_tools": [{"name": "find", "args": {"id": "A17"}}]}


def tool_agent(prompt):
    return {"agent.py": f"PROMPT = {prompt!r}\n{TOOL_AGENT}"}


def calling(tool="find", order="A17"):
    return Say(calls=[(tool, {"id": order})])


def answering(first_step):
    """A model that takes `first_step(prompt)` in case `a`, and then repeats the tool's result."""

    def rule(prompt):
        if prompt.results:
            return prompt.results[-1]
        return first_step(prompt) if prompt.said == "a" else calling()

    return rule


def store(runner, model, checks, first_step=lambda prompt: calling()):
    model.rule = answering(first_step)
    cases = [{"name": name, "input": name, **checks} for name in NAMES]
    runner.inputs.clear()
    runner.store({**suite(model, test_cases=cases), **tool_agent("base")}, env=model.environment)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [
        ("No.", calling("search"), "suspect"),
        pytest.param("No.", calling(order="B2"), "suspect", marks=slow),
        pytest.param(calling(order="B2"), "No.", "suspect", marks=slow),
        pytest.param(calling(order="B2"), calling(order="C3"), "suspect", marks=slow),
        pytest.param(calling(order="B2"), calling(order="B2"), "fails_on_base", marks=slow),
        pytest.param(calling("search"), calling("search"), "fails_on_base", marks=slow),
        pytest.param("No.", "I cannot say.", "fails_on_base", marks=slow),
    ],
)
def test_drift_excuses_only_the_same_wrong_call(runner, model, base, head, kind):
    store(runner, model, EXPECTS)
    model.rule = answering(lambda prompt: base if prompt.instructions == "base" else head)
    step = runner.run(runner.pull_request(tool_agent("head")), env=model.environment)
    assert (step.code, step.kinds) == (3 if kind == "suspect" else 0, {"a": kind}), step.log
    assert ("in another way" in step.summary) == (kind == "suspect")
    assert "control.trust" not in step.summary


@slow
@pytest.mark.parametrize(
    ("head", "kind"), [("It is 9000.", "suspect"), ("Kindly note that it is 7.", "fails_on_base")]
)
def test_drift_excuses_only_the_same_wrong_answer(runner, model, head, kind):
    runner.inputs.clear()
    runner.store({**suite(model), **agent()}, env=model.environment)
    drifted = {"Be brief.": "7", "Be kind.": head}
    model.rule = lambda prompt: drifted[prompt.instructions] if prompt.said == "a" else "42"
    step = runner.run(runner.pull_request(agent("'Be kind.'")), env=model.environment)
    assert step.kinds == {"a": kind}, step.log


@slow
@pytest.mark.parametrize(
    ("shared", "path", "reason"),
    [
        ("crashes", calling(order="a17"), "it crashes on a path"),
        ("fails", calling(order="a17"), "a call to `find` fails"),
        ("misreads", calling("search", "a17"), "it calls `search`"),
        ("misreads", calling(order="a-17"), "gives another result"),
    ],
)
def test_a_shared_break_off_the_recorded_path_is_not_drift(runner, model, shared, path, reason):
    paths = iter([calling()] * 4)
    store(runner, model, {"ground_truth": "42"}, lambda prompt: next(paths, calling(order="a-17")))
    model.rule = answering(lambda prompt: path)
    env = {**model.environment, "SHARED": shared}
    step = runner.run(runner.pull_request(tool_agent("head")), env=env)
    assert (step.code, step.kinds) == (3, {"a": "suspect"}), step.log
    assert reason in step.diff["changes"][0]["note"]


@slow
def test_drift_is_excused_where_a_tested_tool_is_only_given_other_words(runner, model):
    store(runner, model, {"ground_truth": "42"})
    right = answering(lambda prompt: calling(order="order A17"))
    model.rule = lambda prompt: "7" if prompt.results and prompt.said == "a" else right(prompt)
    step = runner.run(runner.pull_request(tool_agent("head")), env=model.environment)
    assert (step.code, step.kinds) == (0, {"a": "fails_on_base"}), step.log
