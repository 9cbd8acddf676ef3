"""A turn that still passes now and then, against a record too short or imperfect to prove it."""

from collections import Counter

import pytest

from tests.compare.scenes import ScriptedRun, compare, counts, kinds, task
from tests.verdict.shop import agent, suite

slow = pytest.mark.slow


def passing_one_in_five(first_pass):
    trials = (["done" if number % 5 == first_pass else "no"] for number in range(21))
    return ScriptedRun((task("a"), *trials), (task("b"), ["done"]))


@pytest.mark.parametrize(
    ("record", "first_pass"), [((5, 5), 1), ((5, 5), 2), ((9, 10), 2), ((9, 10), 4)]
)
def test_a_steep_fall_with_no_control_is_in_doubt(record, first_pass):
    comparison = passing_one_in_five(first_pass).against(counts(a=record, b=(5, 5)))
    assert (comparison.verdict, kinds(comparison)) == ("inconclusive", [("a", 0, "suspect")])
    assert "Control trials" in comparison.changes[0].note


@pytest.mark.parametrize("first_pass", [1, 2, 4])
def test_a_steep_fall_from_a_reliable_record_needs_no_control(first_pass):
    comparison = passing_one_in_five(first_pass).against(counts(a=(10, 10), b=(10, 10)))
    assert kinds(comparison) == [("a", 0, "newly_failing")]


def test_the_same_fall_among_many_unsteady_turns_may_be_luck():
    rest = {f"t{number}": (3, 5) for number in range(20)}
    assert compare(counts(a=(5, 5), **rest), counts(a=(2, 10), **rest)).verdict == "pass"


@slow
@pytest.mark.parametrize("first_pass", [1, 2])
def test_a_control_convicts_a_fall_that_one_baseline_cannot(runner, model, first_pass):
    runner.inputs.clear()
    runner.store({**suite(model), **agent()}, env=model.environment)
    head = agent("'Be kind.'", f"case == 'a' and trial % 5 != {first_pass}")
    step = runner.run(runner.pull_request(head), env=model.environment)
    assert (step.code, step.kinds) == (1, {"a": "newly_failing"}), step.log
    assert len(step.results["controls"]) < 20


@slow
@pytest.mark.parametrize(("shared", "code", "kind"), [("", 0, "flaky"), ("yes", 3, "suspect")])
def test_only_a_proved_control_excuses_a_likely_fall(runner, model, shared, code, kind):
    # Both agents slip alike. With `SHARED`, the control also sends other requests than recorded.
    runner.inputs.clear()
    prompt = "'Be brief.' + os.environ.get('SHARED', '') * (case == 'a')"
    runner.store({**suite(model), **agent(prompt)}, env=model.environment)
    seen = Counter()

    def is_wrong(asked):
        seen[asked.instructions, asked.said] += 1
        return asked.said == "a" and seen[asked.instructions, "a"] % 5 != 2

    model.is_wrong = is_wrong
    env = {**model.environment, "SHARED": shared}
    step = runner.run(runner.pull_request(agent("'Be kind.'")), env=env)
    assert (step.code, step.kinds) == (code, {"a": kind}), step.log
    assert step.results["controls"]
