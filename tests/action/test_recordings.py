"""Which of the action's runs reuse the base's model responses, and what the branch keeps."""

import json

import pytest

from tests.action.shop import PRICES, Shop
from tests.fakes.model_server import fail
from tests.fakes.repository import BASELINE_BRANCH, git

KEY = "the-teams-made-up-key"


@pytest.fixture
def shop(runner):
    with Shop() as shop:
        answer = shop.steps[0]
        refusal = fail(401, "Incorrect API key provided", code="invalid_api_key")
        shop.steps = [lambda got: answer(got) if KEY in got.headers["authorization"] else refusal]
        runner.store(suite(shop, "Answer."), env={"OPENAI_API_KEY": KEY})
        shop.requests.clear()
        yield shop


def suite(shop, instructions):
    prices = [{"args": {"item": item}, "result": price} for item, price in PRICES.items()]
    agent = {"type": "openai", "model": "big", "base_url": shop.base_url}
    agent |= {"api_key": "${OPENAI_API_KEY}", "instructions": instructions}
    return shop.suite(agent={**agent, "tools": [{"name": "price", "results": prices}]})


def test_a_fork_with_a_placeholder_key_gets_a_verdict_only_if_nothing_changed(runner, shop):
    env = {"OPENAI_API_KEY": "no-openai-key"}

    same = runner.run(runner.pull_request({"README.md": "Hello"}), env=env)

    assert (same.result, same.outputs["unchanged"], shop.requests) == ((0, "pass"), "2", [])
    assert "2 unchanged, 0 run live" in same.summary

    edited = runner.run(runner.pull_request(suite(shop, "Answer briefly.")), env=env)

    assert (edited.result, edited.outputs["unchanged"]) == ((3, "inconclusive"), "0")
    assert "other instructions in 2 conversations" in edited.summary


@pytest.mark.parametrize("how", ["push", "dispatch", "input"])
def test_a_push_a_dispatch_and_the_live_input_call_the_model(runner, shop, how):
    pull = runner.pull_request({"README.md": "Hello"})
    event = {"push": runner.merge, "dispatch": lambda: runner.dispatch("feature")}.get(how)

    step = runner.run(event() if event else pull, env={"OPENAI_API_KEY": KEY}, live=how == "input")

    assert (step.code, step.outputs["unchanged"], len(shop.requests)) == (0, "0", 4)


@pytest.mark.slow
def test_the_branch_keeps_the_newest_recordings_and_no_prompt(runner, repository, shop):
    pushes = [runner.store({"n": str(n)}, env={"OPENAI_API_KEY": KEY}) for n in range(6)]

    paths = git(repository.bare, "ls-tree", "-r", "--name-only", BASELINE_BRANCH).split()

    recorded = {path.split("/")[1].split(".")[0] for path in paths if "recordings" in path}
    assert recorded == set(pushes[1:])
    assert len(repository.stored()) == 7
    assert "Answer." not in json.dumps(repository.stored_results(repository.stored()[-1]))
