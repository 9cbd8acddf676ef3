import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.internal_builders import call, make_case, make_transcript
from turngate.checks.case import grade_case
from turngate.checks.evidence import evidence_requests
from turngate.results.evidence import Evidence
from turngate.results.record import CaseResult
from turngate.results.transcript import Exchange, Fault, TokenUsage, TurnTranscript
from turngate.suite.models import Case

OUTAGE = Fault(kind="outage", message="HTTP 503")
CRASH = Fault(kind="crash", message="KeyError: 'year'")
CASH_FLOW = make_case(
    "cash-flow",
    ("What was net cash from operations in 2009?", "206588"),
    ("And in 2008?", "181001"),
    {
        "input": "What is the difference?",
        "ground_truth": "25587",
        "expected_tools": [{"name": "subtract"}],
    },
)


def grade(case, *replies):
    return grade_case(case, make_transcript(case, *replies))


def keys(turn):
    return [result.key for result in turn.metric_results]


def test_the_right_answer_with_the_right_tool_passes():
    reply = ("The difference is $25,587.", call("Math-subtract"))
    result = grade(CASH_FLOW, "206588", "181001", reply)
    assert (result.passed, result.tools_matched, result.errors) == (True, True, ())
    assert [turn.tools_matched for turn in result.turns] == [None, None, True]
    assert result.turns[2].tool_calls == ("Math-subtract",)


@pytest.mark.parametrize("wrong", ["25000", "-25587", "1255870"])
def test_a_wrong_answer_fails_its_turn_and_the_case(wrong):
    result = grade(CASH_FLOW, "206588", "181001", (wrong, call("subtract")))
    assert [turn.passed for turn in result.turns] == [True, True, False]
    assert (result.outcome, result.metric_results[0].reason) == ("failed", "fails on turn 3")


def test_a_call_in_another_turn_does_not_count_and_the_error_names_the_tool():
    result = grade(CASH_FLOW, "206588", ("181001", call("subtract")), "25587")
    assert (result.passed, result.tools_matched) == (False, False)
    assert "`subtract`" in result.turns[2].errors[0]
    assert result.errors == (f"turn 3: {result.turns[2].errors[0]}",)


def test_a_turns_metrics_replace_the_cases_and_an_empty_list_is_unset():
    case = make_case(
        "levels",
        {"input": "a", "ground_truth": "x", "evaluations": [{"metric": "equality"}]},
        {"input": "b", "ground_truth": "x", "evaluations": []},
        {"input": "c", "ground_truth": "x", "evaluations": [{"metric": "bleu", "enabled": False}]},
        evaluations=[{"metric": "answer"}, {"metric": "rouge"}],
    )
    result = grade(case, "x", "x", "x")
    assert list(map(keys, result.turns)) == [["equality"], ["answer", "rouge"], []]


def test_a_turn_with_no_ground_truth_runs_only_the_metrics_that_need_none():
    needing = [{"metric": name} for name in ("answer", "numeric", "equality", "bleu", "contains")]
    case = make_case(
        "open", {"input": "Hi"}, evaluations=[*needing, {"metric": "not_contains", "value": "x"}]
    )
    result = grade(case, "Hello")
    assert keys(result.turns[0]) == keys(result) == ["not_contains"]
    assert result.passed


def test_scores_roll_up_to_their_mean_and_one_failing_turn_fails_the_metric():
    turns = [(f"turn {n}", "a b c d e") for n in range(3)]
    rouge = {"metric": "rouge", "threshold": 0.5}
    case = make_case("mean", *turns, {"input": "Bye"}, evaluations=[rouge])
    result = grade(case, "a b c d x", "a b x x x", "a b c x x", "Bye")
    assert [turn.metric_results[0].score for turn in result.turns[:3]] == [0.8, 0.4, 0.6]
    (rolled,) = result.metric_results
    assert (rolled.score, rolled.threshold, rolled.passed) == (0.6, 0.5, False)


def test_a_metric_that_decided_nothing_rolls_up_to_null():
    case = make_case("null", ("a", "x"), ("b", "x"), evaluations=[{"metric": "rouge"}])
    result = grade(case, "x", "y")
    assert (result.metric_results[0].score, result.metric_results[0].passed) == (0.5, None)
    assert (result.passed, result.tools_matched, result.token_usage) == (True, None, None)


