"""gooddata-eval's document items, rewritten as cases with one `draft_document` action."""

from collections.abc import Collection

from turngate.suite.action import Visualization
from turngate.suite.document import Document
from turngate.suite.nodes import (
    ListNode,
    MapNode,
    Node,
    Scalar,
    is_null,
    mappings_in,
    text_of,
)
from turngate.suite.scalar_shapes import AnyShape
from turngate.suite.wording import describe, quote, unknown

_KIND = "agentic_document_skill"
_ITEM_KEYS = ("question", "expected_output", "test_kind")
_OUR_KEYS = ("input", "turns", "case", "ground_truth", "test_cases", "include")
_DOCUMENT_KEYS = ("period", "visualizations", "narrative")
_ACTION_KEYS = ("expects_clarification", "asked_first_required", "clarification_reply")
_PROSE_KEYS = ("clarification_reply", "narrative")
_PERIOD_KEYS = {"from": "start", "to": "end"}


def is_item(node: Node | None) -> bool:
    """Also one that lacks a key, unless it has keys of Turngate's own."""
    keys = node.entries.keys() if isinstance(node, MapNode) else set[str]()
    if {"question", "expected_output"} <= keys:
        return True
    return keys.isdisjoint(_OUR_KEYS) and not keys.isdisjoint(_ITEM_KEYS)


def item_as_case(item: MapNode, document: Document) -> Node | None:
    """A case made of the item's own nodes, so that problems point at what was written."""
    kind = item.entries.get("test_kind")
    if kind is not None and not is_null(kind) and text_of(kind) != _KIND:
        named = quote(text_of(kind) or describe(kind))
        document.report(kind, f'{named} items are not supported; only "{_KIND}" ones run')
        return None
    missing = [key for key in ("question", "expected_output") if is_null(item.entries.get(key))]
    for key in missing:
        document.report(item, f'the key "{key}" is missing')
    if missing:
        return None
    expected = item.entries["expected_output"]
    if not isinstance(expected, MapNode):
        document.report(expected, f"expected a mapping, got {describe(expected)}")
        return None
    keys = {"id": "name", "question": "input", "user_context": "user_context"}
    entries = {ours: item.entries[key] for key, ours in keys.items() if key in item.entries}
    case = MapNode(item.line, entries | {"action": _action(expected, document)})
    return document.stand_in(case, item)


def _action(expected: MapNode, document: Document) -> Node:
    line = expected.line
    action: dict[str, Node] = {
        "tool": Scalar(line, "draft_document", "quoted"),
        "success_when": MapNode(line, {"status": Scalar(line, "success", "quoted")}),
    }
    drafted: dict[str, Node] = {}
    for key, value in expected.entries.items():
        if key not in (*_ACTION_KEYS, *_DOCUMENT_KEYS):
            cause = unknown("key", key, (*_DOCUMENT_KEYS, *_ACTION_KEYS))
            document.report(expected, cause, value.line)
        elif key in _PROSE_KEYS and _is_number_or_flag(value, document):
            document.report(value, f"expected text, got {describe(value)}; put it in quotes")
        elif key in _ACTION_KEYS:
            action[key] = value
        elif is_null(value) or (isinstance(value, ListNode) and not value.items):
            document.report(value, "is empty, so it would check nothing; fill it in or remove it")
        else:
            drafted[key] = value
    _rename_period(drafted.get("period"))
    for chart in mappings_in(drafted.get("visualizations")):
        _keep_only(chart, Visualization.model_fields)
    action["document"] = document.stand_in(MapNode(line, drafted), expected)
    return document.stand_in(MapNode(line, action), expected)


def _is_number_or_flag(node: Node, document: Document) -> bool:
    """A suite's text keeps whatever was typed, but gooddata-eval goes by JSON's types."""
    return isinstance(node, Scalar) and isinstance(AnyShape().read(node, document), int | float)


def _rename_period(period: Node | None) -> None:
    if not isinstance(period, MapNode):
        return
    for theirs, ours in _PERIOD_KEYS.items():
        if theirs in period.entries and ours not in period.entries:
            period.entries[ours] = period.entries.pop(theirs)


def _keep_only(chart: MapNode, keys: Collection[str]) -> None:
    """Charts are matched by id, and gooddata-eval lets them carry anything else."""
    if "id" in chart.entries:
        chart.entries = {key: value for key, value in chart.entries.items() if key in keys}
