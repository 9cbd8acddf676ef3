"""Matchers for a call's arguments, and for its result.

`regex` matches a value that is not text as its JSON, and never matches null. `fuzzy` with a
percentage accepts both scales, so "14.1%" accepts 14.1 and 0.141. `between` also reads a number in
text, and compares ISO dates and times as they are written. `{}` accepts only `{}`. A matcher's word
is special only as a mapping's one key, and never directly under `args`.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import Any, Final

from msgspec import Struct

from turngate.appearance import looks_the_same, plain_form
from turngate.checks.tools.pairing import pair_most
from turngate.patterns import pattern_matches
from turngate.suite.matchers import SORTABLE_TEXT, as_matcher, range_problem
from turngate.text import first_few, json_text, quote, quote_json

Place = tuple[str | int, ...]

_ABSENT: Final = object()
DIFFERENCES_SHOWN = 3
_CHOICES_SHOWN = 5
# A comma counts only between groups of digits, so that "1,5" is not fifteen.
_NUMBER = (
    r"[-+]?(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+(?:['’_]\d{3})*|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d{1,3})?%?"
)
_LONGEST_NUMBER = 100


class Difference(Struct, frozen=True):
    """One value that its matcher does not accept."""

    place: Place
    expected: Any
    actual: Any

    @property
    def argument(self) -> str:
        return _dotted(self.place[:1])

    @property
    def path(self) -> str:
        return _dotted(self.place) or "state"

    def __str__(self) -> str:
        name, wanted = quote(self.path), in_words(self.expected)
        got = "missing" if self.actual is _ABSENT else quote_json(self.actual)
        # Two long values that were cut short may show nothing of how they differ.
        if got.endswith("…`") and wanted.endswith("…`"):
            match self.expected, self.actual:
                case list(expected), list(actual):
                    return f"{name} has a length of {len(actual)}, expected {len(expected)}"
                case str(expected), str(actual) if got == wanted:
                    alike = sum(takewhile(bool, map(str.__eq__, expected, actual)))
                    return f"{name} is {got}, and differs from character {alike + 1} on"
        return f"{name} is {got}, expected {wanted}"


class UnlistedArgument(Difference, frozen=True):
    """An argument that `only_args` rules out."""

    def __str__(self) -> str:
        return f"{quote(self.path)} is {quote_json(self.actual)}, but `only_args` does not allow it"


def args_match(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> bool:
    """Whether every expected argument is there and matches. Raises `PatternTimeout`."""
    return next(differences(expected, actual), None) is None


def differences(
    expected: Mapping[str, Any], actual: Mapping[str, Any], place: Place = ()
) -> Iterator[Difference]:
    """Each innermost value that does not match. Raises `PatternTimeout`."""
    for key, value in expected.items():
        yield from _compare(value, actual.get(key, _ABSENT), (*place, key))


def value_differences(expected: Any, actual: Any) -> Iterator[Difference]:
    """The same for any value, also inside what must match as a whole. Raises `PatternTimeout`."""
    for found in _compare(expected, actual, ()):
        kind, operand = as_matcher(found.expected)
        is_whole = kind == "literal" and isinstance(operand, dict | list)
        inner = _inner_differences(operand, found.actual, found.place) if is_whole else []
        yield from inner or [found]


def _inner_differences(expected: Any, actual: Any, place: Place) -> list[Difference]:
    if type(expected) is not type(actual):
        return []
    from deepdiff import DeepDiff
    from deepdiff.helper import notpresent

    found = DeepDiff(
        expected,
        actual,
        view="tree",
        threshold_to_diff_deeper=0,
        ignore_private_variables=False,
        zip_ordered_iterables=True,
    )
    return [
        Difference(
            (*place, *level.path(output_format="list")),
            _ABSENT if level.t1 is notpresent else {"literal": level.t1},
            _ABSENT if level.t2 is notpresent else level.t2,
        )
        for levels in found.values()
        for level in levels
        if not _equal(level.t1, level.t2)
    ]


def describe(found: Sequence[Difference]) -> str:
    text = "; ".join(map(str, found[:DIFFERENCES_SHOWN]))
    rest = len(found) - DIFFERENCES_SHOWN
    return f"{text}; and {rest} more" if rest > 0 else text


def _compare(expected: Any, actual: Any, place: Place) -> Iterator[Difference]:
    kind, operand = as_matcher(expected)
    if actual is _ABSENT:
        yield Difference(place, expected, actual)
    # A tool's own filters may be spelt as these two are, and are then compared as values.
    elif kind is not None and not (kind in ("any_of", "between") and _has_key(actual, kind)):
        if not _MATCHERS[kind](operand, actual):
            yield Difference(place, expected, actual)
    # An empty mapping would accept any other, which nobody who writes `filters: {}` means.
    elif expected and isinstance(expected, dict) and isinstance(actual, dict):
        yield from differences(expected, actual, place)
    elif _lists_of_one_length(expected, actual):
        for index, (wanted, got) in enumerate(zip(expected, actual, strict=True)):
            yield from _compare(wanted, got, (*place, index))
    elif not _equal(expected, actual):
        yield Difference(place, expected, actual)


def _has_key(value: Any, key: str) -> bool:
    return isinstance(value, dict) and key in value


def _matches(expected: Any, actual: Any) -> bool:
    return next(_compare(expected, actual, ()), None) is None


def _lists_of_one_length(left: Any, right: Any) -> bool:
    return (
        isinstance(left, list | tuple)
        and isinstance(right, list | tuple)
        and len(left) == len(right)
    )


def _equal(expected: Any, actual: Any) -> bool:
    """JSON equality: 1 is 1.0, but true is not 1. Texts are equal if they look it."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            _equal(value, actual[key]) for key, value in expected.items()
        )
    if _lists_of_one_length(expected, actual):
        return all(map(_equal, expected, actual))
    if isinstance(expected, str) and isinstance(actual, str):
        return looks_the_same(expected, actual)
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def _fuzzy(expected: Any, actual: Any) -> bool:
    wanted, got = _squeezed(expected), _squeezed(actual)
    if max(len(wanted), len(got)) > _LONGEST_NUMBER:
        return wanted.replace(",", "") == got.replace(",", "")
    wanted_values, got_values = _readings(wanted), _readings(got)
    if not wanted_values or not got_values:
        return wanted.replace(",", "") == got.replace(",", "") and not (wanted_values or got_values)
    if len(wanted_values) == len(got_values):
        return _close(wanted_values[0], got_values[0])
    return any(_close(left, right) for left in wanted_values for right in got_values)


