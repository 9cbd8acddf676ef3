"""What a Python agent may return."""

import pytest

from tests.agents.running import calls, case_of, responses, tokens
from tests.processes.harness import converse, evaluate_each, talk, write

PREAMBLE = """
    import dataclasses, datetime, decimal, enum, itertools, pathlib

    def says(text=None, *calls):
        calls = [{"id": i, "function": {"name": n, "arguments": a}} for i, n, a in calls]
        return {"role": "assistant", "content": text, "tool_calls": calls}

    def result(call_id, content):
        return {"role": "tool", "tool_call_id": call_id, "content": content}

    def giving(value):
        return {"text": "", "tool_calls": [{"name": "f", "result": value}]}

    async def stream(*pieces):
        for piece in pieces:
            yield piece

    @dataclasses.dataclass
    class Answer:
        text: str

    class Colour(enum.Enum):
        RED = "red"

    class Unprintable:
        def __repr__(self): raise ValueError

    cycle = []
    cycle.append(cycle)

    def nested(depth, width=1):
        value = []
        for _ in range(depth):
            value = [value] * width
        return value
"""

ADD = ("add", {"a": 1}, "2")
MALFORMED = "[says(None, ('1', 'add', '{\"a\": '))]"
REPLIES = {
    "'plain'": ("plain", ()),
    "''": ("", ()),
    "{}": ("", ()),
    "{'text': 'a', 'latency': 3, 'tool_calls': None}": ("a", ()),
    "{'tool_calls': [{'name': 'add', 'args': {'a': 1}, 'result': '2'}]}": ("", (ADD,)),
    "{'tool_calls': [{'name': 'add', 'arguments': '{\"a\": 1}', 'result': '2'}]}": ("", (ADD,)),
    "Answer('a dataclass')": ("a dataclass", ()),
    "says('one message')": ("one message", ()),
    "{'choices': [{'message': says('a completion')}]}": ("a completion", ()),
    "[says('Wait.', ('1', 'add', '{\"a\": 1}')), result('1', '2'), says('2')]": ("2", (ADD,)),
    "[says([{'type': 'text', 'text': 'in '}, {'type': 'text', 'text': 'parts'}])]": (
        "in parts",
        (),
    ),
    "[{'role': 'assistant', 'content': None, 'refusal': 'No.'}]": ("No.", ()),
    MALFORMED: ("", (("add", {}, None),)),
    # Anthropic's blocks, and the items of the Responses API.
    "[says([{'type': 'tool_use', 'id': 't', 'name': 'add', 'input': {'a': 1}}]),"
    " {'role': 'user', 'content': [{'type': 'tool_result', 'tool_use_id': 't', 'content': '2'}]},"
    " says('2')]": ("2", (ADD,)),
    "[{'type': 'reasoning'},"
    " {'type': 'function_call', 'call_id': 'c', 'name': 'add', 'arguments': '{\"a\": 1}'},"
    " {'type': 'function_call_output', 'call_id': 'c', 'output': '2'},"
    " says([{'type': 'output_text', 'text': '2'}])]": ("2", (ADD,)),
    "iter(['gene', None, 'rated'])": ("generated", ()),
    "stream('async', ' too')": ("async too", ()),
    "stream('a', {'tool_calls': [{'name': 'add', 'args': {'a': 1}, 'result': '2'}]}, 'b')": (
        "b",
        (ADD,),
    ),
    "stream(says(None, ('1', 'add', {'a': 1})), result('1', '2'), says('2'))": ("2", (ADD,)),
    r"'NUL \0, half \ud800, \u2028 and \x1b[31m'": ("NUL \0, half \ufffd, \u2028 and \x1b[31m", ()),
}
MISTAKES = {
    "None": "it is None",
    "42": "of type int",
    "[]": "no assistant message",
    "messages": "no assistant message",
    "['a']": "message 1 is a string",
    "[{'content': 'a'}]": 'message 1 has no "role"',
    "[{'role': 'asistant', 'content': 'a'}]": 'unknown role "asistant"',
    "{'txt': 'a'}": 'unknown key "txt"; did you mean "text"?',
    "{'response': 'a', 'tool_calls': []}": 'unknown key "response"; did you mean "text"?',
    "{'verdict': 'a'}": 'unknown key "verdict", and no "text"',
    "{'text': 'a', 'tool_call': []}": 'did you mean "tool_calls"?',
    "{'text': 'a', 'toolCalls': []}": 'did you mean "tool_calls"?',
    "{'text': 'a', 'tools': []}": 'did you mean "tool_calls"?',
    "{'tool_calls': [{'name': 'f', 'eror': 'x'}]}": 'in a tool call; did you mean "error"?',
    "{'tool_calls': [{'args': {}}]}": 'a tool call has no "name"',
    "{'tool_calls': {'name': 'f'}}": '"tool_calls" must be a list, not a dict',
    "{'text': None, 'verdict': 'a'}": 'unknown key "verdict"',
    "{'text': '', 'error': 'no such order'}": "no such order",
    "{'text': ['a']}": '"text" must be a string, not a list',
    "{'text': 'a', 'asks': 'no'}": '"asks" must be true, false or null',
    "{'text': 'a', 'usage': {'prompt_tokens': -1}}": "token counts",
    "stream('a', {'txt': 'b'})": 'unknown key "txt"',
}
VALUES = {
    "float('nan')": "NaN",
    "float('-inf')": "-Infinity",
    "10 ** 5000": "<integer of 16610 bits>",
    "cycle": ["<cycle>"],
    "[[1]] * 2": [[1], [1]],
    "{1: 'a', (2, 3): 'b'}": {"1": "a", "(2, 3)": "b"},
    "{'b', 'a', 'c'}": ["a", "b", "c"],
    r"b'bytes\xff'": "bytes\ufffd",
    "datetime.date(2025, 1, 2)": "2025-01-02",
    "decimal.Decimal('1.50')": 1.5,
    "Colour.RED": "red",
    "Answer('a')": {"text": "a"},
    "pathlib.PurePosixPath('a/b')": "a/b",
    "object()": "<object>",
    "Unprintable()": "<Unprintable>",
}
EVERY_KEY = (
    "{'text': 'a', 'asks': True, 'usage': {'prompt_tokens': 3, 'completion_tokens': 4},"
    " 'document': {'title': 'T'}, 'retrieval_context': ['p'], 'stop_reason': 'length'}"
)
REUSED_IDS = (
    "[says(None, ('x', 'lost', '')), says(None, ('x', 'first', ''), ('x', 'second', '')),"
    " result('x', 'one'), result('x', 'two'), says(None, ('x', 'third', '')), result('x', 'three')]"
)
DEEP = "giving(nested(100_000))"


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    values = [f"giving({expression})" for expression in VALUES]
    expressions = [*REPLIES, *MISTAKES, *values, EVERY_KEY, REUSED_IDS, DEEP]
    return evaluate_each(tmp_path_factory.mktemp("values"), PREAMBLE, expressions)


