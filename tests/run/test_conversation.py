import asyncio
from pathlib import Path

import pytest

from tests.internal_builders import call, make_case
from turngate import limits
from turngate.checks.referee import RuleReferee
from turngate.errors import NoReply
from turngate.results.transcript import Reply, TokenUsage
from turngate.run.conversation import hold_conversation

THREE_TURNS = make_case("three", ("a", "1"), ("b", "2"), ("c", "3"))


class Scripted:
    """An agent and its one session. A step is a reply, an exception, or None to hang."""

    def __init__(self, *steps):
        self.steps, self.messages, self.closed = list(steps), [], False

    async def open(self, conversation):
        return self

    async def send(self, message):
        self.messages.append(message)
        step = self.steps.pop(0)
        if step is None:
            await asyncio.Event().wait()
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, Reply) else Reply(step)

    async def close(self):
        self.closed = True


def hold(case, agent, **options):
    folder = Path("/suites")
    return asyncio.run(
        hold_conversation(case, agent, referee=RuleReferee(), folder=folder, **options)
    )


def test_a_wrong_reply_does_not_end_the_conversation():
    transcript = hold(THREE_TURNS, Scripted("1", "wrong", "3"))

    assert [turn.response for turn in transcript] == ["1", "wrong", "3"]


@pytest.mark.parametrize(
    ("step", "kind"),
    [(NoReply("crash", "boom"), "crash"), (None, "timeout"), (KeyError(), "outage")],
)
def test_no_reply_keeps_earlier_turns_and_skips_later_ones(step, kind):
    agent = Scripted("1", step, "3")

    first, second, third = hold(THREE_TURNS, agent, timeout=0.05)

    assert (first.response, first.fault) == ("1", None)
    assert (second.fault.kind, second.skipped) == (kind, False)
    assert (third.fault.kind, third.skipped) == (kind, True)
    assert [message.text for message in agent.messages] == ["a", "b"]
    assert agent.closed


def test_files_go_with_their_turns_first_message_and_usage_adds_up():
    files = [{"path": "a.txt", "type": "text"}]
    case = make_case("act", {"input": "go", "action": {"tool": "send"}, "files": files}, ("b", "2"))
    usage = TokenUsage.of(10, 1)
    agent = Scripted(Reply("To whom?", usage=usage), Reply("", (call("send"),), usage=usage), "2")

    acted, _ = hold(case, agent)

    sent = [(m.turn_index, [file.path for file in m.files]) for m in agent.messages]
    assert sent == [(0, [Path("/suites/a.txt")]), (0, []), (1, [])]
    assert acted.token_usage == TokenUsage.of(20, 2)


def test_oversized_tool_data_is_dropped_with_an_error():
    huge = Reply("1", (call("read", result="x" * limits.REPLY_CHARACTERS),))

    first, second, _ = hold(THREE_TURNS, Scripted(huge, "2", "3"))

    assert first.tool_invocations == (call("read"),)
    assert "the limit is" in first.exchanges[0].errors[0]
    assert second.response == "2"
