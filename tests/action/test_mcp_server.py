"""The action in an MCP server's own repository, with a server on the official SDK."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.action.shop import Shop
from tests.fakes.http_server import unused_port
from tests.project import wait_until

pytestmark = pytest.mark.slow

DESCRIPTION = "Gives the price of an item."
SERVER = f'''\
from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")
PRICES = dict(tea="31", coffee="47")


@server.tool()
def price(item: str) -> str:
    """{DESCRIPTION}"""
    return PRICES[item]


@server.tool()
def refund(item: str) -> str:
    """Pays an item back."""
    return "refunded"


'''


@pytest.fixture
def shop():
    with Shop() as shop:
        shop.errs = lambda received: DESCRIPTION not in json.dumps(received.json)
        yield shop


@pytest.fixture
def transport():
    """Over stdio each trial starts the server again, so only one test pays for that."""
    return "http"


@pytest.fixture
def files(transport, shop):
    server, last_line = {"command": [sys.executable, "server.py"]}, "server.run()\n"
    if transport == "http":
        # The port is in the code, where a control must still move it.
        port = unused_port()
        server = {"url": f"http://127.0.0.1:{port}/mcp", "start": server}
        last_line = f'server.run("streamable-http", port={port})\n'
    return suite(shop, server) | {"server.py": SERVER + last_line}


def suite(shop, server):
    agent = {"type": "openai", "model": "big", "base_url": shop.base_url}
    return shop.suite(agent=agent | {"tools": [{"mcp": server}]})


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_changed_description_is_named_as_the_cause_with_its_line(runner, shop, files):
    runner.store(files, env=shop.env)
    changed = files["server.py"].replace(DESCRIPTION, "For staff only.").replace('"47"', '"47.0"')

    step = runner.run(runner.pull_request({"server.py": changed}), env=shop.env)

    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log
    assert [(c["part"], c["tool"]) for c in step.diff["request_changes"]] == [("tools", "price")]
    assert [change["cause"] for change in step.diff["changes"]] == [
        {"file": "server.py", "line": 9}
    ]
    assert step.results["controls"]
    assert all(control["passed"] for control in step.results["controls"])
    assert '+    """For staff only."""' in runner.comment


def test_a_tool_that_now_fails_is_caught_though_responses_are_reused(runner, shop, files):
    runner.store(files, env=shop.env)
    shop.requests.clear()
    tidied = {"server.py": f"{files['server.py']}# Tidied.\n"}
    step = runner.run(runner.pull_request(tidied, 8, "tidy"), env=shop.env)
    assert (step.result, shop.requests) == ((0, "pass"), []), step.log

    broken = {"server.py": files["server.py"].replace('tea="31", ', "")}
    step = runner.run(runner.pull_request(broken), env=shop.env)

    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log


def test_a_model_that_drifted_is_not_blamed_on_the_server(runner, shop, files):
    runner.store(files, env=shop.env)
    shop.drift()
    changed = {"server.py": files["server.py"].replace("Pays an item back.", "Refunds an item.")}

    step = runner.run(runner.pull_request(changed), env=shop.env)

    assert (step.code, step.kinds) == (0, {"tea": "fails_on_base"}), step.log


def test_a_server_that_the_suite_does_not_start_is_never_the_bases_control(runner, shop, tmp_path):
    port = unused_port()

    def serving(code):
        (tmp_path / "server.py").write_text(f'{code}server.run("streamable-http", port={port})')
        return running([sys.executable, tmp_path / "server.py"], port)

    files = suite(shop, {"url": f"http://127.0.0.1:{port}/mcp"})
    with serving(SERVER):
        runner.store(files, env=shop.env)
    with serving(SERVER.replace(DESCRIPTION, "For staff only.")):
        step = runner.run(runner.pull_request({"notes.md": "Deployed."}), env=shop.env)

    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log
    assert "and no `start`" in runner.comment


@contextmanager
def running(command, port):
    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_until(is_listening, "the server")
            yield
        finally:
            process.kill()
