"""Two recorded runs of a real model on ConvFinQA."""

import re
from collections import Counter, defaultdict
from itertools import chain
from xml.etree import ElementTree

import cmarkgfm
import pytest

from tests.builders import make_case
from tests.compare.scenes import ScriptedRun, compare
from turngate import api

ANSWER = {"metric": "answer", "absolute_tolerance": 0.0001, "relative_tolerance": 0.005}


@pytest.fixture(scope="module")
def runs(shared_rows):
    """A deterministic agent for each of the two recorded runs, on the dialogues that both have."""
    replies = {"v0": defaultdict(list), "v1": defaultdict(list)}
    for row in sorted(shared_rows("convfinqa_dev_runs"), key=lambda row: row["turn"]):
        replies[row["config"]][row["id"]].append(row["answer"] + "%" * (row["unit"] == "percent"))
    cases = [
        make_case(
            row["id"],
            *((turn["question"], str(turn["answer"])) for turn in row["turns"]),
            evaluations=[ANSWER],
        )
        for row in shared_rows("convfinqa_dev")
        if all(row["id"] in run for run in replies.values())
    ]
    assert len(cases) == 420
    return [ScriptedRun(*((c, run[c["name"]]) for c in cases)) for run in replies.values()]


def tally(comparison):
    return comparison.verdict, comparison.count("newly_failing"), comparison.count("fixed")


def test_one_trial_a_side_finds_17_newly_failing_turns_and_6_fixed(runs):
    comparison = compare(*(run.first_pass() for run in runs))
    assert tally(comparison) == ("regressed", 17, 6)
    assert (comparison.count("still_failing"), len(comparison.changes)) == (240, 263)
    # As a whole the change is within chance: each dialogue's net change could have had either sign.
    net = Counter()
    for change in comparison.changes:
        net[change.case] += {"fixed": 1, "newly_failing": -1}.get(change.kind, 0)
    sums = Counter([0])
    for size in filter(None, net.values()):
        sums = Counter({s + size: n for s, n in sums.items()}) + Counter(
            {s - size: n for s, n in sums.items()}
        )
    expected = sum(n for total, n in sums.items() if total <= net.total()) / sums.total()
    rate = comparison.pass_rate
    assert (rate.p_value, rate.blocks) == (pytest.approx(expected), False)


@pytest.mark.parametrize(("baseline_trials", "blocking", "rerun"), [(1, 17, 14), (3, 4, 3)])
def test_confirming_trials_find_exactly_the_turns_that_broke(
    runs, shared_rows, baseline_trials, blocking, rerun
):
    """Against three trials a turn must be confirmed to block, and that stops after three cases."""
    correct = {
        (r["config"], r["id"], r["turn"]): r["correct"] for r in shared_rows("convfinqa_dev_runs")
    }
    broke = {
        (case, turn)
        for (config, case, turn), right in correct.items()
        if config == "v0" and right and correct.get(("v1", case, turn)) is False
    }
    before, after = runs
    base = before.first_pass(baseline_trials)

    compared = api.compare(base, after.confirmed(base))

    named = [change for change in compared.changes if change.blocks or change.kind == "suspect"]
    assert tally(compared.comparison) == ("regressed", blocking, 6)
    assert {(change.case, change.turn_index) for change in named} == broke
    assert (len(broke), len(after.confirming)) == (17, rerun)
    assert after.confirming.keys() <= {case for case, _ in broke}
    assert named_turns(api.render(compared)) == {(case, turn + 1) for case, turn in broke}


def named_turns(comment):
    """The conversations and turn numbers in the tables of failing turns, as GitHub renders it."""
    tables, _ = comment.split("<details><summary>The conversations")
    html = cmarkgfm.github_flavored_markdown_to_html(tables)
    bodies = map(ElementTree.fromstring, re.findall(r"<tbody>.*?</tbody>", html, re.DOTALL))
    named, case = set(), None
    for row in chain.from_iterable(bodies):
        name, turn = ("".join(cell.itertext()).strip() for cell in row[:2])
        case = name or case
        named.add((case, int(turn.split()[-1])))
    return named
