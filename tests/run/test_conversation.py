import pytest

from tests.builders import call, fault, make_case, replay
from turngate import api, limits

THREE_TURNS = make_case("three", ("a", "1"), ("b", "2"), ("c", "3"))


def turns_of(*replies):
    return replay((THREE_TURNS, replies)).results[0].turns


def test_a_wrong_reply_does_not_end_the_conversation():
    assert [turn.response for turn in turns_of("1", "wrong", "3")] == ["1", "wrong", "3"]


@pytest.mark.parametrize("kind", ["crash", "timeout", "outage"])
def test_no_reply_keeps_earlier_turns_and_skips_later_ones(kind):
    first, second, third = turns_of("1", fault(kind, "boom", "a traceback"))

    assert (first.response, first.fault) == ("1", None)
    assert (second.fault.kind, second.fault.detail, second.skipped) == (kind, "a traceback", False)
    assert (third.fault.kind, third.fault.detail, third.skipped) == (kind, None, True)


def test_nothing_is_sent_after_a_crash(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.agent("""
    def reply(messages):
        with open("calls.log", "a") as log:
            print(messages[-1]["content"], file=log)
        return {"a": "1", "c": "3"}[messages[-1]["content"]]
    """)

    assert api.run(project.suite(THREE_TURNS)).summary.failed == 1
    assert project.calls() == ["a", "b"]


def test_files_go_with_their_turns_first_message_and_usage_adds_up(project):
    project.agent("""
    def reply(messages, conversation):
        return {
            "text": repr((conversation["turn_index"], [f["path"] for f in conversation["files"]])),
            "tool_calls": [{"name": "send"}] * (len(messages) > 1),
            "usage": {"prompt_tokens": 10, "completion_tokens": 1},
        }
    """)
    path = str(project.write("a.txt", "An attachment."))
    case = make_case(
        "act", {"input": "go", "action": {"tool": "send"}, "files": ["a.txt"]}, ("b", "2")
    )

    acted, later = api.run(project.suite(case)).results[0].turns

    sent = [*(exchange.response for exchange in acted.exchanges), later.response]
    assert sent == [repr(each) for each in [(0, [path]), (0, []), (1, [])]]
    assert (acted.token_usage.prompt_tokens, acted.token_usage.total_tokens) == (20, 22)


def test_oversized_tool_data_is_dropped_with_an_error():
    first, second, _ = turns_of(("1", call("read", result="x" * limits.REPLY_CHARACTERS)), "2", "3")

    assert [(made.name, made.result) for made in first.tool_invocations] == [("read", None)]
    assert "the limit is" in first.errors[0]
    assert second.response == "2"
