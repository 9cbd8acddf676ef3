import subprocess
import sys
from importlib.metadata import distribution

import pytest

from tests.project import saying

PLUGIN = ("-p", "turngate.pytest_plugin")


@pytest.fixture
def run_pytest(project):
    project.suite(saying("good", ("1", "1"), tags=["smoke"]), saying("bad", ("1", "1"), ("2", "3")))

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "pytest", "--quiet", "--disable-plugin-autoload", *arguments],
            cwd=project.folder,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_each_case_is_a_test_and_a_failure_names_its_turn(project, run_pytest):
    done = run_pytest(*PLUGIN)

    assert "1 failed, 1 passed" in done.stdout
    assert "FAILED turngate.yaml::bad" in done.stdout
    assert "turn 2" in done.stdout
    assert len(project.calls()) == 3


def test_a_deselected_case_is_not_paid_for(project, run_pytest):
    assert run_pytest(*PLUGIN, "-k", "smoke").returncode == 0
    assert project.calls() == ["good 0 0"]


def test_a_bad_suite_is_a_collection_error_with_its_line(project, run_pytest):
    project.write("bad.yaml", "test_cases:\n- inpt: hi\n")

    done = run_pytest(*PLUGIN, "bad.yaml")

    assert done.returncode != 0
    assert "bad.yaml:2" in done.stdout


def test_the_plugin_is_never_loaded_unasked():
    assert distribution("turngate").entry_points.groups == {"console_scripts"}
