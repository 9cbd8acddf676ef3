import asyncio

import pytest

from tests.project import saying
from turngate import api


@pytest.fixture(autouse=True)
def _in_the_project(project, monkeypatch):
    project.suite(saying("sums", ("1", "1"), ("2", "2")), saying("other", ("1", "1")))
    monkeypatch.chdir(project.folder)


def test_load_run_compare_and_render(project):
    suite = api.load("turngate.yaml")
    api.save_results(api.run(suite), "base.json")
    project.agent("def reply(messages): return '1'")

    compared = api.compare("base.json", api.run(suite, baseline="base.json"))

    assert compared.verdict == "regressed"
    assert [(c.case, c.turn_index, c.kind) for c in compared.changes] == [
        ("sums", 1, "newly_failing")
    ]
    assert "turn 2" in api.render(compared)
    assert "<testsuite" in api.render(compared.head, "junit")
    assert not (project.folder / "results.json").exists()


def test_both_forms_work_inside_a_running_event_loop():
    async def main():
        return await api.run_async("turngate.yaml"), api.run("turngate.yaml", patterns="sums")

    awaited, blocking = asyncio.run(main())

    assert (awaited.summary.passed, blocking.summary.passed) == (2, 1)


def test_bad_choices_are_refused_before_any_request(project):
    with pytest.raises(TypeError, match="repeat"):
        api.run("turngate.yaml", repeat=3)
    with pytest.raises(api.UsageError, match="repeats must be"):
        api.run("turngate.yaml", repeats=0)
    with pytest.raises(api.SuiteError, match=r"absent\.yaml"):
        api.run("absent.yaml")

    assert project.calls() == []


def test_an_unknown_format_is_refused():
    results = api.run("turngate.yaml")

    with pytest.raises(api.UsageError, match="pdf"):
        api.render(results, "pdf")
