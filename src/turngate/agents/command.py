"""Starts a `command` agent's programs, and exchanges JSON lines with them."""

import asyncio
import json
from asyncio.subprocess import Process
from typing import Any

from turngate.agents.history import ChatHistory
from turngate.agents.observed_session import ObservedSession
from turngate.agents.protocol import AgentSession, Conversation, UserMessage
from turngate.agents.replies import reported_fault
from turngate.errors import NoReply
from turngate.processes.channel import Channel, ProcessEnded
from turngate.processes.children import PIPES, spawn_command
from turngate.processes.output import Output
from turngate.processes.pool import Pool
from turngate.processes.runtime import Runtime
from turngate.processes.tap import Tap
from turngate.processes.worker.wire import Oversized
from turngate.results.transcript import Reply
from turngate.suite.agents.command import CommandAgent
from turngate.text import as_text, excerpt

_REPLY_MARKS = frozenset({"text", "tool_calls", "messages", "role", "choices", "error"})
# Keys of structured logs, and of a request that the program has printed back.
_LOG_MARKS = frozenset({"level", "severity", "conversation"})


def decode_reply(line: bytes, whole: bool, request_id: int) -> object | None:
    """Reads one line of output.

    Only a line that looks like a reply is one, since programs print logs too.
    """
    text = line.decode("utf-8-sig", "replace").lstrip()
    if not text.startswith("{"):
        return None
    if not whole:
        return Oversized()
    try:
        fields = json.loads(text)
    except RecursionError:
        return Oversized()
    except ValueError:
        return None
    if not _LOG_MARKS.isdisjoint(fields):
        return None
    answered = fields.pop("request_id", None)
    if answered is None:
        return None if _REPLY_MARKS.isdisjoint(fields) else fields
    if answered != request_id:
        return ProcessEnded(
            f"answered request {excerpt(as_text(answered), 40)} during request {request_id}"
        )
    answer: object = fields
    return answer


class _Program(Channel):
    def __init__(self, process: Process, output: Output, tap: Tap) -> None:
        super().__init__(process, output, tap)
        self.requests = 0

    def decode(self, line: bytes, whole: bool) -> object | None:
        return decode_reply(line, whole, self.requests)

    @property
    def is_ready(self) -> bool:
        # A program that exits at once must still get a request, so that its last output is
        # reported.
        return self.requests == 0 or super().is_ready

    async def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if self.requests:
            self.output.clear()
        self.requests += 1
        fields = await self.ask({"request_id": self.requests, **request})
        # Standard error has its own pipe, which the event loop may read two steps later.
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        assert isinstance(fields, dict)
        return fields


class CommandConnector:
    def __init__(self, settings: CommandAgent, runtime: Runtime) -> None:
        self._settings = settings
        self._runtime = runtime
        self._pool = Pool(self._start_program)

    async def start(self) -> None:
        self._pool.add(await self._start_program())

    async def open(self, conversation: Conversation) -> AgentSession:
        program = await self._pool.acquire()
        session = CommandSession(self._pool, program, conversation, self._runtime.timeout)
        return ObservedSession(session, conversation.traffic)

    async def close(self) -> None:
        await self._pool.close()

    async def _start_program(self) -> _Program:
        settings, runtime = self._settings, self._runtime
        output, tap = Output(runtime), runtime.new_tap()
        env = tap.environment({**runtime.env, **settings.env})
        process = await spawn_command(
            settings.command, "agent.command", runtime.folder, env, **PIPES
        )
        return _Program(process, output, tap)


class CommandSession:
    def __init__(
        self, pool: Pool[_Program], program: _Program, conversation: Conversation, timeout: float
    ) -> None:
        self._pool = pool
        self._program: _Program | None = program
        self._conversation = conversation
        program.report_to(conversation.printed, conversation.traffic)
        self._history = ChatHistory(conversation)
        self._timeout = timeout
        self._state: object = {}

    async def send(self, message: UserMessage) -> Reply:
        request = self._history.request(message)
        request["conversation"]["state"] = self._state
        try:
            fields = await self._answer(request, message.deadline)
        except Oversized:
            return self._history.oversized()
        self._state = fields.pop("state", self._state)
        assert self._program is not None
        if error := fields.pop("error", None):
            raise reported_fault(error, await self._program.with_last_output(None))
        return self._history.reply(fields)

    async def _answer(self, request: dict[str, Any], deadline: float) -> dict[str, Any]:
        program = self._program
        assert program is not None
        if program.requests and program.has_answer_waiting:
            await program.kill()
            raise NoReply("crash", "the program wrote more than one reply to one request")
        try:
            with program.explaining_timeout(deadline, self._timeout):
                return await program.answer(request)
        except ProcessEnded as ended:
            # A program may answer one request and exit. Then each request gets a process.
            if program.requests == 1 or program.exit_code != 0:
                detail = program.output.after(None)
                raise NoReply("crash", f"the program {ended}, with no reply", detail) from None
        await self.close()
        self._program = await self._pool.acquire()
        self._program.report_to(self._conversation.printed, self._conversation.traffic)
        return await self._answer(request, deadline)

    async def close(self) -> None:
        program, self._program = self._program, None
        if program is not None:
            program.report_to(None, None)
            self._pool.release(program)
