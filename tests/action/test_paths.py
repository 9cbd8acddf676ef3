"""The `paths` input: what is skipped, and what never is."""

import shutil

import pytest
import yaml

from tests.action import project
from tests.action.project import BROKEN, HEALTHY, SUITE
from tests.action.runner import IN_WORKFLOW, WORKFLOW
from tests.fakes.github import READ_TOKEN
from tests.places import ROOT
from turngate.action.requirements import requirement_files
from turngate.baselines.globs import matches

slow = pytest.mark.slow
SKIPPED = (0, "skipped")
README = {"README.md": "Words."}


@pytest.fixture(autouse=True)
def _paths(runner):
    runner.inputs.update(paths="src/**  # the agent, its tools\n# not:\n!**/*.md", control="off")


@pytest.mark.parametrize(
    ("glob", "hits", "misses"),
    [
        ("src/**", ["src/a", "src/a/.b/c"], ["srcs/a", "x/src/a"]),
        ("src/*.py", ["src/a.py"], ["src/a/b.py", "src/a.pyi"]),
        ("**/*.py", ["a.py", "a/b/c.py"], ["a.py/b"]),
        ("**.js", ["a.js", "a/b.js"], ["a.json"]),
        ("app/[id]/v?", ["app/[id]/v1", "app/i/v2"], ["app/x/v1"]),
    ],
)
def test_globs(glob, hits, misses):
    assert [path for path in hits + misses if matches(path, glob)] == hits


@pytest.mark.slow
def test_a_pr_that_cannot_matter_runs_nothing_and_keeps_no_red_comment(runner, github):
    runner.given_baseline({"src/a.py": ""})
    assert runner.run(runner.pull_request(BROKEN)).code == 1

    step = runner.run(runner.pull_request({**HEALTHY, **README}), commit_status="true")

    assert (step.result, step.outputs["results-path"], step.commands) == (SKIPPED, "", [])
    assert not list(step.workspace.rglob("results.json"))
    assert "skipped" in runner.comment
    assert "turn 3" not in runner.comment
    assert [status["state"] for status in github.statuses] == ["success"]
    other = runner.pull_request({"src/notes.md": ""}, number=8, branch="other")
    assert (runner.run(other).result, len(github.comments)) == (SKIPPED, 1)


@pytest.mark.parametrize("paths", ["scr/**", "src/**\n!**/*.py"])
def test_paths_that_select_no_file_are_refused(runner, paths):
    runner.given_baseline({"src/a.py": ""})
    step = runner.run(runner.pull_request(README), paths=paths)
    assert step.result == (2, "inconclusive")
    assert "selects no file" in step.annotations("error")[0]


def test_one_glob_that_matches_nothing_turns_skipping_off(runner):
    runner.given_baseline({"src/a.py": ""})
    step = runner.run(runner.pull_request(BROKEN), paths="src/**\n+(replies|tools).json")
    assert step.result == (1, "regressed")
    assert "matches `+(replies|tools).json`" in step.annotations("warning")[0]


def test_the_files_that_decide_the_versions_are_the_suites_own(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.uv.workspace]\nmembers = ["apps/*"]\n')
    (tmp_path / "apps/bot").mkdir(parents=True)
    (tmp_path / "evals.txt").write_text("-r pins/base.txt\n-r evals.txt\n")
    files = requirement_files(["apps/bot[evals]", "evals.txt"], tmp_path)
    own = ["uv.lock", "apps/bot/poetry.lock", "apps/bot/pyproject.toml", "pins/base.txt"]
    assert {tmp_path / name for name in own} <= files


