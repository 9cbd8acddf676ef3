"""`known_failure`, and other ways in which a suite comes to check less."""

import pytest

from tests.builders import make_case, make_results, write_replay
from tests.compare.scenes import (
    CASH,
    CRASH,
    OUTAGE,
    RIGHT,
    STEADY,
    WRONG_AT_2,
    ScriptedRun,
    compare,
    kinds,
)
from turngate import api

WHY = "Rates are being migrated"
FIRST, SECOND, THIRD = CASH["turns"]
KNOWN_TURN = make_case("cash", FIRST, {**SECOND, "known_failure": WHY}, THIRD)
KNOWN_CASE = {**CASH, "known_failure": WHY}


@pytest.fixture(scope="module")
def base():
    return make_results((CASH, *[RIGHT] * 5), (STEADY, *[["yes"]] * 5))


@pytest.mark.parametrize("case", [KNOWN_TURN, KNOWN_CASE])
@pytest.mark.parametrize(
    ("replies", "listed"), [(WRONG_AT_2, [1]), (["10", CRASH], [1, 2]), (["10", OUTAGE], [1, 2])]
)
def test_it_is_listed_never_blocks_and_is_not_run_again(base, case, replies, listed):
    live = ScriptedRun((case, replies), (STEADY, ["yes"]))
    comparison = live.against(base)
    assert (comparison.verdict, live.confirming) == ("pass", {})
    assert kinds(comparison) == [("cash", index, "known_failure") for index in listed]
    assert {change.known_failure for change in comparison.changes} == {WHY}
    [weakened] = comparison.weakened
    assert WHY in weakened


def test_it_does_not_cover_the_other_turns(base):
    comparison = ScriptedRun((KNOWN_TURN, ["10", "5", "5"]), (STEADY, ["yes"])).against(base)
    assert kinds(comparison) == [("cash", 1, "known_failure"), ("cash", 2, "newly_failing")]


@pytest.mark.parametrize(("case", "index"), [(KNOWN_TURN, 1), (KNOWN_CASE, 0)])
def test_it_is_said_to_pass_again(case, index):
    comparison = compare(make_results((case, WRONG_AT_2)), make_results((case, RIGHT)))
    change = comparison.changes[0]
    assert (change.turn_index, change.kind, change.known_failure) == (index, "fixed", WHY)
    assert comparison.weakened == ()


def test_removing_it_from_a_turn_that_still_fails_weakens_nothing():
    comparison = compare(make_results((KNOWN_TURN, WRONG_AT_2)), make_results((CASH, WRONG_AT_2)))
    assert (kinds(comparison), comparison.weakened) == ([("cash", 1, "still_failing")], ())


@pytest.mark.parametrize(("replies", "code"), [(WRONG_AT_2, 0), (["0", "5", "6"], 1)])
def test_with_no_baseline_only_other_turns_fail_the_run(turngate, tmp_path, replies, code):
    assert turngate("run", write_replay(tmp_path, (KNOWN_TURN, replies))).returncode == code


@pytest.mark.parametrize(
    ("cases", "told"),
    [
        ([(CASH, RIGHT)], "`steady` is removed."),
        (
            [(make_case("cash", FIRST, SECOND), RIGHT), (STEADY, ["yes"])],
            "Turn 3 of `cash` is removed.",
        ),
        (
            [
                (make_case("cash", FIRST, SECOND, {"input": THIRD["input"]}), RIGHT),
                (STEADY, ["yes"]),
            ],
            "Turn 3 of `cash` loosens `ground_truth`",
        ),
    ],
)
def test_fail_on_weakened_blocks_a_suite_that_checks_less(turngate, tmp_path, base, cases, told):
    api.save_results(base, tmp_path / "base.json")
    api.save_results(head := make_results(*cases), tmp_path / "head.json")
    assert compare(base, head).weakened[0].startswith(told)
    assert turngate("diff", "base.json", "head.json").returncode == 0
    assert turngate("diff", "base.json", "head.json", "--fail-on", "weakened").returncode == 1
