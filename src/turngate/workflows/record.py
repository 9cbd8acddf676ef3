"""Holds a conversation whose turns are not known in advance."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from turngate.agents.registry import connect_agent
from turngate.grading.referee import RuleReferee
from turngate.model.errors import NoReply, TurngateError, UsageError
from turngate.model.protocols import Agent, Conversation
from turngate.model.suite import Suite, Turn
from turngate.model.transcript import TurnTranscript
from turngate.runner.conversation import Speaker
from turngate.workflows.options import RunOptions
from turngate.workflows.setting import agent_settings, redactor_for, resolve, runtime_for


def talk(
    suite: Suite,
    options: RunOptions,
    messages: Iterable[str],
    on_turn: Callable[[TurnTranscript], None],
    *,
    env: Mapping[str, str],
    cwd: Path,
) -> None:
    """Sends each message as it comes, until they end or one gets no reply."""
    runtime = runtime_for(suite, options, env, cwd)
    resolved = resolve(agent_settings(suite, options), env, f"{suite.path}: agent")
    if resolved.unavailable:
        raise UsageError(f"{suite.path}: agent: {resolved.unavailable}")
    redactor = redactor_for([suite], env, resolved.secrets)

    async def connect() -> Speaker:
        agents.append(agent := connect_agent(resolved.settings, runtime))
        with redactor.masking_errors():
            await agent.start()
        try:
            session = await agent.open(Conversation(os.urandom(12).hex(), "recording", 0))
        except NoReply as error:
            raise TurngateError(redactor.text(error.message)) from None
        return Speaker(session, runtime.timeout, RuleReferee(), runtime.folder, None)

    agents: list[Agent] = []
    # The loop runs only while the agent is at work, so waiting for a person blocks nothing.
    with asyncio.Runner() as loop:
        try:
            speaker = loop.run(connect())
            try:
                for message in messages:
                    held = loop.run(speaker.hold(Turn(input=message)))
                    on_turn(redactor.record(held))
                    if held.fault is not None:
                        break
            finally:
                loop.run(speaker.session.close())
        finally:
            for agent in agents:
                loop.run(agent.close())
