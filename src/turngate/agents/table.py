"""The agent types. Each module is imported only when a suite uses it."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from turngate.agents.protocol import Agent
    from turngate.agents.traced import Traceable
    from turngate.processes.runtime import Runtime
    from turngate.suite.agent_settings import AgentSettings

# The class of each type's settings. Its module also has `connect(settings, runtime) -> Agent`.
AGENTS = {
    "python": "turngate.agents.python:PythonAgent",
    "command": "turngate.agents.command:CommandAgent",
    "replay": "turngate.agents.replay:ReplayAgent",
    "http": "turngate.agents.http.agent:HttpAgent",
    "openai": "turngate.agents.model:ModelAgent",
    "anthropic": "turngate.agents.model:ModelAgent",
}


def connect_agent(settings: "AgentSettings", runtime: "Runtime") -> "Agent":
    """Raises `UsageError` for settings that cannot work. Nothing runs until `Agent.start`."""
    connect = partial(import_module(type(settings).__module__).connect, settings)
    if getattr(settings, "traces", False):
        from turngate.agents.traced_session import TracedAgent

        return TracedAgent(cast("Traceable", settings), connect, runtime)
    agent: Agent = connect(runtime)
    return agent
