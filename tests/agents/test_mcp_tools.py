"""MCP servers as a model agent's tools."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.agents.running import (
    ask,
    ask_each,
    calls,
    case_of,
    converse,
    model_agent,
    run_suite,
    talk,
)
from tests.command import COMMAND
from tests.fakes.http_server import HttpServer, Raw, unused_port
from tests.fakes.model_server import Say, wire_settings
from tests.fakes.rule_model import RuleModel, read_prompt
from tests.processes.harness import wait_until_gone
from turngate.api import UsageError

SERVERS = Path(__file__).parents[1] / "mcp_servers"
SECRET = "tok-51c8f0a7d3e94b62"
slow = pytest.mark.slow


def shop_over(transport):
    command = [sys.executable, str(SERVERS / "shop.py")]
    if transport == "stdio":
        return {"mcp": {"command": command}}
    port = unused_port()
    start = {"command": [*command, str(port)]}
    return {"mcp": {"url": f"http://127.0.0.1:{port}/mcp", "start": start}}


def scripted(script=None, **settings):
    command = [sys.executable, str(SERVERS / "scripted.py"), json.dumps(script or {})]
    return {"mcp": {"command": command, **settings}}


@pytest.fixture(params=["stdio", "http"])
def shop(request):
    return shop_over(request.param)


@pytest.fixture
def model():
    """Calls the tool that the user's first word names, and then repeats its result."""

    def rule(prompt):
        if prompt.results:
            return f"Got {prompt.results[-1]}"
        name, _, rest = prompt.said.partition(" ")
        return Say(calls=[(name, {"do" if name == "run" else "item": rest})])

    with RuleModel(rule) as model:
        yield model


def run_code(model, code, script=None, **options):
    return ask(model_agent(model, tools=[scripted(script)]), f"run {code}", **options)


def refusal(model, *tools, **options):
    with pytest.raises(UsageError) as raised:
        ask(model_agent(model, tools=list(tools)), **options)
    assert model.requests == []
    return str(raised.value)


@slow
@pytest.mark.parametrize(
    ("transport", "wire"), [("stdio", "openai"), ("stdio", "anthropic"), ("http", "responses")]
)
def test_a_real_servers_tools_and_instructions_reach_the_model(model, transport, wire):
    tools = [{"name": "note"}, shop_over(transport)]
    agent = model_agent(model, **wire_settings(wire), instructions="Be brief.", tools=tools)

    price, missing, invalid, photo = talk(agent, "price tea", "price gin", "run x", "photo tea")

    first = read_prompt(model.requests[0].json)
    assert first.tools == ["note", "price", "add", "photo", "die", "hang"]
    assert first.instructions == "Be brief.\n\nPrices are in euros."
    assert b"Gives the price of an item." in model.requests[0].body
    assert (calls(price), price.response) == ([("price", {"item": "tea"}, "31")], "Got 31")
    assert "we have no gin" in missing.tool_invocations[0].error
    assert missing.response.startswith("Got Error: ")
    assert invalid.tool_invocations[0].error == 'there is no tool named "run"'
    assert photo.response == "Got Our tea:\n[image of type image/png, not shown]"


@slow
def test_a_stdio_server_keeps_its_state_for_one_conversation(model):
    agent = model_agent(model, tools=[shop_over("stdio")])

    first, second = converse(agent, ["add tea", "add gin"], ["add rum"], concurrency=2)

    results = [turn.tool_invocations[0].result for turn in (*first, *second)]
    assert results == [["tea"], ["tea", "gin"], ["rum"]]


@slow
def test_a_server_that_dies_crashes_its_conversation_and_no_other(model, shop):
    died, after = ask_each(model_agent(model, tools=[shop]), ["die now", "price tea"]).values()

    assert died.fault.kind == "crash"
    assert died.fault.message == "the MCP server exited with code 7"
    assert "my last words" in died.fault.detail
    assert after.response == "Got 31"


@slow
def test_a_tool_that_hangs_is_named_in_the_timeout(model, shop):
    turn = ask(model_agent(model, tools=[shop]), "hang on", timeout=1)

    assert turn.fault.kind == "timeout"
    assert 'did not answer the call of "hang" in time' in turn.fault.message


