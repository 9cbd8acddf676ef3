"""Sends a person's messages to the agent, as they are typed."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from turngate.agents.connect import connect_agent
from turngate.agents.mocked import Mocking
from turngate.agents.protocol import Conversation
from turngate.agents.user_code import Hooks
from turngate.errors import NoReply, TurngateError, UsageError
from turngate.observe.server import Observer
from turngate.results.transcript import TurnTranscript
from turngate.run.conversation import User
from turngate.secrets.redaction import without_passwords
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case, Suite, Turn
from turngate.values import replace


def talk(
    suite: Suite,
    options: RunOptions,
    messages: Iterable[str],
    on_turn: Callable[[TurnTranscript], None],
    *,
    warn: Callable[[str], None],
    env: Mapping[str, str],
    cwd: Path,
) -> None:
    """Sends each message as it comes, until they end or one gets no reply."""
    settings = RunSettings([suite], options, env, cwd)
    runtime, resolved, redactor = settings.runtime(suite), settings.agent(suite), settings.redactor
    if resolved.unavailable:
        raise UsageError(f"{suite.path}: agent: {resolved.unavailable}")

    conversation = Conversation(os.urandom(12).hex(), "recording", 0)
    # It must not run a tool that the suite mocks, any more than a run does.
    case = Case.model_construct(
        name=conversation.case, turns=(Turn(),), mocks=suite.mocks, unmocked=suite.unmocked
    )
    mocking = None
    if case.uses_mocks:
        mocking = Mocking(resolved.settings, is_control=False, head_cases={})

    async def connect() -> User:
        nonlocal conversation
        mocked = None
        if mocking is not None:
            closing.callback(lambda: loop.run(mocking.close()))
            mocked = await mocking.open(case, 0, conversation.traffic)
            conversation = replace(conversation, mocks=mocked.mocks)
        # The case must expect the calls that a run will see.
        observer = Observer()
        closing.callback(lambda: loop.run(observer.close()))
        observed = replace(runtime, new_tap=observer.new_tap)
        agent = connect_agent(resolved.settings, observed if resolved.settings.observe else runtime)
        closing.callback(lambda: loop.run(agent.close()))
        await agent.start()
        # Recorded in any other world than the one it will run in, the case would fail.
        references: Any = suite.hooks.model_dump(exclude_none=True) if suite.hooks else {}
        hooks = Hooks(references, agent, resolved.settings, runtime)
        closing.callback(lambda: loop.run(hooks.close()))
        await hooks.start()
        before_closing.callback(lambda: loop.run(tear_down(hooks)))
        await hooks.call("setup", conversation, 0)
        session = await agent.open(conversation)
        closing.callback(lambda: loop.run(session.close()))
        return User(
            mocked.around(session) if mocked else session, runtime.timeout, runtime.folder, None
        )

    async def tear_down(hooks: Hooks) -> None:
        try:
            await hooks.call("teardown", conversation, 0)
        except NoReply as error:
            warn(without_passwords(redactor.text(error.message)))

    # The loop runs only while the agent is at work, so waiting for a person blocks nothing.
    with asyncio.Runner() as loop, ExitStack() as closing, ExitStack() as before_closing:
        try:
            with redactor.masking_errors():
                user = loop.run(connect())
        except NoReply as error:
            raise TurngateError(without_passwords(redactor.text(error.message))) from None
        for message in messages:
            said = loop.run(user.take_turn(Turn(input=message)))
            on_turn(redactor.record(said))
            if said.fault is not None:
                break
