import sys

import pytest

from turngate.run.interpreter import default_interpreter, named_interpreter


@pytest.fixture
def environment(tmp_path):
    def make(name):
        python = tmp_path / name / "bin" / "python"
        python.parent.mkdir(parents=True)
        python.symlink_to(sys.executable)
        return str(python)

    return make


def test_the_active_environment_comes_before_the_projects_and_ours(tmp_path, environment):
    folder = tmp_path / "evals"
    assert default_interpreter(folder, tmp_path, {}) == sys.executable

    at_root = environment(".venv")
    assert default_interpreter(folder, tmp_path, {}) == at_root

    beside_suite = environment("evals/.venv")
    assert default_interpreter(folder, tmp_path, {}) == beside_suite

    active = environment("active")
    assert (
        default_interpreter(folder, tmp_path, {"VIRTUAL_ENV": str(tmp_path / "active")}) == active
    )


def test_the_container_passes_over_an_environment_built_for_the_runner(tmp_path, environment):
    environment(".venv")

    assert default_interpreter(tmp_path, tmp_path, {"TURNGATE_IN_CONTAINER": "1"}) == sys.executable


def test_an_interpreter_is_named_by_path_environment_or_command(tmp_path, environment):
    python = environment("env")
    path = {"PATH": str(tmp_path / "env" / "bin")}

    found = {
        named_interpreter(name, tmp_path, path) for name in ("env", "env/bin/python", "python")
    }

    assert found == {python}
