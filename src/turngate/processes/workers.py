"""Starts and talks to workers: the processes that run user code under the user's interpreter."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from turngate.errors import FaultKind, NoReply, UsageError
from turngate.limits import WIRE_MESSAGE_BYTES
from turngate.processes import worker
from turngate.processes.channel import Channel, ProcessEnded
from turngate.processes.children import PIPES, spawn
from turngate.processes.output import Output
from turngate.processes.pool import Pool
from turngate.processes.runtime import Runtime
from turngate.processes.worker.wire import MARK, Oversized
from turngate.secrets.finding import SECRET_WORD

# Importing user code may take this long, or as long as a request if that is longer.
IMPORT_SECONDS = 120.0
_BOOT = Path(worker.__file__).with_name("boot.py")
_OUTAGE_WAIT_SECONDS = (0.25, 1.0)

T = TypeVar("T")


async def retry_outages(attempt: Callable[[], Awaitable[T]]) -> T:
    """Retries user code that runs outside a conversation, where no rerun would repeat it."""
    for wait in _OUTAGE_WAIT_SECONDS:
        try:
            return await attempt()
        except NoReply as fault:
            if fault.kind != "outage" or fault.lasting:
                raise
        await asyncio.sleep(wait)
    return await attempt()


def decode_answer(line: bytes, whole: bool) -> object | None:
    """Reads a worker's line. A value is wrapped in a tuple, since None means no answer."""
    if not line.startswith(MARK):
        return None
    if not whole:
        return Oversized()
    with suppress(ValueError, RecursionError):
        match json.loads(line[len(MARK) :]):
            case {"value": value}:
                return (value,)
            case {"oversized": True}:
                return Oversized()
            case {"fault": {"message": str(message), "detail": str() | None as detail} as fault}:
                kind: FaultKind = "outage" if fault.get("kind") == "outage" else "crash"
                lasting, status = fault.get("lasting") is True, fault.get("status")
                status = status if isinstance(status, int) else None
                return NoReply(kind, message, detail, lasting=lasting, status=status)
    return ProcessEnded("sent an answer that cannot be read")


class Worker(Channel):
    decode = staticmethod(decode_answer)

    async def run(self, op: str, **arguments: object) -> Any:
        """Runs one operation in the worker. Raises `NoReply` or `Oversized`."""
        self.output.clear()
        try:
            answer = await self.ask({"op": op, **arguments})
        except ProcessEnded as ended:
            raise NoReply("crash", f"the process {ended}", self.output.after(None)) from None
        except NoReply as fault:
            fault.detail = await self.with_last_output(fault.detail)
            raise
        assert isinstance(answer, tuple)
        return answer[0]

    async def run_within(self, seconds: float, op: str, **arguments: object) -> Any:
        """Runs one operation with a time limit, for callers that have no deadline of their own."""
        try:
            async with asyncio.timeout(seconds) as limit:
                with self.explaining_timeout(limit.when() or 0.0, seconds, "result"):
                    return await self.run(op, **arguments)
        except TimeoutError:
            # A timer may fire a tick early, before the worker counts it as a timeout.
            raise NoReply("timeout", f"no result within {seconds:g} s") from None

    def print_stack(self) -> None:
        if sys.platform != "win32" and self.exit_code is None:
            # Other programs ignore this signal, should the interpreter be a wrapper script.
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGURG)

    async def close(self, grace: float) -> None:
        if self.is_ready:
            self.tell({"op": "quit"})
        await super().close(grace)


class WorkerPool(Pool[Worker]):
    """Hands out workers that have all imported the same user code."""

    def __init__(
        self, runtime: Runtime, *, env: Mapping[str, str] | None = None, size: int | None = None
    ) -> None:
        self._runtime = runtime
        self._env = {**runtime.env, **(env or {})}
        self._loads: dict[tuple[str, str], Any] = {}
        self._outages: dict[str, NoReply] = {}
        self._loading = asyncio.Lock()
        super().__init__(self._start_worker, size)

    async def load(self, role: str, reference: str) -> Any:
        """Imports a function. Raises `UsageError`, or `NoReply` for an outage or a missing key."""
        if (role, reference) not in self._loads:
            await self.check(role, reference)
        if outage := self._outages.get(reference):
            raise NoReply(outage.kind, outage.message, outage.detail, lasting=True)
        return self._loads[role, reference]

    async def check(self, role: str, reference: str) -> None:
        """Imports a function, and raises only `UsageError`. An outage is kept for `load`."""
        async with self._loading:
            if (role, reference) not in self._loads and reference not in self._outages:
                try:
                    loaded = await retry_outages(lambda: self._load_first(role, reference))
                    self._loads[role, reference] = loaded
                except NoReply as outage:
                    self._outages[reference] = outage

    async def _load_first(self, role: str, reference: str) -> Any:
        first = not self._loads
        member = await (self._start_worker() if first else self.acquire())
        try:
            return await self._load(member, role, reference)
        except NoReply as fault:
            if fault.kind != "crash":
                # It lacks the code, so it must not be handed out.
                await member.kill()
                raise
            problem = f'cannot load the {role} "{reference}" with {self._runtime.python}'
            lines = (f"{problem}: {fault.message}", _advice(fault.message), fault.detail)
            raise UsageError("\n".join(line for line in lines if line)) from None
        finally:
            (self.add if first else self.release)(member)

    async def _load(self, member: Worker, role: str, reference: str) -> Any:
        seconds = max(IMPORT_SECONDS, self._runtime.timeout)
        try:
            async with asyncio.timeout(seconds):
                return await member.run(f"load_{role}", reference=reference)
        except TimeoutError:
            message = f'importing "{reference}" took more than {seconds:g} s'
            raise NoReply("outage", message, member.output.after(None), lasting=True) from None

    async def _start_worker(self) -> Worker:
        runtime = self._runtime
        output, tap = Output(runtime), runtime.new_tap()
        env = tap.environment(self._env)
        argv = [runtime.python, "-u", str(_BOOT)]
        terminal = _terminal_input() if runtime.show_output else None
        shared = [] if terminal is None else [terminal]
        try:
            process = await spawn(argv, cwd=runtime.cwd, env=env, pass_fds=shared, **PIPES)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise UsageError(f"cannot run the interpreter {runtime.python}: {cause}") from None
        member = Worker(process, output, tap)
        member.tell(
            {
                "folders": [str(runtime.folder), str(runtime.cwd)],
                "budget": WIRE_MESSAGE_BYTES // 2,
                "secret_word": SECRET_WORD.pattern,
                "terminal": terminal,
            }
        )
        try:
            for role, reference in list(self._loads):
                await self._load(member, role, reference)
        except BaseException:
            await member.kill()
            raise
        return member


@cache
def _terminal_input() -> int | None:
    """Duplicates Turngate's standard input for a worker, whose own input carries requests."""
    if sys.platform == "win32" or sys.__stdin__ is None:
        return None
    return os.dup(0)


def _advice(message: str) -> str | None:
    if not message.startswith("ModuleNotFoundError"):
        return None
    return (
        "Install it for that interpreter, or choose another with --python. "
        "In the action, set `requirements`."
    )
