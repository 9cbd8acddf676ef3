"""A turn's calls against the tools it expects and forbids."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from turngate.checks.tools.calls import failure
from turngate.checks.tools.expectations import Expectation, pair_calls
from turngate.checks.tools.misses import missing_calls
from turngate.results.check import CheckResult, tool_check, with_passed_tool_checks
from turngate.results.transcript import ToolInvocation
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.text import listed, quote, quote_json, times


def check_tools(
    turn: Turn, calls: Sequence[ToolInvocation], *, finished: bool
) -> list[CheckResult]:
    """Checks the calls. Empty when the turn asserts nothing about tools."""
    if not (turn.expected_tools or turn.forbidden_tools or turn.only_expected_tools):
        return []
    expectations = pair_calls(turn, calls)
    certain = [*_forbidden(turn, calls), *_too_many(expectations)]
    if not finished:
        # A missing call might still have come, but a forbidden one cannot be taken back.
        return certain
    missing, explained = missing_calls(expectations, calls)
    problems = [*missing, *certain]
    if turn.only_expected_tools:
        wanted = explained.union(
            *(e.named if e.timeout else e.matching | e.failed for e in expectations)
        )
        problems += _unexpected(turn, [c for index, c in enumerate(calls) if index not in wanted])
    problems += _out_of_order(expectations, calls)
    return with_passed_tool_checks(turn, problems)


def _forbidden(turn: Turn, calls: Sequence[ToolInvocation]) -> Iterator[CheckResult]:
    """The forbidden tools that were called. A failed call counts too: the agent tried."""
    names = dict.fromkeys(call.name for call in calls)
    for tool in dict.fromkeys(turn.forbidden_tools):
        if called := [name for name in names if names_tool(tool, name)]:
            message = f"called forbidden {listed(called)}"
            yield tool_check("forbidden", tool, None, message, called, forbidden=True)


def _too_many(expectations: Sequence[Expectation]) -> Iterator[CheckResult]:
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
            message = f"called {each.label} {times(made)}, expected {allowed}"
            faults = (f"call {number + 1}" for number in range(limit, made))
            yield tool_check(
                "too_many", each.entry.name, each.index, message, faults, forbidden=not limit
            )


def _unexpected(turn: Turn, others: Sequence[ToolInvocation]) -> Iterator[CheckResult]:
    # A forbidden call is reported as that, and an action turn expects its action.
    ignored = [*turn.allowed_tools, *turn.forbidden_tools]
    if turn.action is not None:
        ignored.append(turn.action.tool)
    by_name: dict[str, list[ToolInvocation]] = {}
    for call in others:
        if not (turn.successful_calls_only and failure(call, or_refusal=True)):
            by_name.setdefault(call.name, []).append(call)
    for name, made in by_name.items():
        if any(names_tool(tool, name) for tool in ignored):
            continue
        message = f"unexpected call to {quote(name)}"
        if made[0].args:
            message += f" with {quote_json(made[0].args)}"
        if len(made) > 1:
            message += f", and {len(made) - 1} more"
        yield tool_check("unexpected", name, None, message, [name])


def _out_of_order(
    expectations: Sequence[Expectation], calls: Sequence[ToolInvocation]
) -> Iterator[CheckResult]:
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
            message = f"called {early} before {late}, expected after it"
            yield tool_check("out_of_order", second.entry.name, second.index, message)
            return
