"""Exit codes, statuses, templates and bad input."""

import json
import socket

import pytest

from tests.action import project
from tests.action.project import BROKEN
from tests.action.runner import rendered
from tests.builders import make_case, make_results
from tests.fakes.github import WRITE_TOKEN
from turngate.results.file import dump_results, write_results

pytestmark = pytest.mark.usefixtures("one_trial_baselines")


def test_fail_on_decides_the_exit_code_but_never_silences_the_status(runner, github):
    runner.store(project.replying({"Hello": "Go away"}))
    unchanged = runner.pull_request({})
    assert runner.run(unchanged, commit_status="true").result == (0, "pass")
    assert runner.run(unchanged, commit_status="true", fail_on="failure").result == (1, "pass")
    outage = runner.run(unchanged, commit_status="true", env={"OUTAGE_AT": "2009?"})
    assert outage.result == (3, "inconclusive")
    broken = runner.pull_request(BROKEN)
    step = runner.run(broken, commit_status="true", fail_on="never")
    assert (step.result, step.outputs["fixed"]) == ((0, "regressed"), "1")

    states = [status["state"] for status in github.statuses]
    assert states == ["success", "failure", "error", "failure"]
    assert github.statuses[-1]["sha"] == broken.payload["pull_request"]["head"]["sha"]
    assert github.statuses[-1]["context"] == "turngate/finance"


def test_on_failure_comments_only_once_there_is_something_to_fix(runner, github):
    runner.store()
    runner.run(runner.pull_request({}), comment="on-failure")
    assert github.comments == []
    runner.run(runner.pull_request(BROKEN), comment="on-failure")
    assert "❌" in runner.comment
    runner.run(runner.pull_request(project.HEALTHY), comment="on-failure")
    assert "✅" in runner.comment


def test_github_being_down_changes_neither_results_nor_verdict(runner, github):
    runner.store()
    github.fail("*", "/", 503, times=99)
    step = runner.run(runner.pull_request(BROKEN), commit_status="true")
    assert step.result == (1, "regressed")
    assert "turn 3" in step.file("comment").read_text()
    assert "turn 3" in step.summary
    assert len(step.annotations("warning")) == 2


def test_a_template_can_override_one_block(runner):
    template = '{% extends "comment.md.j2" %}{% block footer %}Ask the evals team.{% endblock %}'
    runner.run(runner.pull_request({"ours.md.j2": template, **BROKEN}), template="ours.md.j2")
    assert "Ask the evals team." in runner.comment
    assert "turn 3" in runner.comment


def test_a_comment_on_5000_regressions_is_accepted(runner, repository):
    turns = [(f"question {n}", "1") for n in range(10)]
    cases = [make_case(f"conversation-{n}", *turns) for n in range(500)]
    repository.commit({"base.json": dump_results(make_results(*((c, ["1"] * 10) for c in cases)))})
    step = runner.prepare(runner.pull_request({}), results="head.json", baseline="base.json")
    write_results(make_results(*((c, ["2"] * 10) for c in cases)), step.workspace / "head.json")
    step = step.in_process()
    assert (step.code, step.outputs["newly-failing"]) == (1, "5000")
    assert len(runner.comment.encode()) < 65_000
    assert rendered(runner.comment).count("<details") == rendered(runner.comment).count("</details")
    assert "Shortened to fit" in runner.comment
    assert len(step.summary.encode()) < 1024 * 1024
    assert 0 < len(step.annotations("error")) <= 10


def test_supplied_results_are_redacted_before_they_are_stored(runner, repository):
    step = runner.prepare(runner.push(), results="given.json")
    given = make_results((make_case("leak", ("Hi", "Hello")), [f"Use {WRITE_TOKEN}"]))
    write_results(given, step.workspace / "given.json")
    step = step.in_process()
    stored = repository.stored_results(repository.stored()[0])
    assert stored["results"][0]["turns"][0]["response"] == "Use [redacted]"
    assert WRITE_TOKEN not in step.log + step.summary + step.file("report").read_text()


def test_a_bad_suite_is_annotated_on_its_line_whatever_fail_on_says(runner):
    files = {"turngate.yaml": project.SUITE.replace("expected_tools", "expected_tool")}
    step = runner.run(runner.pull_request(files), fail_on="never")
    assert step.result == (2, "inconclusive")
    assert step.annotations("error")[0].startswith("::error file=turngate.yaml,line=10,")
    assert "expected_tools" in step.summary


