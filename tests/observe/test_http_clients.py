"""The hooks in an agent's process, under each HTTP client and each way of starting one."""

import gzip
import json
import sys

import pytest

from tests.fakes.http_server import Raw, unused_port
from tests.fakes.model_server import Say, chat_completion

# Each defines `post`, which gives the response's lines as they come.
CLIENTS = {
    "httpx": """
import httpx
def post(url, body, headers):
    with httpx.stream("POST", url, json=body, headers=headers) as response:
        yield from response.iter_lines()
""",
    "httpx2, async": """
import asyncio, httpx2
async def lines(url, body, headers):
    async with httpx2.AsyncClient() as client:
        async with client.stream("POST", url, json=body, headers=headers) as response:
            return await until_done(response.aiter_lines())
def post(*request):
    return asyncio.run(lines(*request))
""",
    "aiohttp": """
import asyncio, aiohttp
async def lines(url, body, headers):
    async with aiohttp.ClientSession() as session:
        async with session.post(url, json=body, headers=headers) as response:
            return await until_done(line.decode() async for line in response.content)
def post(*request):
    return asyncio.run(lines(*request))
""",
    "requests": """
import requests
def post(url, body, headers):
    with requests.post(url, json=body, headers=headers, stream=True) as response:
        yield from (line.decode() for line in response.iter_lines(None))
""",
    "urllib3": """
import os, urllib3
def post(url, body, headers):
    proxy = os.environ.get("http_proxy") if not os.environ.get("no_proxy") else None
    pools = urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager()
    whole = not body["stream"]
    response = pools.request("POST", url, json=body, headers=headers, preload_content=whole)
    yield from (line.decode() for line in ([response.data] if whole else response))
""",
    "urllib": """
import urllib.request
def post(url, body, headers):
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        yield from (line.decode() for line in response)
""",
}
AGENT = """
import json, os

async def until_done(lines):
    read = []
    async for line in lines:
        read.append(line)
        if "[DONE]" in line:
            break
    return read

def reply(messages):
    stream = "stream" in messages[-1]["content"]
    body, text = {"model": "small", "messages": messages, "stream": stream}, ""
    for line in post(os.environ["MODEL_URL"], body, {"Authorization": "Bearer made-up-key"}):
        if "[DONE]" in line:
            break
        if line.strip():
            choice = json.loads(line.removeprefix("data: "))["choices"][0]
            text += choice.get("delta", choice.get("message")).get("content") or ""
    return text
"""
PROGRAM = """
import json, sys, agent
for line in sys.stdin:
    print(json.dumps({"text": agent.reply(json.loads(line)["messages"])}), flush=True)
"""
SERVICE = """
import json, sys, agent
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"text": agent.reply(messages)}).encode())
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
CASES = [{"name": name, "input": name, "ground_truth": 42} for name in ("whole", "stream")]


@pytest.fixture
def run(project, turngate, model):
    """Runs the two cases, and gives the model's requests."""

    def run(*flags, concurrency=1, **keys):
        model.requests.clear()
        execution = {"concurrency": concurrency, "model_hosts": ["127.0.0.1"], "timeout": 60}
        project.suite(*CASES, execution=execution, **keys)
        done = turngate("run", *flags, env={"MODEL_URL": f"{model.base_url}/chat/completions"})
        assert done.returncode == 0, done.stdout + done.stderr
        return [(each.path, each.headers.items(), each.body) for each in model.requests]

    return run


@pytest.mark.slow
@pytest.mark.parametrize("client", CLIENTS)
def test_a_client_sends_what_it_would_unobserved_and_can_be_answered(project, model, run, client):
    def answer(received):
        if received.json["stream"]:
            # The connection stays open, so a hook that waited for the end would hang.
            return Say("It is 42.", then="hang")
        body = json.dumps(chat_completion(Say("It is 42."))).encode()
        headers = {"Content-Type": "application/json"}
        if "gzip" in received.headers.get("Accept-Encoding", ""):
            return Raw(gzip.compress(body), headers={**headers, "Content-Encoding": "gzip"})
        return Raw(body, headers=headers)

    model.steps = [answer]
    project.agent(AGENT + CLIENTS[client])

    unobserved = run(agent={"type": "python", "callable": "agent:reply", "observe": False})

    assert run("-o", "base.json") == unobserved
    assert run("--baseline", "base.json") == []


@pytest.mark.parametrize("client", CLIENTS)
def test_nothing_is_reused_through_a_proxy_that_is_not_listed(project, model, run, client):
    project.agent(AGENT + CLIENTS[client].replace("ClientSession(", "ClientSession(trust_env=True"))
    # The model's server takes a proxy's requests as its own.
    env = {"http_proxy": f"http://localhost:{model.port}", "no_proxy": "", "NO_PROXY": ""}
    agent = {"type": "python", "callable": "agent:reply", "env": env}

    assert all(path.startswith("http:") for path, _, _ in run("-o", "base.json", agent=agent))
    assert project.json("base.json")["recordings"] == []


@pytest.mark.slow
def test_a_cookie_that_the_provider_set_is_no_change(project, model, run):
    headers = {"Set-Cookie": "visit=1; Path=/"}
    model.steps = [Raw(chat_completion(Say("It is 42.")), headers=headers)]
    kept_client = CLIENTS["httpx"].replace("httpx.stream", "client.stream")
    project.agent(f"{AGENT}{kept_client}\nclient = httpx.Client()")

    assert "visit=1" in dict(run("-o", "base.json")[1][1]).values()
    assert run("--baseline", "base.json") == []


def test_a_program_is_observed_and_keeps_its_own_path_and_sitecustomize(project, run):
    project.write("lib/sitecustomize.py", "import builtins; builtins.was_customised = True")
    project.write("lib/agent.py", f"assert was_customised\n{AGENT}{CLIENTS['urllib']}")
    (project.folder / "agent.py").unlink()
    command = [sys.executable, str(project.write("program.py", PROGRAM))]
    agent = {"type": "command", "command": command, "env": {"PYTHONPATH": "lib"}}

    assert len(run("-o", "base.json", agent=agent, concurrency=2)) == 2
    assert run("--baseline", "base.json", agent=agent, concurrency=2) == []


@pytest.mark.parametrize(("concurrency", "requests"), [(1, 0), (2, 2)])
def test_a_service_is_observed_when_it_serves_one_conversation_at_a_time(
    project, run, concurrency, requests
):
    project.agent(AGENT + CLIENTS["urllib"])
    port = unused_port()
    command = [sys.executable, str(project.write("service.py", SERVICE)), str(port)]
    agent = {"type": "http", "url": f"http://127.0.0.1:{port}", "start": {"command": command}}
    run("-o", "base.json", agent=agent, concurrency=concurrency)

    assert len(run("--baseline", "base.json", agent=agent, concurrency=concurrency)) == requests
