"""A file's values as they were typed, each with its line, before anything gives them a type."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Step = str | int
# plain: unquoted, so it may be a number, a flag or null. cell: the same, but never null.
Style = Literal["plain", "quoted", "cell"]

NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(slots=True, eq=False)
class Scalar:
    line: int
    text: str
    style: Style


@dataclass(slots=True, eq=False)
class ListNode:
    line: int
    items: list["Node"]


@dataclass(slots=True, eq=False)
class MapNode:
    line: int
    entries: dict[str, "Node"]


@dataclass(slots=True, eq=False)
class Ready:
    """A value that the reader of another tool's format has already translated."""

    line: int
    value: Any


# The line of a mapping's value is that of its key.
Node = Scalar | ListNode | MapNode | Ready


class Unreadable(Exception):
    """A file cannot be read any further."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


def is_null(node: Node | None) -> bool:
    """Whether the value is left out, or written as null."""
    if isinstance(node, Scalar):
        return node.style == "plain" and node.text in NULLS
    return node is None


def child(node: Node | None, step: Step) -> Node | None:
    if isinstance(node, MapNode) and isinstance(step, str):
        return node.entries.get(step)
    if isinstance(node, ListNode) and isinstance(step, int) and step < len(node.items):
        return node.items[step]
    return None


def nearest(node: Node, path: Iterable[Step]) -> Node:
    """The value at `path`, or the last one on the way to it that was written."""
    for step in path:
        found = child(node, step)
        if found is None:
            break
        node = found
    return node


def text_of(node: Node | None) -> str | None:
    return node.text if isinstance(node, Scalar) and not is_null(node) else None


def mappings_in(node: Node | None) -> list[MapNode]:
    items = node.items if isinstance(node, ListNode) else []
    return [item for item in items if isinstance(item, MapNode)]