def test_tokens_are_summed_and_the_trial_is_marked():
    case = make_case("tokens", ("a", "1"), ("b", "1"))
    usage = {"token_usage": TokenUsage.of(3, 4)}
    transcript = tuple(held.model_copy(update=usage) for held in make_transcript(case, "1", "1"))
    result = grade_case(case, transcript, trial=4, confirming=True)
    assert (result.token_usage, result.trial, result.confirming) == (TokenUsage.of(6, 8), 4, True)


@pytest.mark.parametrize(("fault", "outcome"), [(OUTAGE, "errored"), (CRASH, "failed")])
def test_a_turn_with_no_reply_is_not_scored_and_later_ones_are_skipped(fault, outcome):
    result = grade(CASH_FLOW, "206588", fault)
    first, broken, skipped = result.turns
    assert (first.passed, broken.passed, skipped.passed) == (True, False, False)
    assert (broken.errors, broken.metric_results, broken.skipped) == ((fault.message,), (), False)
    assert (skipped.skipped, skipped.tools_matched, skipped.errors) == (True, None, ())
    assert broken.outcome == skipped.outcome == result.outcome == outcome


def test_a_forbidden_call_before_an_outage_still_fails_the_turn():
    turn = {"input": "Go", "action": {"tool": "draft"}, "forbidden_tools": ["send"]}
    sent = Exchange(input="Go", response="Sent.", tool_invocations=[call("send")])
    held = TurnTranscript(input="Go", exchanges=[sent], fault=OUTAGE)
    assert grade_case(make_case("cut", turn), (held,)).outcome == "failed"


def test_an_error_in_a_reply_fails_a_turn_whose_answer_is_right():
    reply = [Exchange(input="a", response="1", errors=["too many tool calls"])]
    (turn,) = grade(make_case("big", ("a", "1")), reply).turns
    assert (turn.outcome, turn.errors) == ("failed", ("too many tool calls",))


def test_a_refusal_is_graded_as_it_is_and_a_failing_check_says_that_it_was_one():
    case = make_case("stop", ("a", "1"), ("a", "2"))
    reply = [Exchange(input="a", response="1", stop_reason="refusal")]
    right, wrong = grade(case, reply, reply).turns
    assert (right.passed, right.diagnostics) == (True, {"stop_reason": "refusal"})
    assert "refused" in wrong.metric_results[0].reason


def test_an_agent_that_ran_out_of_steps_fails_a_turn_with_no_checks():
    reply = [Exchange(input="a", response="", stop_reason="step_limit")]
    assert grade(make_case("loop", {"input": "a"}), reply).outcome == "failed"


def test_an_action_turn_that_never_acted_fails_for_that_alone():
    turn = {
        "input": "Draft it.",
        "ground_truth": "drafted",
        "expected_tools": [{"name": "draft"}],
        "action": {"tool": "draft", "document": {"narrative": "Covers churn."}},
    }
    case = make_case("idle", turn)
    (result,) = grade(case, "Working on it.").turns
    assert (keys(result), result.outcome) == (["action_done"], "failed")
    assert (result.tools_matched, result.errors) == (None, ())
    assert evidence_requests(case, make_transcript(case, "Working on it.")) == ()


def test_an_action_turns_metrics_grade_its_last_reply():
    case = make_case("act", {"input": "Go", "ground_truth": "7", "action": {"tool": "draft"}})
    exchanges = [
        Exchange(input="Go", response="Shall I draft 3 pages?"),
        Exchange(input="Yes", response="It has 7 pages.", tool_invocations=[call("draft")]),
    ]
    (turn,) = grade(case, exchanges).turns
    assert (turn.passed, keys(turn)) == (True, ["action_done", "answer"])
    assert turn.exchanges[0].reply_kind == "confirmation"


def test_exchanges_are_stored_only_when_they_hold_more_than_the_turn():
    case = make_case("store", ("a", "1"), ("b", "1"))
    plain, rich = grade(case, "1", [Exchange(input="b", response="1", document={"a": 1})]).turns
    assert (len(plain.exchanges), len(rich.exchanges)) == (0, 1)


