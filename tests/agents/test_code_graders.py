"""Code graders, and the example that checks calls against a program."""

import operator
import re

import pytest

from tests.builders import call, make_case, write_replay
from tests.places import ROOT
from tests.processes.harness import PYTHON, write
from turngate import api

EXAMPLE = ROOT / "examples" / "program_grader"
FOLLOWS_PROGRAM = f"{EXAMPLE}/program_grader.py:follows_program"
BY_EXPRESSION = """
    import dataclasses, fractions, os, time

    @dataclasses.dataclass
    class Result:
        score: float
        passed: bool = None
        reason: str = None

    def grade(context):
        print("grading")
        return eval(context.turn_input)
"""


def assess(folder, *conversations, grader="graders:grade", **options):
    """The grader's answer for each turn. A conversation is its turns and their replies."""
    checks = [{"type": "code", "grader": grader}]
    recorded = [
        (make_case(f"case-{number}", *turns, evaluations=checks), replies)
        for number, (turns, replies) in enumerate(conversations)
    ]
    results = api.run(write_replay(folder, *recorded), python=PYTHON, concurrency=1, **options)
    return [turn.evidence[0] for result in results.results for turn in result.turns]


def assess_expressions(folder, expressions, **options):
    write(folder, "graders.py", BY_EXPRESSION)
    return assess(folder, *(([{"input": text}], ["a"]) for text in expressions), **options)


VERDICTS = {
    "True": (1.0, True, None, None),
    "False": (0.0, False, None, None),
    "0.25": (0.25, None, None, None),
    "1": (1.0, None, None, None),
    "fractions.Fraction(1, 2)": (0.5, None, None, None),
    "{'passed': False, 'reason': 'why'}": (0.0, False, "why", None),
    "{'score': 0.9, 'passed': False, 'details': {'a': {1}}}": (0.9, False, None, {"a": [1]}),
    "Result(0.5, True, 'an object')": (0.5, True, "an object", None),
    r"{'score': 1, 'reason': '\ud800', 'details': float('nan')}": (1.0, None, "\ufffd", "NaN"),
}
ERRORS = {
    "None": "returned None; return a bool",
    "'yes'": "returned a value of type str",
    "(1, 'why')": "returned a value of type tuple",
    "7": "returned the score 7; it must be from 0 to 1",
    "float('nan')": "returned the score nan",
    "{}": 'returned neither "score" nor "passed"',
    "{'score': 1, 'pased': False}": 'returned the unknown key "pased"',
    "{'passed': 'false'}": 'returned "passed" of type str',
    "{'score': '1'}": 'returned "score" of type str',
    "{'score': 1, 'details': 'x' * 5_000_000}": "returned more than",
    "1 / 0": "ZeroDivisionError",
    "os._exit(9)": "the process exited with code 9",
    "setattr(context, 'ground_truth', 'a')": "AttributeError: GraderContext is read-only",
}


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    expressions = [*ERRORS, *VERDICTS]
    found = assess_expressions(tmp_path_factory.mktemp("graders"), expressions)
    return dict(zip(expressions, found, strict=True))


@pytest.mark.parametrize("expression", VERDICTS)
def test_each_form_of_verdict_is_read(evidence, expression):
    found = evidence[expression]
    assert found.error is None
    assert (found.score, found.passed, found.reason, found.details) == VERDICTS[expression]


@pytest.mark.parametrize("expression", ERRORS)
def test_anything_else_is_an_error_with_no_score(evidence, expression):
    found = evidence[expression]
    assert (found.score, found.passed) == (None, None)
    assert found.error.startswith(ERRORS[expression])


def test_an_exception_keeps_its_traceback(evidence):
    assert 'graders.py", line 11, in grade' in evidence["1 / 0"].details["traceback"]


@pytest.mark.slow
def test_a_hang_is_an_error_for_that_turn_only(tmp_path):
    hung, following = assess_expressions(tmp_path, ["time.sleep(600)", "True"], timeout=1)
    assert (hung.error, following.passed) == ("no result within 1 s", True)


