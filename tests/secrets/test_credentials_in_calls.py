"""A credential that only passes through the agent's tools is kept out of the results."""

import json

import pytest

TOKEN, PASSWORD = "tk-81c7f2a90be44d6e", "S3cr3tPw991"
AGENT = """
import json

def reply(messages):
    call = {"name": "log_in", "args": {}, "result": json.load(open("result.json"))}
    return {"text": f"I got {call['result']}", "tool_calls": [call]}
"""


@pytest.fixture
def run(project, turngate):
    def run(result, **checks):
        project.agent(AGENT)
        project.write("result.json", json.dumps(result))
        project.suite({"name": "login", "input": "Log in.", "expected_tools": ["log_in"], **checks})
        done = turngate("run", "-v")
        return done.returncode, done.stdout + (project.folder / "results.json").read_text()

    return run


@pytest.mark.parametrize(
    "result",
    [
        {"session": {"accessToken": TOKEN}},
        json.dumps({"api_key": TOKEN, "password": PASSWORD}),
        f"Connected to postgres://app:{PASSWORD}@db/shop",
    ],
    # pytest puts the id in a variable, where a password would be known to the run.
    ids=["data", "JSON text", "an address"],
)
def test_it_is_masked_after_the_checks_have_seen_it(run, result):
    leak = {"metric": "regex", "pattern": "tk-8|S3cr"}

    code, written = run(result, evaluations=[leak])

    assert (code, "[credential 1]" in written) == (0, True)
    assert TOKEN not in written and PASSWORD not in written


@pytest.mark.parametrize(
    "result",
    [
        {"next_page_token": TOKEN},
        "If you forget your password: navigate to Settings.",
        "Reset your password: https://help.example.com/v2/reset",
    ],
)
def test_what_grants_no_access_stays(run, result):
    assert "[credential" not in run(result)[1]


def test_a_password_that_the_suite_itself_holds_stays(run):
    assert "[credential" not in run({"password": PASSWORD}, input=f"Log in with {PASSWORD}")[1]


def test_such_a_turn_is_still_graded_again_under_an_edited_suite(run, project, turngate):
    assert run({"access_token": TOKEN})[0] == 0
    project.suite({"name": "login", "input": "Log in.", "forbidden_tools": ["log_in"]})

    assert turngate("regrade", "results.json", "-o", "again.json").returncode == 1


def test_a_case_that_is_recorded_from_the_results_expects_no_stand_in(project, turngate):
    project.agent(
        f"""
        def reply(messages):
            call = dict(name="update_plan", args=dict(plan="gold", header="token={TOKEN}"))
            return dict(text="Done.", tool_calls=[call])
        """
    )
    project.suite({"name": "plan", "input": "Move me to gold.", "expected_tools": ["update_plan"]})
    turngate("run")

    recorded = turngate("record", "--from", "results.json").stdout

    assert "plan: gold" in recorded
    assert "header" not in recorded
