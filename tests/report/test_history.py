"""`turngate history` on a folder of results files, and on what the action stored."""

import json
import os
import shlex

import pytest

from tests.action import project
from tests.action.runner import Runner
from tests.builders import altered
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
    assert page.count("<script") == 1


def history_of(turngate, tmp_path, form="json", **records):
    folder = save(scenarios.history_with(**records), tmp_path / form)
    shown = turngate("history", folder, "--format", form).stdout
    return json.loads(shown) if form == "json" else " ".join(shown.split())


@pytest.mark.slow
def test_chance_failures_are_flaky_and_only_a_break_is_failing_or_fixed(turngate, tmp_path):
    records = {
        "slipped first": "2 1 1 1 1 1 1 1 1 1 1 1",
        "slipped last": "1 1 1 1 1 1 1 1 1 1 1 2",
        "coin": "1 2 2 1 2 1 1 2 1 2 2 1",
        "broken": "1 1 1 1 1 1 2 2 2 2 2 2",
        "collapsed": f"11111 11111 11111 11111 1 1 1 1 1 1 1{'2' * 19} 2",
        "mended": "1 1 1 1 2222 2 2 111 1 1 1 1",
        "mended twice": "1111 1 2222 2 1111 1 2222 2 1111 1 1 1",
        "mended, then slipped": "11111 1 1 22222222 2 1111 1 1 2111 1 1 1",
    }
    turns = history_of(turngate, tmp_path, **records)["turns"]
    text = history_of(turngate, tmp_path, "terminal", **records)

    def runs(turn):
        return [tuple(c and int(c[0], 16) for c in each.values()) for each in turn["breaks"]]

    assert {turn["case"]: (turn["standing"], runs(turn)) for turn in turns} == {
        "slipped first": ("flaky", []),
        "slipped last": ("flaky", []),
        "coin": ("flaky", []),
        "broken": ("failing", [(7, None)]),
        "collapsed": ("failing", [(11, None)]),
        "mended": ("fixed", [(5, 8)]),
        "mended twice": ("fixed", [(3, 5), (7, 9)]),
        "mended, then slipped": ("flaky", [(4, 6)]),
    }
    assert "Flakiest (4) ✓✗✗✓✗✓✓✗✓✗✗✓ 6/12 coin" in text
    assert "mended turn 1 broke at `5a2b3c4` (2025-12-25); fixed at `8a2b3c4` (2025-12-28)" in text
    assert "it has passed 1 of 21 trials since then" in text


def test_a_commit_is_not_blamed_alone_for_a_break_that_follows_an_outage(turngate, tmp_path):
    text = history_of(turngate, tmp_path, "terminal", broken="11111 x 22222")
    assert "since `3a2b3c4` (2025-12-23), or in an ungraded run after `1a2b3c4`" in text


def test_a_run_that_an_outage_spoiled_is_not_shown_as_passing(turngate, tmp_path):
    records = {"graded": "1 1", **{f"lost {n}": "1 x" for n in range(7)}}
    last = history_of(turngate, tmp_path, **records)["runs"][-1]
    assert (last["pass_rate"], last["turns"], last["ungraded"]) == (1 / 8, 8, 7)
    for form in ("terminal", "html"):
        text = history_of(turngate, tmp_path, form, **records)
        assert "1 of 8 turns passed and 7 were not graded in the last run" in text
        assert "No turn fails" not in text
        assert "HTTP 429 from the provider" in text


def test_it_says_which_runs_it_left_out(turngate, tmp_path):
    runs = scenarios.history_with(steady=" ".join("1" * 34))
    runs[20] = altered(runs[20], run={"not_run": ["other"]})
    folder = save(runs, tmp_path / "runs")
    for form in ("terminal", "html", "json"):
        text = turngate("history", folder, "--format", form).stdout
        assert "Left out 2 older runs." in text
        assert "Left out 1 run that a filter" in text


def stored_history(tmp_path, changes, *options):
    """Pushes each change through the action. Returns the commits, and what `history` prints."""
    repository = Repository(tmp_path)
    repository.commit(project.FILES)
    with FakeGitHub(repository.git_root) as github:
        runner = Runner(repository, github)
        runner.origin = repository.url
        commits = list(map(runner.store, changes))
    place = {"cwd": runner.checkout(commits[-1]), "env": {"PATH": os.environ["PATH"]}}
    return commits, run_turngate("history", *options, **place).stdout


@pytest.mark.slow
def test_it_counts_the_older_runs_that_ci_stored(tmp_path):
    _, text = stored_history(tmp_path, [{"VERSION": str(number)} for number in range(32)])
    assert "Left out 1 older run." in text


@pytest.mark.slow
def test_the_page_has_the_replies_of_earlier_commits_that_ci_stored(tmp_path):
    changes = [{"VERSION": "1"}, project.BROKEN, project.FILES]
    (_, broke, fixed), page = stored_history(tmp_path, changes, "--format", "html")
    assert f"broke at <code>{broke[:7]}</code>" in page
    assert f"fixed at <code>{fixed[:7]}</code>" in page
    assert '<p class="said">387589</p>' in page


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
