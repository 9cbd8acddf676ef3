"""The separate checks of a turn, and how often each of them passed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from turngate.compare.statistics import Rate
from turngate.results.record import MetricResult, ToolProblem, TurnResult


class Check(NamedTuple):
    kind: str
    name: str = ""
    entry: int | None = None
    # One of the things that the check can find wrong, which is then compared by itself.
    fault: str | None = None
    # That is a call that must not be made, or a text that must not be said.
    forbidden: bool = False


WHOLE_TURN = Check("turn")
# The agent's own code did not crash.
REPLIED = Check("reply")
_WELL_FORMED = Check("well formed")
# All of the tool checks as one, in results that do not list their problems.
_TOOLS = Check("tools")
_IN_ORDER = Check("out_of_order")
# The fault of a check that fails and lists none, such as a call that was never attempted.
_EVERYTHING = "*"

_PASSED = {"passed": True, "failed": False, "errored": None}


def failed_checks(turn: TurnResult) -> list[Check]:
    if turn.passed or turn.outcome != "failed":
        return []
    failed = [WHOLE_TURN]
    if turn.tools_matched is False and not turn.tool_problems:
        failed.append(_TOOLS)
    for check, result in _failures(turn):
        failed.append(check)
        failed += (check._replace(fault=f, forbidden=result.forbidden) for f in result.faults)
    if _crashed(turn):
        failed.append(REPLIED)
    elif turn.is_defective:
        failed.append(_WELL_FORMED)
    return failed


def failed_in_any(trials: Iterable[TurnResult]) -> list[Check]:
    return list(dict.fromkeys(check for turn in trials for check in failed_checks(turn)))


def outright_failures(base: Sequence[TurnResult], head: Sequence[TurnResult]) -> list[Check]:
    """Of checks that failed in part on the base, and fail altogether here."""
    partly = (check for check in failed_in_any(base) if check.fault and not check.forbidden)
    checks = dict.fromkeys(check._replace(fault=_EVERYTHING) for check in partly)
    return [check for check in checks if rate_of(check, head).failures]


def passed(check: Check, turn: TurnResult) -> bool | None:
    """None when this trial did not make the check."""
    if check is WHOLE_TURN:
        return turn.passed or _PASSED[turn.outcome]
    if check.fault is not None:
        return _lacks_fault(check, turn)
    if check.kind == "metric":
        return next((m.passed for m in turn.metric_results if m.key == check.name), None)
    if check is REPLIED:
        return not _crashed(turn) if _crashed(turn) or has_reply(turn) else None
    if check is _WELL_FORMED:
        return not turn.is_defective if has_reply(turn) else None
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


def _failures(turn: TurnResult) -> Iterator[tuple[Check, MetricResult | ToolProblem]]:
    yield from ((Check("metric", m.key), m) for m in turn.metric_results if m.passed is False)
    yield from ((_tool_check(problem), problem) for problem in turn.tool_problems)


def _lacks_fault(check: Check, turn: TurnResult) -> bool | None:
    whole = Check(*check[:3])
    if (outcome := passed(whole, turn)) is not False:
        return outcome
    found = [fault for each, result in _failures(turn) if each == whole for fault in result.faults]
    if not found and check.forbidden:
        # It failed for another reason, such as a reply without the field that is searched.
        return None
    return bool(found) and check.fault not in found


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
