from functools import cache

import pytest

from tests.builders import call, make_case, make_results, write_replay
from tests.compare.scenes import (
    CASH,
    CRASH,
    OUTAGE,
    RIGHT,
    STEADY,
    TIMEOUT,
    WRONG_AT_2,
    ScriptedRun,
    compare,
    counts,
    kinds,
    task,
)
from turngate import api


@cache
def baseline(trials):
    return make_results((CASH, *[RIGHT] * trials), (STEADY, *[["yes"]] * trials))


def agent(*trials, steady=("yes",), case=CASH):
    """Its conversation `cash` goes as `trials` say, and from then on as the last of them."""
    return ScriptedRun((case, *trials), (STEADY, *([reply] for reply in steady)))


def tasks(names, broken, reply="no"):
    return ScriptedRun(*((task(name), [reply if name in broken else "done"]) for name in names))


def names(count, stem="t"):
    return [f"{stem}{number}" for number in range(count)]


def test_a_run_that_passes_costs_nothing_more():
    live = agent(RIGHT)
    assert (live.against(baseline(3)).verdict, live.confirming) == ("pass", {})


def test_a_hard_break_is_confirmed_and_stops_short_of_the_budget():
    live = agent(WRONG_AT_2)
    comparison = live.against(baseline(5))
    assert kinds(comparison) == [("cash", 1, "newly_failing")]
    assert list(live.confirming) == ["cash"]
    assert 2 < live.confirming["cash"] < 10
    assert comparison.changes[0].head_rate.trials == live.confirming["cash"] + 1
    assert comparison.notes == ()


def test_confirming_trials_are_marked_numbered_on_and_left_out_of_the_summary():
    live = agent(WRONG_AT_2)
    head = live.confirmed(baseline(3), 2)
    assert [(r.test_name, r.trial, r.confirming) for r in head.results] == [
        ("cash", 0, False),
        ("cash", 1, True),
        ("cash", 2, True),
        ("steady", 0, False),
    ]
    assert head.summary == live.first_pass().summary


@pytest.mark.parametrize("trials", [1, 2, 3, 5])
def test_a_failure_that_does_not_repeat_is_flaky(trials):
    live = agent(WRONG_AT_2, RIGHT)
    comparison = live.against(baseline(trials))
    assert (comparison.verdict, kinds(comparison)) == ("pass", [("cash", 1, "flaky")])
    assert live.confirming["cash"] <= 4


def test_a_turn_that_falls_to_passing_one_time_in_three_is_named():
    live = agent(*[WRONG_AT_2, WRONG_AT_2, RIGHT] * 7)
    assert kinds(live.against(baseline(10))) == [("cash", 1, "newly_failing")]


def test_a_turn_too_unsteady_on_the_base_to_accuse_is_not_run_again():
    live = tasks(["a"], {"a"})
    assert (kinds(live.against(counts(a=(1, 5)))), live.confirming) == ([("a", 0, "flaky")], {})


@pytest.mark.parametrize("record", [(2, 3), (3, 5), (7, 10), (14, 20), (21, 30)])
def test_an_unsteady_turn_that_now_never_passes_is_named(record):
    comparison = tasks(["a", "b"], {"a"}).against(counts(a=record, b=(3, 3)))
    assert kinds(comparison) == [("a", 0, "newly_failing")]


def test_an_unsteady_turn_that_fails_is_run_again_until_it_passes_once():
    live = ScriptedRun((task("a"), ["no"], ["no"], ["no"], ["done"], ["no"]))
    assert kinds(live.against(counts(a=(21, 30)))) == [("a", 0, "flaky")]
    assert live.confirming == {"a": 3}


def test_a_crash_is_confirmed_with_the_turns_that_follow_it():
    comparison = agent(["10", CRASH]).against(baseline(3))
    assert [(c.kind, c.follows) for c in comparison.changes] == [
        ("newly_failing", None),
        ("newly_failing", 1),
    ]


@pytest.mark.parametrize("budget", [0, 1])
def test_too_few_trials_to_tell_are_inconclusive(budget):
    live = agent(WRONG_AT_2)
    comparison = live.against(baseline(3), budget)
    assert (comparison.verdict, kinds(comparison)) == ("inconclusive", [("cash", 1, "suspect")])
    assert live.confirming.total() == budget


@pytest.mark.parametrize("trials", [1, 2])
def test_a_thin_baseline_still_catches_a_hard_break(trials):
    comparison = agent(WRONG_AT_2).against(baseline(trials))
    assert comparison.verdict == "regressed"
    assert "More baseline trials" in comparison.notes[0]


