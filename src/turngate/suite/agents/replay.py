"""The settings of the `replay` agent."""

from typing import Literal

from pydantic import Field

from turngate.suite.agent_settings import AgentSettings
from turngate.suite.fields import NonBlank


class ReplayAgent(AgentSettings):
    """Replies taken from a recording."""

    type: Literal["replay"] = Field(description="The kind of agent.")
    file: NonBlank = Field(description="Results, a chat log, traces or an ADK eval set.")

    def named_files(self) -> list[str]:
        return [self.file]
