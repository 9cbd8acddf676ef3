"""Why a turn did not pass, and how it differs from the base, in sentences."""

from collections.abc import Iterator, Sequence

from turngate.model.comparison import Change, Edit, MetricChange
from turngate.model.results import MetricResult, TurnResult
from turngate.model.transcript import Fault, ToolInvocation
from turngate.report.view import TurnOutcome
from turngate.report.wording import json_text, listed, quote, score_text, value_text

_FAULTS = {
    "crash": "the agent crashed",
    "timeout": "the agent timed out",
    "outage": "no reply",
    "interrupted": "the run was interrupted",
    "stale": "not graded",
}
_ARGUMENT_CHANGES = 3


def turn_outcome(turn: TurnResult) -> TurnOutcome:
    return "skipped" if turn.skipped else turn.outcome


def fault_sentence(fault: Fault) -> str:
    if fault.kind == "interrupted":
        return _FAULTS[fault.kind]
    # An exception's text is the agent's own; the other messages are ours, with marks.
    message = quote(fault.message, 400) if fault.kind == "crash" else fault.message
    return f"{_FAULTS[fault.kind]}: {message}"


def skipped_sentence(turn: TurnResult) -> str:
    if turn.fault is not None and turn.fault.kind == "interrupted":
        return _FAULTS["interrupted"]
    return "not reached: an earlier turn got no reply"


def _metric_sentence(metric: MetricResult, before: float | None = None) -> str:
    name = quote(metric.key, 80)
    if metric.errored:
        return f"{name} could not be graded" + (f": {metric.reason}" if metric.reason else "")
    text = score_text(metric.score, metric.threshold)
    if before is not None and score_text(before) != text:
        text = f"{score_text(before)} → {text}"
    if metric.passed is False and metric.threshold and (metric.threshold < 1 or not metric.reason):
        text += f" (needs {score_text(metric.threshold)})"
    if metric.kind == "gate" and metric.reason:
        return f"{name}: {metric.reason}"
    return f"{name} {text}" + (f": {metric.reason}" if metric.reason else "")


def _other_failures(turn: TurnResult) -> Iterator[str]:
    """Tools and errors: all that is not a metric's own result."""
    yield from (problem.message for problem in turn.tool_problems)
    told = {problem.message for problem in turn.tool_problems}
    reasons = [metric.reason for metric in turn.metric_results if metric.reason]
    if turn.fault is not None:
        reasons.append(turn.fault.message)
    for error in turn.errors:
        if error not in told and not any(error.endswith(reason) for reason in reasons):
            yield error
    if turn.tools_matched is False and not turn.tool_problems and not turn.errors:
        yield "the tool calls were not the expected ones"


def _falls_short(metric: MetricResult) -> bool:
    return metric.passed is False or metric.errored


def failure_causes(turn: TurnResult) -> tuple[str, ...]:
    """Never empty for a turn that did not pass."""
    if turn.passed:
        return ()
    if turn.skipped:
        return (skipped_sentence(turn),)
    causes = [] if turn.fault is None else [fault_sentence(turn.fault)]
    causes += (_metric_sentence(metric) for metric in turn.metric_results if _falls_short(metric))
    causes += _other_failures(turn)
    return tuple(causes) or ("failed, with no cause recorded",)


def _asked_on_base(metric: MetricResult, base: TurnResult | None, base_label: str) -> str:
    if base is None or metric.kind != "gate" or metric.metric_name not in ("asked_first", "asks"):
        return ""
    for exchange in base.exchanges:
        if exchange.reply_kind in ("question", "confirmation"):
            return f"; on {base_label} it asked: {quote(exchange.response)}"
    return ""


def _moved(metric: MetricChange) -> str:
    name = quote(metric.name, 80)
    if metric.before is None or metric.after is None or metric.before == metric.after:
        return f"{name} {score_text(metric.before if metric.after is None else metric.after)}"
    return f"{name} {score_text(metric.before)} → {score_text(metric.after, metric.before)}"


