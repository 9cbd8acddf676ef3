"""The `http` agent: a team's own service."""

from turngate.agents.protocol import Agent
from turngate.processes.runtime import Runtime
from turngate.suite.agent_settings import HttpAgent


def connect(settings: HttpAgent, runtime: Runtime) -> Agent:
    # It loads aiohttp, which only a run should wait for.
    from turngate.agents.http.session import HttpConnector

    return HttpConnector(settings, runtime)
