"""Matchers for a call's arguments, and for its result."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import takewhile
from typing import Any, Final

from turngate.checks.tools.pairing import pair_most
from turngate.patterns import pattern_matches
from turngate.suite.matchers import as_matcher
from turngate.text import json_text, quote, quote_json

Place = tuple[str | int, ...]

_ABSENT: Final = object()
_DIFFERENCES_SHOWN = 3
# A comma counts only between groups of digits, so that "1,5" is not fifteen.
_NUMBER = (
    r"[-+]?(?:\d{1,3}(?:,\d{2,3})*,\d{3}|\d+(?:['’_]\d{3})*|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d{1,3})?%?"
)
_LONGEST_NUMBER = 100


@dataclass(frozen=True, slots=True)
class Difference:
    """One value that its matcher does not accept."""

    place: Place
    expected: Any
    actual: Any

    @property
    def argument(self) -> str:
        return _dotted(self.place[:1])

    def __str__(self) -> str:
        name, wanted = quote(_dotted(self.place)), _wanted(self.expected)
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


def args_match(expected: Mapping[str, Any], actual: Mapping[str, Any]) -> bool:
    """Whether every expected argument is there and matches. Raises `PatternTimeout`."""
    return next(differences(expected, actual), None) is None


def differences(
    expected: Mapping[str, Any], actual: Mapping[str, Any], place: Place = ()
) -> Iterator[Difference]:
    """Each innermost value that does not match. Raises `PatternTimeout`."""
    for key, value in expected.items():
        yield from _compare(value, actual.get(key, _ABSENT), (*place, key))


def describe(found: Sequence[Difference]) -> str:
    text = "; ".join(map(str, found[:_DIFFERENCES_SHOWN]))
    rest = len(found) - _DIFFERENCES_SHOWN
    return f"{text}; and {rest} more" if rest > 0 else text


def _compare(expected: Any, actual: Any, place: Place) -> Iterator[Difference]:
    kind, operand = as_matcher(expected)
    if actual is _ABSENT:
        yield Difference(place, expected, actual)
    elif kind is not None:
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


def _lists_of_one_length(left: Any, right: Any) -> bool:
    return (
        isinstance(left, list | tuple)
        and isinstance(right, list | tuple)
        and len(left) == len(right)
    )


def _equal(expected: Any, actual: Any) -> bool:
    """JSON equality: 1 is 1.0, but true is not 1."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            _equal(value, actual[key]) for key, value in expected.items()
        )
    if _lists_of_one_length(expected, actual):
        return all(map(_equal, expected, actual))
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
    text = unicodedata.normalize("NFKC", _as_text(value)).casefold()
    return "".join(text.split()).replace("−", "-")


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
    wants = [
        {i for i, got in enumerate(actual) if next(_compare(wanted, got, ()), None) is None}
        for wanted in expected
    ]
    return len(pair_most(wants)) == len(wants)


_MATCHERS = {"fuzzy": _fuzzy, "regex": _regex, "literal": _equal, "any_order": _any_order}


def _as_text(value: Any) -> str:
    if isinstance(value, str) or type(value) in (int, float):
        return str(value)
    return json_text(value)


def _wanted(expected: Any) -> str:
    kind, operand = as_matcher(expected)
    if kind == "fuzzy":
        return f"something like {quote_json(operand)}"
    if kind == "regex":
        return f"a match for {quote(str(operand))}"
    return f"{quote_json(operand)} in any order" if kind == "any_order" else quote_json(operand)


def _dotted(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return "".join(steps).removeprefix(".")
