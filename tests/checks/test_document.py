import json

import pytest

from tests.internal_builders import call
from turngate.checks.ask_first import check_gate, document_text
from turngate.results.transcript import Exchange
from turngate.suite.action import Action
from turngate.suite.models import Turn

Q4 = {"start": "2025-10-01", "end": "2025-12-31"}
Q3 = {"start": "2025-07-01", "end": "2025-09-30"}
CHARTS = [{"id": "churn", "title": "Churn by month"}, {"id": "mrr"}]


def drafted(document=None, result=None, **args):
    calls = [call("draft_document", result=result, **args)]
    return [Exchange(input="Go", response="Drafted.", tool_invocations=calls, document=document)]


def problem(expected, exchanges):
    turn = Turn(input="Go", action={"tool": "draft_document", "document": expected})
    _, result = check_gate(turn, exchanges).results
    assert result.metric_name == f"document_{next(iter(expected))}"
    assert result.passed is (result.reason is None)
    return result.reason


def page(*charts, **fields):
    return {"layout": {"column": [{"row": [{"visualization": c} for c in charts]}]}, **fields}


@pytest.mark.parametrize(
    "exchanges",
    [
        drafted({"period": Q4}, {"period": Q3}, period=Q3),
        drafted({"title": "Churn"}, {"period": Q4}, period=Q3),
        drafted({"period": None}, {"ref": "d1"}, period=Q4),
        drafted({"type": "document", "document": {"period": Q4}}),
        drafted(result=json.dumps({"data": {"document": {"period": Q4}}})),
        drafted({"version": "2", "period": {"from": Q4["start"], "to": Q4["end"]}}),
    ],
)
def test_the_period_is_read_from_the_first_place_that_has_one(exchanges):
    assert problem({"period": Q4}, exchanges) is None


def test_right_arguments_do_not_excuse_a_document_on_the_wrong_period():
    assert problem({"period": Q4}, drafted({"period": Q3}, period=Q4)) == (
        "the document covers `2025-07-01` to `2025-09-30`, expected `2025-10-01` to `2025-12-31`"
    )


def test_a_relative_or_absent_period_fails():
    relative = {"period": {"type": "relative", "from": -1, "to": -1}}
    assert "relative period" in problem({"period": Q4}, drafted(relative))
    assert "found no `period`" in problem({"period": Q4}, drafted())


V2_LAYOUT = {"children": [{"visualization": {"identifier": name}} for name in ("mrr", "churn")]}


@pytest.mark.parametrize(
    "exchanges",
    [
        drafted({"visualizations": [{"id": "mrr", "title": "Other"}, {"id": "churn"}, "more"]}),
        drafted({"title": "Churn"}, {"pages": 3}, visualizations=["churn", "mrr"]),
        drafted({"pages": [page("churn"), page("mrr")]}),
        drafted({"content": {"sections": [{"pages": [{"layout": V2_LAYOUT}]}]}}),
    ],
)
def test_charts_are_matched_by_id_in_a_list_or_on_pages(exchanges):
    assert problem({"visualizations": CHARTS}, exchanges) is None


def test_a_chart_on_a_hidden_page_is_missing():
    document = {"pages": [page("churn"), page("mrr", visible=False)]}
    assert problem({"visualizations": CHARTS}, drafted(document)) == (
        "the document lacks chart `mrr`, and shows `churn`"
    )


@pytest.mark.parametrize("empty", [{"visualizations": []}, {"pages": [page()]}])
def test_right_arguments_do_not_excuse_a_document_with_no_charts(empty):
    assert problem({"visualizations": CHARTS}, drafted(empty, visualizations=CHARTS)) == (
        "the document lacks charts `churn`, `mrr`, and shows none"
    )


def test_the_judge_reads_the_words_that_a_reader_would_see():
    action = Action(tool="draft_document")
    pages = [{"text": "Churn fell."}, {"text": "Notes to self", "visible": False}]
    text = document_text(action, drafted({"pages": pages}))
    assert "Churn fell." in text
    assert "Notes to self" not in text
    assert document_text(action, drafted("# Churn")) == "# Churn"
    assert "It fell." in document_text(action, drafted(result={"ref": "d1"}, body="It fell."))
    assert document_text(action, drafted(result={"ref": "d1"})) == "Drafted."
    assert document_text(action, drafted(result="Error")) is None
