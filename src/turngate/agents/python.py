"""The `python` agent: a function of the user's, with one worker for each conversation in flight."""

from turngate.agents.dialogue import Dialogue
from turngate.agents.protocol import Agent, AgentSession, Conversation, UserMessage
from turngate.agents.replies import reported_fault
from turngate.processes.channel import Oversized
from turngate.processes.runtime import Runtime
from turngate.processes.workers import Worker, Workers
from turngate.results.transcript import Reply
from turngate.suite.agent_settings import PythonAgent


def connect(settings: PythonAgent, runtime: Runtime) -> Agent:
    return _Agent(settings.callable, Workers(runtime, env=settings.env), runtime.timeout)


class _Agent:
    def __init__(self, reference: str, workers: Workers, timeout: float) -> None:
        self._reference = reference
        self._workers = workers
        self._timeout = timeout

    async def start(self) -> None:
        await self._workers.check("agent", self._reference)

    async def open(self, conversation: Conversation) -> AgentSession:
        await self._workers.load("agent", self._reference)
        worker = await self._workers.acquire()
        return _Session(self._workers, worker, Dialogue(conversation), self._timeout)

    async def close(self) -> None:
        await self._workers.close()


class _Session:
    def __init__(
        self, workers: Workers, worker: Worker, dialogue: Dialogue, timeout: float
    ) -> None:
        self._workers = workers
        self._worker: Worker | None = worker
        self._dialogue = dialogue
        self._timeout = timeout

    async def send(self, message: UserMessage) -> Reply:
        assert self._worker is not None
        try:
            with self._worker.explaining_timeout(message.deadline, self._timeout):
                value = await self._worker.run("reply", **self._dialogue.request(message))
        except Oversized:
            return self._dialogue.oversized()
        if isinstance(value, dict) and value.get("error") and not value.get("text"):
            raise reported_fault(value["error"], await self._worker.last_words(None))
        return self._dialogue.reply(value)

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is not None:
            self._workers.release(worker)
