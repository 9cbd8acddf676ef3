"""Turns in which no model request is seen, where the base or another trial showed one."""

import pytest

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
    def run(source, *flags, case=CASE):
        project.agent(LOOP + source)
        project.suite(case, execution={"concurrency": 1})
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


def test_cached_trials_do_not_make_a_forbidden_call_look_rare(run):
    assert run(ASKING, "-o", "base.json").returncode == 0
    eager = CACHING.replace("run(messages)", "run([{'role': 'user', 'content': 'My order'}])")
    done = run(eager, "--baseline", "base.json")
    assert done.returncode in (1, 3) and "find_order" in done.stdout, done.stdout
