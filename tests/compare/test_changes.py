import pytest

from tests.builders import altered, call, exchange, fault, make_case, make_results
from tests.compare.scenes import (
    CASH,
    CRASH,
    OUTAGE,
    RIGHT,
    STEADY,
    TIMEOUT,
    WRONG_AT_2,
    compare,
    kinds,
)


def one_trial(before, after, case=CASH):
    return compare(make_results((case, before)), make_results((case, after)))


@pytest.mark.parametrize(
    ("before", "after", "expected", "verdict"),
    [
        (RIGHT, RIGHT, [], "pass"),
        (RIGHT, WRONG_AT_2, ["newly_failing"], "regressed"),
        (WRONG_AT_2, RIGHT, ["fixed"], "pass"),
        (WRONG_AT_2, WRONG_AT_2, ["still_failing"], "pass"),
    ],
)
def test_one_trial_a_side(before, after, expected, verdict):
    comparison = one_trial(before, after)
    assert kinds(comparison) == [("cash", 1, kind) for kind in expected]
    assert comparison.verdict == verdict


def test_a_break_names_the_metric_that_fell_and_the_tool_that_went_missing():
    case = make_case(
        "cash",
        {
            "input": "The difference?",
            "ground_truth": "6",
            "expected_tools": [{"name": "subtract"}],
            "forbidden_tools": ["send_email"],
        },
    )
    comparison = one_trial(
        [("6", call("subtract"))], [("14", call("add"), call("send_email"))], case
    )
    [change] = comparison.changes
    assert [(m.name, m.before, m.after, m.broke) for m in change.metrics] == [
        ("answer", 1, 0, True)
    ]
    assert change.tools.model_dump() == {
        "missing": ("subtract",),
        "forbidden": ("send_email",),
        "before": ("subtract",),
        "after": ("add", "send_email"),
    }
    assert "More baseline trials would make this surer." in comparison.notes[0]


def test_later_breaks_follow_the_first():
    comparison = one_trial(RIGHT, ["10", "5", "5"])
    assert [(c.turn_index, c.follows) for c in comparison.changes] == [(1, None), (2, 1)]


TWO_TOOLS = make_case(
    "tools",
    {
        "input": "Go",
        "ground_truth": "6",
        "expected_tools": [{"name": "lookup"}, {"name": "subtract"}],
        "tool_order": "in_order",
    },
)
LOOKUP, SUBTRACT = call("lookup"), call("subtract")


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        (("7", LOOKUP, SUBTRACT), ("7", LOOKUP), "newly_failing"),
        (("6", LOOKUP), ("7", LOOKUP), "newly_failing"),
        (("6", LOOKUP), ("6", SUBTRACT), "newly_failing"),
        (("7", LOOKUP, SUBTRACT), ("7", SUBTRACT, LOOKUP), "newly_failing"),
        (("7", LOOKUP), CRASH, "newly_failing"),
        (("7", LOOKUP), ("7", LOOKUP, SUBTRACT), "still_failing"),
        (("6", LOOKUP), ("6", SUBTRACT, LOOKUP), "still_failing"),
        (CRASH, ("7", LOOKUP), "still_failing"),
    ],
)
def test_a_failing_turn_is_compared_check_by_check(before, after, kind):
    assert kinds(one_trial([before], [after], TWO_TOOLS)) == [("tools", 0, kind)]


def test_a_reply_past_a_limit_is_a_new_failure_on_a_turn_that_was_already_wrong():
    oversized = exchange("no", errors=["the reply is too long"])
    assert kinds(one_trial(["no"], [oversized], STEADY)) == [("steady", 0, "newly_failing")]


def test_a_crash_blocks_and_the_turns_it_skips_follow_it():
    comparison = one_trial(RIGHT, ["10", CRASH])
    assert [(c.turn_index, c.kind, c.follows) for c in comparison.changes] == [
        (1, "newly_failing", None),
        (2, "newly_failing", 1),
    ]


def test_a_skipped_turn_that_already_failed_is_not_counted_as_new():
    comparison = one_trial(["10", "4", "0"], ["10", CRASH])
    assert (comparison.changes[1].kind, comparison.changes[1].follows) == ("still_failing", 1)


def test_a_failure_that_a_mended_crash_uncovers_is_neither_blamed_nor_passed():
    comparison = one_trial(["10", CRASH], ["10", "4", "0"])
    assert kinds(comparison) == [("cash", 1, "fixed"), ("cash", 2, "still_failing")]
    assert comparison.verdict == "inconclusive"


@pytest.mark.parametrize("cause", [OUTAGE, TIMEOUT, fault("stale", "new input")])
def test_an_outage_and_the_turns_it_skips_are_neither_regressions_nor_passes(cause):
    comparison = one_trial(RIGHT, ["10", cause])
    assert kinds(comparison) == [("cash", 1, "errored"), ("cash", 2, "errored")]
    assert comparison.verdict == "inconclusive"


