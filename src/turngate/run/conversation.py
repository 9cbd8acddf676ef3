"""The one conversation loop."""

import asyncio
import os
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turngate.agents.protocol import Agent, AgentSession, Conversation, File, UserMessage
from turngate.checks.ask_first import reply_kind
from turngate.checks.tools.calls import successful_call
from turngate.errors import NoReply
from turngate.llm.judge.protocol import Judge
from turngate.results.storable import storable_text
from turngate.results.transcript import Exchange, Fault, ReplyKind, Transcript, TurnTranscript
from turngate.results.usage import TokenUsage, total_usage
from turngate.run.replies import record_reply
from turngate.run.scripted_user import ScriptedUser
from turngate.suite.action import Action
from turngate.suite.models import Case, Turn

_LONGEST_FAULT_TEXT = 20_000


async def run_conversation(
    case: Case,
    agent: Agent,
    *,
    trial: int = 0,
    timeout: float = 120.0,
    folder: Path,
    judge: Judge | None = None,
) -> Transcript:
    """Sends the turns in order. A wrong reply goes on; no reply ends the conversation."""
    inputs = tuple(turn.input for turn in case.turns)
    conversation = Conversation(os.urandom(12).hex(), case.name, trial, case.user_context, inputs)
    try:
        session = await agent.open(conversation)
    except Exception as error:
        return ended_early(case, (), _fault(error))

    user = User(session, timeout, folder, judge)
    try:
        for turn in case.turns:
            said = await user.take_turn(turn)
            if said.fault is not None:
                return (*user.turns, *skipped(case.turns[len(user.turns) :], said.fault))
        return tuple(user.turns)
    finally:
        await session.close()


def ended_early(case: Case, answered: Sequence[TurnTranscript], fault: Fault) -> Transcript:
    """The transcript of a conversation that got no reply to the turn after the `answered` ones."""
    unanswered, *rest = case.turns[len(answered) :]
    return (*answered, TurnTranscript(input=unanswered.input, fault=fault), *skipped(rest, fault))


def skipped(turns: Sequence[Turn], fault: Fault) -> list[TurnTranscript]:
    # The traceback stands once, on the turn that it belongs to.
    cause = fault.model_copy(update={"detail": None})
    return [TurnTranscript(input=turn.input, fault=cause, skipped=True) for turn in turns]


def _fault(error: Exception) -> Fault:
    if not isinstance(error, NoReply):
        # Our own fault says nothing of the agent, and must not cost the other conversations.
        trace = "".join(traceback.format_exception(error))
        message = f"Turngate failed to handle the reply: {error!r}"
        error = NoReply("outage", message, trace, lasting=True)
    return Fault(
        kind=error.kind,
        message=storable_text(error.message[:_LONGEST_FAULT_TEXT]),
        detail=error.detail and storable_text(error.detail[-_LONGEST_FAULT_TEXT:]),
        lasting=error.lasting,
    )


@dataclass(slots=True)
class _TurnSoFar:
    exchanges: list[Exchange] = field(default_factory=list)
    usages: list[TokenUsage | None] = field(default_factory=list)
    seconds: float = 0.0


@dataclass(slots=True)
class User:
    """The user's side of one conversation."""

    session: AgentSession
    timeout: float
    folder: Path
    judge: Judge | None
    turns: list[TurnTranscript] = field(default_factory=list)

    async def take_turn(self, turn: Turn) -> TurnTranscript:
        so_far, fault = _TurnSoFar(), None
        try:
            await self._exchange(turn, turn.input, so_far)
            if turn.action is not None:
                await self._until_action(turn, turn.action, so_far)
        except Exception as error:
            fault = _fault(error)
        said = TurnTranscript(
            input=turn.input,
            exchanges=tuple(so_far.exchanges),
            fault=fault,
            execution_time_ms=round(so_far.seconds * 1000, 2),
            token_usage=total_usage(so_far.usages),
        )
        self.turns.append(said)
        return said

    async def _exchange(self, turn: Turn, text: str, so_far: _TurnSoFar) -> None:
        message = UserMessage(
            text,
            turn_index=len(self.turns),
            deadline=asyncio.get_running_loop().time() + self.timeout,
            files=() if so_far.exchanges or not turn.files else self._files(turn),
            retrieval_context=turn.retrieval_context,
        )
        started = time.perf_counter()
        try:
            async with asyncio.timeout_at(message.deadline):
                reply = await self.session.send(message)
        except TimeoutError:
            raise NoReply("timeout", f"no reply within {self.timeout:g} s") from None
        finally:
            so_far.seconds += time.perf_counter() - started
        earlier_calls = sum(len(exchange.tool_invocations) for exchange in so_far.exchanges)
        so_far.exchanges.append(record_reply(text, reply, earlier_calls=earlier_calls))
        so_far.usages.append(reply.usage)

    def _files(self, turn: Turn) -> tuple[File, ...]:
        return tuple(
            File(file.type, None if file.path is None else self.folder / file.path, file.url)
            for file in turn.files
        )

    async def _until_action(self, turn: Turn, action: Action, so_far: _TurnSoFar) -> None:
        script = ScriptedUser(action)
        while True:
            last = so_far.exchanges[-1]
            if successful_call(action, last.tool_invocations) is not None:
                return
            if not last.messages and not last.tool_invocations and not last.asks:
                return
            kind = await self._classify_last(action, so_far.exchanges)
            if len(so_far.exchanges) >= action.max_exchanges:
                return
            answer = script.scripted_answer(last.final_message, kind)
            if answer is None and kind != "no_action":
                answer = await self._played_answer(action, so_far.exchanges)
            await self._exchange(turn, answer or script.fallback(), so_far)

    async def _classify_last(self, action: Action, exchanges: list[Exchange]) -> ReplyKind:
        last = exchanges[-1]
        if action.classifier == "rules" or last.asks is not None or not last.messages:
            return reply_kind(last)
        kind = await self._judge().classify(last.final_message)
        exchanges[-1] = last.model_copy(update={"reply_kind": kind, "judged": True})
        return kind

    async def _played_answer(self, action: Action, exchanges: Sequence[Exchange]) -> str | None:
        if action.user is None:
            return None
        history = [*(earlier for turn in self.turns for earlier in turn.exchanges), *exchanges]
        return storable_text(await self._judge().play_user(action.user, history))

    def _judge(self) -> Judge:
        if self.judge is None:
            raise NoReply("outage", "this turn needs a judge, and the suite has none", lasting=True)
        return self.judge
