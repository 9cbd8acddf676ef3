"""The one kind of result that every check gives, and the checks that a turn has by its nature."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import fsum
from typing import Any, Literal, get_args

from msgspec import Struct

from turngate.results.transcript import Exchange, Fault
from turngate.suite.metrics import MetricKind
from turngate.suite.models import Turn
from turngate.values import replace

# `errored` is "could not tell": nothing failed, but something could not be graded.
Outcome = Literal["passed", "failed", "errored"]
# A metric with no threshold is only `measured`.
CheckOutcome = Literal[Outcome, "measured"]

ToolKind = Literal["missing", "forbidden", "too_many", "unexpected", "out_of_order"]
_SCORED_KINDS, TOOL_KINDS = frozenset(get_args(MetricKind)), frozenset(get_args(ToolKind))

# The id of every rule of `always` starts so.
ALWAYS = "always: "
# The id of the errored check that stands for the checks on tools that could not be made.
UNKNOWN_CALLS = "tool_calls"
# The tool that the check of `max_calls` names.
ALL_TOOLS = "*"

# Enough to drop floating-point noise, so that 0.49999999999999994 meets a threshold of 0.5.
SCORE_DIGITS = 12


class CheckResult(Struct, frozen=True):
    """What one check found in one turn of one trial."""

    # With `kind`, it identifies the check within its turn. It is the same in every trial and run.
    id: str
    kind: Literal[MetricKind, ToolKind, "reply"]
    outcome: CheckOutcome
    # Values stand in backticks: expected `25587`, got `387589`.
    reason: str | None = None
    # The metric or tool, as the suite names it.
    name: str = ""
    score: float | None = None
    threshold: float | None = None
    # Each separate thing that is wrong, such as an argument. It is empty if all is wrong.
    faults: tuple[str, ...] = ()
    # The faults are calls that must not be made, or texts that must not be said.
    forbidden: bool = False
    # Which entry of `expected_tools` it concerns.
    entry: int | None = None
    # What a judge or code grader returned beside its score.
    details: Any = None
    # Which of the turn's exchanges went wrong, from 0. None: the turn as a whole.
    exchange: int | None = None

    @property
    def passed(self) -> bool | None:
        return _PASSED.get(self.outcome)

    @property
    def is_problem(self) -> bool:
        return self.outcome in ("failed", "errored")

    @property
    def is_scored(self) -> bool:
        return self.kind in _SCORED_KINDS

    @property
    def is_always(self) -> bool:
        """Whether it is a rule of `always`."""
        return self.id.startswith(ALWAYS)

    @property
    def is_about_tools(self) -> bool:
        return self.kind in TOOL_KINDS


_PASSED = {"passed": True, "failed": False}
_MOST_TELLING_FIRST: tuple[CheckOutcome, ...] = ("failed", "passed", "measured", "errored")

REPLIED = CheckResult("replied", "reply", "passed")
WELL_FORMED = CheckResult("well formed", "reply", "passed")


def worst(outcomes: Iterable[CheckOutcome]) -> Outcome:
    found = set(outcomes)
    return "failed" if "failed" in found else "errored" if "errored" in found else "passed"


def rolled_up(turns: Iterable[Iterable[CheckResult]]) -> list[CheckResult]:
    """Sums up each metric over a trial's turns. It has the mean score, and fails if any did."""
    by_id: dict[str, dict[int, CheckResult]] = {}
    for number, checks in enumerate(turns, 1):
        for check in checks:
            by_id.setdefault(check.id, {})[number] = check
    return list(map(_mean, by_id.values()))


def _mean(by_turn_number: Mapping[int, CheckResult]) -> CheckResult:
    first, *_ = checks = list(by_turn_number.values())
    scores = [check.score for check in checks if check.score is not None]
    failing = [str(number) for number, check in by_turn_number.items() if check.passed is False]
    outcomes = {check.outcome for check in checks}
    return CheckResult(
        first.id,
        first.kind,
        next(outcome for outcome in _MOST_TELLING_FIRST if outcome in outcomes),
        f"fails on turn{'s' * (len(failing) > 1)} {', '.join(failing)}" if failing else None,
        first.name,
        round(fsum(scores) / len(scores), SCORE_DIGITS) if scores else None,
        first.threshold if all(check.threshold == first.threshold for check in checks) else None,
    )


