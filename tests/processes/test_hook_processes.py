"""Where a suite's hooks and its Python simulator run, and what they are given."""

import sys

import pytest

from tests.project import saying
from turngate import api

HOOKS = {"setup": "shop:reset", "state": "shop:snapshot", "teardown": "shop:close"}
SHOP = """
    import os, sqlite3

    orders = sqlite3.connect(":memory:")
    orders.row_factory = sqlite3.Row

    async def reset(conversation):
        orders.executescript("drop table if exists orders; create table orders (name)")
        conversation["state"]["owner"] = conversation["case"]
        return orders

    def snapshot(conversation):
        rows = orders.execute("select * from orders").fetchall()
        return {"orders": rows, "shop": os.environ.get("SHOP"), **conversation["state"]}

    def close(conversation):
        with open("closed.log", "a") as log:
            print(conversation["case"], file=log)

    def reply(messages, conversation):
        if conversation["case"] == "dies":
            os._exit(1)
        orders.execute("insert into orders values (?)", [conversation["state"]["owner"]])
        return "Ordered."

    def pytest_style(conversation):
        yield

    def without_parameter():
        pass
"""
SHOP_AGENT = {"type": "python", "callable": "shop:reply"}
PROGRAM = """for line in __import__("sys").stdin: print('{"text": "Ordered."}', flush=True)"""


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("shop.py", SHOP)
    return project


def expecting(name, **state):
    return {"name": name, "turns": [{"input": "a", "expected_state": {"owner": name, **state}}]}


def test_they_share_a_python_agents_memory_and_teardown_outlives_its_process(shop):
    cases = [expecting(name, orders=[{"name": name}]) for name in ("a", "dies", "b", "c")]
    run = api.run(shop.suite(*cases, agent=SHOP_AGENT, hooks=HOOKS), concurrency=2)
    assert [result.passed for result in run.results] == [True, False, True, True]
    assert sorted((shop.folder / "closed.log").read_text().split()) == ["a", "b", "c", "dies"]


def test_for_another_agent_a_conversation_keeps_one_worker_with_the_agents_variables(shop):
    agent = {"type": "command", "command": [sys.executable, "-Sc", PROGRAM], "env": {"SHOP": "x"}}
    cases = [expecting(name, shop="x") for name in "abcd"]
    run = api.run(shop.suite(*cases, agent=agent, hooks=HOOKS), concurrency=2)
    assert [result.passed for result in run.results] == [True] * 4


@pytest.mark.parametrize(
    ("function", "cause"),
    [("pytest_style", "it is a generator"), ("without_parameter", "must take one parameter")],
)
def test_a_hook_that_would_not_run_is_refused_before_the_first_request(shop, function, cause):
    with pytest.raises(api.UsageError, match=cause):
        api.run(shop.suite(saying("a", ("1", "1")), hooks={"setup": f"shop:{function}"}))
    assert shop.calls() == []


def test_a_simulator_keeps_its_own_state_and_a_value_that_is_no_text_is_its_fault(shop):
    source = """
        def reply(messages, conversation):
            left = conversation["state"].setdefault("left", eval(conversation["goal"]))
            return left.pop(0)
    """
    shop.write("user.py", source)
    goals = [["one", "two", None], ["one", {"text": "two"}]]
    cases = [{"name": str(len(g)), "turns": [{"goal": {"user": repr(g)}}]} for g in goals]
    run = api.run(shop.suite(*cases, simulator={"type": "python", "callable": "user:reply"}))

    done, broken = (result.turns[0] for result in run.results)
    assert [exchange.input for exchange in done.exchanges] == ["one", "two"]
    assert broken.outcome == "errored"
    assert broken.fault.message.startswith('the simulator "user:reply" failed: returned a value')
