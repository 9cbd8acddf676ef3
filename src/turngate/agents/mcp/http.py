"""Reaches an MCP server over Streamable HTTP, by the run's proxies and certificates."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client
from msgspec import Struct
from yarl import URL

from turngate.agents.http.service import Service
from turngate.errors import FaultKind, NoReply
from turngate.limits import WIRE_MESSAGE_BYTES
from turngate.net.client import merge_headers, parse_url
from turngate.net.retry import AttemptFailed
from turngate.net.routes import container_advice, proxy_for, trusted_authorities
from turngate.processes.channel import how_it_ended


class Endpoint(Struct, frozen=True):
    """What all connections to one server share."""

    url: URL
    headers: Mapping[str, str]
    proxy: URL | None
    authorities: ssl.SSLContext
    advice: str

    @classmethod
    def of(cls, address: str, headers: Mapping[str, str], env: Mapping[str, str]) -> "Endpoint":
        """Raises `ValueError` for an address or a proxy that cannot be used."""
        url = parse_url(address)
        named, _ = trusted_authorities(env)
        authorities = named if isinstance(named, ssl.SSLContext) else ssl.create_default_context()
        advice = container_advice(url, env)
        return cls(url, merge_headers(headers), proxy_for(url, env), authorities, advice)


class HttpTransport:
    def __init__(self, endpoint: Endpoint, service: Service | None) -> None:
        self._endpoint, self._service = endpoint, service
        self._process: asyncio.subprocess.Process | None = None
        self._refusal: int | None = None

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        if self._service is not None:
            try:
                self._process = await self._service.running()
            except NoReply as fault:
                fault.message = "exited, and did not start again"
                raise
        endpoint = self._endpoint
        client = httpx2.AsyncClient(
            headers=endpoint.headers,
            proxy=str(endpoint.proxy) if endpoint.proxy else None,
            verify=endpoint.authorities,
            trust_env=False,
            # The turn's own deadline limits each call.
            timeout=None,
            # An idle connection that the server has just closed would look like its crash.
            limits=httpx2.Limits(max_keepalive_connections=0),
            event_hooks={"response": [self._note_status]},
        )
        transport = streamable_http_client(
            str(endpoint.url),
            http_client=client,
            max_sse_event_size=WIRE_MESSAGE_BYTES,
            keep_open_on_network_error=True,
        )
        async with client, transport as streams:
            yield streams

    def known_fault(self) -> NoReply | None:
        if (status := self._refusal) is None:
            return None
        kind: FaultKind = "crash" if status == 500 else "outage"
        return NoReply(kind, f"answered HTTP {status}", self.last_output())

    async def explain(self, cause: str, *, is_lost: bool) -> NoReply:
        if is_lost:
            advice = "" if self._service else self._endpoint.advice
            cause = f"at {self._endpoint.url.origin()} {cause}{advice}"
        fault = self.known_fault() or NoReply("outage" if is_lost else "crash", cause)
        if self._service is None or self._process is None:
            return fault
        failure = AttemptFailed("outage", fault.message)
        failure = await self._service.explain(failure, self._process, dropped=True)
        if failure.kind == "crash":
            return NoReply("crash", how_it_ended(self._process.returncode), failure.detail)
        return NoReply(fault.kind, fault.message, failure.detail)

    def last_output(self) -> str | None:
        return self._service.output.after(None) if self._service else None

    async def _note_status(self, response: httpx2.Response) -> None:
        """Keeps a refusal's status, which the SDK reports just like an error of the tool's."""
        request = response.request
        # The SDK asks for the newest protocol, and tries another if that is refused.
        if request.headers.get("mcp-method") == "server/discover":
            self._refusal = None
        elif response.is_error and request.method == "POST":
            self._refusal = response.status_code
