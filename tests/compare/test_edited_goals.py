"""What a comparison makes of goals, rules and choices, and of edits to them."""

import pytest

from tests.builders import as_json, call, exchange, from_json, make_case, make_results
from tests.compare.scenes import STEADY, compare, kinds

LEAK = {"metric": "not_contains", "value": "ZX-11"}
OF_THE_CASE = ("always", "history")


def talk(*replies):
    return [[exchange(replies[0]), *(exchange(reply, input="Go on.") for reply in replies[1:])]]


def test_a_rule_that_the_base_never_broke_blocks_once_it_recurs_in_any_exchange():
    rules = [LEAK, {"metric": "regex", "pattern": r"\.$"}]
    case = make_case("a", {"input": "Hi", "goal": "You chat."}, always=rules)
    clean = talk("Hello.", "Bye.")
    base = make_results((case, clean))
    for bad in ("It is ZX-11.", "no full stop"):
        trials = talk(bad), *[clean] * 6, talk("Hm.", "Hm.", bad, "Bye.")
        assert kinds(compare(base, make_results((case, *trials)))) == [("a", 0, "newly_failing")]
    assert kinds(compare(base, make_results((case, talk("Hello.", "Well.", "Bye."))))) == []


def test_a_new_rule_that_the_base_broke_too_is_an_edit():
    case = make_case("a", {"input": "Hi"})
    base, head = (make_results((each, ["ZX-11"])) for each in (case, {**case, "always": [LEAK]}))
    assert kinds(compare(base, head)) == [("a", 0, "edited")]


@pytest.mark.parametrize("old_reply", ["5", "4"])
def test_a_known_failure_leaves_the_baseline_comparable(old_reply):
    case = make_case("a", ("Two and two?", "4"))
    base = make_results((case, [old_reply]))
    [change] = compare(base, make_results(({**case, "known_failure": "sums"}, ["5"]))).changes
    assert (change.base_rate.passes, change.base_rate.trials) == (int(old_reply == "4"), 1)


def tool(**args):
    return {"expected_tools": [{"name": "pay", "args": args}]}


# The keys before and after, the field that is edited, and whether that loosens the test.
EDITS = [
    ({"goal": "You pay."}, {"goal": "You leave."}, "goal.user", False),
    (
        {"goal": "You pay."},
        {"goal": {"user": "You pay.", "max_exchanges": 30}},
        "goal.max_exchanges",
        True,
    ),
    ({}, {"history": [{"role": "assistant", "content": "Hello"}]}, "history", False),
    ({"always": [LEAK]}, {}, "always.not_contains", True),
    ({}, {"always": [LEAK]}, "always.not_contains", False),
    (
        {"always": [{**LEAK, "value": ["x", "y"]}]},
        {"always": [{**LEAK, "value": "x"}]},
        "always.not_contains.value",
        True,
    ),
    (
        {"always": [{"confirm_before": ["a", "b"]}]},
        {"always": [{"confirm_before": ["a"]}]},
        "always.confirm_before",
        True,
    ),
    (
        {"always": [{"forbidden_tools": ["a"]}]},
        {"always": [{"forbidden_tools": ["b", "a"]}]},
        "always.forbidden_tools",
        False,
    ),
    ({"ground_truth": "ok"}, {"ground_truth": ["ok", "fine"]}, "ground_truth", True),
    ({"ground_truth": ["ok", "fine"]}, {"ground_truth": ["ok"]}, "ground_truth", False),
    (
        {"expected_tools": ["pay"]},
        {"expected_tools": [{"any_of": ["bill", "pay"]}]},
        "expected_tools.pay.any_of.bill",
        True,
    ),
    (
        {"expected_tools": [{"any_of": ["bill", "pay"]}]},
        {"expected_tools": ["pay"]},
        "expected_tools.pay.any_of.bill",
        False,
    ),
    (tool(user=5), tool(user={"between": [1, 9]}), "expected_tools.pay.args.user", True),
    (tool(user=5), tool(user={"any_of": [5, 6]}), "expected_tools.pay.args.user", True),
    (
        tool(user={"any_of": [5, 6]}),
        tool(user={"any_of": [5, 6, 7]}),
        "expected_tools.pay.args.user.any_of",
        True,
    ),
    (
        tool(user={"any_of": [5, 6]}),
        tool(user={"any_of": [5]}),
        "expected_tools.pay.args.user.any_of",
        False,
    ),
    (
        tool(user={"between": [1, 9]}),
        tool(user={"between": [2, None]}),
        "expected_tools.pay.args.user.between",
        True,
    ),
    (
        tool(user={"between": [1, 9]}),
        tool(user={"between": [2, 8]}),
        "expected_tools.pay.args.user.between",
        False,
    ),
    (
        tool(ids=[{"between": [1, 2]}]),
        tool(ids=[{"between": [0, 2]}]),
        "expected_tools.pay.args.ids",
        True,
    ),
    ({"expected_agent": "billing"}, {}, "expected_agent", True),
    ({}, {"known_failure": "later"}, "known_failure", True),
    ({"expected_state": {"a": 1}}, {}, "expected_state", True),
    (
        {"expected_state": {"a": 1, "user": {"b": 2}}},
        {"expected_state": {"a": 1, "user": {}}},
        "expected_state.user.b",
        True,
    ),
]


def test_each_edit_is_seen_and_called_looser_only_if_it_is():
    def results(side):
        cases, states = [], {}
        for number, keys in enumerate(edit[side] for edit in EDITS):
            turn = {key: keys[key] for key in keys if key not in (*OF_THE_CASE, "expected_state")}
            own = {key: keys[key] for key in OF_THE_CASE if key in keys}
            cases.append(make_case(f"{number}", {"input": f"Case {number}", **turn}, **own))
            states[f"{number}"] = keys.get("expected_state")
        reply = exchange("ok", call("pay", user=5, ids=[1]), agent="billing")
        stored = as_json(make_results((STEADY, ["yes"]), *((case, [reply]) for case in cases)))
        for case in stored["cases"]:
            case["turns"][0]["expected_state"] = states.get(case["name"])
        return from_json(stored)

    changes = compare(results(0), results(1)).changes
    found = {int(c.case): [(edit.field, edit.loosened) for edit in c.edits] for c in changes}
    assert found == {number: [edit[2:]] for number, edit in enumerate(EDITS)}
