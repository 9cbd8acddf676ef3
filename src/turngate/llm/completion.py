"""What the wire formats of model providers have in common."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from turngate.llm.stops_and_calls import tool_invocation
from turngate.net.sse import ServerEvent
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.results.usage import TokenUsage
from turngate.text import as_text

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    name: str
    description: str | None
    parameters: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class RequestSetup:
    """What every request of one agent or judge carries beside the messages."""

    instructions: str | None = None
    tools: tuple[ToolDefinition, ...] = ()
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
    # The provider's id, under which the result goes back.
    id: str
    invocation: ToolInvocation

    def answered(self, result: Any = None, error: str | None = None) -> "ToolCall":
        outcome = {"result": result, "error": error}
        return ToolCall(self.id, self.invocation.model_copy(update=outcome))

    @property
    def result_text(self) -> str:
        if self.invocation.error is not None:
            return f"Error: {self.invocation.error}"
        return "OK" if self.invocation.result is None else as_text(self.invocation.result)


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


class InvalidResponse(Exception):
    """A successful status, with a body that is not a whole response."""


class WireFormat(Protocol):
    """One provider's requests and responses. A malformed one may raise any built-in error."""

    url: str
    headers: Mapping[str, str]

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        """The request's fields. Those that are None are not sent."""

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message: ...

    def tool_messages(self, calls: Sequence[ToolCall]) -> list[Message]: ...

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        """For messages that follow an edit: a signature covers all that came before it."""

    def is_last(self, event: ServerEvent) -> bool: ...

    def read(self, body: Any) -> Completion: ...

    def read_stream(self, events: Sequence[ServerEvent]) -> Completion: ...


def read_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Reads a call whose arguments are an object or JSON text, which a model can get wrong."""
    if not isinstance(name, str) or not name:
        raise InvalidResponse("a tool call has no name")
    if not isinstance(call_id, str) or not call_id:
        call_id = f"call_{os.urandom(6).hex()}"
    return ToolCall(call_id, tool_invocation(name, arguments))


def read_usage(usage: object, prompt_keys: Sequence[str], completion_key: str) -> TokenUsage | None:
    """Adds up the token counts. One that makes no sense must not cost the reply, and is 0."""
    if not usage or not isinstance(usage, dict):
        return None
    counts = {key: n for key, n in usage.items() if type(n) is int and 0 <= n < 2**53}
    prompt = sum(counts.get(key, 0) for key in prompt_keys)
    return TokenUsage.of(prompt, counts.get(completion_key, 0))
