"""A turn's checks in sentences: their scores, why it did not pass, and what changed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from turngate.compare.comparison import Change, Edit, MetricChange
from turngate.report.call_changes import argument_changes, name_changes
from turngate.report.sentences import code_span, code_spans, score_text
from turngate.report.view import CheckView, TurnOutcome
from turngate.results.check import REPLIED, CheckResult, never_acted, rolled_up
from turngate.results.record import GradedTurn
from turngate.results.transcript import Fault
from turngate.text import as_text

_FAULTS = {
    "crash": "the agent crashed",
    "timeout": "the agent timed out",
    "outage": "no reply",
    "interrupted": "the run was interrupted",
    "stale": "not graded",
}
_FRAME = re.compile(r'^ +File "(?:[^"\n]*[/\\])?([^"\n/\\]+)", line (\d{1,9})', re.MULTILINE)
_ASKING = ("asked_first", "asks")
_QUESTION_CHARACTERS = 200
_MARKS = {True: " ✓", False: " ✗", None: ""}


def turn_outcome(turn: GradedTurn) -> TurnOutcome:
    return "skipped" if turn.skipped else turn.outcome


def _score(metric: CheckResult) -> str:
    return (
        "not graded" if metric.outcome == "errored" else score_text(metric.score, metric.threshold)
    )


def wrong_exchanges(turn: GradedTurn) -> list[int]:
    """The exchanges on which a check failed, from 0. A turn of one exchange needs none named."""
    if len(turn.exchanges) < 2:
        return []
    return sorted({c.exchange for c in turn.checks if c.is_problem and c.exchange is not None})


def _placed(sentence: str, check: CheckResult) -> str:
    if check.exchange is None:
        return sentence
    return f"exchange {check.exchange + 1}: {sentence}"


def check_views(turn: GradedTurn) -> Iterator[CheckView]:
    for metric in turn.scored_checks:
        reason = _placed(metric.reason, metric) if metric.reason else ""
        yield CheckView(metric.id, _score(metric), metric.passed, reason, metric.details)
    if turn.tools_matched is not None:
        reasons = (_placed(c.reason, c) for c in turn.checks if c.is_about_tools and c.reason)
        yield CheckView("tools", None, turn.tools_matched, "; ".join(reasons))


def score_sentences(*turns: GradedTurn) -> tuple[str, ...]:
    """Of several turns, each metric's mean."""
    scores = rolled_up(turn.scored_checks for turn in turns)
    return tuple(f"{code_span(m.id, 80)} {_score(m)}{_MARKS[m.passed]}" for m in scores)


def tools_sentence(turn: GradedTurn) -> str | None:
    if turn.tools_matched is None and not turn.tool_calls:
        return None
    return f"tools{_MARKS[turn.tools_matched]} {code_spans(turn.tool_calls) or 'none called'}"


def fault_sentence(fault: Fault) -> str:
    if fault.kind == "interrupted":
        return _FAULTS[fault.kind]
    if fault.kind != "crash":
        return f"{_FAULTS[fault.kind]}: {fault.message}"
    # An exception's text is the agent's own; the other messages are ours, with marks.
    sentence = f"{_FAULTS[fault.kind]}: {code_span(fault.message, 400)}"
    if frames := _FRAME.findall(fault.detail or ""):
        path, line = frames[-1]
        sentence += f" at {code_span(f'{path}:{line}', 80)}"
    return sentence


def skipped_sentence(turn: GradedTurn) -> str:
    if turn.fault is not None and turn.fault.kind == "interrupted":
        return _FAULTS["interrupted"]
    return "not reached: an earlier turn got no reply"


def _metric_sentence(metric: CheckResult, before: float | None = None) -> str:
    name = code_span(metric.id, 80)
    if metric.outcome == "errored":
        return f"{name} could not be graded" + (f": {metric.reason}" if metric.reason else "")
    text = score_text(metric.score, metric.threshold)
    if before is not None and score_text(before) != text:
        text = f"{score_text(before)} → {text}"
    if metric.passed is False and metric.threshold and (metric.threshold < 1 or not metric.reason):
        text += f" (needs {score_text(metric.threshold)})"
    if metric.kind == "gate" and metric.reason:
        return f"{name}: {metric.reason}"
    return f"{name} {text}" + (f": {metric.reason}" if metric.reason else "")


def _other_failures(turn: GradedTurn) -> list[str]:
    """Of the checks that have no score: tools first. A fault has a sentence of its own."""
    checks = (c for c in turn.checks if not c.is_scored and not (turn.fault and c.id == REPLIED.id))
    ordered = sorted(checks, key=lambda check: not check.is_about_tools)
    return [_placed(check.reason, check) for check in ordered if check.reason]


def failure_causes(turn: GradedTurn) -> tuple[str, ...]:
    """Never empty for a turn that did not pass."""
    if turn.passed:
        return ()
    if turn.skipped:
        return (skipped_sentence(turn),)
    causes = [] if turn.fault is None else [fault_sentence(turn.fault)]
    causes += (_placed(_metric_sentence(m), m) for m in turn.scored_checks if m.is_problem)
    causes += _other_failures(turn)
    return tuple(causes)


