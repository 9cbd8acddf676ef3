"""Matches tool names, and checks the argument matchers that a suite writes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from turngate.patterns import pattern_problem
from turngate.suite.source import Mistake
from turngate.suite.syntax.nodes import Step

MATCHER_KEYS = frozenset({"fuzzy", "regex", "literal", "any_order", "any_of", "between"})
SPACED_NAME = "starts or ends with a space, so it would match no tool; remove the space"
# A date or a time of day, written so that its text sorts as it does.
SORTABLE_TEXT = r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?|\d\d:\d\d(?::\d\d.*)?"
# A single underscore is not one: `resend_email` and `dry_run_send_email` are other tools.
_NAMESPACE_ENDS = ("-", ".", "__", "/", ":")


def names_tool(wanted: str, called: str) -> bool:
    """Matches the whole name, or the part after a namespace. `*` stands for any text."""
    if "*" in wanted:
        pattern = wanted.replace("[", "[[]").replace("?", "[?]")
        starts = ("", *(f"*{end}" for end in _NAMESPACE_ENDS))
        return any(fnmatchcase(called, start + pattern) for start in starts)
    if not called.endswith(wanted):
        return False
    return called == wanted or called.removesuffix(wanted).endswith(_NAMESPACE_ENDS)


def spaced_names(field: str, tools: Iterable[str]) -> Iterator[Mistake]:
    return (((field, i), SPACED_NAME) for i, tool in enumerate(tools) if tool != tool.strip())


def as_matcher(expected: Any) -> tuple[str | None, Any]:
    """Returns a matcher's kind and operand, or None and the value itself.

    Only a mapping of one key is a matcher, so `{query: x, fuzzy: true}` stays a plain value.
    """
    if isinstance(expected, dict) and len(expected) == 1:
        [(key, operand)] = expected.items()
        if key in MATCHER_KEYS:
            return key, operand
    return None, expected


def matcher_mistakes(field: str, matchers: Mapping[str, Any] | None) -> Iterator[Mistake]:
    for key, value in (matchers or {}).items():
        yield from value_mistakes(value, (field, key))


def value_mistakes(expected: Any, place: tuple[Step, ...]) -> Iterator[Mistake]:
    kind, operand = as_matcher(expected)
    if kind is not None:
        if cause := _operand_problem(kind, operand):
            yield (*place, kind), cause
        elif kind in ("any_order", "any_of"):
            yield from value_mistakes(operand, (*place, kind))
    elif isinstance(expected, dict):
        if expected and expected.keys() <= MATCHER_KEYS:
            keys = " and ".join(f'"{key}"' for key in expected)
            yield place, f"{keys} cannot be combined; {_escape_advice('...')}"
            return
        for key, value in expected.items():
            yield from value_mistakes(value, (*place, key))
    elif isinstance(expected, list | tuple):
        for index, value in enumerate(expected):
            yield from value_mistakes(value, (*place, index))


def _operand_problem(kind: str, operand: Any) -> str | None:
    scalar = isinstance(operand, str | int | float) and not isinstance(operand, bool)
    advice = _escape_advice(f"{kind}: ...")
    if kind == "any_order" and not isinstance(operand, list | tuple):
        return f"needs a list; {advice}"
    if kind == "any_of" and not (operand and isinstance(operand, list | tuple)):
        return f"needs a list of at least one value; {advice}"
    if kind == "between" and (cause := range_problem(operand)):
        return f"{cause}; {advice}"
    if kind == "fuzzy" and not scalar:
        return f"needs text or a number; {advice}"
    if kind == "regex":
        return pattern_problem(str(operand)) if scalar else f"needs a pattern in quotes; {advice}"
    return None


def range_problem(operand: Any) -> str | None:
    is_pair = isinstance(operand, list | tuple) and len(operand) == 2
    ends = [end for end in operand if end is not None] if is_pair else []
    numbers = all(type(end) in (int, float) for end in ends)
    dates = all(isinstance(end, str) and re.fullmatch(SORTABLE_TEXT, end) for end in ends)
    if not ends or not (numbers or dates):
        return "needs [lowest, highest]: numbers, or ISO dates or times, with null for an open end"
    return "has its highest value first, so nothing could match" if ends != sorted(ends) else None


def _escape_advice(inside: str) -> str:
    return f"if the argument really is this mapping, write {{literal: {{{inside}}}}}"
