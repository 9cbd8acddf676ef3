import gc
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.builders import as_json, from_json, make_case, make_results
from turngate import api

FINANCE = """
    agent: {type: python, callable: "finance_agent:reply"}
    execution: {timeout: 30}
    evaluations:
      metrics:
        - metric: answer
        - {type: standard, metric: rouge}
    test_cases:
      - name: cash-flow
        turns:
          - input: "And in 2008?"
            ground_truth: "181001"
          - input: "What is the difference?"
            expected_tools:
              - lookup
              - {name: subtract, args: {a: 206588, b: {fuzzy: "181,001"}}}
            evaluations: [{metric: bleu, threshold: 0.5}]
      - name: greeting
        input: Hello
        asks: false
"""


def names(metrics):
    return [metric.metric for metric in metrics]


def test_a_suite_is_read_with_its_settings_and_places(folder):
    suite = folder.load(FINANCE, "evals/finance.yaml")

    assert (suite.name, suite.path) == ("finance", Path("evals/finance.yaml"))
    assert suite.folder == Path("evals").resolve()
    assert suite.agent.callable == "finance_agent:reply"
    assert (suite.execution.timeout, suite.execution.repeats) == (30, 1)
    assert [case.file for case in suite.test_cases] == ["evals/finance.yaml"] * 2
    assert [turn.line for case in suite.test_cases for turn in case.turns] == [10, 12, 18]


def test_a_suite_holds_plain_values_that_survive_a_round_trip(folder):
    suite = folder.load(FINANCE)

    assert api.Suite.model_validate(suite.model_dump()) == suite
    assert pickle.loads(pickle.dumps(suite)) == suite
    assert b"Scalar" not in pickle.dumps(suite)


def test_a_stored_case_opens_when_its_files_and_its_judge_are_gone(folder):
    stored = as_json(make_results((make_case("a", ("Hi", "Hello")), ["Hello"])))
    turn = stored["cases"][0]["turns"][0]
    turn["files"] = [{"path": "gone.pdf", "type": "pdf", "digest": "0"}]
    turn["evaluations"] = [{"metric": "fluency"}]

    assert from_json(stored).cases[0].turns[0].files[0].digest == "0"


def test_a_single_turn_case_equals_a_case_of_one_turn(folder):
    short = folder.load("test_cases: [{name: a, input: Hi, ground_truth: x, asks: true}]")
    long = folder.load("test_cases: [{name: a, turns: [{input: Hi, ground_truth: x, asks: true}]}]")

    assert folder.content(short) == folder.content(long)


def test_a_tool_may_be_given_by_name_alone(folder):
    lookup, subtract = folder.load(FINANCE).test_cases[0].turns[1].expected_tools

    assert (lookup.name, lookup.args, lookup.count) == ("lookup", {}, 1)
    assert subtract.args == {"a": 206588, "b": {"fuzzy": "181,001"}}


def test_metrics_come_from_the_turn_else_the_case_else_the_suite(folder):
    first, second, third = folder.load("""
        evaluations: {metrics: [{metric: rouge}]}
        test_cases:
          - {input: a}
          - {input: b, evaluations: []}
          - evaluations: [{metric: chrf}]
            turns: [{input: c}, {input: d, evaluations: [{metric: bleu}]}]
    """).test_cases

    assert names(first.evaluations) == names(second.evaluations) == ["rouge"]
    assert [names(third.metrics_for(turn)) for turn in third.turns] == [["chrf"], ["bleu"]]


@pytest.mark.parametrize("top", ["", "evaluations:", "evaluations: {metrics: []}"])
def test_answer_is_the_metric_when_none_is_given(folder, top):
    [case] = folder.load(f"{top}\ntest_cases: [{{input: a}}]").test_cases

    assert names(case.evaluations) == ["answer"]


def test_a_case_takes_the_suites_gate_unless_it_has_its_own(folder):
    suite = folder.load("{gate: any, test_cases: [{input: a}, {input: b, gate: all}]}")

    assert [case.gate for case in suite.test_cases] == ["any", "all"]


