import pytest

LOOK = {"name": "look", "args": {}}


def checked(metric, **keys):
    return {"evaluations": [{"metric": metric, **keys}]}


def after(*interim, text):
    return {"interim_messages": list(interim), "text": text, "tool_calls": [LOOK]}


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
def test_a_search_reads_all_that_the_user_saw_and_a_value_the_final_message(
    puppet, turn, reply, passes
):
    assert puppet.turn(turn, reply).passed is passes


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"text": "It is", "stop_reason": "truncated"}, "cut off"),
        ({"text": "It is", "stop_reason": "content_filter"}, "filter"),
        (" ", "empty"),
        ("<think>Hmm.</think>", "empty"),
    ],
)
def test_a_reply_that_is_not_whole_fails_a_turn_whose_checks_it_meets(puppet, reply, error):
    turn = puppet.turn(checked("not_contains", value="ZX"), reply)
    assert turn.outcome == "failed"
    assert error in turn.errors[0]


def test_a_call_with_no_text_is_a_whole_reply(puppet):
    assert puppet.turn({"expected_tools": ["look"]}, {"text": "", "tool_calls": [LOOK]}).passed


def calling(name="pay", **keys):
    return {"text": "Done.", "tool_calls": [{"name": name, "args": {}, **keys}]}


@pytest.mark.parametrize(
    "keys",
    [
        {"error": "no funds"},
        {"is_error": True, "result": "no funds"},
        {"errorText": "no funds"},
        {"result": {"isError": True, "content": []}},
        {"result": "Error: no funds"},
    ],
)
def test_a_failed_call_meets_an_expectation_only_where_the_suite_accepts_it(puppet, keys):
    assert not puppet.turn({"expected_tools": ["pay"]}, calling(**keys)).passed
    accepting = {"expected_tools": [{"name": "pay", "successful": False}]}
    assert puppet.turn(accepting, calling(**keys)).passed


def test_finding_a_rejected_record_is_no_error(puppet):
    found = calling(result={"order": 7, "status": "rejected"})
    assert puppet.turn({"expected_tools": ["pay"]}, found).passed


@pytest.mark.parametrize(
    ("expected", "called", "passes"),
    [
        ("subtract", "Math-subtract", True),
        ("Order", "getOrder", True),
        ("lock_account", "unlock_account", False),
    ],
)
def test_a_name_matches_from_the_start_of_a_word(puppet, expected, called, passes):
    assert puppet.turn({"expected_tools": [expected]}, calling(called)).passed is passes
