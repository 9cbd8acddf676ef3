"""The http agent's `start` command, with a real service."""

import os
import sys

import pytest

from tests.agents.running import ask, ask_each, http_agent
from tests.fakes.http_server import HttpServer, unused_port
from tests.processes.harness import wait_until_gone
from turngate.api import UsageError

SERVICE = """
import json, os, pathlib, signal, sys, time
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
    time.sleep(0.05)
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


def test_an_error_or_an_exit_fails_one_conversation_with_what_was_printed(service, tmp_path):
    turns = ask_each(service(), ["fail", "die", "Hi"], folder=tmp_path)
    failed, died, after = (turn.fault for turn in turns.values())
    assert (failed.kind, died.kind, after) == ("crash", "crash", None)
    assert failed.message.endswith("/chat answered 500: Internal Server Error")
    assert "KeyError: 'year'" in failed.detail
    assert died.message == "the service exited with code 7"
    assert "my last words" in died.detail


@pytest.mark.slow
@pytest.mark.parametrize("script", ['"$0" service.py; echo done', '"$0" service.py &'])
def test_a_server_behind_a_shell_or_a_launcher_is_stopped_cleanly(service, tmp_path, script):
    turn = ask(service(command=["sh", "-c", script, sys.executable]), folder=tmp_path)
    wait_until_gone([int(turn.response.split()[0])])
    assert (tmp_path / "stopped").exists()


def test_a_server_that_ignores_the_request_to_stop_is_killed(service, tmp_path, monkeypatch):
    monkeypatch.setattr("turngate.agents.http.service.STOP_SECONDS", 0.1)
    (tmp_path / "service.py").write_text(
        SERVICE.replace("SIGTERM, stop", "SIGTERM, signal.SIG_IGN")
    )
    wait_until_gone([int(ask(service(), folder=tmp_path).response.split()[0])])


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
