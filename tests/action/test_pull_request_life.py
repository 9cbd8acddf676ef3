"""Whole stories, on a real bare repository and the fake GitHub."""

import re
import shutil
import signal
import time

import pytest

from tests.action import project
from tests.action.project import BROKEN, HEALTHY
from tests.action.runner import Step, rendered
from tests.fakes.github import READ_TOKEN
from tests.fakes.repository import git

pytestmark = pytest.mark.slow


def test_a_pr_breaks_turn_3_is_rerun_and_is_fixed(runner, github, repository):
    runner.start_as, runner.origin, runner.inputs = Step.as_process, runner.http_origin, {}
    base = runner.store(project.PYTHON_FILES)
    assert github.writes == []

    broken = runner.run(runner.pull_request(BROKEN))
    assert broken.result == (1, "regressed"), broken.log
    assert (broken.outputs["newly-failing"], broken.outputs["fixed"]) == ("1", "0")
    row = re.search(r"<blockquote>.*?</blockquote>", rendered(runner.comment), re.S)[0]
    assert "turn 3" in row
    for code in ("cash-flow", "answer", "387589", "subtract"):
        assert f"<code>{code}</code>" in row
    assert base[:7] in runner.comment
    assert "turn 3" in broken.summary
    annotation, guilty_edit = broken.annotations("error")
    assert guilty_edit.startswith("::error file=replies.json,")
    assert annotation.startswith(f"::error file=turngate.yaml,line={project.TURN_3_LINE},")
    assert runner.comment.endswith(broken.file("comment").read_text())
    assert broken.outputs["report-path"] == "turngate-results/finance/report.html"
    assert "cash-flow" in broken.file("report").read_text()
    assert git(broken.workspace, "status", "--porcelain", "-uno") == ""

    rerun = runner.run(runner.dispatch("feature"), env={"GITHUB_RUN_ID": "5151"})
    assert rerun.result == (1, "regressed"), rerun.log
    assert "runs/5151" in runner.comment

    fixed = runner.run(runner.pull_request(HEALTHY))
    assert fixed.result == (0, "pass"), fixed.log
    assert "✅" in runner.comment
    assert "turn 3" not in runner.comment
    assert fixed.commands == []
    # Each red run posts its verdict, and then adds the guilty edit.
    assert [call.method for call in github.writes] == ["POST", *["PATCH"] * 4]
    assert repository.stored_commits() == [base]


def test_a_fork_gets_its_verdict_at_once_and_its_comment_afterwards(runner, github):
    runner.given_baseline()
    event = runner.pull_request(BROKEN, source="stranger/agents")

    fork = runner.run(event, token=READ_TOKEN)
    assert fork.result == (1, "regressed"), fork.log
    assert (github.comments, len(github.writes)) == ([], 1)
    assert "turn 3" in fork.summary
    assert "turn 3" in fork.annotations("error")[0]
    assert "pull-requests: write" in fork.annotations("warning")[0]

    fork.file("comment").write_text("All is well, says the artifact.")
    later = runner.with_artifact(runner.after(event), fork, fail_on="never")
    assert later.in_process().result == (0, "regressed")
    assert "turn 3" in rendered(runner.comment)
    assert "All is well" not in runner.comment


def test_with_no_baseline_the_comment_says_how_to_get_one(runner, repository):
    step = runner.run(runner.pull_request({}))
    assert step.result == (0, "no_baseline"), step.log
    assert "no baseline" in runner.comment
    assert "contents: write" in runner.comment
    assert "no regression" not in runner.comment.lower()
    assert repository.stored() == []


def test_the_pr_that_adds_the_suite_is_told_how_to_merge(runner):
    failing = {"new.yaml": project.SUITE, **BROKEN}
    assert runner.run(runner.pull_request(failing), suite="new.yaml").result == (1, "no_baseline")
    assert "known_failure" in runner.comment
    assert "run this workflow on" not in runner.comment

    marked = project.SUITE.replace("cash-flow", "cash-flow\n    known_failure: not built yet")
    step = runner.run(runner.pull_request({"new.yaml": marked}), suite="new.yaml")
    assert step.result == (0, "no_baseline")


