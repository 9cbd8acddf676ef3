"""Whose fault each failure of a model endpoint is, and whether the request is sent again."""

import pytest

from tests.agents.talking import ask, converse, model_agent, talk
from tests.fakes.http_server import Drop, Hang, Raw, Stream, unused_port
from tests.fakes.model_server import ModelServer, Say, fail
from turngate.limits import WIRE_MESSAGE_BYTES
from turngate.net import retry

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
    "another shape": Raw({"choices": [7], "content": [7]}),
    "no choices": Raw({"choices": []}),
    "null": Raw(None),
}

pytestmark = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried_and_leaves_no_trace(provider, fault):
    with ModelServer(PASSING[fault], "The whole answer") as server:
        turn = ask(model_agent(server, provider, stream="stream" in fault))
    assert (turn.response, turn.fault) == ("The whole answer", None)
    first, second = server.requests
    assert first.body == second.body


@pytest.mark.parametrize("fault", PASSING)
def test_one_that_does_not_pass_is_an_outage_and_keeps_the_earlier_turns(provider, fault):
    with ModelServer("One", PASSING[fault]) as server:
        settings = model_agent(server, provider, stream="stream" in fault, max_retries=1)
        first, second, third = talk(settings, "A", "B", "C")
    assert (first.response, second.fault.kind, third.skipped) == ("One", "outage", True)
    assert server.url in second.fault.message
    assert len(server.requests) == 3


@pytest.mark.parametrize("hang", [Hang(), Say("Half of an answer", drop_events=4, then="hang")])
def test_a_hang_is_a_timeout(provider, hang):
    with ModelServer(hang) as server:
        assert ask(model_agent(server, provider, stream=True), timeout=0.2).fault.kind == "timeout"


def test_a_hang_is_retried_when_one_response_has_a_timeout_of_its_own(provider):
    with ModelServer(Hang(), "Awake") as server:
        settings = model_agent(server, provider, timeout=0.2, max_retries=20)
        assert ask(settings).response == "Awake"


def test_a_finished_stream_need_not_be_closed(provider):
    with ModelServer(Say("All of it", then="hang")) as server:
        assert ask(model_agent(server, provider, stream=True)).response == "All of it"


@pytest.mark.parametrize(
    ("step", "advice"),
    [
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
    ],
)
def test_what_no_retry_can_mend_is_an_outage_at_once(provider, step, advice):
    with ModelServer(step) as server:
        fault = ask(model_agent(server, provider)).fault
    assert (fault.kind, len(server.requests)) == ("outage", 1)
    assert advice in fault.message


@pytest.mark.parametrize(
    "step",
    [
        fail(400, "Invalid schema for function 'lookup'", "invalid_request_error"),
        Raw({"detail": "Invalid schema for function 'lookup'"}, 422),
        Raw({"error": {"code": 400, "message": "Invalid schema for function 'lookup'"}}),
    ],
)
def test_a_request_that_the_provider_rejects_is_the_agents_own_failure(provider, step):
    with ModelServer(step) as server:
        fault = ask(model_agent(server, provider)).fault
    assert (fault.kind, len(server.requests)) == ("crash", 1)
    assert fault.message.endswith(": Invalid schema for function 'lookup'")


def test_a_prompt_that_the_content_filter_stops_is_recorded_as_that(provider):
    with ModelServer(fail(400, "Filtered", None, code="content_filter")) as server:
        (exchange,) = ask(model_agent(server, provider)).exchanges
    assert (exchange.response, exchange.stop_reason) == ("", "content_filter")


def test_a_bad_key_is_not_tried_for_every_conversation(provider):
    with ModelServer(fail(401, "Incorrect API key")) as server:
        transcripts = converse(model_agent(server, provider), *[["Hi"]] * 30)
    assert {turn.fault.kind for (turn,) in transcripts} == {"outage"}
    assert len(server.requests) < 10


def test_in_a_container_an_unreachable_local_model_points_to_the_host_action(provider):
    with ModelServer("Hi") as server:
        settings = model_agent(server, provider, base_url=f"http://127.0.0.1:{unused_port()}/v1")
        fault = ask(settings, env={"TURNGATE_IN_CONTAINER": "1"}).fault
    assert fault.kind == "outage"
    assert "host/action.yml" in fault.message


def test_an_oversized_response_fails_its_own_turn_only(provider):
    with ModelServer(Raw(bytes(WIRE_MESSAGE_BYTES + 1)), "Small") as server:
        first, second = talk(model_agent(server, provider), "A", "B")
    assert first.exchanges[0].errors[0].endswith("sent more than 64 MiB")
    assert second.response == "Small"


def test_a_lone_surrogate_in_a_reply_can_be_sent_back(provider):
    with ModelServer("bad \ud83d", "Fine") as server:
        assert talk(model_agent(server, provider), "A", "B")[1].response == "Fine"
