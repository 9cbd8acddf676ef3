"""Builds nodes from a parser's events, within the limits on size and nesting."""

from msgspec import Struct

from turngate import limits
from turngate.suite.messages import in_quotes, visible
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import (
    NULLS,
    ListNode,
    MapNode,
    Node,
    Null,
    Scalar,
    Span,
    Style,
    Unreadable,
    moved,
    span_of,
    with_span,
)
from turngate.values import replace

# A long text counts as several values, since each alias of it is written to the results in full.
_CHARACTERS_PER_VALUE = 100


class _Open(Struct):
    node: ListNode | MapNode
    anchor: str | None
    size_before: int
    height: int = 1
    # In a mapping: the key that waits for its value, and whether it is `<<`.
    key: str | None = None
    key_line: int = 0
    is_merge: bool = False
    merges: tuple[Node, ...] = ()


class _Anchored(Struct, frozen=True):
    node: Node
    size: int
    height: int


def too_deep(line: int | None) -> Unreadable:
    return Unreadable(line, f"is nested deeper than the limit of {limits.NESTING_DEPTH} levels")


def too_many_values(line: int) -> Unreadable:
    cause = f"holds more than the limit of {limits.SUITE_FILE_VALUES:,} values"
    return Unreadable(line, f"{cause}; split it, and `include` the parts")


class TreeBuilder:
    """An alias shares its anchor's children, so too many are refused before they expand."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._top = ListNode(1)
        self._stack = [_Open(self._top, None, 0)]
        self._anchors: dict[str, _Anchored] = {}
        self._written = source.values_written
        self._aliased = source.values_aliased
        self._characters = 0
        # Where the coming event is written. A parser sets it only if the loading `keeps_spans`.
        self.span: Span | None = None

    def finish(self) -> list[Node]:
        """Returns the top-level values. The counts carry over to a sheet's next cell."""
        self._source.values_written = self._written
        self._source.values_aliased = self._aliased
        return self._top

    @property
    def container(self) -> Node:
        return self._stack[-1].node

    @property
    def pending_key(self) -> str | None:
        return self._stack[-1].key

    def scalar(self, line: int, text: str, style: Style, anchor: str | None = None) -> None:
        self._characters += len(text)
        level = self._stack[-1]
        is_key = level.key is None and isinstance(level.node, MapNode)
        if is_key:
            self._written += 1
            level.key = text if self.span is None else with_span(Scalar(line, text), self.span)
            level.key_line = line
            level.is_merge = text == "<<" and style == "plain"
            if anchor is None:
                return
        node = Null(line, text) if style == "plain" and text in NULLS else Scalar(line, text, style)
        if self.span is not None:
            with_span(node, self.span)
        if anchor is not None:
            self._anchors[anchor] = _Anchored(node, 1 + len(text) // _CHARACTERS_PER_VALUE, 0)
        if not is_key:
            self._add(node)

    def open(self, node: ListNode | MapNode, anchor: str | None = None) -> None:
        if len(self._stack) > limits.NESTING_DEPTH:
            raise too_deep(node.line)
        self._add(with_span(node, self.span))
        self._stack.append(_Open(node, anchor, self._size() if anchor is not None else 0))

    def close(self) -> None:
        closed = self._stack.pop()
        if self.span is not None and (opening := span_of(closed.node)):
            with_span(closed.node, replace(opening, end=self.span.end))
        if closed.merges and isinstance(closed.node, MapNode):
            self._merge(closed.node, closed.merges)
        if closed.anchor is not None:
            size = 1 + self._size() - closed.size_before
            self._anchors[closed.anchor] = _Anchored(closed.node, size, closed.height)
        parent = self._stack[-1]
        if closed.height >= parent.height:
            parent.height = closed.height + 1

    def alias(self, name: str, line: int) -> None:
        if any(level.anchor == name for level in self._stack):
            raise Unreadable(line, f"the alias *{visible(name)} is inside its own anchor")
        if name not in self._anchors:
            advice = "if this is text, put it in quotes"
            raise Unreadable(line, f"the alias *{visible(name)} has no anchor above it; {advice}")
        anchored = self._anchors[name]
        self._aliased += anchored.size
        allowed = max(limits.ALIAS_NODES, limits.ALIAS_RATIO * self._written)
        if self._aliased > allowed:
            raise Unreadable(line, f"aliases expand to more than the limit of {allowed:,} values")
        if len(self._stack) - 1 + anchored.height > limits.NESTING_DEPTH:
            raise too_deep(line)
        level = self._stack[-1]
        level.height = max(level.height, anchored.height + 1)
        self._add(moved(anchored.node, line))

    def _size(self) -> int:
        return self._written + self._aliased + self._characters // _CHARACTERS_PER_VALUE

    def _add(self, node: Node) -> None:
        self._written += 1
        if self._written > limits.SUITE_FILE_VALUES:
            raise too_many_values(node.line)
        level = self._stack[-1]
        parent, key = level.node, level.key
        if isinstance(parent, ListNode):
            parent.append(node)
        elif key is None:
            if isinstance(node, (ListNode, MapNode)):
                advice = "put text that starts with { or [ in quotes"
                raise Unreadable(node.line, f"a list or mapping cannot be a key; {advice}")
            level.key, level.key_line, level.is_merge = str(node), node.line, False
        else:
            level.key = None
            node.line = level.key_line
            if level.is_merge:
                level.merges += (node,)
            elif (first := parent.setdefault(key, node)) is not node:
                cause = f"duplicate key {in_quotes(key)}, first given on line {first.line}"
                self._source.report(parent, cause, node.line)

    def _merge(self, target: MapNode, merges: tuple[Node, ...]) -> None:
        for merge in merges:
            for merged in merge if isinstance(merge, ListNode) else [merge]:
                if not isinstance(merged, MapNode):
                    cause = "`<<` merges a mapping or a list of mappings, such as `<<: *defaults`"
                    self._source.report(target, cause, merge.line)
                    continue
                for key, value in merged.items():
                    target.setdefault(key, value)
