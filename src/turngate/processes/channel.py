"""Talks to a child process that answers each line of JSON with one line."""

import asyncio
import json
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from turngate.errors import NoReply
from turngate.processes import children
from turngate.processes.output import Output, Printed
from turngate.processes.tap import Tap

_CHUNK_BYTES = 256 * 1024
# The pipes may close this long after the process exits, or this long before.
_SETTLE_SECONDS = 0.25
# What is printed comes through another pipe than the answer, and may be read just after it.
_OUTPUT_LAG_SECONDS = 0.02
# A process is asked to print its stack this long before its deadline.
_STACK_SECONDS = 0.1
# This much of an overlong line is enough to tell whether it was an answer.
_HEAD_BYTES = 64


class ProcessEnded(Exception):
    """The process ended without answering. The message says how."""


async def _read_line(stream: asyncio.StreamReader) -> tuple[bytes, bool]:
    """Reads the next line, and says if it is whole. Of one past the limit, the start is kept."""
    head = b""
    while True:
        try:
            line = await stream.readuntil(b"\n")
        except asyncio.IncompleteReadError as end:
            line = end.partial
        except asyncio.LimitOverrunError as overrun:
            skipped = await stream.readexactly(overrun.consumed)
            head = head or skipped[:_HEAD_BYTES]
            continue
        return (head or line).removesuffix(b"\n"), not head


class Channel:
    """Sends requests to a process. Subclasses pick the answers; other lines go to `output`."""

    def __init__(self, process: asyncio.subprocess.Process, output: Output, tap: Tap) -> None:
        self.output = output
        self._tap = tap
        self._process = process
        self._answers: asyncio.Queue[object] = asyncio.Queue()
        self._busy = False
        self._unread = 0
        self._reader = asyncio.create_task(self._read_answers())
        self._copier = asyncio.create_task(self._copy_output())
        self._watcher = asyncio.create_task(self._watch())

    def decode(self, line: bytes, whole: bool) -> object | None:
        """Returns a line's answer or an exception to raise, or None if the line is neither."""
        raise NotImplementedError

    def report_to(self, printed: Printed | None, traffic: object) -> None:
        """Sends the process's prints and model requests to a conversation, or with None nowhere."""
        self.output.listener, self._tap.listener = printed, traffic

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    @property
    def is_ready(self) -> bool:
        """Says whether it is alive and idle, and has sent no answer that nobody asked for."""
        return not self._busy and self.exit_code is None and self._answers.empty()

    @property
    def has_answer_waiting(self) -> bool:
        return self._unread > 0

    def print_stack(self) -> None:
        """Asks the process to print its stack. Only a worker can."""

    @contextmanager
    def explaining_timeout(
        self, deadline: float, seconds: float, awaited: str = "reply"
    ) -> Iterator[None]:
        """Turns the cancellation at the deadline into a fault that holds the last output."""
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        timer = loop.call_at(deadline - _STACK_SECONDS, self.print_stack)
        try:
            yield
        except asyncio.CancelledError:
            # A second cancellation is the run's own, and must get through.
            if loop.time() < deadline or task is None or task.cancelling() > 1:
                raise
            message = f"no {awaited} within {seconds:g} s"
            raise NoReply("timeout", message, self.output.after(None)) from None
        finally:
            timer.cancel()

    async def with_last_output(self, detail: str | None) -> str | None:
        """Adds what the process last printed to the detail of a fault that it reported."""
        await asyncio.sleep(_OUTPUT_LAG_SECONDS)
        return self.output.after(detail)

    def tell(self, message: Mapping[str, object]) -> None:
        stdin = self._process.stdin
        assert stdin is not None
        if not stdin.is_closing():
            stdin.write(json.dumps(message, default=str).encode() + b"\n")

    async def ask(self, request: Mapping[str, object]) -> object:
        """Sends a request and returns its answer. Raises `ProcessEnded` or `Oversized`.

        Cancelling it kills the process and its children.
        """
        self._busy = True
        self.tell(request)
        try:
            answer = await self._answers.get()
        except asyncio.CancelledError:
            await self.kill()
            raise
        self._unread -= 1
        self._busy = isinstance(answer, ProcessEnded)
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def kill(self) -> None:
        self._busy = True
        try:
            await children.stop(self._process, 0)
            await asyncio.wait([self._watcher], timeout=_SETTLE_SECONDS)
        finally:
            for task in (self._reader, self._copier, self._watcher):
                task.cancel()
            self._answers.put_nowait(ProcessEnded("was stopped"))

    async def close(self, grace: float) -> None:
        """Ends the input, gives an idle process `grace` seconds to exit, and then kills it."""
        assert self._process.stdin is not None
        try:
            if self.is_ready:
                self._busy = True
                children.note_descendants(self._process)
                self._process.stdin.close()
                await asyncio.wait([self._watcher], timeout=grace)
        finally:
            await self.kill()

    async def _read_answers(self) -> None:
        stdout = self._process.stdout
        assert stdout is not None
        while not stdout.at_eof():
            line, whole = await _read_line(stdout)
            answer = self.decode(line, whole)
            if answer is None and line:
                self.output.add(line + b"\n")
            # Two unread answers show that it sent too many. More would only fill the memory.
            elif answer is not None and self._unread < 2:
                self._unread += 1
                self._answers.put_nowait(answer)

    async def _copy_output(self) -> None:
        assert self._process.stderr is not None
        while chunk := await self._process.stderr.read(_CHUNK_BYTES):
            self.output.add(chunk)

    async def _watch(self) -> None:
        # Either can come alone: a child may hold the pipe, or the process may close it and go on.
        exited = asyncio.create_task(self._process.wait())
        try:
            await asyncio.wait([exited, self._reader], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([exited, self._reader, self._copier], timeout=_SETTLE_SECONDS)
        finally:
            exited.cancel()
        self._answers.put_nowait(ProcessEnded(how_it_ended(self.exit_code)))


def how_it_ended(code: int | None) -> str:
    if code is None:
        return "closed its output"
    if code >= 0:
        return f"exited with code {code}"
    name = f"signal {-code}"
    with suppress(ValueError):
        name = signal.Signals(-code).name
    return f"was killed by {name}" + (" (out of memory?)" if name == "SIGKILL" else "")