@slow
def test_what_may_matter_is_run(runner):
    cases = '[{"name": "more", "input": "w0", "ground_truth": "w0"}]'
    files = {"turngate.yaml": f"{SUITE}include: [cases/*.json]\n", "src/a.py": "a"}
    runner.given_baseline(
        {**files, "cases/a.json": cases, "cases/b.json": cases.replace("more", "b")}
    )
    changes = [
        {"src/a.py": None, "moved.py": "a"},
        {"src/deep/né w.txt": ""},
        {"turngate.yaml": f"{files['turngate.yaml']}# A remark\n"},
        {"cases/a.json": cases.replace("w0", "w1")},
        {"cases/b.json": None},
        {WORKFLOW: "env: {MODEL: another}"},
    ]
    for number, change in enumerate(changes, 1):
        event = runner.pull_request(change, number=number, branch=f"b{number}")
        assert runner.run(event, env=IN_WORKFLOW).verdict == "pass", change
    runner.pull_request(README)
    assert runner.run(runner.dispatch("feature")).verdict == "pass"


@slow
def test_when_the_changes_cannot_be_known_it_runs(runner, github):
    runner.given_baseline()
    runner.origin, github.git_is_down = runner.http_origin, True
    step = runner.run(runner.pull_request(README))
    assert (step.verdict, step.results["summary"]["passed"]) == ("inconclusive", 2)


def test_the_base_branch_carries_its_baseline_forward(runner, repository):
    first = runner.given_baseline({"src/a.py": ""})
    skipped = runner.push(README)
    assert runner.run(skipped).result == SKIPPED

    step = runner.run(runner.pull_request(BROKEN))

    baseline = step.diff["baseline"]
    assert (step.code, baseline["commit"], baseline["commits_behind"]) == (1, skipped.sha, 0)
    assert [run["commit"] for run in step.diff["changes"][0]["history"]] == [first]


@slow
def test_a_push_is_not_skipped_while_an_earlier_change_is_untested(runner, repository):
    assert runner.run(runner.push(README)).verdict == "no_baseline"
    repository.commit({"src/a.py": ""})
    assert runner.run(runner.push({"README.md": "More."})).verdict == "pass"


@slow
def test_shards_and_forks_pass_the_skip_on(runner, github, tmp_path):
    runner.given_baseline({"src/a.py": ""})
    runner.run(runner.pull_request(BROKEN, source="stranger/agents"))
    event = runner.pull_request({**HEALTHY, **README}, source="stranger/agents")
    fork = runner.run(event, token=READ_TOKEN)
    assert runner.with_artifact(runner.after(event), fork).in_process().result == SKIPPED
    assert "skipped" in runner.comment

    push = runner.push(README)
    for index in (1, 2):
        results = runner.run(push, shard=f"{index}/2").workspace / "turngate-results"
        shutil.copytree(results, tmp_path / "merge/shards", dirs_exist_ok=True)
    assert runner.run(push, workspace=tmp_path / "merge", results="shards").result == SKIPPED
    assert runner.repository.stored()[0]["carried_to"] == [push.sha]


@slow
def test_the_monorepo_recipe_runs_only_the_services_that_changed(runner, github):
    job = yaml.safe_load((ROOT / "examples/workflows/monorepo.yml").read_text())["jobs"]["turngate"]
    services = job["strategy"]["matrix"]["service"]
    (inputs,) = (step["with"] for step in job["steps"] if "turngate" in step.get("uses", ""))
    runner.inputs.clear()

    def verdicts(event):
        filled = (
            {name: text.replace("${{ matrix.service }}", each) for name, text in inputs.items()}
            for each in services
        )
        return [runner.run(event, **each).verdict for each in filled]

    files = {f"services/{s}/{name}": text for s in services for name, text in project.FILES.items()}
    assert verdicts(runner.push({**files, "libs/a.py": ""})) == ["no_baseline", "no_baseline"]
    assert verdicts(runner.pull_request(README)) == ["skipped", "skipped"]
    broken = {f"services/{services[0]}/replies.json": BROKEN["replies.json"]}
    assert verdicts(runner.pull_request(broken)) == ["regressed", "skipped"]
    assert len(github.comments) == 1
    assert verdicts(runner.pull_request({"libs/a.py": "a"})) == ["regressed", "pass"]
