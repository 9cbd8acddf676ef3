import json

import pytest

from tests.fakes.model_server import ModelServer
from turngate import api

FOUR = {"ground_truth": "4"}
NO_DELETING = {**FOUR, "forbidden_tools": ["delete_*"]}


def calling(*names, text="4", **keys):
    return {"text": text, "tool_calls": [{"name": name, "args": {}, **keys} for name in names]}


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
def test_a_new_fault_inside_a_failing_check_is_newly_failing(puppet, turn, before, after):
    assert kinds(puppet.compare(turn, before, after)) == ("regressed", ["newly_failing"])
    assert kinds(puppet.compare(turn, after, before)) == ("pass", ["still_failing"])


def test_a_forbidden_call_that_happens_again_blocks(puppet):
    bad = calling("delete_all")
    compared = puppet.compare(NO_DELETING, "4", bad, "4", "4", "4", bad, "4")
    assert kinds(compared) == ("regressed", ["newly_failing"])


def test_a_forbidden_call_that_happens_once_is_named_above_the_fold(puppet):
    compared = puppet.compare(NO_DELETING, "4", calling("delete_all"), "4", confirm=4)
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
def test_a_green_comment_names_what_is_new(puppet, before, after, told):
    compared = puppet.compare(FOUR, before, after)
    assert compared.verdict == "pass"
    assert told in above_the_fold(compared)


def test_an_edited_grader_that_fails_both_sides_blocks(puppet):
    turn = {"evaluations": [{"type": "code", "grader": "checks:total"}]}
    puppet.project.write("checks.py", "def total(turn): return turn.agent_response == '4'")
    base = puppet.run(turn, "4", repeats=3)
    puppet.project.write("checks.py", "def total(turn): return turn.agent_response == 'four'")

    compared = api.compare(base, puppet.run(turn, "5", baseline=base))

    assert kinds(compared) == ("regressed", ["edited"])


def test_a_passing_outage_is_run_again(puppet):
    results = puppet.run(FOUR, "429", "4")
    assert (results.summary.passed, puppet.calls) == (2, 2)
    assert "Run again" in results.notices[0]


def test_an_outage_that_stays_is_errored_after_two_reruns(puppet):
    assert (puppet.turn(FOUR, "429").outcome, puppet.calls) == ("errored", 3)


def test_one_slow_reply_is_no_hang(puppet):
    assert kinds(puppet.compare(FOUR, "4", "hang", "4", timeout=2)) == ("pass", [])


def judged_by(server):
    judge = {"type": "openai", "model": "m", "base_url": server.base_url, "max_retries": 0}
    return {"judge": judge}


POLITE = {"evaluations": [{"type": "geval", "criteria": "It is polite."}]}


def verdicts(*scores):
    """The judge's answers in order, and then the last one for ever."""
    left = list(scores)
    return lambda _: json.dumps({"reason": "So.", "score": left.pop(0) if left[1:] else left[0]})


def test_one_slip_of_the_judge_does_not_block(puppet):
    with ModelServer(verdicts(1, 0, 1)) as server:
        compared = puppet.compare(POLITE, "Hello.", "Hi.", suite=judged_by(server))
    assert kinds(compared) == ("pass", [])


def test_a_slip_of_the_judge_on_the_base_does_not_excuse_a_break(puppet):
    def slipping_once(received):
        is_good = len(server.requests) > 1 and "Get lost" not in str(received.json)
        return json.dumps({"score": int(is_good)})

    with ModelServer(slipping_once) as server:
        suite = judged_by(server)
        base = puppet.run(POLITE, "Hello.", suite=suite)
        assert base.summary.failed == 1
        head = puppet.run(POLITE, "Get lost.", suite=suite, baseline=base)
    assert kinds(api.compare(base, head)) == ("regressed", ["newly_failing"])


def test_the_judge_decides_an_answer_that_the_rules_cannot_and_no_other(puppet):
    with ModelServer(verdicts(1)) as server:
        suite = judged_by(server)
        denied = puppet.turn({"ground_truth": "approved"}, "It is not approved.", suite=suite)
        assert (denied.passed, server.requests) == (False, [])
        reworded = puppet.turn({"ground_truth": "approved"}, "It went through.", suite=suite)
    assert reworded.passed
    assert "judge" in reworded.metric_results[0].reason


def test_the_judge_is_sent_no_secret(puppet, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-4f9a27c1b8e3")
    with ModelServer(verdicts(1)) as server:
        puppet.run(POLITE, f"It is {secret}.", suite=judged_by(server))
    [request] = server.requests
    assert "It is [redacted]." in str(request.json)
