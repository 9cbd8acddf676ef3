"""Which runs become the baseline. An outage in one hides no break; a lasting crash is accepted."""

import json

import pytest

from tests.action import project
from tests.action.project import OUTAGE, replying
from tests.builders import fault
from tests.fakes.http_server import HttpServer, Raw
from tests.fakes.repository import BASELINE_BRANCH

MOST, FEW = ("w0", "w1", "w2"), ("w0",)
ECHO = {"turngate.yaml": project.echo_suite("echo", 4)}


def down(inputs):
    return replying(dict.fromkeys(inputs, fault("crash", "the service answered 500: oops")))


def crashing(inputs):
    return replying(dict.fromkeys(inputs, fault("crash", "KeyError: 'row'")))


def wrong(inputs):
    return replying(dict.fromkeys(inputs, "something else"))


@pytest.fixture
def good(runner):
    """The tip of main, with a baseline in which the echo suite passes."""
    return runner.given_baseline(ECHO)


def test_an_outage_never_replaces_or_shadows_good_evidence(base, runner, repository):
    before = repository.tip(BASELINE_BRANCH)
    for event in (runner.dispatch("main"), runner.push()):
        step = runner.run(event, files=replying({"Difference?": OUTAGE}))
        assert step.result == (3, "inconclusive")
        assert "do not become the baseline" in step.summary
    assert repository.tip(BASELINE_BRANCH) == before


def test_a_break_that_an_outage_keeps_from_being_stored_still_blocks(base, runner, repository):
    step = runner.run(runner.push(replying({"Difference?": "387589", "Hello": OUTAGE})))
    assert (step.result, repository.stored_commits()) == ((1, "regressed"), [base])


@pytest.mark.parametrize(
    ("reply", "code", "reason"),
    [
        (OUTAGE, 3, "no conversation could be graded"),
        (fault("crash", "KeyError: 'UNSET'"), 1, "the agent never replied"),
    ],
    ids=["outage", "crash"],
)
def test_a_first_run_without_a_reply_is_not_stored(runner, repository, reply, code, reason):
    step = runner.run(runner.push(replying({"2009?": reply, "Hello": reply})))
    assert (step.code, repository.stored()) == (code, [])
    assert reason in step.summary


def test_partial_results_are_neither_stored_nor_green(base, runner, repository, github):
    push = runner.push()
    whole = runner.run(push, shard="1/1").results
    for event in (push, runner.pull_request({})):
        files = {"cut.json": json.dumps({**whole, "commit": event.sha, "partial": True})}
        step = runner.run(event, files=files, results="cut.json", commit_status="true")
        assert step.result == (3, "inconclusive")
    assert repository.stored_commits() == [base]
    assert [status["state"] for status in github.statuses] == ["error", "error"]


@pytest.mark.slow
def test_a_rerun_replaces_a_commits_baseline_unless_it_graded_less(runner, repository):
    event = runner.push(ECHO)
    summaries = [runner.run(event, files=files).summary for files in (down(FEW), {}, down(FEW))]
    assert ["now the baseline" in summary for summary in summaries] == [True, True, False]
    assert "an earlier run of this commit" in summaries[-1]
    (entry,) = repository.stored()
    assert repository.stored_results(entry)["summary"]["failed"] == 0


@pytest.mark.slow
def test_server_errors_in_most_conversations_are_never_stored(good, runner, repository):
    event = runner.push(down(MOST))
    for _ in range(3):
        step = runner.run(event)
        assert step.code == 1
        assert "most conversations ended in a server error" in step.summary
    assert repository.stored_commits() == [good]


@pytest.mark.slow
def test_a_first_baseline_with_a_server_error_hides_nothing(runner):
    runner.store({**ECHO, **down(FEW)})
    event = runner.pull_request({})
    assert runner.run(event).result == (3, "inconclusive")
    assert runner.run(event, files=wrong(FEW)).result == (3, "inconclusive")
    assert runner.run(event, files=project.HEALTHY).result == (0, "pass")