def ungraded_sentence(turn: GradedTurn | None, note: str | None) -> str:
    if turn is not None and turn.skipped and turn.fault is not None:
        # Its conversation's outage, so that they are listed together.
        turn = replace(turn, skipped=False)
    causes = [] if turn is None else failure_causes(turn)[:2]
    return "; ".join([*causes, *filter(None, [note])]) or "not graded"


def _is_about_asking(metric: CheckResult) -> bool:
    return metric.kind == "gate" and metric.name in _ASKING


def _asked_on_base(metric: CheckResult, base: GradedTurn | None, base_label: str) -> str:
    if base is None or not _is_about_asking(metric):
        return ""
    asking = (e.final_message for e in base.exchanges if e.is_asking)
    question = next(asking, None)
    if not question:
        return ""
    if len(question) > _QUESTION_CHARACTERS:
        from turngate.language.classifier import asking_sentence

        question = asking_sentence(question) or question
    return f"; on {base_label} it asked: {code_span(question, _QUESTION_CHARACTERS)}"


def _moved(metric: MetricChange) -> str:
    name = code_span(metric.name, 80)
    if metric.after is None:
        return f"{name} no longer scored"
    if metric.before is None:
        return f"{name} {score_text(metric.after)}"
    return f"{name} {score_text(metric.before)} → {score_text(metric.after, metric.before)}"


def _metric_changes(
    change: Change, base: GradedTurn | None, head: GradedTurn, base_label: str
) -> Iterator[str]:
    moved = {metric.name: metric for metric in change.metrics}
    failing = [metric for metric in head.scored_checks if metric.is_problem]
    broke = {metric.name for metric in change.metrics if metric.broke}
    # Not asking comes first: wrong arguments tend to follow from it.
    failing.sort(key=lambda metric: (metric.id not in broke, not _is_about_asking(metric)))
    for metric in failing:
        movement = moved.pop(metric.id, None)
        if movement is None or movement.after is None:
            yield _placed(_metric_sentence(metric), metric)
            continue
        # With repeats both scores are means; the reason is that of the trial shown.
        sentence = _metric_sentence(replace(metric, score=movement.after), movement.before)
        asked = _asked_on_base(metric, base, base_label) if movement.broke else ""
        yield _placed(sentence + asked, metric)
    if head.fault is not None:
        return
    cut_short = never_acted(failing)
    for other in moved.values():
        if other.before != other.after and not (cut_short and other.after is None):
            yield _moved(other)


def edit_sentence(edit: Edit) -> str:
    field = code_span(edit.field, 80)
    before, after = (code_span(as_text(value)) for value in (edit.before, edit.after))
    if edit.before is None and edit.after is None:
        return f"{field} changed"
    if edit.before is None:
        return f"{field} added: {after}"
    return (
        f"{field} dropped (was {before})" if edit.after is None else f"{field} {before} → {after}"
    )


def edits_to_test(change: Change) -> list[Edit]:
    """Those that bear on the outcome. A `known_failure` has a sentence of its own."""
    return [edit for edit in change.edits if edit.field != "known_failure"]


def change_causes(change: Change, base_label: str) -> tuple[str, ...]:
    """What is wrong with the turn now, then how it differs from the base."""
    base, head = change.base_turn, change.head_turn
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
        causes += _call_changes(base, head, tuple(causes))
    if base is not None and head is not None and head.passed and not base.passed:
        causes += (f"on {base_label}: {cause}" for cause in _former_failures(base))
    if not causes and head is not None:
        causes += failure_causes(head)
    causes = causes or list(change.cautions)
    causes += (f"edited: {edit_sentence(edit)}" for edit in edits_to_test(change))
    if change.note:
        causes.append(change.note)
    return tuple(causes)


def _former_failures(base: GradedTurn) -> Iterator[str]:
    """Without the scores, which stand beside the new ones."""
    if base.fault is not None or base.skipped:
        yield from failure_causes(base)
        return
    yield from (m.reason for m in base.scored_checks if m.reason and m.is_problem)
    yield from _other_failures(base)


def _call_changes(
    base: GradedTurn | None, head: GradedTurn, causes: Sequence[str]
) -> Iterator[str]:
    if base is None or base.fault is not None or head.fault is not None:
        return
    before, after = base.tool_calls, head.tool_calls
    # "missing `a`, called `b`" already says all of "calls: `a` → `b`".
    told = len(before) == 1 >= len(after) and any(
        check.kind == "missing"
        and all(code_span(name) in (check.reason or "") for name in before + after)
        for check in head.checks
    )
    if before != after and not told:
        yield name_changes(before, after)
    yield from argument_changes(base.tool_invocations, head.tool_invocations, causes)
    old, new = (turn.exchanges[-1].agent if turn.exchanges else None for turn in (base, head))
    if old and new and old != new and not any(code_span(new) in cause for cause in causes):
        yield f"answered by: {code_span(old, 80)} → {code_span(new, 80)}"
