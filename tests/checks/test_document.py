import json

import pytest

from tests.builders import call, exchange
from tests.checks.one_turn import graded_turns
from tests.judge import Judge

Q4 = {"start": "2025-10-01", "end": "2025-12-31"}
Q3 = {"start": "2025-07-01", "end": "2025-09-30"}
CHARTS = [{"id": "churn", "title": "Churn by month"}, {"id": "mrr"}]


def drafted(document=None, result=None, **args):
    return exchange("Drafted.", call("draft_document", result=result, **args), document=document)


def problem(expected, reply):
    [turn] = graded_turns([({"action": {"tool": "draft_document", "document": expected}}, reply)])
    _, result = turn.metric_results
    assert result.metric_name == f"document_{next(iter(expected))}"
    assert result.passed is (result.reason is None)
    return result.reason


def page(*charts, **fields):
    return {"layout": {"column": [{"row": [{"visualization": c} for c in charts]}]}, **fields}


@pytest.mark.parametrize(
    "reply",
    [
        drafted({"period": Q4}, {"period": Q3}, period=Q3),
        drafted({"title": "Churn"}, {"period": Q4}, period=Q3),
        drafted({"period": None}, {"ref": "d1"}, period=Q4),
        drafted({"type": "document", "document": {"period": Q4}}),
        drafted(result=json.dumps({"data": {"document": {"period": Q4}}})),
        drafted({"version": "2", "period": {"from": Q4["start"], "to": Q4["end"]}}),
    ],
)
def test_the_period_is_read_from_the_first_place_that_has_one(reply):
    assert problem({"period": Q4}, reply) is None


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
    "reply",
    [
        drafted({"visualizations": [{"id": "mrr", "title": "Other"}, {"id": "churn"}, "more"]}),
        drafted({"title": "Churn"}, {"pages": 3}, visualizations=["churn", "mrr"]),
        drafted({"pages": [page("churn"), page("mrr")]}),
        drafted({"content": {"sections": [{"pages": [{"layout": V2_LAYOUT}]}]}}),
    ],
)
def test_charts_are_matched_by_id_in_a_list_or_on_pages(reply):
    assert problem({"visualizations": CHARTS}, reply) is None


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


def narrated(reply):
    """The turn's last check, and the texts that a judge who fails everything was shown."""
    document = {"narrative": "Explains the churn."}
    turn = {"action": {"tool": "draft_document", "document": document, "max_exchanges": 1}}
    with Judge(lambda _: 0.1) as judge:
        [result] = graded_turns([(turn, reply)], judge.suite_keys())
    assert all("Explains the churn." in str(received.json) for received in judge.requests)
    return result.metric_results[-1], [shown["reply"] for shown in judge.shown]


def test_a_narrative_is_judged_on_the_words_of_the_document_that_a_reader_would_see():
    pages = [{"text": "Churn fell."}, {"text": "Notes to self", "visible": False}]
    result, [text] = narrated(drafted({"pages": pages}))
    assert (result.metric_name, result.kind, result.passed) == ("narrative", "geval", False)
    assert "Churn fell." in text
    assert "Notes to self" not in text


def test_the_narrative_is_in_the_document_or_else_the_call_or_else_the_reply():
    assert narrated(drafted("# Churn"))[1] == ["# Churn"]
    assert "It fell." in narrated(drafted(result={"ref": "d1"}, body="It fell."))[1][0]
    assert narrated(drafted(result={"ref": "d1"}))[1] == ["Drafted."]
    assert narrated(drafted(result="Error"))[1] == []
