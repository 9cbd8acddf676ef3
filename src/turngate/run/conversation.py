"""Holds one conversation: sends each turn to the agent, and collects the transcript."""

import asyncio
import os
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from turngate.agents.protocol import Agent, AgentSession, Conversation, File, UserMessage
from turngate.agents.user_code import HookName, Hooks
from turngate.checks.ask_first import reply_kind
from turngate.checks.tools.calls import successful_call, unconfirmed_call
from turngate.errors import NoReply
from turngate.grading.process import GradingProcess
from turngate.llm.judge.protocol import Judge
from turngate.llm.prices import priced
from turngate.observe.traffic import Traffic
from turngate.results.storable import storable_text
from turngate.results.toolset import Toolset, united
from turngate.results.transcript import (
    Exchange,
    Fault,
    Reply,
    ReplyKind,
    Transcript,
    TurnTranscript,
    past_exchanges,
)
from turngate.results.usage import TokenUsage, models_in, total_usage
from turngate.run.replies import record_reply
from turngate.run.scripted_user import ScriptedUser
from turngate.run.simulator import PlayedUser, Simulator
from turngate.suite.action import Action
from turngate.suite.goal import Goal
from turngate.suite.matchers import names_tool
from turngate.suite.models import Case, Turn
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.agents.mocked import MockedConversation

_LONGEST_FAULT_TEXT = 20_000
# An interrupted run has only seconds to save its results.
_LAST_TEARDOWN_SECONDS = 1.0


async def run_conversation(
    case: Case,
    agent: Agent,
    *,
    trial: int = 0,
    timeout: float = 120.0,
    folder: Path,
    judge: Judge | None = None,
    simulator: Simulator | None = None,
    hooks: Hooks | None = None,
    grader: GradingProcess | None = None,
    earlier: Transcript = (),
    traffic: Traffic | None = None,
    mocked: "MockedConversation | None" = None,
) -> Transcript:
    """Sends the turns after the `earlier` ones. Only a missing reply ends it early."""
    given = past_exchanges(case.history) if case.history else ()
    conversation = Conversation(
        os.urandom(12).hex(),
        case.name,
        trial,
        case.user_context,
        inputs=tuple(turn.input for turn in case.turns),
        goals=tuple(turn.goal.user for turn in case.turns if turn.goal),
        history=(*given, *(exchange for said in earlier for exchange in said.exchanges)),
        traffic=traffic or Traffic(),
        mocks=mocked.mocks if mocked else None,
    )
    turns = list(earlier)
    session = None
    try:
        try:
            if hooks is not None:
                await hooks.call("setup", conversation, len(turns))
            session = await agent.open(conversation)
            session = mocked.around(session) if mocked else session
        except Exception as error:
            opening, printed = case.turns[len(turns)].opening, conversation.printed.take()
            turns.append(TurnTranscript(input=opening, fault=_fault(error), printed=printed))
        else:
            played = partial(simulator.user, conversation) if simulator else None
            rules = case.always_tools("forbidden_tools"), case.always_tools("confirm_before")
            user = User(session, timeout, folder, judge, played, grader, given, *rules, turns)
            await _take_turns(user, case.turns[len(turns) :], conversation, hooks)
        if hooks is not None:
            turns[-1] = await _after_hook(hooks, "teardown", conversation, turns)
    except asyncio.CancelledError:
        if hooks is not None:
            with suppress(NoReply, TimeoutError):
                async with asyncio.timeout(_LAST_TEARDOWN_SECONDS):
                    await hooks.call("teardown", conversation, len(turns))
        raise
    finally:
        if session is not None:
            await session.close()
        for holder in (hooks, simulator):
            if holder is not None:
                holder.release(conversation)
    if mocked is not None:
        await mocked.finish()
    for index in conversation.traffic.reused_turns:
        turns[index] = replace(turns[index], reused=True)
    fault = turns[-1].fault
    return (*turns, *(skipped(case.turns[len(turns) :], fault) if fault else ()))


async def _take_turns(
    user: "User", turns: Sequence[Turn], conversation: Conversation, hooks: Hooks | None
) -> None:
    for turn in turns:
        conversation.traffic.turn_index = len(user.turns)
        said = await user.take_turn(turn)
        if printed := conversation.printed.take():
            user.turns[-1] = replace(said, printed=printed)
        if said.fault is not None:
            return
        if hooks is not None and turn.expected_state is not None:
            user.turns[-1] = await _after_hook(hooks, "state", conversation, user.turns)


