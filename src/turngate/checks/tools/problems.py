"""A turn's calls against the tools it expects and forbids."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from turngate.checks.tools.expectations import Expectation, pair_calls
from turngate.checks.tools.misses import missing_problems
from turngate.checks.tools.pairing import members
from turngate.results.record import ToolProblem
from turngate.results.transcript import ToolInvocation
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.text import listed, quote, quote_json, times


@dataclass(frozen=True, slots=True)
class ToolCheck:
    # None when the turn asserts nothing about tools.
    matched: bool | None
    problems: tuple[ToolProblem, ...] = ()


def match_tools(turn: Turn, calls: Sequence[ToolInvocation]) -> ToolCheck:
    if not (turn.expected_tools or turn.forbidden_tools or turn.only_expected_tools):
        return ToolCheck(None)
    pairing = pair_calls(turn, calls)
    missing, explained = missing_problems(pairing.expectations, calls, pairing.spare)
    problems = [*missing, *_forbidden(turn, calls), *_too_many(pairing.expectations)]
    if turn.only_expected_tools:
        others = [calls[index] for index in members(pairing.unmatched & ~explained)]
        problems.extend(_unexpected(turn, others))
    problems.extend(_out_of_order(pairing.expectations, calls))
    return ToolCheck(not problems, tuple(problems))


def _forbidden(turn: Turn, calls: Sequence[ToolInvocation]) -> Iterator[ToolProblem]:
    """A failed call counts too: the agent tried."""
    names = dict.fromkeys(call.name for call in calls)
    for tool in dict.fromkeys(turn.forbidden_tools):
        if called := [name for name in names if names_tool(tool, name)]:
            message = f"called forbidden {listed(called)}"
            yield ToolProblem(
                kind="forbidden", tool=tool, message=message, faults=tuple(called), forbidden=True
            )


def _too_many(expectations: Sequence[Expectation]) -> Iterator[ToolProblem]:
    if all(each.entry.max_count is None for each in expectations):
        return
    # A call that is listed twice, each time with `max_count: 1`, may be made twice.
    limits: Counter[str] = Counter()
    for each in expectations:
        limits[each.identity] += (
            each.needed if each.entry.max_count is None else each.entry.max_count
        )
    for each in expectations:
        if each.entry.max_count is None or each.identity not in limits:
            continue
        made, limit = each.made, limits.pop(each.identity)
        if made > limit:
            allowed = f"at most {times(limit)}" if limit else "never"
            yield ToolProblem(
                kind="too_many",
                tool=each.entry.name,
                message=f"called {each.label} {times(made)}, expected {allowed}",
                expectation=each.index,
                faults=tuple(f"call {number + 1}" for number in range(limit, made)),
                forbidden=not limit,
            )


def _unexpected(turn: Turn, others: Sequence[ToolInvocation]) -> Iterator[ToolProblem]:
    # A forbidden call is reported as that, and an action turn expects its action.
    passed_over = [*turn.allowed_tools, *turn.forbidden_tools]
    if turn.action is not None:
        passed_over.append(turn.action.tool)
    by_name: dict[str, list[ToolInvocation]] = {}
    for call in others:
        by_name.setdefault(call.name, []).append(call)
    for name, made in by_name.items():
        if any(names_tool(tool, name) for tool in passed_over):
            continue
        message = f"unexpected call to {quote(name)}"
        if made[0].args:
            message += f" with {quote_json(made[0].args)}"
        if len(made) > 1:
            message += f", and {len(made) - 1} more"
        yield ToolProblem(kind="unexpected", tool=name, message=message, faults=(name,))


def _out_of_order(
    expectations: Sequence[Expectation], calls: Sequence[ToolInvocation]
) -> Iterator[ToolProblem]:
    """One problem for the turn: which of two swapped calls is the misplaced one is arbitrary."""
    if not any(each.misplaced for each in expectations):
        return
    paired = [(each, index) for each in expectations for index in each.paired]
    for (first, first_index), (second, second_index) in pairwise(paired):
        if second_index < first_index:
            alike = calls[first_index].name == calls[second_index].name
            early, late = (
                each.label if alike else quote(each.entry.name) for each in (second, first)
            )
            yield ToolProblem(
                kind="out_of_order",
                tool=second.entry.name,
                message=f"called {early} before {late}, expected after it",
                expectation=second.index,
            )
            return
