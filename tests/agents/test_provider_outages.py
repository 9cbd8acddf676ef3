"""A provider's failure is an outage wherever it is met, and says if another try could help."""

import json
import sys

import pytest

from tests.agents.running import ask, ask_each, http_agent, model_agent, run_suite, said
from tests.fakes.http_server import HttpServer, Raw
from tests.fakes.model_server import ModelServer, Say, chat_completion
from tests.processes.harness import turns_returning

LASTING, PASSING, CRASH = ("outage", True), ("outage", False), ("crash", False)
LOW_CREDIT = "Your credit balance is too low to access the Anthropic API."
MONTHLY_CAP = "You have reached your API usage limits: your organization has crossed its threshold"
ERRORS = {
    (400, LOW_CREDIT): LASTING,
    (400, "You have reached your specified workspace API usage limits."): LASTING,
    (429, MONTHLY_CAP): LASTING,
    (404, "{'type': 'not_found_error', 'message': 'model: claude-old'}"): LASTING,
    (404, "The model `gpt-old` does not exist"): LASTING,
    (401, "Incorrect key"): LASTING,
    (None, f"400 {LOW_CREDIT}"): LASTING,
    (400, "invalid_request_error: This API key is not scoped to a workspace"): LASTING,
    (400, "FAILED_PRECONDITION. User location is not supported for the API use."): LASTING,
    (400, "This account is frozen"): CRASH,
    (None, "API Error: 529 Overloaded"): PASSING,
    (429, "Slow down"): PASSING,
    (503, "Busy"): PASSING,
    (404, "No such order"): CRASH,
    (404, "Not Found for url 'http://127.0.0.1/models/7'"): CRASH,
    (400, "The payment is over the card's spending limit"): CRASH,
    (400, "max_tokens is too large for this model"): CRASH,
}
SOURCE = """
import json, pathlib, sys

def fails(status, words):
    error = RuntimeError(words)
    error.status_code = status
    raise error

def reply(messages):
    fails(*json.loads(messages[-1]["content"]))

def echo(messages):
    return messages[-1]["content"]

def grade(context):
    mark = pathlib.Path(__file__).with_name("met")
    if context.agent_response == "once" and mark.exists():
        return True
    if context.agent_response == "once":
        mark.touch()
        fails(429, "Slow down")
    fails(*json.loads(context.agent_response))

if __name__ == "__main__":
    for line in sys.stdin:
        status, words = json.loads(json.loads(line)["messages"][-1]["content"])
        print(json.dumps({"error": {"message": words, "status_code": status}}), flush=True)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bot.py").write_text(SOURCE)
    return tmp_path


def kind(turn):
    return turn.fault.kind, turn.fault.lasting


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent",
    [
        {"type": "python", "callable": "bot:reply"},
        {"type": "command", "command": [sys.executable, "bot.py"]},
    ],
)
def test_an_error_that_an_agent_meets_is_told_from_its_own_crash(folder, agent):
    turns = ask_each(agent, list(map(json.dumps, ERRORS)), folder=folder)
    assert dict(zip(ERRORS, map(kind, turns.values()), strict=True)) == ERRORS
    assert [turn.fault.status for turn in turns.values()] == [status for status, _ in ERRORS]


def test_low_credit_in_a_tool_function_is_an_outage(folder):
    with ModelServer(Say(calls=[("ask", {"status": 400, "words": LOW_CREDIT})])) as server:
        agent = model_agent(server, tools=[{"name": "ask", "function": "bot:fails"}])
        assert kind(ask(agent, folder=folder)) == LASTING


def test_an_outage_in_a_grader_is_marked_unless_it_passes(folder):
    inputs = ["once", json.dumps([400, LOW_CREDIT]), json.dumps([404, "No such order"])]
    checks = [{"type": "code", "grader": "bot:grade"}]
    cases = [{"name": text, "input": text, "evaluations": checks} for text in inputs]
    results = run_suite({"type": "python", "callable": "bot:echo"}, cases, folder=folder).results
    found = [
        (e.error is not None, e.outage) for result in results for e in result.turns[0].evidence
    ]
    assert found == [(False, False), (True, True), (True, False)]


def test_an_import_that_meets_a_passing_outage_is_tried_again(folder):
    (folder / "shaky.py").write_text(
        "import pathlib\n"
        "from bot import echo\n"
        "mark = pathlib.Path(__file__).with_name('met')\n"
        "if not mark.exists():\n"
        "    mark.touch()\n"
        "    raise ConnectionResetError\n"
    )
    assert said(ask({"type": "python", "callable": "shaky:echo"}, "A", folder=folder)) == ["A"]


def test_a_returned_response_that_the_provider_broke_off_is_an_outage(tmp_path):
    failed = {"object": "response", "status": "failed", "output": [], "text": {"verbosity": "low"}}
    replies = {
        "completion": chat_completion(Say("Fou", finish="insufficient_system_resource")),
        "message": [{"role": "assistant", "content": "Fou", "finish_reason": "error"}],
        "response": {**failed, "error": {"code": "server_error"}},
        "its own fault": {**failed, "error": {"code": "invalid_image"}},
    }
    assert list(map(kind, turns_returning(tmp_path, replies).values())) == [PASSING] * 3 + [CRASH]


def test_a_model_that_breaks_off_is_asked_again():
    with ModelServer(Say("Fou", finish="insufficient_system_resource"), "Found.") as server:
        assert said(ask(model_agent(server))) == ["Found."]


@pytest.mark.parametrize(
    ("answer", "settings", "expected"),
    [
        (Raw("Bad gateway", 502), {}, PASSING),
        (Raw("Bad gateway", 502), {"max_retries": 0}, LASTING),
        (Raw("Slow down", 429, {"Retry-After": "0"}), {}, LASTING),
        (Raw("Forbidden", 403), {}, LASTING),
        (Raw({"detail": LOW_CREDIT}, 500), {}, LASTING),
        (Raw({"detail": "Error code: 429 - {}"}, 500), {}, PASSING),
        (Raw({"error": {"type": "server_error", "message": "KeyError"}}, 500), {}, CRASH),
    ],
)
def test_a_services_failure_says_if_another_try_could_help(answer, settings, expected):
    with HttpServer(answer) as server:
        turn = ask(http_agent(server.url, **settings))
    assert kind(turn) == expected
    assert turn.fault.status == answer.status
