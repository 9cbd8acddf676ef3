"""What the wire formats of model providers have in common."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from turngate.net.client import parse_json
from turngate.net.sse import Event
from turngate.results.transcript import StopReason, TokenUsage

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolOffer:
    name: str
    description: str | None
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Setup:
    """What every request of one agent or judge carries beside the messages."""

    instructions: str | None = None
    tools: tuple[ToolOffer, ...] = ()
    response_schema: Mapping[str, Any] | None = None
    stream: bool = False


@dataclass(frozen=True, slots=True)
class Media:
    type: Literal["image", "pdf"]
    name: str
    media_type: str
    base64: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    args: dict[str, Any]
    malformed_args: str | None = None


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    text: str
    failed: bool


@dataclass(frozen=True, slots=True)
class Completion:
    """One model response."""

    text: str
    # The response as the history must hold it; none where the provider would reject it.
    messages: tuple[Message, ...]
    calls: tuple[ToolCall, ...] = ()
    usage: TokenUsage | None = None
    stop_reason: StopReason | None = None
    # What it said ahead of calls that `text` follows, as when the provider runs a tool itself.
    interim_texts: tuple[str, ...] = ()
    # The provider wants the response sent back, to go on with it.
    paused: bool = False
    # Why there is nothing in it, when that is the response's own fault.
    error: str | None = None


class Unreadable(Exception):
    """A successful status, with a body that is not a whole response."""


class ErrorInBody(Exception):
    """A successful status, followed by the provider's error object."""

    def __init__(self, body: Any) -> None:
        self.body = body


class WireFormat(Protocol):
    """One provider's requests and responses. A malformed one may raise any built-in error."""

    url: str
    headers: Mapping[str, str]

    def fields(self, setup: Setup) -> dict[str, Any]:
        """The request's body, without `messages`."""

    def opening_messages(self, setup: Setup) -> list[Message]: ...

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message: ...

    def tool_messages(self, results: Sequence[ToolResult]) -> list[Message]: ...

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        """For messages that follow an edit: a signature covers all that came before it."""

    def is_last(self, event: Event) -> bool: ...

    def read(self, body: Any) -> Completion: ...

    def read_stream(self, events: Sequence[Event]) -> Completion: ...


def read_call(call_id: object, name: object, written: str) -> ToolCall:
    """A call whose arguments are JSON text, which a model can get wrong."""
    if not isinstance(name, str) or not name:
        raise Unreadable("a tool call has no name")
    if not isinstance(call_id, str) or not call_id:
        call_id = f"call_{os.urandom(6).hex()}"
    try:
        args = parse_json(written) if written.strip() else {}
    except ValueError:
        args = None
    if isinstance(args, dict):
        return ToolCall(call_id, name, args)
    return ToolCall(call_id, name, {}, malformed_args=written)


def token_count(usage: Mapping[str, Any], name: str) -> int:
    count = usage.get(name)
    return count if type(count) is int and 0 <= count < 2**53 else 0
