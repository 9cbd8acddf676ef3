"""A file's nodes, in the syntax that its ending names."""

from contextlib import suppress

from turngate.suite.document import Document
from turngate.suite.json_syntax import parse_json
from turngate.suite.nodes import ListNode, Node, Unreadable
from turngate.suite.text import read_text


def _yaml(document: Document) -> Node | None:
    from turngate.suite.yaml_syntax import parse_yaml

    text = read_text(document)
    try:
        return parse_yaml(text, document)
    except Unreadable:
        # Not quite all JSON is YAML: an emoji written as two escapes, for one.
        if text.lstrip().startswith(("{", "[")):
            with suppress(Unreadable):
                return _one_or_many(parse_json(text, document))
        raise


def _json(document: Document) -> Node | None:
    return _one_or_many(parse_json(read_text(document), document))


def _json_lines(document: Document) -> Node | None:
    return _one_or_many(parse_json(read_text(document), document, lines=True))


def _csv(document: Document) -> Node | None:
    from turngate.suite.csv_table import parse_csv

    return ListNode(1, parse_csv(read_text(document, from_spreadsheet=True), document))


def _one_or_many(values: list[Node]) -> Node | None:
    return ListNode(1, values) if len(values) > 1 else next(iter(values), None)


SYNTAXES = {
    ".yaml": _yaml,
    ".yml": _yaml,
    ".json": _json,
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".csv": _csv,
    ".tsv": _csv,
}


def parse_file(document: Document) -> Node | None:
    """The file's top value, also kept as the document's root. None once the cause is reported."""
    problems_before = document.reading.problem_count
    try:
        document.root = SYNTAXES.get(document.path.suffix.lower(), _yaml)(document)
    except Unreadable as error:
        document.report(None, error.cause, error.line)
    if document.root is None and document.reading.problem_count == problems_before:
        document.report(None, "is empty, so it holds no case")
    return document.root
