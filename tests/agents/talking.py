"""Holds real conversations with agents that are reached over HTTP."""

import asyncio
import sys
from pathlib import Path

from tests.internal_builders import make_case
from turngate.agents.table import connect_agent
from turngate.checks.referee import RuleReferee
from turngate.processes.runtime import Runtime
from turngate.run.conversation import hold_conversation
from turngate.suite.agent_settings import HttpAgent, ModelAgent

NOWHERE = Path(__file__).parent


def make_runtime(folder=NOWHERE, env=None, timeout=20.0):
    return Runtime(env or {}, folder, folder, sys.executable, timeout, concurrency=4)


def model_agent(server, provider="openai", **settings):
    settings.setdefault("base_url", server.base_url)
    return ModelAgent.model_validate({"type": provider, "model": "fake", **settings})


def http_agent(url, **settings):
    return HttpAgent.model_validate({"type": "http", "url": url, **settings})


def converse(settings, *conversations, **surroundings):
    """One transcript for each list of turns, held one after another with the same agent."""
    runtime = make_runtime(**surroundings)

    async def hold_all():
        agent = connect_agent(settings, runtime)
        try:
            await agent.start()
            return [await hold(agent, number, turns) for number, turns in enumerate(conversations)]
        finally:
            await agent.close()

    def hold(agent, number, turns):
        turns = [{"input": turn} if isinstance(turn, str) else turn for turn in turns]
        return hold_conversation(
            make_case(f"case-{number}", *turns),
            agent,
            timeout=runtime.timeout,
            referee=RuleReferee(),
            folder=runtime.folder,
        )

    return asyncio.run(hold_all())


def talk(settings, *turns, **surroundings):
    return converse(settings, turns, **surroundings)[0]


def ask(settings, turn="Hello", **surroundings):
    return talk(settings, turn, **surroundings)[0]
