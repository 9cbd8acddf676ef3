"""Which baseline a run gets, and which results become one."""

import json

import pytest

from tests.action import project
from tests.action.project import BROKEN, SUITE
from tests.fakes.github import READ_TOKEN
from tests.fakes.repository import BASELINE_BRANCH, git

pytestmark = pytest.mark.usefixtures("one_trial_baselines")

UNNAMED = SUITE.removeprefix("name: finance\n")


def test_on_a_miss_the_nearest_stored_ancestor_stands_in(runner, repository):
    runner.store()
    nearest = runner.store()
    repository.commit({})
    repository.commit({})
    event = runner.pull_request(BROKEN)
    runner.store(BROKEN)
    step = runner.run(event)
    assert step.result == (1, "regressed")
    assert step.diff["baseline"]["commit"] == nearest
    assert "2 commits behind" in runner.comment


def test_a_baseline_that_cannot_be_fetched_is_not_a_missing_one(runner, github):
    runner.store()
    github.git_is_down = True
    step = runner.run(runner.pull_request({}), baseline_fallback="run")
    assert step.result == (3, "inconclusive")
    assert "could not be read" in runner.comment
    assert step.results["summary"]["passed"] == 2


def test_a_damaged_baseline_is_inconclusive_until_the_next_push_mends_it(runner, repository):
    runner.store()
    repository.commit({repository.stored()[0]["path"]: b"not gzip"}, BASELINE_BRANCH)
    assert runner.run(runner.pull_request({})).result == (3, "inconclusive")
    assert "is damaged" in runner.comment
    runner.run(runner.push())
    assert runner.run(runner.pull_request({})).result == (0, "pass")


def test_a_branch_that_holds_other_things_is_never_overwritten(runner, repository):
    event = runner.push()
    step = runner.run(event, baseline_branch="main")
    assert step.code == 2
    assert "holds something other" in step.log
    assert repository.tip() == event.sha


def test_a_push_that_cannot_store_says_why_and_is_not_green(runner):
    step = runner.run(runner.push(), token=READ_TOKEN)
    assert step.code == 3
    assert "contents: write" in step.annotations("error")[0]
    assert step.results["summary"]["passed"] == 2


def test_an_outage_never_replaces_or_shadows_good_evidence(runner, repository):
    runner.store()
    before = repository.tip(BASELINE_BRANCH)
    for event in (runner.dispatch("main"), runner.push()):
        step = runner.run(event, env={"OUTAGE_AT": "Difference?"})
        assert step.result == (3, "inconclusive")
        assert "do not become the baseline" in step.summary
    assert repository.tip(BASELINE_BRANCH) == before


def test_a_first_run_that_graded_nothing_is_not_stored(runner, repository):
    step = runner.run(runner.push(project.replying({"2009?": "outage", "Hello": "outage"})))
    assert (step.code, repository.stored()) == (3, [])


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
    runner.store(before, suite="?.yaml")
    runner.run(runner.pull_request({}), suite="?.yaml")
    step = runner.run(runner.pull_request({**after, **BROKEN}), suite="?.yaml")
    assert step.result == (1, "regressed")
    assert "as this suite was known then" in runner.comment


def test_a_new_suite_does_not_inherit_a_baseline(runner):
    runner.store()
    copied = runner.pull_request({"copy.yaml": SUITE.replace("finance", "copy")})
    assert runner.run(copied, suite="copy.yaml").verdict == "no_baseline"
    assert runner.run(copied, name="finance on another model").verdict == "no_baseline"
    replaced = runner.pull_request(
        {"turngate.yaml": None, "new.json": project.echo_suite("new", 2)}
    )
    assert runner.run(replaced, suite="new.json").verdict == "no_baseline"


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


def test_the_fallback_runs_the_base_commits_own_code(runner, repository):
    moved = {"agent.py": None, "faults.json": None, "lib/agent.py": project.AGENT}
    base = repository.commit({**moved, "lib/faults.json": "{}"})
    event = runner.pull_request({"lib/faults.json": BROKEN["faults.json"]})
    workspace = runner.checkout(event.sha)
    env = {"PYTHONPATH": str(workspace / "lib")}
    step = runner.run(event, workspace=workspace, env=env, baseline_fallback="run")
    assert step.result == (1, "regressed")
    assert (step.diff["baseline"]["source"], step.diff["baseline"]["commit"]) == ("rerun", base)
    assert repository.stored() == []
    assert git(workspace, "status", "--porcelain", "-uno") == ""
    assert len(git(workspace, "worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        (None, "it has no turngate.yaml"),
        (
            SUITE.replace('python, callable: "agent:reply"', 'http, url: "${GITHUB_API_URL}"'),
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


def test_a_laptop_finds_the_same_baseline(runner, repository, turngate):
    base = runner.store()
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


def test_an_agent_that_never_replies_does_not_become_the_baseline(runner, repository):
    crashing = {"agent.py": "import os\ndef reply(messages):\n    return os.environ['UNSET']"}
    step = runner.run(runner.push(crashing))
    assert (step.code, repository.stored()) == (1, [])
    assert "the agent never replied" in step.summary
    assert runner.run(runner.pull_request({})).code == 1


def test_a_break_that_an_outage_keeps_from_being_stored_is_not_forgiven(runner, repository):
    base = runner.store()
    step = runner.run(runner.push(BROKEN), env={"OUTAGE_AT": "Hello"})
    assert (step.result, repository.stored_commits()) == ((1, "regressed"), [base])


def test_partial_results_are_neither_stored_nor_green(runner, repository):
    base = runner.store()
    for event in (runner.push(), runner.pull_request({})):
        whole = runner.run(event, shard="1/1")
        step = runner.prepare(event, results="cut.json", commit_status="true")
        (step.workspace / "cut.json").write_text(json.dumps({**whole.results, "partial": True}))
        assert step.in_process().result == (3, "inconclusive")
    assert repository.stored_commits() == [base]
    assert [status["state"] for status in runner.github.statuses] == ["error", "error"]


@pytest.mark.parametrize(
    ("needed_at", "result", "note"),
    [
        ("True", (1, "no_baseline"), "No turn passed when the base commit was run"),
        ("asked == 'Difference?'", (3, "inconclusive"), "its crash proves nothing"),
    ],
    ids=["every turn", "one turn"],
)
def test_a_base_that_lacks_an_untracked_file_excuses_nothing(
    runner, repository, needed_at, result, note
):
    needs = f"    if {needed_at}: open('built.txt')\n    fault = "
    repository.commit({"agent.py": project.AGENT.replace("    fault = ", needs)})
    step = runner.prepare(runner.pull_request(BROKEN), baseline_fallback="run")
    (step.workspace / "built.txt").touch()
    assert step.in_process().result == result
    assert note in runner.comment
