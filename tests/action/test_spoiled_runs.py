"""A base branch's run that an outage spoiled excuses nothing, but a real crash does in the end."""

import json

import pytest

from tests.action import project
from tests.fakes.http_server import HttpServer, Raw

pytestmark = pytest.mark.usefixtures("one_trial_baselines")

MOST, FEW = {"w0", "w1", "w2"}, {"w0"}


class Service:
    """Echoes, except where it is told to fail."""

    def __init__(self):
        self.set()

    def set(self, down=(), wrong=()):
        self.down, self.wrong = down, wrong

    def __call__(self, received):
        said = received.json["say"]
        if said in self.down:
            return Raw("oops", 500)
        return {"text": "something else" if said in self.wrong else said}


@pytest.fixture
def service(repository):
    with HttpServer(service := Service()) as server:
        agent = {"type": "http", "url": server.url, "body": {"say": "{{ input }}"}}
        suite = {**json.loads(project.echo_suite("echo", 4)), "agent": agent}
        repository.commit({"turngate.yaml": json.dumps(suite)})
        yield service


@pytest.mark.parametrize("down", [MOST, FEW], ids=["most", "few"])
def test_server_errors_on_the_base_hide_no_break(runner, repository, service, down):
    good = runner.store()
    service.set(down)
    for event in (runner.dispatch("main"), runner.push()):
        assert "do not become the baseline" in runner.run(event).summary
    assert repository.stored_commits() == [good]

    event = runner.pull_request({})
    assert runner.run(event).result == (1, "regressed")
    service.set(wrong=down)
    assert runner.run(event).result == (1, "regressed")


def test_a_rerun_of_a_push_keeps_that_commits_good_baseline(runner, repository, service):
    event = runner.push()
    runner.run(event)
    service.set(FEW)
    assert "an earlier run of this commit" in runner.run(event).summary
    assert repository.stored_results(repository.stored()[0])["summary"]["failed"] == 0


def test_server_errors_in_most_conversations_are_never_stored(runner, repository, service):
    service.set(MOST)
    for _ in range(3):
        assert runner.run(runner.push()).code == 1
    assert repository.stored() == []


def test_a_first_baseline_with_a_server_error_excuses_nothing(runner, service):
    service.set(FEW)
    runner.store()
    event = runner.pull_request({})
    assert runner.run(event).result == (3, "inconclusive")
    service.set(wrong=FEW)
    assert runner.run(event).result == (3, "inconclusive")
    service.set()
    assert runner.run(event).result == (0, "pass")


def test_a_server_error_in_three_runs_in_a_row_excuses_itself_only(runner, repository, service):
    runner.store()
    for down in (FEW, FEW, (), FEW, FEW):
        service.set(down)
        assert runner.run(runner.push()).code == (1 if down else 0)
    runner.store()

    event = runner.pull_request({})
    assert runner.run(event).result == (0, "pass")
    service.set(wrong=FEW)
    assert runner.run(event).result == (3, "inconclusive")
    service.set(down={"w0", "w1"})
    assert runner.run(event).result == (1, "regressed")


def test_a_results_file_with_server_errors_excuses_nothing(runner, repository, service, turngate):
    service.set(MOST)
    spoiled = runner.run(runner.push(), baseline="base.json").file("results")
    repository.commit({"base.json": spoiled.read_text()})
    service.set(wrong=MOST)

    step = runner.run(runner.pull_request({}), baseline="base.json")

    assert step.result == (3, "inconclusive")
    assert turngate("diff", spoiled, step.file("results")).returncode == 3
    assert turngate("run", "--baseline", spoiled, cwd=step.workspace).returncode == 3


def raising(error, where):
    check = f"    if asked in {where!r} and os.environ.get('DOWN'): raise {error}\n    fault = "
    agent = project.AGENT.replace("    fault = ", check)
    return {"agent.py": agent, "turngate.yaml": project.echo_suite("echo", 4)}


DOWN = {"DOWN": "1"}


def test_a_rerun_of_the_base_that_got_server_errors_excuses_nothing(runner, repository):
    repository.commit(raising("RuntimeError('upstream: HTTP 500')", MOST))
    step = runner.run(runner.pull_request({}), env=DOWN, baseline_fallback="run")
    assert step.result == (3, "inconclusive")


def test_a_crash_in_a_few_conversations_is_stored_at_once(runner):
    runner.store(raising("KeyError('row')", FEW))
    runner.store(env=DOWN)
    assert runner.run(runner.pull_request({}), env=DOWN).result == (0, "pass")
    wrong = runner.pull_request(project.replying({"w0": "something else"}))
    assert runner.run(wrong).result == (3, "inconclusive")


def test_a_crash_in_most_conversations_is_stored_the_third_time(runner, repository):
    good = runner.store(raising("KeyError('row')", MOST))
    for _ in range(2):
        assert "most conversations crashed" in runner.run(runner.push(), env=DOWN).summary
    assert repository.stored_commits() == [good]
    runner.store(env=DOWN)
    assert runner.run(runner.pull_request({}), env=DOWN).result == (0, "pass")


def test_a_judges_outage_spoils_a_turn_that_also_fails_another_check(runner, repository):
    verdict = json.dumps({"reason": "fine", "score": 1})
    answer = {"choices": [{"message": {"content": verdict}, "finish_reason": "stop"}]}
    with HttpServer(answer) as judge:
        suite = json.loads(project.echo_suite("echo", 2))
        suite["judge"] = {"type": "openai", "model": "m", "base_url": judge.url, "max_retries": 0}
        judged = {"type": "geval", "name": "kind", "criteria": "It is kind."}
        suite["test_cases"][0]["evaluations"] = [{"metric": "equality"}, judged]
        good = runner.store({"turngate.yaml": json.dumps(suite)})
        judge.steps = [Raw("oops", 500)]
        step = runner.run(runner.push(project.replying({"w0": "something else"})))
    assert "an outage left 1 conversation" in step.summary
    assert repository.stored_commits() == [good]
