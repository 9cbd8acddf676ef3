"""Verdicts on conversations that were answered from a baseline file's recordings."""

import itertools
import json

import pytest

from tests.verdict.shop import NAMES, agent, suite


@pytest.fixture
def run(project, turngate, model):
    """Runs the files, against base.json if that exists. `diff` must give the same verdict."""

    def run(files, *flags, output="head.json", baseline="base.json"):
        for name, text in files.items():
            project.write(name, text)
        model.take_count()
        if not (project.folder / baseline).exists():
            return turngate("run", "-o", baseline, *flags, env=model.environment)
        given = "--baseline", baseline, "--diff-output", "diff.json", "-o", output
        done = turngate("run", *given, *flags, env=model.environment)
        again = turngate("diff", baseline, output, "--format", "json", "-o", "again.json")
        comparison = project.json("diff.json")
        assert (again.returncode, project.json("again.json")) == (done.returncode, comparison)
        return done.returncode, {c["case"]: c["kind"] for c in comparison["changes"]}

    return run


@pytest.mark.slow
def test_an_unchanged_conversation_is_neither_flaky_nor_fixed(run, model):
    calls = itertools.count()
    model.is_wrong = lambda p: p.said == "b" or (p.said == "a" and next(calls) > 0)
    run({**suite(model), **agent()}, "--repeats", "4")
    assert (run({}), model.take_count()) == ((0, {"b": "still_failing"}), 0)


@pytest.mark.slow
def test_nor_is_a_turn_of_it_that_asks_no_model(run, model):
    turns = [{"input": "a", "ground_truth": "42"}, {"input": "b", "ground_truth": "42"}]
    first = "if len(messages) > 1: return 'lost' if trial % 5 == 0 else '42'"
    failing = agent(first=first, slips="trial > 0")
    run({**suite(model, test_cases=[{"name": "a", "turns": turns}]), **failing}, "--repeats", "5")
    assert (run({}), model.take_count()) == ((0, {"a": "still_failing"}), 0)


@pytest.mark.slow
def test_code_that_mends_the_same_responses_is_a_fix(run, model):
    run({**suite(model), **agent(slips="case == 'a'")})
    assert (run(agent()), model.take_count()) == ((0, {"a": "fixed"}), 0)


@pytest.mark.slow
@pytest.mark.parametrize(("repeats", "trials"), [(1, 21), (5, 6)])
def test_failing_on_the_responses_that_passed_blocks_with_no_model_call(
    run, model, project, repeats, trials
):
    run({**suite(model), **agent()}, "--repeats", repeats)
    assert run(agent(slips="True")) == (1, dict.fromkeys(NAMES, "newly_failing"))
    assert model.take_count() == 0
    comparison = project.json("diff.json")
    assert f"in {trials} of {trials} replays" in comparison["changes"][0]["note"]
    assert comparison["notes"] == []


@pytest.mark.slow
def test_that_holds_however_unsteady_the_model_was(run, model):
    calls = itertools.count()
    model.is_wrong = lambda p: p.said == "a" and next(calls) > 0
    run({**suite(model), **agent()}, "--repeats", "5")
    assert run(agent(slips="case == 'a'")) == (1, {"a": "newly_failing"})
    assert run({}, "--confirm", "0") == (3, {"a": "suspect"})
    assert model.take_count() == 0


@pytest.mark.slow
def test_an_agent_with_randomness_of_its_own_is_judged_live(run, model):
    run({**suite(model), **agent()}, "--repeats", "5")
    assert run(agent(slips="case == 'a' and trial < 3")) == (0, {"a": "flaky"})
    assert model.take_count() > 0


@pytest.mark.slow
def test_an_edited_expectation_is_confirmed_live(run, model):
    run({**suite(model), **agent()}, "--repeats", "5")
    edited = suite(model)["turngate.yaml"].replace('"42"', '"43"', 1)
    assert run({"turngate.yaml": edited}) == (1, {"a": "edited"})
    assert model.take_count() > 0


@pytest.mark.slow
def test_a_break_is_named_against_results_that_were_themselves_reused(run, model):
    run({**suite(model), **agent()})
    run({}, output="reused.json")
    model.drift("a")
    assert run({}, "--live", baseline="reused.json") == (1, {"a": "newly_failing"})


@pytest.mark.slow
def test_reused_trials_are_no_history_and_cannot_be_ranked(run, model, project, turngate):
    run({**suite(model), **agent()}, "--repeats", "3")
    (project.folder / "main").mkdir()
    for number in range(3):
        run({}, output=f"main/{number}.json")
    first = project.json("base.json") | {"created_at": "2020-01-01T00:00:00Z"}
    project.write("main/first.json", json.dumps(first))
    model.drift("a")
    run({}, "--live", baseline="main")
    assert project.json("diff.json")["changes"][0]["base_rate"] == {"passes": 3, "trials": 3}

    ranked = turngate("compare", "base.json", "main/0.json")
    assert (ranked.returncode, "--live" in ranked.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("first", ["pass", "ask('Route it.', 'route')"], ids=["live", "mixed"])
def test_unchanged_conversations_do_not_dilute_a_decline(run, model, project, first):
    """Every changed case goes from passing half of its trials to failing the first two."""
    names = [f"{kind}{number}" for kind in "xy" for number in range(16)]
    seen = {name: itertools.count() for name in names}
    model.is_wrong = lambda p: p.said.startswith("x") and next(seen[p.said]) % 2 == 1
    run({**suite(model, names), **agent(first=first)}, "--repeats", "4")
    seen = {name: itertools.count() for name in names}
    model.is_wrong = lambda p: p.said.startswith("x") and next(seen[p.said]) < 2
    code, kinds = run(agent("'Edited.' if case[0] == 'x' else 'Be brief.'", first=first))
    rate = project.json("diff.json")["pass_rate"]
    assert (code, set(kinds.values())) == (1, {"flaky"})
    assert (rate["before"], rate["after"], rate["blocks"]) == (0.5, 0, True)


@pytest.mark.slow
def test_a_budget_is_checked_on_a_live_trial_of_what_was_partly_reused(run, model, project):
    route = "ask('Route it.', 'route')"
    run({**suite(model, comparison={"max_token_increase": 0.2}), **agent(first=route)})
    assert (run({}), project.json("diff.json")["notes"], model.take_count()) == ((0, {}), [], 0)
    assert run(agent(first=f"{route}; ask('Check it.', case)")) == (1, {})
    [cost] = project.json("diff.json")["costs"]
    assert (cost["before"], cost["after"]) == (30, 45)


@pytest.mark.slow
def test_a_response_to_an_earlier_time_of_the_same_day_blames_no_code(run, model, project):
    prompt = "'It is ' + __import__('datetime').datetime.now().isoformat()"
    # The agent rejects an answer that it was given before, as one would a time that has passed.
    is_stale = "answer in os.listdir('stale')"
    project.write("stale/.keep", "")
    files = {**suite(model, names=["a"]), **agent(prompt, slips=is_stale)}
    run(files, "--repeats", "5")
    project.write("stale/42", "")
    model.right = "It is 42."

    assert run({}) == (0, {})
