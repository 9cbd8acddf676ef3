"""Holds a conversation whose turns are not known in advance."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from turngate.agents.protocol import Agent, Conversation
from turngate.agents.table import connect_agent
from turngate.checks.referee import RuleReferee
from turngate.errors import NoReply, TurngateError, UsageError
from turngate.results.transcript import TurnTranscript
from turngate.run.conversation import Speaker
from turngate.run.options import RunOptions
from turngate.run.setting import agent_settings, redactor_for, resolve, runtime_for
from turngate.suite.models import Suite, Turn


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
