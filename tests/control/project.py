"""An agent with no model. Nothing can prove its controls, so its suite trusts them."""

import json
import subprocess

# The provider has changed, for every commit alike.
DRIFT = {"DRIFT": "1"}
BRAIN = """\
import os
def answer(asked):
    return "wrong" if asked == "sum" and os.environ.get("DRIFT") else asked
"""
BROKEN = BRAIN.replace(' and os.environ.get("DRIFT")', "")
AGENT = "from brain import answer\ndef reply(messages): return answer(messages[-1]['content'])\n"
PROGRAM = """\
import json, sys
from brain import answer
for line in sys.stdin:
    print(json.dumps({"text": answer(json.loads(line)["messages"][-1]["content"])}), flush=True)
"""
SERVER = """\
import http.server, json, sys
from brain import answer
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"text": answer(sent["messages"][-1]["content"])}).encode())
server = http.server.HTTPServer(("127.0.0.1", PORT), Handler)
print("listening", flush=True)
server.serve_forever()
"""
NODE_BRAIN = (
    """exports.answer = (asked) => (asked === "sum" && process.env.DRIFT ? "no" : asked);"""
)
NODE_BROKEN = NODE_BRAIN.replace(" && process.env.DRIFT", "")
NODE_PROGRAM = """\
const { answer } = require("brain");
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  console.log(JSON.stringify({ text: answer(JSON.parse(line).messages.at(-1).content) }));
});
"""


def suite(control=None, **agent):
    cases = [{"name": word, "input": word, "ground_truth": word} for word in ("sum", "a", "b")]
    agent = agent or {"type": "python", "callable": "agent:reply"}
    fields = {"name": "shop", "agent": agent, "execution": {"concurrency": 1}}
    fields["control"] = {"trust": True, **(control or {})}
    return {"turngate.yaml": json.dumps({**fields, "test_cases": cases})}


FILES = {**suite(), "agent.py": AGENT, "brain.py": BRAIN}
IN_LIB = {**suite(), "agent.py": AGENT, "lib/brain.py": BRAIN}


def assert_excused(step):
    assert (step.result, step.kinds) == ((0, "pass"), {"sum": "fails_on_base"}), step.log


def assert_blocked(step, refusal=None):
    """By a control that passed, or else from history, saying why there was none."""
    assert (step.result, step.kinds) == ((1, "regressed"), {"sum": "newly_failing"}), step.log
    problem = step.results["run"]["control"]["problem"]
    if refusal is None:
        rate = step.diff["changes"][0]["control_rate"]
        assert problem is None
        assert rate["passes"] == rate["trials"] > 0
    else:
        assert refusal in (problem or "")
        assert "turngate-" not in problem, "it names our own output, or a temporary folder"
        assert refusal in step.summary.replace("\\", "")


def run_job(runner, event, earlier_step="", **options):
    """Runs a shell command in the checkout, as a workflow's earlier step, and then the action."""
    step = runner.prepare(event, **options)
    variables = step.temp / "env"
    variables.touch()
    env = {**step.env, "GITHUB_ENV": str(variables)}
    subprocess.run(["sh", "-ec", earlier_step], cwd=step.workspace, env=env, check=True)
    step.env.update(line.split("=", 1) for line in variables.read_text().splitlines())
    return step.in_process()


def assert_drift_is_excused(step):
    """In the shop's suite, which does not trust its controls."""
    assert (step.result, step.kinds) == ((0, "pass"), {"tea": "fails_on_base"}), step.log
    assert not step.results["run"]["control"]["trusted"]
