"""What a report has to say about a turn, as data. `wording` turns a finding into a sentence."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any, Literal

from msgspec import Struct

from turngate.checks.tools import matchers
from turngate.compare.comparison import Change, Edit, MetricChange
from turngate.compare.differences import FieldChange, FieldPath, canonical, turn_differences
from turngate.patterns import PatternTimeout
from turngate.results.check import REPLIED, CheckResult, never_acted
from turngate.results.record import GradedTurn
from turngate.results.transcript import Fault
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.values import replace

FindingKind = Literal[
    # The turn got no reply, or an earlier turn did not.
    "fault",
    "not_reached",
    # A check failed, or could not be made.
    "check",
    # These differ from the base without failing a check.
    "score",
    "calls",
    "argument",
    "agent",
    # The test itself changed.
    "edit",
    # A remark by the verdict's rules.
    "note",
]

# Stands for an argument that one side's call does not have. None would be JSON's null.
ABSENT: Any = object()
ASKING_CHECKS = ("asked_first", "asks")
_FRAME = re.compile(r'^ +File "(?:[^"\n]*[/\\])?([^"\n/\\]+)", line (\d{1,9})', re.MULTILINE)


class Finding(Struct, frozen=True):
    """One thing about one turn: what was expected, what happened, and where."""

    kind: FindingKind
    # The check, tool or field of the suite that it is about.
    subject: str = ""
    # What the base had, and what this run has: a score, the tools called, or a value.
    expected: Any = None
    actual: Any = None
    # Where in a call's arguments it is.
    path: FieldPath = ()
    # The check that found it, with its threshold, its own reason and its exchange.
    check: CheckResult | None = None
    fault: Fault | None = None
    # The question that the base asked, where this run acted without asking.
    question: str | None = None
    # It is about the base's trial, which failed where this run passes.
    on_base: bool = False


def failure_findings(turn: GradedTurn) -> list[Finding]:
    """Says why one trial of a turn did not pass. The list is empty only if it passed."""
    if turn.passed:
        return []
    if turn.skipped:
        return [Finding("not_reached", fault=turn.fault)]
    metrics = (_of_check(check) for check in turn.scored_checks if check.is_problem)
    return [*_fault(turn), *metrics, *_unscored_failures(turn)]


def change_findings(change: Change, test: Turn | None) -> list[Finding]:
    """Says what is wrong with a turn now, and then how it differs from the base.

    `test` is the turn as the suite now has it, or None if it was removed.
    """
    base, head = change.base_turn, change.head_turn
    if head is None:
        found = list(map(_moved_score, change.metrics))
    elif head.skipped:
        found = failure_findings(head)
    else:
        found = [*_fault(head), *_metrics(change, base, head), *_unscored_failures(head)]
        if base is not None and test is not None:
            found += _differences(base, head, test)
    found = found or [Finding("note", actual=caution) for caution in change.cautions]
    found += (
        Finding("edit", edit.field, edit.before, edit.after) for edit in edits_to_test(change)
    )
    return [*found, Finding("note", actual=change.note)] if change.note else found


def edits_to_test(change: Change) -> list[Edit]:
    """Returns the edits that bear on the outcome. A `known_failure` is reported by itself."""
    return [edit for edit in change.edits if edit.field != "known_failure"]


def crash_place(fault: Fault) -> str | None:
    """Returns the file and line of a traceback's last frame."""
    frames = _FRAME.findall(fault.detail or "")
    return ":".join(frames[-1]) if frames else None


def _fault(turn: GradedTurn) -> list[Finding]:
    return [] if turn.fault is None else [Finding("fault", fault=turn.fault)]


def _of_check(check: CheckResult) -> Finding:
    return Finding("check", check.id, actual=check.score, check=check)


def _unscored_failures(turn: GradedTurn) -> list[Finding]:
    """Lists the checks on tools, and then those on the reply. A fault is a finding of its own."""
    checks = (c for c in turn.checks if not c.is_scored and not (turn.fault and c.id == REPLIED.id))
    ordered = sorted(checks, key=lambda check: not check.is_about_tools)
    return [Finding("check", check.name, check=check) for check in ordered if check.reason]


def _moved_score(metric: MetricChange) -> Finding:
    return Finding("score", metric.name, metric.before, metric.after)


def _is_about_asking(check: CheckResult) -> bool:
    return check.kind == "gate" and check.name in ASKING_CHECKS


