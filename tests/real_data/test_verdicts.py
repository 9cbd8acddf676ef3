import json

import pytest

from tests.compare.scenes import counts
from turngate import api


@pytest.mark.parametrize(
    ("config", "verdict", "code"), [("cand_0007_rerun", "pass", 0), ("seed", "regressed", 1)]
)
def test_a_rerun_passes_and_a_worse_agent_does_not(
    shared_rows, turngate, tmp_path, config, verdict, code
):
    for name in ("cand_0007", config):
        rows = [row for row in shared_rows("tau2_airline_gptoss_rewards") if row["config"] == name]
        records = {f"task {row['task_id']}": (row["passes"], row["trials"]) for row in rows}
        api.save_results(counts(**records), tmp_path / f"{name}.json")
    done = turngate("diff", "cand_0007.json", f"{config}.json", "--format", "json")
    assert (json.loads(done.stdout)["verdict"], done.returncode) == (verdict, code)
