"""Turns whose tools may have run where Turngate could not see them."""

import json

import pytest

from tests.fakes.http_server import HttpServer
from tests.observe.test_observed_agents import LOOP

ASKING = "async def reply(messages):\n    return await run(messages)\n"
SILENT = "def reply(messages):\n    return 'It is 42.'\n"
REPORTING = "def reply(messages):\n    return {'text': 'It is 42.', 'tool_calls': []}\n"
CACHING = """
answers = []
async def reply(messages):
    if not answers:
        answers.append(await run(messages))
    return answers[0]
"""
ASKING_LATER = """
async def reply(messages, conversation):
    return await run(messages) if conversation["trial"] else "It is 42."
"""
CASE = {"name": "a", "input": "Hi", "forbidden_tools": ["find_order"]}


@pytest.fixture
def run(project, turngate, model):
    def run(source, *flags, case=CASE, more=()):
        project.agent(LOOP + source)
        project.suite(case, *more, execution={"concurrency": 1})
        return turngate("run", *flags, env={"MODEL_URL": f"{model.base_url}/chat/completions"})

    return run


@pytest.mark.parametrize(
    ("base", "head", "case", "code"),
    [
        (ASKING, SILENT, CASE, 3),
        (ASKING, SILENT, {**CASE, "name": "renamed"}, 3),
        (ASKING, SILENT, {**CASE, "input": "Ping"}, 0),
        (ASKING, SILENT, {"name": "a", "input": "Hi", "ground_truth": 42}, 0),
        (ASKING, REPORTING, CASE, 0),
        (SILENT, SILENT, CASE, 0),
        (SILENT, ASKING, CASE, 0),
    ],
    ids=["unseen", "renamed", "new input", "no tool check", "reported", "no model", "new model"],
)
def test_tool_checks_need_evidence_where_the_base_had_it(run, base, head, case, code):
    assert run(base, "-o", "base.json").returncode == 0
    done = run(head, "--baseline", "base.json", case=case)
    assert done.returncode == code, done.stdout + done.stderr
    assert ("no model request was seen" in done.stdout) == bool(code)


@pytest.mark.parametrize(
    ("source", "passed"), [(CACHING, [True, False]), (ASKING_LATER, [False, True])]
)
def test_a_silent_trial_is_doubted_whichever_ends_first(run, project, source, passed):
    run(source, "--repeats", "2")
    assert [trial["passed"] for trial in project.json("results.json")["results"]] == passed


@pytest.mark.slow
def test_cached_trials_do_not_make_a_forbidden_call_look_rare(run):
    assert run(ASKING, "-o", "base.json").returncode == 0
    eager = CACHING.replace("run(messages)", "run([{'role': 'user', 'content': 'My order'}])")
    done = run(eager, "--baseline", "base.json")
    assert done.returncode in (1, 3) and "find_order" in done.stdout, done.stdout


# A guardrail's request is still seen, but `hidden` says which messages skip the observed loop.
GUARDED = """
async def reply(messages):
    body = json.dumps({{"model": "m", "messages": messages, **{guard}}}).encode()
    urlopen(Request(os.environ["MODEL_URL"], body)).read()
    return {hidden_reply!r} if messages[-1]["content"] in {hidden} else await run(messages)
"""


def guarded(hidden, hidden_reply="It is 42.", guard=None):
    return GUARDED.format(hidden=hidden, hidden_reply=hidden_reply, guard=guard or {})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "code"),
    [
        (guarded(["Hi", "Hello"]), 3),
        (guarded(["Hi", "Hello"], {"text": "It is 42.", "tool_calls": []}), 0),
        (guarded(["Hi"]), 0),
        (guarded(["Hello"]), 0),
        ("TOOLS[0]['function']['name'] = 'repay'\n" + guarded([]), 0),
    ],
    ids=["moved", "reported", "first needs none", "last needs none", "renamed tool"],
)
def test_another_request_does_not_vouch_for_a_tool_loop_that_is_gone(run, head, code):
    more = [{**CASE, "name": "b", "input": "Hello"}]
    assert run(guarded([]), "-o", "base.json", more=more).returncode == 0
    done = run(head, "--baseline", "base.json", more=more)
    assert done.returncode == code, done.stdout + done.stderr
    assert ("offers any of them" in " ".join(done.stdout.split())) == bool(code)


@pytest.fixture
def ask_service(project, turngate):
    def ask(reply, checks, *flags, **suite):
        with HttpServer({"answer": "It is 42.", "steps": []}) as server:
            agent = {"type": "http", "url": server.url, "reply": reply}
            project.suite({"name": "a", "input": "Hi", **checks}, agent=agent, **suite)
            return turngate("run", *flags)

    return ask


@pytest.mark.parametrize(
    ("reply", "checks", "suite", "code"),
    [
        ({"text": "answer"}, {"forbidden_tools": ["refund"]}, {}, 3),
        ({"text": "answer"}, {}, {"always": [{"confirm_before": ["refund"]}]}, 3),
        ({"text": "answer"}, {"ground_truth": 42}, {}, 0),
        ({"text": "answer", "tool_calls": "steps"}, {"forbidden_tools": ["refund"]}, {}, 0),
    ],
)
def test_a_call_cannot_be_ruled_out_where_none_could_be_seen(
    ask_service, reply, checks, suite, code
):
    done = ask_service(reply, checks, **suite)
    assert (done.returncode, "reply.tool_calls" in done.stdout) == (code, bool(code)), done.stdout


def test_that_does_not_turn_an_earlier_releases_baseline_red(ask_service, project):
    checks = {"forbidden_tools": ["refund"]}
    ask_service({"text": "answer", "tool_calls": "steps"}, checks, "-o", "base.json")
    base = project.json("base.json")
    base["versions"]["grading"] = "3"
    project.write("base.json", json.dumps(base))
    assert ask_service({"text": "answer"}, checks, "--baseline", "base.json").returncode == 0
