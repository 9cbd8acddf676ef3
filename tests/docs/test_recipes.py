"""The programs that the docs show, run as they stand."""

import runpy
import shutil
from subprocess import PIPE, Popen

import pytest

from tests.docs.pages import blocks
from tests.fakes.repository import git
from tests.places import ROOT
from tests.project import saying

SCRIPT = ROOT / "examples" / "other-ci" / "check.sh"
# Hands each of the script's commands to the test, whose `turngate` starts much faster.
RELAY = 'exec 3>&1; turngate() { echo "$*" >&3; read -r code; return "$code"; }; . "$0"'


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("sh") is None, reason="needs a POSIX shell")
def test_another_ci_system_keeps_no_outage_and_blocks_only_what_a_branch_broke(project, turngate):
    reports = project.folder / "turngate-results"

    def check(branch):
        git(project.folder, "checkout", "-q", branch)
        argv = ["sh", "-c", RELAY, SCRIPT, "main"]
        with Popen(argv, cwd=project.folder, stdin=PIPE, stdout=PIPE, text=True) as shell:
            for command in shell.stdout:
                print(turngate(*command.split()).returncode, file=shell.stdin, flush=True)
        return shell.returncode

    cases = saying("sums", ("1", "1"), ("2", "2")), saying("known-bad", ("3", "4"))
    project.suite(*cases, execution={"concurrency": 1})
    git(project.folder, "init", "-q", "-b", "main")
    git(project.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git(project.folder, "checkout", "-q", "-b", "change")
    git(project.folder, "commit", "-q", "--allow-empty", "-m", "Change")

    project.agent("import os\ndef reply(messages): return os.environ['UNSET_API_KEY']")
    assert check("main") == 3

    project.agent()
    assert check("change") == 1, "with no baseline, the known failure blocks"
    assert (reports / "junit.xml").exists()
    assert check("main") == 0
    assert check("change") == 0

    project.agent("def reply(messages): return '1'")
    assert check("change") == 1
    assert "turn 2" in (reports / "comment.md").read_text(encoding="utf-8")
    assert "<failure" in (reports / "junit.xml").read_text(encoding="utf-8")
    assert (reports / "report.html").exists()


def test_the_api_example_runs(project, monkeypatch, capsys):
    project.suite(saying("sums", ("1", "1")), execution={"concurrency": 1})
    [example] = blocks("python", [ROOT / "docs" / "cli.md"])
    monkeypatch.chdir(project.folder)

    runpy.run_path(str(project.write("example.py", example.text)))

    assert capsys.readouterr().out.startswith("pass ###")
