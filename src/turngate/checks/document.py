"""The document that an action drafted: its period, its charts and its text."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from turngate.checks.tools.calls import parsed, result_fields
from turngate.results.transcript import Exchange, ToolInvocation
from turngate.suite.action import Document, Period
from turngate.text import listed, quote, quote_json

_NOWHERE = "in the reply's `document`, the call's result or its arguments"
# A mapping with one of these holds a document's words, not just a receipt for it.
_TEXT_KEYS = ("pages", "sections", "content", "narrative", "summary", "body", "markdown", "text")


class Draft:
    """Each field is read from the reply's document, else the call's result, else its arguments."""

    def __init__(self, exchange: Exchange, call: ToolInvocation) -> None:
        self._exchange = exchange
        self._sources: list[dict[str, Any]] = []
        for source in (parsed(exchange.document), result_fields(call), call.args):
            if isinstance(source, dict):
                inner = parsed(source.get("document"))
                self._sources += [inner, source] if isinstance(inner, dict) else [source]

    def problems(self, expected: Document) -> Iterator[tuple[str, str | None, list[str]]]:
        """Yields each check that applies: its name, what is wrong if anything, and its faults."""
        if expected.period is not None:
            yield "document_period", self._period_problem(expected.period), []
        if expected.visualizations:
            placed = next((ids for ids in map(_charts, self._sources) if ids is not None), None)
            missing = [c.id for c in expected.visualizations if c.id not in (placed or ())]
            yield "document_visualizations", _chart_problem(missing, placed), missing

    def text(self) -> str:
        """Returns the text of the first source that has words, or else the reply."""
        document = parsed(self._exchange.document)
        if isinstance(document, str) and document.strip():
            return document
        if document:
            return _readable(document)
        for source in self._sources:
            if isinstance(text := source.get("document"), str) and " " in text.strip():
                return text
            if any(isinstance(source.get(k), str | list | dict) and source[k] for k in _TEXT_KEYS):
                return _readable(source)
        return self._exchange.whole_text

    def _period_problem(self, expected: Period) -> str | None:
        wanted = f"{quote(expected.start)} to {quote(expected.end)}"
        periods = (source.get("period") for source in self._sources)
        period = next((period for period in periods if period is not None), None)
        if period is None:
            return f"found no `period` {_NOWHERE}, expected {wanted}"
        match parsed(period):
            case {"type": "relative"}:
                covered = f"the relative period {quote_json(period)}"
            case {"start": start, "end": end} | {"from": start, "to": end}:
                if (str(start), str(end)) == (expected.start, expected.end):
                    return None
                covered = f"{quote(str(start))} to {quote(str(end))}"
            case _:
                covered = quote_json(period)
        return f"the document covers {covered}, expected {wanted}"


def _chart_problem(missing: Sequence[str], placed: Sequence[str] | None) -> str | None:
    if not missing:
        return None
    if placed is None:
        return f"found no `visualizations` {_NOWHERE}, expected {listed(missing)}"
    charts = "chart" if len(missing) == 1 else "charts"
    return f"the document lacks {charts} {listed(missing)}, and shows {listed(placed) or 'none'}"


def _charts(source: dict[str, Any]) -> list[str] | None:
    """Returns the ids in `visualizations` or on visible pages, or None if there is neither."""
    references: list[Any] = []
    has_field = False
    for node in _visible_nodes(source):
        if isinstance(charts := node.get("visualizations"), list):
            references += charts
        elif "visualization" in node:
            references.append(node["visualization"])
        elif "layout" not in node or node is source:
            continue
        has_field = True
    return [id_ for id_ in map(_chart_id, references) if id_ is not None] if has_field else None


def _visible_nodes(source: dict[str, Any]) -> Iterator[dict[str, Any]]:
    stack: list[Any] = [source]
    while stack:
        node = stack.pop()
        if isinstance(node, list):
            stack.extend(reversed(node))
        elif isinstance(node, dict) and not _hidden(node):
            yield node
            # Only down the page structure: charts that a result merely mentions are not placed.
            keys = ("content", "sections", "pages", "layout", "row", "column", "children")
            stack.extend(node[key] for key in reversed(keys) if key in node)


def _hidden(node: Any) -> bool:
    return isinstance(node, dict) and node.get("visible") is False


def _chart_id(reference: Any) -> str | None:
    for _ in range(2):
        if isinstance(reference, dict):
            reference = reference.get("id", reference.get("identifier"))
    return str(reference) if isinstance(reference, str | int) else None


def _readable(document: Any) -> str:
    return json.dumps(_without_hidden(document), ensure_ascii=False, indent=1, default=str)


def _without_hidden(node: Any) -> Any:
    if isinstance(node, list):
        return [_without_hidden(item) for item in node if not _hidden(item)]
    if isinstance(node, dict):
        return {key: _without_hidden(value) for key, value in node.items()}
    return node
