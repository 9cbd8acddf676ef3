"""The `openai` and `anthropic` agents: a model, with the tool loop run by Turngate."""

from turngate.agents.protocol import Agent
from turngate.processes.runtime import Runtime
from turngate.suite.agent_settings import ModelAgent


def connect(settings: ModelAgent, runtime: Runtime) -> Agent:
    # It loads aiohttp, which only a run should wait for.
    from turngate.agents.model_session import ModelConnector

    return ModelConnector(settings, runtime)
