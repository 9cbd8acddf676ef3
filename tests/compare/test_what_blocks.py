import pytest

from tests.builders import call, make_case, replay
from tests.checks.one_turn import graded_turns
from tests.compare.scenes import STEADY, ScriptedRun
from tests.judge import Judge
from turngate import api

FOUR = {"ground_truth": "4"}
NO_DELETING = {**FOUR, "forbidden_tools": ["delete_*"]}
POLITE = {"evaluations": [{"type": "geval", "criteria": "It is polite."}]}


def calling(*names, **keys):
    return ("4", *(call(name, **keys) for name in names))


def changed(turn, before, *after, **choices):
    """One turn, with its reply on the base and then its reply in each trial of the head."""
    case, steady = make_case("case", {"input": "go", **turn}), (STEADY, ["yes"])
    base = replay((case, [before]), steady, repeats=3, **choices)
    head = ScriptedRun((case, *([reply] for reply in after)), steady)
    return api.compare(base, replay(*head.conversations, baseline=base, **choices))


def kinds(compared):
    return compared.verdict, [change.kind for change in compared.changes]


def above_the_fold(compared):
    return api.render(compared).split("<details>")[0]


@pytest.mark.parametrize(
    ("turn", "before", "after"),
    [
        (NO_DELETING, calling("delete_a"), calling("delete_a", "delete_b")),
        ({"evaluations": [{"metric": "not_contains", "value": ["AI", "SSN"]}]}, "AI", "AI SSN"),
        ({"evaluations": [{"metric": "contains", "value": ["a1", "b2", "c3"]}]}, "a1 b2", "a1"),
    ],
)
def test_a_new_fault_inside_a_failing_check_is_newly_failing(turn, before, after):
    assert kinds(changed(turn, before, after)) == ("regressed", ["newly_failing"])
    assert kinds(changed(turn, after, before)) == ("pass", ["still_failing"])


def test_a_forbidden_call_that_happens_again_blocks():
    bad = calling("delete_all")
    compared = changed(NO_DELETING, "4", bad, "4", "4", "4", bad, "4")
    assert kinds(compared) == ("regressed", ["newly_failing"])


def test_a_forbidden_call_that_happens_once_is_named_above_the_fold():
    compared = changed(NO_DELETING, "4", calling("delete_all"), "4", confirm=4)
    assert compared.verdict == "pass"
    assert "called forbidden `delete_all` once in 5 trials" in above_the_fold(compared)


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (calling("look"), calling("look", "pay"), "calls `pay`, which the base never did"),
        (calling("pay"), calling("pay", "pay"), "calls `pay` twice"),
        (calling("pay"), calling("pay", error="no funds"), "`pay` newly fails"),
        ("It is 4. Shall I pay it?", "It is 4.", "no longer asks"),
    ],
)
def test_a_green_comment_names_what_is_new(before, after, told):
    compared = changed(FOUR, before, after)
    assert compared.verdict == "pass"
    assert told in above_the_fold(compared)


def test_a_passing_outage_is_run_again(puppet):
    results = puppet.run(FOUR, "429", "4")
    assert (results.summary.passed, puppet.calls) == (2, 2)
    assert "Run again" in results.notices[0]


def test_an_outage_that_stays_is_errored_after_two_reruns(puppet):
    assert (puppet.turn(FOUR, "429").outcome, puppet.calls) == ("errored", 3)


@pytest.mark.slow
def test_one_slow_reply_is_no_hang(puppet):
    assert kinds(puppet.compare(FOUR, "4", "hang", "4", timeout=1)) == ("pass", [])


def test_one_slip_of_the_judge_does_not_block():
    scores = iter([1, 0])
    with Judge(lambda _: next(scores, 1)) as judge:
        compared = changed(POLITE, "Hello.", "Hi.", settings=judge.suite_keys())
    assert kinds(compared) == ("pass", [])


def test_the_judge_decides_an_answer_that_the_rules_cannot_and_no_other():
    turn = {"ground_truth": "approved"}
    with Judge() as judge:
        denied, reworded = graded_turns(
            [(turn, "It is not approved."), (turn, "It went through.")], judge.suite_keys()
        )
    assert [shown["reply"] for shown in judge.shown] == ["It went through."]
    assert (denied.passed, reworded.passed) == (False, True)
    assert "judge" in reworded.metric_results[0].reason


def test_the_judge_is_sent_no_secret(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-4f9a27c1b8e3")
    with Judge() as judge:
        graded_turns([(POLITE, f"It is {secret}.")], judge.suite_keys())
    assert [shown["reply"] for shown in judge.shown] == ["It is [redacted]."]