def test_metrics_of_one_name_get_labels_that_do_not_depend_on_their_order():
    metrics = [
        {"metric": "rouge"},
        {"metric": "rouge", "variant": "rouge1"},
        {"metric": "contains", "value": "a"},
        {"metric": "contains", "value": "z"},
    ]
    forward, backward = (
        grade(make_case("twice", ("q", "a b"), evaluations=order), "b a")
        for order in (metrics, metrics[::-1])
    )
    scores = {"rouge (rougeL)": 0.5, "rouge (rouge1)": 1, "contains (a)": 1, "contains (z)": 0}
    for result in (forward, backward):
        assert {metric.key: metric.score for metric in result.metric_results} == scores
    assert [m.metric_name for m in forward.metric_results] == ["rouge"] * 2 + ["contains"] * 2


def test_metrics_that_look_alike_are_numbered_and_none_takes_a_gates_name():
    metrics = [{"metric": "answer"}, {"metric": "answer"}, {"metric": "equality", "name": "asks"}]
    case = make_case(
        "same", {"input": "q", "ground_truth": "1", "asks": False}, evaluations=metrics
    )
    assert keys(grade(case, "1")) == ["asks", "answer", "answer #2", "asks #2"]


def test_a_transcript_of_another_length_is_refused():
    with pytest.raises(ValueError, match="3 turns, but its transcript has 0"):
        grade_case(CASH_FLOW, ())


METRICS = [
    {"metric": "answer"},
    {"metric": "rouge", "threshold": 0.5},
    {"metric": "contains", "value": "5"},
    {"metric": "groundedness"},
    {"type": "code", "grader": "graders:check"},
    {"type": "geval", "criteria": "Is polite."},
]
turns = st.fixed_dictionaries(
    {"input": st.sampled_from(["a", "b"])},
    optional={
        "ground_truth": st.sampled_from(["5", "five things"]),
        "evaluations": st.lists(st.sampled_from(METRICS), max_size=3),
        "expected_tools": st.just([{"name": "draft"}]),
        "forbidden_tools": st.just(["send"]),
        "asks": st.booleans(),
        "action": st.sampled_from(
            [{"tool": "draft"}, {"tool": "draft", "document": {"narrative": "Covers churn."}}]
        ),
    },
)
CALLS = [
    call("draft", {"text": "Churn", 1: (2, 3.0)}),
    call("draft", error="no"),
    call("send", to=1),
]
exchanges = st.builds(
    Exchange,
    input=st.sampled_from(["a", "b"]),
    response=st.sampled_from(["", "5", "Which year?", "It is 6."]),
    tool_invocations=st.lists(st.sampled_from(CALLS), max_size=2),
    asks=st.sampled_from([None, None, True]),
    retrieval_context=st.sampled_from([(), (), ("a passage",)]),
    stop_reason=st.sampled_from([None, None, None, "truncated"]),
    errors=st.sampled_from([(), (), (), ("too long",)]),
)
replies = st.lists(exchanges, min_size=1, max_size=2)
verdicts = st.sampled_from(
    [{"score": 0.2}, {"score": 1.0, "details": {"n": 1}}, {"passed": True}, {"error": "down"}, None]
)


@given(st.lists(turns, min_size=1, max_size=3), st.data())
def test_a_stored_result_grades_again_to_itself(turns, data):
    case = make_case("any", *turns)
    drawn = [
        data.draw(st.one_of(replies, replies, st.sampled_from([OUTAGE, CRASH]))) for _ in turns
    ]
    transcript = make_transcript(case, *drawn)
    evidence = [
        Evidence(key=request.key, source="test", **verdict)
        for request in evidence_requests(case, transcript)
        if (verdict := data.draw(verdicts))
    ]
    written = grade_case(case, transcript, evidence=evidence).model_dump_json()

    stored = CaseResult.model_validate_json(written)
    stored_case = Case.model_validate_json(case.model_dump_json())
    assert grade_case(stored_case, stored.transcript(), evidence=stored.evidence()) == stored
    for turn in stored.turns:
        assert len(set(keys(turn))) == len(turn.metric_results)
        assert turn.passed == (
            not turn.errors
            and not turn.skipped
            and turn.tools_matched is not False
            and all(metric.passed is not False for metric in turn.metric_results)
        )
