"""Puts calls whose spans came after the conversation had gone on into their own turns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from turngate.agents.protocol import Agent
from turngate.llm.prices import priced
from turngate.results.transcript import Exchange, Reply, Transcript, TurnTranscript
from turngate.results.usage import total_usage
from turngate.run.replies import record_reply

if TYPE_CHECKING:
    from turngate.agents.traced_session import TracedAgent

_FROM_SPANS = ("tool_invocations", "calls_unknown", "agent", "errors")


async def with_late_spans(
    agent: Agent | None, case_name: str, trial: int, transcript: Transcript
) -> Transcript:
    """It only listens, so call it once the conversation has given up its slot."""
    if not hasattr(agent, "final_replies"):
        return transcript
    replies = await cast("TracedAgent", agent).final_replies(case_name, trial)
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
    usage = await priced(total_usage(reply.usage for reply in replies))
    return replace(turn, exchanges=tuple(exchanges), token_usage=usage)
