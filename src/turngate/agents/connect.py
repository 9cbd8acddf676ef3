"""Builds the connector that suite/agents/table.py names for an agent's type."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from turngate.agents.protocol import Agent
from turngate.processes.runtime import Runtime
from turngate.suite.agent_settings import AgentSettings
from turngate.suite.agents.table import AGENTS
from turngate.suite.agents.traced import Traceable


def connect_agent(settings: AgentSettings, runtime: Runtime) -> Agent:
    """Raises `UsageError` for settings that cannot work. Nothing runs until `Agent.start`."""
    _, connector = AGENTS[settings.type]
    connect: Callable[[Runtime], Agent] = partial(resolve_name(f"turngate.{connector}"), settings)
    if isinstance(settings, Traceable) and settings.traces:
        # This loads a web server, which only an agent with traces should wait for.
        from turngate.agents.traced import TracedAgent

        return TracedAgent(settings, connect, runtime)
    return connect(runtime)