def test_bad_inputs_are_named_before_anything_runs(runner, github):
    event = runner.pull_request({"twin.yaml": project.SUITE, "bad.j2": "{% if %}"})
    workspace = runner.checkout(event.sha)
    for inputs, message in [
        ({"repeats": "0"}, '`repeats`: "0" must be a whole number of 1 or more'),
        ({"fail_on": "always"}, "must be regression, failure or never"),
        ({"shard": "4/3"}, "input `shard`"),
        ({"baseline_branch": "a b"}, "must be the name of a branch"),
        ({"suite": "evals/*.yaml"}, '"evals/*.yaml" matches no file'),
        ({"suite": "*.yaml"}, 'are both named "finance"'),
        ({"suite": "*.yaml", "name": "x"}, "`name` is for one suite"),
        ({"working_directory": "nowhere"}, 'there is no folder "nowhere"'),
        ({"baseline": "../base.json"}, "lies outside the repository"),
        ({"results": "shards"}, '"shards" matches no results file'),
        ({"results": "shards", "filter": "x"}, "`results` runs nothing"),
        ({"shard": "1/2", "baseline_fallback": "run"}, "cannot go with `shard`"),
        ({"requirements": "none.txt"}, 'there is no "none.txt"'),
        ({"template": "none.j2"}, "none.j2: cannot read"),
        ({"template": "bad.j2"}, "bad.j2:1"),
        ({"filter": "nothing"}, '"nothing"'),
        ({"pr_number": "8"}, "this event is about pull request 7"),
    ]:
        step = runner.run(event, workspace=workspace, **inputs)
        assert step.result == (2, "inconclusive"), inputs
        assert message in step.annotations("error")[0]
        assert not list(workspace.rglob("results.json"))
    assert github.writes == []


def test_the_default_repeats_do_not_undercut_the_suite(runner):
    event = runner.pull_request({"turngate.yaml": project.SUITE + "execution: {repeats: 3}"})
    assert runner.run(event, repeats=1).results["run"]["repeats"] == 3
    assert runner.run(event, repeats=2).results["run"]["repeats"] == 2


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"turngate.yaml": "test_cases: ["}, "turngate.yaml:"), ({"agent.py": "import gone"}, "gone")],
    ids=["suite", "agent"],
)
def test_a_step_that_cannot_run_withdraws_its_own_earlier_verdict(runner, github, files, cause):
    runner.store({"other.json": project.echo_suite("other", 1)})
    older = runner.pull_request({})
    runner.run(older)
    runner.run(older, suite="other.json")
    before = [comment.body for comment in github.comments]

    assert runner.run(runner.pull_request(files)).code == 2
    ours, other = github.comments
    assert "<h3>⚠️ Turngate could not run" in rendered(ours.body)
    assert cause in ours.body
    assert other.body == before[1]

    runner.run(runner.pull_request(project.FILES))
    assert runner.run(older, template="none.j2").code == 2
    assert "<h3>✅" in rendered(ours.body)
    assert len(github.comments) == 2


def test_a_secret_from_the_agents_settings_stays_out_of_a_failed_start(runner):
    runner.run(runner.pull_request({}))
    agent = {
        "type": "http",
        "url": "http://127.0.0.1:${PORT}/chat",
        "headers": {"Authorization": "Bearer ${WORD}"},
        "start": {"command": ["printenv", "WORD", "AN_UNSET_NAME_MAKES_IT_FAIL"]},
    }
    suite = json.dumps({"agent": agent, "test_cases": [{"input": "Hi", "ground_truth": "Hi"}]})
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        env = {"WORD": "open-sesame-0123", "PORT": str(not_listening.getsockname()[1])}
        step = runner.run(runner.pull_request({"turngate.yaml": suite}), env=env)
    assert step.code == 2
    assert "[redacted]" in runner.comment
    assert "open-sesame" not in runner.comment + step.summary


def test_the_output_folder_never_replaces_what_the_step_reads(runner):
    template = {"out/finance/comment.md": "{{ report.verdict }}"}
    step = runner.run(runner.push(template), output_dir="out", template="out/finance/comment.md")
    assert step.code == 2
    assert "uses that file already" in step.log
    assert [path.name for path in (step.workspace / "out/finance").iterdir()] == ["comment.md"]


def test_results_can_be_published_from_the_output_folder(runner):
    event = runner.pull_request({})
    ran = runner.run(event, comment="false")
    step = runner.run(event, workspace=ran.workspace, results="turngate-results")
    assert step.result == (0, "no_baseline")
