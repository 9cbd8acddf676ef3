"""What a Python agent is given."""

import json

import pytest

from tests.agents.running import case_of, responses, said
from tests.processes.harness import AGENT, converse, talk, write

ECHO = """
    import json

    def reply(messages, conversation):
        return json.dumps(conversation)
"""


def test_history_holds_earlier_calls_and_results_in_openai_form(tmp_path):
    source = """
        import json

        def reply(messages):
            if len(messages) > 1:
                return json.dumps(messages)
            return {"text": "It is 2.", "tool_calls": [
                {"name": "subtract", "args": {"a": 3, "b": 1}, "result": 2},
                {"name": "save", "error": "read-only"},
            ]}
    """
    history = json.loads(responses(talk(tmp_path, source, "3 - 1?", "Thanks"))[1])

    def call(number, name, arguments):
        function = {"name": name, "arguments": arguments}
        return {"id": f"call_{number}", "type": "function", "function": function}

    calls = [call(1, "subtract", '{"a": 3, "b": 1}'), call(2, "save", "{}")]
    assert history == [
        {"role": "user", "content": "3 - 1?"},
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "call_1", "content": "2"},
        {"role": "tool", "tool_call_id": "call_2", "content": "Error: read-only"},
        {"role": "assistant", "content": "It is 2."},
        {"role": "user", "content": "Thanks"},
    ]


def test_returned_messages_come_back_as_the_agent_wrote_them(tmp_path):
    function = {"name": "add", "arguments": '{"a": 1}'}
    call = {"id": "Ab3dE6gH9", "type": "function", "function": function}
    returned = [
        {"role": "assistant", "content": "Let me see.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "Ab3dE6gH9", "content": "2"},
        {"role": "assistant", "content": "It is 2."},
    ]
    source = f"""
        import json

        def reply(messages):
            return json.dumps(messages[1:-1]) if len(messages) > 1 else {returned!r}
    """
    assert json.loads(responses(talk(tmp_path, source, "a", "b"))[1]) == returned


def test_files_and_passages_go_with_their_own_turn_only(tmp_path):
    write(tmp_path, "agent.py", ECHO)
    write(tmp_path, "q3.pdf", "%PDF-1.7")
    files = [{"path": "q3.pdf", "type": "pdf"}]
    first_turn = {"input": "Read this", "files": files, "retrieval_context": ["passage"]}
    case = case_of(first_turn, "And?", name="report", user_context={"plan": "pro"})

    first, second = map(json.loads, responses(converse(tmp_path, case)[0]))

    assert first == {
        "id": second["id"],
        "case": "report",
        "trial": 0,
        "turn_index": 0,
        "files": [{"type": "pdf", "path": str(tmp_path / "q3.pdf"), "url": None}],
        "retrieval_context": ["passage"],
        "user_context": {"plan": "pro"},
        "state": {},
    }
    assert second == {**first, "turn_index": 1, "files": [], "retrieval_context": []}


@pytest.mark.parametrize(
    "update", ['conversation["state"]["seen"] = seen', 'conversation["state"] = {"seen": seen}']
)
def test_state_lasts_for_one_conversation_though_the_process_is_reused(tmp_path, update):
    source = f"""
        import os

        def reply(messages, conversation):
            seen = conversation["state"].get("seen", ()) + (object(),)
            {update}
            return f"{{len(seen)}} {{os.getpid()}}"
    """
    write(tmp_path, "agent.py", source)

    first, second = map(responses, converse(tmp_path, ["a", "b"], ["c"]))

    counts, pids = zip(*(text.split() for text in first + second), strict=True)
    assert counts == ("1", "2", "1")
    assert len(set(pids)) == 1


def test_an_agent_that_changes_its_messages_does_not_change_the_history(tmp_path):
    source = """
        def reply(messages):
            messages.insert(0, {"role": "system", "content": "Be brief."})
            return str(len(messages))
    """
    assert responses(talk(tmp_path, source, "a", "b")) == ["2", "4"]


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("def reply(history, context): return context['case']", "case-0"),
        ("def reply(messages, context=None): return context['case']", "case-0"),
        ("def reply(messages, *, conversation): return conversation['case']", "case-0"),
        ("def reply(messages, model='small'): return model", "small"),
        ("def reply(*args): return str(len(args))", "2"),
        ("class A:\n  async def __call__(self, messages): return 'object'\nreply = A()", "object"),
        (
            "import functools\n"
            "def inner(messages): return 'wrapped'\n"
            "reply = functools.wraps(inner)(lambda *args, **keywords: inner(*args, **keywords))",
            "wrapped",
        ),
        (
            "import functools\n"
            "def inner(messages, client): return client\n"
            "reply = functools.wraps(inner)(lambda messages: inner(messages, 'supplied'))",
            "supplied",
        ),
    ],
)
def test_the_second_parameter_is_optional(tmp_path, definition, expected):
    assert responses(talk(tmp_path, definition)) == [expected]


