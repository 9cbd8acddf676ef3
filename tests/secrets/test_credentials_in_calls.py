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
)
def test_it_is_masked_after_the_checks_have_seen_it(run, result):
    leak = {"metric": "regex", "pattern": "tk-8|S3cr"}

    code, written = run(result, evaluations=[leak])

    assert (code, "[redacted]" in written) == (0, True)
    assert TOKEN not in written and PASSWORD not in written


@pytest.mark.parametrize(
    "result", [{"next_page_token": TOKEN}, "If you forget your password: navigate to Settings."]
)
def test_what_grants_no_access_stays(run, result):
    assert "[redacted]" not in run(result)[1]


def test_a_password_that_the_suite_itself_holds_stays(run):
    assert "[redacted]" not in run({"password": PASSWORD}, input=f"Log in with {PASSWORD}")[1]
