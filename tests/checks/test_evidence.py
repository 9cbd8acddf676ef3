import pytest

from tests.internal_builders import call, make_case, make_transcript
from turngate.checks.case import grade_case
from turngate.checks.evidence import evidence_requests
from turngate.results.evidence import Evidence
from turngate.results.transcript import Exchange, Fault

JUDGE = {"type": "geval", "name": "tone", "criteria": "Is polite."}
CODE = {"type": "code", "grader": "graders:check"}
FAITHFULNESS = {"type": "rag", "metric_type": "faithfulness"}


def one_turn(metric, reply="Hello", name="one", **turn):
    case = make_case(name, {"input": "Hi", **turn}, evaluations=[metric])
    return case, make_transcript(case, reply)


def answered(metric, **verdict):
    case, transcript = one_turn(metric)
    (request,) = evidence_requests(case, transcript)
    evidence = [Evidence(key=request.key, source="test", **verdict)]
    return grade_case(case, transcript, evidence=evidence).turns[0]


def key(*arguments, **turn):
    (request,) = evidence_requests(*one_turn(*arguments, **turn))
    return request.key


@pytest.mark.parametrize(
    ("metric", "kind", "lowest"),
    [(JUDGE, "geval", 0.7), (CODE, "code", 0.5), ({"metric": "fluency"}, "standard", 0.7)],
)
def test_a_score_passes_from_the_default_threshold_of_its_kind(metric, kind, lowest):
    (result,) = answered(metric, score=lowest, reason="Fine.").metric_results
    assert (result.kind, result.threshold, result.passed) == (kind, lowest, True)
    assert result.reason == "Fine."
    assert answered(metric, score=lowest - 0.01).outcome == "failed"
    assert answered({**metric, "threshold": 0.8}, score=0.7).outcome == "failed"


def test_strict_mode_passes_only_a_perfect_score():
    assert answered({**JUDGE, "strict_mode": True}, score=0.9).metric_results[0].score == 0


@pytest.mark.parametrize(
    ("threshold", "verdict", "passed"),
    [
        (None, {"passed": True}, True),
        (None, {"passed": False}, False),
        (None, {"passed": True, "score": 0.1}, True),
        (None, {"passed": False, "score": 0.9}, False),
        (0.5, {"passed": True, "score": 0.1}, False),
        (0.5, {"passed": False, "score": 0.9}, False),
    ],
)
def test_a_graders_decision_stands_unless_the_suites_threshold_is_missed(
    threshold, verdict, passed
):
    (result,) = answered({**CODE, "threshold": threshold}, **verdict).metric_results
    assert result.passed is passed
    assert result.threshold is None or passed == (result.score >= result.threshold)


def test_a_graders_details_and_its_evidence_are_kept_on_the_turn():
    turn = answered(CODE, score=1.0, details={"steps": 2})
    assert turn.grader_details == {"check": {"steps": 2}}
    assert [item.source for item in turn.evidence] == ["test"]


@pytest.mark.parametrize("verdict", [{"error": "HTTP 429"}, {}, {"score": 7.0}])
def test_a_judge_with_no_verdict_is_neither_a_pass_nor_a_failure(verdict):
    turn = answered(JUDGE, **verdict)
    (result,) = turn.metric_results
    assert (result.errored, result.score, result.passed) == (True, None, None)
    assert (turn.passed, turn.outcome) == (False, "errored")
    assert turn.errors[0].startswith("`tone` was not graded: ")


@pytest.mark.parametrize("metric", [JUDGE, CODE])
def test_missing_evidence_leaves_the_turn_ungraded(metric):
    assert grade_case(*one_turn(metric)).outcome == "errored"


def test_a_failure_outranks_a_judges_fault():
    case = make_case("both", ("Hi", "5"), evaluations=[{"metric": "answer"}, JUDGE])
    assert grade_case(case, make_transcript(case, "6")).outcome == "failed"


def test_a_graders_exception_fails_that_turn_only():
    case = make_case("two", {"input": "a"}, {"input": "b"}, evaluations=[CODE])
    transcript = make_transcript(case, "x", "y")
    first, second = evidence_requests(case, transcript)
    evidence = [
        Evidence(key=first.key, source="test", error="KeyError: 'total'"),
        Evidence(key=second.key, source="test", passed=True),
    ]
    result = grade_case(case, transcript, evidence=evidence)
    assert [turn.outcome for turn in result.turns] == ["failed", "passed"]
    assert "KeyError: 'total'" in result.turns[0].errors[0]


