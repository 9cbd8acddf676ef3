"""How messages quote what a user typed, and guess what was meant."""

import json
from collections.abc import Collection, Iterable

from turngate import limits
from turngate.suite.nodes import ListNode, MapNode, Node, Scalar, is_null
from turngate.text import first_few

_QUOTED_CHARACTERS = 60


def shorten(text: str) -> str:
    """One short line, with invisible characters spelt out."""
    if len(text) > _QUOTED_CHARACTERS:
        text = text[: _QUOTED_CHARACTERS - 1] + "…"
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def printable_name(name: str) -> str:
    """A file's name, less any bytes that are not text and that no results file could hold."""
    return name.encode("utf-8", "replace").decode()


def quote(text: str) -> str:
    return f'"{shorten(text)}"'


def describe(node: Node) -> str:
    if isinstance(node, ListNode):
        return "a list"
    if isinstance(node, MapNode):
        return "a mapping"
    if not isinstance(node, Scalar) or is_null(node):
        return "nothing"
    return f"the text {quote(node.text)}" if node.style == "quoted" else quote(node.text)


def some(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    return first_few(map(quote, names))


def closest(word: str, known: Collection[str]) -> str | None:
    import difflib
    import unicodedata

    folded = {name.casefold(): name for name in known}
    typed = unicodedata.normalize("NFKC", word[:_QUOTED_CHARACTERS]).casefold()
    matches = difflib.get_close_matches(typed, folded, 1, 0.72)
    return folded[matches[0]] if matches else None


def unknown(what: str, word: str, known: Collection[str]) -> str:
    guess = closest(word, known)
    advice = f'did you mean "{guess}"?' if guess else f"use one of: {', '.join(known)}"
    return f"unknown {what} {quote(word)}; {advice}"


def mebibytes(size: int) -> str:
    return f"{size / limits.MIB:g} MiB"
