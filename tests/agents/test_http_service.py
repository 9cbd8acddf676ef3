"""The http agent's `start` command, with a real service."""

import os
import sys

import pytest

from tests.agents.talking import ask, converse, http_agent
from tests.fakes.http_server import HttpServer, unused_port
from turngate.errors import UsageError

SERVICE = """
import json, os, pathlib, signal, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    checks = 0

    def answer(self, status, text):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        Handler.checks += 1
        self.answer(200 if Handler.checks > 2 else 503, "")

    def do_POST(self):
        said = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        if said == "die":
            print("my last words")
            os._exit(7)
        if said == "fail":
            print("KeyError: 'year'", file=sys.stderr)
            return self.answer(500, "Internal Server Error")
        self.answer(200, f"{os.getpid()} {Handler.checks}")

def stop(*_):
    pathlib.Path("stopped").touch()
    os._exit(0)

signal.signal(signal.SIGTERM, stop)
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.fixture
def service(tmp_path):
    (tmp_path / "service.py").write_text(SERVICE)

    def settings(port=None, **start):
        port = port or unused_port()
        start = {"command": [sys.executable, "service.py"], "env": {"PORT": str(port)}, **start}
        return http_agent(f"http://127.0.0.1:{port}/chat", start=start)

    return settings


def test_it_is_used_only_once_ready_and_is_stopped_cleanly(service, tmp_path):
    proxied = {"HTTP_PROXY": f"http://127.0.0.1:{unused_port()}"}
    pid, checks = ask(service(ready="/health"), folder=tmp_path, env=proxied).response.split()
    assert checks == "3"
    assert (tmp_path / "stopped").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_an_error_comes_with_what_the_service_printed(service, tmp_path):
    fault = ask(service(), "fail", folder=tmp_path).fault
    assert fault.kind == "crash"
    assert fault.message.endswith("/chat answered 500: Internal Server Error")
    assert "KeyError: 'year'" in fault.detail


def test_a_service_that_dies_fails_that_conversation_only(service, tmp_path):
    (first,), (second,) = converse(service(), ["die"], ["Hi"], folder=tmp_path)
    assert (first.fault.kind, first.fault.message) == ("crash", "the service exited with code 7")
    assert "my last words" in first.fault.detail
    assert second.fault is None


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({"command": "no-such-program --serve"}, "no-such-program"),
        ({"command": "cd app && serve"}, "needs a shell"),
        ({"command": [sys.executable, "-c", "import flsk"]}, "(?s)exited with code 1.*'flsk'"),
        (
            {"command": [sys.executable, "-c", "import time; time.sleep(60)"], "timeout": 0.2},
            "not ready within 0.2 s: nothing listens on",
        ),
        ({"ready": "health"}, "start.ready: must start with http://"),
    ],
)
def test_a_service_that_does_not_start_is_a_usage_error(service, tmp_path, start, words):
    with pytest.raises(UsageError, match=words):
        ask(service(**start), folder=tmp_path)


def test_an_old_server_on_the_port_is_never_tested_in_its_place(service, tmp_path):
    with HttpServer("stale") as old, pytest.raises(UsageError, match="already listens"):
        ask(service(old.port), folder=tmp_path)
    assert old.requests == []
