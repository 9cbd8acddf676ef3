"""A user's project for the action to test: a small agent whose faults are chosen in a file."""

import json

AGENT = """\
import json, os, pathlib

FAULTS = json.loads(pathlib.Path(__file__).with_name("faults.json").read_text())
ANSWERS = {"2009?": "206588", "2008?": "181001", "Difference?": "25587", "Percent?": "14.1%"}


class Overloaded(Exception):
    status_code = 503


def reply(messages):
    asked = messages[-1]["content"]
    fault = "outage" if asked == os.environ.get("OUTAGE_AT") else FAULTS.get(asked)
    if fault == "outage":
        raise Overloaded("the model is overloaded")
    if fault is not None:
        text = os.path.expandvars(fault)
        print(text, flush=True)
        return {"text": text, "tool_calls": [{"name": "add", "args": {}}]}
    calls = [{"name": "subtract", "args": {}}] if asked == "Difference?" else []
    return {"text": ANSWERS.get(asked, asked), "tool_calls": calls}
"""

SUITE = """\
name: finance
agent: {type: python, callable: "agent:reply"}
test_cases:
  - name: cash-flow
    turns:
      - {input: "2009?", ground_truth: "206588"}
      - {input: "2008?", ground_truth: "181001"}
      - input: Difference?
        ground_truth: "25587"
        expected_tools: [subtract]
      - {input: "Percent?", ground_truth: "14.1%"}
  - {name: greeting, input: Hello, ground_truth: Hello}
"""
TURN_3_LINE = 8

HEALTHY = {"faults.json": "{}"}
FILES = {"agent.py": AGENT, "turngate.yaml": SUITE, **HEALTHY}


def replying(replies):
    return {"faults.json": json.dumps(replies)}


BROKEN = replying({"Difference?": "387589"})


def echo_suite(name, count):
    """Conversations that the agent passes by repeating the input."""
    cases = [{"name": f"c{n}", "input": f"w{n}", "ground_truth": f"w{n}"} for n in range(count)]
    agent = {"type": "python", "callable": "agent:reply"}
    return json.dumps({"name": name, "agent": agent, "test_cases": cases})
