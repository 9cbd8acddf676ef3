"""The replies and spans of SDKs for which Turngate has no hooks, with the real libraries.

`make test-sdks` installs the libraries and runs this.
"""

import os
import shutil

import pytest

from tests.agents.running import calls
from tests.fakes.http_server import Raw
from tests.fakes.model_server import ModelServer, Say
from tests.places import ROOT
from tests.processes.harness import converse

pytestmark = pytest.mark.heavy

AGENTS = ROOT / "tests" / "heavy" / "other_sdks"
ARGS = {"order": "A1"}
ONE_REFUND = {
    "input": "Refund A1.",
    "ground_truth": "Done",
    "expected_tools": [{"name": "refund", "max_count": 1}],
    "only_expected_tools": True,
}
NO_REFUND = {"input": "Hello.", "forbidden_tools": ["refund"]}


def model(received):
    """Asks for a refund when the user does, and is done once it has the result."""
    body = received.body.decode()
    wants_call = body.count("Refund A1.") > body.count("It is refunded")
    if ":generateContent" in received.path:
        call = {"functionCall": {"name": "refund", "args": ARGS}}
        content = {"role": "model", "parts": [call if wants_call else {"text": "Done."}]}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
        candidates = [{"content": content, "finishReason": "STOP"}]
        about = {"usageMetadata": usage, "modelVersion": "gemini-2.5-flash"}
        return Raw({"candidates": candidates, **about})
    if received.path.endswith("/converse"):
        call = {"toolUse": {"toolUseId": "t1", "name": "refund", "input": ARGS}}
        message = {"role": "assistant", "content": [call if wants_call else {"text": "Done."}]}
        usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
        about = {"stopReason": "tool_use" if wants_call else "end_turn", "usage": usage}
        return Raw({"output": {"message": message}, **about, "metrics": {"latencyMs": 1}})
    if not body:
        return Raw({})
    name = "mcp__shop__refund" if "mcp__shop__refund" in body else "refund"
    return Say(calls=[(name, ARGS)]) if wants_call else Say("Done.")


def environment(server, home):
    return {
        **dict.fromkeys(("MODEL_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), server.url),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "test-key"),
        **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test-key"),
        "OPENAI_BASE_URL": server.base_url,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CONFIG_DIR": str(home),
        "MASTRA_TELEMETRY_DISABLED": "1",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "PYTHONPATH": str(AGENTS),
    }


def turns_of(folder, name, *turns, answers=model, **settings):
    """`name` is a Python function, or else a form of reply in the Node agent."""
    libraries = os.environ["TURNGATE_SDKS"]
    agent = {"type": "python", "callable": name}
    if ":" not in name:
        shutil.copy(AGENTS / "on_node.mjs", folder)
        (folder / "node_modules").symlink_to(f"{libraries}/node_modules")
        agent = {"type": "command", "command": ["node", "on_node.mjs", name]}
    with ModelServer(answers) as server:
        agent |= {"env": environment(server, folder), **settings}
        return converse(folder, turns, agent=agent, python=libraries)[0]


@pytest.mark.parametrize(
    "function",
    [
        *("on_strands:result", "on_strands:history", "on_strands:stream"),
        *("on_google:adk_events", "on_google:gemini_response", "on_claude:stream"),
    ],
)
def test_what_an_sdk_returns_gives_this_turns_calls_and_tokens(function, tmp_path):
    first, second = turns_of(tmp_path, function, ONE_REFUND, NO_REFUND)
    assert (first.outcome, second.outcome) == ("passed", "passed"), (first, second)
    ((_, args, result),) = calls(first)
    assert args == ARGS and "It is refunded" in str(result)
    assert second.token_usage.total_tokens == 15


@pytest.mark.parametrize("form", ["messages", "ui", "mastra"])
def test_a_node_sdks_messages_give_their_calls(form, tmp_path):
    first, second = turns_of(tmp_path, form, ONE_REFUND, NO_REFUND)
    assert (first.outcome, second.outcome) == ("passed", "passed"), (first, second)
    assert calls(first) == [("refund", ARGS, "It is refunded")]


@pytest.mark.parametrize(
    "function",
    [
        *("on_strands:text", "on_google:adk_text", "on_claude:loop_text", "on_claude:text"),
        *("spans", "legacy_spans"),
    ],
)
def test_an_sdks_own_spans_give_each_call_once(function, tmp_path):
    first, second = turns_of(tmp_path, function, ONE_REFUND, NO_REFUND, traces=True)
    assert (first.outcome, second.outcome) == ("passed", "passed"), (first, second)
    assert first.token_usage.total_tokens == 30 and first.token_usage.cost > 0
    (call,) = first.tool_invocations
    if function == "on_claude:text":
        assert (call.name, call.agent, call.args_unknown) == ("mcp__shop__refund", None, True)
    else:
        assert call.args == ARGS
