"""Reads a spreadsheet saved as CSV: finds its header, and makes a mapping of each row.

Cells may be separated by commas, semicolons, tabs or bars, and a `sep=` line says which. Title
rows, empty rows, a repeated header and an index column are skipped. Titles may have any letter case
and spacing, unlike the keys of a row in JSON Lines. A cell that a spreadsheet has damaged, such as
`#REF!`, `1.23457E+11` or `1250-`, is refused. So is `25,587` in a sheet with semicolons, unless
another ground truth has a decimal point.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import get_origin

from msgspec import Struct

from turngate import limits
from turngate.suite.ground_truths import ambiguous_commas
from turngate.suite.importers.other_tools import DEEPEVAL_CONVERSATIONS, marked_by
from turngate.suite.importers.rows import CASE_KEYS, turn_number
from turngate.suite.messages import closest, in_quotes, unknown
from turngate.suite.models import Case, Turn
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import (
    Cell,
    ListNode,
    MapNode,
    Node,
    Null,
    Scalar,
    Span,
    Unreadable,
    span_of,
    text_at,
    with_span,
)
from turngate.suite.syntax.tree import too_many_values
from turngate.suite.syntax.yaml_parser import parse_yaml
from turngate.values import replace

_COLUMNS = ("case", "turn", *Turn.written_keys(), *CASE_KEYS)
# By title, in lower case and without spacing.
_KEYS = {
    **{key.replace("_", ""): key for key in _COLUMNS},
    **dict.fromkeys(("name", "casename", "caseid", "testcase", "testname"), "case"),
    **dict.fromkeys(("conversation", "conversationid"), "case"),
    **dict.fromkeys(("expected", "expectedanswer", "expectedoutput"), "ground_truth"),
    **dict.fromkeys(("metric", "metrics"), "evaluations"),
    "turnnumber": "turn",
    "question": "input",
    "tag": "tags",
}
_NOTES = ("note", "notes", "comment", "comments", "remark", "remarks")
_DEEPEVAL_ONLY = {
    *("actualoutput", "context", "name", "sourcefile", "toolscalled", "expectedtools"),
    *("retrievalcontext", "tokencost", "inputtokencount", "outputtokencount"),
    *("additionalmetadata", "customcolumnkeyvalues", "expectations"),
}
_LISTS = {
    key
    for key, field in (Case.model_fields | Turn.model_fields).items()
    if get_origin(field.annotation) is tuple
}
_MAPPINGS = ("action", "goal", "expected_state", "turn_config", "user_context")
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_SPACING = re.compile(r"[\s_\-\u200b\ufeff]+")
_SPREADSHEET_ERROR = re.compile(r"#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|N/A)")
_SUM_LABELS = ("total", "totals", "grand total", "sum")
_QUOTING = 'a cell with a quote, a separator or a line break goes in "quotes", its own doubled'


class _Row(Struct):
    line: int
    cells: list[str]


def parse_sheet(text: str, source: Source) -> list[MapNode]:
    """Returns a mapping for each row, with the keys of a turn and perhaps `case` and `turn`."""
    separator = _separator(text)
    header, body = _split_at_header(list(_rows(text, separator)))
    if {"input", "actualoutput", "expectedoutput", "context"} <= set(map(_plain, header.cells)):
        header = _deepeval_header(header, body, source)
    keys = _column_keys(header, source)
    width = max(len(keys), min((len(row.cells) for row in body), default=0))
    rows = [_mapping(row, keys, width, separator, source) for row in body]
    if "case" in keys:
        _fill_down(rows, source)
    elif "turn" in keys:
        raise Unreadable(header.line, 'a "turn" column needs a "case" column to group the turns')
    if separator == ";":
        truths = [truth for row in rows if (truth := text_at(row, "ground_truth"))]
        for truth, cause in ambiguous_commas(truths):
            source.report(truth, cause)
    if rows and str(rows[-1].get("input")).casefold() in _SUM_LABELS:
        advice = "if it is a sum, remove it"
        source.notice(None, f"the last row is read as a turn; {advice}", rows[-1].line)
    for row in rows:
        if "input" not in row and "goal" not in row:
            source.report(
                None, 'the "input" cell is empty; fill it in, or remove the row', row.line
            )
    return [row for row in rows if "input" in row or "goal" in row]


def _key(title: str) -> str:
    """Returns the key that a column title stands for, ignoring case and spacing, or the title."""
    return _KEYS.get(_plain(title), title)


def _plain(title: str) -> str:
    return _SPACING.sub("", title[:100]).casefold()


def _separator(text: str) -> str:
    """Detects the separator from the header alone, since titles and prose would mislead."""
    lines = [line[:2000] for line in islice(io.StringIO(text), _ROWS_ABOVE_HEADER) if line.strip()]
    titles = (re.split(f'["{_SEPARATORS}]', line) for line in lines)
    headers = (line for line, row in zip(lines, titles, strict=True) if "input" in map(_key, row))
    with suppress(csv.Error):
        return csv.Sniffer().sniff(next(headers, "".join(lines[:1])), _SEPARATORS).delimiter
    # A sheet of one column has no separator, but may name the one that it would have.
    declared = re.match(f'(?i)"?sep=([{_SEPARATORS}])', text)
    return declared[1] if declared else ","


def _rows(text: str, separator: str) -> Iterator[_Row]:
    """Yields the rows that are not empty."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line, cells_read = 1, 0
    # The limit is the process's own, so it is put back.
    field_limit = csv.field_size_limit(limits.SUITE_FILE_BYTES)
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
    finally:
        csv.field_size_limit(field_limit)


