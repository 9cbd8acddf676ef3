"""A baseline branch exactly as the first release stored it. Never regenerate these fixtures."""

import gzip
import json

import pytest

from tests.fakes.repository import BASELINE_BRANCH, git
from tests.places import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1"
# The commit whose baseline the fixture holds.
STORED_COMMIT = """\
tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904
author Test <test@example.invalid> 1767225600 +0000
committer Test <test@example.invalid> 1767225600 +0000

Start
"""


def files_in(name):
    folder = FIXTURES / name
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def base(repository, tmp_path):
    (tmp_path / "commit").write_text(STORED_COMMIT)
    commit = git(repository.bare, "hash-object", "-w", "-t", "commit", tmp_path / "commit")
    repository.commit(files_in("baseline-project"), start=commit)
    repository.commit(files_in("baseline-branch"), BASELINE_BRANCH, start=commit)
    return commit


def changes(step):
    return [(c["case"], c["turn_index"], c["kind"]) for c in step.diff["changes"]]


def test_a_pr_is_compared_with_it(runner, base):
    event = runner.pull_request({})
    unchanged = runner.run(event)
    assert unchanged.result == (0, "pass"), unchanged.log
    assert unchanged.diff["baseline"]["commit"] == base
    assert changes(unchanged) == [("headcount", 0, "still_failing")]

    broken = runner.run(event, env={"WRONG_AT": "The difference?"})
    assert broken.result == (1, "regressed"), broken.log
    assert ("cash-flow", 2, "newly_failing") in changes(broken)


def test_a_push_adds_to_it_and_leaves_it_whole(runner, repository, base):
    newer = runner.store()
    old, new = repository.stored()
    assert (old["commit"], new["commit"]) == (base, newer)
    assert old["path"].replace(base, newer) == new["path"]
    stored = git(repository.bare, "show", f"{BASELINE_BRANCH}:{old['path']}", text=False)
    assert stored == files_in("baseline-branch")[old["path"]]


@pytest.mark.parametrize("part", ["index", "results"])
def test_a_newer_format_says_upgrade_and_is_never_green(runner, repository, base, part):
    (entry,) = repository.stored()
    if part == "index":
        newer = {"turngate-index.json": json.dumps({"format": 999, "baselines": {}})}
    else:
        results = {**repository.stored_results(entry), "schema_version": 999}
        newer = {entry["path"]: gzip.compress(json.dumps(results).encode())}
    repository.commit(newer, BASELINE_BRANCH)
    assert runner.run(runner.pull_request({})).result == (3, "inconclusive")
    assert "upgrade" in runner.comment
