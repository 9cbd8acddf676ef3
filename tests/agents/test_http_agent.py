import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.agents.running import ask, case_of, converse, http_agent, talk, tokens
from tests.fakes.http_server import Drop, Hang, HttpServer, Raw, Stream
from turngate.api import UsageError

AWKWARD = 'a "quote", a \\ and {{ conversation.id }}\r\nX-Admin: 1 &b=/?#% é'
CALL = {"name": "subtract", "args": {"a": 5}, "result": 2}


def reply_to(step, **reply):
    with HttpServer(step) as server:
        return ask(http_agent(server.url, reply=reply))


def test_with_a_url_alone_it_sends_the_history_and_reads_a_python_agents_reply():
    with HttpServer({"text": "One", "tool_calls": [CALL]}, "Two") as server:
        first, second = talk(http_agent(server.url), "A", "B")
    assert (first.response, first.tool_invocations[0].result, second.response) == ("One", 2, "Two")
    body = server.requests[1].json
    assert (body["input"], body["turn_index"], body["conversation"]["case"]) == ("B", 1, "case-0")
    assert [m["role"] for m in body["messages"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]


def test_user_text_stays_text_in_the_address_the_headers_and_the_body():
    with HttpServer("Hi") as server:
        agent = http_agent(
            server.url + "/chat?q={{ input }}",
            headers={"X-Input": "{{input}}"},
            body={"said": ["> {{ input }}"], "turn": "{{ turn_index }}", "n": 1.5},
        )
        ask(agent, AWKWARD)
    (request,) = server.requests
    assert request.json == {"said": [f"> {AWKWARD}"], "turn": 0, "n": 1.5}
    assert parse_qs(urlsplit(request.path).query) == {"q": [AWKWARD]}
    assert "X-Admin" not in request.headers
    assert request.headers["Content-Type"] == "application/json"


def test_a_body_typed_as_json_text_stays_valid_for_any_input():
    inputs = [AWKWARD, '"}}', "\0\u2028😀"]
    with HttpServer("Hi") as server:
        talk(http_agent(server.url, body='{"a": {"b": "{{ input }}"}}'), *inputs)
    assert [request.json for request in server.requests] == [{"a": {"b": i}} for i in inputs]


def test_the_content_type_chooses_a_form_or_plain_text():
    form = {"content-type": "application/x-www-form-urlencoded"}
    with HttpServer("Hi") as server:
        ask(http_agent(server.url, headers=form, body={"q": "{{ input }}"}), AWKWARD)
        ask(http_agent(server.url, headers={"Content-Type": "text/plain"}, body="{{ input }}"), "é")
    assert parse_qs(server.requests[0].body.decode()) == {"q": [AWKWARD]}
    assert server.requests[1].body == "é".encode()


def test_a_placeholder_can_reshape_the_history():
    body = {"past": "{{ messages[:-1].{who: role, said: content} }}", "brace": "{{ '{{' }}"}
    with HttpServer("One") as server:
        talk(http_agent(server.url, body=body), "A", "B")
    past = [{"who": "user", "said": "A"}, {"who": "assistant", "said": "One"}]
    assert server.requests[1].json == {"past": past, "brace": "{{"}


def test_files_go_with_their_turn_and_are_never_dropped_silently(tmp_path):
    (tmp_path / "a.txt").write_text("cash was 5")
    turn = {"input": "Read.", "files": [{"path": "a.txt", "type": "text"}]}
    with HttpServer("Hi") as server:
        talk(
            http_agent(server.url, body={"docs": "{{ files[].text }}"}), turn, "B", folder=tmp_path
        )
        unsent = ask(http_agent(server.url, body={"q": "{{ input }}"}), turn, folder=tmp_path)
    assert [request.json["docs"] for request in server.requests[:2]] == [["cash was 5"], []]
    assert "no {{ files }}" in unsent.exchanges[0].errors[0]


def test_every_part_of_a_reply_is_picked_by_its_path():
    response = {
        "data": {"answer": "Which year?", "needs_input": True, "draft": {"title": "Q4"}},
        "steps": [{"tool": "subtract", "params": '{"a": 5}'}],
        "tokens": {"input_tokens": 7, "output_tokens": 3},
        "sources": [{"text": "A passage."}],
    }
    turn = reply_to(
        response,
        text="data.answer",
        asks="data.needs_input",
        document="data.draft",
        tool_calls="steps[].{name: tool, args: params}",
        usage="tokens",
        retrieval_context="sources[].text",
    )
    (exchange,) = turn.exchanges
    assert (exchange.response, exchange.asks) == ("Which year?", True)
    assert (exchange.document, exchange.retrieval_context) == ({"title": "Q4"}, ("A passage.",))
    assert [(call.name, call.args) for call in turn.tool_invocations] == [("subtract", {"a": 5})]
    assert tokens(turn) == (7, 3)


@pytest.mark.parametrize(
    ("answer", "text"),
    [(25587, "25587"), (False, "false"), ({"a": "é"}, '{"a": "é"}'), (None, ""), ("", "")],
)
def test_a_field_that_is_not_a_string_is_graded_as_json(answer, text):
    assert reply_to({"answer": answer}, text="answer").response == text


@pytest.mark.parametrize("text", ["1.50", "[1] says so", "true", '{"answer": 5}', '"Quoted"'])
def test_a_plain_text_response_is_the_reply_as_it_was_written(text):
    assert reply_to(text).response == text


@pytest.mark.parametrize(
    ("reply", "part"),
    [
        ({"text": "anwser"}, "text"),
        ({"text": "steps[].text"}, "text"),
        ({"text": "answer", "tool_calls": "stpes[].{name: tool}"}, "tool_calls"),
        ({"text": "answer", "usage": "tokens"}, "usage"),
    ],
)
def test_a_path_that_matches_nothing_is_an_error_unless_it_is_optional(reply, part):
    response = {"answer": "Hi", "steps": []}
    fault = reply_to(response, **reply).fault
    assert fault.kind == "crash"
    assert fault.message.startswith(f"agent.reply.{part}: `{reply[part]}` matches nothing")
    assert fault.message.endswith(json.dumps(response))
    assert reply_to(response, **reply, optional=[part]).fault is None


@pytest.mark.parametrize("path", ["steps", "steps[].{name: tool}"])
@pytest.mark.parametrize("steps", [None, []])
def test_a_list_of_calls_that_is_null_or_empty_is_no_miss(path, steps):
    turn = reply_to({"answer": "Hi", "steps": steps}, text="answer", tool_calls=path)
    assert (turn.fault, turn.tool_invocations) == (None, ())


@pytest.mark.parametrize(
    ("step", "reply", "words"),
    [
        ({"answer": "Hi"}, {}, '"answer"; say where the text lies with `reply: {text: PATH}`'),
        ({"a": "Hi", "b": [{"tool": "f"}]}, {"text": "a", "tool_calls": "b"}, "{name: tool,"),
        ({}, {}, "reply: {text: PATH}"),
        (Raw(status=204), {}, "answered 204 with no body"),
        (Raw("<p>Log in</p>", headers={"Content-Type": "text/html"}), {}, "is a web page"),
        (Raw('{"a', headers={"Content-Type": "application/json"}), {}, "not valid JSON"),
        ({"a": "", "oops": "no index"}, {"text": "a", "error": "oops"}, "an error: no index"),
        ({"a": 5}, {"text": "join('', a)"}, "does not fit the response"),
        ({"a": "Hi", "b": [{"tool": "x"}]}, {"text": "a", "tool_calls": "b"}, 'no "name"'),
        (Stream([{"delta": "Hi"}]), {}, "the stream is not plain text"),
        (Stream(["Hi", ("error", "no index")]), {}, "an error: no index"),
    ],
)
def test_a_response_that_holds_no_reply_is_the_agents_failure(step, reply, words):
    fault = reply_to(step, **reply).fault
    assert fault.kind == "crash"
    assert words in fault.message


def test_a_stream_of_plain_tokens_is_joined_as_written():
    tokens = ["It is", " ", "1.50", ",", ' "', "true", '" ', '"a"', " ", "[1]", "{}", "[DONE]"]
    assert reply_to(Stream(tokens, then="hang")).response == 'It is 1.50, "true" "a" [1]{}'


def test_tokens_that_are_all_json_strings_are_decoded():
    assert reply_to(Stream(['"One\\n"', '" two"', "[DONE]"])).response == "One\n two"


def test_parts_are_picked_from_a_stream_until_it_is_done():
    events = [
        ("tool", CALL),
        ("token", {"text": "It is"}),
        ("token", {"text": " 2."}),
        ("end", {"usage": {"prompt_tokens": 7, "completion_tokens": 3}}),
    ]
    reply = {
        "text": "[?event=='token'].data.text",
        "tool_calls": "[?event=='tool'].data",
        "usage": "[].data.usage",
        "done": "event=='end'",
    }
    turn = reply_to(Stream(events, then="hang"), **reply)
    assert (turn.response, tokens(turn)) == ("It is 2.", (7, 3))
    assert [call.name for call in turn.tool_invocations] == ["subtract"]
    assert reply_to(Stream(events[:2]), **reply).fault.kind == "outage"


def test_json_lines_are_read_like_a_stream():
    lines = Raw('{"t": "a"}\n{"t": "b"}\n', headers={"Content-Type": "application/x-ndjson"})
    assert reply_to(lines, text="[].data.t").response == "ab"


def test_each_conversation_is_opened_closed_and_keeps_its_own_cookies():
    def service(request):
        if request.path != "/sessions":
            return "Hi"
        number = len(server.requests)
        return Raw({"id": f"s/{number}", "token": "t"}, headers={"Set-Cookie": f"sid={number}=="})

    with HttpServer(service) as server:
        agent = http_agent(
            server.url + "/sessions/{{ saved.id }}/messages",
            headers={"X-Team": "a", "Authorization": "Bearer {{ saved.token }}"},
            open={"url": "/sessions", "save": {"id": "id", "token": "token"}},
            close={"url": "/sessions/{{ saved.id }}", "method": "DELETE"},
        )
        converse(agent, ["A"], ["B"])
    seen = [
        (r.method, r.path, r.headers["Cookie"], r.headers["Authorization"]) for r in server.requests
    ]
    assert seen == [
        ("POST", "/sessions", None, None),
        ("POST", "/sessions/s%2F1/messages", "sid=1==", "Bearer t"),
        ("DELETE", "/sessions/s%2F1", "sid=1==", "Bearer t"),
        ("POST", "/sessions", None, None),
        ("POST", "/sessions/s%2F4/messages", "sid=4==", "Bearer t"),
        ("DELETE", "/sessions/s%2F4", "sid=4==", "Bearer t"),
    ]
    assert {request.headers["X-Team"] for request in server.requests} == {"a"}


def test_a_secure_cookie_is_sent_back_to_a_local_service_as_a_browser_would():
    with HttpServer(Raw("Hi", headers={"Set-Cookie": "sid=1; Secure; HttpOnly"})) as server:
        talk(http_agent(server.url), "A", "B")
    assert server.requests[1].headers["Cookie"] == "sid=1"


def test_a_value_from_one_reply_goes_into_the_next_requests():
    with HttpServer({"text": "One", "thread": 7}, {"text": "Two"}) as server:
        agent = http_agent(server.url, body={"thread": "{{ saved.t }}"}, save={"t": "thread"})
        talk(agent, "A", "B", "C")
    assert [request.json["thread"] for request in server.requests] == [None, 7, 7]


def test_a_conversation_whose_id_never_came_is_not_closed_at_a_blank_address():
    with HttpServer({"text": "One"}) as server:
        close = {"url": "/sessions/{{ saved.id }}", "method": "DELETE"}
        fault = ask(http_agent(server.url, save={"id": "id"}, close=close)).fault
    assert "agent.save.id: `id` matches nothing" in fault.message
    assert [request.method for request in server.requests] == ["POST"]


def test_a_conversation_is_closed_after_a_failure_and_a_failed_close_changes_nothing():
    with HttpServer(Raw(status=500), Drop(), "Hi", Drop()) as server:
        (first,), (second,) = converse(http_agent(server.url, close={"url": "/bye"}), ["A"], ["B"])
    assert (first.fault.kind, second.response) == ("crash", "Hi")
    assert [request.path for request in server.requests] == ["/", "/bye"] * 2


@pytest.mark.slow
def test_a_conversation_that_cannot_be_opened_has_no_turns_sent():
    with HttpServer(Hang()) as server:
        first, second = talk(http_agent(server.url, open={"url": "/new"}), "A", "B", timeout=0.2)
    assert (first.fault.kind, second.skipped) == ("timeout", True)
    assert first.fault.message.startswith("cannot open the conversation: ")


@pytest.mark.parametrize(
    ("step", "kind", "sent", "sent_if_idempotent"),
    [
        (Raw("Traceback", 500), "crash", 1, 1),
        (Raw(status=404), "crash", 1, 1),
        (Raw(status=422), "crash", 1, 1),
        (Raw(status=302, headers={"Location": "/login"}), "crash", 1, 1),
        (Raw(status=401), "outage", 1, 1),
        (Raw(status=429), "outage", 2, 2),
        (Raw(status=503, headers={"Retry-After": 0}), "outage", 2, 2),
        (Raw(status=503), "outage", 1, 2),
        (Raw(status=504), "outage", 1, 2),
        (Drop(), "outage", 1, 2),
        (Stream(["Half"], then="cut"), "outage", 1, 2),
    ],
)
def test_a_request_is_sent_again_only_when_that_is_safe(step, kind, sent, sent_if_idempotent):
    for idempotent, count in ((False, sent), (True, sent_if_idempotent)):
        with HttpServer(step) as server:
            turn = ask(http_agent(server.url, idempotent=idempotent, max_retries=1))
        # A rerun after an outage is a new conversation.
        ids = [request.json["conversation"]["id"] for request in server.requests]
        assert (turn.fault.kind, ids.count(ids[0])) == (kind, count)


def test_a_message_keeps_its_id_when_it_is_sent_again():
    headers = {"Idempotency-Key": "{{ message_id }}"}
    with HttpServer("", Drop(), "Hi") as server:
        talk(http_agent(server.url, headers=headers, idempotent=True, open={"url": "/"}), "A", "B")
    opening, first, again, second = (r.headers["Idempotency-Key"] for r in server.requests)
    assert opening is None
    assert first == again != second


@pytest.mark.parametrize(
    ("changes", "value", "message"),
    [
        ({"url": "${X}"}, "localhost:8000", "agent.url: must start with http://"),
        ({"url": "${X}"}, "http://{{ input }}/chat", "placeholders only after the host"),
        ({}, "{{ prompt }}", "body: {{ prompt }}: unknown name; there are `input`"),
        ({}, "{{ conversation.idd }}", "`conversation` has `id`, `case`"),
        ({}, "{{ saved.id }}", "`saved` has no fields here"),
        ({}, "{{ input | tojson }}", "leave the filter out"),
        ({}, "{{ input }", "never closed"),
        ({"body": "${X}"}, '{"q": {{ input }}}', "body: is not JSON"),
        ({"open": {"url": "/new", "body": ["${X}"]}}, "{{ input }}", "agent.open.body: "),
        ({"reply": {"text": "${X}"}}, "a[.", "agent.reply.text: `a[.` is not JMESPath"),
    ],
)
def test_a_mistake_that_a_variable_brings_in_is_found_before_any_request(changes, value, message):
    with HttpServer("Hi") as server, pytest.raises(UsageError) as caught:
        ask(http_agent(**{"url": server.url, "body": ["${X}"], **changes}), env={"X": value})
    assert message in str(caught.value)
    assert server.requests == []


HISTORY = [{"role": "user", "content": "I am Ann"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize("body", [None, {"messages": "{{ messages[-9:] }}"}])
def test_a_cases_history_is_sent_ahead_of_its_first_message(body):
    with HttpServer("Ann") as server:
        converse(http_agent(server.url, body=body), case_of("Who am I?", history=HISTORY))
    (request,) = server.requests
    assert request.json["messages"] == [*HISTORY, {"role": "user", "content": "Who am I?"}]


@pytest.mark.parametrize("sent", ["{{ input }}", "{{ messages[-1].content }}"])
def test_a_history_that_the_request_cannot_carry_is_refused_before_any_request(sent):
    with HttpServer("Hi") as server, pytest.raises(UsageError, match=r"no \{\{ messages \}\}"):
        agent = http_agent(server.url, body={"messages": sent})
        converse(agent, ["Hello"], case_of("Who am I?", history=HISTORY))
    assert server.requests == []
