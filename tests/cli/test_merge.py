import pytest

from tests.builders import make_case, make_results
from tests.project import saying
from turngate import api


@pytest.mark.slow
def test_merged_shards_equal_a_whole_run(project, turngate):
    project.suite(*(saying(f"case-{n}", (n, str(n % 5))) for n in range(7)))
    turngate("run", "-o", "whole.json")
    for index in (1, 2, 3):
        turngate("run", "--shard", f"{index}/3", "-o", f"{index}.json")

    assert turngate("merge", "3.json", "1.json", "2.json", "-o", "merged.json").returncode == 0

    whole, merged = project.json("whole.json"), project.json("merged.json")
    assert project.names("merged.json") == project.names("whole.json")
    assert all(merged[key] == whole[key] for key in ("summary", "run", "cases"))
    missing = turngate("merge", "1.json", "3.json", "-o", "merged.json")
    assert missing.returncode == 2
    assert "missing shard 2/3" in missing.stderr
    assert project.json("merged.json") == merged


def test_a_shard_with_no_case_is_not_red_and_merges(project, turngate):
    project.suite(saying("only", ("1", "1")))
    turngate("run", "-o", "base.json")

    for index in (1, 2):
        shard = ["--shard", f"{index}/2", "-o", f"{index}.json"]
        assert turngate("run", "--baseline", "base.json", *shard).returncode == 0

    assert turngate("merge", "1.json", "2.json", "-o", "merged.json").returncode == 0
    assert project.names("merged.json") == ["only"]


@pytest.fixture
def merge(tmp_path, turngate):
    def merge(one, two):
        api.save_results(one, tmp_path / "one.json")
        api.save_results(two, tmp_path / "two.json")
        return turngate("merge", "one.json", "two.json", "-o", "merged.json")

    return merge


def part(name, index, count=2, not_run=(), digest="same", **fields):
    run = {"shard": {"index": index, "count": count}, "not_run": not_run, "suite_digest": digest}
    return make_results((make_case(name, ("q", "1")), ["1"]), run=run, **fields)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda: part("b", 1), "duplicate shard 1/2: it is in one.json and two.json"),
        (lambda: part("a", 2), 'duplicate case "a"'),
        (lambda: part("b", 2, count=3), "different numbers of shards"),
        (lambda: part("b", 2, commit="abc"), "different commits"),
        (lambda: part("b", 2, suite="other"), "different suites"),
        (lambda: part("b", 2, digest="edited"), "different versions of the suite"),
        (lambda: part("b", 2, not_run=("a", "c")), 'holds a result for "c"'),
    ],
)
def test_parts_that_do_not_make_one_whole_run_are_refused(merge, second, message):
    done = merge(part("a", 1), second())

    assert done.returncode == 2
    assert message in done.stderr


def test_one_interrupted_shard_makes_the_whole_partial(project, merge):
    merge(part("a", 1), part("b", 2, partial=True))

    assert project.json("merged.json")["partial"] is True
