import json

import pytest

CLEAN = """\
case,input,ground_truth,expected_tools,asks,tags
cash,"Net cash, in Zürich?",0.10,"lookup, divide",false,smoke
cash,And then?,-25587,,,money
greeting,Hello,,,true,
"""
AS_YAML = """
    test_cases:
      - name: cash
        tags: [smoke, money]
        turns:
          - input: Net cash, in Zürich?
            ground_truth: "0.10"
            expected_tools: [lookup, divide]
            asks: false
          - {input: "And then?", ground_truth: "-25587"}
      - {name: greeting, input: Hello, asks: true}
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def separated(by):
    return CLEAN.replace(", ", "\0").replace(",", by).replace("\0", ", ")


SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": separated(";").encode(),
    "a sep line": f"sep=;\n{separated(';')}".encode(),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "other header case": "".join(["Case,INPUT,Ground Truth,expected-tools,Asks,Tags\n", *ROWS]),
    "a title row": f"Finance questions, draft 2,,,,\n\n{CLEAN}",
    "empty rows": "\n,,,,,\n".join(CLEAN.splitlines()) + "\n \n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "padded cells": CLEAN.replace("cash,And then?,", " cash , And then? , "),
    "merged case cells": CLEAN.replace("cash,And", ",And"),
    "a spreadsheet's flags": CLEAN.replace("false", "FALSE").replace("true", "1"),
    "a repeated header": "".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "rows of a case apart": "".join([HEADER, ROWS[0], ROWS[2], ROWS[1]]),
    "row numbers": "".join([f",{HEADER}", *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "notes": "".join([f"Notes,#owner,{HEADER}", *(f"fine,finance,{row}" for row in ROWS)]),
    "sorted, with turn numbers": f"turn,{HEADER}10,{ROWS[1]}9,{ROWS[0]}1,{ROWS[2]}".replace(
        ",money", ',"smoke, money"'
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_reads_as_the_same_cases_in_yaml(folder, way):
    sheet = folder.load(SAVED[way], "cases.csv")

    assert folder.content(sheet) == folder.content(folder.load(AS_YAML))


def test_a_turns_line_is_where_its_row_starts(folder):
    suite = folder.load('Title\n\ncase,input\na,"two\nlines"\na,next\n', "cases.csv")

    assert [(t.line, t.input) for t in suite.test_cases[0].turns] == [
        (4, "two\nlines"),
        (6, "next"),
    ]


def test_without_a_case_column_each_row_is_a_case(folder):
    suite = folder.load("Question,Expected answer\nOne?,null\nTwo?,N/A\n", "cases.csv")

    assert [(c.name, c.turns[0].ground_truth) for c in suite.test_cases] == [
        ("One?", "null"),
        ("Two?", "N/A"),
    ]


def test_a_cell_may_hold_yaml(folder):
    [case] = folder.load(
        "input;expected_tools;action;evaluations;retrieval_context\n"
        "Hi;[a, {name: b, args: {n: 1}}];{tool: draft};answer, rouge;[1] Cash, net\n",
        "cases.csv",
    ).test_cases

    [turn] = case.turns
    assert [(tool.name, tool.args) for tool in turn.expected_tools] == [("a", {}), ("b", {"n": 1})]
    assert turn.action.tool == "draft"
    assert [metric.metric for metric in case.metrics_for(turn)] == ["answer", "rouge"]
    assert turn.retrieval_context == ("[1] Cash, net",)


def test_a_cell_may_be_longer_than_the_csv_modules_own_limit(folder):
    suite = folder.load(f"case,input\na,{'x' * 200_000}\n", "cases.csv")

    assert len(suite.test_cases[0].turns[0].input) == 200_000


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("case;input;ground_truth\na;q;14,1", ':2: a: turn 1: ground_truth: "14,1" seems to have'),
        ('case,input,ground_truth\na,q,"14,1%"', "decimal comma"),
        ("case;input;ground_truth\na;q;25,587", "write 25587 or 25.587"),
        ("case,input,ground_truth\na,q,25,587", ":2: a: turn 1: the row has 4 cells"),
        ("input,ground_truth,tags\nq,25,587,\nr,1,", ":2: q: the row has 4 cells"),
        ("case,input,ground_trth\na,q,1", ':1: unknown column "ground_trth"; did you mean'),
        ("case,input,Owner\na,q,me", "to keep it as a note, start it with #"),
        ("case,input,Question\na,q,r", ':1: the column "Question" repeats "input"'),
        ("case,input,,tags\na,q,lost,t", 'column 3 holds "lost", but has no header'),
        ("case,inptu\na,q", ':1: no header row names an "input" column; is "inptu" misspelt?'),
        ("case,input\n", "holds no case"),
        (CLEAN.encode("cp1252"), ':2: is not UTF-8 text; save it as "CSV UTF-8"'),
        (CLEAN.encode("utf-16"), ':1: is not UTF-8 text; save it as "CSV UTF-8"'),
        ("case,input\na,q\na,", ':3: the "input" cell is empty'),
        ("input,ground_truth\n,(EUR)", ':2: the "input" cell is empty'),
        ("input,ground_truth\nq,1250.75-", "minus sign after the number; write -1250.75"),
        ("input,ground_truth\nq,1.23457E+11", "a spreadsheet cuts a long number short"),
        ("input,ground_truth\nq,04/03/2026", "could have its day or its month first"),
        ("input,ground_truth\nq,4/3/26 15:00", "could have its day or its month first"),
        ("case,input\n,q", ":2: q: the first turn of a case needs a name"),
        ("case,turn,input\na,1,q\n,1,r", ":3: r: the first turn of a case needs a name"),
        ("case,input\ncash,q\nCash,r", ':3: cash: turn 2: the case "Cash" is spelt "cash" on'),
        ("case,input\ncash,q\ncash.,r", 'the case "cash." is spelt "cash"'),
        ("case,input\ncash,q\nｃａｓｈ,r", 'the case "ｃａｓｈ" is spelt "cash"'),
        ("case,turn,input\na,1,q\na,1,r", 'turn number "1" is also on line 2'),
        ("case,turn,input\na,1,q\na,,r", 'has no "turn" number'),
        ("turn,input\n1,q", 'needs a "case" column'),
        ("case,input,gate\na,q,any\na,r,all", '"gate" is for the whole case'),
        ("case,input,ground_truth\na,q,#REF!", "the spreadsheet error #REF!"),
        ('case,input\na,"q\nb,r', ":2: not valid CSV: a quote is not closed"),
        ("case,input,action\na,q,{tool: [}", ":2: action: not valid YAML"),
        ("case,input,asks\na,q,perhaps", "asks: expected true or false"),
    ],
)
def test_a_broken_or_ambiguous_sheet_names_the_line_and_cause(folder, text, expected):
    assert expected in folder.problem(text, "cases.csv")


@pytest.mark.parametrize(
    "text", ['input,ground_truth\nq,"25,587"', "input;ground_truth\nq;25,587\nr;14.1"]
)
def test_a_comma_is_a_thousands_separator_where_the_sheet_shows_it(folder, text):
    assert folder.load(text, "cases.csv").test_cases[0].turns[0].ground_truth == "25,587"


def test_a_last_row_that_may_be_a_sum_is_said(folder):
    [notice] = folder.load("input,ground_truth\nq,1\nTotal,1", "cases.csv").notices

    assert notice == "cases.csv:3: the last row is read as a turn; if it is a sum, remove it"


@pytest.mark.parametrize("key", ["expected_tools", "forbidden_tools"])
def test_a_tool_name_with_a_stray_space_is_refused(folder, key):
    assert "ends with a space" in folder.problem({"input": "q", key: ["send "]}, "cases.json")


def test_a_name_is_one_case_whichever_way_its_accent_is_encoded(folder):
    [case] = folder.load("case,input\ncaf\u00e9,q\ncafe\u0301,r", "cases.csv").test_cases

    assert len(case.turns) == 2


def test_json_lines_hold_turns_grouped_by_case_or_whole_cases(folder):
    first = {"input": "Net cash, in Zürich?", "ground_truth": "0.10", "asks": False}
    rows = [
        {"case": "cash", "turn": 2, "input": "And then?", "ground_truth": -25587},
        {"name": "greeting", "input": "Hello", "asks": True},
        {"case": "cash", "turn": 1, "tags": ["smoke", "money"], **first},
    ]
    rows[2]["expected_tools"] = ["lookup", "divide"]

    suite = folder.load("\n\n".join(map(json.dumps, rows)), "cases.jsonl")

    assert folder.content(suite) == folder.content(folder.load(AS_YAML))
    assert [turn.line for turn in suite.test_cases[0].turns] == [5, 1]


def test_every_bad_json_line_is_reported(folder):
    text = '{"input": "a"\n{"input": "b", "tag": []}\n{input: c}'

    problems = folder.problems(text, "cases.jsonl")

    assert [problem[:46] for problem in problems] == [
        "cases.jsonl:1: not valid JSON: the line ends i",
        'cases.jsonl:2: b: unknown key "tag"; did you m',
        "cases.jsonl:3: not valid JSON: expecting prope",
    ]


@pytest.mark.parametrize("date", ["31/01/2026", "1/31/2026", "04/4/2026", "04.03.2026", "3/4"])
def test_a_date_that_has_one_reading_is_kept(folder, date):
    [case] = folder.load(f"input,ground_truth\nq,{date}", "cases.csv").test_cases

    assert case.turns[0].ground_truth == date
