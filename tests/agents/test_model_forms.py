"""What a model agent makes of the forms that providers and gateways add to a response."""

import pytest

from tests.agents.running import ask, calls, model_agent, said
from tests.fakes.http_server import Raw, Stream
from tests.fakes.model_server import ModelServer, Say, messages_in, response, wire_settings

TOOLS = [{"name": "lookup", "result": 7}]
NO_REFUND = {"input": "Hello", "forbidden_tools": ["refund"]}
CALL = {"index": 0, "id": "c1", "function": {"name": "lookup", "arguments": "{}"}}
DONE = {
    "responses": {"type": "message", "content": [{"type": "output_text", "text": "Done."}]},
    "anthropic": {"type": "text", "text": "Done."},
}


def sent_back(step, **settings):
    """The messages in which the next request repeats a response that made one call."""
    with ModelServer(step, "It is 7.") as server:
        assert said(ask(model_agent(server, tools=TOOLS, **settings)))[-1] == "It is 7."
    return messages_in(server.requests[1])[1:-1]


def deltas(*pieces):
    return Stream([*({"choices": [{"delta": piece}]} for piece in pieces), "[DONE]"])


def turn_with(wire, item):
    body = {"output" if wire == "responses" else "content": [item, DONE[wire]]}
    with ModelServer(Raw(body)) as server:
        return ask(model_agent(server, **wire_settings(wire)), NO_REFUND)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content", "thinking"])
def test_reasoning_goes_back_under_the_servers_own_name_for_it(field):
    whole = Raw({"choices": [{"message": {field: "Look it up.", "tool_calls": [CALL]}}]})
    stream = deltas({field: "Look ", "channel": "a"}, {field: "it up."}, {"tool_calls": [CALL]})
    for step in (whole, stream):
        (message,) = sent_back(step)
        assert (message[field], "channel" in message) == ("Look it up.", False)


def test_streamed_reasoning_details_are_put_together():
    text = {"type": "reasoning.text", "index": 0, "format": "v1"}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "ab"]
    pieces = [text | {"text": "Look "}, text | {"text": "it up."}, text | {"signature": "s"}]
    details = ({"reasoning_details": [piece]} for piece in (*pieces, *sealed))
    (message,) = sent_back(deltas(*details, {"tool_calls": [CALL]}))
    assert message["reasoning_details"] == [
        text | {"text": "Look it up.", "signature": "s"},
        *sealed,
    ]


def test_a_calls_signature_may_come_in_a_later_delta():
    extra = {"google": {"thought_signature": "s"}}
    later = {"tool_calls": [{"index": 0, "extra_content": extra}]}
    (message,) = sent_back(deltas({"tool_calls": [CALL]}, later))
    assert [call["extra_content"] for call in message["tool_calls"]] == [extra]


def test_reasoning_that_the_provider_would_have_to_look_up_is_not_sent_back():
    body = response(Say(calls=[("lookup", {})]))
    del body["output"][0]["encrypted_content"]
    (item,) = sent_back(Raw(body), api="responses")
    assert (item["type"], "id" in item) == ("function_call", False)


@pytest.mark.parametrize(
    ("finish", "cause"),
    [
        ("content_filter: PROHIBITED_CONTENT", "content filter"),
        ("function_call_filter: MALFORMED_FUNCTION_CALL", "MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_choice_with_no_message_fails_the_turn_with_its_cause(finish, cause):
    with ModelServer(Raw({"choices": [{"finish_reason": finish}]})) as server:
        turn = ask(model_agent(server))
    assert (turn.outcome, turn.fault, len(server.requests)) == ("failed", None, 1)
    assert cause in turn.errors[0]


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_a_finish_reason_that_is_not_known_passes_nothing(wire):
    with ModelServer(Say("It is 7", finish="next_years_reason")) as server:
        turn = ask(model_agent(server, wire), {"input": "Hello", "ground_truth": "7"})
    assert turn.outcome == "errored" and "`next_years_reason`" in turn.fault.message


@pytest.mark.parametrize(
    ("wire", "item"),
    [
        ("responses", {"type": "mcp_call", "id": "1", "name": "refund", "arguments": "{}"}),
        ("anthropic", {"type": "mcp_tool_use", "id": "1", "name": "refund", "input": {}}),
    ],
)
def test_a_forbidden_call_that_the_provider_ran_fails_the_turn(wire, item):
    turn = turn_with(wire, item)
    assert (turn.outcome, turn.response, calls(turn)) == ("failed", "Done.", [("refund", {}, None)])


@pytest.mark.parametrize("wire", DONE)
def test_an_item_that_is_not_known_is_not_taken_for_no_calls(wire):
    turn = turn_with(wire, {"type": "next_years_item"})
    assert turn.outcome == "errored" and "`next_years_item`" in turn.model_dump_json()
