import csv
import io
import json

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from turngate.api import SuiteError

TRICKY = ["no", "null", "~", "0.10", "010", "1e3", "12:30", "a: b", "# c", "- d", "*e", "<<", "é😀"]
texts = st.one_of(st.sampled_from(TRICKY), st.text(min_size=1, max_size=12)).filter(str.strip)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
turns = st.fixed_dictionaries(
    {"input": texts},
    optional={
        "ground_truth": texts,
        "asks": st.booleans(),
        "turn_config": st.dictionaries(texts, values, max_size=2),
    },
)
cases = st.lists(st.lists(turns, min_size=1, max_size=3), min_size=1, max_size=3).map(
    lambda lists: [{"name": f"c{n}", "turns": turns} for n, turns in enumerate(lists)]
)


class QuotingDumper(yaml.SafeDumper):
    """PyYAML leaves `1e3` unquoted, which YAML 1.2 reads as a number."""


QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def written(suite):
    """The cases as JSON text, in which 1, 1.0 and true differ."""
    keys = {"name": True, "turns": {"__all__": {"input", "ground_truth", "asks", "turn_config"}}}
    dumps = [case.model_dump(include=keys, exclude_unset=True) for case in suite.test_cases]
    return json.dumps(dumps, sort_keys=True)


@settings(max_examples=25)
@given(cases, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_any_cases_come_back_as_they_were_written(folder, cases, escaped, encoding, flow):
    suite = {"test_cases": cases}
    as_json = json.dumps(suite, ensure_ascii=escaped, indent=None if flow else 1)
    as_yaml = yaml.dump(suite, Dumper=QuotingDumper, default_flow_style=flow)

    expected = json.dumps(cases, sort_keys=True)
    assert written(folder.load(as_json.encode(encoding), "suite.json")) == expected
    assert written(folder.load(as_yaml.replace("\n", "\r\n").encode(encoding))) == expected


cells = st.text('ab é,;|\t"\n', min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=25)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_sheet_comes_back_as_it_was_written(folder, rows, separator):
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=separator).writerows(
        [("case", "input", "ground_truth"), *(("c", *row) for row in rows)]
    )

    [case] = folder.load(sheet.getvalue().encode(), "cases.csv").test_cases

    assert [(turn.input, turn.ground_truth) for turn in case.turns] == rows


SAMPLES = {
    "suite.yaml": """\
agent: {type: openai, model: m, tools: [{name: t, results: [{args: {a: 1}, result: 2}]}]}
x-a: &a {asks: true}
evaluations: {metrics: [{metric: regex, pattern: a+}]}
test_cases:
  - name: c
    turns:
      - {<<: *a, input: Hi, expected_tools: [a, {name: b, args: {x: 0x1}}]}
      - input: "Two"
        action: {tool: d, clarifying_answers: {a: b}}
""",
    "agent.yaml": """\
model: {provider: ollama, name: m}
instructions: {inline: a}
evaluations: {model: {provider: openai, name: m}, metrics: [{metric: fluency, scale: 5}]}
test_cases: [{input: a, files: [{url: "https://a.example/b", type: csv}]}]
""",
    "items.jsonl": """\
{"id": "a", "question": "q", "expected_output": {"period": {"from": "a", "to": "b"}}}
{"case": "b", "turn": 1, "input": "q", "tags": ["t"], "turn_config": {"a": [1.5, null]}}
""",
    "cases.csv": 'case,turn,input,tags,action\na,1,"q, r",t,{tool: d}\n,2,s,"[u, v]",\n',
}
SPLINTERS = [*"[]{}:,;-#&*!|>'\"\\\n\t\0 ", "null", "[]", "{}", "<<: ", "*a", "---\n", "1e999", ""]
damage = st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(SPLINTERS))


@settings(max_examples=150)
@given(st.sampled_from(list(SAMPLES)), st.lists(damage, max_size=3))
def test_a_damaged_file_is_read_soundly_or_refused_with_its_place(folder, name, damages):
    text = SAMPLES[name]
    for share, cut, splinter in damages:
        at = int(share * len(text))
        text = text[:at] + splinter + text[at + cut :]

    try:
        suite = folder.load(text.encode(), name)
    except SuiteError as error:
        assert damages
        assert all(
            problem.file == name and str(problem).isprintable() for problem in error.problems
        )
    else:
        for case in suite.test_cases:
            assert type(case).model_validate_json(case.model_dump_json()) == case
