"""Grades quick conversations in place, and slow ones in a process of their own.

Slow work on the event loop would stall other conversations and be counted in their latency.
A thread would too, since it shares the interpreter's lock.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from turngate.checks.grade import grade_case
from turngate.checks.libraries import may_be_slow
from turngate.errors import TurngateError
from turngate.results.evidence import Evidence
from turngate.results.record import Purpose, Trial
from turngate.results.transcript import Transcript
from turngate.suite.models import Case

_LENGTH_BYTES = 8


class GradingProcess:
    def __init__(self, env: Mapping[str, str], cwd: Path) -> None:
        self._env, self._cwd = env, cwd
        self._process: asyncio.subprocess.Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def grade(
        self,
        case: Case,
        transcript: Transcript,
        evidence: Sequence[Evidence],
        number: int,
        purpose: Purpose,
    ) -> Trial:
        arguments = case, transcript, evidence, number, purpose
        if not may_be_slow(case, transcript):
            return grade_case(*arguments)
        async with self._one_at_a_time:
            try:
                return await self._ask(pickle.dumps(arguments))
            except (asyncio.IncompleteReadError, ConnectionError) as error:
                raise TurngateError(
                    f'the process that graded "{case.name}" died. '
                    "The replies are in the journal, and --resume grades them again"
                ) from error
            except asyncio.CancelledError:
                # Its answer would be taken for the next request's.
                await self.close()
                raise

    async def close(self) -> None:
        if self._process is not None:
            from turngate.processes.children import stop

            process, self._process = self._process, None
            await stop(process, 0)

    async def _ask(self, request: bytes) -> Trial:
        process = self._process = self._process or await self._spawn()
        assert process.stdin is not None and process.stdout is not None
        process.stdin.write(_framed(request))
        await process.stdin.drain()
        length = int.from_bytes(await process.stdout.readexactly(_LENGTH_BYTES))
        result: Trial = pickle.loads(await process.stdout.readexactly(length))
        return result

    async def _spawn(self) -> asyncio.subprocess.Process:
        from turngate.processes.children import spawn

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
    """The other end: grades each request from standard input."""
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    while length := int.from_bytes(requests.read(_LENGTH_BYTES)):
        answers.write(_framed(pickle.dumps(grade_case(*pickle.loads(requests.read(length))))))
        answers.flush()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_LENGTH_BYTES) + message
