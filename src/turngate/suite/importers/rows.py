"""Groups rows of one turn each, from a spreadsheet or JSON Lines, into cases."""

import re
import unicodedata

from turngate.suite.importers.gooddata import is_item
from turngate.suite.messages import describe, in_quotes
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Null, Scalar, text_at

# What a row says about its whole case. `evaluations` is its own turn's.
CASE_KEYS = ("description", "tags", "gate", "user_context")
_TURN_NUMBER = re.compile(r"(?:turn ?)?(\d{1,9})(?:[.,]0*)?", re.IGNORECASE)


def group_rows(rows: list[Node], source: Source) -> list[Node]:
    """Joins rows with the same `case` into one case. Any other row is a case already."""
    cases: list[Node] = []
    named: dict[str, tuple[MapNode, list[MapNode]]] = {}
    for row in rows:
        written = text_at(row, "case")
        if not isinstance(row, MapNode) or written is None or is_item(row):
            cases.append(row)
            continue
        # Two spellings of one name would silently cut a conversation in two.
        spelling = unicodedata.normalize("NFC", written)
        name = " ".join(unicodedata.normalize("NFKC", written).casefold().split()).rstrip(".")
        if name not in named:
            named[name] = MapNode(row.line, {"name": Scalar(row.line, spelling)}), []
            cases.append(named[name][0])
        case, turns = named[name]
        if spelling != (first := str(case["name"])):
            cause = (
                f"the case {in_quotes(spelling)} is spelt {in_quotes(first)} on line {case.line}"
            )
            source.report(row, f"{cause}; use one spelling, or clearly different names")
        del row["case"]
        _move_case_keys(row, case, source)
        turns.append(row)
    for case, turns in named.values():
        case["turns"] = ListNode(case.line, _in_order(turns, source))
    return cases


def _move_case_keys(row: MapNode, case: MapNode, source: Source) -> None:
    for key in CASE_KEYS:
        value = row.pop(key, None)
        if value is None or isinstance(value, Null):
            continue
        first = case.setdefault(key, value)
        if key == "tags" and isinstance(first, ListNode) and isinstance(value, ListNode):
            known = set(map(str, first))
            first.extend(tag for tag in value if str(tag) not in known)
        elif first != value:
            source.report(row, f'"{key}" is for the whole case, and differs on line {first.line}')


def turn_number(node: Node | None) -> int | None:
    match = _TURN_NUMBER.fullmatch(node) if isinstance(node, Scalar) else None
    return int(match[1]) if match else None


def _in_order(rows: list[MapNode], source: Source) -> list[MapNode]:
    """Orders the rows by their `turn` numbers if they have them, since people sort sheets."""
    written = [row.pop("turn", Null(row.line)) for row in rows]
    if all(isinstance(node, Null) for node in written):
        return rows
    by_number: dict[int, MapNode] = {}
    for row, node in zip(rows, written, strict=True):
        number = turn_number(node)
        if isinstance(node, Null):
            source.report(row, 'has no "turn" number, though other rows of its case do')
        elif number is None:
            source.report(row, f'expected a whole number for "turn", got {describe(node)}')
        elif (first := by_number.setdefault(number, row)) is not row:
            source.report(row, f'turn number "{number}" is also on line {first.line}')
    return [by_number[n] for n in sorted(by_number)] if len(by_number) == len(rows) else rows
