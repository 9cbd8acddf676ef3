"""A recording that is replayed on a later day than it was made."""

import json

import pytest

from tests.verdict.shop import Provider, agent, suite


@pytest.mark.slow
def test_a_failure_on_an_earlier_days_responses_is_not_counted(project, turngate):
    prompt = "__import__('time').strftime('Today is %Y-%m-%d.')"
    # As a tool would, the agent turns down an answer that was worked out for another day.
    files = agent(prompt, slips="answer != os.environ['RIGHT_TODAY']")
    with Provider() as model:
        for name, text in {**suite(model, ["a"]), **files}.items():
            project.write(name, text)
        turngate("run", "-o", "base.json", env={**model.environment, "RIGHT_TODAY": "42"})
        base = project.json("base.json")
        assert base["recordings"][0]["day"]
        base["recordings"][0]["day"] = "2020-01-01"
        project.write("base.json", json.dumps(base))
        model.rule = lambda prompt: "42.0"

        env = {**model.environment, "RIGHT_TODAY": "42.0"}
        done = turngate("run", "--baseline", "base.json", "--fail-on", "failure", env=env)

    assert project.json()["results"][0]["replay"]["unchanged"]
    assert (done.returncode, "1 of 1 conversation passes" in done.stdout) == (0, True), done.stdout
    assert "flaky" not in done.stdout
