"""What the replies, spans and model requests of further SDKs show, with the real libraries.

`make test-sdks` installs the libraries and runs this.
"""

import os
import shutil

import pytest

from tests.agents.running import calls
from tests.fakes.http_server import Raw
from tests.fakes.model_server import ModelServer, Say, fail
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


def turns_of(folder, name, *turns, answers=(model,), **settings):
    """`name` is a Python function, or else a form of reply in the Node agent."""
    libraries = os.environ["TURNGATE_SDKS"]
    agent = {"type": "python", "callable": name}
    if ":" not in name:
        shutil.copy(AGENTS / "on_node.mjs", folder)
        (folder / "node_modules").symlink_to(f"{libraries}/node_modules")
        agent = {"type": "command", "command": ["node", "on_node.mjs", name]}
    with ModelServer(*answers) as server:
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
    first, second = turns_of(tmp_path, function, ONE_REFUND, NO_REFUND, observe=False)
    assert (first.outcome, second.outcome) == ("passed", "passed"), (first, second)
    ((_, args, result),) = calls(first)
    assert args == ARGS and "It is refunded" in str(result)
    assert second.token_usage.total_tokens == 15


@pytest.mark.parametrize("form", ["messages", "ui", "mastra"])
def test_a_node_sdks_messages_give_their_calls(form, tmp_path):
    first, second = turns_of(tmp_path, form, ONE_REFUND, NO_REFUND, observe=False)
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
    first, second = turns_of(tmp_path, function, ONE_REFUND, NO_REFUND, traces=True, observe=False)
    assert (first.outcome, second.outcome) == ("passed", "passed"), (first, second)
    assert first.token_usage.total_tokens == 30 and first.token_usage.cost > 0
    (call,) = first.tool_invocations
    if function == "on_claude:text":
        assert (call.name, call.agent, call.args_unknown) == ("mcp__shop__refund", None, True)
    else:
        assert call.args == ARGS


REFUND = Say(calls=[("refund", ARGS)])


@pytest.mark.parametrize(
    "name", ["on_google:adk_text", "on_claude:loop_text", "text_only:agents_sdk", "text"]
)
def test_model_requests_give_a_text_only_agents_calls_tokens_and_cost(name, tmp_path):
    (turn,) = turns_of(tmp_path, name, ONE_REFUND)
    assert turn.outcome == "passed", turn
    ((_, args, result),) = calls(turn)
    assert args == ARGS and "It is refunded" in str(result)
    assert turn.token_usage.total_tokens == 30 and turn.token_usage.cost > 0


def test_a_structured_answer_and_its_draft_are_no_unexpected_calls(tmp_path):
    draft, answer = (Say(calls=[("Receipt", args)]) for args in ({}, {"status": "Done"}))
    nothing = {"input": "Thanks.", "expected_tools": [], "only_expected_tools": True}
    steps = [REFUND, draft, answer]
    turns = turns_of(tmp_path, "text_only:strands_structured", ONE_REFUND, nothing, answers=steps)
    assert [turn.outcome for turn in turns] == ["passed", "passed"], turns


@pytest.mark.parametrize(
    ("forbidden", "outcome"), [("erase", "passed"), ("transfer_to_agent", "failed")]
)
def test_a_handoff_counts_only_for_a_check_that_names_it(forbidden, outcome, tmp_path):
    steps = [Say(calls=[("transfer_to_agent", {"agent_name": "billing"})]), REFUND, "Done."]
    checks = {**ONE_REFUND, "forbidden_tools": [forbidden]}
    (turn,) = turns_of(tmp_path, "text_only:adk_handoff", checks, answers=steps)
    assert turn.outcome == outcome, turn


@pytest.mark.parametrize("name", ["text_only:bare_loop", "text_only:adk_approval", "approval"])
@pytest.mark.parametrize("then", [{**ONE_REFUND, "input": "Yes."}, {**NO_REFUND, "input": "No."}])
def test_model_requests_do_not_show_whether_a_held_call_ran(name, then, tmp_path):
    asking = {**NO_REFUND, "input": "Refund A1."}
    turns = turns_of(tmp_path, name, asking, then, answers=[REFUND, "Done."])
    assert [(turn.outcome, calls(turn)) for turn in turns] == [("errored", [])] * 2, turns


@pytest.mark.parametrize("name", ["text_only:agents_sdk", "on_claude:loop_text", "text"])
def test_a_cut_reply_fails(name, tmp_path):
    steps = [Say("Done, and it will arr", finish="length")]
    (turn,) = turns_of(tmp_path, name, {"input": "Hi", "ground_truth": "Done"}, answers=steps)
    assert turn.outcome == "failed" and "cut off" in str(turn.errors)


def aide_is_down(received):
    if not received.json.get("tools"):
        return fail(503)
    is_first = received.json["messages"][-1]["role"] == "user"
    return Say(calls=[("ask_aide", {"input": "Help."})]) if is_first else "Sorry."


@pytest.mark.parametrize(
    ("name", "steps", "outcome"),
    [
        ("text_only:bare_loop", [fail(503, retry_after="0")], "errored"),
        ("text_only:bare_loop", [fail(503, retry_after="0"), "Sorry."], "passed"),
        ("text_only:agents_sdk", [aide_is_down], "errored"),
        ("text", [fail(401)], "errored"),
    ],
)
def test_an_outage_is_one_unless_a_retry_got_over_it(name, steps, outcome, tmp_path):
    (turn,) = turns_of(tmp_path, name, {"input": "Hi", "ground_truth": "Sorry"}, answers=steps)
    assert turn.outcome == outcome, turn
    assert outcome == "passed" or turn.fault.kind == "outage"