@pytest.mark.slow
def test_a_hard_break_is_named_among_any_number_of_flaky_turns():
    flaky = names(600)
    base = counts(broken=(3, 3), **dict.fromkeys(flaky, (2, 3)))
    live = tasks(["broken", *flaky], {"broken"})
    comparison = compare(base, live.confirmed(base))
    assert [c.case for c in comparison.changes if c.blocks] == ["broken"]
    assert list(live.confirming) == ["broken"]


def test_when_nearly_everything_is_broken_a_few_are_confirmed():
    live = tasks(names(40), names(38))
    comparison = live.against(counts(**dict.fromkeys(names(40), (3, 3))))
    assert comparison.verdict == "regressed"
    assert (comparison.count("newly_failing"), comparison.count("suspect")) == (3, 35)
    assert len(live.confirming) == 3


def test_once_a_run_surely_blocks_only_a_new_kind_of_failure_is_confirmed():
    replies = {**dict.fromkeys(names(10), "no"), "x": CRASH, "y": CRASH}
    every = [*replies, *names(38, "steady")]
    live = ScriptedRun(*((task(name), [replies.get(name, "done")]) for name in every))
    comparison = live.against(counts(**dict.fromkeys(every, (5, 5))))
    assert [c.case for c in comparison.changes if c.blocks] == ["t0", "t1", "t2", "x"]
    assert sorted(live.confirming) == ["t0", "t1", "t2", "x"]
    notes = {change.case: change.note for change in comparison.changes if change.kind == "suspect"}
    assert len(notes) == 8
    assert "same way as `t0`" in notes["t9"]
    assert "same way as `x`" in notes["y"]


def test_a_bad_first_pass_that_does_not_repeat_is_checked_to_the_end():
    live = ScriptedRun(*((task(name), ["no"], ["done"]) for name in names(8)))
    assert live.against(counts(**dict.fromkeys(names(8), (3, 3)))).count("flaky") == 8


@pytest.mark.parametrize(("last", "blocks"), [("no", True), ("ok", False)])
class TestBeforeItBlocks:
    def test_an_added_turn_is_confirmed(self, last, blocks):
        case = make_case("cash", *CASH["turns"], ("More?", "ok"))
        live = agent([*RIGHT, "no"], [*RIGHT, "no"], [*RIGHT, last], case=case)
        [change] = live.against(baseline(3), 5).changes
        assert (change.kind, change.blocks) == ("added", blocks)
        assert live.confirming["cash"] == (5 if blocks else 2)

    def test_an_edited_turn_is_confirmed(self, last, blocks):
        case = make_case("cash", *CASH["turns"][:2], ("Done?", "ok"))
        live = agent(["10", "4", "no"], ["10", "4", last], case=case)
        [change] = live.against(baseline(3)).changes
        assert (change.kind, change.blocks) == ("edited", blocks)


@pytest.mark.parametrize("trials", [1, 3])
def test_an_outage_during_confirmation_is_inconclusive_and_stops_it(trials):
    live = agent(WRONG_AT_2, [OUTAGE])
    comparison = live.against(baseline(trials))
    assert (comparison.verdict, kinds(comparison)) == ("inconclusive", [("cash", 1, "errored")])
    assert live.confirming["cash"] == 3


def test_an_outage_during_confirmation_does_not_let_a_failure_pass_for_flaky():
    live = ScriptedRun((task("a"), ["no"], [OUTAGE]))
    assert live.against(counts(a=(4, 5))).verdict == "inconclusive"


@pytest.mark.parametrize(("then", "verdict"), [(WRONG_AT_2, "regressed"), (RIGHT, "pass")])
def test_one_lost_confirming_trial_decides_nothing(then, verdict):
    assert agent(WRONG_AT_2, [OUTAGE], then).against(baseline(3)).verdict == verdict


def test_an_outage_is_not_run_again():
    live = agent(["10", OUTAGE])
    assert (live.against(baseline(3)).verdict, live.confirming) == ("inconclusive", {})


def test_a_timeout_that_repeats_while_others_answer_is_a_regression():
    live = agent(["10", TIMEOUT])
    comparison = live.against(baseline(3))
    assert [(c.turn_index, c.kind, c.follows) for c in comparison.changes] == [
        (1, "newly_failing", None),
        (2, "newly_failing", 1),
    ]
    assert "timed out in all 4 trials" in comparison.changes[0].note
    assert live.confirming == {"cash": 3, "steady": 1}


def test_a_timeout_that_does_not_repeat_is_no_regression():
    live = agent(["10", TIMEOUT], RIGHT)
    assert (live.against(baseline(3)).verdict, live.confirming) == ("inconclusive", {"cash": 1})


def test_timeouts_everywhere_are_an_outage_and_are_not_waited_for_again():
    live = agent([TIMEOUT], steady=[TIMEOUT])
    assert (live.against(baseline(3)).verdict, live.confirming) == ("inconclusive", {})