def _squeezed(value: Any) -> str:
    text = unicodedata.normalize("NFKC", plain_form(_as_text(value))).casefold()
    return "".join(text.split())


@lru_cache(maxsize=4096)
def _readings(text: str) -> tuple[Decimal, ...]:
    """The values that the text may stand for: "14.1%" is passed as 14.1 or as 0.141."""
    if not re.fullmatch(_NUMBER, text):
        return ()
    value = Decimal(re.sub(r"[,'’_%]", "", text))
    return (value, value / 100) if text.endswith("%") else (value,)


def _close(left: Decimal, right: Decimal) -> bool:
    """Allows for the noise of float arithmetic, but never joins two integers, such as ids."""
    if left == right:
        return True
    if left == left.to_integral_value() and right == right.to_integral_value():
        return False
    return math.isclose(left, right, rel_tol=1e-12)


def _regex(pattern: Any, actual: Any) -> bool:
    # `.+` asks for a value, and null is the lack of one.
    if actual is None:
        return False
    if pattern_matches(str(pattern), _as_text(actual), whole=True):
        return True
    whole_number = isinstance(actual, float) and actual.is_integer()
    return whole_number and pattern_matches(str(pattern), str(int(actual)), whole=True)


def _any_order(expected: Any, actual: Any) -> bool:
    if not _lists_of_one_length(expected, actual):
        return False
    wants = [{i for i, got in enumerate(actual) if _matches(wanted, got)} for wanted in expected]
    return len(pair_most(wants)) == len(wants)


def _any_of(choices: Any, actual: Any) -> bool:
    return isinstance(choices, list | tuple) and any(_matches(one, actual) for one in choices)


def _between(ends: Any, actual: Any) -> bool:
    """Both ends count. A decimal in a database or in JSON often comes as text."""
    if range_problem(ends) or isinstance(actual, bool) or not isinstance(actual, str | int | float):
        return False
    low, high = ends
    actual = plain_form(actual) if isinstance(actual, str) else actual
    if isinstance(low, str) or isinstance(high, str):
        low, high, text = (str(each or "").replace(" ", "T", 1) for each in (low, high, actual))
        # A day holds all of its hours.
        return bool(re.fullmatch(SORTABLE_TEXT, text)) and low <= text and text[: len(high)] <= high
    if len(text := str(actual).strip().lower()) > _LONGEST_NUMBER or text.endswith("%"):
        return False
    return any(
        (low is None or Decimal(str(low)) <= value)
        and (high is None or value <= Decimal(str(high)))
        for value in _readings(text)
    )


_MATCHERS = {
    "fuzzy": _fuzzy,
    "regex": _regex,
    "literal": _equal,
    "any_order": _any_order,
    "any_of": _any_of,
    "between": _between,
}


def _as_text(value: Any) -> str:
    if isinstance(value, str) or type(value) in (int, float):
        return str(value)
    return json_text(value)


def has_matcher(expected: Any) -> bool:
    if isinstance(expected, dict):
        return as_matcher(expected)[0] is not None or any(map(has_matcher, expected.values()))
    return isinstance(expected, list | tuple) and any(map(has_matcher, expected))


def in_words(expected: Any) -> str:
    """Says what an expected value accepts. Plain values are JSON, and matchers never are."""
    if expected is _ABSENT:
        return "nothing there"
    kind, operand = as_matcher(expected)
    if kind == "any_of" and isinstance(operand, list | tuple):
        return " or ".join(map(in_words, operand[:_CHOICES_SHOWN])) + " or …" * (
            len(operand) > _CHOICES_SHOWN
        )
    if kind == "between" and not range_problem(operand):
        low, high = map(quote_json, operand)
        if None in operand:
            return f"at most {high}" if operand[0] is None else f"at least {low}"
        return f"from {low} to {high}"
    if kind == "fuzzy":
        return f"something like {quote_json(operand)}"
    if kind == "regex":
        return f"a match for {quote(str(operand))}"
    if kind == "any_order":
        return f"{in_words(operand)} in any order"
    if kind is not None or not has_matcher(operand):
        return quote_json(operand)
    if isinstance(operand, dict):
        return fields_in_words(operand)
    return f"[{first_few(map(in_words, operand))}]"


def fields_in_words(expected: Mapping[str, Any]) -> str:
    if not any(map(has_matcher, expected.values())):
        return quote_json(expected)
    return (
        f"({first_few(f'{quote(str(key))}: {in_words(each)}' for key, each in expected.items())})"
    )


def _dotted(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return "".join(steps).removeprefix(".")
