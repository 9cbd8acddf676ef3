"""What each event is compared with, and what it may write."""

import shutil
from dataclasses import replace

import pytest

from tests.action import project
from tests.action.project import BROKEN
from tests.fakes.github import Pull
from tests.fakes.repository import git


def base_of(step):
    return step.diff["baseline"]["commit"]


@pytest.mark.slow
def test_a_pr_is_compared_with_what_was_checked_out_and_not_blamed_for_the_base(runner):
    forked_at = runner.given_baseline()
    runner.pull_request({"notes.txt": "one"})
    merged_onto = runner.store(BROKEN)
    event = runner.pull_request({"notes.txt": "two"})
    pull = event.payload["pull_request"]
    assert pull["base"]["sha"] == forked_at

    merge = runner.run(event)
    assert (merge.result, base_of(merge)) == ((0, "pass"), merged_onto)
    head = runner.run(event, workspace=runner.checkout(pull["head"]["sha"]))
    assert (head.result, base_of(head)) == ((0, "pass"), forked_at)
    assert head.outputs["fixed"] == "0"


def test_a_pr_run_that_checked_out_the_base_is_refused(runner, github):
    base = runner.given_baseline()
    step = runner.run(runner.pull_request(BROKEN), workspace=runner.checkout(base))
    assert step.result == (2, "inconclusive")
    assert "neither the head of pull request 7" in step.annotations("error")[0]
    assert github.writes == []


def test_a_commit_made_by_an_earlier_step_does_not_hide_the_events_commit(runner, repository):
    event = runner.push()
    workspace = runner.checkout(event.sha)
    git(workspace, "commit", "--allow-empty", "-m", "Generated files")
    assert runner.run(event, workspace=workspace).code == 0
    assert repository.stored_commits() == [event.sha]


@pytest.mark.parametrize("name", ["schedule", "workflow_dispatch"])
def test_a_scheduled_or_dispatched_run_of_the_base_stores(runner, repository, name):
    event = runner.dispatch("main", name)
    if name == "schedule":
        event = replace(event, payload={"repository": None})
    step = runner.run(event)
    assert (step.code, repository.stored_commits()) == (0, [event.sha])
    assert "now the baseline" in step.summary
    assert "To get one" not in step.summary


@pytest.mark.slow
def test_only_base_branches_store(runner, repository, github):
    base = runner.given_baseline()
    event = runner.push(BROKEN, "release/1")
    for other in (event, replace(event, ref="refs/tags/main")):
        step = runner.run(other)
        assert (step.result, base_of(step)) == ((1, "regressed"), base)
    assert (repository.stored_commits(), github.writes) == ([base], [])

    assert runner.run(event, base_branches="develop, release/*").code == 1
    assert repository.stored()[-1]["branch"] == "release/1"


def test_a_run_on_main_that_checked_out_other_code_does_not_store_it(runner, repository):
    base = runner.given_baseline()
    workspace = runner.checkout(repository.commit(BROKEN, "feature"))
    assert runner.run(runner.dispatch("main"), workspace=workspace).result == (1, "regressed")
    assert repository.stored_commits() == [base]


def test_a_dispatch_must_have_checked_out_the_pr_that_it_names(runner, repository, github):
    base = runner.given_baseline()
    merge = runner.pull_request(BROKEN).sha

    on_main = runner.run(runner.dispatch("main"), pr_number=7, commit_status="true")
    assert on_main.result == (2, "inconclusive")
    assert "refs/pull/7/merge" in on_main.log
    assert "has no pull request 8" in runner.run(runner.dispatch("main"), pr_number=8).log
    assert github.writes == []

    step = runner.run(runner.dispatch("main"), pr_number="#7", workspace=runner.checkout(merge))
    assert step.result == (1, "regressed")
    assert "turn 3" in runner.comment
    assert repository.stored_commits() == [base]


def test_a_dispatch_asks_which_pr_when_the_branch_has_two(runner, github):
    runner.pull_request({})
    github.pulls[8] = replace(github.pulls[7], number=8)
    github.pulls[9] = Pull(9, "1" * 40, head_repository="acme/another-fork")
    step = runner.run(runner.dispatch("feature"))
    assert step.code == 2
    assert "pull requests 7 and 8; set `pr-number`" in step.log


@pytest.mark.slow
def test_a_filtered_rerun_is_never_green_and_never_stores(runner, repository, github):
    base = runner.given_baseline()
    runner.pull_request(BROKEN)

    step = runner.run(runner.dispatch("feature"), filter="greeting", commit_status="true")
    assert step.result == (3, "inconclusive")
    assert step.diff["changes"] == []
    assert "✅" not in runner.comment
    step = runner.run(runner.dispatch("feature"), filter="cash", commit_status="true")
    assert step.result == (1, "regressed")
    assert [status["state"] for status in github.statuses] == ["failure"]

    repository.commit({})
    assert runner.run(runner.dispatch("main"), filter="greeting").result == (3, "inconclusive")
    assert repository.stored_commits() == [base]


