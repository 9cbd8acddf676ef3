"""All that the user sees, why it stopped, and which calls failed, from every kind of agent."""

import json

import pytest

from tests.agents.running import ask, ask_each, http_agent, model_agent, run_suite, said, talk
from tests.fakes.http_server import HttpServer, Stream
from tests.fakes.model_server import (
    ModelServer,
    Say,
    anthropic_events,
    anthropic_message,
    chat_completion,
    chat_completion_events,
)
from tests.processes.harness import turns_returning


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def response(*items, **more):
    return {"object": "response", "output": list(items), **more}


BOTH = ["Looking.", "Found."]
CALL = {"id": "1", "name": "find"}
CHAT = [
    assistant("Looking.", tool_calls=[CALL], reasoning_content="Hmm."),
    {"role": "tool", "tool_call_id": "1", "content": "a record"},
    assistant("Found."),
]
USE = {"type": "tool_use", "input": {}, **CALL}
FUNCTION_CALL = {"type": "function_call", "call_id": "1", "name": "find"}
SAYING_BOTH = {
    "chat messages": CHAT,
    "after an earlier turn": [user("Before"), assistant("Old."), user("Hi"), *CHAT],
    "after a worked example": [user("Example"), assistant("Old."), user("Reworded: Hi"), *CHAT],
    "with a rejected draft": [*CHAT[:2], assistant("Draft."), user("Do better."), CHAT[2]],
    "anthropic messages": [
        assistant([{"type": "thinking", "thinking": "Hmm."}, text("Looking."), USE]),
        user([{"type": "tool_result", "tool_use_id": "1", "content": "a record"}]),
        assistant([text("Hmm.", "reasoning"), text("Fou"), text("nd.")]),
    ],
    "around a hosted tool": assistant(
        [text("Looking."), {**USE, "type": "server_tool_use"}, text("Found.")]
    ),
    "responses items": response(
        {"type": "reasoning", "summary": [text("Hmm.", "summary_text")]},
        assistant([text("Looking.", "output_text")]),
        FUNCTION_CALL,
        {"type": "function_call_output", "call_id": "1", "output": "a record"},
        assistant([text("Found.", "output_text")]),
    ),
    "an output beside messages": {"messages": CHAT, "output": "Found."},
    "a text in place of the model's": {"messages": [*CHAT[:2], assistant("Raw")], "text": "Found."},
    "named outright": {"interim_messages": ["Looking."], "text": "Found.", "tool_calls": [CALL]},
}
INCOMPLETE = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
STOPS = {
    "a listed message": ([assistant("Fou", finish_reason="length")], "truncated"),
    "in capitals": ([assistant("", finish_reason="SAFETY")], "content_filter"),
    "a completion": (chat_completion(Say("Fou", finish="content_filter")), "content_filter"),
    "a listed response": ([anthropic_message(Say("Fou", finish="length"))], "truncated"),
    "a full context": (assistant("Fou", stop_reason="model_context_window_exceeded"), "truncated"),
    "only reasoning": (response({"type": "reasoning"}, **INCOMPLETE), "truncated"),
    "a filtered response": (
        response(status="incomplete", incomplete_details={"reason": "content_filter"}),
        "content_filter",
    ),
    "a blocked response": (
        response(status="failed", error={"code": "bio_policy"}, text={"verbosity": "low"}),
        "content_filter",
    ),
    "a cut item": ([assistant("Fou", type="message", status="incomplete")], "truncated"),
    "a cut call": ([{**FUNCTION_CALL, "status": "incomplete"}], "truncated"),
    "a dict": ({"text": "Fou", "finish_reason": "length"}, "truncated"),
    "got over": ([assistant("Fou", finish_reason="length"), assistant("Found.")], None),
    "a status of its own": ({"text": "Which day?", "status": "incomplete"}, None),
    "another word for the end": ([assistant("Found.", finish_reason="eos")], None),
}
FLAGS = [
    ({"error": "disk full"}, "disk full"),
    ({"error": True}, "said"),
    ({"is_error": True}, "said"),
    ({"isError": True}, "said"),
    ({"state": "output-error", "errorText": "disk full"}, "disk full"),
    ({"state": "output-error"}, "said"),
    ({"status": "error"}, "said"),
    ({"success": False}, "said"),
    ({"error": False, "isError": False, "errorText": ""}, None),
    ({"error": None, "status": "success", "state": "output-available"}, None),
    ({"error": "", "is_error": "false"}, None),
]
FLAGGED = {
    "a call": lambda flag: {"tool_calls": [{**CALL, "result": "said", **flag}]},
    "a listed call": lambda flag: [
        assistant(None, tool_calls=[{**CALL, **flag, "result": "said"}]),
        {**CHAT[1], "content": "said"},
    ],
    "a tool message": lambda flag: [CHAT[0], {**CHAT[1], "content": "said", **flag}],
    "a result block": lambda flag: [
        assistant([USE]),
        user([{"type": "tool_result", "tool_use_id": "1", "content": "said", **flag}]),
    ],
    "a responses item": lambda flag: [
        FUNCTION_CALL,
        {"type": "function_call_output", "call_id": "1", "output": "said", **flag},
    ],
}
HOSTED_FAILURE = {"type": "web_search_tool_result_error", "error_code": "unavailable"}


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    failure = {"type": "web_search_tool_result", "tool_use_id": "1", "content": HOSTED_FAILURE}
    replies = {
        **SAYING_BOTH,
        **{name: reply for name, (reply, _) in STOPS.items()},
        **{f"{form} {flag}": FLAGGED[form](flag) for form in FLAGGED for flag, _ in FLAGS},
        "hosted": assistant([{**USE, "type": "server_tool_use"}, failure]),
        "parsed": {"messages": [*CHAT[:2], assistant('{"a":1}')], "output": {"a": 1}},
    }
    return turns_returning(tmp_path_factory.mktemp("recorded"), replies)