def _split_at_header(rows: list[_Row]) -> tuple[_Row, list[_Row]]:
    """Returns the first row that names an `input` column, and those below it."""
    if not rows:
        raise Unreadable(None, "holds no case")
    top = rows[:_ROWS_ABOVE_HEADER]
    for index, header in enumerate(top):
        if "input" in map(_key, header.cells):
            # Sheets that were joined repeat the header.
            return header, [row for row in rows[index + 1 :] if row.cells != header.cells]
    if marked_by(top[0].cells) == DEEPEVAL_CONVERSATIONS:
        raise Unreadable(None, DEEPEVAL_CONVERSATIONS)
    likeliest = max(top, key=lambda row: sum(_key(cell) in _COLUMNS for cell in row.cells))
    guess = closest("input", likeliest.cells)
    advice = f"is {in_quotes(guess)} misspelt?" if guess else "start with one like `case,input`"
    raise Unreadable(likeliest.line, f'no header row names an "input" column; {advice}')


def _deepeval_header(header: _Row, body: list[_Row], source: Source) -> _Row:
    """Turns into notes the columns of a deepeval dataset that mean nothing here, or another thing.

    Its `name` is optional and names one row, so it must not join rows into a conversation.
    """
    titles = [f"#{title}" if _plain(title) in _DEEPEVAL_ONLY else title for title in header.cells]
    unread = [
        title
        for index, title in enumerate(header.cells)
        if title != titles[index] and any(any(row.cells[index : index + 1]) for row in body)
    ]
    if unread:
        columns = ", ".join(map(in_quotes, unread))
        source.notice(None, f"is a deepeval dataset; these columns are not read: {columns}")
    return _Row(header.line, titles)


def _column_keys(header: _Row, source: Source) -> list[str]:
    keys = list(map(_key, header.cells))
    seen: set[str] = set()
    for key, title in zip(keys, header.cells, strict=True):
        is_note = title.casefold() in _NOTES or title.casefold().startswith(("#", "x-"))
        if key in _COLUMNS and key in seen:
            source.report(None, f'the column {in_quotes(title)} repeats "{key}"', header.line)
        elif title and key not in _COLUMNS and not is_note:
            advice = "" if closest(key, _COLUMNS) else " (to keep it as a note, start it with #)"
            source.report(None, unknown("column", title, _COLUMNS) + advice, header.line)
        seen.add(key)
    return keys


def _mapping(row: _Row, keys: list[str], width: int, separator: str, source: Source) -> MapNode:
    mapping = MapNode(row.line)
    if len(row.cells) > width or any(row.cells[len(keys) :]):
        cause = f"the row has {len(row.cells)} cells and the header {len(keys)}; {_QUOTING}"
        source.report(mapping, cause)
    for index, (key, text) in enumerate(zip(keys, row.cells, strict=False)):
        if not text:
            continue
        # A first column with no title holds the row numbers that pandas and R write.
        if not key and not (index == 0 and text.isdigit()):
            source.report(mapping, f"column {index + 1} holds {in_quotes(text)}, but has no header")
        elif key in _COLUMNS:
            if _SPREADSHEET_ERROR.fullmatch(text):
                source.report(mapping, f'"{key}" holds the spreadsheet error {text}')
            mapping[key] = _cell(key, text, row.line, source)
            if source.loading.keeps_spans:
                _place_in_cell(mapping[key], text, Cell(row.line, index, separator))
    return mapping


def _place_in_cell(node: Node, text: str, cell: Cell) -> None:
    """Gives a cell's values their spans, counted from the start of its text."""
    if span_of(node) is not None:
        # A lone mapping in a column of lists was parsed with a bracket before it.
        _shift(node, -(isinstance(node, ListNode) and text.startswith("{")), cell)
        return
    with_span(node, Span(0, len(text), "text", cell))
    end = 0
    for item in node if isinstance(node, ListNode) else ():
        if isinstance(item, Scalar):
            start = text.index(item, end)
            end = start + len(item)
            with_span(item, Span(start, end, "text", cell))


def _shift(node: Node | str, by: int, cell: Cell) -> None:
    span = span_of(node)
    if isinstance(node, Node) and span is not None and span.cell is None:
        with_span(node, replace(span, start=span.start + by, end=span.end + by, cell=cell))
        inner = [*node, *node.values()] if isinstance(node, MapNode) else node
        for each in inner if isinstance(inner, list) else ():
            _shift(each, by, cell)


def _cell(key: str, text: str, line: int, source: Source) -> Node:
    if key not in _LISTS and not (key in _MAPPINGS and text.startswith("{")):
        return Scalar(line, text, "cell")
    # A passage is prose: it has commas, and may well start with "[1]".
    if key == "retrieval_context" and not re.match(r"""\[\s*["'\]]""", text):
        return ListNode(line, [Scalar(line, text, "cell")])
    if text.startswith(("[", "{")):
        bracketed = f"[{text}]" if key in _LISTS and text.startswith("{") else text
        try:
            node = parse_yaml(bracketed, source, first_line=line)
        except Unreadable as error:
            source.report(None, f"{key}: {error.cause}", line)
            node = None
        return Null(line) if node is None else node
    names = [Scalar(line, part.strip(), "cell") for part in re.split(r"[,;|\n]", text)]
    if key == "evaluations":
        return ListNode(line, (MapNode(line, {"metric": name}) for name in names if name))
    return ListNode(line, filter(None, names))


def _fill_down(rows: list[MapNode], source: Source) -> None:
    """Gives an empty `case` cell the name above it, which is how merged cells are saved."""
    above: Node | None = None
    for row in rows:
        if "case" in row:
            above = row["case"]
        elif above is None or turn_number(row.get("turn")) == 1:
            source.report(row, 'the first turn of a case needs a name in its "case" cell')
            row.pop("turn", None)
        else:
            row["case"] = above
