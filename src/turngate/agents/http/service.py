"""Starts, watches and stops the service of a `start` command."""

import asyncio
from contextlib import suppress
from subprocess import PIPE, STDOUT

from yarl import URL

from turngate.errors import NoReply, UsageError
from turngate.net.client import HttpClient, Request, TransportError, parse_url, public_address
from turngate.net.retry import AttemptFailed
from turngate.processes import children
from turngate.processes.channel import how_it_ended
from turngate.processes.output import Output
from turngate.processes.runtime import Runtime
from turngate.processes.tap import Tap
from turngate.suite.agents.service import HttpService

STOP_SECONDS = 1.5
_FIRST_POLL_SECONDS = 0.05
_LONGEST_POLL_SECONDS = 1.0
_CHECK_SECONDS = 5.0
# How long an exit, or the last lines printed, may lag behind a response.
_SETTLE_SECONDS = 0.25
_OUTPUT_LAG_SECONDS = 0.05


class Service:
    """Restarts the command when it exits, so a crash costs only the conversations under way."""

    def __init__(
        self,
        spec: HttpService,
        url: URL,
        http: HttpClient,
        runtime: Runtime,
        place: str = "agent.start",
    ) -> None:
        """Errors name the `place` of its settings in the suite."""
        self._place = place
        self._spec = spec
        self._http = http
        self._runtime = runtime
        self._url = url.origin()
        if spec.ready is not None:
            try:
                self._url = parse_url(absolute(spec.ready, url))
            except ValueError as error:
                raise UsageError(f"{place}.ready: {error}") from None
        self.output = Output(runtime)
        # With several conversations under way, nothing says whose a model request is.
        self.tap = runtime.new_tap() if runtime.concurrency == 1 else Tap()
        self._restarting = asyncio.Lock()
        self._restart_error: str | None = None
        self._process: asyncio.subprocess.Process | None = None
        self._copier: asyncio.Task[None] | None = None

    async def start(self) -> asyncio.subprocess.Process:
        """Starts the service and waits until it is ready. Raises `UsageError`."""
        if await self._port_is_open():
            raise UsageError(
                f"{self._place}: something already listens on {self._url.origin()}, and would be"
                " tested in place of this code; stop it, or remove `start` to use it"
            )
        process = self._process = await self._spawn()
        self._copier = asyncio.create_task(self._copy_output(process))
        clock = asyncio.get_running_loop().time
        deadline = clock() + self._spec.timeout
        problem: str | None = "it was never checked"
        pause = _FIRST_POLL_SECONDS
        # A launcher may exit with 0 and leave the server running.
        while not process.returncode and (left := deadline - clock()) > 0:
            problem = await self._why_not_ready(min(left, _CHECK_SECONDS))
            if problem is None:
                return process
            await asyncio.sleep(min(pause, left))
            # Servers log each check, which would crowd out what they say as they start.
            pause = min(pause * 1.3, _LONGEST_POLL_SECONDS)
        if process.returncode is None:
            cause = f"the service was not ready within {self._spec.timeout:g} s: {problem}"
        else:
            cause = f"the command {how_it_ended(process.returncode)} before it was ready"
        await self.stop()
        raise UsageError(self.output.after(f"{self._place}: {cause}"))

    async def running(self) -> asyncio.subprocess.Process:
        """Returns the process for a new conversation, restarted if need be. Raises `NoReply`."""
        async with self._restarting:
            if self._restart_error is None:
                if self._process is not None and not await self.has_ended(self._process):
                    return self._process
                await self.stop()
                try:
                    return await self.start()
                except UsageError as error:
                    self._restart_error = str(error)
        message = "the service exited, and did not start again"
        raise NoReply("outage", message, self._restart_error, lasting=True)

    async def has_ended(self, process: asyncio.subprocess.Process) -> bool:
        if process.returncode == 0 and process is self._process:
            return not await self._port_is_open()
        return process.returncode is not None

    async def explain(
        self, failure: AttemptFailed, process: asyncio.subprocess.Process, *, dropped: bool
    ) -> AttemptFailed:
        """Adds the service's output to a failure.

        If its exit `dropped` the request, that is a crash.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _SETTLE_SECONDS)
        if await self.has_ended(process):
            message = f"the service {how_it_ended(process.returncode)}"
            failure = AttemptFailed("crash" if dropped else "outage", message)
        return await self.with_output(failure)

    async def with_output(self, failure: AttemptFailed) -> AttemptFailed:
        await asyncio.sleep(_OUTPUT_LAG_SECONDS)
        failure.detail = self.output.after(failure.detail)
        return failure

    async def stop(self) -> None:
        process, copier, self._process, self._copier = self._process, self._copier, None, None
        if process is not None and copier is not None:
            try:
                await children.stop(process, STOP_SECONDS)
                await asyncio.wait([copier], timeout=_OUTPUT_LAG_SECONDS)
            finally:
                copier.cancel()

    async def _spawn(self) -> asyncio.subprocess.Process:
        command, folder = self._spec.command, self._runtime.folder
        env = self.tap.environment({"PYTHONUNBUFFERED": "1", **self._runtime.env, **self._spec.env})
        place = f"{self._place}.command"
        return await children.spawn_command(command, place, folder, env, stdout=PIPE, stderr=STDOUT)

    async def _copy_output(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout is not None
        while chunk := await process.stdout.read(65536):
            self.output.add(chunk)

    async def _why_not_ready(self, timeout: float) -> str | None:
        if self._spec.ready is None:
            is_open = await self._port_is_open()
            return None if is_open else f"nothing listens on {self._url.origin()}"
        try:
            response = await self._http.send(Request("GET", str(self._url)), timeout=timeout)
        except TransportError as error:
            return str(error)
        return None if response.ok else f"{public_address(self._url)} answered {response.status}"

    async def _port_is_open(self) -> bool:
        try:
            async with asyncio.timeout(_CHECK_SECONDS):
                _, writer = await asyncio.open_connection(self._url.host, self._url.port)
        except OSError:
            return False
        writer.close()
        return True


def absolute(address: str, base: URL) -> str:
    """Resolves an address that starts with `/` against the agent's own host."""
    return f"{base.with_path('').with_query(None)}{address}" if address[0] == "/" else address
