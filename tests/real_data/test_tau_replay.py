"""tau-bench's transcripts through the `replay` agent, graded on their successful write calls."""

import json

WRITES = ("book_", "cancel_", "update_", "send_certificate")
READS = ["get_*", "search_*", "list_*", "calculate", "think", "transfer_to_human_agents"]


def as_one_turn(row, name):
    """The benchmark expects actions of a whole conversation, and a suite expects them of a turn."""
    said = [message for message in row["messages"] if message["role"] in ("assistant", "tool")]
    return {"name": name, "messages": [{"role": "user", "content": name}, *said]}


def case_of(row, name):
    writes = [action for action in row["expected_actions"] if action["name"].startswith(WRITES)]
    return {
        "name": name,
        "input": name,
        "expected_tools": [{**action, "exact": True, "max_count": 1} for action in writes],
        "only_expected_tools": True,
        "allowed_tools": READS,
        "successful_calls_only": True,
    }


def test_grading_agrees_with_the_benchmarks_reward(shared_rows, turngate, tmp_path):
    rows = {f"task-{r['task_id']}-{r['trial']}": r for r in shared_rows("tau_airline_gpt4o")}
    recorded = [json.dumps(as_one_turn(row, name)) for name, row in rows.items()]
    (tmp_path / "recorded.jsonl").write_text("\n".join(recorded))
    suite = {
        "agent": {"type": "replay", "file": "recorded.jsonl"},
        "test_cases": [case_of(row, name) for name, row in rows.items()],
    }
    (tmp_path / "tau.json").write_text(json.dumps(suite))

    run = turngate("run", "tau.json", "-o", "results.json")
    assert run.returncode == 1, run.stdout + run.stderr
    results = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["results"]
    assert len(results) == 200
    assert all(result["tools_matched"] is result["passed"] for result in results)
    assert sum(r["passed"] == (rows[r["test_name"]]["reward"] == 1) for r in results) >= 195
