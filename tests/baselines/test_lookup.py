"""Which baseline a run gets."""

import json
import shutil

import pytest

from tests.action import project
from tests.action.project import BROKEN, PYTHON_FILES, SUITE
from tests.fakes.repository import BASELINE_BRANCH, git

UNNAMED = SUITE.removeprefix("name: finance\n")


@pytest.mark.slow
def test_on_a_miss_the_nearest_stored_ancestor_stands_in(runner, repository):
    runner.given_baseline()
    nearest = runner.store()
    repository.commit({})
    repository.commit({})
    event = runner.pull_request(BROKEN)
    runner.store(BROKEN)
    step = runner.run(event)
    assert step.result == (1, "regressed")
    assert step.diff["baseline"]["commit"] == nearest
    assert "2 commits behind" in runner.comment


def test_history_is_fetched_deeper_until_the_answer_is_in_it(base, runner, repository):
    repository.commit({}, count=510)
    baseline = runner.run(runner.pull_request({})).diff["baseline"]
    assert (baseline["commit"], baseline["commits_behind"]) == (base, 510)


def test_a_baseline_that_cannot_be_fetched_is_not_a_missing_one(runner, github):
    runner.given_baseline()
    runner.origin, github.git_is_down = runner.http_origin, True
    step = runner.run(runner.pull_request({}), baseline_fallback="run")
    assert step.result == (3, "inconclusive")
    assert "could not be read" in runner.comment
    assert step.results["summary"]["passed"] == 2


@pytest.mark.slow
def test_a_damaged_baseline_is_inconclusive_until_the_next_push_mends_it(runner, repository):
    runner.given_baseline()
    repository.commit({repository.stored()[0]["path"]: b"not gzip"}, BASELINE_BRANCH)
    assert runner.run(runner.pull_request({})).result == (3, "inconclusive")
    assert "is damaged" in runner.comment
    runner.run(runner.push())
    assert runner.run(runner.pull_request({})).result == (0, "pass")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a.yaml": SUITE}, {"a.yaml": SUITE.replace("finance", "money")}),
        ({"a.yaml": SUITE}, {"a.yaml": None, "b.yaml": SUITE}),
        ({"a.yaml": UNNAMED}, {"a.yaml": None, "b.yaml": UNNAMED}),
    ],
    ids=["name", "file", "both"],
)
def test_renaming_a_suite_keeps_its_baseline_and_its_comment(runner, github, before, after):
    runner.given_baseline(before, suite="?.yaml")
    runner.run(runner.pull_request({}), suite="?.yaml")
    step = runner.run(runner.pull_request({**after, **BROKEN}), suite="?.yaml")
    assert step.result == (1, "regressed")
    assert "as this suite was known then" in runner.comment


@pytest.mark.slow
def test_a_new_suite_does_not_inherit_a_baseline(runner):
    runner.given_baseline()
    copied = runner.pull_request({"copy.yaml": SUITE.replace("finance", "copy")})
    assert runner.run(copied, suite="copy.yaml").verdict == "no_baseline"
    assert runner.run(copied, name="finance on another model").verdict == "no_baseline"
    replaced = runner.pull_request(
        {"turngate.yaml": None, "new.json": project.echo_suite("new", 2)}
    )
    assert runner.run(replaced, suite="new.json").verdict == "no_baseline"


@pytest.mark.slow
def test_namesakes_in_two_folders_share_nothing(runner, github):
    def service(folder, files):
        return {f"{folder}/{name}": text for name, text in {**project.FILES, **files}.items()}

    event = runner.push({**service("a", {}), **service("b", BROKEN)})
    for folder in "ab":
        assert runner.run(event, working_directory=folder).verdict == "no_baseline"
    event = runner.pull_request(service("a", BROKEN))
    a, b = (runner.run(event, working_directory=f, commit_status="true") for f in "ab")
    assert (a.result, b.result) == ((1, "regressed"), (0, "pass"))
    assert a.annotations("error")[0].startswith("::error file=a/turngate.yaml,")
    assert a.outputs["results-path"] == "turngate-results/a/finance/results.json"
    assert len(github.comments) == 2
    assert [s["context"] for s in github.statuses] == ["turngate/a/finance", "turngate/b/finance"]