def test_the_context_describes_the_turn(tmp_path):
    source = """
        async def grade(context):
            calls = [(c.name, c["args"], c.result, c.error) for c in context.tool_invocations]
            history = [(e.input, e.response, len(e.tool_invocations)) for e in context.history]
            details = {**vars(context), "tool_invocations": calls, "history": history}
            details["exchanges"] = [(e.input, e.response) for e in context.exchanges]
            return {"score": 1, "details": details}
    """
    write(tmp_path, "graders.py", source)
    turn = {"input": "b", "ground_truth": "2", "retrieval_context": ["p"], "turn_config": {"k": 1}}
    replies = [("1", call("look")), ("It is 2.", call("add", result=2, a=1))]

    _, second = assess(tmp_path, ([{"input": "a"}, turn], replies))

    assert second.details == {
        "turn_input": "b",
        "messages": ["It is 2."],
        "agent_response": "It is 2.",
        "ground_truth": "2",
        "tool_invocations": [["add", {"a": 1}, 2, None]],
        "retrieval_context": ["p"],
        "turn_index": 1,
        "test_case_name": "case-0",
        "turn_config": {"k": 1},
        "history": [["a", "1", 1]],
        "exchanges": [["b", "It is 2."]],
    }


def test_the_source_follows_the_graders_code_not_its_place(tmp_path):
    def source_of(folder, body):
        write(folder, "graders.py", "from rules import grade")
        write(folder, "rules.py", f"def grade(context): return {body}")
        return assess(folder, ([{"input": "a"}], ["b"]))[0].source

    original = source_of(tmp_path / "one", "True")
    assert source_of(tmp_path / "two", "True") == original
    assert source_of(tmp_path / "one", "False") != original


@pytest.mark.parametrize(
    ("source", "cause"),
    [("", 'has no "grade"'), ("def grade(reply, truth): pass", "must take one parameter")],
)
def test_a_grader_that_cannot_be_called_is_refused_at_the_start(tmp_path, source, cause):
    write(tmp_path, "graders.py", source)
    with pytest.raises(api.UsageError, match=f'cannot load the grader "graders:grade" .*{cause}'):
        assess(tmp_path, ([{"input": "a"}], ["b"]))


def following(programs, calls_by_turn):
    turns = [{"input": "?", "turn_config": {"program": program}} for program in programs]
    return turns, [("Done.", *calls) for calls in calls_by_turn]


def test_the_example_suite_passes(turngate):
    run = turngate("run", EXAMPLE / "turngate.yaml", "--concurrency", 1)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_example_grader_names_the_step_that_was_not_carried_out(tmp_path):
    program = "add(2, const_100), divide(#0, 50%)"
    add, divide = call("Math-add", a=100, b="2"), call("divide", a=102, b=0.5)
    trials = [
        [[add], [divide]],
        [[], [add, call("divide", a=0.5, b=102)]],
        [[add, divide], []],
        [[], [call("add", error="refused", a=2, b=100), divide]],
    ]
    conversations = [following(["2", program], calls) for calls in trials]
    conversations.append(following(["add(1, 2) and so on"], [[]]))

    *found, unreadable = assess(tmp_path, *conversations, grader=FOLLOWS_PROGRAM)

    assert [(item.score, item.passed, item.reason) for item in found[1::2]] == [
        (1.0, True, None),
        (0.5, False, "no call for `divide(102, 0.5)`"),
        (0.5, False, "no call for `divide(102, 0.5)`"),
        (0.5, False, "no call for `add(2, 100)`"),
    ]
    assert "cannot read the program" in unreadable.error


def gold_calls(program):
    functions = {"subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
    functions |= {"add": operator.add, "greater": operator.gt}
    calls = []

    def value(text):
        if text[0] == "#":
            return calls[int(text[1:])]["result"]
        return float(text.removeprefix("const_").rstrip("%")) / (100 if text[-1] == "%" else 1)

    for name, first, second in re.findall(r"(\w+)\((\S+), (\S+)\)", program):
        a, b = value(first), value(second)
        calls.append(call(name, result=functions[name](a, b), a=a, b=b))
    return calls


def test_the_example_grader_passes_convfinqas_programs_and_fails_a_changed_operand(
    tmp_path, shared_rows
):
    right, wrong = [], []
    for row in shared_rows("convfinqa_train100"):
        programs = [turn["program"] for turn in row["turns"]]
        calls = list(map(gold_calls, programs))
        right.append(following(programs, calls))
        for program, made in zip(programs, calls, strict=True):
            if made:
                last = made[-1]
                a, b = last["args"].values()
                changed = call(last["name"], a=a + abs(a) / 100 + 1, b=b)
                wrong.append(following([program], [[*made[:-1], changed]]))

    found = assess(tmp_path, *right, *wrong, grader=FOLLOWS_PROGRAM)

    assert [item.passed for item in found] == [True] * 355 + [False] * 233
