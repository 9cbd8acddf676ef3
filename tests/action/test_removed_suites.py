"""A suite that a step no longer runs is reported, and no other is."""

import pytest

from tests.action import project
from tests.fakes.github import READ_TOKEN

KEPT = project.echo_suite("kept", 1, "../replies.json")
GONE = project.echo_suite("gone", 2, "../../replies.json").replace('"w', '"v')
SUITES = {"evals/kept.json": KEPT, "evals/deep/gone.json": GONE}
GLOB = "./evals/**/*.json"
DELETED = {"evals/deep/gone.json": None}


def removals(github):
    return [comment.body for comment in github.comments if "was removed" in comment.body]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "glob"),
    [({**DELETED, "evals/gone.json.off": GONE}, GLOB), ({}, "evals/*.json")],
    ids=["moved away", "glob edited"],
)
def test_a_suite_that_stops_matching_is_reported_until_that_is_merged(runner, github, files, glob):
    runner.given_baseline(SUITES, suite=GLOB)

    step = runner.run(runner.pull_request(files), suite=glob)

    assert step.result == (0, "pass")
    (comment,) = removals(github)
    for text in (comment, step.summary):
        assert "`evals/deep/gone.json`" in text
        assert "2 conversations removed: `c0`, `c1`" in text

    assert "was removed" in runner.run(runner.push(files), suite=glob).summary
    later = runner.pull_request({}, number=8, branch="later")
    assert "removed" not in runner.run(later, suite=glob).summary


@pytest.mark.slow
def test_fail_on_weakened_blocks_a_removed_suite_and_an_excused_case(runner, github):
    runner.given_baseline(SUITES, suite=GLOB)
    runner.inputs.update(suite=GLOB, fail_on="weakened")
    fewer = {
        "evals/deep/gone.json": GONE.replace('"name": "c1"', '"known_failure": "x", "name": "c1"')
    }
    for files in (fewer, DELETED):
        step = runner.run(runner.pull_request(files))
        assert (step.result, step.outputs["weakened"]) == ((1, "pass"), "1")
        assert sum("❌" in comment.body for comment in github.comments) == 1
        assert step.annotations("error")
    assert runner.run(runner.merge()).code == 0


def test_a_suite_that_is_put_back_gets_its_verdict_again_in_the_same_comment(runner, github):
    runner.given_baseline(SUITES, suite=GLOB)
    runner.run(runner.pull_request(DELETED), suite=GLOB)
    assert removals(github)
    runner.run(runner.pull_request(SUITES), suite=GLOB)
    assert (removals(github), len(github.comments)) == ([], 2)


def test_a_rename_a_filter_a_shard_and_a_narrower_job_remove_nothing(runner, github):
    runner.given_baseline(SUITES, suite=GLOB)
    event = runner.pull_request(DELETED)
    steps = [
        runner.run(event, suite=GLOB, filter="c0"),
        runner.run(event, suite=GLOB, shard="1/1"),
        runner.run(event, suite="evals/kept.json", env={"GITHUB_JOB": "smoke"}),
        runner.run(runner.pull_request({"evals/new/moved.json": GONE}), suite=GLOB),
    ]
    assert not [step for step in steps if "removed" in step.summary]


def test_each_leg_of_a_matrix_leaves_the_others_suites_alone(runner, github):
    push = runner.push(SUITES)
    for event in (push, runner.pull_request({})):
        for file in SUITES:
            assert "removed" not in runner.run(event, suite=file).summary
    assert ["no regressions" in comment.body for comment in github.comments] == [True, True]


def test_a_suite_that_the_pr_added_and_dropped_keeps_no_verdict(runner, github):
    runner.repository.commit({"evals/kept.json": KEPT})
    runner.run(runner.pull_request(SUITES), suite=GLOB)
    runner.run(runner.pull_request(DELETED), suite=GLOB)
    assert ["no longer run" in comment.body for comment in github.comments] == [True, False]


def test_the_job_that_comments_for_a_fork_reports_it(runner, github, tmp_path):
    runner.given_baseline(SUITES, suite=GLOB)
    event = runner.pull_request(DELETED, source="stranger/fork")
    forks = runner.run(event, suite=GLOB, token=READ_TOKEN)

    runner.with_artifact(runner.after(event), forks, workspace=tmp_path / "empty").in_process()

    assert len(removals(github)) == 1
