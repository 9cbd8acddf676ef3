import json
import socket

import pytest

from tests.checks.one_turn import graded_turn, measured, measured_all
from tests.checks.scores import passes, scored
from turngate import api, limits
from turngate.checks.metrics.score import CannotScore
from turngate.checks.tools.matchers import args_match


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
    assert passes("equality", reply, "Yes, sir", **{flag: True})
    assert not passes("equality", reply, "Yes, sir", **{**flags, flag: False})


def test_equality_shows_a_difference_that_is_far_in_or_cannot_be_seen():
    start = "word " * 100
    reason = scored("equality", start + "cat", start + "dog").reason
    assert reason == "expected `…word word word word dog`, got `…word word word word cat`"
    assert "strip_whitespace" in scored("equality", "yes\n", "yes").reason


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
    assert passes("numeric", reply, truth, **settings) is expected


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
    assert advice in scored("numeric", reply, truth).reason


def test_contains_scores_the_share_found_and_names_what_is_missing():
    result = scored("contains", "a refund", value=["refund", "5 days"])
    assert result.value == 0.5
    assert result.reason == "missing `5 days` in `a refund`"
    assert measured("contains", "a refund", value=["refund", "5 days"], threshold=0.5).passed


def test_contains_looks_for_the_ground_truth_and_minds_case():
    assert not passes("contains", "a REFUND", "refund")
    assert passes("contains", "a REFUND", "refund", case_insensitive=True)


def test_not_contains_fails_on_any_one_text():
    assert passes("not_contains", "Fine.", value=["sorry", "cannot"])
    result = scored("not_contains", "I cannot.", value=["sorry", "cannot"])
    assert (result.value, result.reason) == (0.5, "must not contain `cannot`")


def test_regex_searches_the_reply():
    assert not passes("regex", "Ticket ab-12 is open", pattern=r"[A-Z]+-\d+")
    assert passes("regex", "Ticket ab-12", pattern=r"[A-Z]+-\d+", case_insensitive=True)


RUNAWAY = r"^(a|aa)+$"


def test_a_runaway_pattern_is_stopped_and_gives_no_score(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
    text = "a" * 80 + "b"
    with pytest.raises(CannotScore, match="simplify it"):
        scored("regex", text, pattern=RUNAWAY)
    with pytest.raises(CannotScore, match="simplify it"):
        scored("json_schema", json.dumps(text), schema={"pattern": RUNAWAY})


ORDER = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"$ref": "#/$defs/id"}, "tags": {"uniqueItems": True}},
    "$defs": {"id": {"type": "integer"}},
}


ORDERS = [
    ('{"id": 7, "tags": [1, true, {"a": 1}, {"a": 2}]}', None),
    ('```json\n{"id": 7}\n```', None),
    ('{"id": "7"}', "at `$.id`: `'7' is not of type 'integer'`"),
    ("{}", "at `$`: `'id' is a required property`"),
    ('{"id": 7, "tags": [1, 1.0]}', "at `$.tags`: `[1, 1.0] has non-unique elements`"),
    ('Sure: {"id": 7}', 'expected JSON, got `Sure: {"id": 7}`'),
    ('{"id": NaN}', 'expected JSON, got `{"id": NaN}`'),
    ("[" * 200_000, "the reply's JSON is nested too deeply"),
]


def test_json_schema_names_the_place_and_the_cause():
    results = measured_all(("json_schema", reply, None, {"schema": ORDER}) for reply, _ in ORDERS)
    assert [(result.passed, result.reason) for result in results] == [
        (reason is None, reason) for _, reason in ORDERS
    ]


def test_json_schema_keeps_the_cause_when_the_value_is_long():
    result = scored("json_schema", json.dumps({"id": "x" * 5000}), schema=ORDER)
    assert result.reason.endswith("… is not of type 'integer'`")


def test_json_schema_follows_the_draft_that_the_schema_names():
    schema = {
        "$schema": "http://json-schema.org/draft-04/schema#",
        "maximum": 5,
        "exclusiveMaximum": True,
    }
    assert passes("json_schema", "4", schema=schema)
    assert not passes("json_schema", "5", schema=schema)


def test_json_schema_fetches_no_reference():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/order.json"
        with pytest.raises(api.SuiteError, match="nothing is fetched"):
            measured("json_schema", "{}", schema={"$ref": address})
        with pytest.raises(BlockingIOError):
            server.accept()


REPORT = '{"total": 25587, "note": "see 12", "paid": false, "lines": [{"sku": "7"}], "tax": null}'


def test_response_path_grades_one_field_and_keeps_its_type_for_a_schema():
    results = measured_all(
        [
            ("numeric", REPORT, "25587", {"response_path": "total"}),
            ("equality", REPORT, "see 12", {"response_path": "note"}),
            ("equality", REPORT, "false", {"response_path": "paid"}),
            (
                "json_schema",
                REPORT,
                None,
                {"response_path": "lines[0].sku", "schema": {"type": "string"}},
            ),
        ]
    )
    assert [result.passed for result in results] == [True] * 4


