import json

import pytest

from tests.internal_builders import call
from turngate.checks.referee import RuleReferee
from turngate.checks.tools.calls import refusal
from turngate.results.transcript import ToolInvocation
from turngate.suite.action import Action

FAILURES = [
    *({"status": status} for status in ("error", "failed", "refused", "rejected", "DENIED")),
    {"success": False},
    {"error": "no data"},
    {"error": {"code": 404}},
    "Error: no data",
    " error - no data",
]


def is_refused(made):
    return refusal(made) is not None


def wrappings(result):
    text = result if isinstance(result, str) else json.dumps(result)
    blocks = [{"type": "text", "text": text}]
    return [result, text, {"data": result}, json.dumps({"data": result}), {"content": blocks}]


@pytest.mark.parametrize("result", FAILURES)
def test_a_failure_is_a_refusal_however_it_is_wrapped(result):
    assert all(is_refused(call("draft", result=wrapped)) for wrapped in wrappings(result))


@pytest.mark.parametrize(
    "result",
    [
        None,
        "",
        "No error found",
        "{not json",
        "[" * 100_000,
        {"status": "success", "error": None},
        {"status": 500, "error": ""},
        {"status": ["failed"], "error": False, "success": True},
        {"rows": [{"status": "failed"}]},
        [{"status": "failed"}],
    ],
    ids=lambda result: str(result)[:30],
)
def test_any_other_result_is_a_success(result):
    assert not any(is_refused(call("draft", result=wrapped)) for wrapped in wrappings(result))


def test_a_failure_beside_the_data_counts_too():
    assert is_refused(call("draft", result={"success": False, "data": {}}))
    assert is_refused(call("draft", result={"isError": True, "content": []}))


def test_a_call_that_raised_or_could_not_be_read_is_refused():
    assert is_refused(call("draft", error="boom"))
    assert is_refused(ToolInvocation(name="draft", malformed_args="{"))


@pytest.mark.parametrize(
    ("made", "acted"),
    [
        (call("draft", result='{"data": {"status": "success"}}'), True),
        (call("draft", result={"status": "success", "data": {"id": 1}}), True),
        (call("draft", result={"status": "success", "error": "one chart was empty"}), True),
        (call("draft", result={"status": "success", "data": {"status": "empty"}}), False),
        (call("draft", result={"status": "queued"}), False),
        (call("draft", result="done"), False),
        (call("draft"), False),
        (call("draft", result={"status": "success"}, error="raised"), False),
    ],
)
def test_success_when_replaces_the_rules_on_the_result(made, acted):
    action = Action(tool="draft", success_when={"status": "success"})
    assert RuleReferee().acted(action, [made]) is acted
