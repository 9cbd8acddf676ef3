"""Plays the user with the suite's model, or with its Python function."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from turngate.agents.protocol import Conversation
from turngate.agents.user_code import PythonSimulator
from turngate.checks.tools.calls import is_held
from turngate.errors import NoReply
from turngate.processes.runtime import Runtime
from turngate.results.transcript import Exchange
from turngate.results.usage import TokenUsage
from turngate.secrets.redaction import Redactor
from turngate.settings.resolved import RunSettings
from turngate.suite.agent_settings import ModelSettings
from turngate.suite.models import Suite
from turngate.suite.simulator import SimulatorFunction
from turngate.text import json_text, shorten

# Of each reply, what a model is shown. A runaway reply must not overflow its context.
_SHOWN_CHARACTERS = 20_000


class PlayedUser(Protocol):
    """The user of one turn of one trial."""

    @property
    def usages(self) -> Sequence[TokenUsage | None]: ...

    async def reply(self, earlier: Sequence[Exchange], own: Sequence[Exchange]) -> str | None:
        """Returns what follows the turn's `own` exchanges, or None if done. Raises `NoReply`."""


class Simulator(Protocol):
    async def start(self) -> None:
        """Raises `UsageError`."""

    def user(self, conversation: Conversation, turn_index: int, goal: str) -> PlayedUser: ...

    def release(self, conversation: Conversation) -> None: ...

    async def close(self) -> None: ...


def connect_simulator(suite: Suite, settings: RunSettings, runtime: Runtime) -> Simulator | None:
    """Raises `UsageError` for settings that cannot be used. Nothing is sent yet."""
    player = suite.simulator or suite.judge
    if isinstance(player, SimulatorFunction):
        return _FunctionSimulator(player, runtime)
    return _ModelSimulator(player, suite, settings, runtime) if player else None


def _shown(exchange: Exchange) -> str:
    """Returns what a user sees of a reply: its words, or else the calls that await approval."""
    held = (f"{c.name} with {json_text(c.args)}" for c in exchange.tool_invocations if is_held(c))
    return exchange.whole_text or " ".join(f"May I call {call}?" for call in held)


class _FunctionSimulator:
    def __init__(self, settings: SimulatorFunction, runtime: Runtime) -> None:

        self._function = PythonSimulator(settings.callable, runtime)
        self.start, self.close = self._function.start, self._function.close
        self.release = self._function.release

    def user(self, conversation: Conversation, turn_index: int, goal: str) -> PlayedUser:
        return _FunctionUser(self._function, conversation, turn_index, goal)


class _FunctionUser(Struct, frozen=True):
    function: PythonSimulator
    conversation: Conversation
    turn_index: int
    goal: str
    usages: Sequence[TokenUsage | None] = ()

    async def reply(self, earlier: Sequence[Exchange], own: Sequence[Exchange]) -> str | None:
        messages = [
            {"role": role, "content": text}
            for exchange in (*earlier, *own)
            for role, text in (("user", exchange.input), ("assistant", _shown(exchange)))
            # A reply with no words is still a reply, so that the last message is never their own.
            if text or (own and exchange is own[-1])
        ]
        text = await self.function.reply(messages, self.conversation, self.turn_index, self.goal)
        if text is not None and not text.strip():
            cause = "the simulator returned a blank message; return None when the user is done"
            raise NoReply("outage", cause, lasting=True)
        return text


class _ModelSimulator:
    def __init__(
        self, model: ModelSettings, suite: Suite, settings: RunSettings, runtime: Runtime
    ) -> None:
        from turngate.llm.judge.asking import AskedModel

        role = "simulator" if suite.simulator else "judge"
        self._resolved = settings.model(suite, model, role)
        self._model = AskedModel(self._resolved.settings, runtime, role)
        self._redactor = settings.redactor
        self.close = self._model.client.close

    async def start(self) -> None:
        pass

    def user(self, conversation: Conversation, turn_index: int, goal: str) -> PlayedUser:
        from turngate.llm.judge.model_user import ModelUser

        if self._resolved.unavailable:
            cause = f"the simulator cannot play the user: {self._resolved.unavailable}"
            raise NoReply("outage", cause, lasting=True)
        return _RedactingUser(ModelUser(self._model, goal, conversation.case), self._redactor)

    def release(self, conversation: Conversation) -> None:
        pass


class _RedactingUser(Struct, frozen=True):
    """A user that is never shown a secret. It is often at another provider than the agent."""

    user: PlayedUser
    redactor: Redactor

    @property
    def usages(self) -> Sequence[TokenUsage | None]:
        return self.user.usages

    async def reply(self, earlier: Sequence[Exchange], own: Sequence[Exchange]) -> str | None:
        return await self.user.reply(list(map(self._seen, earlier)), list(map(self._seen, own)))

    def _seen(self, exchange: Exchange) -> Exchange:
        said = self.redactor.text(shorten(_shown(exchange), _SHOWN_CHARACTERS))
        return Exchange(input=self.redactor.text(exchange.input), response=said, asks=exchange.asks)
