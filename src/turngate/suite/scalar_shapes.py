"""Text, flags, numbers and choices. The field's type decides what an unquoted value is."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from turngate.suite.document import Document
from turngate.suite.nodes import NULLS, ListNode, MapNode, Node, Scalar, is_null, text_of
from turngate.suite.shape import INVALID, JsonSchema, Shape, refuse
from turngate.suite.wording import quote, shorten, unknown

# YAML 1.2's core schema.
_CORE_FLAGS = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]+)?"
    r"|(?P<endless>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_LONGEST_NUMBER = 300
_LEADING_ZERO = re.compile(r"0[0-9]+")

# Where only a flag can stand, YAML 1.1's words for one are not ambiguous.
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CELL_FLAGS = {**_FLAGS, "1": True, "y": True, "0": False, "n": False}

_BOUNDS = {
    "ge": (operator.ge, "at least", "minimum"),
    "gt": (operator.gt, "more than", "exclusiveMinimum"),
    "le": (operator.le, "at most", "maximum"),
    "lt": (operator.lt, "less than", "exclusiveMaximum"),
}


def _core_number(text: str) -> int | float | None:
    """Infinite for a number that JSON cannot hold; None for text."""
    match = _CORE_NUMBER.fullmatch(text)
    if match is None:
        return None
    if match["endless"] or len(text) > _LONGEST_NUMBER:
        return math.inf
    if match["decimal"]:
        return int(text)
    if match["based"]:
        number = int(text, 0)
        return number if number < 10**_LONGEST_NUMBER else math.inf
    return float(text)


class TextShape(Shape):
    """Keeps what was typed: `no`, `0.10` and `12:30` stay as they are."""

    expects = "text"

    def __init__(self, constraints: Mapping[str, Any]) -> None:
        self._pattern: str | None = constraints.get("pattern")
        # Python's `$` also matches before a last line break, where pydantic's does not.
        strict = re.sub(r"\$$", r"\\Z", self._pattern or "")
        self._search = re.compile(strict).search if strict else None
        self._shortest: int = constraints.get("min_length", 0)

    def fits(self, node: Node) -> bool:
        return isinstance(node, Scalar) and not (node.style == "plain" and node.text in NULLS)

    def convert(self, node: Scalar, document: Document) -> Any:
        text = node.text
        if len(text) >= self._shortest and (self._search is None or self._search(text)):
            return text
        if not text.strip():
            return refuse(node, document, "must not be blank")
        form = "`module:function`" if ":" in (self._pattern or "") else f"`{self._pattern}`"
        return refuse(node, document, f"{quote(text)} does not have the form {form}")

    def advice(self, node: Node) -> str | None:
        if isinstance(node, MapNode | ListNode):
            return 'text that holds ": " or starts with [ or { needs quotes'
        typed = isinstance(node, Scalar) and node.text
        return f"if {shorten(typed)} is meant as text, put it in quotes" if typed else None

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        # An editor takes an unquoted 25587 for a number, where the reader keeps it as text.
        unquoted = ["number", "boolean"] if self._search is None or self._search("1") else []
        schema: JsonSchema = {"type": ["string", *unquoted]}
        if self._pattern:
            schema["pattern"] = self._pattern
        if self._shortest:
            schema["minLength"] = self._shortest
        return schema


class FlagShape(Shape):
    expects = "true or false"

    def fits(self, node: Node) -> bool:
        if not isinstance(node, Scalar) or node.style == "quoted":
            return False
        return node.text.lower() in (_CELL_FLAGS if node.style == "cell" else _FLAGS)

    def convert(self, node: Scalar, document: Document) -> Any:
        return _CELL_FLAGS[node.text.lower()]

    def advice(self, node: Node) -> str | None:
        return "remove the quotes" if (text_of(node) or "").lower() in _FLAGS else None

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return {"type": "boolean"}


class NumberShape(Shape):
    def __init__(self, constraints: Mapping[str, Any], *, whole: bool) -> None:
        self.expects = "a whole number" if whole else "a number"
        self._whole = whole
        self._bounds = {name: constraints[name] for name in _BOUNDS if name in constraints}

    def fits(self, node: Node) -> bool:
        if not isinstance(node, Scalar) or node.style == "quoted":
            return False
        number = _core_number(node.text)
        if number is None or math.isinf(number):
            return False
        return not self._whole or number == int(number)

    def convert(self, node: Scalar, document: Document) -> Any:
        number = _core_number(node.text) or 0
        if all(_BOUNDS[name][0](number, bound) for name, bound in self._bounds.items()):
            return int(number) if self._whole else float(number)
        range_ = " and ".join(f"{_BOUNDS[name][1]} {at:g}" for name, at in self._bounds.items())
        return refuse(node, document, f"must be {range_}, got {shorten(node.text)}")

    def advice(self, node: Node) -> str | None:
        text = text_of(node) or ""
        if isinstance(node, Scalar) and node.style == "quoted" and _CORE_NUMBER.fullmatch(text):
            return "remove the quotes"
        if "," in text and _CORE_NUMBER.fullmatch(text.replace(",", ".", 1)):
            return "use a decimal point, not a decimal comma, and no thousands separator"
        if text.endswith("%"):
            return "write a share, such as 0.8 for 80%"
        return "`${...}` expands only in text settings" if "${" in text else None

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        bounds = {_BOUNDS[name][2]: bound for name, bound in self._bounds.items()}
        return {"type": "integer" if self._whole else "number", **bounds}


class ChoiceShape(Shape):
    def __init__(self, choices: Sequence[str]) -> None:
        self.expects = f"one of {', '.join(choices)}"
        self._choices = choices

    def fits(self, node: Node) -> bool:
        return isinstance(node, Scalar) and not is_null(node)

    def convert(self, node: Scalar, document: Document) -> Any:
        if node.text in self._choices:
            return node.text
        return refuse(node, document, unknown("value", node.text, self._choices))

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return {"enum": list(self._choices)}


class AnyShape(Shape):
    """Any JSON value, with unquoted ones read by YAML 1.2's core schema."""

    expects = "a value"

    def fits(self, node: Node) -> bool:
        return True

    def convert(self, node: Node, document: Document) -> Any:
        if isinstance(node, Scalar):
            return node.text if node.style == "quoted" else self._unquoted(node, document)
        if isinstance(node, MapNode):
            entries = {key: self.convert(item, document) for key, item in node.entries.items()}
            return INVALID if INVALID in entries.values() else entries
        if isinstance(node, ListNode):
            items = [self.convert(item, document) for item in node.items]
            return INVALID if INVALID in items else items
        return node.value

    def _unquoted(self, node: Scalar, document: Document) -> Any:
        text = node.text
        if text in NULLS:
            return None
        if text in _CORE_FLAGS:
            return _CORE_FLAGS[text]
        number = _core_number(text)
        if number is None:
            return text
        if math.isinf(number):
            cause = (
                f"JSON cannot hold the number {shorten(text)}; if this is text, put it in quotes"
            )
            return refuse(node, document, cause)
        if _LEADING_ZERO.fullmatch(text):
            document.notice(node, f"{text} is the number {number}; quote it to keep the zero")
        return number

    def schema(self, definitions: JsonSchema) -> JsonSchema:
        return {}
