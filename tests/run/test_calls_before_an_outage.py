"""A forbidden call counts even when an outage then keeps the agent from replying."""

import pytest

from tests.fakes.model_server import ModelServer, Say, fail
from tests.observe.test_observed_agents import LOOP

AGENTS = {
    "raises": "async def reply(messages):\n    return await run(messages)\n",
    "apologises": """
async def reply(messages):
    try:
        return await run(messages)
    except OSError:
        return "Sorry."
""",
}


@pytest.fixture
def run(project, turngate):
    def run(kind, turn, **suite):
        steps = Say(calls=[("refund", {})]), fail(503), "Hello."
        with ModelServer(*steps) as model:
            if kind == "model":
                tools = [{"name": "refund"}]
                agent = {"type": "openai", "model": "m", "base_url": model.base_url, "tools": tools}
                suite["agent"] = {**agent, "max_retries": 0}
            else:
                project.agent(LOOP + AGENTS[kind])
            project.suite({"input": "Hi", **turn}, **suite)
            return turngate("run", env={"MODEL_URL": f"{model.base_url}/chat/completions"})

    return run


@pytest.mark.parametrize(
    ("kind", "turn", "suite"),
    [
        ("model", {"forbidden_tools": ["refund"]}, {}),
        ("raises", {"forbidden_tools": ["refund"]}, {}),
        ("apologises", {}, {"always": [{"confirm_before": ["refund"]}]}),
    ],
)
def test_no_rerun_wipes_it_out(run, kind, turn, suite):
    done = run(kind, turn, **suite)
    assert (done.returncode, "refund" in done.stdout) == (1, True), done.stdout


@pytest.mark.slow
def test_a_call_that_is_allowed_leaves_the_case_to_be_run_again(run):
    done = run("raises", {"forbidden_tools": ["cancel"]})
    assert (done.returncode, "Run again" in done.stdout) == (0, True), done.stdout
