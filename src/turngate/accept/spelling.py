"""Writes a new value in the manner of the text that it replaces."""

import json
import re
from typing import Any

from msgspec import Struct

from turngate.compare.differences import canonical
from turngate.suggest.rewrites import CannotAccept, Rewrite
from turngate.suite.syntax.nodes import ListNode, Node, Scalar, Span, span_of

# An anchor or a tag, with any comment after it. It stands before a value, and stays.
_PROPERTIES = re.compile(r"(?:[&!][^\s,\]}]*\s*(?:#.*\s*)*)*")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'""")
_COMMENT = re.compile(r"(?:^|\s+)#.*")
_PLAIN = re.compile(r"[\w$](?:[\w ./@$%+-]*[\w.%])?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# Some reader of YAML would take one of these for a number, a flag or null.
_NOT_TEXT = re.compile(r"(?i)[\d_.]+(?:e[-+]?\d+)?|0[xob]\w+|true|false|yes|no|on|off|null")
_FORMULA = re.compile(r"[=@]|[-+](?![$€£¥]?[\d.,]+%?$)")


class Splice(Struct, frozen=True):
    start: int
    end: int
    text: str


def splice_for(rewrite: Rewrite, node: Node, span: Span, text: str) -> Splice:
    """`text` is that of the file or the cell which the span is in."""
    start, end = max(span.start, 0), min(span.end, len(text))
    if span.syntax == "text":
        return _in_a_cell(rewrite, span, text)
    if span.syntax == "yaml" and (properties := _PROPERTIES.match(text, start, end)):
        start = properties.end()
    written = text[start:end].rstrip()
    end = start + len(written)
    if isinstance(node, ListNode) and node and rewrite.after and isinstance(rewrite.after, list):
        return _list(rewrite, node, Span(start, end, span.syntax), text)
    if written[:1] in ("|", ">"):
        comment = _COMMENT.search(written.partition("\n")[0])
        return Splice(start, end, _json(rewrite.after) + (comment[0] if comment else ""))
    _require_no_comment(written)
    is_number = isinstance(node, Scalar) and node.style == "plain" and _NUMBER.fullmatch(node)
    # A ground truth is text however it is written, so one that had no quotes needs none.
    if is_number and rewrite.path[2:] == ("ground_truth",) and _is_json_number(rewrite.after):
        return Splice(start, end, rewrite.after)
    # An empty value has no space after its colon.
    return Splice(start, end, " " * (not written) + _spelt(rewrite.after, span, written))


def _in_a_cell(rewrite: Rewrite, span: Span, text: str) -> Splice:
    if rewrite.kind == "items":
        used = re.search(r"[,;|\n] ?", text)
        between = used[0] if used else "; " if span.cell and span.cell.separator == "," else ", "
        return Splice(span.end, span.end, "".join(between + name for name in rewrite.after))
    new = rewrite.after if isinstance(rewrite.after, str) else _json(rewrite.after)
    if _FORMULA.match(new):
        raise CannotAccept("a spreadsheet would run its new value as a formula")
    if not new.isprintable():
        raise CannotAccept("its new value has characters that a cell would not show")
    return Splice(span.start, span.end, new)


def _list(rewrite: Rewrite, node: ListNode, span: Span, text: str) -> Splice:
    """Adds items after the last, or else writes the list again with the items that it keeps."""
    written = text[span.start : span.end]
    # An alias has the span of its anchor, which is elsewhere.
    spans = [s if s and span.start <= s.start < span.end else None for s in map(span_of, node)]
    items = [text[s.start : s.end] if s else "" for s in spans]
    indent = " " * (span.start - text.rfind("\n", 0, span.start) - 1)
    if (added := _added(rewrite)) is not None:
        spelt = [_spelt(value, span, items[-1]) for value in added]
        if written.startswith("-"):
            end = (text + "\n").index("\n", span.end)
            return Splice(end, end, "".join(f"\n{indent}- {item}" for item in spelt))
        end = spans[-1].end if spans[-1] else span.end - 1
        return Splice(end, end, "".join(f", {item}" for item in spelt))
    _require_no_comment(written)
    pairs = zip(rewrite.before, items, strict=True)
    kept = {canonical(value): item for value, item in pairs if "\n" not in item}
    spelt = [kept.get(canonical(v)) or _spelt(v, span, items[-1]) for v in rewrite.after]
    if written.startswith("-"):
        return Splice(span.start, span.end, f"\n{indent}".join(f"- {item}" for item in spelt))
    return Splice(span.start, span.end, f"[{', '.join(spelt)}]")


def _added(rewrite: Rewrite) -> list[Any] | None:
    """Returns the new items of a list that has only grown."""
    if rewrite.kind == "items":
        return list(rewrite.after)
    count = len(rewrite.before)
    has_grown = canonical(rewrite.after[:count]) == canonical(rewrite.before)
    return rewrite.after[count:] if has_grown else None


def _require_no_comment(written: str) -> None:
    if _COMMENT.search(_QUOTED.sub('""', written)):
        raise CannotAccept("replacing its value would lose a comment")


def _spelt(value: Any, span: Span, like: str) -> str:
    """Writes a value on one line, with the quotes of `like`, so that any context can hold it."""
    if span.syntax == "json" or re.match(r'[\[{\s]*"', like):
        return _json(value)
    if isinstance(value, list):
        return f"[{', '.join(_spelt(item, span, like) for item in value)}]"
    if isinstance(value, dict):
        fields = (f"{_spelt(k, span, '')}: {_spelt(v, span, like)}" for k, v in value.items())
        return f"{{{', '.join(fields)}}}"
    if not isinstance(value, str) or not value.isprintable():
        return _json(value)
    if like.startswith("'"):
        return "'" + value.replace("'", "''") + "'"
    return value if _PLAIN.fullmatch(value) and not _NOT_TEXT.fullmatch(value) else _json(value)


def _json(value: Any) -> str:
    """Writes JSON that is also YAML, with an escape for each character that would not show."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _is_json_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and not re.match(r"-?0\d", text)
