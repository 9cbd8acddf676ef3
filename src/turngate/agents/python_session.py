"""Calls a `python` agent's function, with one worker for each conversation in flight."""

from turngate.agents.history import ChatHistory
from turngate.agents.protocol import AgentSession, Conversation, UserMessage
from turngate.agents.python import PythonAgent
from turngate.agents.replies import reported_fault
from turngate.processes.runtime import Runtime
from turngate.processes.worker.wire import Oversized
from turngate.processes.workers import Worker, WorkerPool
from turngate.results.transcript import Reply


class PythonConnector:
    def __init__(self, settings: PythonAgent, runtime: Runtime) -> None:
        self._reference = settings.callable
        self._workers = WorkerPool(runtime, env=settings.env)
        self._timeout = runtime.timeout

    async def start(self) -> None:
        await self._workers.check("agent", self._reference)

    async def open(self, conversation: Conversation) -> AgentSession:
        await self._workers.load("agent", self._reference)
        worker = await self._workers.acquire()
        return PythonSession(self._workers, worker, ChatHistory(conversation), self._timeout)

    async def close(self) -> None:
        await self._workers.close()


class PythonSession:
    def __init__(
        self, workers: WorkerPool, worker: Worker, history: ChatHistory, timeout: float
    ) -> None:
        self._workers = workers
        self._worker = worker
        self._history = history
        self._timeout = timeout

    async def send(self, message: UserMessage) -> Reply:
        try:
            with self._worker.explaining_timeout(message.deadline, self._timeout):
                value = await self._worker.run("reply", **self._history.request(message))
        except Oversized:
            return self._history.oversized()
        if isinstance(value, dict) and value.get("error") and not value.get("text"):
            raise reported_fault(value["error"], await self._worker.with_last_output(None))
        return self._history.reply(value)

    async def close(self) -> None:
        self._workers.release(self._worker)
