"""Each recipe passes its framework's context. `make test-frameworks` runs this."""

import json
import os

import pytest

from tests.fakes.model_server import Say
from tests.fakes.rule_model import RuleModel
from tests.heavy.test_frameworks import RECIPES, environment

pytestmark = pytest.mark.heavy


def asks_for_the_currency(prompt):
    return f"It is {prompt.results[0]}." if prompt.results else Say(calls=[("currency", {})])


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_tool_reads_the_cases_user_context_in_every_turn(recipe, turngate, project, tmp_path):
    turns = [{"input": "Which currency?", "expected_tools": ["currency"]}] * 2
    project.suite(
        {"name": "default", "turns": turns},
        {"name": "euro", "user_context": {"currency": "EUR"}, "turns": turns},
        agent={"type": "python", "callable": f"{recipe}:reply"},
    )
    flags = ["--python", os.environ["TURNGATE_FRAMEWORKS_PYTHON"], "-o", "results.json"]
    with RuleModel(asks_for_the_currency) as model:
        run = turngate("run", *flags, env=environment(model))

    assert run.returncode == 0, run.stdout + run.stderr
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    said = [[turn["response"] for turn in each["turns"]] for each in results]
    assert said == [["It is USD."] * 2, ["It is EUR."] * 2]


def test_pydantic_ais_system_prompt_is_sent_after_a_given_history(turngate, project):
    project.agent(
        """
        from pydantic_ai_agent import agent, reply

        agent.system_prompt(lambda: "Be brief.")
        """
    )
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    turns = [{"input": "Are you there?"}] * 2
    fresh = {"name": "new", "turns": turns}
    project.suite(fresh, fresh | {"name": "old", "history": history})
    flags = ["--python", os.environ["TURNGATE_FRAMEWORKS_PYTHON"]]
    with RuleModel(lambda _: "Yes.") as model:
        run = turngate("run", *flags, env=environment(model))

    assert run.returncode == 0, run.stdout + run.stderr
    sent = [[each["content"] for each in request.json["messages"]] for request in model.requests]
    assert [(texts[0], texts.count("Be brief.")) for texts in sent] == [("Be brief.", 1)] * 4
