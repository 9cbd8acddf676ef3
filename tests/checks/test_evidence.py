"""What judges and code graders are asked, and what becomes of their answers."""

import pytest

from tests.builders import call, exchange, fault, make_case, replay, write_replay
from tests.checks.one_turn import graded_turns
from tests.fakes.model_server import fail
from tests.judge import Judge
from turngate import api

JUDGE = {"type": "geval", "name": "tone", "criteria": "Is polite."}
CODE = {"type": "code", "grader": "graders:check"}
FAITHFULNESS = {"type": "rag", "metric_type": "faithfulness"}
# The reply is the grader's own answer, in JSON.
GRADER = """
import json

def check(turn):
    return json.loads(turn.agent_response)
"""


def judged(metric, reply="Hello", verdict=1, **turn):
    """The turn's result, and all that the judge was shown."""
    with Judge(lambda _: verdict) as judge:
        [result] = graded_turns([({"evaluations": [metric], **turn}, reply)], judge.suite_keys())
    return result, judge.shown


def outcome(metric, score):
    return judged(metric, verdict=score)[0].outcome


def coded(folder, *conversations):
    (folder / "graders.py").write_text(GRADER)
    return api.run(write_replay(folder, *conversations), concurrency=1).results


def coded_turns(folder, rows):
    """One turn's result for each (threshold, the grader's answer)."""
    turns = [{"input": "Hi", "evaluations": [{**CODE, "threshold": row[0]}]} for row in rows]
    return coded(folder, (make_case("coded", *turns), [row[1] for row in rows]))[0].turns


@pytest.mark.parametrize(
    ("metric", "kind"), [(JUDGE, "geval"), ({"metric": "fluency"}, "standard")]
)
def test_a_judges_score_passes_from_the_default_threshold(metric, kind):
    (result,) = judged(metric, verdict={"score": 0.7, "reason": "Fine."})[0].metric_results
    assert (result.kind, result.threshold, result.passed) == (kind, 0.7, True)
    assert result.reason == "Fine."
    assert outcome(metric, 0.69) == outcome({**metric, "threshold": 0.8}, 0.7) == "failed"


def test_a_graders_score_passes_from_the_default_threshold_and_its_details_are_kept(tmp_path):
    fine = '{"score": 0.5, "reason": "Fine.", "details": {"steps": 2}}'
    turn, *low = coded_turns(tmp_path, [(None, fine), (None, "0.49"), (0.8, "0.7")])
    (result,) = turn.metric_results
    assert (result.kind, result.threshold, result.passed) == ("code", 0.5, True)
    assert result.reason == "Fine."
    assert turn.grader_details == {"check": {"steps": 2}}
    assert [item.score for item in turn.evidence] == [0.5]
    assert [each.outcome for each in low] == ["failed", "failed"]


def test_strict_mode_passes_only_a_perfect_score():
    assert judged({**JUDGE, "strict_mode": True}, verdict=0.9)[0].metric_results[0].score == 0


def test_a_graders_decision_stands_unless_the_suites_threshold_is_missed(tmp_path):
    rows = [
        (None, "true", True),
        (None, "false", False),
        (None, '{"passed": true, "score": 0.1}', True),
        (None, '{"passed": false, "score": 0.9}', False),
        (0.5, '{"passed": true, "score": 0.1}', False),
        (0.5, '{"passed": false, "score": 0.9}', False),
    ]
    results = [turn.metric_results[0] for turn in coded_turns(tmp_path, rows)]
    assert [result.passed for result in results] == [passed for *_, passed in rows]
    assert all(r.threshold is None or r.passed == (r.score >= r.threshold) for r in results)


@pytest.mark.parametrize("verdict", [fail(401), {}, {"score": 7.0}])
def test_a_judge_with_no_verdict_is_neither_a_pass_nor_a_failure(verdict):
    turn, _ = judged(JUDGE, verdict=verdict)
    (result,) = turn.metric_results
    assert (result.errored, result.score, result.passed) == (True, None, None)
    assert (turn.passed, turn.outcome) == (False, "errored")
    assert turn.errors[0].startswith("`tone` was not graded: ")


def test_a_failure_outranks_a_judges_fault():
    turn = {"ground_truth": "5", "evaluations": [{"metric": "answer"}, JUDGE]}
    with Judge(lambda _: fail(401)) as judge:
        assert graded_turns([(turn, "6")], judge.suite_keys())[0].outcome == "failed"


def test_a_graders_exception_fails_that_turn_only(tmp_path):
    first, second = coded_turns(tmp_path, [(None, "not JSON"), (None, "true")])
    assert (first.outcome, second.outcome) == ("failed", "passed")
    assert "JSONDecodeError" in first.errors[0]


