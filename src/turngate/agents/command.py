"""The `command` agent: a program in any language that speaks JSON lines."""

import json
import os
import shlex
from asyncio.subprocess import Process
from typing import Any

from turngate.agents.dialogue import Dialogue
from turngate.agents.protocol import Agent, AgentSession, Conversation, UserMessage
from turngate.agents.replies import reported_fault
from turngate.errors import NoReply, UsageError
from turngate.processes.channel import Channel, Ended, Oversized
from turngate.processes.output import Output, log_file
from turngate.processes.pool import Pool
from turngate.processes.runtime import Runtime
from turngate.results.transcript import Reply
from turngate.suite.agent_settings import CommandAgent
from turngate.text import as_text

_REPLY_MARKS = frozenset({"text", "tool_calls", "messages", "role", "choices", "error"})
# Keys of structured logs, and of a request that the program has printed back.
_LOG_MARKS = frozenset({"level", "severity", "conversation"})
_SHELL_OPERATORS = frozenset({"&&", "||", "|", ";", "&", "<", ">", ">>", "2>", "2>&1"})


def connect(settings: CommandAgent, runtime: Runtime) -> Agent:
    return _Agent(settings, runtime)


def decode_reply(line: bytes, whole: bool, request_id: int) -> object | None:
    """Programs print all sorts to standard output, so a line must look like a reply to be one."""
    line = line.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not line.startswith(b"{"):
        return None
    if not whole:
        return Oversized()
    try:
        fields = json.loads(line.decode("utf-8", "replace"))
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
        return Ended(f"answered request {as_text(answered)[:40]} during request {request_id}")
    answer: object = fields
    return answer


class _Program(Channel):
    def __init__(self, process: Process, output: Output) -> None:
        super().__init__(process, output)
        self.requests = 0

    def decode(self, line: bytes, whole: bool) -> object | None:
        return decode_reply(line, whole, self.requests)

    @property
    def is_ready(self) -> bool:
        # One that exits at once must still get a request, so that its last words are reported.
        return self.requests == 0 or super().is_ready

    async def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if self.requests:
            self.output.clear()
        self.requests += 1
        fields = await self.ask({"request_id": self.requests, **request})
        assert isinstance(fields, dict)
        return fields


class _Agent:
    def __init__(self, settings: CommandAgent, runtime: Runtime) -> None:
        self._settings = settings
        self._runtime = runtime
        self._pool = Pool(self._start_program)

    async def start(self) -> None:
        self._pool.add(await self._start_program())

    async def open(self, conversation: Conversation) -> AgentSession:
        program = await self._pool.acquire()
        return _Session(self._pool, program, Dialogue(conversation), self._runtime.timeout)

    async def close(self) -> None:
        await self._pool.close()

    async def _start_program(self) -> _Program:
        argv, folder = command_words(self._settings.command, "agent.command"), self._runtime.folder
        output = Output(log_file(self._runtime))
        try:
            process = await Channel.spawn(argv, folder, {**self._runtime.env, **self._settings.env})
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UsageError(
                f'agent.command: cannot run "{argv[0]}" in {folder}: {cause}'
            ) from None
        return _Program(process, output)


def command_words(command: str | tuple[str, ...], place: str) -> list[str]:
    """Raises `UsageError`. There is no shell, in which an expanded `${VAR}` could be code."""
    if isinstance(command, str):
        try:
            # On Windows a backslash separates folders, and escapes nothing.
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise UsageError(f"{place}: {str(error).lower()}") from None
        if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
            raise UsageError(
                f'{place}: "{operator}" needs a shell, and the command runs without one; '
                'write [sh, -c, "..."]'
            )
    else:
        words = list(command)
    if not words:
        raise UsageError(f"{place}: the command is empty")
    return words


class _Session:
    def __init__(
        self, pool: Pool[_Program], program: _Program, dialogue: Dialogue, timeout: float
    ) -> None:
        self._pool = pool
        self._program: _Program | None = program
        self._dialogue = dialogue
        self._timeout = timeout
        self._state: object = {}

    async def send(self, message: UserMessage) -> Reply:
        request = self._dialogue.request(message)
        request["conversation"]["state"] = self._state
        try:
            fields = await self._answer(request, message.deadline)
        except Oversized:
            return self._dialogue.oversized()
        self._state = fields.pop("state", self._state)
        assert self._program is not None
        if error := fields.pop("error", None):
            raise reported_fault(error, await self._program.last_words(None))
        return self._dialogue.reply(fields)

    async def _answer(self, request: dict[str, Any], deadline: float) -> dict[str, Any]:
        program = self._program
        assert program is not None
        if program.requests and program.has_answer_waiting:
            await program.kill()
            raise NoReply("crash", "the program wrote more than one reply to one request")
        try:
            with program.explaining_timeout(deadline, self._timeout):
                return await program.answer(request)
        except Ended as ended:
            # A program may answer one request and exit. Then each request gets a process.
            if program.requests == 1 or program.exit_code != 0:
                detail = program.output.after(None)
                raise NoReply("crash", f"the program {ended}, with no reply", detail) from None
        await self.close()
        self._program = await self._pool.acquire()
        return await self._answer(request, deadline)

    async def close(self) -> None:
        program, self._program = self._program, None
        if program is not None:
            self._pool.release(program)
