"""What an agent's model traffic adds to its reply."""

import json

import pytest

from tests.fakes.model_server import Say, chat_completion
from tests.observe.test_hooks import joined
from turngate.errors import NoReply
from turngate.llm.traffic import read_request, read_response
from turngate.observe.merge import merge
from turngate.observe.traffic_events import TrafficEvents
from turngate.results.transcript import Reply, ToolInvocation

A1 = {"order": "A1"}
USER = {"role": "user", "content": "Hi"}
TOO_LONG = "The prompt is too long: it exceeds the maximum context length."
ANSWER = "Your order has shipped, and will arrive on Monday"


class Chat:
    """Notes requests as a tool loop sends them."""

    def __init__(self):
        self.messages, self.observed, self.events = [USER], [], TrafficEvents()

    def ask(self, say, system="You sell.", tools=("refund",), aside=False, **settings):
        """`say` may be an HTTP status. A request `aside` has a history of its own."""
        offered = [{"type": "function", "function": {"name": name}} for name in tools]
        messages = [{"role": "system", "content": system}, *([USER] if aside else self.messages)]
        body = {"model": "gpt-4o", "messages": messages, "tools": offered, **settings}
        request = read_request("https://api.openai.com/v1/chat/completions", body)
        status, answer = say, {"error": {"message": TOO_LONG if say == 400 else "It is down."}}
        if not isinstance(say, int):
            status, answer = 200, chat_completion(Say(say) if isinstance(say, str) else say)
            self.messages += [] if aside else [answer["choices"][0]["message"]]
        response = read_response(request, status, "application/json", json.dumps(answer).encode())
        self.observed.append((request, response))
        return self

    def call(self, name="refund", args=A1, **options):
        return self.ask(Say(calls=[(name, args)]), **options)

    def result(self, content="ok"):
        for call in self.messages[-1]["tool_calls"]:
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return self

    def reply(self, text="Done.", *calls, **fields):
        observed, self.observed = self.observed, []
        return merge(Reply(text, tool_invocations=calls, **fields), self.events.of(observed))


def made(reply):
    return [(call.name, call.args, call.result) for call in reply.tool_invocations]


def test_an_agent_that_returns_only_text_has_its_calls_results_and_tokens():
    chat = Chat().call().result().ask("Done.")
    reply = chat.reply()
    assert (made(reply), reply.usage.total_tokens) == ([("refund", A1, "ok")], 30)
    chat.messages.append(USER)
    assert made(chat.ask("Bye.").reply("Bye.")) == []


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({"name": "refund"}, ("refund", A1, "ok")),
        ({"name": "refund", "args": A1, "result": 1}, ("refund", A1, 1)),
        ({"name": "refund", "args": {"order": "***"}}, ("refund", {"order": "***"}, "ok")),
        ({"name": "shop.refund", "args": A1}, ("shop.refund", A1, "ok")),
    ],
)
def test_a_call_that_was_reported_counts_once_and_as_reported(own, expected):
    assert made(Chat().call().result().ask("Done.").reply("Done.", ToolInvocation(**own))) == [
        expected
    ]


def test_the_cost_is_unknown_if_a_response_gave_no_tokens():
    usage = Chat().call().result().ask(Say("Done.", usage=None)).reply().usage
    assert (usage.total_tokens, usage.cost, usage.requests) == (15, None, ())


def test_a_call_that_the_agent_left_out_is_added():
    chat = Chat().call().result().call(args={"order": "B2"}).result().ask("Done.")
    reply = chat.reply("Done.", ToolInvocation(name="refund", args={"order": "B2"}))
    assert [call.args["order"] for call in reply.tool_invocations] == ["A1", "B2"]


def test_an_id_that_is_used_again_does_not_take_the_earlier_result():
    chat = Chat()
    for result in ("first", "second"):
        chat.call()
        request, _ = chat.observed[-1]
        chat.messages[-1]["tool_calls"][0]["id"] = "call_0"
        body = {"choices": [{"message": chat.messages[-1], "finish_reason": "tool_calls"}]}
        response = read_response(request, 200, "application/json", json.dumps(body).encode())
        chat.observed[-1] = request, response
        chat.result(result)
    assert [result for *_, result in made(chat.ask("Done.").reply())] == ["first", "second"]


@pytest.mark.parametrize("result", ["ok", "The user declined.", '{"rejected_items": []}', "No."])
def test_a_held_calls_result_does_not_show_whether_it_ran(result):
    chat = Chat().call()
    assert made(chat.reply("Shall I?")) == []
    reply = chat.result(result).ask("Done.").reply()
    assert (made(reply), [call.result for call in reply.unconfirmed_calls]) == ([], [result])


def test_a_result_whose_call_came_from_a_cache_leaves_that_call_unconfirmed():
    chat = Chat().call().result()
    chat.observed.clear()
    assert [call.name for call in chat.ask("Done.").reply().unconfirmed_calls] == ["refund"]


def test_another_source_confirms_a_held_call():
    chat = Chat().call()
    chat.reply("Shall I?")
    reply = chat.result().ask("Done.").reply("Done.", ToolInvocation(name="refund"))
    assert (made(reply), reply.unconfirmed_calls) == ([("refund", A1, "ok")], ())


