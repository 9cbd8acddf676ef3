"""`turngate history` on a folder of results files, and on what the action stored."""

import json
import os
import shlex

import pytest

from tests.action import project
from tests.action.runner import Runner
from tests.command import run_turngate
from tests.fakes.github import FakeGitHub
from tests.fakes.repository import Repository
from tests.report import scenarios
from tests.report.hostile import EVERYTHING, assert_safe_to_print
from tests.report.rendered import rendered
from tests.report.scenarios import simple
from tests.report.test_golden import check
from turngate import api


def save(runs, folder):
    folder.mkdir()
    # Neither their names nor the order of writing is that of their dates.
    for number, run in enumerate(reversed(runs)):
        api.save_results(run, folder / f"{number}.json")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(scenarios.eventful_history(), tmp_path_factory.mktemp("history") / "runs")


def test_json_has_each_turns_record_and_the_commit_since_which_it_fails(turngate, folder):
    done = turngate("history", folder, "--format", "json")
    turns = json.loads(done.stdout)["turns"]
    keys = ("turn_index", "passes", "trials", "failing_since", "flaky")
    assert done.returncode == 0
    assert {turn["case"]: tuple(turn[key] for key in keys) for turn in turns} == {
        "steady": (0, 5, 5, None, False),
        "breaks": (0, 3, 9, "4a2b3c4d5e6f", False),
        "old-bug": (0, 0, 6, "1a2b3c4d5e6f", False),
        "mended": (0, 5, 8, None, False),
        "moody": (0, 6, 9, None, True),
        "rarely": (0, 5, 6, None, True),
        "edited": (0, 2, 2, None, False),
    }


@pytest.mark.parametrize(
    ("format", "name"), [("terminal", "history.txt"), ("html", "history.html")]
)
def test_it_reads_as_agreed(turngate, folder, format, name):
    check(name, turngate("history", folder, "--format", format).stdout)


def test_one_run_outside_git_is_a_history_and_its_names_stay_text(turngate, tmp_path):
    run = scenarios.results((simple(f"{EVERYTHING}a", known_failure=EVERYTHING), ["2"]))
    folder = save([run], tmp_path / "runs")
    text, page = (turngate("history", folder, "--format", f).stdout for f in ("terminal", "html"))
    assert "failing since 2026-01-01 00:00" in text
    assert_safe_to_print(text + page)
    assert "<script" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere: there is no such folder"),
        (["runs", "-o", "runs/history.json"], "would then be read as one of the runs"),
        ([], "there is no turngate.yaml here"),
    ],
)
def test_bad_input_is_named(turngate, tmp_path, arguments, message):
    save(scenarios.eventful_history()[:1], tmp_path / "runs")
    done = turngate("history", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.slow
def test_a_checkout_shows_what_ci_stored_and_reproduces_the_comments_break(tmp_path):
    repository = Repository(tmp_path)
    repository.commit(project.FILES)
    with FakeGitHub(repository.git_root) as github:
        runner = Runner(repository, github)
        runner.origin = repository.url
        commits = [runner.store({"VERSION": str(number)}) for number in range(2)]
        event = runner.pull_request(project.BROKEN)
        runner.run(event)
        command = shlex.split(rendered(runner.comment).blocks[-1])[1:]
        commits.append(runner.store({"VERSION": "after the branch left"}))
    place = {"cwd": runner.checkout(event.sha), "env": {"PATH": os.environ["PATH"]}}

    history = json.loads(
        run_turngate("history", "--base", "main", "--format", "json", **place).stdout
    )
    again = run_turngate(*command, **place)

    assert [run["commit"] for run in history["runs"]] == commits
    assert {(turn["passes"], turn["trials"]) for turn in history["turns"]} == {(7, 7)}
    assert again.returncode == 1, again.stderr
    assert "main      subtract(" in again.stdout
    assert "this run  387589" in again.stdout
