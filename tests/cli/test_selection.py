import pytest

from tests.builders import make_case, replay, write_replay
from tests.project import saying
from turngate import api

CASES = [
    make_case("Cash-flow", ("a", "1"), tags=["finance"]),
    make_case("cash [draft]", ("b", "1"), tags=["finance", "slow"]),
    make_case("greeting", ("c", "1")),
]


def chosen(**choices):
    return [trial.test_name for trial in replay(*((c, ["1"]) for c in CASES), **choices).results]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"patterns": ("CASH",)}, ["Cash-flow", "cash [draft]"]),
        ({"patterns": ("*flow", "greet")}, ["Cash-flow", "greeting"]),
        ({"patterns": ("cash [draft]",)}, ["cash [draft]"]),
        ({"tags": ("slow",)}, ["cash [draft]"]),
        ({"tags": ("Slow",)}, ["cash [draft]"]),
        ({"patterns": ("flow", "greet"), "tags": ("finance",)}, ["Cash-flow"]),
    ],
)
def test_names_and_tags_select_cases(options, names):
    assert chosen(**options) == names


@pytest.mark.parametrize(
    "options",
    [
        {"patterns": ("cash", "typo")},
        {"cases": "cash"},
        {"patterns": ("greet",), "tags": ("slow",)},
    ],
)
def test_a_filter_that_selects_nothing_is_an_error(options):
    with pytest.raises(api.UsageError, match="no case"):
        chosen(**options)


@pytest.mark.slow
def test_shards_split_a_suite_and_keep_their_cases_as_it_grows(project, turngate):
    def shards(names):
        suite = write_replay(project.folder, *((make_case(n, ("a", "1")), ["1"]) for n in names))
        for index in (1, 2, 3):
            turngate("run", suite, "--shard", f"{index}/3")
            yield project.names()

    every = [f"case-{n}" for n in range(90)]

    small, grown = list(shards(every[30:])), list(shards(every))

    assert sorted(name for names in grown for name in names) == sorted(every)
    assert all(len(names) > 15 for names in grown)
    assert all(set(before) < set(after) for before, after in zip(small, grown, strict=True))


@pytest.mark.slow
def test_failed_reruns_what_failed_last_time_until_nothing_has(project, turngate):
    project.suite(saying("good", ("1", "1")), saying("bad", ("1", "2")))
    assert "needs the last run's results" in turngate("run", "--failed").stderr
    turngate("run")
    project.agent("def reply(messages): return '2'")

    assert turngate("run", "--failed").returncode == 0
    assert project.names() == ["bad"]
    assert project.json()["run"]["not_run"] == ["good"]

    nothing = turngate("run", "--failed")
    assert nothing.returncode == 2
    assert "nothing failed last time" in nothing.stderr


def test_a_filtered_run_is_not_counted_against_the_whole_baseline():
    recorded = [(case, ["1"]) for case in CASES]
    compared = api.compare(replay(*recorded), replay(*recorded, patterns="greet"))

    assert "1 of 1 conversation passes · " in api.render(compared, "markdown")
