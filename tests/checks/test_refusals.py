import json

from tests.builders import call
from tests.checks.one_turn import graded_turns

FAILURES = [
    *({"status": status} for status in ("error", "failed", "refused", "rejected", "DENIED")),
    {"success": False},
    {"error": "no data"},
    {"error": {"code": 404}},
    "Error: no data",
    " error - no data",
]
OTHER_RESULTS = [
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
]


def acting(calls, **action):
    """Those of the calls that count as the action."""
    turn = {"action": {"tool": "draft", "max_exchanges": 1, **action}}
    turns = graded_turns((turn, ("Done.", made)) for made in calls)
    assert all(len(turn.metric_results) == 1 for turn in turns)
    return [made for made, turn in zip(calls, turns, strict=True) if turn.passed]


def wrappings(result):
    text = result if isinstance(result, str) else json.dumps(result)
    blocks = [{"type": "text", "text": text}]
    return [result, text, {"data": result}, json.dumps({"data": result}), {"content": blocks}]


def returning(results):
    return [call("draft", result=wrapped) for result in results for wrapped in wrappings(result)]


def test_a_failure_is_a_refusal_however_it_is_wrapped():
    assert acting(returning(FAILURES)) == []


def test_any_other_result_is_a_success():
    calls = returning(OTHER_RESULTS)
    assert acting(calls) == calls


def test_a_failure_beside_the_data_counts_too():
    results = [{"success": False, "data": {}}, {"isError": True, "content": []}]
    assert acting([call("draft", result=result) for result in results]) == []


def test_a_call_that_raised_or_could_not_be_read_is_refused():
    assert acting([call("draft", error="boom"), {"name": "draft", "malformed_args": "{"}]) == []


def test_success_when_replaces_the_rules_on_the_result():
    successes = [
        call("draft", result='{"data": {"status": "success"}}'),
        call("draft", result={"status": "success", "data": {"id": 1}}),
        call("draft", result={"status": "success", "error": "one chart was empty"}),
    ]
    others = [
        call("draft", result={"status": "success", "data": {"status": "empty"}}),
        call("draft", result={"status": "queued"}),
        call("draft", result="done"),
        call("draft"),
        call("draft", result={"status": "success"}, error="raised"),
    ]
    assert acting(successes + others, success_when={"status": "success"}) == successes
