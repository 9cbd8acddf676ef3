"""The steps of host/action.yml, run as the runner runs those of a composite action."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from tests.action import project
from tests.action.runner import Runner, read_outputs
from tests.fakes.github import FakeGitHub
from tests.fakes.repository import Repository
from tests.places import ROOT

pytestmark = pytest.mark.heavy

ACTION = yaml.safe_load((ROOT / "host/action.yml").read_text())
SHELL = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"]
PYTHON = shutil.which(os.environ.get("HOST_PYTHON", sys.executable))


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    """Shared, as by the steps of one job, so Turngate is installed once."""
    return tmp_path_factory.mktemp("runner temp")


@pytest.fixture
def runner(runner_temp, tmp_path):
    repository = Repository(tmp_path)
    repository.commit({**project.PYTHON_FILES, "pip.py": "raise SystemExit('shadowed')"})
    with FakeGitHub(repository.git_root) as github:
        runner = Runner(repository, github)
        runner.start_as = lambda step: composite(step, runner_temp)
        yield runner


def evaluate(text, context):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda expression: context[expression[1]], text)


def composite(step, runner_temp):
    context = {
        f"inputs.{name}": step.env.get(f"INPUT_{name.upper()}", spec.get("default", ""))
        for name, spec in ACTION["inputs"].items()
    }
    job = {name: value for name, value in step.env.items() if not name.startswith("INPUT_")}
    job |= {"GITHUB_ACTION_PATH": str(ROOT / "host"), "RUNNER_TEMP": str(runner_temp)}
    for definition in ACTION["runs"]["steps"]:
        if "uses" in definition:
            assert re.fullmatch(r"actions/setup-python@[0-9a-f]{40}", definition["uses"])
            context[f"steps.{definition['id']}.outputs.python-path"] = PYTHON
            continue
        outputs = step.temp / f"output-{definition['id']}"
        outputs.touch()
        own = {name: evaluate(text, context) for name, text in definition["env"].items()}
        env = {**os.environ, **job, **own, "GITHUB_OUTPUT": str(outputs)}
        step = step.wait_for(replace(step, env=env).start([*SHELL, definition["run"]]))
        context |= {
            f"steps.{definition['id']}.outputs.{name}": value
            for name, value in read_outputs(outputs).items()
        }
        assert step.code == 0 or definition is ACTION["runs"]["steps"][-1], step.log
    lines = (f"{n}={evaluate(spec['value'], context)}\n" for n, spec in ACTION["outputs"].items())
    (step.temp / "output").write_text("".join(lines))
    return step


def test_a_pr_gets_its_comment_and_outputs(runner):
    runner.store()
    step = runner.run(runner.pull_request(project.BROKEN), commit_status="true")
    assert step.result == (1, "regressed"), step.log
    assert step.outputs["newly-failing"] == "1"
    assert "turn 3" in runner.comment
    assert step.file("report").is_file()
    assert [status["state"] for status in runner.github.statuses] == ["failure"]


def test_the_agent_runs_under_the_jobs_own_python(runner, tmp_path):
    own = tmp_path / "toolcache"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", own], check=True)
    agent = "import sys\ndef reply(messages):\n    return sys.prefix"
    path = f"{own / 'bin'}{os.pathsep}{os.environ['PATH']}"
    step = runner.run(runner.pull_request({"agent.py": agent}), env={"PATH": path})
    assert step.results["results"][0]["turns"][0]["response"] == str(own)


def test_the_library_path_that_turngates_python_needs_is_kept_from_the_agent(runner, tmp_path):
    script = 'read -r _; echo "{\\"text\\": \\"$LD_LIBRARY_PATH\\"}"'
    agent = tmp_path / "agent"
    agent.write_text(f"#!/bin/sh\n{script}\n")
    agent.chmod(0o755)
    suite = {"agent": {"type": "command", "command": [str(agent)]}, "test_cases": [{"input": "Hi"}]}
    change = runner.pull_request({"turngate.yaml": json.dumps(suite)})
    step = runner.run(change, env={"LD_LIBRARY_PATH": "/jobs/own"})
    assert step.results["results"][0]["turns"][0]["response"] == "/jobs/own"


class Greeter(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())


def test_an_agent_on_localhost_is_reached(runner):
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        agent = {
            "type": "openai",
            "model": "m",
            "base_url": f"http://127.0.0.1:{server.server_port}",
        }
        suite = {"agent": agent, "test_cases": [{"input": "Hi", "ground_truth": "Hello"}]}
        step = runner.run(runner.pull_request({"turngate.yaml": json.dumps(suite)}))
        server.shutdown()
    assert (step.code, step.results["summary"]["passed"]) == (0, 1), step.log
