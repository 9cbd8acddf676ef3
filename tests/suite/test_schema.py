import copy
import json

import pytest
from jsonschema import Draft202012Validator

from tests.command import run_turngate
from turngate.api import SuiteError


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    return json.loads(run_turngate("schema", cwd=tmp_path_factory.mktemp("schema")).stdout)


@pytest.fixture(scope="module")
def validator(schema):
    return Draft202012Validator(schema)


TURN = {
    "input": "Hi",
    "ground_truth": 25587,
    "asks": True,
    "expected_tools": ["a", {"name": "b", "args": {"x": 1}, "max_count": 2}],
    "tool_order": "in_order",
    "files": ["a.txt", {"url": "https://a.example/b.pdf", "type": "pdf"}],
    "action": {"tool": "draft", "max_exchanges": 3, "document": {"period": {"start": 1, "end": 2}}},
}
METRICS = [
    {"metric": "rouge", "variant": "rouge1", "threshold": 0.5},
    {"type": "code", "grader": "a:b"},
    {"type": "geval", "criteria": "Polite", "model": {"type": "openai", "model": "m"}},
]
SUITES = [
    {"test_cases": [{"name": "c", "tags": ["t"], "gate": "any", "turns": [TURN]}]},
    {"test_cases": [{"input": "Hi", "asks": True, "tool_order": "any", "evaluations": METRICS}]},
    {
        "$schema": "schema.json",
        "x-anchors": {},
        "name": "n",
        "agent": {"type": "python", "callable": "a:b", "env": {"A": 1}},
        "judge": {"type": "anthropic", "model": "m"},
        "execution": {"timeout": 5, "repeats": 2},
        "evaluations": {"metrics": [{"metric": "answer"}]},
        "test_cases": [{"input": "Hi"}],
    },
    {
        "simulator": {"type": "python", "callable": "a:b"},
        "hooks": {"setup": "a:b"},
        "always": [{"metric": "not_contains", "value": "x"}, {"confirm_before": ["a"]}],
        "test_cases": [
            {
                "history": [{"role": "assistant", "content": "Hi", "tool_calls": [{"name": "a"}]}],
                "goal": {"user": "You pay.", "max_exchanges": 3},
                "ground_truth": ["a", "b"],
                "expected_tools": [{"any_of": ["a", {"name": "b", "exact": True}]}],
                "expected_stop": "guardrail",
            }
        ],
    },
]
OTHER_VALUES = [None, True, -1, 0.5, 2.0, " ", "word", [], {}]
# These take the file system or two fields at once to tell, which is more than an editor does.
BEYOND_A_SCHEMA = (
    *("no such file", "http or https address", "needs a judge", "must not be blank;"),
    *("needs someone to play", "so it checks nothing", "must not be empty;", "contains nothing"),
)


def mappings(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict | list):
            yield from mappings(part)


def near_misses(suite):
    """The suite with each key in turn removed, joined by an unknown one, or given other values."""
    suite = copy.deepcopy(suite)
    for mapping in list(mappings(suite)):
        mapping["surprise"] = 1
        yield suite
        del mapping["surprise"]
        for key, kept in list(mapping.items()):
            del mapping[key]
            yield suite
            for mapping[key] in OTHER_VALUES:
                yield suite
            mapping[key] = kept


def loader_problems(folder, suite):
    try:
        folder.load(suite, "suite.json")
    except SuiteError as error:
        return [p for p in error.problems if not any(part in p.cause for part in BEYOND_A_SCHEMA)]
    return []


@pytest.mark.slow
def test_it_is_a_valid_schema(schema):
    Draft202012Validator.check_schema(schema)


def test_every_field_has_a_description(schema):
    definitions = [schema, *schema["$defs"].values()]
    fields = [item for model in definitions for item in model["properties"].items()]

    assert len(fields) > 200
    assert [name for name, field in fields if not field.get("description")] == []


def test_it_offers_every_metric_and_no_field_that_the_reader_sets(schema):
    definitions = schema["$defs"]

    assert {"AnswerMetric", "MeteorMetric", "RagMetric", "HttpAgent"} <= definitions.keys()
    assert not {"path", "folder", "notices"} & schema["properties"].keys()
    assert not {"file", "line"} & definitions["Case"]["properties"].keys()
    assert "line" not in definitions["Turn"]["properties"]
    assert "digest" not in definitions["Attachment"]["properties"]


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.slow
def test_it_agrees_with_the_loader_on_every_near_miss(folder, validator, suite):
    folder.write("a.txt", "content")
    assert validator.is_valid(suite)
    verdicts = set()

    for sample in near_misses(suite):
        problems = loader_problems(folder, sample)
        verdicts.add(bool(problems))
        assert validator.is_valid(sample) == (not problems), (sample, problems)

    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("suite", "valid"),
    [
        ({"include": "more.csv"}, True),
        ({"include": ["more.csv"], "test_cases": []}, True),
        ({"include": []}, False),
        ({"test_cases": [{"input": "a", "turns": [{"input": "b"}]}]}, False),
        ({"test_cases": [{"input": None, "turns": [{"input": "b"}]}]}, True),
        ({"test_cases": [{"asks": True, "turns": [{"input": "b"}]}]}, False),
        ({"test_cases": [{"turns": [{"input": "b", "line": 1}]}]}, False),
        ({"include": "more.csv", "agent": {"type": "command", "command": ["a", "b"]}}, True),
        ({"include": "more.csv", "agent": {"type": "http", "url": "u", "open": {}}}, False),
        ({"include": "more.csv", "agent": {"type": "replay", "callable": "a:b"}}, False),
    ],
)
def test_it_agrees_with_the_loader_on_the_forms_of_a_suite(folder, validator, suite, valid):
    folder.write("more.csv", "input\nq")

    assert validator.is_valid(suite) == (not loader_problems(folder, suite)) == valid
