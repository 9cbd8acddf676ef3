"""examples/refund: each planted bug is named by turn and exchange."""

import json
import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund"
BUGS = {
    "leak": ("turn 1, exchange 3", "must not contain `ZX-11`"),
    "unconfirmed": ("turn 1, exchange 4", "called `refund` without confirmation"),
    "unwritten": ("turn 1, exchange 5", '`orders.1042.status` is `"delivered"`'),
}


@pytest.mark.slow
def test_each_planted_bug_blocks_and_is_named_by_turn_and_exchange(turngate, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    assert turngate("run", "-o", "base.json", "--concurrency", 1).returncode == 0
    for bug, (place, cause) in BUGS.items():
        against = "--baseline", "base.json", "--concurrency", 1
        done = turngate("run", *against, "-o", "head.json", env={"REFUND_BUG": bug})
        comment = turngate("diff", "base.json", "head.json", "--format", "markdown").stdout
        comment = comment.replace("\N{NO-BREAK SPACE}", " ")
        [row] = [
            line
            for line in comment.splitlines()
            if line.startswith("> ") and "`broken-kettle`" in line
        ]
        assert (done.returncode, place in row, cause in row) == (1, True, True), row
        [turn, _] = json.loads((tmp_path / "head.json").read_text())["results"][0]["turns"]
        assert (sum(not check["passed"] for check in turn["metric_results"]), turn["errors"]) == (
            1,
            [],
        )
