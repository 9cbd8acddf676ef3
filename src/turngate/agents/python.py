"""The `python` agent: a function of the user's, with one worker for each conversation in flight."""

from turngate.agents.channel import Oversized
from turngate.agents.replies import Dialogue
from turngate.agents.workers import Worker, Workers
from turngate.model.agents import PythonAgent
from turngate.model.errors import NoReply
from turngate.model.protocols import Agent, AgentSession, Conversation, Runtime, UserMessage
from turngate.model.transcript import Reply


def connect(settings: PythonAgent, runtime: Runtime) -> Agent:
    return _Agent(settings.callable, Workers(runtime, env=settings.env))


class _Agent:
    def __init__(self, reference: str, workers: Workers) -> None:
        self._reference = reference
        self._workers = workers
        self._outage: NoReply | None = None

    async def start(self) -> None:
        try:
            await self._workers.load("agent", self._reference)
        except NoReply as outage:
            # A client made at import with no key, say. That is not the user's mistake.
            self._outage = outage

    async def open(self, conversation: Conversation) -> AgentSession:
        if self._outage is not None:
            raise NoReply(self._outage.kind, self._outage.message, self._outage.detail)
        return _Session(self._workers, await self._workers.acquire(), Dialogue(conversation))

    async def close(self) -> None:
        await self._workers.close()


class _Session:
    def __init__(self, workers: Workers, worker: Worker, dialogue: Dialogue) -> None:
        self._workers = workers
        self._worker: Worker | None = worker
        self._dialogue = dialogue

    async def send(self, message: UserMessage) -> Reply:
        assert self._worker is not None
        try:
            value = await self._worker.run("reply", **self._dialogue.request(message))
        except Oversized:
            return self._dialogue.oversized()
        return self._dialogue.reply(value)

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker is not None:
            self._workers.release(worker)
