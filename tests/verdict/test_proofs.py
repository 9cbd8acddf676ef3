"""What the base commit's own agent decides, through the action."""

import itertools

import pytest

from tests.verdict.shop import NAMES, agent, suite

slow = pytest.mark.slow
EDITED = agent("'Be kind.'")


@pytest.fixture
def run(runner, model):
    runner.inputs.clear()
    runner.store({**suite(model), **agent()}, env=model.environment)

    def run(event, **env):
        model.take_count()
        return runner.run(event, env={**model.environment, **env})

    return run


@pytest.mark.slow
def test_a_proved_control_excuses_drift(run, runner, model):
    model.drift("a")
    step = run(runner.pull_request(EDITED))
    assert (step.result, step.kinds) == ((0, "pass"), {"a": "fails_on_base"}), step.log
    proofs = [trial for trial in step.results["controls"] if "replay" in trial]
    assert [(trial["passed"], trial["replay"]["complete"]) for trial in proofs] == [(True, True)]


@pytest.mark.slow
def test_a_broken_tool_blocks_on_replays_of_both_agents(run, runner, model):
    step = run(runner.pull_request(agent(slips="case == 'a'")))
    assert (step.result, step.kinds) == ((1, "regressed"), {"a": "newly_failing"}), step.log
    assert (model.take_count(), [t["passed"] for t in step.results["controls"]]) == (0, [True] * 5)


@slow
@pytest.mark.parametrize(
    ("shared", "reason"),
    [
        (agent("os.environ.get('SHARED', 'Be brief.')"), "recorded one in the instructions"),
        (agent(slips="case == 'a' and 'SHARED' in os.environ"), "does not pass on the baseline's"),
    ],
    ids=["a prompt", "a tool"],
)
def test_a_control_that_shares_the_break_is_not_proved(run, runner, model, shared, reason):
    run(runner.push(shared))
    model.is_wrong = lambda prompt: (prompt.instructions, prompt.said) == ("Guess.", "a")
    step = run(runner.pull_request({"notes.txt": ""}), SHARED="Guess.")
    assert (step.result, step.kinds) == ((3, "inconclusive"), {"a": "suspect"}), step.log
    assert reason in step.diff["changes"][0]["note"]
    assert "control.trust" in step.summary


@slow
def test_an_agent_that_is_not_observed_has_no_proof(run, runner, model):
    unobserved = {"type": "python", "callable": "agent:reply", "observe": False}
    run(runner.push(suite(model, agent=unobserved)))
    model.drift("a")
    step = run(runner.pull_request({"notes.txt": ""}))
    assert (step.result, step.kinds) == ((3, "inconclusive"), {"a": "suspect"}), step.log
    assert "no recording" in step.diff["changes"][0]["note"]


@slow
@pytest.mark.parametrize("drifted", [NAMES[:3], NAMES])
def test_drift_that_leaves_most_of_a_change_untested_is_inconclusive(run, runner, model, drifted):
    model.drift(*drifted)
    step = run(runner.pull_request(EDITED))
    assert (step.result, step.kinds) == (
        (3, "inconclusive"),
        dict.fromkeys(drifted, "fails_on_base"),
    )
    assert f"{len(drifted)} now mostly fail on the base too" in step.summary


@slow
def test_only_the_conversations_that_changed_could_have_tested_it(run, runner, model):
    model.drift("a")
    step = run(runner.pull_request(agent("'Be kind.' if case == 'a' else 'Be brief.'")))
    assert (step.result, step.kinds) == ((3, "inconclusive"), {"a": "fails_on_base"})


@slow
def test_drift_of_every_conversation_is_not_followed_to_the_end(run, runner, model):
    names = [f"case {number}" for number in range(30)]
    run(runner.push(suite(model, names)))
    model.drift(*names)
    step = run(runner.pull_request(EDITED))
    assert (step.result, step.outputs["fails-on-base"]) == ((3, "inconclusive"), "3"), step.log
    assert model.take_count() < 3 * len(names)


@slow
def test_a_bad_hour_on_the_base_branch_does_not_disarm_the_check(run, runner, model):
    model.drift(*NAMES)
    assert [run(runner.push()).code for _ in range(2)] == [1, 0]
    model.is_wrong = lambda prompt: (prompt.instructions, prompt.said) == ("Be kind.", "a")
    step = run(runner.pull_request(EDITED))
    assert (step.result, step.kinds["a"]) == ((1, "regressed"), "newly_failing"), step.log


@slow
def test_undoing_a_fix_that_is_not_stored_yet_is_not_unchanged(run, runner, model, repository):
    model.is_wrong = lambda prompt: (prompt.instructions, prompt.said) == ("Guess.", "a")
    run(runner.push(agent("'Guess.'")))
    repository.commit(agent())
    step = run(runner.pull_request(agent("'Guess.'")))
    assert (step.result, step.kinds) == ((1, "regressed"), {"a": "newly_failing"}), step.log


@slow
def test_a_control_does_not_excuse_what_an_earlier_turns_new_wording_broke(run, runner, model):
    def cases(opening):
        turns = [{"input": opening}, {"input": "Cost?", "ground_truth": "42"}]
        return suite(model, test_cases=[{"name": "order", "turns": turns}], control={"trust": True})

    run(runner.push({**cases("Order A17?"), **agent("messages[0]['content']")}))
    model.is_wrong = lambda prompt: "A17" not in prompt.instructions
    step = run(runner.pull_request(cases("My order?")))
    assert (step.result, step.results["controls"]) == ((1, "regressed"), []), step.log


@slow
def test_a_shared_break_is_suspect_even_where_history_is_too_unsteady(runner, model):
    calls = itertools.count()
    model.is_wrong = lambda prompt: prompt.said == "a" and next(calls) > 0
    runner.inputs.clear()
    shared = agent(slips="case == 'a' and 'SHARED' in os.environ")
    runner.store({**suite(model), **shared}, env=model.environment)
    step = runner.run(runner.pull_request({}), env={**model.environment, "SHARED": "1"})
    assert (step.result, step.kinds) == ((3, "inconclusive"), {"a": "suspect"}), step.log
