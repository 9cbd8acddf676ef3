"""A file's values as they were typed: texts, lists and dicts that know their lines.

Pydantic validates them like any others. Only a field's type makes `010` a number or a text.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, TypeVar

from msgspec import Struct

Step = str | int
# plain: unquoted, so it may be a number or a flag. cell: the same, in a spreadsheet.
Style = Literal["plain", "quoted", "cell"]

NULLS = frozenset({"", "~", "null", "Null", "NULL"})


class Cell(Struct, frozen=True):
    """A cell of a sheet: the line on which its row starts, and its column, from 0."""

    line: int
    column: int
    separator: str


class Span(Struct, frozen=True):
    """Where a value is written: in a file's text with `\\n` line ends, or in the text of a cell."""

    start: int
    end: int
    # `text` is a sheet's own notation, in which nothing is quoted.
    syntax: Literal["yaml", "json", "text"]
    cell: Cell | None = None


class Scalar(str):
    __slots__ = ("line", "origin", "span", "style")
    line: int
    style: Style

    def __new__(cls, line: int, text: str, style: Style = "quoted") -> Self:
        scalar = str.__new__(cls, text)
        scalar.line, scalar.style = line, style
        return scalar


class Null:
    __slots__ = ("line", "origin", "span", "text")

    def __init__(self, line: int, text: str = "") -> None:
        self.line, self.text = line, text

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Null)


class ListNode(list["Node"]):
    __slots__ = ("line", "origin", "span")

    def __init__(self, line: int, items: Iterable["Node"] = ()) -> None:
        self.line = line
        self.extend(items)


class MapNode(dict[str, "Node"]):
    __slots__ = ("line", "origin", "span")

    def __init__(self, line: int, entries: Mapping[str, "Node"] | None = None) -> None:
        self.line = line
        self.update(entries or ())


# The line of a mapping's value is that of its key.
Node = Scalar | Null | ListNode | MapNode
N = TypeVar("N", bound=Node)


class Unreadable(Exception):
    """A file cannot be read any further."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


def moved(node: Node, line: int) -> Node:
    """Copies a node to another line, for an alias. Its children are shared."""
    copy: Node
    if isinstance(node, Scalar):
        copy = Scalar(line, node, node.style)
    elif isinstance(node, Null):
        copy = Null(line, node.text)
    else:
        copy = ListNode(line, node) if isinstance(node, ListNode) else MapNode(line, node)
    return with_span(copy, span_of(node))


def with_span(node: N, span: Span | None) -> N:
    if span is not None:
        setattr(node, "span", span)  # noqa: B010 - nodes have one only when a suite is to be edited
    return node


def span_of(node: object) -> Span | None:
    return getattr(node, "span", None)


def in_place_of(written: Node, made: N) -> N:
    """Marks a node as the translation of one in the file, where its problems are then placed."""
    setattr(made, "origin", origin_of(written))  # noqa: B010 - most nodes have none
    return made


def origin_of(node: Node) -> Node:
    return getattr(node, "origin", node)


def child(node: Any, step: Step) -> Node | None:
    if isinstance(node, MapNode) and isinstance(step, str):
        return node.get(step)
    if isinstance(node, ListNode) and isinstance(step, int) and step < len(node):
        return node[step]
    return None


def given(node: Node | None, key: str) -> Node | None:
    """Returns a mapping's value, unless it is left out or written as null."""
    value = child(node, key)
    return None if isinstance(value, Null) else value


def text_at(node: Node | None, key: str) -> Scalar | None:
    value = child(node, key)
    return value if isinstance(value, Scalar) else None


def nearest(node: Node, path: Iterable[Step]) -> Node:
    """Returns the value at `path`, or the last one on the way to it that was written."""
    for step in path:
        found = child(node, step)
        if not isinstance(found, Node):
            break
        node = found
    return node
