"""A user's project for the action to test. Its agent's replies are chosen in a file."""

import json

from tests.builders import fault

OUTAGE = fault("outage", "the model is overloaded")

SUITE = """\
name: finance
agent: {type: replay, file: replies.json}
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

# Gives the same replies from a worker process, for the tests that need one.
AGENT = """\
import json, os, pathlib

RECORDED = json.loads(pathlib.Path(__file__).with_name("replies.json").read_text())["results"]
REPLIES = {turn["input"]: turn["exchanges"] for trial in RECORDED for turn in trial["turns"]}


def reply(messages):
    asked = messages[-1]["content"]
    (exchange,) = REPLIES[asked]
    text = os.path.expandvars(exchange["response"])
    print(text, flush=True)
    return {"text": text, "tool_calls": exchange["tool_invocations"]}
"""
PYTHON_SUITE = SUITE.replace("replay, file: replies.json", 'python, callable: "agent:reply"')

_CONVERSATIONS = [
    {"2009?": "206588", "2008?": "181001", "Difference?": "25587", "Percent?": "14.1%"},
    *({word: word} for word in ("Hello", "v0", "v1", *(f"w{n}" for n in range(6)))),
]


def replying(replies):
    """The file that has the agent give these texts or faults, and otherwise the right answers."""
    trials = []
    for answers in _CONVERSATIONS:
        turns = []
        for asked, answer in answers.items():
            reply = replies.get(asked, answer)
            turn = {"turn_index": len(turns), "input": asked, "passed": False, "exchanges": []}
            turns.append(turn)
            if not isinstance(reply, str):
                turn["fault"] = reply
                break
            calls = [{"name": "subtract", "args": {}}] if reply == "25587" else []
            turn["exchanges"] = [{"input": asked, "response": reply, "tool_invocations": calls}]
        trials.append({"test_name": turns[0]["input"], "passed": False, "turns": turns})
    return {"replies.json": json.dumps({"schema_version": 1, "results": trials})}


HEALTHY = replying({})
BROKEN = replying({"Difference?": "387589"})
FILES = {"turngate.yaml": SUITE, **HEALTHY}
PYTHON_FILES = {"turngate.yaml": PYTHON_SUITE, "agent.py": AGENT, **HEALTHY}


def echo_suite(name, count, replies="replies.json"):
    """Conversations that the agent passes by repeating the input."""
    cases = [{"name": f"c{n}", "input": f"w{n}", "ground_truth": f"w{n}"} for n in range(count)]
    agent = {"type": "replay", "file": replies}
    return json.dumps({"name": name, "agent": agent, "test_cases": cases})
