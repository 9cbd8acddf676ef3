import pytest

from tests.builders import make_case, write_replay
from turngate import api
from turngate.checks.tools.matchers import args_match


def accepts(matcher, value):
    return args_match({"x": matcher}, {"x": value})


@pytest.mark.parametrize(
    ("matcher", "value"),
    [
        (1, 1.0),
        (None, None),
        ([1, [2]], [1.0, [2.0]]),
        ({"fuzzy": "181,001"}, 181001),
        ({"fuzzy": 181001}, "181 001.0"),
        ({"fuzzy": "12,34,567"}, 1234567),
        ({"fuzzy": "New  York"}, " new york"),
        ({"fuzzy": "Paris, France"}, "paris france"),
        ({"fuzzy": "STRASSE"}, "Straße"),
        ({"fuzzy": "14.1%"}, 0.141),
        ({"fuzzy": "14.1%"}, 14.1),
        ({"fuzzy": 0.141}, "14.1 %"),
        ({"fuzzy": 0.3}, 0.1 + 0.2),
        ({"fuzzy": "−5"}, -5),
        ({"fuzzy": "True"}, True),
        ({"regex": r"HAT\d{3}"}, "HAT136"),
        ({"regex": r"\d+"}, 25.0),
        ({"any_order": [{"regex": "a|b"}, "a"]}, ["a", "b"]),
        ({"literal": {"regex": "a+"}}, {"regex": "a+"}),
        ({"query": "x", "fuzzy": True}, {"query": "x", "fuzzy": True}),
        ({"start": {"regex": "2025-.*"}}, {"start": "2025-10-01", "end": "2025-12-31"}),
        ([{"id": {"fuzzy": "A"}}], [{"id": "a", "seats": 2}]),
    ],
)
def test_a_matcher_accepts(matcher, value):
    assert accepts(matcher, value)


@pytest.mark.parametrize(
    ("matcher", "value"),
    [
        (True, 1),
        (0, False),
        ([True], [1]),
        (1, "1"),
        (None, ""),
        ("a", "A"),
        (2**53 + 1, float(2**53)),
        ([1, 2], [2, 1]),
        ([1], [1, 2]),
        ({}, {"region": "EU"}),
        ({"a": 1}, [1]),
        ({"fuzzy": "25587"}, -25587),
        ({"fuzzy": "5"}, 25),
        ({"fuzzy": "1,5"}, 15),
        ({"fuzzy": "14.1"}, 0.141),
        ({"fuzzy": "14.1%"}, "0.141%"),
        ({"fuzzy": "0.0000000001"}, 0),
        ({"fuzzy": "12345678901234567"}, 12345678901234568),
        ({"fuzzy": "1e999"}, "2e999"),
        ({"fuzzy": "York"}, "New York"),
        ({"regex": "HAT"}, "HAT136"),
        ({"regex": "a"}, "a\n"),
        ({"regex": ".+"}, None),
        ({"any_order": ["a", "a"]}, ["a", "b"]),
        ({"any_order": ["a"]}, ["a", "b"]),
        ({"literal": {"regex": "a+"}}, "aa"),
        ({"literal": {"a": 1}}, {"a": 1, "b": 2}),
    ],
)
def test_a_matcher_rejects(matcher, value):
    assert not accepts(matcher, value)


def test_extra_arguments_are_fine_but_a_missing_one_is_not_null():
    assert args_match({"a": 1}, {"a": 1, "b": 2})
    assert not args_match({"a": None}, {})


def loaded_args(folder, args):
    case = make_case("one", {"input": "Go", "expected_tools": [{"name": "t", "args": args}]})
    return api.load(write_replay(folder, (case,))).test_cases[0].turns[0].expected_tools[0].args


def test_an_argument_may_be_named_like_a_matcher(tmp_path):
    assert args_match(loaded_args(tmp_path, {"regex": "("}), {"regex": "("})


@pytest.mark.parametrize(
    ("matcher", "place", "cause"),
    [
        ({"regex": "("}, "x.regex", "not a valid regular expression"),
        ([1, {"a": {"regex": "["}}], "x item 2: a.regex", "not a valid regular expression"),
        ({"any_order": [{"regex": "("}]}, "x.any_order item 1: regex", "not a valid"),
        ({"regex": ["a-z"]}, "x.regex", "needs a pattern in quotes"),
        ({"fuzzy": True}, "x.fuzzy", "{literal: {fuzzy: ...}}"),
        ({"any_order": "a"}, "x.any_order", "needs a list"),
        ({"fuzzy": "a", "regex": "a"}, "x", "cannot be combined"),
    ],
)
def test_an_unusable_matcher_is_reported_with_its_place(tmp_path, matcher, place, cause):
    with pytest.raises(api.SuiteError) as raised:
        loaded_args(tmp_path, {"x": matcher})
    assert f"args.{place}: " in str(raised.value)
    assert cause in str(raised.value)


def test_nothing_inside_a_literal_is_a_matcher(tmp_path):
    value = {"a": {"regex": "("}}
    assert args_match(loaded_args(tmp_path, {"x": {"literal": value}}), {"x": value})
