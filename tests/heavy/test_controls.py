"""Control trials with real package managers and build tools. Needs Node.js and package indexes."""

# pytest takes the fixtures that are imported here by their names.
# ruff: noqa: F811

import json
import os
import sys

import pytest

from tests.action.conftest import github, repository, runner, saved_project, waits  # noqa: F401
from tests.action.shop import HARMLESS_EDIT, OPENAI_AGENT, PRICES, PROMPT, Shop, store
from tests.control.project import (
    DRIFT,
    FILES,
    assert_blocked,
    assert_drift_is_excused,
    assert_excused,
    run_job,
    suite,
)
from tests.fakes.http_server import unused_port

pytestmark = pytest.mark.heavy

WRONG_PRICES = PRICES | {"tea": "13"}


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def job(runner, shop):
    """Runs a job with this machine's settings for package indexes, and its caches."""
    runner.inputs.clear()
    return lambda event, step="", **options: run_job(
        runner, event, step, env={**os.environ, **shop.env}, **options
    )


def assert_convicted(step):
    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log
    rate = step.diff["changes"][0]["control_rate"]
    assert rate["passes"] == rate["trials"] > 0


TYPESCRIPT_AGENT = """\
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import OpenAI from "openai";
import { prices } from "@shop/catalog";

const client = new OpenAI({ maxRetries: 0 });
const system = { role: "system", content: readFileSync("prompt.txt", "utf8") };
const tools = [{ type: "function" as const, function: { name: "price" } }];

for await (const line of createInterface({ input: process.stdin })) {
  const { request_id, messages } = JSON.parse(line);
  const sent: any[] = [system, ...messages];
  for (;;) {
    const answer = await client.chat.completions.create({ model: "big", messages: sent, tools });
    const message: any = answer.choices[0].message;
    if (!message.tool_calls) {
      console.log(JSON.stringify({ request_id, text: message.content }));
      break;
    }
    const [call] = message.tool_calls;
    const content = prices[JSON.parse(call.function.arguments).item];
    sent.push(message, { role: "tool", tool_call_id: call.id, content });
  }
}
"""
NPM_INSTALL = "npm install --silent --no-audit --no-fund --prefer-offline"


def catalog(prices):
    return {"catalog/index.js": f"export const prices = {json.dumps(prices)};"}


def node_project(shop, command, **fields):
    package = {"type": "module", "workspaces": ["catalog"]}
    package["dependencies"] = {"openai": "^6", "tsx": "^4", "esbuild": "*"}
    return {
        **shop.suite(agent={"type": "command", "command": command}, **fields),
        **catalog(PRICES),
        "catalog/package.json": json.dumps({"name": "@shop/catalog", "type": "module"}),
        "package.json": json.dumps(package),
        "agent.ts": TYPESCRIPT_AGENT,
        "prompt.txt": PROMPT,
    }


def test_tsx_with_a_workspace_package(runner, shop, job):
    assert job(runner.push(node_project(shop, "npx tsx agent.ts")), NPM_INSTALL).code == 0
    assert_convicted(job(runner.pull_request(catalog(WRONG_PRICES), 8, "wrong"), NPM_INSTALL))
    shop.drift()
    assert_drift_is_excused(job(runner.pull_request(HARMLESS_EDIT), NPM_INSTALL))


def test_setup_builds_a_bundle_and_may_write_into_its_packages(runner, shop, job):
    build = "npx esbuild agent.ts --bundle --format=esm --platform=node --outfile=dist/agent.js"
    setup = f"touch node_modules/openai/by-setup && {NPM_INSTALL} && {build}"
    files = node_project(shop, "node dist/agent.js", control={"setup": setup})
    assert job(runner.push(files), f"{NPM_INSTALL} && {build}").code == 0
    step = job(runner.pull_request(catalog(WRONG_PRICES)), f"{NPM_INSTALL} && {build}")
    assert_convicted(step)
    assert not (step.workspace / "node_modules/openai/by-setup").exists()


NODE_SERVICE = """\
require("http").createServer((request, response) => {
  let body = "";
  request.on("data", (piece) => (body += piece)).on("end", () => {
    const asked = body ? JSON.parse(body).messages.at(-1).content : "";
    response.end(JSON.stringify({ text: asked === "sum" && process.env.DRIFT ? "no" : asked }));
  });
}).listen(PORT, "127.0.0.1");
"""


