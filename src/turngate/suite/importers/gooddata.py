"""Rewrites gooddata-eval's document items as cases with one `draft_document` action."""

from collections.abc import Iterable, Iterator

from turngate.suite.action import Visualization
from turngate.suite.fields import json_value
from turngate.suite.messages import describe, expected, in_quotes, unknown
from turngate.suite.source import Source
from turngate.suite.syntax.nodes import ListNode, MapNode, Node, Null, Scalar, given, in_place_of

_KIND = "agentic_document_skill"
_ITEM_KEYS = ("question", "expected_output", "test_kind")
_OUR_KEYS = ("input", "turns", "case", "ground_truth", "test_cases", "include")
_DOCUMENT_KEYS = ("period", "visualizations", "narrative")
_ACTION_KEYS = ("expects_clarification", "asked_first_required", "clarification_reply")
_PROSE_KEYS = ("clarification_reply", "narrative")
_CASE_KEYS = {"id": "name", "question": "input", "user_context": "user_context"}
_PERIOD_KEYS = {"from": "start", "to": "end"}


def is_item(node: Node) -> bool:
    """Says whether the node is a gooddata-eval item, even one that lacks a key."""
    keys = node.keys() if isinstance(node, MapNode) else set[str]()
    if {"question", "expected_output"} <= keys:
        return True
    return keys.isdisjoint(_OUR_KEYS) and not keys.isdisjoint(_ITEM_KEYS)


def items_as_cases(nodes: Iterable[Node], source: Source) -> Iterator[Node]:
    """Returns the nodes, with a case in place of each item that can be one."""
    for node in nodes:
        case = _as_case(node, source) if isinstance(node, MapNode) and is_item(node) else node
        if case is not None:
            yield case


def _as_case(item: MapNode, source: Source) -> Node | None:
    """Builds a case from the item's own nodes, so that problems point at what was written."""
    kind = given(item, "test_kind")
    if kind is not None and kind != _KIND:
        named = in_quotes(kind if isinstance(kind, Scalar) else describe(kind))
        source.report(kind, f'{named} items are not supported; only "{_KIND}" ones run')
        return None
    missing = [key for key in ("question", "expected_output") if given(item, key) is None]
    for key in missing:
        source.report(item, f'the key "{key}" is missing')
    if missing:
        return None
    output = item["expected_output"]
    if not isinstance(output, MapNode):
        source.report(output, expected("a mapping", output))
        return None
    case = {ours: item[key] for key, ours in _CASE_KEYS.items() if key in item}
    return in_place_of(item, MapNode(item.line, case | {"action": _action(output, source)}))


def _action(output: MapNode, source: Source) -> Node:
    line = output.line
    document = in_place_of(output, MapNode(line))
    action: dict[str, Node] = {
        "tool": Scalar(line, "draft_document"),
        "success_when": MapNode(line, {"status": Scalar(line, "success")}),
        "document": document,
    }
    for key, value in output.items():
        if key not in (*_ACTION_KEYS, *_DOCUMENT_KEYS):
            source.report(output, unknown("key", key, (*_DOCUMENT_KEYS, *_ACTION_KEYS)), value.line)
        # A suite's text keeps whatever was typed, but gooddata-eval goes by JSON's types.
        elif key in _PROSE_KEYS and isinstance(json_value(value, source), int | float):
            source.report(value, expected("text", value, "put it in quotes"))
        elif key in _ACTION_KEYS:
            action[key] = value
        elif isinstance(value, Null) or value == []:
            source.report(value, "is empty, so it would check nothing; fill it in or remove it")
        elif key == "period" and isinstance(value, MapNode):
            document[key] = _period(value)
        elif key == "visualizations" and isinstance(value, ListNode):
            document[key] = in_place_of(value, ListNode(value.line, map(_chart, value)))
        else:
            document[key] = value
    return in_place_of(output, MapNode(line, action))


def _period(period: MapNode) -> Node:
    renamed = {theirs: ours for theirs, ours in _PERIOD_KEYS.items() if ours not in period}
    entries = {renamed.get(key, key): value for key, value in period.items()}
    return in_place_of(period, MapNode(period.line, entries))


def _chart(chart: Node) -> Node:
    """Drops a chart's unknown keys, since gooddata-eval allows any beside its id."""
    if not isinstance(chart, MapNode) or "id" not in chart:
        return chart
    entries = {key: value for key, value in chart.items() if key in Visualization.model_fields}
    return in_place_of(chart, MapNode(chart.line, entries))
