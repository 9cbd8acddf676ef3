"""Grades quick conversations in place, and slow ones in a process of their own.

Slow work on the event loop would stall other conversations and be counted in their latency.
A thread would too, since it shares the interpreter's lock.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from turngate.checks.grade import grade_by_rules, grade_case
from turngate.checks.libraries import QUICK_CHARACTERS, characters_in, may_be_slow
from turngate.errors import TurngateError
from turngate.processes.children import spawn, stop
from turngate.results.evidence import Evidence
from turngate.results.record import Purpose, Trial
from turngate.results.transcript import Transcript
from turngate.suite.models import Case

_LENGTH_BYTES = 8
# From here on, reading a reply can take more than a tenth of a second.
_HUGE_CHARACTERS = 100_000

T = TypeVar("T")


class GradingProcess:
    def __init__(self, env: Mapping[str, str], cwd: Path) -> None:
        # There are two, so that one huge reply holds up no ordinary one.
        self._ordinary, self._huge = ChildProcess(env, cwd), ChildProcess(env, cwd)

    async def grade(
        self,
        case: Case,
        transcript: Transcript,
        gather: Callable[[], Awaitable[Sequence[Evidence]]],
        number: int,
        purpose: Purpose,
    ) -> Trial:
        """Calls `gather` only if some check needs evidence, so most replies are read only once."""
        trial = await self._grade(grade_by_rules, case, transcript, number, purpose)
        return trial or await self._grade(
            grade_case, case, transcript, await gather(), number, purpose
        )

    async def _grade(
        self, function: Callable[..., T], case: Case, transcript: Transcript, *others: object
    ) -> T:
        arguments = case, transcript, *others
        if not may_be_slow(case, transcript):
            return function(*arguments)
        try:
            return await self._child_for(characters_in(transcript)).call(function, arguments)
        except ChildDied as error:
            raise TurngateError(
                f'the process that graded "{case.name}" died. '
                "The replies are in the journal, and --resume grades them again"
            ) from error

    async def call(self, function: Callable[..., T], *arguments: object, characters: int) -> T:
        """Runs a pure function of ours that reads so many characters of replies."""
        if characters > QUICK_CHARACTERS:
            with suppress(ChildDied):
                return await self._child_for(characters).call(function, arguments)
        return function(*arguments)

    async def close(self) -> None:
        await asyncio.gather(self._ordinary.close(), self._huge.close())

    def _child_for(self, characters: int) -> "ChildProcess":
        return self._huge if characters > _HUGE_CHARACTERS else self._ordinary


class ChildDied(Exception):
    pass


class ChildProcess:
    """Runs functions of ours, one at a time. It is started when it is first needed."""

    def __init__(self, env: Mapping[str, str], cwd: Path) -> None:
        self._env, self._cwd = env, cwd
        self._process: asyncio.subprocess.Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def call(self, function: Callable[..., T], arguments: Sequence[object]) -> T:
        async with self._one_at_a_time:
            try:
                result: T = await self._ask(pickle.dumps((function, arguments)))
            except (asyncio.IncompleteReadError, ConnectionError) as error:
                await self.close()
                raise ChildDied from error
            except asyncio.CancelledError:
                # Its answer would be taken for the next request's.
                await self.close()
                raise
        return result

    async def close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            await stop(process, 0)

    async def _ask(self, request: bytes) -> Any:
        process = self._process = self._process or await self._spawn()
        assert process.stdin is not None and process.stdout is not None
        process.stdin.write(_framed(request))
        await process.stdin.drain()
        length = int.from_bytes(await process.stdout.readexactly(_LENGTH_BYTES))
        return pickle.loads(await process.stdout.readexactly(length))

    async def _spawn(self) -> asyncio.subprocess.Process:

        # -P and our own path: the process must import what we do, never a file of the user's.
        path = os.pathsep.join(entry for entry in sys.path if entry and Path(entry) != self._cwd)
        return await spawn(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            cwd=self._cwd,
            env={**self._env, "PYTHONPATH": path},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=None,
        )


def serve() -> None:
    """Runs in the child process, and answers each request from standard input."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    while length := int.from_bytes(requests.read(_LENGTH_BYTES)):
        function, arguments = pickle.loads(requests.read(length))
        answers.write(_framed(pickle.dumps(function(*arguments))))
        answers.flush()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_LENGTH_BYTES) + message