@slow
def test_a_hang_is_not_wiped_out_by_a_rerun_that_would_pass(model):
    once = "text(1) if os.path.exists('hung') else open('hung', 'w') and time.sleep(600)"

    assert run_code(model, once, timeout=1).fault.kind == "timeout"


@slow
def test_a_server_that_fails_to_start_a_second_time_is_an_outage(model):
    python, *arguments = scripted()["mcp"]["command"]
    once = ["sh", "-c", 'mkdir started && exec "$@"', "sh", python, *arguments]

    turn = ask(model_agent(model, tools=[{"mcp": {"command": once}}]), "run text(1)")

    assert turn.fault.kind == "outage"
    assert "mkdir" in turn.fault.detail


@slow
def test_an_sdk_that_is_too_old_is_named_and_only_mcp_needs_it(model, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "mcp.py").touch()

    def run(tool):
        suite = {"agent": model_agent(model, tools=[tool]), "test_cases": [{"input": "run it"}]}
        (tmp_path / "s.json").write_text(json.dumps(suite))
        options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": "old"}, "text": True}
        command = [sys.executable, "-m", "turngate", "run", "s.json"]
        return subprocess.run(command, capture_output=True, **options)

    assert run({"name": "run"}).returncode == 0
    refused = run(scripted())
    assert refused.returncode == 2
    assert "need version 2.4 or later of the mcp package" in refused.stderr


@slow
@pytest.mark.parametrize(
    ("settings", "passes", "runs"),
    [
        ({"mocks": {"run": {"result": "mocked"}}}, True, False),
        ({"mocks": {"run": [{"args": {"do": "another"}, "result": "mocked"}]}}, False, False),
        ({"mocks": {"other": {"result": 1}}, "unmocked": "fail"}, False, False),
        ({"mocks": {"other": {"result": 1}}}, True, True),
    ],
)
def test_mocks_stand_in_front_of_a_servers_tools(model, turngate, tmp_path, settings, passes, runs):
    agent = model_agent(model, tools=[scripted({"pages": [["run", "other"]]})])
    case = {"input": "run open('ran', 'w') and text(1)", "expected_tools": ["run"]}
    suite = {"agent": agent, "test_cases": [case], **settings}
    (tmp_path / "s.json").write_text(json.dumps(suite))

    done = turngate("run", "s.json")

    assert done.returncode == (0 if passes else 1), done.stderr
    assert (tmp_path / "ran").exists() == runs


@pytest.mark.slow
def test_a_call_with_is_error_does_not_meet_expected_tools(model):
    failing = "run {'result': {'content': [], 'isError': True}}"
    cases = [[{"input": said, "expected_tools": ["run"]}] for said in (failing, "run text(1)")]

    results = run_suite(model_agent(model, tools=[scripted()]), cases).results

    assert [result.passed for result in results] == [False, True]


@slow
@pytest.mark.parametrize(
    ("result", "checked", "read"),
    [
        ({"content": [], "structuredContent": {"a": 1}}, {"a": 1}, '{"a": 1}'),
        ({"content": [], "structuredContent": {"result": []}}, [], '{"result": []}'),
        ({"content": ["One order."], "structuredContent": {"id": 7}}, {"id": 7}, "One order."),
        ({"content": ['{"result": 1}'], "structuredContent": {"result": 1}}, {"result": 1}, None),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a://b", "text": "Hi"}}]},
            "Hi",
            None,
        ),
        (
            {"content": [{"type": "resource", "resource": {"uri": "a://b", "blob": "AAAA"}}]},
            "[binary resource a://b, not shown]",
            None,
        ),
        (
            {"content": [{"type": "resource_link", "uri": "a://b", "name": "bill"}]},
            "[link to bill at a://b]",
            None,
        ),
    ],
)
def test_checks_see_structured_content_and_the_model_reads_the_text(model, result, checked, read):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in result["content"]]

    turn = run_code(model, repr({"result": result | {"content": blocks}}))

    assert turn.tool_invocations[0].result == checked
    assert (
        turn.response
        == f"Got {read or (checked if isinstance(checked, str) else blocks[0]['text'])}"
    )


@slow
@pytest.mark.parametrize("code", [-32602, -32603, -32000])
def test_an_error_that_the_server_answers_with_fails_the_call(model, code):
    turn = run_code(model, repr({"error": {"code": code, "message": "no such order"}}))

    assert (turn.fault, turn.tool_invocations[0].error) == (None, "no such order")


