"""Checks that are well formed, but could never run, never pass or never fail."""

from collections.abc import Iterator, Mapping
from typing import Any

from turngate.patterns import pattern_problem
from turngate.suite import metrics
from turngate.suite.action import Action
from turngate.suite.action import Document as DraftedDocument
from turngate.suite.decimal_comma import decimal_comma_problem
from turngate.suite.document import Document
from turngate.suite.expressions import jmespath_problem, json_schema_problem
from turngate.suite.model_shape import Objection
from turngate.suite.models import Case, ExpectedTool, Turn
from turngate.suite.nodes import MapNode, Scalar, child, is_null
from turngate.suite.sheet_numbers import sheet_number_problem
from turngate.suite.wording import quote

_SPACED_NAME = "starts or ends with a space, so it would match no tool; remove the space"


def matcher_objections(key: str, matchers: Mapping[str, Any] | None) -> Iterator[Objection]:
    if matchers:
        from turngate.checks.tools.matchers import matcher_problems

        for path, cause in matcher_problems(matchers):
            yield (key, *path), cause


def _needs_judge(document: Document, *path: str) -> Iterator[Objection]:
    if not document.reading.has_judge:
        yield path, f"needs a judge; {document.reading.judge_advice}"


def case_rule(case: Case, node: MapNode, document: Document) -> Iterator[Objection]:
    first_with: dict[str, int] = {}
    for index, turn in enumerate(case.turns):
        if turn.id is not None and (first := first_with.setdefault(turn.id, index)) != index:
            yield ("turns", index, "id"), f"{quote(turn.id)} is also the id of turn {first + 1}"


def turn_rule(turn: Turn, node: MapNode, document: Document) -> Iterator[Objection]:
    written = node.entries.get("ground_truth")
    if isinstance(written, Scalar):
        yield from _ground_truth(turn, written, document)
    if turn.forbidden_tools:
        yield from _forbidden_and_wanted(turn)
    if turn.allowed_tools and not turn.only_expected_tools:
        yield ("allowed_tools",), "does nothing without `only_expected_tools: true`"
    if turn.action is not None and turn.asks is not None:
        if not turn.asks and turn.action.asked_first_required:
            yield ("asks",), "forbids the question that `asked_first_required` demands"
        if turn.asks and turn.action.max_exchanges == 1:
            yield ("asks",), "asking and then acting takes a `max_exchanges` of at least 2"


def _ground_truth(turn: Turn, written: Scalar, document: Document) -> Iterator[Objection]:
    if turn.ground_truth is None:
        if not written.text:
            document.notice(written, "is empty, so the reply is compared with nothing")
    elif not turn.ground_truth.strip():
        yield ("ground_truth",), "must not be blank; give the expected answer, or remove the key"
    elif written.style != "quoted" and (cause := decimal_comma_problem(written.text)):
        as_text = "; if this is text, put it in quotes" if written.style == "plain" else ""
        yield ("ground_truth",), cause + as_text
    elif written.style == "cell" and (cause := sheet_number_problem(written.text)):
        yield ("ground_truth",), cause


def _forbidden_and_wanted(turn: Turn) -> Iterator[Objection]:
    from turngate.checks.tools.calls import names_tool

    wanted = [tool.name for tool in turn.expected_tools if tool.count]
    if turn.action is not None:
        wanted.append(turn.action.tool)
    for index, forbidden in enumerate(turn.forbidden_tools):
        if forbidden != forbidden.strip():
            yield ("forbidden_tools", index), _SPACED_NAME
        if name := next((name for name in wanted if names_tool(forbidden, name)), None):
            cause = f"{quote(name)} is both expected and forbidden, so the turn could never pass"
            yield ("forbidden_tools", index), cause


def expected_tool_rule(
    tool: ExpectedTool, node: MapNode, document: Document
) -> Iterator[Objection]:
    yield from matcher_objections("args", tool.args)
    if tool.name != tool.name.strip():
        yield ("name",), _SPACED_NAME
    if tool.max_count is not None and tool.max_count < tool.count:
        advice = "; to forbid the call, add `count: 0`" if tool.max_count == 0 else ""
        yield ("max_count",), f"{tool.max_count} is below `count`, which is {tool.count}{advice}"
    elif tool.count == 0 and tool.max_count is None:
        yield ("count",), "is a minimum, so 0 could never fail; add `max_count: 0` to forbid it"


def action_rule(action: Action, node: MapNode, document: Document) -> Iterator[Objection]:
    yield from matcher_objections("args", action.args)
    yield from matcher_objections("success_when", action.success_when)
    if action.success_when == {}:
        yield ("success_when",), "is empty, so a refused call would count; remove it"
    reply = child(node, "clarification_reply")
    if reply is not None and is_null(reply):
        yield ("clarification_reply",), "must not be blank"
    for key in ("asked_first_required", "clarification_reply"):
        if getattr(action, key) and not action.expects_clarification:
            yield (key,), "needs `expects_clarification: true`"
    if action.asked_first_required and action.max_exchanges == 1:
        yield ("max_exchanges",), "must be at least 2 for the agent to ask and then act"
    for pattern in action.clarifying_answers:
        if cause := pattern_problem(pattern):
            yield ("clarifying_answers", pattern), cause
    if action.user is not None:
        yield from _needs_judge(document, "user")
    if action.classifier == "judge":
        yield from _needs_judge(document, "classifier")


def drafted_document_rule(
    drafted: DraftedDocument, node: MapNode, document: Document
) -> Iterator[Objection]:
    if drafted.narrative is not None:
        yield from _needs_judge(document, "narrative")


def metric_rule(metric: metrics.Metric, node: MapNode, document: Document) -> Iterator[Objection]:
    if not metric.enabled:
        return
    if metric.response_path is not None and (cause := jmespath_problem(metric.response_path)):
        yield ("response_path",), cause
    if isinstance(metric, metrics.JudgedMetric) and metric.model is None:
        for path, cause in _needs_judge(document):
            yield path, f"{quote(metrics.metric_name(metric))} {cause}, or `model` to this metric"
    elif isinstance(metric, metrics.RegexMetric) and (cause := pattern_problem(metric.pattern)):
        yield ("pattern",), cause
    elif isinstance(metric, metrics.JsonSchemaMetric):
        if problem := json_schema_problem(metric.json_schema):
            yield ("schema", *problem[0]), problem[1]
    elif isinstance(metric, metrics.ContainsMetric) and metric.value is not None:
        values = (metric.value,) if isinstance(metric.value, str) else metric.value
        if not values or "" in values:
            yield ("value",), "must not be empty: every reply contains nothing"
