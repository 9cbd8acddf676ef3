"""Writing to the baseline branch, on a real bare repository."""

import base64
import json
import os
import shutil

import pytest

from tests.action import project
from tests.fakes.github import READ_TOKEN, WRITE_TOKEN, FakeGitHub
from tests.fakes.repository import BASELINE_BRANCH, git


def test_writing_touches_nothing_in_the_checkout(runner, repository):
    event = runner.push()
    clone = repository.clone()
    (clone / "staged.txt").write_text("work in progress")
    git(clone, "add", "staged.txt")

    def contents():
        return {path: path.read_bytes() for path in (clone / ".git").rglob("*") if path.is_file()}

    before = contents()
    in_a_hook = {"GIT_INDEX_FILE": str(clone / ".git/index"), "GIT_DIR": str(clone / ".git")}
    runner.run(event, workspace=clone, env=in_a_hook)
    assert repository.stored_commits() == [event.sha]
    assert contents() == before
    assert git(clone, "status", "--porcelain") == "A  staged.txt\n?? turngate-results/"


@pytest.mark.slow
def test_each_suite_and_branch_keeps_its_latest_and_history_does_not_grow(base, runner, repository):
    runner.inputs.update(baselines_kept=1, base_branches="release")
    release = runner.store(branch="release")
    support = runner.store({"support.json": project.echo_suite("support", 1)}, suite="support.json")
    latest = runner.store()
    assert repository.stored_commits() == [release, support, latest]
    files = git(repository.bare, "ls-tree", "-r", "--name-only", BASELINE_BRANCH).splitlines()
    assert sum(name.endswith(".json.gz") for name in files) == 3
    assert git(repository.bare, "rev-list", "--count", BASELINE_BRANCH) == "1"
    git(repository.bare, "fsck", "--strict")


@pytest.mark.slow
def test_a_write_that_loses_a_race_keeps_the_winners_baseline_unread(
    base, runner, repository, github
):
    before = repository.tip(BASELINE_BRANCH)
    winner = runner.store()
    path = repository.stored()[-1]["path"]
    winners_file = git(repository.bare, "rev-parse", f"{BASELINE_BRANCH}:{path}")
    winners_tip = [repository.tip(BASELINE_BRANCH)]
    repository.set_tip(BASELINE_BRANCH, before)

    runner.origin = runner.http_origin
    github.before_push = lambda: (
        winners_tip and repository.set_tip(BASELINE_BRANCH, winners_tip.pop())
    )
    loser = runner.store()

    assert repository.stored_commits() == [base, winner, loser]
    fetches = [call.body for call in github.git_calls if b"command=fetch" in call.body]
    assert fetches
    assert all(b"filter " in body and winners_file.encode() not in body for body in fetches)


def test_where_force_pushes_are_forbidden_the_baseline_still_lands(base, runner, repository):
    git(repository.bare, "config", "receive.denyNonFastForwards", "true")
    latest = runner.store(baselines_kept=1)
    assert repository.stored_commits() == [latest]


@pytest.mark.parametrize(
    ("index", "message"), [(json.dumps({"format": 2}), "upgrade"), ("[]", "is damaged")]
)
def test_an_index_that_cannot_be_read_is_not_overwritten(runner, repository, index, message):
    tip = repository.commit({"turngate-index.json": index}, BASELINE_BRANCH)
    step = runner.run(runner.push())
    assert (step.code, repository.tip(BASELINE_BRANCH)) == (3, tip)
    assert message in step.annotations("error")[-1]


def test_a_branch_that_holds_other_things_is_never_overwritten(runner, repository):
    event = runner.push()
    step = runner.run(event, baseline_branch="main")
    assert step.code == 2
    assert "holds something other" in step.log
    assert repository.tip() == event.sha


@pytest.mark.slow
def test_a_refused_push_says_why_and_its_token_is_in_no_argument(runner, github, tmp_path):
    spy = tmp_path / "bin" / "git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/argv\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    path = f"{spy.parent}:{os.environ['PATH']}"
    env = {"PATH": path, "GIT_TRACE_CURL": "1", "GIT_TRACE_REDACT": "0"}
    runner.origin = runner.http_origin

    step = runner.run(runner.push(), token=READ_TOKEN, env=env)

    assert (step.code, step.results["summary"]["passed"]) == (3, 2)
    (error,) = step.annotations("error")
    assert "403" in error
    assert "contents: write" in error
    assert "Send header" not in error
    seen = (tmp_path / "argv").read_text() + step.log
    assert " push " in seen
    assert READ_TOKEN not in seen
    assert github.git_calls[0].authorizations[0].split()[-1] not in seen


@pytest.mark.parametrize(
    ("left_by_checkout", "given"), [(READ_TOKEN, WRITE_TOKEN), (WRITE_TOKEN, READ_TOKEN)]
)
def test_either_token_may_be_the_one_that_can_push(
    runner, repository, github, tmp_path, left_by_checkout, given
):
    event = runner.push()
    checkout = repository.checkout(event.sha, runner.http_origin)
    basic = base64.b64encode(f"x-access-token:{left_by_checkout}".encode()).decode()
    included = tmp_path / "credentials.config"
    header = f"http.{github.server_url}/.extraheader"
    git(checkout, "config", "--file", included, header, f"AUTHORIZATION: basic {basic}")
    git(checkout, "config", f"includeIf.gitdir:{checkout}/.git.path", included)
    assert runner.run(event, workspace=checkout, token=given).code == 0
    assert repository.stored_commits() == [event.sha]
    [first] = github.git_calls[0].authorizations
    assert base64.b64decode(first.split()[-1]).decode().endswith(given)


@pytest.mark.slow
@pytest.mark.parametrize("address", ["git@127.0.0.1:", "ssh://org-1@127.0.0.1:22/"])
def test_an_ssh_origin_is_reached_with_the_token_where_there_is_no_ssh(runner, address):
    runner.origin, env = f"{address}acme/agents", {"GIT_SSH_COMMAND": "false"}
    assert runner.run(runner.push(), env=env).code == 0
    assert runner.run(runner.pull_request(project.BROKEN), env=env).result == (1, "regressed")


def test_an_ssh_key_pushes_when_the_token_may_not(runner, repository, tmp_path):
    ssh = tmp_path / "ssh"
    # It stands in for ssh, and runs the server's command here.
    ssh.write_text(f'#!/bin/sh\nfor last; do :; done\ncd {repository.git_root} && eval "$last"\n')
    ssh.chmod(0o755)
    runner.origin, event = "git@127.0.0.1:acme/agents", runner.push()
    assert runner.run(event, token=READ_TOKEN, env={"GIT_SSH_COMMAND": str(ssh)}).code == 0
    assert repository.stored_commits() == [event.sha]


def test_an_origin_elsewhere_never_sees_the_token(runner):
    with FakeGitHub() as elsewhere:
        runner.origin = f"{elsewhere.server_url}/acme/mirror"
        assert runner.run(runner.pull_request({})).result == (3, "inconclusive")
    assert {tuple(call.authorizations) for call in elsewhere.git_calls} == {()}