@slow
@pytest.mark.parametrize(
    ("code", "script", "cause"),
    [
        ("os._exit(0)", None, "exited with code 0"),
        ("text('farewell')", None, "exited with code 0"),
        ("os.close(1) or time.sleep(600)", None, "closed its output"),
        ("{'result': {'content': 'text'}}", None, "gave no valid answer"),
        ("{'result': {}}", None, "gave no valid answer"),
        ("{'error': 'oops'}", None, "sent a message that is not valid JSON-RPC"),
        ("text(1)", {"schema": {"type": "object"}}, "did not return structured content"),
        ("text('x' * 2**26)", None, "sent a message of more than 64 MiB"),
        ("pages.append(['run']) or text(1)", None, 'has two tools named "run"'),
    ],
)
def test_a_server_that_breaks_is_a_crash_and_never_a_failed_call(model, code, script, cause):
    turn = run_code(model, code, script)

    assert turn.fault.kind == "crash"
    assert cause in turn.fault.message


@slow
def test_every_page_of_tools_is_offered_and_so_is_a_tool_that_a_call_adds(model):
    run_code(model, "pages.append(['new']) or text(1)", {"pages": [["a"], [], ["run"]]})

    offered = [read_prompt(request.json).tools for request in model.requests]
    assert offered == [["a", "run"], ["a", "run", "new"]]


@slow
def test_a_name_that_providers_refuse_is_respelt_for_the_model_alone(model):
    agent = model_agent(model, tools=[scripted({"pages": [["admin.delete"]]}, prefix="shop_")])
    turn = {"input": "shop_admin_delete it", "forbidden_tools": ["shop_admin.delete"]}

    past = {"role": "assistant", "content": "Done.", "tool_calls": [{"name": "shop_admin.delete"}]}
    case = case_of(turn, history=[{"role": "user", "content": "Delete it."}, past])

    (result,) = run_suite(agent, [case]).results

    assert b"admin.delete" not in model.requests[0].body
    assert read_prompt(model.requests[0].json).tools == ["shop_admin_delete"]
    assert calls(result.turns[0]) == [("shop_admin.delete", {"item": "it"}, "admin.delete")]
    assert not result.passed


@slow
@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([scripted({"pages": [[]]})], "lists no tools"),
        ([scripted({"endless": True})], "lists the same page of tools again and again"),
        ([scripted({"pages": [["a.b", "a_b"]]})], 'has two tools named "a_b"'),
        ([scripted(), scripted()], 'server 2 both have a tool "run"; give the server a `prefix`'),
        ([scripted(), {"name": "run"}], "the suite and the MCP server"),
        ([{"mcp": {"command": "no-such-program"}}], 'cannot run "no-such-program"'),
        ([{"mcp": {"command": "sleep 600", "timeout": 0.3}}], "did not answer within 0.3 s"),
        ([{"mcp": {"command": "cat", "timeout": 5}}], "the MCP server"),
    ],
)
def test_a_server_that_cannot_be_used_stops_the_run_before_any_request(model, tools, cause):
    assert cause in refusal(model, *tools)


def test_a_server_that_does_not_start_exits_2_with_its_masked_errors(model, turngate, tmp_path):
    code = "import os; raise SystemExit('bad key ' + os.environ['SHOP_TOKEN'])"
    server = {"command": [sys.executable, "-c", code], "env": {"SHOP_TOKEN": "${TOKEN}"}}
    suite = {"agent": model_agent(model, tools=[{"mcp": server}]), "test_cases": [{"input": "a"}]}
    (tmp_path / "suite.json").write_text(json.dumps(suite))

    done = turngate("run", "suite.json", env={"TOKEN": SECRET})

    assert (done.returncode, model.requests) == (2, [])
    assert "exited with code 1" in done.stderr
    assert "bad key " in done.stderr.partition("Last output:")[2]
    assert SECRET not in done.stderr + done.stdout


@slow
def test_a_server_gets_only_the_secrets_that_it_is_given_and_results_hold_none(model):
    agent = model_agent(model, tools=[scripted(env={"SHOP_TOKEN": "${TOKEN}"})])
    env = {"TOKEN": SECRET, "OPENAI_API_KEY": "sk-made-up-12345678", "REGION": "north"}
    code = "run text([os.getenv(n) for n in ('OPENAI_API_KEY', 'REGION', 'SHOP_TOKEN')])"

    results = run_suite(agent, [[code]], env=env)

    assert read_prompt(model.requests[1].json).results == [f"[None, 'north', '{SECRET}']"]
    assert SECRET not in results.model_dump_json()