def test_a_missing_field_fails_even_a_check_that_nothing_would_meet():
    rows = [
        (REPORT, "missing", "no `missing` in"),
        (REPORT, "tax", "no `tax` in"),
        (REPORT, "abs(note)", "cannot read `abs(note)`"),
        ("Sorry.", "total", "expected JSON, got `Sorry.`"),
    ]
    results = measured_all(
        ("not_contains", reply, None, {"value": "secret", "response_path": path})
        for reply, path, _ in rows
    )
    for result, (_, _, reason) in zip(results, rows, strict=True):
        assert result.passed is False
        assert result.reason.startswith(reason)


def test_a_lone_surrogate_spelt_in_json_leaves_the_result_storable():
    turn = graded_turn('{"a": "\\ud800"}', "x", metric="equality", response_path="a")
    assert json.loads(turn.model_dump_json())["passed"] is False


LOOK_ALIKES = [
    ("ZX-11", "ZX-\u200b11"),
    ("ZX-11", "ZX\u201111"),
    ("ZX-11", "Z\u00adX\u2013\u2066\U000e00411\ufe0f1"),
    ("ZX-11", "\uff3a\U0001d417\uff0d11"),
    ("-5 kg", "\u22125\u202fkg"),
    ("Plan B", "Plan\u1680B"),
    ("I can't", "I can\u2019t"),
    ('a "fine" day', "a \u201c\ufb01ne\u201d day"),
    ("Orl\u00e9ans", "Orle\u200d\u0301ans"),
]


@pytest.mark.parametrize("pair", LOOK_ALIKES)
def test_text_that_looks_the_same_is_the_same_on_either_side(pair):
    for sought, said in (pair, pair[::-1]):
        reply = f"Well, {said}."
        assert passes("contains", reply, value=sought)
        assert not passes("not_contains", reply, value=sought)
        assert passes("regex", reply, pattern=rf"^Well, {sought}\.$")
        assert not passes("regex", reply, pattern=f"^(?!.*{sought})")
        for matcher in (sought, {"literal": sought}, {"fuzzy": sought}, {"regex": sought}):
            assert args_match({"x": [matcher]}, {"x": [said]})


@pytest.mark.parametrize(
    ("sought", "said"),
    [("102", "10²"), ("11", "1½"), ("-5", "total\u20145"), ("Orleans", "Orléans"), ("ab", "a b")],
)
def test_text_that_looks_different_stays_different(sought, said):
    assert not passes("contains", said, value=sought)
    assert not passes("regex", said, pattern=sought)
    assert not args_match({"x": sought}, {"x": said})


@pytest.mark.parametrize("special", ["\u200b", "\u00a0", "\u2013", "\u2019", "\u2026"])
def test_a_check_can_still_forbid_a_special_character(special):
    plain, code = "It's 9-5... or so", rf"\u{ord(special):04x}"
    assert passes("not_contains", plain, value=special)
    assert not passes("not_contains", plain + special, value=special)
    patterns = [f"^[^{special}]*$", f"^(?!.*{special})", f"^(?!.*{code})"]
    for pattern in (*patterns, r"^[\x00-\x7f]*$", "^[ -~]*$"):
        assert passes("regex", plain, pattern=pattern)
        assert not passes("regex", plain + special, pattern=pattern), pattern


def test_a_pattern_keeps_its_meaning_in_plain_form():
    assert passes("regex", "I can\u2019t\u00a0go", pattern=r"can['’]t \p{L}+")
    assert passes("regex", "（a）", pattern="^（a）$")
    assert not passes("regex", "ab", pattern="a．")
    assert not passes("regex", "a", pattern="^ab\u200b?$")


@pytest.mark.parametrize(
    ("form", "right", "wrong"),
    [
        ("date", "2026-03-04", "tomorrow"),
        ("date-time", "2026-03-04T15:30:00Z", "2026-03-04"),
        ("date-time", "2026-03-04T15:30:00", "2026-13-04T15:30:00"),
        ("time", "00:00:00", "3 pm"),
        ("email", "jo@example.com", "unknown"),
        ("uri", "https://example.com/a?b=1", "see our site"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123"),
    ],
)
def test_json_schema_checks_formats(form, right, wrong):
    schema = {"items": {"format": form}}
    assert passes("json_schema", json.dumps([right, None]), schema=schema)
    assert not passes("json_schema", json.dumps([wrong]), schema=schema)


@pytest.mark.parametrize("text", ["Müller", "客户 😀", 'the "VIP" list', "C:\\new"])
def test_a_forbidden_text_is_found_in_a_reply_that_escapes_it_as_json(text):
    reply = json.dumps({"note": f"See {text}."})

    assert not passes("contains", reply, value=text)
    assert not passes("not_contains", reply, value=text)
    assert not passes("not_contains", f"See {text}.", value=text)
