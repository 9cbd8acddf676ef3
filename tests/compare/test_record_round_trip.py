"""What the record of a run must keep, from grading through its files to the comparison."""

import json
from pathlib import Path

import pytest

from tests.builders import as_json, call, make_case, make_results, replay, write_replay
from tests.compare.scenes import STEADY, compare, kinds
from tests.judge import Judge
from turngate import api

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def case(**turn):
    return make_case("case", {"input": "go", **turn})


def within(part, whole):
    """The same, but for keys that `whole` has gained."""
    if isinstance(part, dict):
        return all(key in whole and within(part[key], whole[key]) for key in part)
    if isinstance(part, list):
        return len(part) == len(whole) and all(map(within, part, whole))
    return part == whole


@pytest.mark.parametrize("name", ["results.json", "baseline.json"])
def test_an_old_file_loses_nothing_when_it_is_saved_again(name):
    stored = json.loads((FORMAT_1 / name).read_bytes())
    assert within(stored, as_json(api.load_results(FORMAT_1 / name)))


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [(["a", "b"], ["b"], "newly_failing"), (["b"], ["b"], "still_failing")],
)
def test_reordering_expected_tools_neither_hides_a_missing_call_nor_makes_it_new(
    before, after, kind
):
    base, head = (
        make_results((case(ground_truth="4", expected_tools=order), [("5", *map(call, made))]))
        for order, made in ((["a", "b"], before), (["b", "a"], after))
    )
    assert kinds(compare(base, head)) == [("case", 0, kind)]


def test_reordering_metrics_hides_no_fall_in_a_score():
    metrics = [
        {"metric": "contains", "name": name, "value": [f"{name}1", f"{name}2"], "threshold": 0.5}
        for name in "ab"
    ]
    base = make_results((case(evaluations=metrics), ["a1 a2 b1"]))
    head = make_results((case(evaluations=metrics[::-1]), ["a1 b1 b2"]))
    assert kinds(compare(base, head)) == [("case", 0, "score_drop")]


def test_a_later_trial_that_stops_asking_is_named():
    four, asking = case(ground_truth="4"), ["It is 4. Shall I pay it?"]
    comparison = compare(make_results((four, asking)), make_results((four, asking, ["It is 4."])))
    assert [change.cautions for change in comparison.changes] == [
        ("no longer asks the user, as the base did",)
    ]


def test_a_judge_that_the_suite_gains_is_asked_about_the_base():
    approved = case(ground_truth="approved")
    base = replay((approved, ["It went through."]), (STEADY, ["yes"]))
    with Judge() as judge:
        now = (approved, ["It is not approved."]), (STEADY, ["yes"])
        head = replay(*now, settings=judge.suite_keys(), baseline=base, confirm=0)
    assert kinds(compare(base, head)) == [("case", 0, "newly_failing")]


@pytest.mark.parametrize(
    ("entry", "used"),
    [({}, "saved"), ({"confirming": True}, "fresh"), ({"turns": []}, "fresh")],
)
def test_only_a_whole_first_trial_in_the_journal_stands_in_for_one(
    tmp_path, monkeypatch, entry, used
):
    suite, output = write_replay(tmp_path, (case(), ["fresh"])), tmp_path / "results.json"
    with monkeypatch.context() as patch:
        # A finished run deletes its journal.
        patch.setattr(Path, "unlink", lambda *_, **__: None)
        api.run(suite, output=output)
    journal = tmp_path / "results.json.journal"
    header = journal.read_text().splitlines()[0]
    turn = {"input": "go", "exchanges": [{"input": "go", "response": "saved"}]}
    journal.write_text(f"{header}\n{json.dumps({'case': 'case', 'turns': [turn], **entry})}\n")
    assert api.run(suite, output=output, resume=True).results[0].turns[0].response == used
