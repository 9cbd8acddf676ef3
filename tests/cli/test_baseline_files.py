"""A baseline on disk excuses a failure only if it has tested the base on it."""

import pytest

from tests.project import saying
from turngate import api

pytestmark = pytest.mark.slow

WRONG = "def reply(messages):\n    return '7'\n"


def test_a_run_in_the_folder_of_baselines_is_not_compared_with_itself(project, turngate):
    project.agent()
    project.suite(saying("total", ("42", "42")))
    turngate("run", "--repeats", "5", "-o", "runs/main.json")
    project.agent(WRONG)
    assert turngate("run", "--baseline", "runs", "-o", "runs/change.json").returncode == 1
    folder = project.folder / "runs"

    assert turngate("diff", "runs", "runs/change.json").returncode == 1
    assert api.compare(folder, folder / "change.json").verdict == "regressed"

    (folder / "main.json").unlink()
    alone = turngate("diff", "runs", "runs/change.json")
    assert (alone.returncode, "holds no results to compare" in alone.stderr) == (2, True)


def test_a_baseline_that_crashed_excuses_no_wrong_answer(project, turngate):
    project.agent("def reply(messages):\n    open('orders.db')\n")
    project.suite(saying("total", ("42", "42")))
    turngate("run", "--repeats", "3", "-o", "base.json")
    assert turngate("run", "--baseline", "base.json").returncode == 0
    project.agent(WRONG)

    done = turngate("run", "--baseline", "base.json")

    assert done.returncode == 3
    assert "the base crashed before it could be graded" in " ".join(done.stdout.split())