def test_a_filtered_run_with_no_baseline_is_not_green_either(runner):
    assert runner.run(runner.pull_request({}), filter="greeting").result == (3, "inconclusive")
    assert "no baseline" in runner.comment
    assert "Against" not in runner.comment


@pytest.mark.parametrize("name", ["pull_request_target", "workflow_run"])
def test_no_suite_runs_with_the_repositorys_secrets(runner, github, name):
    pull = runner.pull_request({**project.PYTHON_FILES, "agent.py": "open('imported', 'w')"})
    event = runner.after(pull) if name == "workflow_run" else replace(pull, name=name)
    step = runner.run(event, workspace=runner.checkout(pull.sha))
    assert step.result == (2, "inconclusive")
    assert f"does not run a suite under `{name}`" in step.log
    assert not (step.workspace / "imported").exists()
    assert github.calls == []


@pytest.mark.slow
def test_an_artifact_counts_only_for_the_head_that_made_it(runner, repository, github):
    older = runner.pull_request(BROKEN, source="stranger/agents")
    first = runner.run(older, comment="false")
    other = runner.pull_request({"other.txt": ""}, number=8, branch="other")
    step = runner.with_artifact(runner.after(other), first).in_process()
    assert step.code == 2
    assert "neither the triggering run's head" in step.log

    runner.pull_request(project.HEALTHY)
    assert "newer commit" in runner.with_artifact(runner.after(older), first).in_process().log
    assert (github.writes, repository.stored()) == ([], [])


def test_an_artifact_is_only_data(runner, github):
    event = runner.pull_request(BROKEN, source="stranger/agents")
    first = runner.run(event, comment="false")
    original = first.file("results").read_text()

    def relayed(old, new):
        first.file("results").write_text(original.replace(old, new))
        return runner.with_artifact(runner.after(event), first).in_process()

    assert "is not a commit" in relayed(event.sha, "--version").log
    step = relayed('"finance"', '"../../x --> @octocat\\n::error::boo"')
    assert step.file("results").resolve().is_relative_to(step.workspace / "turngate-results")
    assert step.commands == []
    assert "@" not in runner.comment.partition("\n")[0]

    linked = runner.prepare(runner.after(event), results="results.json")
    (linked.workspace / "results.json").symlink_to(first.file("results"))
    assert "only plain files" in linked.in_process().log


def test_results_of_another_commit_do_not_become_the_baseline(runner, repository):
    first = runner.run(runner.pull_request({}), comment="false")
    step = runner.with_artifact(runner.push(), first).in_process()
    assert step.code == 2
    assert "but this run is of" in step.log
    assert repository.stored() == []


def test_name_keeps_supplied_results_apart_too(runner, repository):
    event = runner.push()
    first = runner.run(event, shard="1/1")
    for name in ("small-model", "large-model"):
        assert runner.with_artifact(event, first, name=name).in_process().code == 0
    assert [entry["suite"] for entry in repository.stored()] == ["small-model", "large-model"]


def test_shards_with_nothing_to_run_still_count(base, runner):
    event = runner.pull_request({})
    merge = runner.prepare(event, results="shards")
    for index in (1, 2):
        shard = runner.run(event, shard=f"{index}/2", fail_on="never", filter="greeting")
        assert shard.code == 0, shard.log
        shutil.copytree(shard.file("results").parent, merge.workspace / "shards" / str(index))
    assert merge.in_process().result == (3, "inconclusive")


@pytest.mark.slow
def test_a_privileged_job_ignores_the_workspace_and_follows_a_moved_suite(base, runner, tmp_path):
    moved = {"turngate.yaml": None, "moved.yaml": project.SUITE, **BROKEN}
    event = runner.pull_request(moved, source="stranger/agents")
    first = runner.run(event, suite="moved.yaml", comment="false")
    step = runner.with_artifact(runner.after(event), first)
    git(step.workspace, "remote", "set-url", "origin", tmp_path / "elsewhere")
    assert step.in_process().result == first.result == (1, "regressed")


def test_a_forks_pr_is_run_by_number_only_at_the_commit_that_was_read(runner, github):
    runner.given_baseline()
    event = runner.pull_request(BROKEN, source="stranger/agents")
    read = event.payload["pull_request"]["head"]["sha"]

    def by_number():
        options = {"pr_number": 7, "commit_status": "true", "workspace": runner.checkout(read)}
        return runner.run(runner.dispatch("main"), **options)

    assert by_number().result == (1, "regressed")
    runner.pull_request(project.HEALTHY)
    assert by_number().result == (2, "inconclusive")
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(read, "failure")]