@pytest.mark.parametrize("form", SAYING_BOTH)
def test_what_is_said_before_a_call_is_kept_and_nothing_that_the_user_did_not_see(turns, form):
    assert said(turns[form]) == BOTH


def test_the_text_that_an_output_was_parsed_from_is_not_said_twice(turns):
    assert said(turns["parsed"]) == ["Looking.", '{"a": 1}']


@pytest.mark.parametrize("form", STOPS)
def test_a_reply_that_was_cut_or_filtered_says_so(turns, form):
    assert turns[form].exchanges[0].stop_reason == STOPS[form][1]


@pytest.mark.parametrize("form", FLAGGED)
def test_a_call_flagged_as_failed_has_an_error(turns, form):
    errors = [turns[f"{form} {flag}"].tool_invocations[0].error for flag, _ in FLAGS]
    assert errors == [error for _, error in FLAGS]


def test_a_failure_of_a_tool_that_the_provider_runs_is_the_calls_error(turns):
    assert json.loads(turns["hosted"].tool_invocations[0].error) == HOSTED_FAILURE


def test_a_generator_is_parted_at_its_calls_and_the_history_keeps_it_all(tmp_path):
    (tmp_path / "bot.py").write_text(
        "def reply(messages):\n"
        "    if messages[1:]:\n"
        "        yield ' '.join(m['content'] for m in messages if m['role'] == 'assistant')\n"
        "    else:\n"
        "        yield from ('Look', 'ing.', {'tool_calls': ['find']}, 'Fou', {'text': 'nd.'})\n"
    )
    turns = talk({"type": "python", "callable": "bot:reply"}, "A", "B", folder=tmp_path)
    assert list(map(said, turns)) == [BOTH, ["Looking. Found."]]


def test_a_replay_keeps_it_from_a_transcript_and_from_results(tmp_path):
    cut = assistant("Fou", finish_reason="length")
    failed = assistant("Fou", finish_reason="error")
    recording = [[user("A"), *CHAT], [user("B"), cut], [user("C"), failed]]
    (tmp_path / "chats.json").write_text(json.dumps(recording))
    for source, output in (("chats.json", "first.json"), ("first.json", "second.json")):
        agent = {"type": "replay", "file": source}
        turns = ask_each(agent, "ABCD", folder=tmp_path, output=tmp_path / output)
        assert said(turns["A"]) == BOTH
        assert turns["B"].exchanges[0].stop_reason == "truncated"
        assert [(turns[n].fault.kind, turns[n].fault.lasting) for n in "CD"] == [
            ("outage", True)
        ] * 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_model_agent_keeps_the_text_of_each_step(provider, stream):
    with ModelServer(Say("Looking.", calls=[("find", {})]), "Found.") as server:
        agent = model_agent(server, provider, stream=stream, tools=[{"name": "find"}])
        assert said(ask(agent)) == BOTH


EVENTS = [("token", "Look"), ("token", "ing."), ("tool", CALL), ("token", "Found.")]
STREAM_PATHS = {"text": "[?event=='token'].data", "tool_calls": "[?event=='tool'].data"}


def served(answer, paths):
    with HttpServer(answer) as server:
        return ask(http_agent(server.url, reply=paths or {}), "A")


@pytest.mark.parametrize(
    ("answer", "paths"),
    [
        ({"messages": CHAT}, None),
        ({"messages": [user("A"), *CHAT]}, {"text": "messages[-1].content"}),
        (Stream(EVENTS), STREAM_PATHS),
    ],
)
def test_a_service_keeps_what_is_said_before_a_call(answer, paths):
    assert said(served(answer, paths)) == BOTH


CUT = Say("Fou", finish="length")


@pytest.mark.parametrize(
    ("answer", "path"),
    [
        (chat_completion(CUT), "choices[0].message.content"),
        (anthropic_message(CUT), "content[0].text"),
        (Stream(chat_completion_events(CUT)), "[].data.choices[0].delta.content"),
        (Stream(anthropic_events(CUT)), "[].data.delta.text"),
        (Stream([{"delta": "Fou"}, {"response": response(**INCOMPLETE)}]), "[].data.delta"),
    ],
)
def test_a_service_that_passes_on_a_finish_reason_needs_no_path_to_it(answer, path):
    (exchange,) = served(answer, {"text": path}).exchanges
    assert (exchange.response, exchange.stop_reason) == ("Fou", "truncated")


def test_a_code_grader_can_read_every_message(tmp_path):
    (tmp_path / "bot.py").write_text(
        "def reply(messages):\n"
        "    return {'interim_messages': ['Looking.'], 'text': '<think>Hmm.</think>Found.'}\n"
        "def grade(c):\n"
        "    seen = [c.agent_response, c.messages, [(e.response, e.messages) for e in c.history]]\n"
        "    return {'passed': True, 'details': seen}\n"
    )
    graded = {"input": "B", "evaluations": [{"type": "code", "grader": "bot:grade"}]}
    case = {"name": "two", "turns": [{"input": "A"}, graded]}
    results = run_suite({"type": "python", "callable": "bot:reply"}, [case], folder=tmp_path)
    assert results.results[0].turns[1].evidence[0].details == ["Found.", BOTH, [["Found.", BOTH]]]
