"""A spreadsheet saved as CSV: finds its separator and header, and makes a mapping of each row."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from turngate import limits
from turngate.suite.csv_cells import COLUMNS, cell_node, column_key, is_note
from turngate.suite.decimal_comma import shows_decimal_points, thousands_problem
from turngate.suite.document import Document
from turngate.suite.nodes import MapNode, Node, Scalar, Unreadable, child, text_of
from turngate.suite.rows import turn_number
from turngate.suite.tree import too_many_values
from turngate.suite.wording import closest, quote, unknown

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|N/A)")
_SUM_LABELS = ("total", "totals", "grand total", "sum")
_QUOTING = 'a cell with a quote, a separator or a line break goes in "quotes", its own doubled'


@dataclass(slots=True)
class _Row:
    line: int
    cells: list[str]


def parse_csv(text: str, document: Document) -> list[Node]:
    """One mapping a row, with the keys of a turn and perhaps `case` and `turn`."""
    # The limit is the process's own, so it is put back.
    field_limit = csv.field_size_limit(limits.SUITE_FILE_BYTES)
    try:
        separator, header = _find_header(text)
        keys = _column_keys(header, document)
        body = [row for row in _rows(text, separator) if row.line > header.line]
    finally:
        csv.field_size_limit(field_limit)
    # Sheets that were joined repeat the header.
    body = [row for row in body if row.cells != header.cells]
    width = max(len(keys), min((len(row.cells) for row in body), default=0))
    rows = [_mapping(row, keys, width, document) for row in body]
    if "case" in keys:
        _fill_down(rows, document)
    elif "turn" in keys:
        raise Unreadable(header.line, 'a "turn" column needs a "case" column to group the turns')
    if separator == ";":
        _check_commas(rows, document)
    if rows and (text_of(child(rows[-1], "input")) or "").casefold() in _SUM_LABELS:
        document.notice(
            None, "the last row is read as a turn; if it is a sum, remove it", rows[-1].line
        )
    for row in rows:
        if "input" not in row.entries:
            document.report(
                None, 'the "input" cell is empty; fill it in, or remove the row', row.line
            )
    return [row for row in rows if "input" in row.entries]


def _rows(text: str, separator: str, *, strict: bool = True) -> Iterator[_Row]:
    """The rows that hold anything."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line, cells_read = 1, 0
    try:
        for cells in reader:
            cells_read += len(cells)
            if cells_read > limits.SUITE_FILE_VALUES:
                raise too_many_values(line)
            if any(stripped := [cell.strip() for cell in cells]):
                yield _Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        unclosed = "end of data" in str(error)
        cause = "a quote is not closed" if unclosed else "text follows a closing quote"
        raise Unreadable(line, f"not valid CSV: {cause}; {_QUOTING}") from None


def _column_names(row: _Row) -> list[str]:
    return [column_key(cell) for cell in row.cells]


def _find_header(text: str) -> tuple[str, _Row]:
    """The first row that names an `input` column, under the separator that explains most of it."""
    declared = _DECLARED.match(text)
    separators = declared[1] if declared and declared[1] in _SEPARATORS else _SEPARATORS
    tops = [
        (separator, row, _column_names(row))
        for separator in separators
        for row in islice(_rows(text[: limits.MIB], separator, strict=False), _ROWS_ABOVE_HEADER)
    ]
    if not tops:
        raise Unreadable(None, "holds no case")
    headers = [
        (row.line, -sum(key in COLUMNS for key in keys), index)
        for index, (_, row, keys) in enumerate(tops)
        if "input" in keys
    ]
    if headers:
        return tops[min(headers)[2]][:2]
    _, row, keys = max(tops, key=lambda top: sum(key in COLUMNS for key in top[2]))
    guess = closest("input", keys)
    advice = f"is {quote(guess)} misspelt?" if guess else "start with one like `case,input`"
    raise Unreadable(row.line, f'no header row names an "input" column; {advice}')


def _column_keys(header: _Row, document: Document) -> list[str]:
    keys = _column_names(header)
    seen: set[str] = set()
    for key, title in zip(keys, header.cells, strict=True):
        if key in COLUMNS and key in seen:
            document.report(None, f"the column {quote(title)} repeats {quote(key)}", header.line)
        elif title and key not in COLUMNS and not is_note(key):
            advice = "" if closest(key, COLUMNS) else " (to keep it as a note, start it with #)"
            document.report(None, unknown("column", title, COLUMNS) + advice, header.line)
        seen.add(key)
    return keys


def _mapping(row: _Row, keys: list[str], width: int, document: Document) -> MapNode:
    mapping = MapNode(row.line, {})
    if len(row.cells) > width or any(row.cells[len(keys) :]):
        cause = f"the row has {len(row.cells)} cells and the header {len(keys)}; {_QUOTING}"
        document.report(mapping, cause)
    for index, (key, text) in enumerate(zip(keys, row.cells, strict=False)):
        if not text:
            continue
        # A first column with no title holds the row numbers that pandas and R write.
        if not key and not (index == 0 and text.isdigit()):
            document.report(mapping, f"column {index + 1} holds {quote(text)}, but has no header")
        elif key in COLUMNS:
            if _SPREADSHEET_ERROR.fullmatch(text):
                document.report(mapping, f'"{key}" holds the spreadsheet error {text}')
            mapping.entries[key] = cell_node(key, text, row.line, document)
    return mapping


def _fill_down(rows: list[MapNode], document: Document) -> None:
    """An empty `case` cell goes on with the case above, as merged cells are saved."""
    above: Node | None = None
    for row in rows:
        if "case" in row.entries:
            above = row.entries["case"]
        elif above is None or turn_number(child(row, "turn")) == 1:
            document.report(row, 'the first turn of a case needs a name in its "case" cell')
            row.entries.pop("turn", None)
        else:
            row.entries["case"] = above


def _check_commas(rows: list[MapNode], document: Document) -> None:
    truths = [node for row in rows if isinstance(node := child(row, "ground_truth"), Scalar)]
    if not shows_decimal_points(node.text for node in truths):
        for node in truths:
            if cause := thousands_problem(node.text):
                document.report(node, cause)