async def _after_hook(
    hooks: Hooks, name: HookName, conversation: Conversation, turns: Transcript
) -> TurnTranscript:
    """Calls a hook, and adds the outcome to the last turn, which is graded even if it failed."""
    said, trace = turns[-1], None
    try:
        value = await hooks.call(name, conversation, len(turns) - 1)
        if name == "state":
            error = "the state hook returned None, and not the state" if value is None else None
            said = replace(said, state=value, hook_error=error)
    except NoReply as error:
        fault = _fault(error)
        said, trace = replace(said, hook_error=said.hook_error or fault.message), fault.detail
    printed = "\n".join(filter(None, (said.printed, conversation.printed.take(), trace)))
    return replace(said, printed=printed or None)


def ended_early(case: Case, answered: Sequence[TurnTranscript], fault: Fault) -> Transcript:
    """Returns a transcript in which the turn after the `answered` ones got no reply."""
    unanswered, *rest = case.turns[len(answered) :]
    return (*answered, TurnTranscript(input=unanswered.opening, fault=fault), *skipped(rest, fault))


def skipped(turns: Sequence[Turn], fault: Fault) -> list[TurnTranscript]:
    # The traceback stands once, on the turn that it belongs to.
    cause = fault.model_copy(update={"detail": None})
    return [TurnTranscript(input=turn.opening, fault=cause, skipped=True) for turn in turns]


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
        status=error.status,
    )


class _TurnSoFar(Struct):
    # The first message that was sent, even if it got no reply.
    opening: str | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    usages: list[TokenUsage | None] = field(default_factory=list)
    seconds: float = 0.0
    played: PlayedUser | None = None
    unfinished: bool = False
    observed: bool = False
    toolsets: list[Toolset | None] = field(default_factory=list)
    silent: bool = True
    toolless: bool = True
    unanswered: UserMessage | None = None


