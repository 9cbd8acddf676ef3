import sys

import pytest

from turngate import api


@pytest.fixture
def environment(tmp_path):
    def make(name):
        python = tmp_path / name / "bin" / "python"
        python.parent.mkdir(parents=True)
        python.symlink_to(sys.executable)
        return str(python)

    return make


@pytest.fixture
def interpreter(project, monkeypatch):
    """The Python that runs the agent of a suite in a subfolder."""
    monkeypatch.chdir(project.folder)
    project.agent("import sys\ndef reply(messages): return sys.executable")
    project.suite({"input": "Which?"}, file="evals/turngate.yaml")
    return lambda **choices: api.run("evals/turngate.yaml", **choices).results[0].turns[0].response


def test_the_active_environment_comes_before_the_projects_and_ours(
    tmp_path, monkeypatch, environment, interpreter
):
    assert interpreter() == sys.executable

    at_root = environment(".venv")
    assert interpreter() == at_root

    beside_suite = environment("evals/.venv")
    assert interpreter() == beside_suite

    active = environment("active")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    assert interpreter() == active


def test_the_container_ignores_an_environment_built_for_the_runner(
    monkeypatch, environment, interpreter
):
    environment(".venv")
    monkeypatch.setenv("TURNGATE_IN_CONTAINER", "1")

    assert interpreter() == sys.executable


def test_an_interpreter_is_named_by_path_environment_or_command(
    tmp_path, monkeypatch, environment, interpreter
):
    python = environment("env")
    monkeypatch.setenv("PATH", str(tmp_path / "env" / "bin"))

    assert {interpreter(python=name) for name in ("env", "env/bin/python", "python")} == {python}
