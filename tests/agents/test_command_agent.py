"""The `command` agent, with small Python programs standing for any language."""

import json
import shlex
import sys
import textwrap

import pytest

from tests.agents.running import calls, responses
from tests.processes.harness import converse, wait_until_gone, write
from turngate.api import UsageError

LOOP = """
import json, os, sys, time

def send(**fields):
    print(json.dumps(fields), flush=True)

for line in sys.stdin:
    request = json.loads(line)
    said = request["messages"][-1]["content"]
"""


def command(words, **fields):
    return {"type": "command", "command": words, **fields}


def serve(folder, body, *cases, **options):
    """Runs the cases with a program that runs `body` for each request."""
    write(folder, "my agent.py", LOOP + textwrap.indent(textwrap.dedent(body), "    "))
    settings = command(f"{shlex.quote(sys.executable)} -S 'my agent.py'", env={"OWN": "setting"})
    return converse(folder, *(cases or [["hello"]]), agent=settings, **options)


def test_a_request_holds_the_history_and_the_state_that_the_program_returned(tmp_path):
    body = "send(request_id=request['request_id'], text=line, state={'last': said})"
    (first, second), (other,) = (
        map(json.loads, responses(turns)) for turns in serve(tmp_path, body, ["a", "b"], ["c"])
    )

    assert [message["role"] for message in second["messages"]] == ["user", "assistant", "user"]
    states = [request["conversation"]["state"] for request in (first, second, other)]
    assert states == [{}, {"last": "a"}, {}]
    assert second["conversation"]["turn_index"] == 1


def test_it_runs_in_the_suites_folder_with_its_own_variables(tmp_path):
    body = "send(text=os.environ['OWN'] + ' ' + os.path.basename(os.getcwd()))"
    (transcript,) = serve(tmp_path / "suite", body, cwd=tmp_path)
    assert responses(transcript) == ["setting suite"]


def test_tool_calls_and_messages_are_read_as_from_a_python_agent(tmp_path):
    body = """
        call = {"id": "1", "function": {"name": "add", "arguments": '{"a": 1}'}}
        send(messages=[
            *request["messages"],
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "2"},
        ])
    """
    (transcript,) = serve(tmp_path, body, ["a", "b"])
    assert list(map(calls, transcript)) == [[("add", {"a": 1}, "2")]] * 2


def test_other_lines_on_standard_output_are_not_replies(tmp_path, capfd):
    body = r"""
        print("::error::a plain line\n{broken\n[1, 2]\n" + line)
        send(level=30, text="a structured log", request_id=request["request_id"])
        send(msg="another")
        sys.stdout.buffer.write(b'\xef\xbb\xbf{"text": "caf\xc3\xa9 \xff"}\r\n')
        sys.stdout.flush()
    """
    assert responses(serve(tmp_path, body, ["a", "b"])[0]) == ["café \ufffd"] * 2
    assert capfd.readouterr() == ("", "")


def test_a_program_may_answer_one_request_and_exit(tmp_path):
    body = "sys.stdout.write(json.dumps({'text': said})); break"
    transcripts = serve(tmp_path, body, ["a", "b"], ["c"])
    assert list(map(responses, transcripts)) == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("send(error='no such order')", "crash", "no such order"),
        ("send(error={'message': 'bad', 'status_code': 400})", "crash", "bad"),
        ("send(error={'message': 'slow down', 'status_code': 429})", "outage", "slow down"),
        ("send(error={'message': 'no key', 'outage': True})", "outage", "no key"),
        ("sys.exit(3)", "crash", "the program exited with code 3, with no reply"),
        ("sys.exit(0)", "crash", "the program exited with code 0, with no reply"),
    ],
)
def test_a_fault_costs_that_conversation_only(tmp_path, statement, kind, message):
    body = f"""
        print("working on", said, file=sys.stderr)
        {statement} if said == "fail" else send(text="fine")
    """
    (_, failed), other = serve(tmp_path, body, ["a", "fail"], ["b"])

    assert (failed.fault.kind, failed.fault.message) == (kind, message)
    assert "working on fail" in failed.fault.detail
    assert responses(other) == ["fine"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("send(request_id=request['request_id'], txt='a')", 'did you mean "text"?'),
        ("send(request_id=99, text='a')", "answered request 99 during request 1"),
        ("""os.write(1, b'{"text": "a"}\\n{"text": "b"}\\n')""", "more than one reply"),
    ],
)
def test_a_reply_that_could_be_taken_for_another_is_a_crash(tmp_path, body, cause):
    (transcript,) = serve(tmp_path, body, ["a", "b"])
    assert transcript[-1].fault.kind == "crash"
    assert cause in transcript[-1].fault.message


def test_a_program_that_dies_at_once_is_quoted(tmp_path):
    settings = command(("sh", "-c", "echo cannot find module >&2; exit 1"))
    for (turn,) in converse(tmp_path, ["a"], ["b"], agent=settings):
        assert (turn.fault.kind, turn.fault.detail) == ("crash", "Last output:\ncannot find module")


@pytest.mark.slow
def test_a_silent_program_is_killed_at_the_timeout(tmp_path):
    settings = command(("sh", "-c", "echo $$; sleep 600"))
    ((turn,),) = converse(tmp_path, ["a"], agent=settings, timeout=0.3)
    assert turn.fault.kind == "timeout"
    wait_until_gone([int(turn.fault.detail.split()[-1])])


@pytest.mark.slow
@pytest.mark.parametrize("huge", ["'x' * 70_000_000", "None"], ids=["long", "deep"])
def test_an_oversized_reply_fails_its_own_turn_only(tmp_path, huge):
    body = f"""
        text = {huge}
        value = f'"{{text}}"' if text else "[" * 100_000 + "]" * 100_000
        print('{{"text": ' + value + '}}', flush=True) if said == "a" else send(text="fine")
    """
    ((first, second),) = serve(tmp_path, body, ["a", "b"])
    assert first.exchanges[0].errors == ("the reply is too large to read",)
    assert second.response == "fine"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("./absent --flag", r'cannot run "\./absent" in .*: No such file'),
        ("cd app && node agent.js", '"&&" needs a shell'),
        ("node 'agent.js", "no closing quotation"),
        ("", "the command is empty"),
    ],
)
def test_a_command_that_cannot_run_is_a_usage_error(tmp_path, words, cause):
    with pytest.raises(UsageError, match=f"agent.command: {cause}"):
        converse(tmp_path, ["a"], agent=command("${WORDS}"), env={"WORDS": words})
