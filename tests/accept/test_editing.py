import json
import subprocess

import pytest

from tests.accept.shop import HEAD, calling

ORDERS = """\
# Orders. get_order is the look-up.
test_cases:
  - name: one   # the first
    turns:
      - input: a1
        expected_tools: [get_order]  # get_order, by name
      - input: a2
        expected_tools:
          - name: 'get_order'
            args: {id: 7}

      - {input: a3, expected_tools: [{name: "get_order"}]}
      - input: unrelated
        ground_truth: ok
"""
RETURNS = """\
{"test_cases": [
\t{"name": "two", "description": "uses get_order", "turns": [
\t\t{"input": "b1", "expected_tools": ["get_order"]},
\t\t{"input": "b2", "expected_tools": [ {"name" : "get_order", "args": {"id": 7}} ]},
\t\t{"input": "b3", "expected_tools": [{"any_of": ["find_order", "get_order"]}]}
\t]}
]}"""
SHEET = (
    "\ufeffcase,input,expected_tools,notes\r\n"
    'three,c1,get_order,"was get_order,\r\nonce"\r\n'
    ',c2,"get_user, get_order",\r\n'
    ',c3,"[{""name"": ""get_order"", ""args"": {""id"": 7}}]",\r\n'
    "four,c4, {name: get_order} ,\r\n"
)


@pytest.mark.slow
def test_a_rename_across_included_files_and_a_sheet_changes_only_those_names(shop):
    shop.suite("include: [cases/orders.yaml, cases/returns.json, sheet.csv]\n")
    files = {"cases/orders.yaml": ORDERS, "cases/returns.json": RETURNS, "sheet.csv": SHEET}
    for name, text in files.items():
        shop.put(name, text)
    inputs = ["a1", "a2", "a3", "b1", "b2", "b3", "c1", "c2", "c3", "c4"]
    shop.does(dict.fromkeys(inputs, calling("get_user", "lookup_order", id=7)))

    done = shop.accepts_all("--repeats", "2")

    for name, text in files.items():
        expected = text.replace("get_order", "lookup_order")
        for prose in ("Orders. ", "# ", "uses ", "was "):
            expected = expected.replace(f"{prose}lookup_order", f"{prose}get_order")
        assert shop.text(name) == expected
    changed = [line[0] for line in done.stdout.splitlines() if line[:2] not in ("--", "++")]
    assert (changed.count("-"), changed.count("+")) == (10, 10)
    assert "`get_order` becomes `lookup_order` in 10 turns." in done.stderr


@pytest.mark.slow
def test_without_write_it_prints_a_diff_that_git_applies(shop):
    shop.suite("include: sheet.csv\ntest_cases: [{input: a, ground_truth: 1}]")
    sheet = "\ufeffinput,ground_truth\r\nb,1\r\n"
    shop.put("sheet.csv", sheet)
    shop.does(a="2", b="3")
    shop.run()

    done = shop.accept(encoding=None, stdin=b"")

    assert (done.returncode, shop.text("sheet.csv")) == (0, sheet)
    assert b"add --write" in done.stderr and b"2 turns ran only once" in done.stderr
    subprocess.run(["git", "apply"], input=done.stdout, cwd=shop.project.folder, check=True)
    assert shop.text("sheet.csv") == sheet.replace("b,1", "b,3")
    assert shop.run().returncode == 0


