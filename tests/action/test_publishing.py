"""Exit codes, statuses, templates and bad input."""

import json
import socket

import pytest

from tests.action import project
from tests.action.project import BROKEN
from tests.action.runner import rendered
from tests.builders import as_json, make_case, make_results
from tests.fakes.github import WRITE_TOKEN


@pytest.mark.slow
def test_fail_on_decides_the_exit_code_but_never_silences_the_status(runner, github):
    runner.given_baseline(project.replying({"Hello": "Go away"}))
    unchanged = runner.pull_request({})
    assert runner.run(unchanged, commit_status="true").result == (0, "pass")
    assert runner.run(unchanged, commit_status="true", fail_on="failure").result == (1, "pass")
    outage = project.replying({"2009?": project.OUTAGE})
    step = runner.run(unchanged, commit_status="true", files=outage)
    assert step.result == (3, "inconclusive")
    broken = runner.pull_request(BROKEN)
    step = runner.run(broken, commit_status="true", fail_on="never")
    assert (step.result, step.outputs["fixed"]) == ((0, "regressed"), "1")

    states = [status["state"] for status in github.statuses]
    assert states == ["success", "failure", "error", "failure"]
    assert github.statuses[-1]["sha"] == broken.payload["pull_request"]["head"]["sha"]
    assert github.statuses[-1]["context"] == "turngate/finance"


def test_a_template_can_override_one_block(runner):
    template = '{% extends "comment.md.j2" %}{% block footer %}Ask the evals team.{% endblock %}'
    runner.run(runner.pull_request({"ours.md.j2": template, **BROKEN}), template="ours.md.j2")
    assert "Ask the evals team." in runner.comment
    assert "turn 3" in runner.comment


@pytest.mark.slow
def test_a_comment_and_a_status_are_cut_to_what_github_accepts(runner, repository, github):
    cases = [make_case(f"🔥 {n} {'长' * 190}", (f"question {n}", "1")) for n in range(130)]
    before, after = (
        json.dumps(as_json(make_results(*((case, [reply]) for case in cases))))
        for reply in ("1", "2")
    )
    repository.commit({"base.json": before})
    event = runner.pull_request({"head.json": after})
    step = runner.run(event, results="head.json", baseline="base.json", commit_status="true")
    assert (step.code, step.outputs["newly-failing"]) == (1, "130")
    assert len(runner.comment.encode()) < 65_000
    assert rendered(runner.comment).count("<details") == rendered(runner.comment).count("</details")
    assert "Shortened to fit" in runner.comment
    assert len(step.summary) > len(runner.comment)
    assert 0 < len(step.annotations("error")) <= 10
    assert [status["state"] for status in github.statuses] == ["failure"]


def test_supplied_results_are_redacted_before_they_are_stored(runner, repository):
    given = make_results((make_case("leak", ("Hi", "Hello")), [f"Use {WRITE_TOKEN}"]))
    files = {"given.json": json.dumps(as_json(given))}
    step = runner.run(runner.push(), files=files, results="given.json")
    stored = repository.stored_results(repository.stored()[0])
    assert stored["results"][0]["turns"][0]["response"] == "Use [redacted]"
    assert WRITE_TOKEN not in step.log + step.summary + step.file("report").read_text()


def test_annotations_and_outputs_encode_their_separators(runner):
    files = {"x,y.yaml": project.SUITE.replace("cash-flow", '"a: b, 100%0A"'), **BROKEN}
    step = runner.run(runner.pull_request(files), suite="x?y.yaml", output_dir="a\nverdict=pass")
    (annotation,) = step.annotations("error")
    assert annotation.startswith("::error file=x%2Cy.yaml,line=8,title=")
    assert "a%3A b%2C 100%250A" in annotation
    assert step.verdict == "no_baseline"
    assert step.outputs["diff-path"] == "a\nverdict=pass/finance/diff.json"


def test_a_bad_suite_is_annotated_on_its_line_whatever_fail_on_says(runner):
    files = {"turngate.yaml": project.SUITE.replace("expected_tools", "expected_tool")}
    step = runner.run(runner.pull_request(files), fail_on="never")
    assert step.result == (2, "inconclusive")
    assert step.annotations("error")[0].startswith("::error file=turngate.yaml,line=10,")
    assert "expected_tools" in step.summary


@pytest.mark.slow
def test_bad_inputs_are_named_before_anything_runs(runner, github):
    event = runner.pull_request(
        {"twin.yaml": project.SUITE, "bad.j2": "{% if %}", "wide.j2": "é".encode("utf-16")}
    )
    workspace = runner.checkout(event.sha)
    for inputs, message in [
        ({"repeats": "0"}, '`repeats`: "0" must be a whole number of 1 or more'),
        ({"confirm": "-1", "concurrency": "x"}, 'or more%0Ainput `concurrency`: "x" must be a'),
        ({"commit_status": "yes"}, '"yes" must be true or false'),
        ({"suite": ","}, "`suite` names no file"),
        ({"fail_on": "always"}, "must be regression, weakened, failure or never"),
        ({"control": "yes"}, '"yes" must be auto or off'),
        ({"baseline_repeats": "0"}, '"0" must be auto, or a whole number'),
        ({"paths": "- src/**"}, "with no dash or quotes"),
        ({"paths": "src/*.{py,md}"}, "braces are not expanded"),
        ({"shard": "4/3"}, 'input `shard`: "4/3" must be I/N'),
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
        ({"template": "wide.j2"}, "save it as UTF-8"),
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
