"""How confirming trials are run: side by side, and so that a run can be stopped among them."""

import asyncio
import resource
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.builders import make_results, write_replay
from tests.compare.scenes import CASH, RIGHT, STEADY, TIMEOUT, WRONG_AT_2, compare, counts, task
from tests.fakes.http_server import Hang
from tests.fakes.model_server import ModelServer
from tests.project import Project
from turngate import api

NAMES = [f"t{number}" for number in range(8)]


@pytest.fixture
def project(tmp_path):
    """With the default concurrency."""
    return Project(tmp_path)


@contextmanager
def tasks_answered_by(project, answer):
    """A suite and its baseline. `answer` gets a task's name and how often it was asked before."""
    asked = Counter()

    def respond(received):
        name = received.json["messages"][-1]["content"].removeprefix("Do ")
        asked[name] += 1
        return answer(name, asked[name] - 1)

    with ModelServer(respond) as server:
        agent = {"type": "openai", "model": "m", "base_url": server.base_url, "max_retries": 0}
        suite = project.suite(*map(task, NAMES), name="finance", agent=agent)
        yield suite, counts(**dict.fromkeys(NAMES, (3, 3))), asked


def test_suspects_are_confirmed_side_by_side(project):
    together = threading.Barrier(3, timeout=60)

    def answer(name, trial):
        if trial == 1:
            together.wait()
        return "no" if name in NAMES[:3] else "done"

    with tasks_answered_by(project, answer) as (suite, base, _):
        assert (
            compare(base, api.run(suite, baseline=base, concurrency=4)).count("newly_failing") == 3
        )


def test_a_cancelled_run_leaves_nothing_running_and_resumes_from_its_confirming_trials(project):
    stuck = threading.Event()

    def answer(name, trial):
        if trial == 3:
            stuck.set()
            return Hang()
        return "no" if name == "t0" else "done"

    async def cancelled(run):
        running = asyncio.create_task(run)
        assert await asyncio.to_thread(stuck.wait, 60)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        return len(asyncio.all_tasks())

    with tasks_answered_by(project, answer) as (suite, base, asked):
        choices = {"baseline": base, "output": project.folder / "results.json"}
        assert asyncio.run(cancelled(api.run_async(suite, **choices))) == 1
        head = api.run(suite, resume=True, **choices)

    assert compare(base, head).verdict == "regressed"
    assert asked == Counter(trial.test_name for trial in head.results) + Counter(["t0"])


@contextmanager
def files_capped_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("replies", [WRONG_AT_2, ["10", TIMEOUT]])
def test_wherever_the_disk_fills_it_is_said_and_resuming_gives_the_same_trials(tmp_path, replies):
    def trials(results):
        return [(r.test_name, r.trial, r.confirming, r.passed) for r in results.results]

    base = make_results((CASH, *[RIGHT] * 3), (STEADY, *[["yes"]] * 3))
    suite = write_replay(tmp_path, (CASH, replies), (STEADY, ["yes"]))
    whole = api.run(suite, baseline=base)
    for room in range(500, 2_500, 400):
        choices = {"baseline": base, "output": tmp_path / f"{room}.json"}
        with pytest.raises(api.UsageError, match="cannot write"), files_capped_at(room):
            api.run(suite, **choices)
        assert trials(api.run(suite, resume=True, **choices)) == trials(whole)