@pytest.mark.slow
def test_a_committed_baseline_is_read_from_the_base_commit(runner, repository):
    broken = runner.run(runner.pull_request(BROKEN), baseline="evals/base.json")
    assert broken.result == (1, "no_baseline")
    assert "The base commit has no `evals/base.json`" in runner.comment

    good = runner.run(runner.push(), baseline="evals/base.json")
    assert (good.code, repository.stored()) == (0, [])
    repository.commit({"evals/base.json": good.file("results").read_text()})
    repository.trial_merge("feature", "main", "refs/heads/feature")
    event = runner.pull_request({"evals/base.json": broken.file("results").read_text()})
    assert runner.run(event, baseline="evals/base.json").result == (1, "regressed")


def test_a_bad_committed_baseline_stops_the_step_before_any_request(runner, repository):
    repository.commit({"base.json": json.dumps({"schema_version": 99})})
    step = runner.run(runner.pull_request({}), baseline="base.json")
    assert step.code == 2
    assert "upgrade" in step.log
    assert not list(step.workspace.glob("turngate-results/*/*"))


@pytest.mark.slow
def test_the_fallback_runs_the_base_commits_own_code(runner, repository):
    library = {"lib/agent.py": project.AGENT, "lib/replies.json": project.HEALTHY["replies.json"]}
    base = repository.commit({**library, "turngate.yaml": project.PYTHON_SUITE})
    event = runner.pull_request({"lib/replies.json": BROKEN["replies.json"]})
    workspace = runner.checkout(event.sha)
    env = {"PYTHONPATH": str(workspace / "lib")}
    step = runner.run(event, workspace=workspace, env=env, baseline_fallback="run")
    assert step.result == (1, "regressed")
    assert (step.diff["baseline"]["source"], step.diff["baseline"]["commit"]) == ("rerun", base)
    assert repository.stored() == []
    assert git(workspace, "status", "--porcelain", "-uno") == ""
    assert len(git(workspace, "worktree", "list").splitlines()) == 1


def test_the_fallback_runs_a_pr_that_passes_only_once(runner, repository):
    step = runner.run(runner.pull_request({"notes.txt": ""}), baseline_fallback="run")
    assert (step.result, step.diff["baseline"]["source"]) == ((0, "pass"), "rerun")
    assert step.log.count("passed  greeting") == 2, "once here, and once on the base"


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        (None, "it has no turngate.yaml"),
        (
            SUITE.replace("replay, file: replies.json", 'http, url: "${GITHUB_API_URL}"'),
            "this PR's would answer",
        ),
    ],
    ids=["new suite", "shared service"],
)
def test_a_base_that_cannot_be_run_gives_no_baseline(runner, repository, suite, cause):
    repository.commit({"turngate.yaml": suite})
    event = runner.pull_request({"turngate.yaml": SUITE, **BROKEN})
    assert runner.run(event, baseline_fallback="run").result == (1, "no_baseline")
    assert cause in runner.comment


@pytest.mark.slow
def test_a_laptop_finds_the_same_baseline(runner, repository, turngate):
    base = runner.given_baseline()
    repository.commit(BROKEN, "feature")
    runner.store(BROKEN)
    clone = repository.clone()
    git(clone, "checkout", "-q", "feature")
    objects = git(clone, "count-objects", "-v")

    done = turngate("run", "--base", "main", "--diff-output", "diff.json", cwd=clone)
    assert done.returncode == 1, done.stderr
    assert json.loads((clone / "diff.json").read_text())["baseline"]["commit"] == base
    assert git(clone, "count-objects", "-v") == objects
    assert git(clone, "rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.slow
def test_a_laptop_is_told_what_is_wrong_with_its_base(repository, turngate):
    clone = repository.clone()

    def outcome(base):
        done = turngate("run", "--base", base, cwd=clone)
        return done.returncode, " ".join(done.stderr.split())

    for base, code, message in [("main", 0, "no baseline of"), ("mian", 2, "is not a branch")]:
        exit_code, said = outcome(base)
        assert (exit_code, message in said) == (code, True), said
    shutil.rmtree(repository.bare)
    assert outcome("main")[0] == 3
    shutil.rmtree(clone / ".git")
    assert "needs a git checkout" in outcome("main")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needed_at", "result", "note"),
    [
        ("True", (1, "no_baseline"), "no turn passed there"),
        ("asked == 'Difference?'", (3, "inconclusive"), "could not tell"),
    ],
    ids=["every turn", "one turn"],
)
def test_a_base_that_lacks_a_file_hides_no_break(runner, repository, needed_at, result, note):
    needs = f"    if {needed_at}: open('built.txt')\n    text = "
    repository.commit({**PYTHON_FILES, "agent.py": project.AGENT.replace("    text = ", needs)})
    event = runner.pull_request({**BROKEN, "built.txt": ""})
    assert runner.run(event, baseline_fallback="run").result == result
    assert note in runner.comment
