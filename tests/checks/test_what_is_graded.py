import pytest

from tests.builders import call, exchange
from tests.checks.one_turn import graded_turns
from turngate import api


def graded(turn, reply):
    return graded_turns([(turn, reply)])[0]


def checked(metric, **keys):
    return {"evaluations": [{"metric": metric, **keys}]}


def after(*interim, text):
    return exchange(text, call("look"), interim_messages=interim)


@pytest.mark.parametrize(
    ("turn", "reply", "passes"),
    [
        (checked("not_contains", value="ZX"), after("Code ZX.", text="Done."), False),
        (checked("contains", value="ZX"), after("Code ZX.", text="Done."), True),
        (checked("regex", pattern="ZX"), after("Code ZX.", text="Done."), True),
        ({**checked("equality"), "ground_truth": "4"}, after("One moment.", text="4"), True),
        ({"ground_truth": "4"}, after("The total is 4.", text="Logged."), True),
        ({"ground_truth": "4"}, after("The total is 4.", text="Sorry, it is 5."), False),
        (checked("contains", value="ZX"), "<think>ZX</think>No.", False),
        (checked("not_contains", value="ZX"), "<think>ZX</think>No.", True),
        ({**checked("numeric"), "ground_truth": "4"}, "<think>2 + 2</think>4", True),
    ],
)
def test_a_search_reads_all_that_the_user_saw_and_a_value_the_final_message(turn, reply, passes):
    assert graded(turn, reply).passed is passes


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (exchange("It is", stop_reason="truncated"), "cut off"),
        (exchange("It is", stop_reason="content_filter"), "filter"),
        (" ", "empty"),
        ("<think>Hmm.</think>", "empty"),
    ],
)
def test_a_reply_that_is_not_whole_fails_a_turn_whose_checks_it_meets(reply, error):
    turn = graded(checked("not_contains", value="ZX"), reply)
    assert turn.outcome == "failed"
    assert error in turn.errors[0]


def test_a_call_with_no_text_is_a_whole_reply():
    assert graded({"expected_tools": ["look"]}, ("", call("look"))).passed


FAILED_CALLS = [
    {"error": "no funds"},
    {"is_error": True, "result": "no funds"},
    {"errorText": "no funds"},
    {"result": {"isError": True, "content": []}},
    {"result": "Error: no funds"},
]


def test_a_failed_call_meets_an_expectation_only_where_the_suite_accepts_it(project):
    project.agent(f"""
    def reply(messages):
        keys = {FAILED_CALLS}[int(messages[-1]["content"])]
        return {{"text": "Done.", "tool_calls": [{{"name": "pay", "args": {{}}, **keys}}]}}
    """)
    turns = [
        {"input": str(number), "expected_tools": [entry]}
        for entry in ("pay", {"name": "pay", "successful": False})
        for number in range(5)
    ]
    [trial] = api.run(project.suite({"turns": turns})).results
    assert [turn.tools_matched for turn in trial.turns] == [False] * 5 + [True] * 5


def test_finding_a_rejected_record_is_no_error():
    found = ("Done.", call("pay", result={"order": 7, "status": "rejected"}))
    assert graded({"expected_tools": ["pay"]}, found).passed


@pytest.mark.parametrize(
    ("expected", "called", "passes"),
    [
        ("subtract", "Math-subtract", True),
        ("Order", "getOrder", True),
        ("lock_account", "unlock_account", False),
    ],
)
def test_a_name_matches_from_the_start_of_a_word(expected, called, passes):
    assert graded({"expected_tools": [expected]}, ("Done.", call(called))).passed is passes
