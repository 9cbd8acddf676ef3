"""Turns an agent's reply into a stored exchange, and amends it when spans arrive late."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from pydantic_core import to_json

from turngate import limits
from turngate.agents.protocol import Agent
from turngate.llm.prices import priced
from turngate.results.storable import storable_text, storable_value
from turngate.results.transcript import Exchange, Reply, ToolInvocation, Transcript, TurnTranscript
from turngate.results.usage import models_in, total_usage
from turngate.values import replace

# Enough of an oversized reply to recognise it by.
_KEPT_CHARACTERS = 2_000


def record_reply(message: str, reply: Reply, *, earlier_calls: int = 0) -> Exchange:
    """Makes an exchange. What is past a limit is cut, with an error that fails the turn."""
    errors = [storable_text(error) for error in reply.errors]
    text, interim = reply.text, reply.interim_messages
    if (length := len(text) + sum(map(len, interim))) > limits.REPLY_CHARACTERS:
        errors.append(_too_long("the reply has", length))
        text, interim = "\n\n".join((*interim, text))[:_KEPT_CHARACTERS] + "…", ()

    room = max(0, limits.TOOL_CALLS_PER_TURN - earlier_calls)
    if len(reply.tool_invocations) > room:
        count = earlier_calls + len(reply.tool_invocations)
        errors.append(
            f"the turn has {count:,} tool calls; the limit is {limits.TOOL_CALLS_PER_TURN:,}"
        )
    calls = tuple(map(_storable_call, reply.tool_invocations[:room]))
    unconfirmed = tuple(map(_storable_call, reply.unconfirmed_calls))
    document = storable_value(reply.document)
    passages = tuple(map(storable_text, reply.retrieval_context))

    if calls or unconfirmed or passages or document is not None:
        size = len(to_json(((*calls, *unconfirmed), document, passages)).decode())
        if size > limits.REPLY_CHARACTERS:
            errors.append(_too_long("the reply's tool calls and data have", size))
            calls = tuple(ToolInvocation(name=call.name[:_KEPT_CHARACTERS]) for call in calls)
            unconfirmed, document, passages = (), None, ()

    return Exchange(
        input=message,
        response=storable_text(text),
        interim_messages=tuple(map(storable_text, interim)),
        tool_invocations=calls,
        asks=reply.asks,
        document=document,
        retrieval_context=passages,
        stop_reason=reply.stop_reason,
        errors=tuple(errors),
        agent=storable_value(reply.agent),
        calls_unknown=storable_value(reply.calls_unknown or reply.calls_unreported),
        unconfirmed_calls=unconfirmed,
    )


def _too_long(subject: str, size: int) -> str:
    return f"{subject} {size:,} characters; the limit is {limits.REPLY_CHARACTERS:,}"


def _storable_call(call: ToolInvocation) -> ToolInvocation:
    return ToolInvocation(
        name=storable_text(call.name),
        args=storable_value(call.args),
        result=storable_value(call.result),
        error=storable_value(call.error),
        malformed_args=storable_value(call.malformed_args),
        agent=storable_value(call.agent),
        args_unknown=call.args_unknown,
        args_omitted=call.args_omitted,
        default_args=tuple(map(storable_text, call.default_args)),
        inner=call.inner,
        nested=call.nested,
    )


if TYPE_CHECKING:
    from turngate.agents.traced import TracedAgent

_FROM_SPANS = ("tool_invocations", "calls_unknown", "unconfirmed_calls", "agent", "errors")


async def with_late_spans(
    agent: Agent | None,
    case_name: str,
    trial: int,
    transcript: Transcript,
    corrected: Callable[[int, list[Reply]], list[Reply]] | None = None,
) -> Transcript:
    """Adds calls whose spans came after the reply. It only waits, so the caller needs no slot."""
    if not hasattr(agent, "final_replies"):
        return transcript
    replies = await cast("TracedAgent", agent).final_replies(case_name, trial)
    if corrected is not None:
        replies = {index: corrected(index, of_turn) for index, of_turn in replies.items()}
    return tuple(
        [
            await _amended(turn, replies[index]) if index in replies else turn
            for index, turn in enumerate(transcript)
        ]
    )


async def _amended(turn: TurnTranscript, replies: Sequence[Reply]) -> TurnTranscript:
    exchanges: list[Exchange] = []
    # A wait that was cut short leaves a last reply with no exchange.
    for exchange, reply in zip(turn.exchanges, replies, strict=False):
        earlier_calls = sum(len(each.tool_invocations) for each in exchanges)
        final = record_reply(exchange.input, reply, earlier_calls=earlier_calls)
        exchanges.append(exchange.model_copy(update={k: getattr(final, k) for k in _FROM_SPANS}))
    usage = total_usage(reply.usage for reply in replies)
    silent = turn.silent and not any(reply.calls_complete for reply in replies)
    return replace(
        turn,
        exchanges=tuple(exchanges),
        silent=silent,
        # The trace either shows the calls, or says why it cannot.
        toolless=False,
        token_usage=await priced(usage),
        models=models_in(usage),
    )
