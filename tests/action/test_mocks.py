"""A pull request that gives the suite a mock which the base lacks."""

import json

import pytest

from tests.action.shop import Shop
from tests.fakes.model_server import ModelServer
from tests.run.test_mocks import SHOP, calling, case

pytestmark = pytest.mark.slow

PRICES = [{"args": {"item": "tea"}, "result": "31"}, {"result": "47"}]


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


def suite(shop, **mocks):
    tools = [{"name": name} for name in ("price", *mocks)]
    agent = {"type": "openai", "model": "big", "base_url": shop.base_url, "tools": tools}
    return shop.suite(agent=agent, mocks={"price": PRICES, **mocks})


@pytest.mark.parametrize(
    ("errs", "code", "kind"),
    [
        (lambda received: "refund" in str(received.json), 1, "newly_failing"),
        (lambda received: True, 0, "fails_on_base"),
    ],
    ids=["the new tool misleads the model", "drift"],
)
def test_controls_still_decide_and_the_untested_tool_is_named(runner, shop, errs, code, kind):
    runner.store(suite(shop), env=shop.env)
    shop.errs = errs

    step = runner.run(runner.pull_request(suite(shop, refund={"result": "paid"})), env=shop.env)

    assert (step.code, step.kinds) == (code, {"tea": kind}), step.log
    assert step.results["controls"]
    assert "`refund`, which no case calls or forbids" in runner.comment


LET_RUN = {"run": True}
MOCKED = {"result": "real"}
PAY = {"input": "lookup refund", "ground_truth": "real real"}


@pytest.fixture
def model_agent():
    tools = [{"name": name, "function": f"agent:{name}"} for name in ("refund", "lookup")]
    with ModelServer(calling) as server:
        yield {"type": "openai", "model": "m", "base_url": server.base_url, "tools": tools}


def run_on_both_sides(runner, tmp_path, before, after):
    """Returns the step, and the tools that really ran on either side."""

    def files(keys):
        keys = {"test_cases": [case("lookup", name="look"), case(PAY)], **keys}
        return {"turngate.yaml": json.dumps(keys), "agent.py": SHOP}

    runner.push(files(before))
    log = tmp_path / "real.log"
    log.touch()
    event = runner.pull_request(files(after) | {"notes.txt": ""})
    step = runner.run(event, env={"REAL_CALLS": str(log)}, baseline_fallback="run")
    return step, log.read_text().split()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"mocks": {"refund": MOCKED}}),
        ({}, {"mocks": {"refund": MOCKED, "new_tool": MOCKED}}),
        ({"mocks": {"refund": LET_RUN}}, {"mocks": {"ref*": MOCKED}}),
        (
            {"mocks": {"refund": [MOCKED | {"args": {"order": "A"}}, LET_RUN]}},
            {"mocks": {"refund": MOCKED}},
        ),
        ({}, {"test_cases": [case("lookup", PAY | {"mocks": {"refund": MOCKED}})]}),
        ({}, {"test_cases": [case(PAY, name="renamed", mocks={"refund": MOCKED})]}),
        ({}, {"test_cases": [case("lookup", name="look")], "mocks": {"refund": MOCKED}}),
        (
            {"mocks": {"*": LET_RUN}},
            {"test_cases": [case("lookup")], "mocks": {"lookup": LET_RUN}, "unmocked": "fail"},
        ),
    ],
    ids=["new", "stray", "pattern", "in part", "moved turn", "renamed", "removed", "refused"],
)
def test_the_fallback_runs_no_tool_that_the_change_mocks(
    runner, tmp_path, model_agent, before, after
):
    agent = model_agent | {"tools": [*model_agent["tools"], {"name": "new_tool"}]}
    before, after = {"agent": model_agent} | before, {"agent": agent} | after

    step, really_ran = run_on_both_sides(runner, tmp_path, before, after)

    assert set(really_ran) == {"lookup"}, step.log
    assert (step.result, step.diff["baseline"]["source"]) == ((0, "pass"), "rerun"), step.log


def test_the_fallback_keeps_to_the_turns_and_times_of_an_unchanged_mock(
    runner, tmp_path, model_agent
):
    once = {"refund": [{"error": "busy", "times": 1}, LET_RUN]}
    cases = [case("refund", {"input": "refund refund", "mocks": once})]
    keys = {"agent": model_agent, "test_cases": cases}

    step, really_ran = run_on_both_sides(runner, tmp_path, keys, keys)

    assert (step.code, really_ran) == (0, ["refund"] * 4), step.log


def test_the_fallback_does_not_run_a_base_that_may_not_ask_for_a_new_mock(runner, tmp_path):
    agent = {"type": "python", "callable": "agent:reply"}
    before, after = ({"agent": agent, "mocks": {name: MOCKED}} for name in ("lookup", "*"))

    step, really_ran = run_on_both_sides(runner, tmp_path, before, after)

    assert (step.result, really_ran) == ((0, "no_baseline"), []), step.log
    assert "may not ask `mock_url`" in runner.comment