def test_a_request_shows_the_conversation_so_far_and_none_is_made_without_a_reply():
    case = make_case("talk", *({"input": text} for text in "abcd"), evaluations=[JUDGE])
    transcript = make_transcript(case, "1", ("2", call("look")), Fault(kind="crash", message="x"))
    first, second = evidence_requests(case, transcript)
    assert (first.history, second.turn_index) == ((), 1)
    assert [(past.input, past.response) for past in second.history] == [("a", "1")]
    assert (second.input, second.response, second.tool_invocations) == ("b", "2", (call("look"),))


def test_a_key_changes_with_anything_that_the_judge_is_shown():
    keys = [
        key(JUDGE),
        key(JUDGE, "Goodbye"),
        key(JUDGE, ("Hello", call("look"))),
        key(JUDGE, ("Hello", call("look", result=1))),
        key(JUDGE, input="Hey"),
        key(JUDGE, ground_truth="Hello"),
        key(JUDGE, retrieval_context=["a passage"]),
        key({**JUDGE, "criteria": "Is brief."}),
        key({"metric": "fluency"}),
        key({"metric": "coherence"}),
    ]
    assert len(set(keys)) == len(keys)


def test_a_key_changes_with_an_earlier_turn():
    case = make_case("talk", {"input": "a"}, {"input": "b", "evaluations": [JUDGE]})
    one, other = (evidence_requests(case, make_transcript(case, r, "same")) for r in "xy")
    assert one[0].key != other[0].key


def test_a_verdict_outlives_a_new_threshold_and_a_renamed_case():
    assert key(JUDGE) == key({**JUDGE, "threshold": 0.9}, name="renamed")


def test_a_graders_key_changes_with_what_only_graders_see():
    assert len({key(CODE), key(CODE, name="renamed"), key(CODE, turn_config={"n": 1})}) == 3


def test_one_question_is_asked_once_for_two_thresholds():
    case = make_case("twice", {"input": "a"}, evaluations=[JUDGE, {**JUDGE, "threshold": 0.9}])
    assert len(evidence_requests(case, make_transcript(case, "x"))) == 1


def test_a_judge_sees_only_the_field_at_response_path():
    metric = {**JUDGE, "response_path": "text"}
    assert evidence_requests(*one_turn(metric, '{"text": "Hi"}'))[0].response == "Hi"
    assert evidence_requests(*one_turn(metric, "not JSON")) == ()
    assert grade_case(*one_turn(metric, "not JSON")).outcome == "failed"


@pytest.mark.parametrize(
    "metric",
    [
        {"type": "rag", "metric_type": "contextual_recall"},
        {"type": "rag", "metric_type": "contextual_precision"},
        {**JUDGE, "evaluation_params": ["expected_output"]},
    ],
)
def test_a_judge_that_needs_a_ground_truth_is_not_asked_without_one(metric):
    context = {"retrieval_context": ["a passage"]}
    assert grade_case(*one_turn(metric, **context)).metric_results == ()
    assert evidence_requests(*one_turn(metric, **context)) == ()
    assert len(evidence_requests(*one_turn(metric, ground_truth="x", **context))) == 1


@pytest.mark.parametrize(
    "metric",
    [FAITHFULNESS, {"metric": "groundedness"}, {**JUDGE, "evaluation_params": ["context"]}],
)
def test_an_agent_that_retrieved_nothing_fails_a_check_on_its_context(metric):
    held = one_turn(metric, ("Hello", call("search", error="index is gone")))
    (turn,) = grade_case(*held).turns
    assert (turn.outcome, evidence_requests(*held)) == ("failed", ())
    assert turn.metric_results[0].reason.startswith("no retrieval context")


def test_the_context_is_the_passages_given_and_reported_or_else_the_tools_results():
    search = call("search", result={"hit": "é"})
    reply = [Exchange(input="Hi", response="x", retrieval_context=["b"], tool_invocations=[search])]
    (request,) = evidence_requests(*one_turn(FAITHFULNESS, reply, retrieval_context=["a"]))
    assert request.retrieval_context == ("a", "b")
    (request,) = evidence_requests(*one_turn(FAITHFULNESS, ("x", search)))
    assert request.retrieval_context == ('{"hit": "é"}',)


def test_a_narrative_is_judged_on_the_document_and_not_on_the_reply():
    action = {"tool": "draft", "document": {"narrative": "Explains the churn."}}
    case = make_case("doc", {"input": "Write it up.", "action": action})
    drafted = Exchange(
        input="Write it up.",
        response="Here you are.",
        tool_invocations=[call("draft")],
        document={"text": "Churn rose with prices."},
    )
    transcript = make_transcript(case, [drafted])
    (request,) = evidence_requests(case, transcript)
    assert "Explains the churn." in request.metric.criteria
    assert "Churn rose with prices." in request.response
    evidence = [Evidence(key=request.key, source="test", score=0.1)]
    result = grade_case(case, transcript, evidence=evidence).metric_results[-1]
    assert (result.metric_name, result.kind, result.passed) == ("narrative", "geval", False)