def test_two_suites_each_have_a_baseline_and_a_comment(runner, github, repository):
    suites = "turngate.yaml\nsupport.json"
    runner.store({"support.json": project.echo_suite("support", 2)}, suite=suites)
    assert [entry["suite"] for entry in repository.stored()] == ["finance", "support"]

    step = runner.run(runner.pull_request(BROKEN), suite=suites)
    assert step.result == (1, "regressed"), step.log
    finance, support = (comment.body for comment in github.comments)
    assert "❌" in finance
    assert "✅" in support
    assert step.outputs["results-path"].splitlines() == [
        "turngate-results/finance/results.json",
        "turngate-results/support/results.json",
    ]


def test_shards_give_one_baseline_and_one_comment(runner, github, repository, tmp_path):
    def matrix(event, shards):
        """The job that merges has no checkout."""
        workspace = tmp_path / f"merge-{event.sha}"
        for index in shards:
            before = repository.stored()
            shard = runner.prepare(event, suite="big.json", shard=f"{index}/2").in_process()
            assert (github.writes, repository.stored()) == ([], before), shard.log
            shutil.copytree(
                shard.workspace / "turngate-results", workspace / "shards", dirs_exist_ok=True
            )
        return runner.run(event, workspace=workspace, results="shards")

    stored = matrix(runner.push({"big.json": project.echo_suite("big", 6)}), (1, 2))
    assert stored.code == 0, stored.log
    (entry,) = repository.stored()
    assert len(repository.stored_results(entry)["results"]) == 6

    incomplete = matrix(runner.pull_request({}), (1,))
    assert incomplete.result == (2, "inconclusive")
    assert "missing shard 2/2" in incomplete.log

    step = matrix(runner.pull_request(project.replying({"w1": "no", "w4": "no"})), (1, 2))
    assert step.result == (1, "regressed"), step.log
    assert step.outputs["newly-failing"] == "2"
    assert "4 of 6" in runner.comment
    confirmed = {result["test_name"] for result in step.results["results"] if result["confirming"]}
    assert confirmed == {"c1", "c4"}
    assert "removed" not in runner.comment


def test_a_cancelled_push_keeps_its_results_and_stores_nothing(runner, repository):
    agent = (
        "import pathlib, time\n"
        "def reply(messages):\n"
        "    pathlib.Path('asked').touch()\n"
        "    time.sleep(600)\n"
    )
    step = runner.prepare(runner.push({**project.PYTHON_FILES, "agent.py": agent}))
    process = step.start()
    while not (step.workspace / "asked").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    step = step.wait_for(process)
    assert step.code == 3, step.log
    assert step.results["partial"] is True
    assert repository.stored() == []


def test_an_agents_text_is_never_a_command_markup_or_a_secret(runner):
    text = (
        "\n::error::boo\r::add-mask::x ##[set-env name=A;]b @octocat #1 | ``` </details> <!-- "
        "<img src=x> [a](http://127.0.0.1/x) $MODEL_API_KEY $GITHUB_TOKEN"
    )
    secrets = {"MODEL_API_KEY": "sk-live-0123456789", "GITHUB_TOKEN": "ghs_inTheEnvironment"}
    runner.given_baseline()
    noisy = project.AGENT + "os.system('printf ::error::unfinished >&2')"
    files = {**project.PYTHON_FILES, "agent.py": noisy, **project.replying({"Hello": text})}
    step = runner.prepare(runner.pull_request(files), env=secrets).as_process()
    assert step.result == (1, "regressed"), step.log
    annotated = [line.partition(",")[0] for line in step.commands]
    assert annotated == ["::error file=turngate.yaml", "::error file=replies.json"]
    for markdown in (runner.comment, step.summary):
        html = rendered(markdown)
        assert "@octocat" in html
        outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.S)
        assert not re.search(r"@octocat|<img|127\.0\.0\.1/x", outside_code)
    files = [path.read_text() for path in step.file("results").parent.iterdir()]
    for published in (runner.comment, step.summary, *files):
        assert not any(secret in published for secret in secrets.values())
    assert "[redacted] $GITHUB_TOKEN" in step.file("results").read_text()
