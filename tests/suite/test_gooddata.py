import json
from pathlib import Path

import pytest

from turngate.api import SuiteError, load

EXPECTED = {
    "expects_clarification": True,
    "asked_first_required": True,
    "clarification_reply": "I meant 2025.",
    "period": {"start": "2025-10-01", "end": "2025-12-31"},
}


def item(id_="churn", expected=EXPECTED, **keys):
    return {"id": id_, "question": "Write up churn.", "expected_output": expected, **keys}


def test_an_item_is_a_case_with_one_drafting_action(folder):
    charts = [{"id": "v1", "title": "Churn", "kind": "bar"}]
    written = item(
        expected=EXPECTED | {"visualizations": charts},
        test_kind="agentic_document_skill",
        user_context={"view": {"page": 2}},
        dataset_name="ignored",
        input="ignored",
        case="ignored",
    )

    suite = folder.load(written, "item.json")

    [case] = suite.test_cases
    action = case.turns[0].action
    assert (suite.name, suite.agent, suite.notices) == ("item", None, ())
    assert (case.name, case.user_context) == ("churn", {"view": {"page": 2}})
    assert (case.turns[0].input, case.turns[0].line) == ("Write up churn.", 3)
    assert (action.tool, action.success_when) == ("draft_document", {"status": "success"})
    assert (action.asked_first_required, action.clarification_reply) == (True, "I meant 2025.")
    assert action.document.model_dump() == {
        "period": EXPECTED["period"],
        "visualizations": ({"id": "v1", "title": "Churn"},),
        "narrative": None,
    }


def test_an_item_needs_no_id_and_no_expectation(folder):
    [case] = folder.load({"question": "Draft it.", "expected_output": {}}, "a.json").test_cases

    assert (case.name, case.turns[0].action.expects_clarification) == ("Draft it.", False)


def test_a_period_may_run_from_and_to(folder):
    [case] = folder.load(item(expected={"period": {"from": "a", "to": "b"}}), "a.json").test_cases

    assert case.turns[0].action.document.period.model_dump() == {"start": "a", "end": "b"}


def test_a_list_json_lines_and_a_folder_read_alike(folder):
    items = [item("a"), item("b")]
    for one in items:
        folder.write(f"items/{one['id']}.json", one)
    folder.write("items/results.json", {"schema_version": 1, "results": []})

    listed = folder.load(items, "items.json")
    lines = folder.load("\n".join(map(json.dumps, items)), "items.jsonl")
    from_folder = load(Path("items"))

    assert [case.name for case in listed.test_cases] == ["a", "b"]
    assert folder.content(listed) == folder.content(lines) == folder.content(from_folder)
    assert (from_folder.name, from_folder.folder) == ("items", Path("items").resolve())
    assert from_folder.test_cases[1].file == "items/b.json"


@pytest.mark.parametrize(
    ("file", "expected"), [("README.md", "holds no case"), ("turngate.yaml", "name its file")]
)
def test_a_folder_with_no_item_is_refused(folder, file, expected):
    folder.write(f"items/{file}", "test_cases: [{input: a}]")

    with pytest.raises(SuiteError, match=expected):
        load(Path("items"))


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"visualisations": []}, 'expected_output: unknown key "visualisations"; did you mean'),
        ({"tool": "other"}, 'unknown key "tool"'),
        ({"asked_first_required": True}, "expected_output.asked_first_required: needs `expects_"),
        ({"clarification_reply": "a"}, "expected_output.clarification_reply: needs `expects_"),
        ({"expects_clarification": "yes"}, "expected true or false"),
        ({"expects_clarification": None}, "expected true or false"),
        (EXPECTED | {"asked_first_required": 1}, "expected true or false"),
        (EXPECTED | {"clarification_reply": " "}, "must not be blank"),
        (EXPECTED | {"clarification_reply": None}, "must not be blank"),
        (EXPECTED | {"clarification_reply": 2025}, "clarification_reply: expected text"),
        ({"period": {"start": "a"}}, 'expected_output.period: the key "end" is missing'),
        ({"period": None}, "would check nothing"),
        ({"visualizations": []}, "would check nothing"),
        ({"visualizations": [{"title": "a"}]}, 'visualizations item 1: the key "id" is missing'),
        ({"narrative": "Churn fell."}, "narrative: needs a judge; `include` this file from"),
        ("a text", "expected_output: expected a mapping"),
        (None, 'the key "expected_output" is missing'),
    ],
)
def test_a_bad_expectation_is_refused_in_the_items_own_terms(folder, expected, message):
    problem = folder.problem(item(expected=expected), "item.json")

    assert problem.startswith("item.json:")
    assert ": churn: " in problem
    assert message in problem


def test_another_kind_of_item_is_said_to_be_unsupported(folder):
    problem = folder.problem([item("a"), item("b", "text", test_kind="guardrail")], "items.json")

    assert 'b: test_kind: "guardrail" items are not supported' in problem


def test_a_suite_that_includes_items_gives_them_its_judge(folder):
    folder.write("items/a.json", item(expected={"narrative": "Churn fell."}))

    suite = folder.load("{judge: {type: openai, model: m}, include: items}")

    assert suite.test_cases[0].turns[0].action.document.narrative == "Churn fell."