@pytest.mark.slow
def test_a_server_error_in_three_runs_in_a_row_is_accepted_for_itself_only(good, runner):
    event = runner.push()
    # The server is down for the control too.
    assert runner.run(event, files=down(FEW)).result == (3, "inconclusive")
    # A good run starts the count again.
    assert runner.run(event).code == 0
    event = runner.push(down(FEW))
    stored = ["now the baseline" in runner.run(event).summary for _ in range(3)]
    assert stored == [False, False, True]

    event = runner.pull_request({})
    assert runner.run(event).result == (0, "pass")
    assert runner.run(event, files=wrong(FEW)).result == (3, "inconclusive")
    step = runner.run(runner.pull_request(down(("w0", "w1"))), confirm=20)
    assert step.result == (1, "regressed"), step.log


@pytest.mark.slow
def test_server_errors_in_a_results_file_or_a_rerun_hide_nothing(runner, repository, turngate):
    spoiled = runner.run(runner.push({**ECHO, **down(MOST)}), baseline="base.json").file("results")
    repository.commit({"base.json": spoiled.read_text()})

    assert runner.run(runner.pull_request({}), baseline_fallback="run").code == 3
    step = runner.run(runner.pull_request(wrong(MOST)), baseline="base.json")
    assert step.result == (3, "inconclusive")
    assert turngate("diff", spoiled, step.file("results")).returncode == 3
    assert turngate("run", "--baseline", spoiled, cwd=step.workspace).returncode == 3


@pytest.mark.slow
def test_a_crash_in_a_few_conversations_is_stored_at_once(good, runner):
    runner.store(crashing(FEW))
    event = runner.pull_request({})
    assert runner.run(event).result == (0, "pass")
    assert runner.run(event, files=wrong(FEW)).result == (3, "inconclusive")


@pytest.mark.slow
def test_a_crash_in_most_conversations_is_stored_the_third_time(good, runner, repository):
    event = runner.push(crashing(MOST))
    for _ in range(2):
        assert "most conversations crashed" in runner.run(event).summary
    assert repository.stored_commits() == [good]
    runner.store()
    assert runner.run(runner.pull_request({})).result == (0, "pass")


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
        step = runner.run(runner.push(wrong(FEW)))
    assert "an outage left 1 conversation" in step.summary
    assert repository.stored_commits() == [good]


def test_what_the_agent_printed_is_not_stored(runner, repository):
    agent = project.AGENT.replace("print(text,", "print('an internal' + ' log line',")
    step = runner.run(runner.push({**project.PYTHON_FILES, "agent.py": agent, **project.BROKEN}))
    assert "an internal log line" in json.dumps(step.results)
    assert "an internal log line" not in json.dumps(repository.stored_results(*repository.stored()))


@pytest.mark.slow
def test_what_the_agent_printed_before_a_crash_is_neither_posted_nor_stored(runner, repository):
    runner.store(project.PYTHON_FILES)
    crashing = project.AGENT + (
        "answer = reply\n"
        "def reply(messages):\n"
        "    if messages[0]['content'] != 'Hello': return answer(messages)\n"
        "    print('an internal' + ' log line', flush=True)\n"
        "    raise ValueError\n"
    )

    step = runner.run(runner.pull_request({"agent.py": crashing}))
    merged = runner.store({"agent.py": crashing})

    [entry] = [each for each in repository.stored() if each["commit"] == merged]
    assert "an internal log line" in step.file("report").read_text()
    for public in (runner.comment, step.summary, json.dumps(repository.stored_results(entry))):
        assert "an internal log line" not in public
        assert "raise ValueError" in public


def test_what_a_grader_printed_before_it_died_is_not_stored(runner, repository):
    grader = "import os\ndef grade(ctx):\n    print('an internal' + ' log line')\n    os._exit(1)\n"
    graded = "evaluations: [{type: code, grader: 'grader:grade'}], ground_truth: Hello"
    suite = project.SUITE.replace("ground_truth: Hello", graded)

    step = runner.run(runner.push({"turngate.yaml": suite, "grader.py": grader}))

    assert "an internal log line" in json.dumps(step.results)
    assert "an internal log line" not in json.dumps(repository.stored_results(*repository.stored()))