class User(Struct):
    """The user's side of one conversation."""

    session: AgentSession
    timeout: float
    folder: Path
    judge: Judge | None
    # Gives the simulator's user for a turn's index and goal.
    new_played_user: Callable[[int, str], PlayedUser] | None = None
    grader: GradingProcess | None = None
    # The case's `history`.
    given: Sequence[Exchange] = ()
    # The tools that the case's `always` forbids, and those that it allows after a confirmation.
    forbidden_tools: Sequence[str] = ()
    confirm_before: Sequence[str] = ()
    turns: list[TurnTranscript] = field(default_factory=list)

    async def take_turn(self, turn: Turn) -> TurnTranscript:
        so_far, fault = _TurnSoFar(), None
        try:
            text = turn.input or await self._simulated_message(turn.opening, so_far, recorded=True)
            if not text:
                raise NoReply("outage", "the simulated user was done before it spoke", lasting=True)
            await self._exchange(turn, text, so_far)
            if turn.action is not None:
                await self._until_action(turn, turn.action, so_far)
            elif turn.goal is not None:
                await self._until_done(turn, turn.goal, so_far)
        except Exception as error:
            fault = _fault(error)
            self._keep_guarded_calls(turn, so_far)
        usage = total_usage(so_far.usages)
        toolset = united(so_far.toolsets)
        last_toolset = next((each.toolset for each in reversed(self.turns) if each.toolset), None)
        said = TurnTranscript(
            input=so_far.opening or turn.opening,
            exchanges=tuple(so_far.exchanges),
            fault=fault,
            execution_time_ms=round(max(0.0, so_far.seconds) * 1000, 2),
            token_usage=await priced(usage),
            models=models_in(usage),
            simulator_usage=total_usage(so_far.played.usages) if so_far.played else None,
            unfinished=so_far.unfinished,
            observed=so_far.observed,
            toolset=None if toolset == last_toolset else toolset,
            silent=so_far.silent and bool(so_far.exchanges),
            toolless=so_far.toolless and bool(so_far.exchanges),
        )
        self.turns.append(said)
        return said

    def _keep_guarded_calls(self, turn: Turn, so_far: _TurnSoFar) -> None:
        """Records a message that got no reply, if a tool that may be forbidden ran meanwhile."""
        if (message := so_far.unanswered) is None:
            return
        never = (c.name for e in turn.expected_tools if e.max_count == 0 for c in e.choices)
        forbidden = (*self.forbidden_tools, *turn.forbidden_tools, *never)
        # A forbidden call counts however it would have ended, even in a request for approval.
        begun = (c for c in message.calls_begun if any(names_tool(t, c.name) for t in forbidden))
        calls, guarded = (*message.calls_made, *begun), (*forbidden, *self.confirm_before)
        if any(names_tool(tool, call.name) for tool in guarded for call in calls):
            reply = Reply(tool_invocations=calls)
            earlier_calls = sum(len(exchange.tool_invocations) for exchange in so_far.exchanges)
            so_far.exchanges.append(record_reply(message.text, reply, earlier_calls=earlier_calls))

    async def _exchange(self, turn: Turn, text: str, so_far: _TurnSoFar) -> None:
        message = UserMessage(
            text,
            turn_index=len(self.turns),
            deadline=asyncio.get_running_loop().time() + self.timeout,
            files=() if so_far.exchanges or not turn.files else self._files(turn),
            retrieval_context=turn.retrieval_context,
        )
        so_far.opening, so_far.unanswered = so_far.opening or text, message
        started = time.perf_counter()
        try:
            async with asyncio.timeout_at(message.deadline):
                reply = await self.session.send(message)
        except TimeoutError:
            raise NoReply("timeout", f"no reply within {self.timeout:g} s") from None
        finally:
            so_far.seconds += time.perf_counter() - started
        so_far.unanswered = None
        so_far.seconds -= reply.waited
        earlier_calls = sum(len(exchange.tool_invocations) for exchange in so_far.exchanges)
        so_far.exchanges.append(record_reply(text, reply, earlier_calls=earlier_calls))
        so_far.usages.append(reply.usage)
        so_far.observed |= reply.observed
        so_far.toolsets.append(reply.toolset)
        so_far.silent &= reply.silent and not reply.calls_complete
        so_far.toolless &= reply.toolless

    def _files(self, turn: Turn) -> tuple[File, ...]:
        return tuple(
            File(file.type, None if file.path is None else self.folder / file.path, file.url)
            for file in turn.files
        )

    async def _until_done(self, turn: Turn, goal: Goal, so_far: _TurnSoFar) -> None:
        while not _did_nothing(so_far.exchanges[-1]):
            if (text := await self._simulated_message(goal.user, so_far, recorded=True)) is None:
                return
            if len(so_far.exchanges) >= goal.max_exchanges:
                so_far.unfinished = True
                return
            await self._exchange(turn, text, so_far)

    async def _until_action(self, turn: Turn, action: Action, so_far: _TurnSoFar) -> None:
        script = ScriptedUser(action)
        while True:
            last = so_far.exchanges[-1]
            if _did_nothing(last) or successful_call(action, last.tool_invocations) is not None:
                return
            kind = await self._classify_last(action, so_far.exchanges)
            # It may have acted unseen, and must not be told to act again.
            doubt = last.calls_unknown or unconfirmed_call([action.tool], [last])
            may_have_acted = doubt and kind == "no_action"
            if may_have_acted or len(so_far.exchanges) >= action.max_exchanges:
                return
            answer = script.scripted_answer(last.final_message, kind)
            if answer is None and kind != "no_action" and action.user is not None:
                answer = await self._simulated_message(action.user.goal, so_far)
            await self._exchange(turn, answer or script.fallback(), so_far)

    async def _classify_last(self, action: Action, exchanges: list[Exchange]) -> ReplyKind:
        last = exchanges[-1]
        if action.classifier == "rules" or last.asks is not None or not last.messages:
            if self.grader is None:
                return reply_kind(last)
            return await self.grader.call(reply_kind, last, characters=len(last.final_message))
        if self.judge is None:
            raise NoReply("outage", "this turn needs a judge, and the suite has none", lasting=True)
        kind = await self.judge.classify(last.final_message)
        exchanges[-1] = last.model_copy(update={"reply_kind": kind, "judged": True})
        return kind

    async def _simulated_message(
        self, goal: str, so_far: _TurnSoFar, *, recorded: bool = False
    ) -> str | None:
        """Returns the simulator's next message. With `recorded`, a replay agent supplies it."""
        index = len(self.turns)
        if recorded and (said_next := getattr(self.session, "recorded_message", None)):
            text: str | None = said_next(index)
            return text
        if self.new_played_user is None:
            cause = "this turn needs a simulator, and the suite has none"
            raise NoReply("outage", cause, lasting=True)
        so_far.played = so_far.played or self.new_played_user(index, goal)
        earlier = [*self.given, *(exchange for turn in self.turns for exchange in turn.exchanges)]
        text = await so_far.played.reply(earlier, so_far.exchanges)
        return text and storable_text(text)


def _did_nothing(exchange: Exchange) -> bool:
    """Says whether the agent neither spoke nor acted, which leaves nothing to answer."""
    return not (exchange.messages or exchange.tool_invocations or exchange.asks)
