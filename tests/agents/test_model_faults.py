"""Whose fault each failure of a model endpoint is, and whether the request is sent again."""

from collections import defaultdict

import pytest

from tests.agents.running import ask, converse, model_agent, talk
from tests.fakes.http_server import Drop, Hang, Raw, Stream
from tests.fakes.model_server import ModelServer, Say, fail, messages_in, wire_settings

JSON = {"Content-Type": "application/json"}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
PASSING = {
    "429": fail(429, "Slow down", "rate_limit_error", retry_after=0),
    "500": fail(500),
    "529": fail(529, "Overloaded", "overloaded_error"),
    "a gateway's page": Raw("<html>Bad gateway</html>", 502),
    "a dropped connection": Drop(),
    "a cut stream": Say("Half of an answer", drop_events=4, then="cut"),
    "a stream that ends early": Say("Half of an answer", drop_events=4),
    "an error in the stream": Stream([("error", OVERLOADED)]),
    "an error with status 200": Raw(OVERLOADED),
    "bad JSON": Raw(b'{"choices": [{"mess', headers=JSON),
    "bad JSON in the stream": Stream(["{oops"]),
    "endless nesting": Raw(b"[" * 100_000, headers=JSON),
    "another shape": Raw({"choices": [7], "content": [7], "output": [7]}),
    "no choices": Raw({"choices": []}),
    "null": Raw(None),
    "a reply broken off": Say("Fou", finish="insufficient_system_resource"),
}
MONTHLY_CAP = "You have reached your API usage limits: your organization has crossed its threshold"
SPEND_LIMIT = {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}
NO_TOOLS = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)
NO_WORKSPACE = "anthropic-workspace-id is required when authenticating with this API key"
LASTING = [
    (fail(401, "Incorrect API key", "authentication_error"), "check `api_key`"),
    (fail(403, "Not allowed", "permission_error"), "check `api_key`"),
    (Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "check `api_key`"),
    (fail(429, "You exceeded your quota", "insufficient_quota"), "quota is used up"),
    (fail(402, "Pay up"), "quota is used up"),
    (fail(400, "Your credit balance is too low"), "quota is used up"),
    (fail(400, "You have reached your specified API usage limits"), "quota is used up"),
    (Raw({"error": "model 'x' not found"}, 404), "check `model` and `base_url`"),
    (Raw(status=301, headers={"Location": "/v2"}), "set `base_url`"),
    (fail(429, "Slow down", retry_after=3600), "asks to wait 3600 s"),
    (fail(429, MONTHLY_CAP, "rate_limit_error"), "quota is used up"),
    (Raw(SPEND_LIMIT, 429), "quota is used up"),
    (fail(400, NO_TOOLS, "invalid_request_error"), "set `api: responses`"),
    (fail(401, "Missing scopes: api.responses.write"), "set `api: chat`"),
    (fail(400, NO_WORKSPACE, "invalid_request_error"), "goes in `headers`"),
    (fail(400, "Your organization must be verified to stream this model."), "the account"),
    (Raw({"error": {"message": "Not here.", "status": "FAILED_PRECONDITION"}}, 400), "the account"),
    (fail(400, "Not today.", "invalid_request_error"), "names no fault in the request"),
]
REJECTED = [
    fail(400, "Invalid schema for function 'lookup'", "invalid_request_error"),
    Raw({"detail": "Invalid schema for function 'lookup'"}, 422),
    Raw({"error": {"code": 400, "message": "Invalid schema for function 'lookup'"}}),
    Raw(
        {"error": {"message": "No", "metadata": {"raw": "Invalid schema for function 'lookup'"}}},
        400,
    ),
]
POLICY_BLOCKS = ["content_filter", "invalid_prompt", "bio_policy"]
# What the server does with each input. The last step is repeated.
SCRIPTS = {
    **{f"once {name}": [step, "The whole answer"] for name, step in PASSING.items()},
    **{f"always {name}": [step] for name, step in PASSING.items()},
    **{f"lasting {number}": [step] for number, (step, _) in enumerate(LASTING)},
    **{f"rejected {number}": [step] for number, step in enumerate(REJECTED)},
    **{code: [fail(400, "Flagged", "invalid_request_error", code)] for code in POLICY_BLOCKS},
    "left open": [Say("All of it", then="hang")],
    "surrogate": ["bad \ud83d"],
}