def test_the_judge_is_shown_the_conversation_so_far_and_is_not_asked_without_a_reply():
    case = make_case("talk", *({"input": f"say {n}"} for n in "abcd"), evaluations=[JUDGE])
    replies = ["one", ("two", call("look")), fault("crash", "x")]
    with Judge() as judge:
        replay((case, replies), settings=judge.suite_keys())
    first, second = sorted(judge.shown, key=lambda shown: shown["reply"])
    assert not first.get("earlier_conversation")
    assert all(said in str(second["earlier_conversation"]) for said in ("say a", "one"))
    assert (second["user_message"], second["reply"]) == ("say b", "two")


def asking(name, metric=JUDGE, reply="Hello", **turn):
    return make_case(name, {"input": "Hi", **turn}, evaluations=[metric]), [reply]


def keys(results):
    """What the last turn's verdict is saved under, and so reused by."""
    return [trial.turns[-1].evidence[0].key for trial in results]


def judges_keys(*conversations):
    with Judge() as judge:
        return keys(replay(*conversations, settings=judge.suite_keys()).results)


def test_a_key_changes_with_anything_that_the_judge_is_shown():
    turns = {"input": "a"}, {"input": "b", "evaluations": [JUDGE]}
    found = judges_keys(
        asking("plain"),
        asking("reply", reply="Goodbye"),
        asking("call", reply=("Hello", call("look"))),
        asking("result", reply=("Hello", call("look", result=1))),
        asking("input", input="Hey"),
        asking("truth", ground_truth="Hello"),
        asking("passage", retrieval_context=["a passage"]),
        asking("criteria", {**JUDGE, "criteria": "Is brief."}),
        asking("fluency", {"metric": "fluency"}),
        asking("coherence", {"metric": "coherence"}),
        (make_case("earlier turn", *turns), ["x", "same"]),
        (make_case("another earlier turn", *turns), ["y", "same"]),
    )
    assert len(set(found)) == 12


def test_a_verdict_outlives_a_new_threshold_and_a_renamed_case():
    one, other = judges_keys(asking("one"), asking("renamed", {**JUDGE, "threshold": 0.9}))
    assert one == other


def test_a_graders_key_changes_with_what_only_graders_see(tmp_path):
    found = keys(coded(tmp_path, asking("one", CODE, "1"), asking("renamed", CODE, "1")))
    found += keys(coded(tmp_path, asking("one", CODE, "1", turn_config={"n": 1})))
    assert len(set(found)) == 3


def test_one_question_is_asked_once_for_two_thresholds():
    turn, shown = judged(JUDGE, verdict=0.8, evaluations=[JUDGE, {**JUDGE, "threshold": 0.9}])
    assert ([result.passed for result in turn.metric_results], len(shown)) == ([True, False], 1)


def test_a_judge_sees_only_the_field_at_response_path():
    turn = {"evaluations": [{**JUDGE, "response_path": "text"}]}
    with Judge() as judge:
        turns = graded_turns([(turn, '{"text": "Hi"}'), (turn, "not JSON")], judge.suite_keys())
    assert [shown["reply"] for shown in judge.shown] == ["Hi"]
    assert [turn.outcome for turn in turns] == ["passed", "failed"]


@pytest.mark.parametrize(
    "metric",
    [
        {"type": "rag", "metric_type": "contextual_recall"},
        {"type": "rag", "metric_type": "contextual_precision"},
        {**JUDGE, "evaluation_params": ["expected_output"]},
    ],
)
def test_a_judge_that_needs_a_ground_truth_is_not_asked_without_one(metric):
    turn = {"input": "Hi", "retrieval_context": ["a passage"]}
    case = make_case("one", turn, {**turn, "ground_truth": "x"}, evaluations=[metric])
    with Judge() as judge:
        [trial] = replay((case, ["Hello", "Hello"]), settings=judge.suite_keys()).results
    assert [len(turn.metric_results) for turn in trial.turns] == [0, 1]
    assert {shown["reference_answer"] for shown in judge.shown} == {"x"}


@pytest.mark.parametrize(
    "metric",
    [FAITHFULNESS, {"metric": "groundedness"}, {**JUDGE, "evaluation_params": ["context"]}],
)
def test_an_agent_that_retrieved_nothing_fails_a_check_on_its_context(metric):
    turn, shown = judged(metric, ("Hello", call("search", error="index is gone")))
    assert (turn.outcome, shown) == ("failed", [])
    assert turn.metric_results[0].reason.startswith("no retrieval context")


def test_the_context_is_the_passages_given_and_reported_or_else_the_tools_results():
    search, verdict = call("search", result={"hit": "é"}), {"items": [], "reason": "None."}

    def passages(reply, **turn):
        [shown] = judged(FAITHFULNESS, reply, verdict, **turn)[1]
        return [passage["text"] for passage in shown["passages"]]

    reporting = exchange("x", search, retrieval_context=["b"])
    assert passages(reporting, retrieval_context=["a"]) == ["a", "b"]
    assert passages(("x", search)) == ['{"hit": "é"}']
