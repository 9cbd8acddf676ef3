"""How a reply's own calls and tokens are joined with those that a framework's hooks saw."""

import pytest

from turngate.agents.history import ChatHistory
from turngate.agents.protocol import Conversation, UserMessage


def seen(identifier, name, agent="front", error=None, **args):
    result = None if error else "ok"
    call = {"id": identifier, "name": name, "args": args, "agent": agent}
    return {**call, "result": result, "error": error}


def joined(value, calls=(), **fields):
    history = ChatHistory(Conversation("id", "case", 0))
    history.request(UserMessage("Hi", 0, 0))
    watched = {"usage": [], "said": [], "new_ids": [], "failure": None, "in_doubt": False}
    reply = history.reply(value, {**watched, "calls": calls, "only_requested": [], **fields})
    return reply, history.request(UserMessage("Hi", 1, 0))["messages"]


TEAM = [seen("1", "ask"), seen("1", "look", "aide", n=1), seen("2", "look", n=2)]
ALL = [("front", "ask"), ("aide", "look"), ("front", "look")]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ([], ALL),
        (["ask", "look"], ALL),
        ([{"id": "1", "name": "ask"}, {"id": "2", "name": "look", "args": {"n": 2}}], ALL),
        (["first", "ask", "then"], [(None, "first"), ALL[0], (None, "then"), *ALL[1:]]),
        ([{"id": "9", "name": "look", "args": {"n": 2}}], ALL),
        ([{"id": "9", "name": "look", "args": {"n": 9}}], [(None, "look"), *ALL]),
        ([{"name": "look", "args": {"n": 2}, "agent": "mine"}], [*ALL[:2], ("mine", "look")]),
    ],
)
def test_each_call_counts_once_and_the_history_has_only_the_agents_own(own, expected):
    reply, messages = joined({"text": "Done.", "tool_calls": own}, TEAM)
    assert [(call.agent, call.name) for call in reply.tool_invocations] == expected
    assert sum(message["role"] == "tool" for message in messages) == len(own)


def test_a_refusal_that_only_the_hooks_saw_is_the_calls_error():
    own = {"id": "1", "name": "refund", "result": "Not today."}
    reply, _ = joined({"text": "No.", "tool_calls": [own]}, [seen("1", "refund", error="refused")])
    assert [(call.result, call.error) for call in reply.tool_invocations] == [
        ("Not today.", "refused")
    ]


@pytest.mark.parametrize(("own", "expected"), [(10, 30), (50, 50)])
def test_the_larger_count_of_tokens_stands(own, expected):
    requests = [{"input_tokens": 10}, {"input_tokens": 20}]
    reply, _ = joined({"text": "Done.", "usage": {"input_tokens": own}}, usage=requests)
    assert reply.usage.total_tokens == expected


@pytest.mark.parametrize(("text", "agent"), [("Done.", "writer"), ("Edited.", "checker")])
def test_the_replys_agent_is_its_author_or_else_the_last_to_speak(text, agent):
    reply, _ = joined(text, said=[["writer", "Done."], ["checker", "Fine."]])
    assert reply.agent == agent


def test_calls_of_an_earlier_conversations_task_count_only_if_the_reply_shows_them_to_be_its_own():
    unsure, _ = joined("Done.", TEAM, in_doubt=True)
    sure, _ = joined({"text": "Done.", "tool_calls": TEAM[:1]}, TEAM, in_doubt=True)
    assert (unsure.tool_invocations, bool(unsure.calls_unknown)) == ((), True)
    assert (len(sure.tool_invocations), sure.calls_unknown) == (3, None)
