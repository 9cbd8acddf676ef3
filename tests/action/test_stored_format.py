"""Baseline branches exactly as earlier releases stored them. Never regenerate these fixtures."""

import gzip
import json

import pytest

from tests.action import project
from tests.action.shop import HARMLESS_EDIT, PRICES, Shop, store
from tests.fakes.repository import BASELINE_BRANCH, git
from tests.places import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1"
# The commit whose baseline the fixture holds. It is the first of every test's repository.
STORED_COMMIT = "883cb902b9f15101df12d47d60e7d4e781760b6f"


def files_in(name, fixtures=FIXTURES):
    folder = fixtures / name
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def base(repository, runner):
    runner.inputs.clear()
    repository.commit(files_in("baseline-project"), start=STORED_COMMIT)
    repository.commit(files_in("baseline-branch"), BASELINE_BRANCH, start=STORED_COMMIT)
    return STORED_COMMIT


def changes(step):
    return [(c["case"], c["turn_index"], c["kind"]) for c in step.diff["changes"]]


@pytest.mark.slow
def test_a_pr_is_compared_with_it(runner, base):
    event = runner.pull_request({})
    unchanged = runner.run(event)
    assert unchanged.result == (0, "pass"), unchanged.log
    assert unchanged.diff["baseline"]["commit"] == base
    assert changes(unchanged) == [("headcount", 0, "still_failing")]

    broken = runner.run(event, env={"WRONG_AT": "The difference?"}, control="off")
    assert broken.result == (1, "regressed"), broken.log
    assert ("cash-flow", 2, "newly_failing") in changes(broken)


@pytest.mark.slow
def test_a_pr_is_compared_with_a_history_from_before_requests_were_observed(runner, repository):
    """Its agent returns only text, so these runs have none of the calls and tokens seen today."""
    fixtures = FIXTURES.with_name("format-1-with-history")
    runner.inputs.clear()
    repository.commit(files_in("baseline-project", fixtures), start=STORED_COMMIT)
    base = repository.commit({})
    repository.commit(files_in("baseline-branch", fixtures), BASELINE_BRANCH, start=STORED_COMMIT)
    with Shop() as shop:
        harmless = runner.run(runner.pull_request(HARMLESS_EDIT), env=shop.env)
        wrong_price = {"store.py": store(PRICES | {"tea": "13"})}
        broken = runner.run(runner.pull_request(wrong_price), env=shop.env)

    assert harmless.result == (0, "pass"), harmless.log
    assert (harmless.diff["baseline"]["commit"], harmless.diff["weakened"]) == (base, [])
    assert harmless.kinds["refund"] == "still_failing"
    assert not any(change["cautions"] for change in harmless.diff["changes"])
    assert broken.result == (1, "regressed"), broken.log
    (change,) = (change for change in broken.diff["changes"] if change["blocks"])
    assert (change["case"], change["kind"]) == ("tea", "newly_failing")
    assert change["base_rate"] == {"passes": 6, "trials": 6}


@pytest.mark.slow
def test_a_push_adds_to_it_and_leaves_it_whole(runner, repository, base):
    newer = runner.store()
    old, new = repository.stored()
    assert (old["commit"], new["commit"]) == (base, newer)
    assert old["path"].replace(base, newer) == new["path"]
    stored = git(repository.bare, "show", f"{BASELINE_BRANCH}:{old['path']}", text=False)
    assert stored == files_in("baseline-branch")[old["path"]]
    index = json.loads(files_in("baseline-branch")["turngate-index.json"])
    assert index["baselines"][0].items() <= old.items()


@pytest.mark.parametrize("part", ["index", "results"])
def test_a_newer_format_says_upgrade_and_is_never_green(runner, repository, base, part):
    (entry,) = repository.stored()
    if part == "index":
        newer = {"turngate-index.json": json.dumps({"format": 999, "baselines": {}})}
    else:
        results = {**repository.stored_results(entry), "schema_version": 999}
        newer = {entry["path"]: gzip.compress(json.dumps(results).encode())}
    repository.commit(newer, BASELINE_BRANCH)
    assert runner.run(runner.pull_request(project.FILES)).result == (3, "inconclusive")
    assert "upgrade" in runner.comment