def test_a_node_service_whose_port_is_in_its_code_gets_another(runner):
    runner.inputs.clear()
    port = unused_port()
    service = NODE_SERVICE.replace("PORT", str(port))
    agent = suite(type="http", url=f"http://127.0.0.1:{port}/", start={"command": "node main.js"})
    runner.store({**FILES, **agent, "main.js": service})
    assert_excused(runner.run(runner.pull_request({"notes.txt": ""}), env=DRIFT))
    broken = service.replace(" && process.env.DRIFT", "")
    assert_blocked(runner.run(runner.pull_request({"main.js": broken})))


PYPROJECT = """\
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "shop"
dynamic = ["version"]
requires-python = ">=3.11"
dependencies = ["openai"]
[tool.hatch.version]
source = "vcs"
[tool.hatch.build.hooks.vcs]
version-file = "src/shop/_version.py"
"""
SERVE = """\
import json, sys
from shop.agent import reply
for line in sys.stdin:
    print(json.dumps({"text": reply(json.loads(line)["messages"])}), flush=True)
"""


def packaged(shop, **fields):
    """The shop as a package whose version comes from git."""
    fields.setdefault("agent", {"type": "python", "callable": "shop.agent:reply"})
    return {
        **shop.suite(**fields),
        "pyproject.toml": PYPROJECT,
        ".gitignore": "_version.py\n",
        "serve.py": SERVE,
        "src/shop/__init__.py": "from shop._version import version\n",
        "src/shop/agent.py": OPENAI_AGENT.replace("import store", "from shop import store"),
        "src/shop/store.py": store(),
        "src/shop/prompt.txt": PROMPT,
    }


@pytest.mark.parametrize(
    ("step", "fields", "inputs"),
    [
        ("", {}, {"requirements": "."}),
        ("uv venv -q && uv pip install -q .", {}, {}),
        ("uv sync -q", {}, {}),
        ("uv sync -q", {"control": {"setup": "uv sync"}}, {}),
        ("uv sync -q", {"agent": {"type": "command", "command": "uv run serve.py"}}, {}),
        (
            f"{sys.executable} -m venv ~/env-$$ && . ~/env-$$/bin/activate && uv pip install -qe ."
            ' && printf "PATH=$PATH\\nVIRTUAL_ENV=$VIRTUAL_ENV\\n" >>"$GITHUB_ENV"'.replace(
                "~", "$RUNNER_TEMP"
            ),
            {"control": {"setup": "pip install -e ."}},
            {},
        ),
    ],
    ids=["requirements", "a copy", "editable", "uv sync as setup", "uv run", "pip as setup"],
)
def test_a_package_whose_version_comes_from_git(runner, shop, job, step, fields, inputs):
    assert job(runner.push(packaged(shop, **fields)), step, **inputs).code == 0
    wrong = job(
        runner.pull_request({"src/shop/store.py": store(WRONG_PRICES)}, 8, "wrong"), step, **inputs
    )
    assert_convicted(wrong)
    for link in wrong.workspace.glob(".venv/lib/*/site-packages/*shop*.pth"):
        assert link.read_text().strip() == str(wrong.workspace / "src")
    shop.drift()
    edit = {"src/shop/prompt.txt": HARMLESS_EDIT["prompt.txt"]}
    assert_drift_is_excused(job(runner.pull_request(edit), step, **inputs))


REFUNDING_TOOL = """\
from langchain_core.tools import tool

@tool("refund")
def _refund(item: str) -> str:
    "Refunds an item."
    return "refunded"

def refund(item):
    return [_refund.invoke({"item": item}) for _ in range(1)][0]
"""


@pytest.mark.parametrize("also", [{}, HARMLESS_EDIT], ids=["alone", "with a prompt edit"])
def test_a_second_refund_blocks(runner, shop, job, also):
    """LangChain's calls are seen through an import hook, and so is the base's own code."""
    once = [{"name": "refund", "max_count": 1}]
    cases = [
        {"name": "tea", "input": "refund tea", "expected_tools": once},
        {"name": "coffee", "input": "price coffee", "ground_truth": PRICES["coffee"]},
    ]
    install = "uv venv -q && uv pip install -q openai langchain-core"
    files = shop.files(test_cases=cases) | {"store.py": store() + REFUNDING_TOOL}
    assert job(runner.push(files), install).code == 0
    twice = {"store.py": files["store.py"].replace("range(1)", "range(2)")}
    step = job(runner.pull_request(twice | also), install)
    assert (step.code, step.kinds) == (1, {"tea": "newly_failing"}), step.log
