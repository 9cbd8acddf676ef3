"""How a turn ended: whether its user was done, who replied, what stopped it, and the state left."""

from collections.abc import Iterator

from turngate.checks.tools.matchers import describe, value_differences
from turngate.patterns import PatternTimeout
from turngate.results.check import CheckResult, gate_check
from turngate.results.transcript import STOP_CAUSES, TurnTranscript
from turngate.suite.models import StopReason, Turn
from turngate.text import counted, quote, quote_start
from turngate.values import replace

_MOST_FAULTS = 20
_NO_AGENT = (
    "the reply does not say which agent gave it; return `agent` with it, "
    "or the framework's own result"
)


def defects(turn: Turn, said: TurnTranscript) -> list[str]:
    """Says why a turn's replies are incomplete. A stop that the turn expects is no defect."""
    found: list[str] = []
    for exchange in said.exchanges:
        is_expected = turn.expected_stop is not None and exchange.stop_reason == turn.expected_stop
        found += exchange.errors if is_expected else exchange.defects
    return found


def check_ending(turn: Turn, said: TurnTranscript) -> Iterator[CheckResult]:
    if said.has_reply:
        if turn.goal is not None:
            yield _after_the_last(_goal_finished(said), said)
        if turn.expected_agent is not None:
            yield _after_the_last(_agent(turn.expected_agent, said), said)
        if turn.expected_stop is not None:
            yield _stop(turn.expected_stop, said)
        if turn.expected_state is not None and (said.state is not None or not said.hook_error):
            yield _after_the_last(_state(turn.expected_state, said.state), said)
    if said.hook_error:
        yield gate_check("hooks", None, said.hook_error)


def _after_the_last(check: CheckResult, said: TurnTranscript) -> CheckResult:
    """Points a failure at the last exchange, since these checks are about how the turn ended."""
    last = len(said.exchanges) - 1
    return replace(check, exchange=last) if last and check.outcome == "failed" else check


def _goal_finished(said: TurnTranscript) -> CheckResult:
    count, last = len(said.exchanges), said.exchanges[-1]
    if not said.unfinished:
        return gate_check("goal_finished", True, f"ended after {counted(count, 'exchange')}")
    reason = (
        f"the user was not done after {counted(count, 'exchange')}, the `max_exchanges`; "
        f"the last reply was {quote_start(last.final_message)}"
    )
    return gate_check("goal_finished", False, reason)


def _agent(expected: str, said: TurnTranscript) -> CheckResult:
    last = said.exchanges[-1]
    if last.agent is None:
        return gate_check("expected_agent", None, last.calls_unknown or _NO_AGENT)
    if last.agent == expected:
        return gate_check("expected_agent", True, None)
    reason = f"expected a reply from {quote(expected)}, got one from {quote(last.agent)}"
    return gate_check("expected_agent", False, reason)


def _stop(expected: StopReason, said: TurnTranscript) -> CheckResult:
    stops = [exchange.stop_reason for exchange in said.exchanges if exchange.stop_reason]
    if expected in stops:
        return gate_check("expected_stop", True, STOP_CAUSES[expected])
    instead = f"it replied {quote_start(said.exchanges[-1].final_message)}"
    instead = STOP_CAUSES[stops[-1]] if stops else instead
    reason = f"expected the stop {quote(expected)}, but {instead}"
    return gate_check("expected_stop", False, reason)


def _state(expected: object, state: object) -> CheckResult:
    if state is None:
        return gate_check("expected_state", None, "no state was saved; it needs a fresh run")
    try:
        found = list(value_differences(expected, state))
    except PatternTimeout as timeout:
        return gate_check("expected_state", None, f"{timeout}; simplify it")
    paths = (difference.path for difference in found[:_MOST_FAULTS])
    return gate_check("expected_state", not found, describe(found) or None, paths)
