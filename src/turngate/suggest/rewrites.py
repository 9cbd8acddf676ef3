"""One change to what a case expects, and the changes that make an expected value match."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct
from pydantic import ValidationError

from turngate.checks.tools.matchers import value_differences
from turngate.compare.differences import canonical
from turngate.suite.matchers import MATCHER_KEYS, as_matcher
from turngate.suite.models import Case
from turngate.suite.syntax.nodes import Step
from turngate.text import quote, quote_json

Path = tuple[Step, ...]


class CannotAccept(Exception):
    """Says why a failing turn is left as it is."""


class Rewrite(Struct, frozen=True):
    # From the case, in the suite's own keys: `("turns", 0, "expected_tools", 1, "name")`.
    path: Path
    before: Any
    after: Any
    # A `tool` is a value that names one. A `key` is the last step of the path, and not its value.
    # With `items`, those of `after` are added to a list, for the renamed tools in `before`.
    kind: Literal["value", "tool", "key", "items"] = "value"


def as_data(case: Case) -> dict[str, Any]:
    """Returns all that a case says, without the places where it says it."""
    places = {"file": True, "turns": {"__all__": {"line"}}}
    return case.model_dump(mode="json", by_alias=True, exclude=places)  # type: ignore[arg-type]


def rewritten_case(case: Case, rewrites: Iterable[Rewrite]) -> Case:
    data = as_data(case)
    for rewrite in rewrites:
        parent: Any = data
        for step in rewrite.path[:-1]:
            parent = parent[step]
        if rewrite.kind == "key":
            parent[rewrite.after] = parent.pop(rewrite.before)
        elif rewrite.kind == "items":
            parent[rewrite.path[-1]] += rewrite.after
        else:
            parent[rewrite.path[-1]] = rewrite.after
    for entry in (entry for turn in data["turns"] for entry in turn["expected_tools"]):
        if entry.get("any_of"):
            entry["name"] = " or ".join(dict.fromkeys(one["name"] for one in entry["any_of"]))
    try:
        return Case.model_validate(data)
    except ValidationError:
        raise CannotAccept("its new value is not one that a suite can hold") from None


def value_rewrites(expected: Any, actual: Any, path: Path) -> Iterator[Rewrite]:
    """Yields the smallest changes after which `expected` matches. Each matcher keeps its kind."""
    if _matches(expected, actual):
        return
    kind, operand = as_matcher(expected)
    if kind == "literal":
        yield from _literal_rewrites(operand, actual, (*path, kind))
    elif kind == "fuzzy" and type(actual) in (str, int, float):
        yield Rewrite((*path, kind), operand, actual)
    elif kind == "any_order" and isinstance(actual, list) and not _holds_a_matcher(operand):
        yield Rewrite((*path, kind), operand, _as_expected(_in_the_order_of(operand, actual)))
    elif kind is None and expected and isinstance(expected, dict) and isinstance(actual, dict):
        yield from field_rewrites(expected, actual, path)
    elif _are_lists_of_one_length(expected, actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from value_rewrites(*pair, (*path, index))
    elif _holds_a_matcher(expected):
        rule = f"is {quote_json(actual)}, which the matcher {quote_json(expected)} rules out"
        raise CannotAccept(f"{_name(path)} {rule}, and only you can say what it should allow")
    else:
        yield Rewrite(path, expected, _as_expected(actual))


def field_rewrites(
    expected: dict[str, Any], actual: dict[str, Any], path: Path
) -> Iterator[Rewrite]:
    """Does the same for each field. One that is gone is followed only to a new name."""
    unlisted = {key: value for key, value in actual.items() if key not in expected}
    for key, value in expected.items():
        if key in actual:
            yield from value_rewrites(value, actual[key], (*path, key))
            continue
        names = [name for name in unlisted if _matches(value, unlisted[name])]
        # Any flag that happens to be true would pass for the new name of another.
        if len(names) != 1 or isinstance(unlisted[names[0]], bool | None):
            raise CannotAccept(f"{quote(key)} is missing, and dropping it would check less")
        del unlisted[names[0]]
        yield Rewrite((*path, key), key, names[0], "key")


def _literal_rewrites(expected: Any, actual: Any, path: Path) -> Iterator[Rewrite]:
    if _matches({"literal": expected}, actual):
        return
    steps: Iterable[Step]
    if _are_lists_of_one_length(expected, actual):
        steps = range(len(expected))
    elif isinstance(expected, dict) and isinstance(actual, dict) and {*expected} == {*actual}:
        steps = expected
    else:
        yield Rewrite(path, expected, actual)
        return
    for step in steps:
        yield from _literal_rewrites(expected[step], actual[step], (*path, step))


def _matches(expected: Any, actual: Any) -> bool:
    return next(value_differences(expected, actual), None) is None


def _are_lists_of_one_length(left: Any, right: Any) -> bool:
    return isinstance(left, list) and isinstance(right, list) and len(left) == len(right)


def _in_the_order_of(expected: list[Any], actual: list[Any]) -> list[Any]:
    """Sorts the items so that those already listed keep their order, whatever the trial's was."""
    places = {canonical(item): index for index, item in enumerate(expected)}
    return sorted(actual, key=lambda item: (places.get(key := canonical(item), len(expected)), key))


def _holds_a_matcher(value: Any) -> bool:
    if isinstance(value, dict):
        return as_matcher(value)[0] is not None or any(map(_holds_a_matcher, value.values()))
    return isinstance(value, list) and any(map(_holds_a_matcher, value))


def _as_expected(value: Any) -> Any:
    """Wraps whatever part of an agent's value would be read as a matcher."""
    if isinstance(value, list):
        return list(map(_as_expected, value))
    if not isinstance(value, dict) or not value:
        return value
    if value.keys() <= MATCHER_KEYS:
        return {"literal": value}
    return {key: _as_expected(item) for key, item in value.items()}


def _name(path: Path) -> str:
    return quote(next(step for step in reversed(path) if isinstance(step, str)))
