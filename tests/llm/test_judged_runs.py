import json

import pytest

from tests.fakes.model_server import ModelServer, Say, fail
from turngate import api

POLITE = {"type": "geval", "criteria": "It is polite."}
GOOD = '{"reason": "Polite.", "score": 1}'
BOOKING = """
def reply(messages):
    if len(messages) == 1:
        return "<think>No day was given.</think>Which day?"
    return {"text": messages[-1]["content"], "tool_calls": [{"name": "book", "args": {}}]}
"""


def case(name, *checks):
    checks = list(checks or [POLITE])
    passages = {"retrieval_context": ["One.", "Two."], "ground_truth": "One."}
    return {"name": name, "turns": [{"input": f"say {name}", "evaluations": checks, **passages}]}


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project.folder)

    def run(steps, *cases, **judge):
        """Each case's last turn, and the requests that the judge got."""
        with ModelServer(*steps) as server:
            judge = {"type": "openai", "model": "m", "base_url": server.base_url, **judge}
            judge["max_retries"] = 0
            suite = project.suite(*cases, judge=judge, execution={"concurrency": 1})
            results = api.run(suite)
        turns = {result.test_name: result.turns[-1] for result in results.results}
        return turns, [received.json for received in server.requests]

    return run


def outcomes(turns):
    return {name: turn.outcome for name, turn in turns.items()}


def schema_of(body):
    if "response_format" in body:
        assert body["response_format"]["json_schema"]["strict"] is True
        return body["response_format"]["json_schema"]["schema"]
    return body["output_config"]["format"]["schema"] if "output_config" in body else None


def test_a_doubtful_reply_fails_unless_the_suite_lowers_the_threshold(run):
    def verdict(received):
        if "items" in schema_of(received.json)["properties"]:
            return json.dumps({"items": [{"item": "a", "verdict": v} for v in (False, True)]})
        return json.dumps({"score": 0.75 if "say lapses" in str(received.json) else 0.5})

    passing = [
        case("lapses"),
        case("lowered", {**POLITE, "threshold": 0.5}),
        case("one spare passage", {"type": "rag", "metric_type": "contextual_relevancy"}),
        case("useful passage second", {"type": "rag", "metric_type": "contextual_precision"}),
    ]
    failing = [
        case("doubtful"),
        case("doubtfully grounded", {"metric": "groundedness"}),
        case("half made up", {"type": "rag", "metric_type": "faithfulness"}),
        case("half evasive", {"type": "rag", "metric_type": "answer_relevancy"}),
        case("half retrieved", {"type": "rag", "metric_type": "contextual_recall"}),
    ]
    turns, _ = run([verdict], *passing, *failing)
    assert outcomes(turns) == {
        **{each["name"]: "passed" for each in passing},
        **{each["name"]: "failed" for each in failing},
    }


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_the_classifier_the_played_user_and_verdicts_are_each_held_to_a_schema(
    run, project, provider
):
    project.agent(BOOKING)
    action = {"tool": "book", "classifier": "judge", "user": {"persona": "A diner."}}
    booking = {"name": "booking", "input": "A table.", "action": action, "evaluations": [POLITE]}
    turns, bodies = run(['{"kind": "question"}', "Friday.", GOOD], booking, type=provider)
    assert outcomes(turns) == {"booking": "passed"}
    kind, user, verdict = map(schema_of, bodies)
    required = [schema["required"] for schema in (kind, user, verdict)]
    assert required == [["kind"], ["message", "done"], ["reason", "score"]]


@pytest.mark.parametrize(
    ("provider", "rejection"),
    [
        ("openai", fail(400, "Invalid parameter")),
        ("openai", fail(400, "Not today")),
        ("openai", fail(422, "Extra inputs are not permitted")),
        ("openai", fail(500, "response_format is not implemented")),
        ("anthropic", fail(400, "This model does not support output format")),
    ],
)
def test_a_server_that_rejects_a_schema_is_sent_no_more(run, provider, rejection):
    steps = [lambda received: rejection if schema_of(received.json) else GOOD]
    turns, bodies = run(steps, case("a"), case("b"), type=provider)
    assert outcomes(turns) == {"a": "passed", "b": "passed"}
    assert [bool(schema_of(body)) for body in bodies] == [True, False, False]


def test_a_request_rejected_for_another_cause_does_not_turn_schemas_off(run):
    too_long = fail(400, "Too long")
    turns, bodies = run([too_long, too_long, GOOD], case("a"), case("b"))
    assert outcomes(turns) == {"a": "errored", "b": "passed"}
    assert "Too long" in turns["a"].metric_results[0].reason
    assert schema_of(bodies[-1])


def test_a_server_that_says_nothing_under_a_schema_is_asked_without_one(run):
    turns, _ = run([lambda received: Say("" if schema_of(received.json) else GOOD)], case("a"))
    assert outcomes(turns) == {"a": "passed"}


@pytest.mark.parametrize("own", [{"type": "json_object"}, None])
def test_the_suites_own_response_format_wins(run, own):
    _, (body,) = run([GOOD], case("a"), parameters={"response_format": own})
    assert body.get("response_format") == own


def test_the_played_user_sees_no_thinking_and_is_asked_again_after_an_empty_message(run, project):
    project.agent(BOOKING)
    action = {"tool": "book", "user": {"persona": "A diner."}}
    steps = [Say(""), "<think>Hm.</think>", "Friday."]
    turns, bodies = run(steps, {"name": "booking", "input": "A table.", "action": action})
    assert (turns["booking"].outcome, turns["booking"].response) == ("passed", "Friday.")
    shown = json.loads(bodies[-1]["messages"][-1]["content"])
    assert shown == {"conversation": [{"user": "A table.", "assistant": "Which day?"}]}