@pytest.mark.parametrize(
    ("ran", "unconfirmed"), [(None, ["refund"]), (False, []), ("unseen", ["refund"])]
)
def test_hooks_settle_only_the_calls_that_their_framework_would_run(ran, unconfirmed):
    asked = [] if ran == "unseen" else [{"id": "1", "name": "refund", "args": A1, "ran": ran}]
    hooked, _ = joined("Done.", only_requested=asked)
    chat = Chat().call()
    reply = merge(hooked, chat.events.of(chat.observed))
    assert (made(reply), [call.name for call in reply.unconfirmed_calls]) == ([], unconfirmed)


@pytest.mark.parametrize(
    ("text", "choice", "tools", "inner"),
    [
        ('{"order": "A1"}', None, ["refund"], True),
        ("A1", None, ["refund"], True),
        ("Order A1 done.", None, ["refund"], False),
        ("I have refunded A1.", None, ["refund"], False),
        ("Done.", {"type": "function", "function": {"name": "refund"}}, ["refund", "find"], True),
        ("Done.", "required", ["refund"], True),
        ("Done.", "required", ["refund", "find"], False),
        ("Done.", "auto", ["refund"], False),
    ],
)
def test_a_call_is_a_structured_answer_if_forced_or_if_it_is_the_reply(text, choice, tools, inner):
    reply = Chat().call(tools=tools, tool_choice=choice).reply(text)
    assert [call.inner for call in reply.unconfirmed_calls] == [inner]


def test_a_structured_answer_is_no_call_in_its_turn_or_the_next_and_its_draft_is_inner():
    chat = Chat().call("Invoice").result("1 validation error for Invoice").call("Invoice")
    assert [call.inner for call in chat.reply("{}").tool_invocations] == [True]
    chat.result("Final result processed.").messages.append(USER)
    assert made(chat.ask("Bye.").reply("Bye.")) == []


@pytest.mark.parametrize(("then", "inner"), [("You bill.", True), ("You sell.2", False)])
def test_a_handoff_is_inner_and_a_tool_that_is_only_named_like_one_is_not(then, inner):
    reply = Chat().call("transfer_to_account").result().ask("Done.", system=then).reply()
    assert [call.inner for call in reply.tool_invocations] == [inner]


def cut(text):
    return Say(text, finish="length")


@pytest.mark.parametrize(
    ("responses", "text", "stop"),
    [
        ([cut(ANSWER)], ANSWER, "truncated"),
        ([cut(f"**{ANSWER}**"), "Safe."], f"Hello! {ANSWER}\nYours, the shop", "truncated"),
        ([cut("")], "I have no answer.", "truncated"),
        (
            [cut(ANSWER), " at the latest, unless it snows."],
            f"{ANSWER} at the latest, unless it snows.",
            None,
        ),
        ([cut(ANSWER[:30]), ANSWER], ANSWER, None),
        ([ANSWER, cut("Monday")], ANSWER, None),
        ([cut("billing")], "I will pass you on to billing", None),
    ],
)
def test_only_a_cut_in_the_replys_own_text_fails_it(responses, text, stop):
    chat = Chat()
    for response in responses:
        chat.ask(response)
    assert chat.reply(text).stop_reason == stop


def test_a_short_last_piece_of_a_continued_reply_makes_it_whole():
    assert Chat().ask(cut(ANSWER)).ask(" at ten.").reply(f"{ANSWER} at ten.").stop_reason is None


ASIDE = {"tools": (), "aside": True}


@pytest.mark.parametrize(
    ("chat", "text"),
    [
        (Chat().ask(503).ask(503), "Sorry."),
        (Chat().ask(Say(ANSWER, [("refund", A1)])).result().ask(429), f"{ANSWER}. Sorry."),
        (Chat().ask(503).ask("Safe.", **ASIDE), "Sorry."),
        (Chat().call().ask(503, **ASIDE).result("failed").ask("Sorry."), "Sorry."),
    ],
    ids=["alone", "after an interim message", "beside a guardrail", "in a sub-agent"],
)
def test_an_outage_that_the_agent_caught_is_an_outage(chat, text):
    with pytest.raises(NoReply, match="It is down") as raised:
        chat.reply(text)
    assert raised.value.kind == "outage"


@pytest.mark.parametrize(
    "chat",
    [Chat().ask(503).ask("Done."), Chat().ask("Done.").ask(503, **ASIDE), Chat().ask(400)],
    ids=["retried", "after the reply", "the agent's own fault"],
)
def test_other_failed_requests_leave_the_reply_to_be_graded(chat):
    assert chat.reply().text == "Done."


@pytest.mark.parametrize(("tools", "doubt"), [(("refund",), None), ((), "unread steps")])
def test_traffic_accounts_for_unreported_calls_only_if_it_offers_the_tools(tools, doubt):
    reply = Chat().ask("Done.", tools=tools).reply(calls_unreported="unread steps")
    assert reply.calls_unreported == doubt
