"""No output destroys an input, and no failed run destroys the results before it."""

import json
import os
from contextlib import chdir

import pytest

from tests.project import Project, saying
from turngate import api

# Crashes on the cases that the file `down` names.
FRAIL = """
import pathlib

def reply(messages, conversation):
    down = pathlib.Path("down")
    if down.exists() and conversation["case"] in down.read_text():
        raise KeyError("API_KEY")
    return "1"
"""
REPLAY = {"type": "replay", "file": "${RECORDING:-results.json}"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A suite that reads many kinds of file, with its results and a link of each kind."""
    project = Project(tmp_path_factory.mktemp("inputs"))
    project.agent()
    project.write("cases.csv", "case,input,ground_truth\nrow,say 2,2\n")
    project.write("more.json", '[{"name": "more", "input": "say 3", "ground_truth": "3"}]')
    project.write("notes.md", "An attachment.")
    project.write("checks.py", "def fine(turn): return True")
    project.write("shape.json", '{"$schema": "https://json-schema.org/draft/2020-12/schema"}')
    project.write("other.yaml", "test_cases: [{input: hi}]")
    project.write("comment.md", "{{ report.verdict }}")
    graded = {"input": "say 1", "evaluations": [{"type": "code", "grader": "checks:fine"}]}
    project.suite({**graded, "files": ["notes.md"]}, include=["cases.csv", "more.json"])
    project.suite(saying("row", ("2", "2")), file="replay.yaml", agent=REPLAY)
    with chdir(project.folder):
        api.save_results(api.run("turngate.yaml", output="results.json"), "base.json")
        os.link("checks.py", "hard.txt")
        os.link("results.json", "twin.json")
    (project.folder / "soft.txt").symlink_to("cases.csv")
    (project.folder / "x").mkdir()
    return project


@pytest.mark.parametrize(
    "command",
    [
        "run -o cases.csv",
        "run -o x/../more.json",
        "run -o other.yaml",
        "run replay.yaml -o twin.json",
        "run --baseline results.json -o ./results.json",
        "run --diff-output base.json",
        "run -o new.json --diff-output new.json.journal",
        "regrade results.json -o results.json",
        "regrade base.json replay.yaml -o results.json",
        "merge results.json -o twin.json",
        "diff base.json base.json -o results.json",
        "diff base.json results.json --template comment.md -o comment.md",
        "report -o notes.md",
        "report -o soft.txt",
        "report -o other.yaml",
        "schema -o turngate.yaml",
        "schema -o shape.json",
    ],
)
def test_an_output_that_would_destroy_a_file_is_refused(inputs, turngate, command):
    before = contents(inputs.folder)

    done = turngate(*command.split(), cwd=inputs.folder)

    assert done.returncode == 2
    assert "; name another" in done.stderr
    assert contents(inputs.folder) == before


def test_the_api_and_the_agents_log_spare_the_same_files(inputs, monkeypatch):
    monkeypatch.chdir(inputs.folder)
    (inputs.folder / "linked.json.journal").symlink_to("turngate.yaml")
    before = contents(inputs.folder)
    for choices in (
        {"output": "agent.py"},
        {"output": "linked.json"},
        {"output": "base.json", "baseline": "base.json"},
    ):
        with pytest.raises(api.UsageError, match="uses that file already"):
            api.run("turngate.yaml", **choices)
    with pytest.raises(api.UsageError, match="not a results file"):
        api.save_results(api.load_results("base.json"), "other.yaml")
    for log in ("hard.txt", "notes.md", "new.json"):
        monkeypatch.setenv("TURNGATE_AGENT_LOG", log)
        with pytest.raises(api.UsageError, match="uses that file already"):
            api.run("turngate.yaml", output="new.json")
    assert contents(inputs.folder) == before


def test_the_default_output_moves_aside_for_a_recording(inputs, turngate):
    recording = inputs.json()

    done = turngate("run", "replay.yaml", cwd=inputs.folder)

    assert done.returncode == 0
    assert "Results are in results.new.json" in done.stderr
    assert inputs.json() == recording


@pytest.mark.slow
def test_each_command_replaces_its_own_earlier_output(project, turngate):
    project.write("one.json", json.dumps([saying("one", ("1", "1"))]))
    project.suite(include="[or]*.json")
    commands = (
        "run --diff-output diff.json",
        "diff results.json results.json -o comment.md",
        "schema -o schema.json",
    )
    for command in commands:
        assert turngate(*command.split()).returncode == 0
    for name in ("results.json", "diff.json", "schema.json"):
        project.write(name, json.dumps(project.json(name), sort_keys=True))
    files = contents(project.folder).keys()

    for command in commands:
        assert turngate(*command.split()).returncode == 0
    assert contents(project.folder).keys() == files


@pytest.fixture
def run(project, monkeypatch):
    """Returns how many replies each results file then holds."""
    monkeypatch.chdir(project.folder)
    project.agent(FRAIL)
    project.suite(saying("a", ("1", "1")), saying("b", ("1", "1")))

    def run(down="", **choices):
        project.write("down", down)
        api.run("turngate.yaml", output="results.json", **choices)
        return {
            path.stem: sum(r.turns[0].response is not None for r in api.load_results(path).results)
            for path in project.folder.glob("*.json")
        }

    return run


@pytest.mark.slow
def test_runs_that_get_no_reply_keep_the_finished_results_beside_their_own(run, turngate):
    run(repeats=3)
    assert run(repeats=2) == {"results": 4}
    for _ in range(2):
        assert run("ab") == {"results": 0, "results.previous": 4}
    assert "Earlier results are kept in results.previous.json" in turngate("run").stderr

    run()
    assert run("ab") == {"results": 0, "results.previous": 2}


def test_worse_results_never_replace_the_kept_ones(run):
    run()
    assert run("a") == {"results": 1, "results.previous": 2}
    assert run("ab") == {"results": 0, "results.previous": 2, "results.previous-2": 1}


@pytest.mark.slow
def test_kept_results_that_are_the_baseline_stay(run):
    run(repeats=3)
    run("ab")
    run()
    replies = run("ab", baseline="results.previous.json", confirm=0)
    assert replies == {"results": 0, "results.previous": 6, "results.previous-2": 2}


def test_failed_keeps_the_whole_run_that_it_read(project, turngate):
    project.suite(saying("good", ("1", "1")), saying("bad", ("1", "2")))
    for flags in ([], ["--failed"], ["--failed"]):
        assert turngate("run", *flags).returncode == 1
    assert project.names() == ["bad"]
    assert project.names("results.previous.json") == ["good", "bad"]
