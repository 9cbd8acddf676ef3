"""Words the errors about a suite: shows what was typed, and guesses what was meant."""

import json
import re
import unicodedata
from collections.abc import Collection

from pydantic_core import ErrorDetails

from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Null, Scalar
from turngate.text import shorten

_SHOWN_CHARACTERS = 100
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
# By pydantic's type of error.
_EXPECTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "tuple_type": "a list",
    "dict_type": "a mapping",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}


def visible(text: str) -> str:
    """Returns the text as one short line, with invisible characters spelt out."""
    short = shorten(text, _SHOWN_CHARACTERS)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in short)


def in_quotes(text: str) -> str:
    return f'"{visible(text)}"'


def printable_name(name: str) -> str:
    """Replaces the bytes of a file's name that are not text, which no results file could hold."""
    return name.encode("utf-8", "replace").decode()


def describe(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    if not isinstance(value, Scalar):
        return "nothing"
    return f"the text {in_quotes(value)}" if value.style == "quoted" else in_quotes(value)


def expected(what: str, value: object, advice: str | None = None) -> str:
    return f"expected {what}, got {describe(value)}" + (f"; {advice}" if advice else "")


def closest(word: str, known: Collection[str]) -> str | None:
    import difflib

    folded = {name.casefold(): name for name in known}
    typed = unicodedata.normalize("NFKC", word[:_SHOWN_CHARACTERS]).casefold()
    matches = difflib.get_close_matches(typed, folded, 1, 0.72)
    return folded[matches[0]] if matches else None


def unknown(what: str, word: str, known: Collection[str]) -> str:
    guess = closest(word, known)
    advice = f'did you mean "{guess}"?' if guess else f"use one of: {', '.join(known)}"
    return f"unknown {what} {in_quotes(word)}; {advice}"


def explain(error: ErrorDetails, node: Node) -> str:
    """Rewords one of pydantic's errors for someone who writes YAML."""
    kind, context = error["type"], error.get("ctx", {})
    if kind in _EXPECTED:
        return expected(_EXPECTED[kind], node, _advice(kind, node))
    if kind == "literal_error":
        choices = re.findall(r"'(.*?)'", context["expected"])
        if isinstance(node, Scalar):
            return unknown("value", node, choices)
        return expected(f"one of {', '.join(choices)}", node)
    if kind == "too_short":
        return "must not be empty"
    if kind in ("string_too_short", "string_pattern_mismatch"):
        wrong_form = f"{in_quotes(str(node))} does not have the form `module:function`"
        return (
            wrong_form if str(node).strip() and ":" in context["pattern"] else "must not be blank"
        )
    for name, words in _BOUNDS.items():
        if name in context:
            return f"must be {words} {context[name]:g}, got {visible(str(node))}"
    return error["msg"]


def _advice(kind: str, node: Node) -> str | None:
    """Says what to do about a value of the wrong type."""
    if isinstance(node, Null):
        is_word = kind == "string_type" and node.text
        return f"if {node.text} is meant as text, put it in quotes" if is_word else None
    if kind == "string_type":
        return 'text that holds ": " or starts with [ or { needs quotes'
    if isinstance(node, MapNode | ListNode):
        return 'start each item with "- "' if kind == "tuple_type" else None
    if kind == "tuple_type":
        return f"write [{visible(node)}]"
    if kind == "bool_type":
        is_flag = node.lower() in ("true", "false", "yes", "no", "on", "off")
        return "remove the quotes" if is_flag else None
    return None if kind == "dict_type" else _number_advice(node)


def _number_advice(text: Scalar) -> str | None:
    if _NUMBER.fullmatch(text[:_SHOWN_CHARACTERS]):
        if "," in text:
            return "use a decimal point, not a decimal comma, and no thousands separator"
        return "remove the quotes" if text.style == "quoted" else None
    if text.endswith("%"):
        return "write a share, such as 0.8 for 80%"
    return "`${...}` expands only in text settings" if "${" in text else None