@pytest.mark.parametrize("expression", REPLIES)
def test_text_and_calls_are_read_from_each_form(turns, expression):
    assert (turns[expression].response, tuple(calls(turns[expression]))) == REPLIES[expression]


@pytest.mark.parametrize("expression", MISTAKES)
def test_a_value_that_is_no_reply_is_a_crash_that_says_why(turns, expression):
    assert turns[expression].fault.kind == "crash"
    assert MISTAKES[expression] in turns[expression].fault.message


@pytest.mark.parametrize("expression", VALUES)
def test_values_that_are_not_json_cross_as_data(turns, expression):
    assert turns[f"giving({expression})"].tool_invocations[0].result == VALUES[expression]


def test_arguments_that_are_no_json_object_are_kept_as_written(turns):
    assert turns[MALFORMED].tool_invocations[0].malformed_args == '{"a": '


def test_endless_nesting_is_cut(turns):
    assert "nested" in str(calls(turns[DEEP]))


def test_every_key_of_a_dict_is_recorded(turns):
    (exchange,) = turns[EVERY_KEY].exchanges
    assert (exchange.asks, exchange.document) == (True, {"title": "T"})
    assert (exchange.retrieval_context, exchange.stop_reason) == (("p",), "truncated")
    assert tokens(turns[EVERY_KEY]) == (3, 4)


def test_a_result_goes_to_the_latest_open_call_with_its_id(turns):
    assert [(call.name, call.result) for call in turns[REUSED_IDS].tool_invocations] == [
        ("lost", None),
        ("first", "one"),
        ("second", "two"),
        ("third", "three"),
    ]


HISTORIES = [
    "new",
    "messages + new",
    "[system] + messages + new",
    "messages[-1:] + new",
    "messages[-3:] + new",
    "messages[:-1] + [reworded] + new",
    "[reworded] + new",
    "[greeting] + messages[:-1] + [reworded] + new",
    "messages + new[:2] + [critique] + new[2:]",
    "new[:2] + [critique] + new[2:]",
    "kept([reworded, *new[:2], critique, *new[2:]])",
    "kept(new)",
    "{'messages': messages + new}",
]


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    source = """
        def reply(messages, conversation):
            def kept(more):
                conversation["state"].setdefault("all", []).extend(more)
                return conversation["state"]["all"]

            name = f"tool_{conversation['turn_index']}"
            call = {"id": "same", "function": {"name": name, "arguments": "{}"}}
            new = [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": "same", "content": name},
                {"role": "assistant", "content": "Done."},
            ]
            system = {"role": "system", "content": "Be brief."}
            greeting = {"role": "assistant", "content": "Hello!"}
            reworded = {"role": "user", "content": "With context: yes"}
            critique = {"role": "user", "content": "Check it again."}
            return eval(conversation["case"])
    """
    folder = write(tmp_path_factory.mktemp("histories"), "agent.py", source).parent
    cases = [case_of("yes", "yes", "yes", name=returned) for returned in HISTORIES]
    return dict(zip(HISTORIES, converse(folder, *cases), strict=True))


@pytest.mark.parametrize("returned", HISTORIES)
def test_only_this_turns_calls_count_however_much_history_is_returned(histories, returned):
    assert responses(histories[returned]) == ["Done."] * 3
    expected = [[(f"tool_{index}", {}, f"tool_{index}")] for index in range(3)]
    assert list(map(calls, histories[returned])) == expected


@pytest.mark.slow
def test_an_oversized_reply_fails_its_own_turn_only(tmp_path):
    huge = [
        "'x' * 5_000_000",
        "'x' * 70_000_000",
        "itertools.repeat('x' * 999)",
        "giving(['x' * 999] * 10**6)",
    ]
    source = f"{PREAMBLE}\n    def reply(messages): return eval(messages[-1]['content'])"
    *oversized, last = talk(tmp_path, source, *huge, "'fine'")

    assert [(turn.fault, len(turn.exchanges[0].errors)) for turn in oversized] == [(None, 1)] * 4
    assert (last.response, last.exchanges[0].errors) == ("fine", ())
