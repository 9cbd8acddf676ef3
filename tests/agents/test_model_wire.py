"""Our requests, and the fake server's responses, held to the official SDKs' types."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name

import pytest
from pydantic import TypeAdapter, ValidationError

from tests.agents.running import case_of, model_agent, run_suite, talk
from tests.fakes import model_server
from tests.fakes.http_server import Hang, Raw
from tests.fakes.model_server import ModelServer, Say, fail, wire_settings
from turngate.suite.agent_settings import ModelSettings

pytestmark = pytest.mark.slow

# The SDKs are imported late, since that takes seconds and every worker collects this file.
OPENAI_REQUEST = "openai.types.chat.completion_create_params:CompletionCreateParams"
ANTHROPIC_REQUEST = "anthropic.types.message_create_params:MessageCreateParams"
RESPONSES_REQUEST = "openai.types.responses.response_create_params:ResponseCreateParams"
REQUEST_TYPES = {
    ("responses", False): f"{RESPONSES_REQUEST}NonStreaming",
    ("responses", True): f"{RESPONSES_REQUEST}Streaming",
    ("openai", False): f"{OPENAI_REQUEST}NonStreaming",
    ("openai", True): f"{OPENAI_REQUEST}Streaming",
    ("anthropic", False): f"{ANTHROPIC_REQUEST}NonStreaming",
    ("anthropic", True): f"{ANTHROPIC_REQUEST}Streaming",
}
SAYINGS = [
    Say("Plain text, in several pieces."),
    Say("Looking.", calls=[("lookup", {"year": 2009}), ("lookup", {})]),
    Say(None, calls=[("lookup", {"year": 2008})]),
    Say(None),
    Say(None, refusal="I will not."),
    Say("Cut o", finish="length"),
]
# Each fault, and what both SDKs raise for it. A cut stream's error is their HTTP library's.
FAULTS = {
    "429": (fail(429, kind="rate_limit_error", retry_after=0), "RateLimitError"),
    "500": (fail(500, retry_after=0), "InternalServerError"),
    "a hang": (Hang(), "APITimeoutError"),
    "a cut stream": (Say("Half of an answer", drop_events=4, then="cut"), "Protocol|Connection"),
    "bad JSON": (Raw(b'{"id": "', headers={"Content-Type": "application/json"}), "JSONDecodeError"),
}
WIRES = ["openai", "responses", "anthropic"]
adapter = cache(TypeAdapter)


def settled(value):
    """The SDKs type lists as `Iterable`, which pydantic checks only as it is read."""
    if isinstance(value, dict):
        return {key: settled(item) for key, item in value.items()}
    return [settled(item) for item in value] if isinstance(value, list | Iterator) else value


def assert_sdk_would_send(body, provider, stream):
    request_type = resolve_name(REQUEST_TYPES[provider, stream])
    # Validation drops unknown keys, so only equality shows that there are none.
    assert settled(adapter(request_type).validate_python(body)) == body


@pytest.mark.parametrize(("provider", "stream"), REQUEST_TYPES)
def test_every_request_of_a_full_conversation_has_the_sdks_type(provider, stream, tmp_path):
    files = {"a.png": "image", "b.pdf": "pdf", "c.txt": "text"}
    for name in files:
        (tmp_path / name).write_bytes(
            {"a.png": b"\x89PNG\r\n\x1a\n", "b.pdf": b"%PDF-1.7"}.get(name, b"c")
        )
    first = {
        "input": "Read these.",
        "files": [{"path": name, "type": kind} for name, kind in files.items()],
        "retrieval_context": ["A passage."],
    }
    schema = {"type": "object", "properties": {"year": {"type": "integer"}}}
    calls = Say("Looking.", calls=[("lookup", {"year": 1}), ("unknown", {}), ("lookup", '{"ye')])
    with ModelServer(calls, *SAYINGS) as server:
        settings = model_agent(
            server,
            **wire_settings(provider),
            stream=stream,
            instructions="Be brief.",
            max_tokens=50,
            response_format=schema,
            tools=[
                {"name": "lookup", "description": "Finds.", "parameters": schema, "result": [1]},
                {"name": "bare"},
            ],
        )
        turns = talk(settings, first, "Two", "Three", "Four", "Five", folder=tmp_path)
    assert [turn.fault for turn in turns] == [None] * 5
    assert len(server.requests) == 8
    for request in server.requests:
        assert_sdk_would_send(request.json, provider, stream)


@pytest.mark.parametrize("stream", [False, True])
def test_a_history_and_a_judges_questions_have_the_sdks_type(stream):
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    case = case_of("A", history=history, evaluations=[{"metric": "relevance"}])
    with ModelServer("Fine", "No verdict", '{"reason": "So.", "score": 1}') as server:
        judge = model_agent(server, api="responses")
        run_suite({**judge, "stream": stream}, [case], judge=judge)
    asked, *judged = (request.json for request in server.requests)
    assert_sdk_would_send(asked, "responses", stream)
    assert len(judged) == 2
    for body in judged:
        assert_sdk_would_send(body, "responses", False)


def test_every_field_that_only_chat_completions_has_is_known_as_such():
    chat, responses = (
        set(resolve_name(f"{name}Base").__annotations__)
        for name in (OPENAI_REQUEST, RESPONSES_REQUEST)
    )
    parameters = dict.fromkeys(chat | responses, 1)
    settings = ModelSettings(type="openai", model="m", parameters=parameters)
    assert set(settings.chat_parameters()) == chat - responses - {"messages"}


@pytest.mark.parametrize("provider", WIRES)
@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": "Hi", "colour": "red"},
        {"role": "user", "content": [{"type": "text"}]},
        {"role": "narrator", "content": "Hi"},
    ],
)
def test_the_check_on_requests_can_fail(provider, message):
    body = {"input": [message]} if provider == "responses" else {"messages": [message]}
    limit = {"max_tokens": 1} if provider == "anthropic" else {}
    with pytest.raises((AssertionError, ValidationError)):
        assert_sdk_would_send({"model": "m", **body, **limit}, provider, False)


@pytest.mark.parametrize("say", SAYINGS)
def test_the_fakes_responses_have_the_sdks_types(say):
    import anthropic
    from openai.types.chat import ChatCompletion, ChatCompletionChunk
    from openai.types.responses import Response, ResponseStreamEvent

    Response.model_validate(model_server.response(say), strict=True)
    for _, event in model_server.response_events(say):
        adapter(ResponseStreamEvent).validate_python(event, strict=True)
    ChatCompletion.model_validate(model_server.chat_completion(say), strict=True)
    for chunk in model_server.chat_completion_events(say)[:-1]:
        ChatCompletionChunk.model_validate(chunk, strict=True)
    anthropic.types.Message.model_validate(model_server.anthropic_message(say), strict=True)
    for name, event in model_server.anthropic_events(say):
        if name != "ping":
            adapter(anthropic.types.RawMessageStreamEvent).validate_python(event)


@pytest.mark.parametrize(
    ("status", "kind"),
    [(400, "invalid_request_error"), (429, "rate_limit_error"), (500, "api_error")],
)
def test_the_fakes_errors_have_the_sdks_types(status, kind):
    import anthropic
    from openai.types.shared import ErrorObject

    body = fail(status, kind=kind).body
    assert ErrorObject.model_validate(body["error"]).type == kind
    assert anthropic.types.ErrorResponse.model_validate(body).error.type == kind


def ask_the_sdk(server, provider, stream, timeout):
    import anthropic
    import openai

    options = {"api_key": "k", "max_retries": 0, "timeout": timeout}
    question = {"model": "m", "max_tokens": 9, "messages": [], "stream": stream}
    if provider != "anthropic":
        with openai.OpenAI(base_url=server.base_url, **options) as client:
            if provider == "responses":
                return list(client.responses.create(model="m", input="Hi", stream=stream))
            return list(client.chat.completions.create(**question))
    with anthropic.Anthropic(base_url=server.url, **options) as client:
        return list(client.messages.create(**question))


@pytest.mark.parametrize("provider", WIRES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_the_same_to_the_sdk_and_our_retry_has_the_sdks_type(provider, fault):
    step, raised = FAULTS[fault]
    stream, timeout = "stream" in fault, 0.3 if "hang" in fault else 20.0
    with ModelServer(step) as server, pytest.raises(Exception) as caught:
        ask_the_sdk(server, provider, stream, timeout)
    assert re.search(raised, caught.typename)

    with ModelServer(step, Say(None)) as server:
        settings = model_agent(server, **wire_settings(provider), stream=stream, timeout=timeout)
        (turn,) = talk(settings, "Hi")
    assert (turn.response, turn.fault) == ("", None)
    assert len(server.requests) >= 2
    for request in server.requests:
        assert_sdk_would_send(request.json, provider, stream)


def test_the_sdks_read_the_same_from_the_fakes_streams_as_we_do():
    import anthropic
    import openai

    say, question = SAYINGS[1], {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    with ModelServer(say) as server:
        with (
            openai.OpenAI(base_url=server.base_url, api_key="k") as client,
            client.chat.completions.stream(**question) as stream,
        ):
            message = stream.get_final_completion().choices[0].message
        with (
            anthropic.Anthropic(base_url=server.url, api_key="k") as client,
            client.messages.stream(**question, max_tokens=9) as stream,
        ):
            text, *blocks = stream.get_final_message().content
        with (
            openai.OpenAI(base_url=server.base_url, api_key="k") as client,
            client.responses.stream(model="m", input="Hi") as stream,
        ):
            whole = stream.get_final_response()
        theirs = {
            "responses": (whole.output_text, [json.loads(c.arguments) for c in whole.output[2:]]),
            "openai": (
                message.content,
                [json.loads(call.function.arguments) for call in message.tool_calls],
            ),
            "anthropic": (text.text, [block.input for block in blocks]),
        }
        for provider, expected in theirs.items():
            settings = model_agent(server, **wire_settings(provider), stream=True, max_steps=1)
            (turn,) = talk(settings, "Hi")
            assert (turn.response, [call.args for call in turn.tool_invocations]) == expected
