"""Parses YAML into nodes, from the events of PyYAML's parser, which gives no value a type.

`yaml.compose` would build a whole file in memory before a limit on its size or depth could apply.
"""

import re
from typing import Any

import yaml

from turngate.suite.messages import in_quotes, visible
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Null, Span, Style, Unreadable
from turngate.suite.syntax.tree import TreeBuilder, too_deep

_CORE = "tag:yaml.org,2002:"
_TAG_STYLES: dict[str, Style] = {
    **{_CORE + name: "plain" for name in ("int", "float", "bool", "null", "map", "seq")},
    **{_CORE + name: "quoted" for name in ("str", "timestamp")},
}
_QUOTE_IT = "if this is text, put it in quotes"
# What libyaml says, and what it usually means.
_ADVICE = {
    "mapping values are not allowed": 'text that holds ": " needs quotes; else check the indent',
    "cannot start any token": _QUOTE_IT,
    "unknown escape character": "a backslash needs single quotes, or doubling in double ones",
    "hexdecimal number": "a backslash needs single quotes, or doubling in double ones",
    "unexpected end of stream": "a quote is not closed",
    "did not find expected key": "check the indent, and that quotes enclose the whole text",
    "did not find expected '-'": "check the indent, and that quotes enclose the whole text",
    "did not find expected ',' or": "close the bracket, or put text with , : ? { [ in quotes",
    "could not find expected ':'": "a key needs a colon and a space after it",
    "alphabetic or numeric character": _QUOTE_IT,
}
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_ODD_INDENT = re.compile(r"[ -]*([\t\u00a0\u3000])")
_GLUED_COMMENT = re.compile(r" #(\w)")
_PROSE_KEYS = ("input", "ground_truth")
_COLON = re.compile(r"\s*:")


def parse_yaml(text: str, source: Source, first_line: int = 1) -> Node | None:
    """Returns the file's one document, or None if it is empty."""
    builder = TreeBuilder(source)
    try:
        _Events(text, source, builder, first_line).feed()
    except yaml.MarkedYAMLError as error:
        line, cause = _explain(error, text)
        raise Unreadable(line + first_line, cause) from None
    except yaml.reader.ReaderError as error:
        character = chr(error.character) if isinstance(error.character, int) else error.character
        line = text.count("\n", 0, max(text.find(character), 0)) + first_line
        cause = f"holds the control character U+{ord(character):04X}; remove it"
        raise Unreadable(line, f"{cause}, or write it as an escape in double quotes") from None
    roots = [root for root in builder.finish() if not isinstance(root, Null)]
    if len(roots) > 1:
        cause = "a second YAML document starts here; remove the `---` above it, or split the file"
        raise Unreadable(roots[1].line, cause)
    return roots[0] if roots else None


class _Events:
    def __init__(self, text: str, source: Source, builder: TreeBuilder, first_line: int):
        self._text = text
        self._source = source
        self._builder = builder
        self._first_line = first_line
        self._has_traps = "\u00a0" in text or _GLUED_COMMENT.search(text) is not None

    def feed(self) -> None:
        builder, first_line = self._builder, self._first_line
        previous, keeps_spans = None, self._source.loading.keeps_spans
        loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        for event in iter(loader(self._text).get_event, None):
            kind = type(event)
            if keeps_spans:
                self._note_span(event)
            if kind is yaml.ScalarEvent:
                style: Style = "quoted" if event.style else "plain"
                if event.tag is not None:
                    style = self._tagged(event)
                elif style == "plain" and (self._has_traps or not event.value):
                    self._check_unquoted(event, previous)
                line = event.start_mark.line + first_line
                builder.scalar(line, event.value, style, event.anchor)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                builder.close()
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag is not None:
                    self._tagged(event)
                line = event.start_mark.line + first_line
                is_map = kind is yaml.MappingStartEvent
                builder.open(MapNode(line) if is_map else ListNode(line), event.anchor)
            elif kind is yaml.AliasEvent:
                builder.alias(event.anchor, event.start_mark.line + first_line)
            previous = event

    def _note_span(self, event: Any) -> None:
        start, end = event.start_mark.index, event.end_mark.index
        # A block ends where the next thing starts, past any comments. Its last value is its end.
        if start < end or not isinstance(event, yaml.CollectionEndEvent):
            self._builder.span = Span(start, end, "yaml")

    def _tagged(self, event: Any) -> Style:
        if event.tag not in _TAG_STYLES:
            tag = visible(event.tag.replace(_CORE, "!!"))
            line = event.start_mark.line + self._first_line
            cause = f"the YAML tag {tag} is not supported; {_QUOTE_IT}"
            self._source.report(self._builder.container, cause, line)
        return _TAG_STYLES.get(event.tag, "quoted")

    def _check_unquoted(self, event: Any, previous: Any) -> None:
        """Finds valid YAML that was not meant so, such as `Order #12` and `{total: 25,587}`."""
        container, key = self._builder.container, self._builder.pending_key
        if key is None and event.value.startswith("\u00a0") and isinstance(container, MapNode):
            raise Unreadable(event.start_mark.line + self._first_line, _odd_indent("\u00a0"))
        comment = _GLUED_COMMENT.match(self._text, event.end_mark.index)
        if comment and (comment[1].isdigit() or key in _PROSE_KEYS):
            cut = f"the value ends at {in_quotes(event.value)}, since # starts a comment"
            line = event.end_mark.line + self._first_line
            self._source.notice(container, f"{cut}; {_QUOTE_IT}", line)
        if key is None or event.value:
            return
        if not _COLON.match(self._text, previous.end_mark.index):
            cause = f"{in_quotes(key)} has no value: inside {{ }}, text with a comma needs quotes"
            line = previous.start_mark.line + self._first_line
            raise Unreadable(line, f"{cause}, a colon needs a space, and decimals a point")


def _odd_indent(character: str) -> str:
    name = "a tab" if character == "\t" else f"the special space U+{ord(character):04X}"
    return f"is indented with {name}; YAML needs plain spaces"


def _explain(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """Returns the line, from 0, and the cause. The text is not quoted, as it may hold a key."""
    if conflict := _CONFLICT.search(text):
        return text.count("\n", 0, conflict.start()), "holds a merge conflict; resolve it"
    problem = error.problem or "cannot be parsed"
    line = error.problem_mark.line if error.problem_mark else 0
    # Newer releases of libyaml look far enough ahead to meet a limit of their own first.
    if "nesting depth" in problem:
        return line, too_deep(line).cause
    start = error.context_mark.line if error.context_mark else line
    lines = text.split("\n", line + 1)
    if odd := _ODD_INDENT.match(lines[min(line, len(lines) - 1)]):
        return line, _odd_indent(odd[1])
    for number in range(max(line - 1, 0), min(line + 1, len(lines))):
        if ":\u00a0" in lines[number]:
            return number, "has a no-break space after a colon; YAML needs a plain space"
    # These are noticed only further down, so the place where they start says more.
    if any(words in problem for words in ("end of stream", "expected ':'", "expected ',' or")):
        line = start
    advice = next((f"; {advice}" for words, advice in _ADVICE.items() if words in problem), "")
    return line, f"not valid YAML: {problem}{advice}"
