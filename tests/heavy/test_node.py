"""The Node example, with the real Node.js. `make test-node` runs it."""

import json
import shutil

import pytest

from tests.places import ROOT

pytestmark = pytest.mark.heavy

EXAMPLE = ROOT / "examples" / "node"


def run_edited(turngate, folder, old, new):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    source = (folder / "agent.mjs").read_text()
    assert old in source
    (folder / "agent.mjs").write_text(source.replace(old, new))
    run = turngate("run", "turngate.yaml", "-o", "results.json")
    return run.returncode, json.loads((folder / "results.json").read_text())["results"][0]["turns"]


def test_the_example_passes(turngate):
    run = turngate("run", EXAMPLE / "turngate.yaml", "--repeats", 3)
    assert run.returncode == 0, run.stdout + run.stderr


def test_forgetting_the_basket_fails_the_third_turn(turngate, tmp_path):
    code, turns = run_edited(turngate, tmp_path, "[...basket, ...items]", "items")
    assert (code, [turn["passed"] for turn in turns]) == (1, [True, True, False])


@pytest.mark.parametrize(("status", "code", "kind"), [(429, 3, "outage"), (400, 1, "crash")])
def test_an_errors_status_tells_an_outage_from_a_crash(turngate, tmp_path, status, code, kind):
    throw = f'throw Object.assign(new Error("refused"), {{ status: {status} }});'
    exit_code, turns = run_edited(turngate, tmp_path, "  const said", f"{throw} const said")
    assert (exit_code, turns[0]["fault"]["kind"]) == (code, kind)
    assert "agent.mjs" in turns[0]["fault"]["detail"]