def test_a_provider_that_goes_down_late_in_the_run_is_not_a_hang():
    live = agent([TIMEOUT], steady=["yes", TIMEOUT])
    assert live.against(baseline(3)).verdict == "inconclusive"


def test_a_conversation_that_timed_out_on_the_base_too_is_not_a_new_hang():
    base = make_results((CASH, RIGHT, ["10", TIMEOUT]), (STEADY, ["yes"]))
    assert agent(["10", TIMEOUT]).against(base).verdict == "inconclusive"


@pytest.mark.parametrize("trials", [[RIGHT, RIGHT, ["10", CRASH]], [[CRASH]] * 3])
def test_crashes_on_the_base_do_not_excuse_a_hang(trials):
    base = make_results((CASH, *trials), (STEADY, ["yes"]))
    blocking = [c for c in agent(["10", TIMEOUT]).against(base).changes if c.blocks]
    assert (blocking[0].turn_index, blocking[0].kind) == (1, "newly_failing")


@pytest.mark.parametrize(
    ("trials", "kind"),
    [([WRONG_AT_2, *[[CRASH]] * 3] * 6, "flaky"), ([WRONG_AT_2], "newly_failing")],
)
def test_a_check_that_the_base_seldom_reached_is_not_a_thin_baseline(trials, kind):
    base = make_results((CASH, RIGHT, [CRASH], [CRASH]), (STEADY, ["yes"]))
    assert ("cash", 1, kind) in kinds(agent(*trials).against(base))


def test_one_timeout_on_the_base_does_not_excuse_a_hang():
    base = make_results((CASH, RIGHT, RIGHT, ["10", TIMEOUT]), (STEADY, ["yes"]))
    assert agent(["10", TIMEOUT]).against(base).verdict == "regressed"


@pytest.mark.parametrize(
    ("reply", "verdict", "expected"),
    [("done", "pass", []), ("no", "inconclusive", [("b", 0, "errored")])],
)
def test_a_case_that_the_baseline_left_out_is_not_taken_for_a_new_one(reply, verdict, expected):
    base = tasks(["a", "b"], ()).first_pass(3, patterns="a")
    live = tasks(["a", "b"], {"b"}, reply)
    comparison = live.against(base)
    assert (comparison.verdict, kinds(comparison), live.confirming) == (verdict, expected, {})
    assert "left out 1 of these" in comparison.notes[0]


@pytest.mark.parametrize(("known", "verdict"), [("b", "pass"), ("other", "inconclusive")])
def test_a_filter_does_not_hide_that_the_baseline_is_of_another_suite(known, verdict):
    head = tasks(["a", "b"], ()).first_pass(patterns="a")
    assert compare(counts(**{known: (3, 3)}), head).verdict == verdict


@pytest.mark.parametrize(
    ("first", "then", "ruling"),
    [
        ("5", "5", ("edited", False)),
        (CRASH, CRASH, ("edited", True)),
        (CRASH, "5", ("edited", False)),
        (("5", call("send")), ("5", call("send")), ("newly_failing", True)),
    ],
)
def test_rewording_a_failing_turn_does_not_hide_another_check_that_broke(first, then, ruling):
    def case(words):
        return make_case("cash", {"input": words, "ground_truth": "4", "forbidden_tools": ["send"]})

    base = make_results((case("And 2008?"), *[["5"]] * 3), (STEADY, ["yes"]))
    [change] = agent([first], [then], case=case("And in 2008?")).against(base).changes
    assert (change.kind, change.blocks) == ruling


def test_the_turns_that_an_added_turn_skips_by_crashing_follow_it():
    first, *rest = CASH["turns"]
    live = agent(["10", CRASH], case=make_case("cash", first, ("Sure?", "yes"), *rest))
    assert [(c.kind, c.follows, c.note) for c in live.against(baseline(3)).changes] == [
        ("added", None, None),
        ("newly_failing", 1, None),
        ("newly_failing", 1, None),
    ]


@pytest.mark.slow
def test_shards_that_confirm_their_own_suspects_give_the_verdict_of_one_run(turngate, tmp_path):
    every, broken = names(30), {"t1", "t2", "t25"}
    base = counts(**{name: (5, 5) if name in broken else (4, 5) for name in every})
    api.save_results(base, tmp_path / "base.json")
    live = tasks(every, broken)
    suite = write_replay(tmp_path, *live.conversations)
    for index in (1, 2, 3, 4):
        turngate("run", suite, "--baseline", "base.json", "--shard", f"{index}/4", "-o", index)
    turngate("merge", 1, 2, 3, 4, "-o", "merged.json")

    merged = compare(base, tmp_path / "merged.json")

    assert merged.changes == live.against(base).changes
    assert merged.count("newly_failing") == 3
