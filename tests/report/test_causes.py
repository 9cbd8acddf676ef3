"""Turns that broke in the same way are told once."""

import re

import pytest

from tests.builders import call, exchange, fault, make_case
from tests.report import scenarios
from tests.report.rendered import rendered
from tests.report.scenarios import compare, simple
from tests.report.test_for_the_action import runs
from turngate import api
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


@pytest.mark.parametrize("format", ["markdown", "terminal"])
@pytest.mark.parametrize(("trials", "kind"), [(8, "newly_failing"), (3, "suspect")])
def test_fourteen_turns_with_one_cause_fit_on_the_first_screen(format, trials, kind):
    compared = scenarios.one_cause(trials)
    assert [change.kind for change in compared.changes] == [kind] * 14
    text = api.render(compared, format).partition("<details")[0]
    assert len(text) < 3_000
    assert "14 turns call `refund_order` without asking" in text
    assert text.count("Shall I refund it?") <= 1 == text.count("Please refund")
    assert all(f"`{c.case}` turn 1" in " ".join(text.split()) for c in compared.changes)
    assert "turngate run turngate.yaml --case order --base main -v" in text


def test_turns_that_were_not_confirmed_stand_with_those_that_fail_alike():
    cases = [lookup(name, "A") for name in "abc"]
    base = [(case, *[[("Here.", call("get_order", id="A"))]] * 8) for case in cases]
    head = [(cases[0], *[["No."]] * 8), *((case, ["No."]) for case in cases[1:])]
    compared = compare(base, head)
    assert [change.kind for change in compared.changes] == ["newly_failing", "suspect", "suspect"]
    text = rendered(api.render(compared)).unfolded
    assert "3 turns miss a call to get_order (1 confirmed)" in text
    assert "a turn 1 · Not confirmed: b turn 1 · c turn 1" in text
    assert text.count("Where is A?") == 1


@pytest.mark.slow
def test_the_page_links_each_turn_of_a_cause():
    page = api.render(scenarios.one_cause(), "html")
    assert "14 turns call <code>refund_order</code> without asking" in page
    assert page.count('&amp;turn=1">turn 1</a>') == 14


def test_turns_that_a_cause_has_no_room_to_name_are_counted_and_listed_below():
    comment = api.render(scenarios.mass_regression(100, 1))
    named = re.findall(r"case-\d+", rendered(comment).unfolded.partition("For example")[0])
    assert f"and {100 - len(named)} more" in rendered(comment).unfolded
    assert all(f"| `case-{number:04}` | turn 1 |" in comment for number in range(100))


def test_causes_after_the_third_are_named_and_their_examples_folded():
    tools = [f"tool_{letter}" for letter in "abcde"]
    cases = [make_case(tool, {"input": f"Use {tool}.", "expected_tools": [tool]}) for tool in tools]
    base = [(case, [("Done.", call(case["name"]))]) for case in cases]
    page = rendered(api.render(compare(base, [(case, ["No."]) for case in cases])))
    assert all(f"1 turn misses a call to {tool}" in page.unfolded for tool in tools)
    assert (page.unfolded.count("Use tool_"), "“Use tool_e.”" in page.text) == (3, True)


def test_matchers_are_told_in_words():
    args = {"id": {"regex": "A[0-9]+"}, "items": [{"sku": {"any_of": [1, 2]}}]}
    tools = [{"name": "refund", "args": args, "max_count": 1}]
    case = make_case("a", {"input": "Refund it.", "expected_tools": tools})
    refund = call("refund", id="A1", items=[{"sku": 1}])
    for calls, words in (
        ([refund] * 2, "(id: a match for A[0-9]+, items: [(sku: 1 or 2)]) twice"),
        ([call("refund", id="A1")], "items is missing, expected [(sku: 1 or 2)]"),
    ):
        comment = api.render(compare([(case, [("Done.", refund)])], [(case, [("Done.", *calls)])]))
        assert words in rendered(comment).unfolded
        assert not re.search("regex|any_of", comment)


def test_a_green_comment_has_no_table_of_flaky_turns_that_all_passed():
    case = simple("moody")
    compared = compare([(case, ["1"], ["2"], ["1"])], [(case, *[["1"]] * 3)])
    assert [change.kind for change in compared.changes] == ["flaky"]
    assert "flaky" not in api.render(compared).lower()
