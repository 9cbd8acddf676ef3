"""The agent types. Each module is imported only when a suite uses it."""

from importlib import import_module

from turngate.model.agents import AgentSettings
from turngate.model.protocols import Agent, Runtime

# Each has `connect(settings, runtime) -> Agent`.
_MODULES = {
    "python": "turngate.agents.python",
    "command": "turngate.agents.command",
    "replay": "turngate.agents.replay",
    "http": "turngate.agents.http",
    "openai": "turngate.agents.model",
    "anthropic": "turngate.agents.model",
}


def connect_agent(settings: AgentSettings, runtime: Runtime) -> Agent:
    """Nothing is started or checked until `Agent.start`."""
    agent: Agent = import_module(_MODULES[settings.type]).connect(settings, runtime)
    return agent
