"""The commands and programs that the docs show, run as they stand."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import blocks
from tests.fakes.repository import git
from tests.places import ROOT
from tests.project import saying

SCRIPT = ROOT / "examples" / "other-ci" / "check.sh"


@pytest.fixture
def check(project):
    if shutil.which("sh") is None:
        pytest.skip("needs a POSIX shell")
    project.suite(saying("sums", ("1", "1"), ("2", "2")), saying("known-bad", ("3", "4")))
    git(project.folder, "init", "-q", "-b", "main")
    git(project.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run():
        env = {**os.environ, "PATH": path}
        done = subprocess.run(["sh", SCRIPT, "main"], cwd=project.folder, env=env, check=False)
        return done.returncode

    return run


def branch_off(project):
    git(project.folder, "checkout", "-q", "-b", "change")
    git(project.folder, "commit", "-q", "--allow-empty", "-m", "Change")


def test_the_page_shows_the_script():
    shown = blocks("sh", [ROOT / "docs" / "other-ci.md"])

    assert [block.text for block in shown] == [SCRIPT.read_text(encoding="utf-8")]


def test_another_ci_system_blocks_only_what_a_branch_broke(project, check):
    assert check() == 0
    branch_off(project)
    assert check() == 0

    project.agent("def reply(messages): return '1'")

    assert check() == 1
    reports = project.folder / "turngate-results"
    assert "turn 2" in (reports / "comment.md").read_text(encoding="utf-8")
    assert "<failure" in (reports / "junit.xml").read_text(encoding="utf-8")
    assert (reports / "report.html").exists()


def test_another_ci_system_keeps_no_outage_and_is_strict_without_a_baseline(project, check):
    project.agent("def reply(messages): raise ConnectionError('down')")
    assert check() == 3

    project.agent()
    branch_off(project)

    assert check() == 1
    assert (project.folder / "turngate-results" / "junit.xml").exists()


def test_the_api_example_runs(project):
    project.suite(saying("sums", ("1", "1")))
    [example] = blocks("python", [ROOT / "docs" / "python.md"])

    done = subprocess.run(
        [sys.executable, "-c", example.text], cwd=project.folder, capture_output=True, check=True
    )

    assert done.stdout.startswith(b"pass ###")


def test_the_readme_shows_the_example_workflow():
    example = (ROOT / "examples/workflows/turngate.yml").read_text(encoding="utf-8")

    assert example in (ROOT / "README.md").read_text(encoding="utf-8")