def gate_check(
    name: str, passed: bool | None, reason: str | None, faults: Iterable[str] = ()
) -> CheckResult:
    """Builds the result of a pass-or-fail check. `passed` is None if it could not be made."""
    if passed is None:
        return CheckResult(name, "gate", "errored", reason, name, threshold=1.0)
    outcome: Outcome = "passed" if passed else "failed"
    distinct = tuple(dict.fromkeys(faults))
    return CheckResult(name, "gate", outcome, reason, name, float(passed), 1.0, distinct)


def first_exchange(
    exchanges: Sequence[Exchange], wrong: Callable[[Exchange], object]
) -> int | None:
    """Finds the first exchange that went wrong, if the turn has more than one."""
    if len(exchanges) < 2:
        return None
    return next((index for index, exchange in enumerate(exchanges) if wrong(exchange)), None)


def never_acted(checks: Iterable[CheckResult]) -> bool:
    """Tells whether the action never happened. The turn's other checks are then not made."""
    return any(c.kind == "gate" and c.id == "action_done" and not c.passed for c in checks)


def reply_checks(
    exchanges: Sequence[Exchange], defects: Sequence[str], fault: Fault | None, *, skipped: bool
) -> tuple[CheckResult, ...]:
    """Checks that the agent replied, and in full. A crash fails, and other faults are errored."""
    checks = [_malformed(exchanges, defect) for defect in defects]
    if exchanges and fault is None:
        return (REPLIED, *(checks or [WELL_FORMED]))
    if fault is None:
        return (CheckResult(REPLIED.id, "reply", "failed", "the agent gave no reply"),)
    outcome: Outcome = "failed" if fault.kind == "crash" else "errored"
    if skipped:
        return (CheckResult("reached", "reply", outcome),)
    return (*checks, CheckResult(REPLIED.id, "reply", outcome, fault.message))


def _malformed(exchanges: Sequence[Exchange], defect: str) -> CheckResult:
    place = first_exchange(exchanges, lambda exchange: defect in exchange.defects)
    return CheckResult(WELL_FORMED.id, "reply", "failed", defect, exchange=place)


def tool_check(
    kind: ToolKind,
    tool: str = "",
    entry: int | None = None,
    problem: str | None = None,
    faults: Iterable[str] = (),
    *,
    forbidden: bool = False,
    exchange: int | None = None,
) -> CheckResult:
    """Builds the result of a check on tools, which passes unless there is a `problem`."""
    # A turn has one check of these kinds, whichever tool it finds at fault.
    subject = "" if kind in ("unexpected", "out_of_order") else f"{entry} {tool}"
    check = CheckResult(subject, kind, "passed", name=tool, entry=entry)
    if problem is None:
        return check
    failed = replace(check, outcome="failed", reason=problem, faults=tuple(faults))
    return replace(failed, forbidden=forbidden, exchange=exchange)


def with_passed_tool_checks(turn: Turn, failed: Sequence[CheckResult]) -> list[CheckResult]:
    """Adds a pass for each thing that the turn asserts about tools, and that did not fail."""
    decided = {(check.kind, check.id) for check in failed}
    if any(check.kind == "missing" for check in failed):
        # Calls that were never made have no order.
        decided.add(("out_of_order", ""))
    return [*failed, *(c for c in _tool_assertions(turn) if (c.kind, c.id) not in decided)]


def _tool_assertions(turn: Turn) -> Iterator[CheckResult]:
    for index, entry in enumerate(turn.expected_tools):
        yield tool_check("missing", entry.name, index)
        if entry.max_count is not None:
            yield tool_check("too_many", entry.name, index)
    yield from (tool_check("forbidden", tool) for tool in turn.forbidden_tools)
    if turn.max_calls is not None:
        yield tool_check("too_many", ALL_TOOLS)
    if turn.only_expected_tools:
        yield tool_check("unexpected")
    if turn.tool_order == "in_order" and turn.expected_tools:
        yield tool_check("out_of_order")
