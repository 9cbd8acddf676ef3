"""The counts of earlier runs, which a run gets beside its baseline."""

import json
import os

import pytest

from tests.action import project
from tests.action.project import BROKEN, SUITE
from tests.fakes.repository import BASELINE_BRANCH, git

slow = pytest.mark.slow


def history(step):
    """The commits in the record of the turn that broke."""
    assert step.result == (1, "regressed"), step.log
    return [run["commit"] for run in step.diff["changes"][0]["history"]]


def counts_files(repository):
    names = git(repository.bare, "ls-tree", "-r", "--name-only", BASELINE_BRANCH).split()
    return {name.split("/")[1][:40]: name for name in names if ".counts." in name}


@pytest.fixture(autouse=True)
def _no_controls(runner):
    runner.inputs.update(control="off", confirm="")


@pytest.mark.slow
def test_it_is_of_ancestors_in_their_order_and_opens_one_results_file(runner, repository, github):
    first = runner.given_baseline()
    slow_one, quick_one = runner.push(), runner.push()
    for event in (quick_one, slow_one):
        runner.run(event)
    event = runner.pull_request(BROKEN)
    runner.store()
    runner.origin = runner.http_origin

    assert history(runner.run(event)) == [first, slow_one.sha, quick_one.sha]

    asked = b"".join(call.body for call in github.git_calls).decode(errors="replace")
    stored = (f"{BASELINE_BRANCH}:{entry['path']}" for entry in repository.stored())
    fetched = [git(repository.bare, "rev-parse", name) in asked for name in stored]
    assert fetched == [False, True, False, False]
    # The index, the results, the commits, and all the counts at once.
    assert asked.count("command=fetch") <= 5


@slow
def test_auto_runs_five_trials_then_one_and_a_rerun_loses_none(runner, repository):
    runner.inputs = {"control": "off"}
    first = runner.store()
    rerun = runner.run(runner.dispatch("main", "schedule"))
    assert len(rerun.results["results"]) == 2
    second = runner.store()

    step = runner.run(runner.pull_request(BROKEN))

    assert history(step) == [first, first, second]
    assert [run["trials"] for run in step.diff["changes"][0]["history"]] == [5, 1, 1]


@slow
@pytest.mark.parametrize("damage", ["missing", "not JSON", "empty", "impossible"])
def test_counts_that_are_missing_or_damaged_are_made_again(runner, repository, damage):
    commits = [runner.given_baseline(), runner.store(), runner.store()]
    names = counts_files(repository).values()
    whole = {name: git(repository.bare, "show", f"{BASELINE_BRANCH}:{name}") for name in names}

    def damaged(text):
        run = json.loads(text)
        impossible = {**run, "counts": {key: {"": [9, -1]} for key in run["turns"].split()}}
        contents = {"not JSON": b"\xff{", "empty": "", "impossible": json.dumps(impossible)}
        return contents.get(damage)

    repository.commit({name: damaged(text) for name, text in whole.items()}, BASELINE_BRANCH)
    assert history(runner.run(runner.pull_request(BROKEN))) == commits

    runner.store()
    for name, text in whole.items():
        assert git(repository.bare, "show", f"{BASELINE_BRANCH}:{name}") == text


@slow
def test_a_run_with_nothing_left_to_read_is_only_a_gap(runner, repository):
    commits = [runner.given_baseline(), runner.store(), runner.store()]
    lost = {repository.stored()[1]["path"]: b"junk", counts_files(repository)[commits[1]]: None}
    repository.commit(lost, BASELINE_BRANCH)
    assert history(runner.run(runner.pull_request(BROKEN))) == [commits[0], commits[2]]


@slow
def test_it_goes_on_through_a_rename_and_ends_with_what_is_kept(runner, repository):
    commits = [runner.given_baseline()]
    commits.append(runner.store({"turngate.yaml": SUITE.replace("finance", "money")}))
    commits.append(runner.store())
    assert history(runner.run(runner.pull_request(BROKEN))) == commits
    latest = runner.store(baselines_kept=1)
    assert counts_files(repository).keys() == {commits[0], latest}


@slow
def test_a_shallow_laptop_has_it_too(runner, repository, turngate):
    commits = [runner.given_baseline(), runner.store()]
    clone = runner.checkout(repository.commit(project.BROKEN, "feature"))
    flags = ["--base", "main", "--no-control", "--diff-output", "diff.json"]
    done = turngate("run", *flags, cwd=clone, env={"PATH": os.environ["PATH"]})
    assert done.returncode == 1, done.stderr
    (change,) = json.loads((clone / "diff.json").read_text())["changes"]
    assert [run["commit"] for run in change["history"]] == commits
