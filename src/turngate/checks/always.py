"""The rules of `always`. Each gives one result a turn, however many exchanges the turn has.

A rule is checked even when its turn breaks off. Only a code grader sees a reply that has no words.
"""

from collections.abc import Callable, Iterator, Sequence
from math import fsum

from turngate.checks.samples import Attempts
from turngate.checks.tools.calls import calls_unknown, unconfirmed_call
from turngate.results.check import ALWAYS, SCORE_DIGITS, CheckResult, gate_check
from turngate.results.transcript import Exchange, Transcript
from turngate.suite.matchers import names_tool
from turngate.suite.models import Case
from turngate.text import listed
from turngate.values import replace

# The fault of a rule that names none of its own. A comparison follows forbidden things by fault.
_BROKEN = ("broken",)


def broken_by(found: Sequence[CheckResult]) -> CheckResult:
    """Joins the exchanges' results into one, which shows the first exchange that broke the rule."""
    if failed := [check for check in found if check.outcome == "failed"]:
        named = (fault for c in failed for fault in (c.faults if c.forbidden else ()) or _BROKEN)
        return replace(failed[0], faults=tuple(dict.fromkeys(named)), forbidden=True)
    if errored := [check for check in found if check.outcome == "errored"]:
        return errored[0]
    # The mean: the lowest would fall as the exchanges grow in number.
    mean = round(fsum(check.score or 0.0 for check in found) / len(found), SCORE_DIGITS)
    return replace(found[-1], score=mean, exchange=None)


def check_tool_rules(
    case: Case, transcript: Transcript, index: int, score: Callable[[int, Attempts], CheckResult]
) -> Iterator[CheckResult]:
    exchanges = transcript[index].exchanges
    if tools := case.always_tools("forbidden_tools"):
        found = [_forbidden(tools, exchange, place) for place, exchange in enumerate(exchanges)]
        yield _rule("forbidden_tools", tools, found, exchanges)
    if tools := case.always_tools("confirm_before"):
        from turngate.checks.confirming import guarded_calls

        guarded = guarded_calls(case, transcript, index)
        found = [c.check(score(index, [c.question]) if c.question else None) for c in guarded]
        yield _rule("confirm_before", tools, found, exchanges)


def _forbidden(tools: Sequence[str], exchange: Exchange, place: int) -> CheckResult:
    """Checks one exchange for forbidden tools. A failed call counts too, since the agent tried."""
    names = dict.fromkeys(call.name for call in exchange.tool_invocations)
    called = [name for name in names if any(names_tool(tool, name) for tool in tools)]
    reason = f"called forbidden {listed(called)}" if called else None
    check = gate_check("forbidden_tools", not called, reason, called)
    return replace(check, forbidden=bool(called), exchange=place)


def _rule(
    name: str, tools: Sequence[str], found: Sequence[CheckResult], exchanges: Sequence[Exchange]
) -> CheckResult:
    unknown = calls_unknown(exchanges) or unconfirmed_call(tools, exchanges)
    otherwise = gate_check(name, None if unknown else True, unknown)
    return replace(broken_by([*found, otherwise]), id=ALWAYS + name)
