"""HoloDeck's and gooddata-eval's files, run as they are by the command line."""

import json
from pathlib import Path

import pytest

from tests.command import run_turngate
from tests.fakes.model_server import ModelServer, Say

HOLODECK = """
name: till
model: {provider: PROVIDER, name: small, endpoint: "${ENDPOINT}", api_key: key-for-tests}
instructions: {inline: Use the tool.}
response_format: {type: object, properties: {sum: {type: number, minimum: 0}}}
tools: [{type: function, name: add, description: Adds, file: tools/sums.py, function: plus}]
evaluations:
  model: {provider: openai, name: judge, endpoint: "${ENDPOINT}/v1", api_key: key-for-tests}
  metrics:
    - {type: standard, metric: numeric, response_path: sum}
    - {type: rag, metric_type: faithfulness}
test_cases:
  - input: Add 2 and 3
    ground_truth: "5"
    expected_tools: [{name: add, args: {a: 2}}]
"""
OWN_AGENT = """
def reply(messages):
    return {"text": '{"sum": 5}', "tool_calls": [{"name": "add", "args": {"a": 2, "b": 3}}]}
"""


def run(*arguments):
    done = run_turngate("run", *arguments, cwd=Path.cwd())
    assert Path("results.json").exists(), done.stderr
    return done, json.loads(Path("results.json").read_text())["results"][0]["turns"][0]


def checks(turn):
    return {result["metric_name"]: result["passed"] for result in turn["metric_results"]}


@pytest.mark.parametrize(
    ("provider", "path"),
    [
        ("ollama", "/v1/chat/completions"),
        ("azure_openai", "/openai/v1/chat/completions"),
        ("anthropic", "/v1/messages"),
    ],
)
def test_a_holodeck_agent_runs_with_its_own_model_and_tools(folder, monkeypatch, provider, path):
    suite = HOLODECK.replace("PROVIDER", provider).replace("rag,", "rag, enabled: false,")
    folder.write("bot/agent.yaml", suite)
    folder.write("bot/tools/sums.py", "def plus(a: int, b: int) -> int:\n    return a + b\n")
    with ModelServer(Say(calls=[("add", {"a": 2, "b": 3})]), '{"sum": 5}') as server:
        monkeypatch.setenv("ENDPOINT", server.url)
        done, turn = run("bot/agent.yaml")

    assert (done.returncode, checks(turn), turn["tools_matched"]) == (0, {"numeric": True}, True)
    assert str(turn["tool_invocations"][0]["result"]) == "5"
    request = server.requests[0]
    assert request.path.partition("?")[0] == path
    if provider == "anthropic":
        assert (
            "minimum" not in request.json["output_config"]["format"]["schema"]["properties"]["sum"]
        )
    else:
        assert request.json["temperature"] == 0.3


@pytest.mark.parametrize(
    ("setting", "code", "expected"),
    [
        ("", 0, {"numeric": True}),
        ("require_context: true,", 1, {"numeric": True, "faithfulness": False}),
    ],
)
def test_a_holodeck_check_on_context_skips_a_turn_with_none(
    folder, monkeypatch, setting, code, expected
):
    folder.write("agent.yaml", HOLODECK.replace("rag,", f"rag, {setting}"))
    folder.write("own.py", OWN_AGENT)
    with ModelServer() as server:
        monkeypatch.setenv("ENDPOINT", server.url)
        done, turn = run("agent.yaml", "--agent", "own:reply")

    assert (done.returncode, checks(turn), server.requests) == (code, expected, [])
    assert ("is skipped on any turn that retrieves nothing" in done.stderr) is not bool(setting)


ITEM = {
    "question": "Write up our churn for the last quarter of 2031.",
    "expected_output": {
        "expects_clarification": True,
        "asked_first_required": True,
        "clarification_reply": "Sorry, I meant 2025.",
        "period": {"from": "2025-10-01", "to": "2025-12-31"},
        "visualizations": [{"id": "churn"}],
    },
}
DRAFTERS = """
def hasty(messages):
    year = 2025 if "2025" in messages[-1]["content"] else 2031
    period = {"start": f"{year}-10-01", "end": f"{year}-12-31"}
    args = {"period": period, "visualizations": ["churn"]}
    call = {"name": "draft_document", "args": args, "result": {"status": "success"}}
    return {"text": "Drafted.", "tool_calls": [call]}

def careful(messages):
    return hasty(messages) if len(messages) > 1 else "There is no data for 2031. Which year?"
"""


@pytest.mark.parametrize(
    ("agent", "failed"), [("careful", set()), ("hasty", {"asked_first", "document_period"})]
)
def test_a_gooddata_item_fails_an_agent_that_drafts_without_asking(folder, agent, failed):
    folder.write("item.json", ITEM)
    folder.write("drafters.py", DRAFTERS)

    done, turn = run("item.json", "--agent", f"drafters:{agent}")

    assert done.returncode == bool(failed)
    assert {name for name, passed in checks(turn).items() if not passed} == failed
    assert checks(turn)["document_visualizations"]
