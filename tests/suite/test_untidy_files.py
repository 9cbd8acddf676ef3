import codecs
import json

import pytest
import yaml

CLEAN = """\
test_cases:
  - name: zürich
    turns:
      - input: "Wie viel?"
        ground_truth: "0.10"
        forbidden_tools: [send]
      - input: "When? 😀"
        ground_truth: "2026-01-01"
        forbidden_tools: [send]
"""
AS_JSON = json.dumps(yaml.safe_load(CLEAN), indent="\t")

SAVED = {
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "document markers": f"%YAML 1.2\n---\n{CLEAN}...\n---\n".encode(),
    "unquoted": CLEAN.replace('"', "").encode(),
    "JSON with tabs and escaped emoji": AS_JSON.encode(),
    "anchors and merge keys": """
x-safe: &safe {forbidden_tools: [send], ground_truth: overridden}
x-other: &other {forbidden_tools: [loses]}
test_cases:
  - name: zürich
    turns:
      - &first {input: "Wie viel?", ground_truth: 0.10, <<: [*safe, *other]}
      - <<: *first
        input: When? 😀
        ground_truth: 2026-01-01
""".encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(folder, way):
    assert folder.content(folder.load(SAVED[way])) == folder.content(folder.load(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_reads_the_same_as_yaml(folder, encoding):
    suite = folder.load(AS_JSON.replace("\n", "\r\n").encode(encoding), "suite.JSON")

    assert folder.content(suite) == folder.content(folder.load(CLEAN))
    assert [turn.line for turn in suite.test_cases[0].turns] == [6, 13]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"test_cases:\n\t- input: a", ":2: is indented with a tab"),
        (b"test_cases:\n  - input: a\n\tasks: true", ":3: is indented with a tab"),
        (
            "test_cases:\n  - input: a\n\u00a0\u00a0  asks: true".encode(),
            ":3: is indented with the",
        ),
        ("name:\u00a0a\ntest_cases: []".encode(), ":1: has a no-break space"),
        (
            b"test_cases:\n  - input: Note: this",
            ":2: not valid YAML: mapping values are not allowed",
        ),
        (b'test_cases:\n  - input: "a\n  - input: b\n', ":2: not valid YAML: found unexpected end"),
        (b'test_cases:\n  - input: "\\d+"', "a backslash needs single quotes"),
        (b"test_cases:\n  - input: *bold*", "put it in quotes"),
        (
            b"test_cases:\n  - input: !important a",
            ":2: a: the YAML tag !important is not supported",
        ),
        (b"test_cases:\n  - input: {{name}}", ":2: a list or mapping cannot be a key"),
        (b"test_cases:\n  - {input: a, turn_config: {n: 25,587}}", ':2: "587" has no value'),
        (b"test_cases:\n  - input: a\n    ground_truth: 14,1", ':3: a: ground_truth: "14,1" seems'),
        (b"test_cases:\n  - input: a\n    ground_truth: 1.234,5", "write the number as 1234.5"),
        (b"test_cases:\n  - input: a\n    ground_truth: 0,125", "decimal comma"),
        (b"test_cases:\n  - input: a\n    <<: text", ":3: a: `<<` merges a mapping"),
        (b"test_cases: [{input: a}]\n---\nname: b", ":3: a second YAML document"),
        (b"name: a\n<<<<<<< HEAD\nb: 1\n=======\n", ":2: holds a merge conflict"),
        (b"name: a\ndescription: \x1b", ":2: holds the control character U+001B"),
        (b"name: a\ndescription: caf\xe9", ":2: is not UTF-8 text"),
        (b"```yaml\nname: a\n```", ":1: starts with a Markdown code fence"),
        (b"PK\x03\x04", "is a workbook"),
        (b"version https://git-lfs.example/spec/v1\n", "is a Git LFS pointer"),
    ],
)
def test_a_broken_or_ambiguous_file_names_the_line_and_cause(folder, text, expected):
    assert expected in folder.problem(text)


def test_a_quoted_decimal_comma_is_text(folder):
    assert folder.turn("ground_truth: '14,1'").ground_truth == "14,1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"name": "a",\n"test_cases": [],\n}', "not valid JSON"),
        ('{\n// note\n"name": "a"}', ":2: not valid JSON"),
        ('{"name": "NaN",\n"execution": {"timeout": NaN}}', ":2: not valid JSON: NaN is not a"),
        ('{"test_cases": [\n{"input": "\\ud83d"}]}', ":2: \\ud83d is half of a character"),
        ('{"test_cases": [{"input": "a",\n"input": "b"}]}', ':2: a: duplicate key "input"'),
        ('{"test_cases": [{"input": "a",\n"asks": "no"}]}', ":2: a: asks: expected true or false"),
    ],
)
def test_broken_json_names_the_line_and_cause(folder, text, expected):
    assert expected in folder.problem(text, "suite.json")
