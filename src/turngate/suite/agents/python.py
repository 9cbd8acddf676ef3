"""The settings of the `python` agent."""

from typing import Literal

from pydantic import Field

from turngate.suite.agent_settings import module_files
from turngate.suite.agents.traced import Traceable
from turngate.suite.fields import NonBlank, Reference


class PythonAgent(Traceable):
    """A Python function, run in a worker process under your own interpreter."""

    type: Literal["python"] = Field(description="The kind of agent.")
    callable: Reference = Field(
        description="`module:function`, found from the suite's folder, then the working directory."
    )
    python: NonBlank | None = Field(None, description="The interpreter that runs the function.")
    env: dict[str, str] = Field({}, description="Extra environment variables.")

    def named_files(self) -> list[str]:
        return module_files(self.callable)
