"""Defines the interface between a run and an agent of any type."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from msgspec import Struct, field

from turngate.observe.traffic import Traffic
from turngate.processes.output import Printed
from turngate.results.transcript import Exchange, Reply, ToolInvocation

if TYPE_CHECKING:
    from turngate.mocks.conversation import ConversationMocks


class Conversation(Struct, frozen=True):
    """One trial of one case."""

    # The id is unique across runs.
    id: str
    case: str
    trial: int
    user_context: Any = None
    # What the user will say, so that `replay` can find its recording. No live agent is told.
    inputs: tuple[str, ...] = ()
    # The `user` text of each goal turn, by which `replay` sees that the case was masked.
    goals: tuple[str, ...] = ()
    # What was said before the first message that is sent. The agent takes it as its own past.
    history: tuple[Exchange, ...] = ()
    # Where the processes that serve it put what they print, for the loop to take after a turn.
    printed: Printed = field(default_factory=Printed)
    # Where they report their model requests, and get any recorded responses.
    traffic: Traffic = field(default_factory=Traffic)
    # This is None in a suite with no mocks.
    mocks: "ConversationMocks | None" = None

    @property
    def mock_url(self) -> str | None:
        return self.mocks.url if self.mocks else None


class File(Struct, frozen=True):
    """An attachment, with exactly one of an absolute path and an address."""

    type: Literal["text", "image", "pdf"]
    path: Path | None = None
    url: str | None = None


class UserMessage(Struct, frozen=True):
    text: str
    turn_index: int
    # The time, on the event loop's clock, at which the runner cancels `send`.
    deadline: float
    files: tuple[File, ...] = ()
    retrieval_context: tuple[str, ...] = ()
    # With `traces: true`, the W3C trace context of this exchange.
    traceparent: str | None = None
    # The session adds the calls that it knows of, so that they are not lost if no reply comes.
    calls_made: list[ToolInvocation] = field(default_factory=list)
    # The same for calls that were begun, and that may have been about to ask for approval.
    calls_begun: list[ToolInvocation] = field(default_factory=list)


class AgentSession(Protocol):
    """One conversation with an agent. It keeps the history."""

    async def send(self, message: UserMessage) -> Reply:
        """Sends a message. After `NoReply` or a cancellation, only `close` is called."""

    async def close(self) -> None:
        """Ends the conversation. It is always called, and never raises."""


class Agent(Protocol):
    async def start(self) -> None:
        """Checks all that can be checked before the first request. Raises `UsageError`."""

    async def open(self, conversation: Conversation) -> AgentSession:
        """Starts a conversation, or raises `NoReply`.

        No timeout covers it, so it must limit its own wait.
        """

    async def close(self) -> None:
        """Ends every process and connection within two seconds.

        It is called even if `start` failed.
        """


def conversation_fields(conversation: Conversation, turn_index: int) -> dict[str, Any]:
    """Returns the `conversation` fields that agents, hooks and simulators are all given."""
    return {
        "id": conversation.id,
        "case": conversation.case,
        "trial": conversation.trial,
        "turn_index": turn_index,
        "user_context": conversation.user_context,
    }