@pytest.fixture(scope="module", params=["openai", "responses", "anthropic"])
def outcomes(request):
    """For each script: the turn that met it, the turn after it, and the requests that met it."""
    sent = defaultdict(list)

    def answer(received):
        said = messages_in(received)[-1]["content"]
        sent[said].append(received.body)
        steps = SCRIPTS.get(said, ["Fine"])
        return steps[min(len(sent[said]), len(steps)) - 1]

    with ModelServer(answer) as server:
        agent = model_agent(server, **wire_settings(request.param), stream=True, max_retries=1)
        # The first turn shows that the endpoint is up, and must survive what follows it.
        conversations = converse(agent, *(["Before", name, "After"] for name in SCRIPTS))
    assert {before.response for before, _, _ in conversations} == {"Fine"}
    return {turn.input: (turn, after, sent[turn.input]) for _, turn, after in conversations}


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_leaves_no_trace(outcomes, fault):
    turn, _, (first, second) = outcomes[f"once {fault}"]
    assert (turn.response, turn.fault) == ("The whole answer", None)
    assert first == second


@pytest.mark.parametrize("fault", PASSING)
def test_one_that_does_not_pass_is_an_outage_that_ends_the_conversation(outcomes, fault):
    turn, after, sent = outcomes[f"always {fault}"]
    assert (turn.fault.kind, after.skipped, len(sent)) == ("outage", True, 2)
    assert "http://127.0.0.1:" in turn.fault.message


@pytest.mark.parametrize("number", range(len(LASTING)))
def test_what_no_retry_can_mend_is_an_outage_at_once_with_advice(outcomes, number):
    turn, _, sent = outcomes[f"lasting {number}"]
    assert (turn.fault.kind, turn.fault.lasting, len(sent)) == ("outage", True, 1)
    assert LASTING[number][1] in turn.fault.message


@pytest.mark.parametrize("number", range(len(REJECTED)))
def test_a_request_that_the_provider_rejects_is_the_agents_own_failure(outcomes, number):
    turn, _, sent = outcomes[f"rejected {number}"]
    assert (turn.fault.kind, len(sent)) == ("crash", 1)
    assert turn.fault.message.endswith(": Invalid schema for function 'lookup'")


@pytest.mark.parametrize("code", POLICY_BLOCKS)
def test_a_prompt_that_a_policy_blocks_is_a_filtered_reply(outcomes, code):
    (exchange,) = outcomes[code][0].exchanges
    assert (exchange.response, exchange.stop_reason) == ("", "content_filter")


def test_a_finished_stream_need_not_be_closed(outcomes):
    assert outcomes["left open"][0].response == "All of it"


def test_a_lone_surrogate_in_a_reply_can_be_sent_back(outcomes):
    assert outcomes["surrogate"][1].response == "Fine"


@pytest.mark.parametrize("hang", [Hang(), Say("Half of an answer", drop_events=4, then="hang")])
def test_a_hang_is_a_timeout(hang):
    with ModelServer(hang) as server:
        assert ask(model_agent(server, stream=True), timeout=0.1).fault.kind == "timeout"


def test_a_hang_is_retried_when_one_response_has_a_timeout_of_its_own():
    with ModelServer("One", Hang(), "Awake") as server:
        turns = talk(model_agent(server, timeout=0.2, max_retries=20), "A", "B")
    assert turns[1].response == "Awake"
    assert len(server.requests[-1].json["messages"]) == 3
    assert server.requests[-1].body == server.requests[-2].body


def test_a_bad_key_is_not_tried_for_every_conversation():
    with ModelServer(fail(401, "Incorrect API key")) as server:
        conversations = converse(model_agent(server), *[["Hi"]] * 30)
    assert {turn.fault.kind for (turn,) in conversations} == {"outage"}
    assert len(server.requests) < 10


def test_an_oversized_response_fails_its_own_turn_only():
    with ModelServer(Raw(bytes(64 * 2**20 + 1)), "Small") as server:
        first, second = talk(model_agent(server), "A", "B")
    assert first.exchanges[0].errors[0].endswith("sent more than 64 MiB")
    assert second.response == "Small"
