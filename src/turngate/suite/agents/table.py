"""The table of agent types. A module is imported only when a suite uses its type."""

from functools import cache
from pkgutil import resolve_name
from typing import Annotated, Any

from turngate.suite.agent_settings import AgentSettings
from turngate.suite.spec import OneOf, kind_of

# For each type, the class of its settings, and the connector that agents/connect.py builds from
# them. They are apart so that `validate` does not wait for asyncio and aiohttp to load.
AGENTS = {
    "python": ("suite.agents.python:PythonAgent", "agents.python:PythonConnector"),
    "command": ("suite.agents.command:CommandAgent", "agents.command:CommandConnector"),
    "replay": ("suite.agents.replay:ReplayAgent", "agents.replay:ReplayConnector"),
    "http": ("suite.agents.http:HttpAgent", "agents.http.session:HttpConnector"),
    "openai": ("suite.agents.model:ModelAgent", "agents.model:ModelConnector"),
    "anthropic": ("suite.agents.model:ModelAgent", "agents.model:ModelConnector"),
}


@cache
def _settings_class(name: str) -> type[AgentSettings]:
    settings, _ = AGENTS[name]
    found: type[AgentSettings] = resolve_name(f"turngate.{settings}")
    return found


def agent_class(fields: Any) -> type[AgentSettings]:
    """Returns the class that an agent's `type` names. Raises `UnknownKind`."""
    return _settings_class(kind_of(fields, "type", AGENTS))


# The type of a field that holds the settings of any agent.
AnyAgent = Annotated[AgentSettings, OneOf(agent_class, lambda: map(_settings_class, AGENTS))]