VALUES = [
    ("5", 6.5, "6.5"),
    ("A17", "B2", "B2"),
    ("A17", "007", '"007"'),
    ("A17", "no", '"no"'),
    ("A17", "a: b, #c", '"a: b, #c"'),
    ("A17", "é\u202e\n", '"é\\u202e\\n"'),
    ("'x'", "it's", "'it''s'"),
    ('"x"', "y", '"y"'),
    ("&keep x  # why", None, "&keep null  # why"),
    ("", 3, "3"),
    ("|  # why\n              x", "y", '"y"  # why'),
    ("{fuzzy: 'new york'}", "Boston", "{fuzzy: 'Boston'}"),
    ("{literal: {a: 1,  b: 2}}", {"a": 1, "b": 3}, "{literal: {a: 1,  b: 3}}"),
    ("{any_order: [b, 'a']}", ["c", "a", "b"], "{any_order: [b, 'a', 'c']}"),
    ("[1,  2]", [1, 3], "[1,  3]"),
    ("['a', b, c]", ["a", "c"], "['a', c]"),
    ("\n              - a  # why", ["a", "b"], "\n              - a  # why\n              - b"),
    ("\n              - a\n              - b", ["b"], "\n              - b"),
    ("{city: Rome, n: {between: [1, 3]}}", {"city": "Oslo", "n": 2, "x": 1}, None),
    ("x", {"regex": ".*"}, '{literal: {regex: ".*"}}'),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_a_new_argument_is_written_in_the_manner_of_the_old(shop, newline, encoding):
    def suite(values):
        cases = (
            f"  - name: 😀{i}\n    input: q{i}\n    expected_tools:\n"
            f"        - name: f\n          args:\n            v: {value}".rstrip(" ")
            + "\n"
            for i, value in enumerate(values)
        )
        return f"{HEAD}test_cases:\n{''.join(cases)}# The end.\n".replace("\n", newline)

    shop.put("turngate.yaml", suite(old for old, _, _ in VALUES), encoding)
    shop.does({f"q{i}": calling("f", v=value) for i, (_, value, _) in enumerate(VALUES)})

    shop.accepts_all()

    expected = suite(new or old.replace("Rome", "Oslo") for old, _, new in VALUES)
    assert (shop.project.folder / "turngate.yaml").read_bytes() == expected.encode(encoding)


@pytest.mark.slow
def test_short_answers_state_and_the_names_of_arguments_follow_the_agent(shop):
    shop.suite("""\
        test_cases:
          - {input: "What is the total?", ground_truth: 100}
          - {input: city, ground_truth: Paris, evaluations: [{metric: answer, verify: false}]}
          - {input: json, ground_truth: open, evaluations: [{metric: equality, response_path: s}]}
          - {input: state, expected_state: {orders: [{status: open}]}}
          - {input: key, expected_tools: [{name: f, args: {"id": 7}}]}
        """)
    expected = shop.text()
    shop.does(
        {"What is the total?": ["The total is $25,587.", "25587"]},
        city="Lyon",
        json=json.dumps({"s": "on hold"}),
        state={"text": "ok", "state": {"orders": [{"status": "closed", "at": 1}]}},
        key=calling("f", order_id=7, note="x"),
    )

    shop.accepts_all("--repeats", "2")

    for old, new in [("100", "25587"), ("Paris", "Lyon"), ('"id"', '"order_id"')]:
        expected = expected.replace(old, new)
    assert shop.text() == expected.replace("open,", "on hold,").replace("open}", "closed}")


def test_rows_of_json_lines_and_of_a_sorted_sheet_are_found(shop):
    shop.suite("include: [rows.jsonl, rows.csv]\n")
    rows = (
        '{"case": "x", "turn": 2, "input": "a", "ground_truth": 1}\r\n\r\n'
        '{"case": "x", "turn": 1, "input": "b", "ground_truth": "1"}'
    )
    sheet = "Sums\n\ncase;turn;input;expected;expected_state\ny;2;a; 1 ;\ny;1;c;;{k: 1}\n"
    shop.put("rows.jsonl", rows)
    shop.put("rows.csv", sheet)
    shop.does(a="2", b="3", c={"text": "ok", "state": {"k": 'a;"b"'}})

    shop.accepts_all()

    assert shop.text("rows.jsonl") == rows.replace(": 1}", ": 2}").replace('"1"', '"3"')
    quoted = '"{k: ""a;\\""b\\""""}"'
    assert shop.text("rows.csv") == sheet.replace(" 1 ", " 2 ").replace("{k: 1}", quoted)


ANCHORED = """\
x-look: &look {name: f, args: {id: 1}}
test_cases:
  - {input: a, expected_tools: [*look]}
  - {input: b, expected_tools: [{<<: *look, count: 1}]}
"""


def test_an_anchor_is_edited_once_when_every_turn_that_reads_it_agrees(shop):
    shop.suite(ANCHORED)
    shop.does(a=calling("f", id=2), b=calling("f", id=2))
    shop.accepts_all()
    assert shop.text() == HEAD + ANCHORED.replace("id: 1", "id: 2")


@pytest.mark.parametrize("other", [1, 3])
def test_an_anchor_stays_when_another_turn_needs_another_value(shop, other):
    shop.suite(ANCHORED)
    shop.does(a=calling("f", id=2), b=calling("f", id=other))
    assert "turngate.yaml:4 would be wrong for turn 1 of `b`" in shop.leaves_all()


def test_an_anchor_stays_when_a_turn_that_reads_it_was_not_run(shop):
    shop.suite(ANCHORED)
    shop.does(a=calling("f", id=2))
    assert "wrong for turn 1 of `b`" in shop.leaves_all("-k", "a")


def test_a_value_that_is_also_an_input_stays_while_the_rest_is_accepted(shop):
    cases = "test_cases: [{input: &n '1', ground_truth: *n}, {input: b, ground_truth: 5}]\n"
    shop.suite(cases)
    shop.does({"1": "2"}, b="6")
    shop.run()
    assert shop.accept("--write").returncode == 1
    assert shop.text() == HEAD + cases.replace("5", "6")


def test_a_comment_is_never_lost(shop):
    shop.suite("""\
        test_cases:
          - input: a
            expected_state:
              ids:
                - 1  # the gift
                - 2
        """)
    shop.does(a={"text": "ok", "state": {"ids": [2]}})
    assert "would lose a comment" in shop.leaves_all()


def test_a_formula_is_not_written_to_a_sheet(shop):
    shop.suite("include: s.csv\n")
    shop.put("s.csv", "input,ground_truth,metric\na,x,equality\n")
    shop.does(a="=SUM(A1:A2)")
    assert "formula" in shop.leaves_all()


def test_k_limits_the_edit_and_the_rest_can_follow_from_the_same_results(shop):
    shop.suite("test_cases: [{input: a, ground_truth: 5}, {input: b, ground_truth: 5}]\n")
    shop.does(a="6", b="7")
    shop.run("-o", "run.json")

    assert shop.accept("run.json", "turngate.yaml", "-k", "b", "--write").returncode == 0
    assert "a, ground_truth: 5}, {input: b, ground_truth: 7" in shop.text()
    assert "1 turn passes already" in shop.accept("run.json", "--write").stderr
    assert shop.run().returncode == 0
    assert shop.accept("-k", "typo").returncode == 2


def test_the_last_run_is_read_when_it_was_compared_with_results_json(shop):
    shop.suite("test_cases: [{input: a, ground_truth: 5}]\n")
    shop.does(a="5")
    shop.run()
    shop.does(a="6")
    shop.run("--baseline", "results.json")
    assert "Accepted 1 turn of results.new.json" in shop.accept("--write").stderr


def test_two_renamed_tools_are_told_apart_and_allowed_tools_follow(shop):
    cases = """\
test_cases:
  - {input: a, expected_tools: [get_order, get_user]}
  - {input: b, only_expected_tools: true, allowed_tools: [get_order]}
"""
    shop.suite(cases)
    shop.does(a=calling("think", "get_time", "find_user", "find_order"), b=calling("find_order"))
    shop.accepts_all()
    assert shop.text() == HEAD + cases.replace("get_", "find_")


def test_an_included_file_of_a_holodeck_suite_is_edited(shop):
    shop.put("agent.yaml", "name: a\nmodel: {}\ninstructions: {}\ntest_cases_file: cases.yaml\n")
    cases = "test_cases:\n  - name: a\n    turns: [{input: a, expected_tools: [get_order]}]\n"
    shop.put("cases.yaml", cases)
    shop.does(a=calling("find_order"))
    shop.accepts_all("agent.yaml", "--agent", "agent:reply")
    assert shop.text("cases.yaml") == cases.replace("get_", "find_")


def test_a_renamed_argument_is_followed_under_only_args(shop):
    entry = "{name: f, args: {v: 7}, only_args: true}"
    shop.suite(f"test_cases: [{{input: a, expected_tools: [{entry}], max_calls: 1}}]\n")
    shop.does(a=calling("f", value=7))

    done = shop.accepts_all()

    assert "[{name: f, args: {value: 7}, only_args: true}], max_calls: 1" in done.stdout
