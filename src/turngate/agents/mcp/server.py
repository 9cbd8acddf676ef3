"""Starts and stops one MCP server of a suite, and gives each conversation a session of its own."""

from turngate.agents.http.service import Service
from turngate.agents.mcp.connection import Connection
from turngate.agents.mcp.http import Endpoint, HttpTransport
from turngate.agents.mcp.stdio import StdioTransport
from turngate.agents.mcp.transport import Transport
from turngate.errors import UsageError
from turngate.net.client import HttpClient
from turngate.processes.output import Printed
from turngate.processes.runtime import Runtime
from turngate.processes.tap import Tap
from turngate.secrets.finding import is_secret_name
from turngate.suite.agents.mcp import McpServer
from turngate.values import replace


class Server:
    def __init__(self, settings: McpServer, label: str, runtime: Runtime) -> None:
        self._settings, self._label = settings, label
        # A server may be anyone's code. As in an MCP host, it gets only the keys that it is given.
        env = {name: value for name, value in runtime.env.items() if not is_secret_name(name)}
        # Any model requests that a tool makes are not the agent's, and are not observed.
        self._runtime = replace(runtime, env=env, new_tap=Tap)
        self._http = HttpClient(runtime.env)
        self._service: Service | None = None
        if settings.url is not None:
            try:
                self._endpoint = Endpoint.of(settings.url, settings.headers, runtime.env)
            except ValueError as error:
                raise UsageError(f"agent.tools: mcp.url: {error}") from None
            if settings.start is not None:
                url, place = self._endpoint.url, "agent.tools: mcp.start"
                self._service = Service(settings.start, url, self._http, self._runtime, place)

    async def start(self) -> None:
        if self._service is not None:
            await self._service.start()

    def connection(self, printed: Printed | None) -> Connection:
        """Makes a session that is not yet open. A stdio server's has a new process."""
        settings = self._settings
        transport: Transport
        if settings.command is not None:
            transport = StdioTransport(settings.command, settings.env, self._runtime, printed)
        else:
            transport = HttpTransport(self._endpoint, self._service)
        return Connection(settings, self._label, transport)

    async def close(self) -> None:
        if self._service is not None:
            await self._service.stop()
        await self._http.close()
