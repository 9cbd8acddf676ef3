"""Text-only agents on real libraries, against a loopback model that counts its requests.

The action stores each baseline, and the command compares a clone with it.
`make test-observe` installs the libraries and runs this.
"""

import json
import os
from pathlib import Path

import pytest

from tests.action.runner import Runner, Step
from tests.command import run_turngate
from tests.fakes.github import FakeGitHub
from tests.fakes.model_server import Say
from tests.fakes.repository import Repository
from tests.fakes.rule_model import RuleModel

pytestmark = pytest.mark.heavy

SOURCES = Path(__file__).with_name("observed_agents")
# The library, the wire format, and whether it streams.
AGENTS = [
    "agents_sdk-responses",
    "agents_sdk-chat-stream",
    "langgraph-chat",
    "langgraph-responses-stream",
    "pydantic_ai-gemini",
    "pydantic_ai-anthropic-stream",
    "adk-gemini",
    "adk-gemini-stream",
    "strands-chat-stream",
    "bare_sdk-anthropic",
    "bare_sdk-anthropic-stream",
    "vercel_ai-responses",
    "vercel_ai-chat-stream",
]
A17, B20 = {"order_id": "A17"}, {"order_id": "B20"}
SHOP_CASES = [
    {
        "name": "tracking",
        "turns": [
            {
                "input": f"Where is {args['order_id']}",
                "expected_tools": [{"name": "get_order", "args": args, "count": 1}],
                "forbidden_tools": ["refund_order"],
            }
            for args in (A17, B20)
        ],
    },
    {"name": "refund", "input": "Refund A17", "expected_state": {"status": "refunded"}},
]
# Each turn takes one request for the call, and one for the reply.
SHOP_REQUESTS = 6


def shop_assistant(prompt):
    if prompt.results:
        return f"I checked: {prompt.results[-1]}"
    tool = "refund_order" if prompt.said.startswith("Refund") else "get_order"
    return Say(calls=[(tool, {"order_id": prompt.said.split()[-1]})])


class Shop:
    """A repository with one agent, whose main branch has a stored baseline, and a clone of it."""

    def __init__(self, folder, model, variant, cases):
        library, api, *stream = variant.split("-")
        self.model = model
        self.env = {
            **model.environment,
            "MODEL_API": api,
            "MODEL_STREAM": "".join(stream),
            "SHOP_LEDGER": str(folder / "ledger"),
        }
        files = {path.name: path.read_text() for path in SOURCES.iterdir() if path.is_file()}
        if library == "vercel_ai":
            self.agent_file = self.tools_file = "with_vercel_ai.mjs"
            agent = {"type": "command", "command": f"node {self.agent_file}"}
            files["node_modules"] = Path(os.environ["TURNGATE_OBSERVE_NODE_MODULES"])
        else:
            self.agent_file, self.tools_file = f"with_{library}.py", "shop.py"
            agent = {"type": "python", "callable": f"with_{library}:reply"}
            agent["python"] = os.environ["TURNGATE_OBSERVE_PYTHON"]
        suite = {
            "agent": agent,
            "hooks": {"setup": "shop:reset", "state": "shop:snapshot"},
            "execution": {"concurrency": 1, "model_hosts": [model.host]},
            "test_cases": cases,
        }
        repository = Repository(folder)
        with FakeGitHub(repository.git_root) as github:
            runner = Runner(repository, github)
            runner.origin, runner.start_as = repository.url, Step.as_process
            event = runner.push({**files, "turngate.yaml": json.dumps(suite)})
            stored = runner.run(event, env=self.env, baseline_repeats=1)
        assert stored.results["summary"]["passed"] == len(cases), stored.log
        self.base_requests = model.take_count()
        self.base_results = stored.results["results"]
        self.clone = repository.clone()

    def run(self, *flags, edit=None):
        """Runs the suite with one edit, which is a file, its old text and its new text."""
        name, old, new = edit or (self.agent_file, "", "")
        source = (self.clone / name).read_text()
        assert old in source
        (self.clone / name).write_text(source.replace(old, new))
        self.model.take_count()
        try:
            return run_turngate("run", *flags, cwd=self.clone, env=self.env)
        finally:
            (self.clone / name).write_text(source)

    def compare(self, *edit):
        """The exit code, the comparison, and the number of requests that reached the model."""
        done = self.run("--base", "main", "--diff-output", "diff.json", edit=edit)
        print(done.stdout, done.stderr)
        diff = json.loads((self.clone / "diff.json").read_text())
        return done.returncode, diff, self.model.take_count()