def test_a_regression_outranks_an_outage():
    assert one_trial(RIGHT, ["0", OUTAGE]).verdict == "regressed"


def test_an_outage_in_one_of_several_trials_is_never_green():
    head = make_results((CASH, RIGHT, ["10", "4", OUTAGE], RIGHT))
    comparison = compare(make_results((CASH, RIGHT)), head)
    assert kinds(comparison) == [("cash", 2, "errored")]
    assert comparison.changes[0].head_trial == 1


def test_a_failure_whose_base_turn_was_not_graded_is_inconclusive():
    comparison = one_trial(["10", OUTAGE], WRONG_AT_2)
    assert kinds(comparison) == [("cash", 1, "errored")]
    assert "the base was not graded" in comparison.changes[0].note


def test_an_outage_on_the_base_does_not_hold_up_a_head_that_passes():
    comparison = one_trial(["10", OUTAGE], RIGHT)
    assert (comparison.verdict, comparison.changes) == ("pass", ())


ROUGE = make_case("prose", ("Sum up", "a b c d e f g h i j"), evaluations=[{"metric": "rouge"}])


def test_a_passing_score_that_falls_is_shown_and_does_not_block():
    comparison = one_trial(["a b c d e f g h i j"], ["a b c d e f g h x y"], ROUGE)
    [change] = comparison.changes
    assert (change.kind, comparison.verdict) == ("score_drop", "pass")
    assert [(m.name, m.before, m.after, m.broke) for m in change.metrics] == [
        ("rouge", 1, 0.8, False)
    ]


def test_a_fall_within_max_drop_is_not_shown():
    head = make_results((ROUGE, ["a b c d e f g h i x"]), comparison={"max_drop": 0.1})
    assert compare(make_results((ROUGE, ["a b c d e f g h i j"])), head).changes == ()


def test_a_score_that_the_base_got_too_is_not_a_drop():
    high, low = ["a b c d e f g h i j"], ["a b c d e x x x x x"]
    assert compare(make_results((ROUGE, high, low, high)), make_results((ROUGE, low))).changes == ()


def test_reordered_calls_on_a_passing_turn_are_shown():
    [change] = one_trial([("yes", LOOKUP, SUBTRACT)], [("yes", SUBTRACT, LOOKUP)], STEADY).changes
    assert (change.kind, change.tools.after) == ("score_drop", ("subtract", "lookup"))


@pytest.mark.parametrize("side", [0, 1])
def test_partial_results_never_pass(side):
    comparison = compare(*(make_results((CASH, RIGHT), partial=side == each) for each in (0, 1)))
    assert comparison.verdict == "inconclusive"
    assert "interrupted" in comparison.notes[0]


def test_a_failure_is_not_an_accusation_while_its_confirmation_was_interrupted():
    head = make_results((CASH, WRONG_AT_2), partial=True, run={"confirm": 20})
    comparison = compare(make_results((CASH, RIGHT)), head)
    assert (comparison.verdict, kinds(comparison)) == ("inconclusive", [("cash", 1, "errored")])


def test_a_baseline_with_nothing_in_common_is_not_a_quiet_pass():
    comparison = compare(
        make_results((CASH, RIGHT), suite="other"), make_results((STEADY, ["yes"]))
    )
    assert comparison.verdict == "inconclusive"
    assert [note.split(",")[0] for note in comparison.notes] == [
        "No turn of this run is in the baseline",
        "The baseline is of the suite `other`.",
    ]


BOTH = [(CASH, RIGHT), (STEADY, ["yes"])]


def test_a_deleted_case_is_visible():
    comparison = compare(make_results(*BOTH), make_results(BOTH[0]))
    assert (comparison.verdict, kinds(comparison)) == ("pass", [("steady", 0, "removed")])


@pytest.mark.parametrize("left_out", ["steady", "steady, renamed"])
def test_a_case_that_a_filter_left_out_is_not_removed(left_out):
    head = make_results(BOTH[0], run={"filtered": True, "not_run": [left_out]})
    comparison = compare(make_results(*BOTH), head)
    assert (comparison.verdict, comparison.changes, comparison.not_run) == ("pass", (), 1)


def test_a_shard_that_was_dealt_no_case_is_not_red():
    base = make_results(*BOTH)
    run = {"shard": {"index": 2, "count": 2}, "not_run": ["cash", "steady"]}
    nothing = {"total_tests": 0, "passed": 0, "failed": 0}
    comparison = compare(base, altered(base, run=run, summary=nothing, results=[], cases=[]))
    assert (comparison.verdict, comparison.changes) == ("pass", ())
