import json
import socket

import pytest

from tests.checks.one_turn import graded_turn, measured
from turngate import api, limits


@pytest.mark.parametrize(
    ("reply", "flag"),
    [
        ("YES, SIR", "case_insensitive"),
        (" Yes,\n  sir\n", "strip_whitespace"),
        ("“Yes sir!”", "strip_punctuation"),
    ],
)
def test_equality_overlooks_only_what_it_is_told_to(reply, flag):
    flags = dict.fromkeys(["case_insensitive", "strip_whitespace", "strip_punctuation"], True)
    assert measured("equality", reply, "Yes, sir", **{flag: True}).passed is True
    assert measured("equality", reply, "Yes, sir", **{**flags, flag: False}).passed is False


def test_equality_shows_a_difference_that_is_far_in_or_cannot_be_seen():
    start = "word " * 100
    reason = measured("equality", start + "cat", start + "dog").reason
    assert reason == "expected `…word word word word dog`, got `…word word word word cat`"
    assert "strip_whitespace" in measured("equality", "yes\n", "yes").reason


@pytest.mark.parametrize(
    ("reply", "truth", "settings", "expected"),
    [
        (" 25587\n", "25587", {}, True),
        ("1.000001", "1", {}, True),
        ("1.000002", "1", {}, False),
        ("1e3", "1000", {}, True),
        ("101", "100", {"relative_tolerance": 0.01}, True),
        ("102", "100", {"relative_tolerance": 0.01}, False),
        ("It is 5", "5", {}, False),
        ("14%", "0.14", {}, False),
        ("14%", "0.14", {"accept_percent": True}, True),
        ("14%", "14", {"accept_percent": True}, False),
        ("1,234", "1234", {}, False),
        ("1,234", "1234", {"accept_thousands_separators": True}, True),
        ("1,2", "12", {"accept_thousands_separators": True}, False),
        ("nan", "nan", {}, False),
        ("inf", "5", {"relative_tolerance": 1e300}, False),
    ],
)
def test_numeric_takes_the_whole_reply_as_a_number(reply, truth, settings, expected):
    assert measured("numeric", reply, truth, **settings).passed is expected


@pytest.mark.parametrize(
    ("reply", "truth", "advice"),
    [
        ("14%", "0.14", "without `accept_percent: true`"),
        ("1,234", "1234", "without `accept_thousands_separators: true`"),
        ("It is 5", "5", "the `answer` metric reads prose"),
        ("5", "five", "the ground truth `five` is not a number"),
    ],
)
def test_numeric_says_which_setting_would_help(reply, truth, advice):
    assert advice in measured("numeric", reply, truth).reason


def test_contains_scores_the_share_found_and_names_what_is_missing():
    result = measured("contains", "a refund", value=["refund", "5 days"])
    assert (result.score, result.passed) == (0.5, False)
    assert result.reason == "missing `5 days` in `a refund`"
    assert measured("contains", "a refund", value=["refund", "5 days"], threshold=0.5).passed


def test_contains_looks_for_the_ground_truth_and_minds_case():
    assert measured("contains", "a REFUND", "refund").passed is False
    assert measured("contains", "a REFUND", "refund", case_insensitive=True).passed is True


def test_not_contains_fails_on_any_one_text():
    assert measured("not_contains", "Fine.", value=["sorry", "cannot"]).passed is True
    result = measured("not_contains", "I cannot.", value=["sorry", "cannot"])
    assert (result.passed, result.reason) == (False, "must not contain `cannot`")


def test_regex_searches_the_reply():
    assert measured("regex", "Ticket ab-12 is open", pattern=r"[A-Z]+-\d+").passed is False
    assert measured("regex", "Ticket ab-12", pattern=r"[A-Z]+-\d+", case_insensitive=True).passed


RUNAWAY = r"^(a|aa)+$"


@pytest.mark.parametrize(
    "metric",
    [
        {"metric": "regex", "pattern": RUNAWAY},
        {"metric": "json_schema", "schema": {"pattern": RUNAWAY}},
    ],
)
def test_a_runaway_pattern_is_stopped_and_the_turn_is_not_graded(metric, monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
    text = "a" * 80 + "b"
    turn = graded_turn(text if metric["metric"] == "regex" else json.dumps(text), **metric)
    assert turn.outcome == "errored"
    assert "simplify it" in turn.errors[0]


ORDER = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"$ref": "#/$defs/id"}, "tags": {"uniqueItems": True}},
    "$defs": {"id": {"type": "integer"}},
}


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"id": 7, "tags": [1, true, {"a": 1}, {"a": 2}]}', None),
        ('```json\n{"id": 7}\n```', None),
        ('{"id": "7"}', "at `$.id`: `'7' is not of type 'integer'`"),
        ("{}", "at `$`: `'id' is a required property`"),
        ('{"id": 7, "tags": [1, 1.0]}', "at `$.tags`: `[1, 1.0] has non-unique elements`"),
        ('Sure: {"id": 7}', 'expected JSON, got `Sure: {"id": 7}`'),
        ('{"id": NaN}', 'expected JSON, got `{"id": NaN}`'),
        ("[" * 200_000, "the reply's JSON is nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_json_schema_names_the_place_and_the_cause(reply, reason):
    result = measured("json_schema", reply, schema=ORDER)
    assert (result.passed, result.reason) == (reason is None, reason)


def test_json_schema_keeps_the_cause_when_the_value_is_long():
    result = measured("json_schema", json.dumps({"id": "x" * 5000}), schema=ORDER)
    assert result.reason.endswith("… is not of type 'integer'`")


def test_json_schema_follows_the_draft_that_the_schema_names():
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "maximum": 5,
        "exclusiveMaximum": True,
    }
    assert measured("json_schema", "4", schema=schema).passed is True
    assert measured("json_schema", "5", schema=schema).passed is False


def test_json_schema_fetches_no_reference():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/order.json"
        with pytest.raises(api.SuiteError, match="nothing is fetched"):
            measured("json_schema", "{}", schema={"$ref": address})
        with pytest.raises(BlockingIOError):
            server.accept()


REPORT = '{"total": 25587, "note": "see 12", "paid": false, "lines": [{"sku": "7"}], "tax": null}'


def test_response_path_grades_one_field():
    assert measured("numeric", REPORT, "25587", response_path="total").passed
    assert measured("equality", REPORT, "see 12", response_path="note").passed
    assert measured("equality", REPORT, "false", response_path="paid").passed


def test_response_path_keeps_a_fields_type_for_a_schema():
    path = "lines[0].sku"
    assert measured("json_schema", REPORT, schema={"type": "string"}, response_path=path).passed


@pytest.mark.parametrize(
    ("reply", "path", "reason"),
    [
        (REPORT, "missing", "no `missing` in"),
        (REPORT, "tax", "no `tax` in"),
        (REPORT, "abs(note)", "cannot read `abs(note)`"),
        ("Sorry.", "total", "expected JSON, got `Sorry.`"),
    ],
)
def test_a_missing_field_fails_even_a_check_that_nothing_would_meet(reply, path, reason):
    result = measured("not_contains", reply, value="secret", response_path=path)
    assert result.passed is False
    assert result.reason.startswith(reason)


def test_a_lone_surrogate_spelt_in_json_leaves_the_result_storable():
    turn = graded_turn('{"a": "\\ud800"}', "x", metric="equality", response_path="a")
    assert json.loads(turn.model_dump_json())["passed"] is False