def _metrics(change: Change, base: GradedTurn | None, head: GradedTurn) -> Iterator[Finding]:
    """Yields the metrics that fail, with those that broke first, and then those that only moved."""
    moved = {metric.name: metric for metric in change.metrics}
    broke = {metric.name for metric in change.metrics if metric.broke}
    failing = [check for check in head.scored_checks if check.is_problem]
    # Not asking comes first, because wrong arguments tend to follow from it.
    failing.sort(key=lambda check: (check.id not in broke, not _is_about_asking(check)))
    for check in failing:
        finding, metric = _of_check(check), moved.pop(check.id, None)
        if metric is not None and metric.after is not None:
            # With repeats both scores are means, and the reason is that of the trial shown.
            finding = replace(finding, expected=metric.before, actual=metric.after)
            if base is not None and metric.broke and _is_about_asking(check):
                questions = (said.final_message for said in base.exchanges if said.is_asking)
                finding = replace(finding, question=next(questions, None))
        yield finding
    if head.fault is None:
        cut_short = never_acted(failing)
        for metric in moved.values():
            if metric.before != metric.after and not (cut_short and metric.after is None):
                yield _moved_score(metric)


def _differences(base: GradedTurn, head: GradedTurn, test: Turn) -> Iterator[Finding]:
    """Yields how the two trials differ, leaving out what a failed check already says."""
    failed = [check for check in head.checks if check.outcome == "failed"]
    if base.fault is None and head.fault is None:
        found = turn_differences([base], [head], "calls", "arguments", "agent", "outcome")
    else:
        found = turn_differences([base], [head], "outcome")
    for change in found:
        before, after = change.before, change.after
        match change.path:
            case ("calls",) if not _is_one_missing_call(before, after, failed):
                yield Finding("calls", expected=before, actual=after)
            case ("arguments", tool, _, *path) if not _is_checked(change, head, test):
                before = ABSENT if change.kind == "added" else before
                after = ABSENT if change.kind == "removed" else after
                yield Finding("argument", tool, before, after, tuple(path))
            case ("agent",) if before and after and "expected_agent" not in (c.id for c in failed):
                yield Finding("agent", expected=before, actual=after)
            case ("outcome",) if head.passed:
                yield from (replace(each, on_base=True) for each in failure_findings(base))


def _is_one_missing_call(
    before: Sequence[str], after: Sequence[str], failed: Sequence[CheckResult]
) -> bool:
    """Tells whether a check names both the base's only call and what was called in its place."""
    return len(before) == 1 >= len(after) and any(
        check.kind == "missing" and check.name == before[0] and not check.faults for check in failed
    )


def _is_checked(change: FieldChange, head: GradedTurn, test: Turn) -> bool:
    """Tells whether a failed check names this argument, and expects the value that the base had."""
    tool, path, before = change.path[1], change.path[3:], canonical(change.before)
    calls = [call for call in head.tool_invocations if call.name == tool]
    if change.kind == "added" and len(path) == 1 and _is_ruled_out(tool, path[0], head, test):
        return True
    with suppress(PatternTimeout):
        for expected, call in product(_unmet_arguments(head, test, tool), calls):
            named = islice(matchers.differences(expected, call.args), matchers.DIFFERENCES_SHOWN)
            if any(each.place == path and canonical(each.expected) == before for each in named):
                return True
    return False


def _is_ruled_out(tool: str, argument: object, head: GradedTurn, test: Turn) -> bool:
    """Tells whether a failed check already names this argument as one that `only_args` forbids."""
    return any(
        check.name == tool and f"argument {argument}" in check.faults[: matchers.DIFFERENCES_SHOWN]
        for check in head.checks
        if check.entry is not None and test.expected_tools[check.entry].only_args
    )


def _unmet_arguments(head: GradedTurn, test: Turn, tool: str) -> Iterator[dict[str, Any]]:
    """Yields the arguments that the suite expects of a tool, where a call came close but failed."""
    unmet = [check for check in head.checks if check.outcome == "failed" and check.faults]
    action_failed = any(check.id == "action_args" for check in unmet)
    if test.action and action_failed and names_tool(test.action.tool, tool):
        yield test.action.args or {}
    for index, entry in enumerate(test.expected_tools):
        if any(check.kind == "missing" and check.entry == index for check in unmet):
            yield from (choice.args for choice in entry.choices if choice.name == tool)