def test_an_unnamed_case_is_known_by_its_first_input_on_one_line(folder):
    suite = folder.load('test_cases: [{turns: [{input: " Two\\n lines "}, {input: b}]}]')

    assert suite.test_cases[0].name == "Two lines"


@pytest.mark.parametrize(
    "typed", ["no", "0.10", "010", "12:30", "2026-01-01", "1e3", "0x1F", "1_000", "True", "25,587"]
)
def test_text_keeps_what_was_typed(folder, typed):
    turn = folder.turn(f"ground_truth: {typed}\nid: {typed}\nretrieval_context:\n  - {typed}")

    assert (turn.ground_truth, turn.id, turn.retrieval_context) == (typed, typed, (typed,))


def test_text_keeps_what_was_typed_in_json(folder):
    suite = folder.load('{"test_cases": [{"input": 1E3, "ground_truth": 0.10}]}', "suite.json")

    [turn] = suite.test_cases[0].turns
    assert (turn.input, turn.ground_truth) == ("1E3", "0.10")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *[(text, text) for text in ("no", "on", "12:30", "2026-01-01", "1_000", "0b1", "tRue")],
        *[("010", 10), ("0o10", 8), ("0x1F", 31), ("-5", -5), ("1e3", 1000.0), (".5", 0.5)],
        *[("true", True), ("FALSE", False), ("~", None), ("null", None), ("", None)],
        *[('"1"', "1"), ("!!str 1", "1"), ('!!int "1"', 1), ("{1: [2]}", {"1": [2]})],
    ],
)
def test_arguments_follow_the_core_schema(folder, typed, value):
    turn = folder.turn(f"expected_tools:\n  - name: t\n    args:\n      a: {typed}")

    read = turn.expected_tools[0].args["a"]
    assert (read, type(read)) == (value, type(value))


def test_yes_and_no_are_flags_where_only_a_flag_can_stand(folder):
    assert (folder.turn("asks: no").asks, folder.turn("asks: Yes").asks) == (False, True)


def test_null_leaves_an_optional_key_unset(folder):
    nulls = "{name: null, input: a, turns: null, ground_truth: null, expected_tools: null}"
    suite = folder.load(f"{{agent: null, execution: null, test_cases: [{nulls}]}}")

    assert folder.content(suite) == folder.content(folder.load("test_cases: [{input: a}]"))


def test_variables_stay_as_typed(folder):
    suite = folder.load("""
        agent: {type: openai, model: m, api_key: "${KEY}"}
        test_cases: [{input: "${HOME}"}]
    """)

    assert (suite.agent.api_key, suite.test_cases[0].turns[0].input) == ("${KEY}", "${HOME}")


def test_turns_share_no_mutable_default(folder):
    first, second = folder.load(FINANCE).test_cases[0].turns

    assert first.turn_config is not second.turn_config


def test_loading_leaves_the_garbage_collector_as_it_was(folder):
    folder.problems("test_cases: []")
    assert gc.isenabled()
    gc.disable()
    try:
        folder.load(FINANCE)
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_pyyaml_built_without_libyaml_reads_the_same(folder, monkeypatch):
    expected = folder.load(FINANCE)
    monkeypatch.delattr(yaml, "CBaseLoader")

    assert folder.load(FINANCE) == expected
    assert "control character U+0007" in folder.problem("name: a\x07")


@pytest.mark.parametrize(
    "agent",
    [
        '{type: python, callable: "a:b"}',
        "{type: http, url: 'http://127.0.0.1:1/chat'}",
    ],
)
def test_validate_imports_no_heavy_library(folder, agent):
    suite = FINANCE.replace('{type: python, callable: "finance_agent:reply"}', agent)
    command = [sys.executable, "-X", "importtime", "-m", "turngate", "validate"]

    done = subprocess.run(
        [*command, folder.write("suite.yaml", suite)], capture_output=True, text=True, check=True
    )

    heavy = {"aiohttp", "deepdiff", "sacrebleu", "rouge_score", "nltk", "jsonschema", "regex"}
    assert not heavy & set(done.stderr.split())
