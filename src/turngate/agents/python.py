"""The `python` agent: a function of the user's."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from turngate.agents.traced import Traceable
from turngate.suite.agent_settings import module_files
from turngate.suite.fields import NonBlank, Reference

if TYPE_CHECKING:
    from turngate.agents.protocol import Agent
    from turngate.processes.runtime import Runtime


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


def connect(settings: PythonAgent, runtime: "Runtime") -> "Agent":
    # It loads asyncio, which only a run should wait for.
    from turngate.agents.python_session import PythonConnector

    return PythonConnector(settings, runtime)
