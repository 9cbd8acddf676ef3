import json
from collections import defaultdict

import pytest

from tests.compare.scenes import ScriptedRun, compare, counts
from tests.internal_builders import make_case
from turngate.results.file import write_results

ANSWER = {"metric": "answer", "absolute_tolerance": 0.0001, "relative_tolerance": 0.005}


@pytest.fixture(scope="module")
def convfinqa(shared_rows):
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
    return [ScriptedRun(cases, lambda name, _, run=run: run[name]) for run in replies.values()]


def tally(comparison):
    return comparison.verdict, comparison.count("newly_failing"), comparison.count("fixed")


def test_one_trial_a_side_finds_17_newly_failing_turns_and_6_fixed(convfinqa):
    comparison = compare(*(run.first_pass() for run in convfinqa))
    assert tally(comparison) == ("regressed", 17, 6)
    assert (comparison.count("still_failing"), len(comparison.changes)) == (240, 263)
    # By dialogue the change is within chance: twice this is McNemar's two-sided p.
    assert 2 * comparison.pass_rate.p_value == pytest.approx(0.42, abs=0.005)


@pytest.mark.parametrize("baseline_trials", [1, 3])
def test_confirming_trials_find_the_same_turns(convfinqa, baseline_trials):
    before, after = convfinqa
    base = before.first_pass(baseline_trials)
    head = after.confirmed(base)
    comparison = compare(base, head)
    assert tally(comparison) == ("regressed", 17, 6)
    run_again = {result.test_name for result in head.results if result.confirming}
    assert run_again == {change.case for change in comparison.changes if change.blocks}


@pytest.mark.parametrize(
    ("config", "verdict", "code"), [("cand_0007_rerun", "pass", 0), ("seed", "regressed", 1)]
)
def test_a_rerun_passes_and_a_worse_agent_does_not(
    shared_rows, turngate, tmp_path, config, verdict, code
):
    for name in ("cand_0007", config):
        rows = [row for row in shared_rows("tau2_airline_gptoss_rewards") if row["config"] == name]
        records = {f"task {row['task_id']}": (row["passes"], row["trials"]) for row in rows}
        write_results(counts(**records), tmp_path / f"{name}.json")
    done = turngate("diff", "cand_0007.json", f"{config}.json", "--format", "json")
    assert (json.loads(done.stdout)["verdict"], done.returncode) == (verdict, code)