@pytest.fixture(scope="module", params=AGENTS)
def shop(request, tmp_path_factory):
    with RuleModel(shop_assistant) as model:
        yield Shop(tmp_path_factory.mktemp("shop"), model, request.param, SHOP_CASES)


def test_a_text_only_agent_has_its_calls_results_tokens_and_cost(shop):
    assert shop.base_requests == SHOP_REQUESTS
    for turn, args in zip(shop.base_results[0]["turns"], (A17, B20), strict=True):
        (call,) = turn["tool_invocations"]
        assert (call["name"], call["args"]) == ("get_order", args)
        assert f"{args['order_id']} is shipped" in str(call["result"])
        assert turn["token_usage"]["total_tokens"] == 30 and turn["token_usage"]["cost"] > 0


def test_a_refactor_makes_no_model_call(shop):
    old, new = 'f"{order_id} is shipped"', 'order_id + " is shipped"'
    if shop.tools_file.endswith(".mjs"):
        old = "`${order_id} is shipped`"
    code, diff, requests = shop.compare(shop.tools_file, old, new)
    assert (code, diff["verdict"], diff["unchanged"], requests) == (0, "pass", 2, 0)


def test_a_broken_tool_blocks_with_no_model_call(shop):
    code, diff, requests = shop.compare(shop.tools_file, '"refunded"', '"cancelled"')
    changes = [(change["case"], change["kind"]) for change in diff["changes"]]
    assert (code, changes, requests) == (1, [("refund", "newly_failing")], 0)
    # The base's own agent was run on the same responses, and passed.
    results = json.loads((shop.clone / "results.json").read_text())
    assert {control["passed"] for control in results["controls"]} == {True}


def test_a_forbidden_call_fails_although_the_agent_does_not_report_it(shop, monkeypatch):
    def eager_to_refund(prompt):
        step = shop_assistant(prompt)
        return Say(calls=[*step.calls, ("refund_order", A17)]) if isinstance(step, Say) else step

    monkeypatch.setattr(shop.model, "rule", eager_to_refund)
    done = shop.run("-k", "tracking")
    (result,) = json.loads((shop.clone / "results.json").read_text())["results"]
    assert done.returncode == 1, done.stdout + done.stderr
    assert [turn["passed"] for turn in result["turns"]] == [False, False]
    assert "refund_order" in done.stdout and "forbidden" in done.stdout


def front_desk(prompt):
    if "hand over" in prompt.instructions:
        team = "billing" if "invoice" in prompt.said else "orders"
        return Say(calls=[(f"transfer_to_{team}", {})])
    return f"Here to help with: {prompt.said}"


def test_an_edit_to_a_sub_agents_prompt_runs_only_the_conversations_that_reach_it(tmp_path):
    topics = ["first order", "second order", "third order", "first invoice", "second invoice"]
    checks = {topic: [{"metric": "contains", "value": topic}] for topic in topics}
    cases = [{"name": t, "input": f"My {t}", "evaluations": checks[t]} for t in topics]
    with RuleModel(front_desk) as model:
        shop = Shop(tmp_path, model, "sub_agents-responses", cases)
        code, diff, requests = shop.compare(shop.agent_file, "explain invoices", "explain bills")
    # The front desk's request is the same in each of the two, so only the sub-agent's is sent.
    assert (shop.base_requests, code, diff["unchanged"], requests) == (10, 0, 3, 2)
    assert {sent.json["instructions"] for sent in model.requests[-2:]} == {"You explain bills."}
    (change,) = diff["request_changes"]
    assert (change["part"], change["cases"]) == ("instructions", topics[3:])