def http_server(on_call):
    """A server of the older protocol, which has sessions, and answers calls with `on_call`."""

    def respond(received):
        if received.method != "POST":
            return Raw(status=405)
        request = received.json
        if received.headers.get("authorization") != f"Bearer {SECRET}":
            return Raw(status=401)
        if request["method"] == "tools/call":
            return on_call
        about = {"serverInfo": {"name": "a", "version": "1"}, "capabilities": {"tools": {}}}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", **about},
            "tools/list": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]},
        }.get(request["method"])
        if result is None:
            return Raw(status=400 if "id" in request else 202)
        return {"jsonrpc": "2.0", "id": request["id"], "result": result}

    return HttpServer(respond)


def remote(server, token=SECRET):
    return {"mcp": {"url": f"{server.url}/mcp", "headers": {"Authorization": f"Bearer {token}"}}}


@slow
@pytest.mark.parametrize(
    ("response", "kind", "cause"),
    [
        (Raw(status=500), "crash", "answered HTTP 500"),
        (Raw(status=503), "outage", "answered HTTP 503"),
        (Raw(status=429), "outage", "answered HTTP 429"),
        (Raw(status=202), "crash", "gave no valid answer"),
        ({"status": "ok"}, "crash", "gave no valid answer"),
    ],
)
def test_an_http_failure_is_never_taken_for_the_tools_own_error(model, response, kind, cause):
    with http_server(response) as server:
        turn = ask(model_agent(model, tools=[remote(server)]), "run it")

    assert turn.fault.kind == kind
    assert cause in turn.fault.message


@slow
def test_a_url_that_refuses_or_is_down_stops_the_run(model):
    with http_server(None) as server:
        assert "the MCP server answered HTTP 401" in refusal(model, remote(server, "wrong"))
    down = refusal(model, remote(server), env={"TURNGATE_IN_CONTAINER": "1"})
    assert f"at {server.url} could not be reached" in down
    assert "use host/action.yml" in down
    # Hosted servers put a key in the path.
    assert "/mcp" not in down


@slow
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_run(model, tmp_path, ending):
    said = "run open('called', 'w') and " + ("time.sleep(600)" if ending else "text(1)")
    agent = model_agent(model, tools=[scripted({"stubborn": True})])
    (tmp_path / "s.json").write_text(json.dumps({"agent": agent, "test_cases": [{"input": said}]}))

    with subprocess.Popen([*COMMAND, "run", "s.json"], cwd=tmp_path) as run:
        while not (tmp_path / "called").exists():
            assert run.poll() is None
            time.sleep(0.05)
        if ending:
            run.send_signal(ending)

    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 4
    wait_until_gone(list(map(int, pids)))


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ("command: a\n        url: http://localhost", 'mcp.url: excludes "command"'),
        ("prefix: a", "needs `command` for a stdio server, or `url`"),
        ("command: a\n        prefix: my shop", "mcp.prefix: may hold only letters, digits"),
        ("command: a\n        prefix: büro.", "mcp.prefix: may hold only letters, digits"),
        ("command: a\n        prefix: " + "a" * 64, "mcp.prefix: leaves no room"),
        ("command: []", "must name a program"),
        ("url: localhost:80", "is not an http or https address"),
        ("command: a\n        headers: {a: b}", 'is only for a server with a "url"'),
        ("url: http://localhost\n        env: {a: b}", 'is only for a server with a "command"'),
        ("command: a\n        args: [b]", "write the program and its arguments in `command`"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(turngate, tmp_path, server, problem):
    agent = f"agent:\n  type: openai\n  model: m\n  tools:\n    - mcp:\n        {server}\n"
    (tmp_path / "suite.yaml").write_text(f"{agent}test_cases: [{{input: Hi}}]\n")

    done = turngate("validate", "suite.yaml")

    assert done.returncode == 2
    line = 5 if "needs" in problem else 5 + len(server.splitlines())
    assert f"suite.yaml:{line}: " in done.stderr
    assert problem in done.stderr