def test_an_async_agent_keeps_one_event_loop(tmp_path):
    source = """
        import asyncio

        loops = []

        async def reply(messages):
            loops.append(asyncio.get_running_loop())
            await asyncio.sleep(0)
            return str(len(set(loops)))
    """
    write(tmp_path, "agent.py", source)
    assert list(map(responses, converse(tmp_path, ["a", "b"], ["c"]))) == [["1", "1"], ["1"]]


def test_a_blocking_agent_may_run_an_event_loop_of_its_own(tmp_path):
    source = """
        import asyncio

        def reply(messages):
            return asyncio.run(asyncio.sleep(0, "done"))
    """
    assert responses(talk(tmp_path, source, "a", "b")) == ["done", "done"]


def test_it_gets_the_runs_environment_and_its_own_and_no_arguments(tmp_path):
    source = """
        import argparse, os

        argparse.ArgumentParser().parse_args()

        def reply(messages):
            return " ".join([os.environ["FROM_RUN"], os.environ["FROM_SUITE"], os.getcwd()])
    """
    (tmp_path / "work").mkdir()
    agent = {**AGENT, "env": {"FROM_SUITE": "b"}}
    options = {"agent": agent, "env": {"FROM_RUN": "a"}, "cwd": tmp_path / "work"}
    assert responses(talk(tmp_path, source, **options)) == [f"a b {tmp_path.resolve() / 'work'}"]


def test_a_given_history_comes_first_and_is_not_taken_for_the_reply(tmp_path):
    source = """
        def reply(messages):
            return [*messages, {"role": "assistant", "content": repr(messages)}]
    """
    history = [
        {"role": role, "content": text}
        for role, text in [("assistant", "Welcome."), ("user", "Hi"), ("assistant", "Hello.")]
    ]
    write(tmp_path, "agent.py", source)
    ((turn,),) = converse(tmp_path, case_of("Hi", history=history))
    assert said(turn) == [repr([*history, {"role": "user", "content": "Hi"}])]


def test_a_message_that_tripped_a_guardrail_is_left_out_of_the_history(tmp_path):
    source = """
        def reply(messages):
            if "secret" in repr(messages):
                return {"stop_reason": "guardrail", "agent": "gate"}
            return {"text": "Ok.", "agent": "desk", "tool_calls": [{"name": "f", "agent": "aide"}]}
    """
    stopped, following = talk(tmp_path, source, "secret", "Hi")
    assert (stopped.passed, stopped.exchanges[0].agent) == (False, "gate")
    assert (following.exchanges[0].agent, following.tool_invocations[0].agent) == ("desk", "aide")


@pytest.mark.parametrize("file", ["agents.py", "agents/__init__.py", "agents/unused.py"])
def test_a_module_of_the_users_may_be_named_like_a_framework(tmp_path, file):
    write(tmp_path, file, "def run(): pass")
    (turn,) = talk(tmp_path, "import agents\ndef reply(messages): return agents.__name__")
    assert said(turn) == ["agents"]
