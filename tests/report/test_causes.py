"""Turns that broke in the same way are told once."""

from tests.builders import call, exchange, fault, make_case
from tests.report import scenarios
from tests.report.scenarios import compare, simple
from tests.report.test_for_the_action import runs
from turngate.report.causes import group_by_cause


def grouped(base, head):
    """Each cause's kind and subject, its own turns, and the turns that follow from them."""

    def places(changes):
        return [f"{change.case} {change.turn_index + 1}" for change in changes]

    return [
        (*cause.symptom[:2], places(cause.changes), places(cause.knock_ons))
        for cause in group_by_cause(runs(compare(base, head)))
    ]


def lookup(name, order, **fields):
    tools = [{"name": "get_order", "args": {"id": order}}]
    return make_case(name, {"input": f"Where is {order}?", "expected_tools": tools, **fields})


def test_turns_are_grouped_by_what_went_wrong_whatever_their_values():
    cases = [lookup(name, name.upper()) for name in "abcd"]
    base = [(case, [("Here.", call("get_order", id=case["name"].upper()))]) for case in cases]
    replies = ["No idea.", *(("Here.", call("get_order", id=n)) for n in (1, 2, 3))]
    assert grouped(base, [(case, [reply]) for case, reply in zip(cases, replies, strict=True)]) == [
        ("wrong_arguments", "get_order", ["b 1", "c 1", "d 1"], []),
        ("missing_call", "get_order", ["a 1"], []),
    ]


def test_a_missing_call_is_the_cause_of_a_wrong_answer_and_of_the_next_one():
    case = scenarios.CASH_FLOW
    assert grouped([(case, scenarios.RIGHT)], [(case, scenarios.WRONG)]) == [
        ("missing_call", "subtract", ["cash-flow 3"], ["cash-flow 4"])
    ]


def test_a_forbidden_call_is_never_filed_as_a_knock_on_effect():
    case = make_case("a", ("First?", "1"), {"input": "Next?", "forbidden_tools": ["delete"]})
    assert grouped([(case, ["1", "Fine."])], [(case, ["2", ("Fine.", call("delete"))])]) == [
        ("check", "answer", ["a 1"], []),
        ("forbidden_call", "delete", ["a 2"], []),
    ]


def test_what_failed_on_the_base_too_is_not_the_cause():
    case = lookup("a", "A", ground_truth="1")
    assert grouped([(case, *[["1"]] * 5)], [(case, *[["2"]] * 5)]) == [
        ("check", "answer", ["a 1"], [])
    ]


def test_crashes_are_grouped_by_their_error_and_line():
    def crash(key, line):
        return [fault("crash", f"KeyError: {key!r}", f'  File "/app/bot.py", line {line}, in f')]

    cases = [simple(name) for name in "abc"]
    head = zip(cases, [crash("x", 7), crash("y", 7), crash("x", 9)], strict=True)
    assert grouped([(case, ["1"]) for case in cases], list(head)) == [
        ("crash", "KeyError", ["a 1", "b 1"], []),
        ("crash", "KeyError", ["c 1"], []),
    ]


def test_an_action_and_an_always_rule_that_miss_the_same_question_share_a_cause():
    rule = make_case(
        "rule", ("Write it.", "1"), ("Yes.", "1"), always=[{"confirm_before": ["draft_document"]}]
    )
    draft = call("draft_document")
    asks = [exchange("1. Shall I draft the document?", asks=True), ("1", draft)]
    found = grouped(
        [(scenarios.ASK_FIRST, scenarios.ASKS), (rule, asks)],
        [(scenarios.ASK_FIRST, scenarios.ACTS), (rule, [("1", draft), "1"])],
    )
    assert found == [("unasked", "draft_document", ["empty-period 1", "rule 1"], [])]
