"""The ask-first gate: did the agent act, with the right arguments, and ask before it did?

If no call succeeded, `action_done` is the turn's only check. `asked_first` passes when an exchange
before the action asked, even after a refused call.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, field

from turngate.checks.document import Draft
from turngate.checks.tools.calls import (
    ARGS_UNKNOWN,
    calls_unknown,
    refusal,
    successful_call,
    unconfirmed_call,
)
from turngate.checks.tools.matchers import describe, differences
from turngate.language.classifier import asking_sentence, classify_reply
from turngate.patterns import PatternTimeout
from turngate.results.check import CheckResult, first_exchange, gate_check
from turngate.results.transcript import Exchange, ReplyKind, ToolInvocation, TurnTranscript
from turngate.suite.action import Action
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.text import counted, listed, quote
from turngate.values import replace

_LONGEST_QUOTE = 200


class GateResult(Struct, frozen=True):
    # The turn's exchanges: each with its `reply_kind`, where the turn has a gate.
    exchanges: tuple[Exchange, ...]
    checks: tuple[CheckResult, ...] = ()
    diagnostics: dict[str, Any] = field(default_factory=dict)


def check_gate(turn: Turn, said: TurnTranscript) -> GateResult:
    """Makes the checks of `action` and `asks`: none if the turn has neither, or no reply."""
    action = turn.action
    if not said.has_reply or (action is None and turn.asks is None):
        return GateResult(said.exchanges)
    classified = tuple(map(_classified, said.exchanges))
    if action is None:
        return GateResult(classified, tuple(_asks(turn, _first_question(classified))))

    position, call = _find_action(action, classified)
    question = _first_question(classified[:position])
    diagnostics = {}
    if action.expects_clarification and not action.asked_first_required:
        diagnostics["asked_first"] = question is not None
    if call is None:
        failure = gate_check("action_done", False, _why_not_done(action, classified))
        if unknown := calls_unknown(classified) or unconfirmed_call([action.tool], classified):
            failure = gate_check("action_done", None, unknown)
        return GateResult(classified, (failure,), diagnostics)

    acting = classified[position]
    done = f"called {quote(call.name)} in exchange {position + 1}"
    results = [gate_check("action_done", True, done), *_action_args(action, call)]
    if action.document is not None:
        for name, problem, faults in Draft(acting, call).problems(action.document):
            unsure = problem is not None and call.args_unknown
            found = (None, ARGS_UNKNOWN) if unsure else (problem is None, problem, faults)
            results.append(gate_check(name, *found))
    unasked = f"called {quote(action.tool)} without asking"
    if acting.is_asking:
        unasked += " first: its question came in the same reply as the call"
    if action.asked_first_required:
        reason = unasked if question is None else _asked(question)
        results.append(gate_check("asked_first", question is not None, reason))
    place = first_exchange(classified, lambda exchange: exchange is acting)
    results = [replace(c, exchange=place) if c.outcome == "failed" else c for c in results]
    results.extend(_asks(turn, question, unasked))
    return GateResult(classified, tuple(results), diagnostics)


def reply_kind(exchange: Exchange) -> ReplyKind:
    """Classifies a reply. The agent's own `asks` flag decides whether it asks, and its text how.

    Only the final message can ask: after any other, the agent did not wait for an answer.
    """
    if exchange.asks is False:
        return "no_action"
    kind = classify_reply(exchange.final_message)
    return "question" if exchange.asks and kind == "no_action" else kind


def document_text(action: Action, exchanges: Sequence[Exchange]) -> str | None:
    """Returns the drafted document as a judge reads it, or None if the agent never acted."""
    position, call = _find_action(action, exchanges)
    return None if call is None else Draft(exchanges[position], call).text()


def _classified(exchange: Exchange) -> Exchange:
    if exchange.judged and exchange.reply_kind is not None and exchange.asks is None:
        return exchange
    return exchange.model_copy(update={"reply_kind": reply_kind(exchange)})


def _find_action(
    action: Action, exchanges: Sequence[Exchange]
) -> tuple[int, ToolInvocation | None]:
    """Returns the number of exchanges before the action, and the action's call."""
    for position, exchange in enumerate(exchanges):
        if (call := successful_call(action, exchange.tool_invocations)) is not None:
            return position, call
    return len(exchanges), None


def _first_question(exchanges: Sequence[Exchange]) -> Exchange | None:
    return next((exchange for exchange in exchanges if exchange.is_asking), None)


def _asked(exchange: Exchange) -> str:
    words = asking_sentence(exchange.final_message) or exchange.final_message.strip()
    return f"asked: {quote(words, _LONGEST_QUOTE)}" if words else "asked, by its `asks` flag"


def _asks(
    turn: Turn,
    question: Exchange | None,
    unasked: str = "expected a question, but it asked nothing",
) -> Iterator[CheckResult]:
    if turn.asks is None:
        return
    if question is None:
        yield gate_check("asks", not turn.asks, unasked if turn.asks else "asked nothing")
    else:
        lead = "" if turn.asks else "expected no question, but it "
        yield gate_check("asks", turn.asks, lead + _asked(question))


def _action_args(action: Action, call: ToolInvocation) -> Iterator[CheckResult]:
    if action.args is None:
        return
    if action.args and call.args_unknown:
        yield gate_check("action_args", None, ARGS_UNKNOWN)
        return
    try:
        found = list(differences(action.args, call.args))
    except PatternTimeout as timeout:
        yield gate_check("action_args", False, f"could not be checked: {timeout}; simplify it")
        return
    reason = f"in the call to {quote(call.name)}, {describe(found)}" if found else None
    yield gate_check("action_args", not found, reason, [each.argument for each in found])


def _why_not_done(action: Action, exchanges: Sequence[Exchange]) -> str:
    tool, last = quote(action.tool), exchanges[-1]
    calls = [call for exchange in exchanges for call in exchange.tool_invocations]
    if attempts := [call for call in calls if names_tool(action.tool, call.name)]:
        which = "it was" if len(attempts) == 1 else f"the last of {len(attempts)} calls was"
        why = refusal(attempts[-1], action.success_when)
        return f"never called {tool} successfully; {which} refused: {why}"
    reason = f"never called {tool} in {counted(len(exchanges), 'exchange')}"
    if calls:
        reason += f", called {listed(call.name for call in calls)}"
    if last.is_asking:
        return f"{reason}; its last reply {_asked(last)}"
    return reason
