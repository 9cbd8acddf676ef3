"""The separate checks of a turn, and how often each of them passed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from turngate.compare.statistics import Rate
from turngate.model.results import ToolProblem, TurnResult


class Check(NamedTuple):
    kind: str
    name: str = ""
    entry: int | None = None


WHOLE_TURN = Check("turn")
# The agent's own code did not crash.
REPLIED = Check("reply")
_WELL_FORMED = Check("well formed")
# All of the tool checks as one, in results that do not list their problems.
_TOOLS = Check("tools")
_IN_ORDER = Check("out_of_order")

_PASSED = {"passed": True, "failed": False, "errored": None}


def failed_checks(turn: TurnResult) -> list[Check]:
    if turn.passed or turn.outcome != "failed":
        return []
    failed = [WHOLE_TURN]
    failed += (Check("metric", m.key) for m in turn.metric_results if m.passed is False)
    if turn.tools_matched is False:
        failed += map(_tool_check, turn.tool_problems) if turn.tool_problems else [_TOOLS]
    if _crashed(turn):
        failed.append(REPLIED)
    elif _malformed(turn):
        failed.append(_WELL_FORMED)
    return failed


def failed_in_any(trials: Iterable[TurnResult]) -> list[Check]:
    return list(dict.fromkeys(check for turn in trials for check in failed_checks(turn)))


def passed(check: Check, turn: TurnResult) -> bool | None:
    """None when this trial did not make the check."""
    if check is WHOLE_TURN:
        return turn.passed or _PASSED[turn.outcome]
    if check.kind == "metric":
        return next((m.passed for m in turn.metric_results if m.key == check.name), None)
    if check is REPLIED:
        return not _crashed(turn) if _crashed(turn) or has_reply(turn) else None
    if check is _WELL_FORMED:
        return not _malformed(turn) if has_reply(turn) else None
    return _tool_check_passed(check, turn)


def rate_of(check: Check, trials: Iterable[TurnResult]) -> Rate:
    whole = check is WHOLE_TURN
    marks = [(whole and turn.passed) or passed(check, turn) for turn in trials]
    return Rate(marks.count(True), len(marks) - marks.count(None))


def has_reply(turn: TurnResult) -> bool:
    return turn.fault is None and not turn.skipped and (turn.response is not None or turn.passed)


def is_ungraded(turn: TurnResult) -> bool:
    """Whether an outage or a judge's fault left any of the turn's checks unmade."""
    if turn.passed:
        return False
    if turn.fault is not None:
        return turn.fault.kind != "crash"
    return any(metric.errored for metric in turn.metric_results)


def unsteady_checks(trials: Sequence[TurnResult]) -> int:
    """How many checks came out differently between trials. Those that move together are one."""
    patterns = {tuple(passed(check, turn) for turn in trials) for check in failed_in_any(trials)}
    return sum(True in pattern for pattern in patterns)


def _crashed(turn: TurnResult) -> bool:
    if turn.skipped or turn.passed:
        return False
    if turn.fault is not None:
        return turn.fault.kind == "crash"
    return turn.response is None and bool(turn.errors) and turn.tools_matched is None


def _malformed(turn: TurnResult) -> bool:
    return any(exchange.errors for exchange in turn.exchanges) or (
        bool(turn.exchanges) and turn.exchanges[-1].stop_reason == "step_limit"
    )


def _tool_check(problem: ToolProblem) -> Check:
    if problem.kind in ("unexpected", "out_of_order"):
        return Check(problem.kind)
    return Check(problem.kind, problem.tool, problem.expectation)


def _tool_check_passed(check: Check, turn: TurnResult) -> bool | None:
    if turn.tools_matched is not False or check is _TOOLS:
        return turn.tools_matched
    if check in map(_tool_check, turn.tool_problems):
        return False
    # Calls that were never made have no order, and a turn cut short made only some.
    incomplete = check == _IN_ORDER and any(p.kind == "missing" for p in turn.tool_problems)
    return None if incomplete or turn.fault is not None or not turn.tool_problems else True
