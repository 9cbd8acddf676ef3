"""tau-bench's transcripts as goal turns, replayed and graded on their successful write calls."""

import json

import pytest

WRITES = ("book_", "cancel_", "update_", "send_certificate")
READS = ["get_*", "search_*", "list_*", "calculate", "think", "transfer_to_human_agents"]


def case_of(row):
    writes = [action for action in row["expected_actions"] if action["name"].startswith(WRITES)]
    return {
        "name": str(row["task_id"]),
        "goal": {"user": row["instruction"]},
        "expected_tools": [{**action, "exact": True, "max_count": 1} for action in writes],
        "only_expected_tools": True,
        "allowed_tools": READS,
        "successful_calls_only": True,
    }


def test_grading_agrees_with_the_benchmarks_reward(shared_rows, turngate, tmp_path):
    rows = shared_rows("tau_airline_gpt4o")
    (tmp_path / "recorded.jsonl").write_text("\n".join(map(json.dumps, rows)))
    suite = {
        "agent": {"type": "replay", "file": "recorded.jsonl"},
        "test_cases": [case_of(row) for row in rows if row["trial"] == 0],
    }
    (tmp_path / "tau.json").write_text(json.dumps(suite))

    run = turngate("run", "tau.json", "--repeats", 4, "-o", "results.json")

    assert run.returncode == 1, run.stdout + run.stderr
    stored = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    rewards = {(str(row["task_id"]), row["trial"]): row["reward"] == 1 for row in rows}
    agreeing = [r["passed"] == rewards[r["test_name"], r["trial"]] for r in stored["results"]]
    pass_power_k = list(stored["summary"]["pass_power_k"].values())
    print(sum(agreeing), "of", len(agreeing), "agree; pass^k:", pass_power_k)
    assert (len(agreeing), stored["summary"]["errored"]) == (200, 0)
    assert sum(agreeing) >= 195
    # As the benchmark's README gives them.
    assert pass_power_k == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=0.03)
