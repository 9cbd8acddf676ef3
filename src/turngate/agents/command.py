"""The `command` agent: a program in any language that speaks JSON lines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from turngate.agents.traced import Traceable
from turngate.suite.agent_settings import command_files, command_mistakes
from turngate.suite.fields import OneOrMany
from turngate.suite.source import Loading, Mistake

if TYPE_CHECKING:
    from turngate.agents.protocol import Agent
    from turngate.processes.runtime import Runtime


class CommandAgent(Traceable):
    """A program in any language that speaks JSON lines on standard input and output."""

    type: Literal["command"] = Field(description="The kind of agent.")
    command: OneOrMany[str] = Field(
        description="The command line, or its words as a list. It runs in the suite's folder."
    )
    env: dict[str, str] = Field({}, description="Extra environment variables.")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        return command_mistakes(self.command)

    def named_files(self) -> list[str]:
        return command_files(self.command)


def connect(settings: CommandAgent, runtime: "Runtime") -> "Agent":
    # It loads asyncio, which only a run should wait for.
    from turngate.agents.command_session import CommandConnector

    return CommandConnector(settings, runtime)
