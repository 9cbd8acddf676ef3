"""Rows of one turn each, from a spreadsheet or JSON Lines, grouped into cases."""

import re
import unicodedata

from turngate.suite.document import Document
from turngate.suite.gooddata import is_item
from turngate.suite.models import Case, Turn
from turngate.suite.nodes import ListNode, MapNode, Node, Scalar, child, is_null, text_of
from turngate.suite.wording import describe, quote

# What a row says about its whole case. `evaluations` is its own turn's.
CASE_KEYS = tuple(
    key
    for key in Case.model_fields
    if key not in (*Turn.model_fields, "name", "turns", "file", "has_judge")
)
_TURN_NUMBER = re.compile(r"(?:turn ?)?(\d{1,9})(?:[.,]0*)?", re.IGNORECASE)


def group_rows(rows: list[Node], document: Document) -> list[Node]:
    """Rows with one `case` become one case, where the first stood. Others are cases already."""
    cases: list[Node] = []
    turns_of: dict[str, list[MapNode]] = {}
    named: dict[str, MapNode] = {}
    for row in rows:
        name = text_of(child(row, "case"))
        if not isinstance(row, MapNode) or name is None or is_item(row):
            cases.append(row)
            continue
        # Two spellings of one name would silently cut a conversation in two.
        spelling = unicodedata.normalize("NFC", name)
        name = " ".join(spelling.casefold().split())
        if name not in named:
            named[name] = MapNode(row.line, {"name": Scalar(row.line, spelling, "quoted")})
            turns_of[name] = []
            cases.append(named[name])
        elif spelling != (first := text_of(named[name].entries["name"]) or ""):
            cause = f"the case {quote(spelling)} is spelt {quote(first)} on line {named[name].line}"
            document.report(row, f"{cause}; use one spelling, or clearly different names")
        del row.entries["case"]
        _move_case_keys(row, named[name], document)
        turns_of[name].append(row)
    for name, case in named.items():
        case.entries["turns"] = ListNode(case.line, [*_in_order(turns_of[name], document)])
    return cases


def _move_case_keys(row: MapNode, case: MapNode, document: Document) -> None:
    for key in CASE_KEYS:
        value = row.entries.pop(key, None)
        if value is None or is_null(value):
            continue
        first = case.entries.setdefault(key, value)
        if first is value:
            continue
        if key == "tags" and isinstance(first, ListNode) and isinstance(value, ListNode):
            known = set(map(text_of, first.items))
            first.items.extend(tag for tag in value.items if text_of(tag) not in known)
        elif _content(first) != _content(value):
            document.report(row, f'"{key}" is for the whole case, and differs on line {first.line}')


def _content(node: Node) -> object:
    if isinstance(node, MapNode):
        return {key: _content(value) for key, value in node.entries.items()}
    return list(map(_content, node.items)) if isinstance(node, ListNode) else text_of(node)


def turn_number(node: Node | None) -> int | None:
    match = _TURN_NUMBER.fullmatch(node.text) if isinstance(node, Scalar) else None
    return int(match[1]) if match else None


def _in_order(rows: list[MapNode], document: Document) -> list[MapNode]:
    """By their `turn` numbers if they have them, since a sheet gets sorted."""
    written = [row.entries.pop("turn", None) for row in rows]
    if all(map(is_null, written)):
        return rows
    by_number: dict[int, MapNode] = {}
    for row, node in zip(rows, written, strict=True):
        number = turn_number(node)
        if node is None:
            document.report(row, 'has no "turn" number, though other rows of its case do')
        elif number is None:
            document.report(row, f'expected a whole number for "turn", got {describe(node)}')
        elif (first := by_number.setdefault(number, row)) is not row:
            document.report(row, f"turn number {quote(str(number))} is also on line {first.line}")
    return [by_number[n] for n in sorted(by_number)] if len(by_number) == len(rows) else rows
