import json

from tests.compare.scenes import counts
from turngate import api


def test_a_rerun_passes_and_a_worse_agent_does_not(shared_rows, turngate, tmp_path):
    for name in ("cand_0007", "cand_0007_rerun", "seed"):
        rows = [row for row in shared_rows("tau2_airline_gptoss_rewards") if row["config"] == name]
        records = {f"task {row['task_id']}": (row["passes"], row["trials"]) for row in rows}
        api.save_results(counts(**records), tmp_path / f"{name}.json")

    for name, expected in {"cand_0007_rerun": ("pass", 0), "seed": ("regressed", 1)}.items():
        done = turngate("diff", "cand_0007.json", f"{name}.json", "--format", "json")
        assert (json.loads(done.stdout)["verdict"], done.returncode) == expected