def _metric_changes(
    change: Change, base: TurnResult | None, head: TurnResult, base_label: str
) -> Iterator[str]:
    moved = {metric.name: metric for metric in change.metrics}
    failing = [metric for metric in head.metric_results if _falls_short(metric)]
    failing.sort(key=lambda metric: not (metric.key in moved and moved[metric.key].broke))
    for metric in failing:
        movement = moved.pop(metric.key, None)
        if movement is None or movement.after is None:
            yield _metric_sentence(metric)
            continue
        # With repeats both scores are means; the reason is that of the trial shown.
        sentence = _metric_sentence(
            metric.model_copy(update={"score": movement.after}), movement.before
        )
        yield sentence + (_asked_on_base(metric, base, base_label) if movement.broke else "")
    if head.fault is None:
        yield from (_moved(metric) for metric in moved.values() if metric.before != metric.after)


def _argument_changes(before: ToolInvocation, after: ToolInvocation) -> Iterator[str]:
    for key in {**before.args, **after.args}:
        old, new = (json_text(c.args[key]) if key in c.args else None for c in (before, after))
        if not (old and new and before.args[key] == after.args[key]):
            values = " → ".join(
                "absent" if text is None else quote(text, 80) for text in (old, new)
            )
            yield f"{quote(after.name, 80)} argument {quote(key, 80)}: {values}"


def call_changes(
    before: Sequence[ToolInvocation], after: Sequence[ToolInvocation]
) -> Iterator[str]:
    """How the calls differ: their names, or else the arguments of the calls that pair up."""
    old, new = [call.name for call in before], [call.name for call in after]
    if old != new:
        yield _name_changes(old, new)
        return
    changes = [
        text for pair in zip(before, after, strict=True) for text in _argument_changes(*pair)
    ]
    yield from changes[:_ARGUMENT_CHANGES]
    if len(changes) > _ARGUMENT_CHANGES:
        yield f"{len(changes) - _ARGUMENT_CHANGES:,} more changed in the arguments"


def _name_changes(before: Sequence[str], after: Sequence[str]) -> str:
    return f"calls: {listed(before) or 'none'} → {listed(after) or 'none'}"


def edit_sentence(edit: Edit) -> str:
    field = quote(edit.field, 80)
    before, after = (quote(value_text(value)) for value in (edit.before, edit.after))
    if edit.before is None and edit.after is None:
        return f"{field} changed"
    if edit.before is None:
        return f"{field} added: {after}"
    return (
        f"{field} dropped (was {before})" if edit.after is None else f"{field} {before} → {after}"
    )


def change_causes(
    change: Change, base: TurnResult | None, head: TurnResult | None, base_label: str
) -> tuple[str, ...]:
    """What is wrong with the turn now, then how it differs from the base."""
    causes: list[str] = []
    if head is None:
        causes += map(_moved, change.metrics)
    elif head.skipped:
        causes.append(skipped_sentence(head))
    else:
        if head.fault is not None:
            causes.append(fault_sentence(head.fault))
        causes += _metric_changes(change, base, head, base_label)
        causes += _other_failures(head)
        causes += _differences(change, base, head)
    if change.kind == "fixed" and base is not None and (not causes or base.fault is not None):
        causes = [f"on {base_label}: {cause}" for cause in failure_causes(base)]
    if not causes and head is not None:
        causes += failure_causes(head)
    causes += (f"edited: {edit_sentence(edit)}" for edit in change.edits)
    if change.note:
        causes.append(change.note)
    return tuple(causes)


def _differences(change: Change, base: TurnResult | None, head: TurnResult) -> Iterator[str]:
    if base is None or base.fault is not None or head.fault is not None:
        return
    if base.tool_invocations or head.tool_invocations:
        yield from call_changes(base.tool_invocations, head.tool_invocations)
    elif change.tools.before != change.tools.after:
        yield _name_changes(change.tools.before, change.tools.after)
