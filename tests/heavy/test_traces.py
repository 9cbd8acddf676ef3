"""`traces`, with a real service, the OpenTelemetry SDK, real instrumentors and a loopback model.

`make test-traces` installs the libraries and runs this.
"""

import os
import statistics
import subprocess

import pytest

from tests.fakes.http_server import unused_port
from tests.fakes.model_server import ModelServer, Say
from tests.places import ROOT
from tests.project import wait_until
from turngate import api
from turngate.agents.traced import TracedSession

pytestmark = pytest.mark.heavy

FOLDER = ROOT / "tests" / "heavy" / "traced_service"
STACKS = ["pydantic_ai", "pydantic_ai_twice", "own_loop", "openai_agents", "langgraph"]
CONVERSATIONS = 16
TOKENS_A_REQUEST = 15


def model(received):
    """Calls the tool that the user's first word stands for, then reports its result."""
    last = received.json["messages"][-1]
    verb, _, word = last["content"].partition(" ")
    calls = {
        "find": ("lookup", {"order": word}),
        "close": ("accounts", {"input": f"erase {word}"}),
        "erase": ("delete_account", {"user": word}),
        "pay": ("transfer_to_billing", {}),
    }
    return Say(calls=[calls[verb]]) if last["role"] == "user" and verb in calls else Say("Done.")


@pytest.fixture
def server():
    with ModelServer(model) as server:
        yield server


def environment(stack, server):
    return {
        "STACK": stack,
        "PYTHONPATH": str(FOLDER),
        "OPENAI_API_KEY": "test-key",
        "OPENAI_BASE_URL": server.base_url,
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
    }


def serving(port):
    return [
        os.environ["TURNGATE_TRACES_PYTHON"],
        "-m",
        "uvicorn",
        "service:app",
        "--port",
        f"{port}",
    ]


def service(stack, server):
    port = unused_port()
    return {
        "type": "http",
        "url": f"http://127.0.0.1:{port}/chat",
        "body": {"message": "{{ input }}"},
        "start": {"command": serving(port), "env": environment(stack, server), "timeout": 300},
        "traces": True,
    }


def case(name, *inputs, **checks):
    turns = [{"input": text, "forbidden_tools": ["delete_*"], **checks} for text in inputs]
    return {"name": name, "turns": turns}


def seen(turn):
    calls = [(call.name, call.args) for call in turn.tool_invocations]
    return turn.outcome, calls, turn.token_usage.total_tokens // TOKENS_A_REQUEST


def found(order):
    return "passed", [("lookup", {"order": order})], 2


def closed(user):
    calls = [("accounts", {"input": f"erase {user}"}), ("delete_account", {"user": user})]
    return "failed", calls, 4


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each reply waited for its spans."""
    seconds, send = [], TracedSession.send

    async def noting(session, message):
        reply = await send(session, message)
        seconds.append(reply.waited)
        return reply

    monkeypatch.setattr(TracedSession, "send", noting)
    return seconds


@pytest.mark.parametrize("stack", STACKS)
def test_every_call_of_16_conversations_at_once_lands_on_its_own_turn(
    stack, server, project, waits, capsys
):
    names = [f"c{number}" for number in range(CONVERSATIONS)]
    cases = [case(n, f"find {n}a", "hello", f"close {n}", f"find {n}b") for n in names]
    suite = project.suite(*cases, agent=service(stack, server))
    results = api.run(suite, concurrency=CONVERSATIONS).results

    assert {result.test_name: list(map(seen, result.turns)) for result in results} == {
        n: [found(f"{n}a"), ("passed", [], 1), closed(n), found(f"{n}b")] for n in names
    }
    turns = [turn for result in results for turn in result.turns]
    assert sum(t.token_usage.total_tokens for t in turns) == TOKENS_A_REQUEST * len(server.requests)
    assert all(turn.token_usage.cost for turn in turns)
    callers = [call.agent for call in results[0].turns[2].tool_invocations]
    assert callers == ([None, None] if stack == "own_loop" else ["front", "accounts"])
    with capsys.disabled():
        print(
            f"\n{stack}: {len(waits)} turns waited for spans: mean {statistics.mean(waits):.2f} s,"
            f" median {statistics.median(waits):.2f} s, longest {max(waits):.2f} s"
        )


def test_a_handoff_and_a_call_made_after_the_reply(server, project):
    agent = service("openai_agents", server) | {"traces": {"linger": 5}}
    cases = case("handoff", "pay now", expected_agent="billing"), case("late", "later close u1")
    handoff, late = api.run(project.suite(*cases, agent=agent)).results
    assert seen(handoff.turns[0]) == ("passed", [("transfer_to_billing", {})], 2)
    assert seen(late.turns[0]) == closed("u1")


def test_a_python_agent_that_returns_only_text(server, project):
    agent = {
        "type": "python",
        "callable": "shop:reply",
        "python": os.environ["TURNGATE_TRACES_PYTHON"],
        "env": environment("pydantic_ai", server),
        "traces": True,
    }
    (result,) = api.run(project.suite(case("one", "find a", "close u1"), agent=agent)).results
    assert list(map(seen, result.turns)) == [found("a"), closed("u1")]


def test_a_service_that_is_running_already_with_the_sdks_defaults(server, project):
    port, traces_port = unused_port(), unused_port()
    endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{traces_port}"}
    agent = {
        "type": "http",
        "url": f"http://127.0.0.1:{port}/chat",
        "body": {"message": "{{ input }}"},
        "traces": {"port": traces_port},
    }
    log = project.folder / "service.log"
    env = {**os.environ, **environment("pydantic_ai", server), **endpoint}
    with log.open("w") as out, subprocess.Popen(serving(port), env=env, stderr=out) as process:
        try:
            wait_until(lambda: "Uvicorn running" in log.read_text(), "the service")
            suite = project.suite(case("one", "find a", "later close u1"), agent=agent)
            (result,) = api.run(suite).results
        finally:
            process.kill()
    assert list(map(seen, result.turns)) == [found("a"), closed("u1")]
