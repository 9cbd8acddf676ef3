"""A folder of results files is the base branch's history."""

import json

import pytest

from tests.builders import altered, call, make_case, make_results
from tests.compare.scenes import ScriptedRun, compare, counts, kinds, task
from turngate import api


def history(folder, *runs):
    """Saves the runs, oldest first, under names that sort the other way."""
    for number, run in enumerate(runs):
        made = {"commit": f"c{number}", "created_at": f"2026-01-{number + 1:02}T00:00:00Z"}
        api.save_results(altered(run, **made), folder / f"{99 - number}.json")
    return folder


@pytest.fixture(scope="module")
def passing():
    return counts(a=(1, 1), b=(1, 1))


def agent(*trials):
    return ScriptedRun((task("a"), *([reply] for reply in trials)), (task("b"), ["done"]))


def test_a_fall_to_half_is_named_against_a_history_and_not_against_its_last_run(tmp_path, passing):
    live = agent(*["no", "done"] * 11)
    comparison = live.against(history(tmp_path, counts(a=(5, 5), b=(5, 5)), *[passing] * 9))
    [change] = comparison.changes
    assert (change.kind, change.base_rate.trials) == ("newly_failing", 14)
    assert [(run.commit, run.trials) for run in change.history[:2]] == [("c0", 5), ("c1", 1)]
    assert live.against(passing).verdict == "pass"


def test_a_turn_that_history_shows_to_be_a_coin_is_not_blamed_for_a_lucky_baseline(
    tmp_path, passing
):
    folder = history(tmp_path, *[counts(a=(1, 3), b=(1, 1))] * 5, passing)
    assert kinds(agent(*["no"] * 9, "done").against(folder)) == [("a", 0, "flaky")]


@pytest.mark.parametrize("last", [(0, 8), (0, 3), (0, 1)])
def test_a_break_in_the_last_base_run_is_not_the_heads(tmp_path, passing, last):
    folder = history(tmp_path, *[counts(a=(3, 3), b=(1, 1))] * 6, counts(a=last, b=(1, 1)))
    assert agent("no").against(folder).verdict == "pass"


def test_a_turn_that_was_mended_is_guarded_again(tmp_path, passing):
    folder = history(tmp_path, *[counts(a=(0, 3), b=(1, 1))] * 6, counts(a=(6, 6), b=(1, 1)))
    [change] = agent("no").against(folder).changes
    assert (change.kind, change.base_rate.trials) == ("newly_failing", 6)


def test_history_starts_anew_where_the_turn_was_edited(tmp_path):
    old = make_results((make_case("a", ("Do it", "done")), *[["no"]] * 9))
    folder = history(tmp_path, old, old, counts(a=(5, 5), b=(1, 1)))
    [change] = agent("no").against(folder).changes
    assert (change.kind, len(change.history)) == ("newly_failing", 1)


@pytest.mark.parametrize(("slipped", "kind"), [(True, "flaky"), (False, "newly_failing")])
def test_a_rule_that_the_base_once_broke_in_another_case_is_judged_by_its_rate(
    tmp_path, slipped, kind
):
    a, b = (make_case(name, {"input": name, "forbidden_tools": ["refund"]}) for name in "ab")
    good, bad = ["ok"], [("ok", call("refund"))]
    early = make_results((a, *[good] * 5), (b, *[good] * 4, bad if slipped else good))
    folder = history(tmp_path, early, *[make_results((a, good), (b, good))] * 3)
    comparison = ScriptedRun((a, bad, bad, good), (b, good)).against(folder)
    assert kinds(comparison) == [("a", 0, kind)]


def suite_at(passing_of_40):
    return counts(**{f"t{n}": (int(n in passing_of_40), 1) for n in range(40)})


@pytest.mark.slow
def test_a_broad_decline_is_the_heads_only_until_the_base_has_it_too(tmp_path):
    good = [suite_at(set(range(40)) - {n, n + 10}) for n in range(5)]
    merged, head = suite_at(range(0, 40, 2)), suite_at(range(1, 40, 2))
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    before = compare(history(tmp_path / "a", *good), head).pass_rate
    after = compare(history(tmp_path / "b", *good, merged), head).pass_rate
    assert (before.before, before.blocks) == (pytest.approx(0.95), True)
    assert (after.before, after.blocks) == (pytest.approx(0.5), False)


def test_diff_takes_a_folder(turngate, tmp_path, passing):
    (folder := tmp_path / "main").mkdir()
    history(folder, passing, passing, passing)
    api.save_results(counts(a=(0, 5), b=(1, 1)), tmp_path / "head.json")
    done = turngate("diff", "main", "head.json", "--format", "json")
    comparison = json.loads(done.stdout)
    assert (done.returncode, comparison["baseline"]["commit"]) == (1, "c2")
    assert comparison["changes"][0]["base_rate"] == {"passes": 3, "trials": 3}


@pytest.mark.parametrize(
    ("suites", "told"), [([], "holds no results file"), (["one", "two"], "history is of one suite")]
)
def test_a_folder_that_is_no_history_is_refused(tmp_path, passing, suites, told):
    history(tmp_path, *(altered(passing, suite=name) for name in suites))
    with pytest.raises(api.UsageError, match=told):
        compare(tmp_path, passing)
