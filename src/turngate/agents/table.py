"""The agent types. Each module is imported only when a suite uses it."""

from importlib import import_module

from turngate.agents.protocol import Agent
from turngate.processes.runtime import Runtime
from turngate.suite.agent_settings import AgentSettings

# Each has `connect(settings, runtime) -> Agent`.
_MODULES = {
    "python": "turngate.agents.python",
    "command": "turngate.agents.command",
    "replay": "turngate.agents.replay",
    "http": "turngate.agents.http.agent",
    "openai": "turngate.agents.model",
    "anthropic": "turngate.agents.model",
}


def connect_agent(settings: AgentSettings, runtime: Runtime) -> Agent:
    """Raises `UsageError` for settings that cannot work. Nothing runs until `Agent.start`."""
    agent: Agent = import_module(_MODULES[settings.type]).connect(settings, runtime)
    return agent
