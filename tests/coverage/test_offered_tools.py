"""The tools that the model was offered: how they are read and stored, and what they prove."""

import json

import pytest

from tests.coverage.conftest import calling
from turngate.llm.traffic import read_request
from turngate.observe.offered_tools import Offer

NOT_OFFERED = "the agent did not offer its model a tool of this name"


def test_a_file_holds_each_set_of_tools_once(shop):
    shop.agent("refund", "find")
    shop.suite({"name": "chat", "turns": [{"input": "Hi"}, {"input": "Bye"}]}, calling("find"))
    shop("run", "--repeats", "2")
    results = shop.project.json()
    assert results["toolsets"] == [{"tools": ["find", "refund"]}]
    assert [turn.get("toolset") for turn in results["results"][0]["turns"]] == [0, None]


def test_a_toolset_that_the_file_lacks_is_refused(shop):
    shop.agent("find")
    shop.suite(calling("find"))
    shop("run")
    shop.project.write("results.json", json.dumps({**shop.project.json(), "toolsets": []}))
    done = shop("report")
    assert done.returncode == 2
    assert "results[0]: turns[0]: its toolset, 0, is not among the file's" in done.stderr


@pytest.mark.parametrize(
    "check",
    [
        {"expected_tools": ["refund"]},
        {"action": {"tool": "refund", "max_exchanges": 1}},
        {"forbidden_tools": ["refund"]},
    ],
)
def test_a_call_to_a_tool_that_was_not_offered_is_a_failed_attempt(shop, check):
    shop.agent("find")
    shop.suite({"input": "call refund", **check})
    assert shop("run").returncode == 1
    [call] = shop.project.json()["results"][0]["turns"][0]["tool_invocations"]
    assert (call["result"], call["error"]) == ("Dieses Werkzeug fehlt.", NOT_OFFERED)


@pytest.mark.slow
def test_an_older_baseline_that_passed_such_a_call_is_not_blamed_on_the_change(shop):
    shop.agent("find")
    shop.suite(calling("refund", expected_tools=[{"name": "refund", "successful": False}]))
    shop("run", "--repeats", "3", "-o", "base.json")
    shop.forget_tools("base.json")
    old = json.dumps(shop.project.json("base.json"))
    old = old.replace(f'"{NOT_OFFERED}"', "null").replace(', "successful": false', "")
    shop.project.write("base.json", old)
    shop.suite(calling("refund"))
    done = shop("run", "--baseline", "base.json", "--diff-output", "diff.json")
    assert done.returncode == 0
    assert [each["kind"] for each in shop.project.json("diff.json")["changes"]] == ["still_failing"]


@pytest.mark.slow
def test_removing_a_tool_that_the_model_still_calls_is_a_regression(shop):
    shop.agent("find", "refund")
    shop.suite(calling("refund"))
    shop("run", "--repeats", "3", "-o", "base.json")
    shop.forget_tools("base.json")
    shop.agent("find")
    done = shop("run", "--baseline", "base.json")
    assert done.returncode == 1
    assert NOT_OFFERED in done.text


CHAT = "/v1/chat/completions", {"messages": []}
RESPONSES = "/v1/responses", {"model": "m", "input": "Hi"}
ANTHROPIC = "/v1/messages", {"model": "m", "messages": [], "max_tokens": 9}
GEMINI = "/v1/models/m:generateContent", {"contents": []}
FIND = {"type": "function", "name": "find"}
ADDED_BY_AN_ITEM = {"type": "additional_tools", "role": "developer", "tools": [FIND]}
ADDED_BY_A_PART = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": FIND}}


@pytest.mark.parametrize(
    ("api", "keys", "names", "unlisted"),
    [
        (CHAT, {"tools": [{"type": "custom", "custom": {"name": "sql"}}]}, ["sql"], []),
        (CHAT, {"functions": [{"name": "find"}, "odd"]}, ["find"], []),
        (RESPONSES, {"tools": [FIND, {"type": "web_search_preview"}]}, ["find", "web_search"], []),
        (RESPONSES, {"tools": [{"type": "namespace", "name": "n", "tools": [FIND]}]}, ["find"], []),
        (RESPONSES, {"tools": [FIND, {"type": "mcp", "server_label": "crm"}]}, ["find"], ["crm"]),
        (RESPONSES, {"tools": [FIND, {"type": "tool_search"}]}, ["find"], ["tool_search"]),
        (RESPONSES, {"tools": [FIND], "prompt": {"id": "p"}}, ["find"], ["prompt"]),
        (ANTHROPIC, {"tools": [{"type": "bash_20250124", "name": "bash"}]}, ["bash"], []),
        (
            GEMINI,
            {"tools": [{"functionDeclarations": [{"name": "find"}]}, {"googleSearch": {}}]},
            ["find", "google_search"],
            [],
        ),
        (RESPONSES, {"input": [ADDED_BY_AN_ITEM]}, ["find"], []),
        (ANTHROPIC, {"messages": [{"role": "user", "content": [ADDED_BY_A_PART]}]}, ["find"], []),
        (CHAT, {}, [], []),
    ],
)
def test_only_a_request_that_lists_all_its_tools_shows_one_to_be_lacking(
    api, keys, names, unlisted
):
    path, body = api
    offer = Offer.of(read_request(f"http://127.0.0.1{path}", {**body, **keys}))
    assert (list(offer.names), list(offer.unlisted)) == (names, unlisted)
    assert offer.lacks("refund") is (bool(names) and not unlisted)
