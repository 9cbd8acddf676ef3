"""Defines the types that all providers' wire formats share."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from turngate.llm.parsing.request import Api
from turngate.llm.stops_and_calls import tool_invocation
from turngate.net.sse import ServerEvent
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.results.usage import TokenUsage, reported_usage
from turngate.text import as_text
from turngate.values import replace

Message = dict[str, Any]


class ToolDefinition(Struct, frozen=True):
    name: str
    description: str | None
    parameters: Mapping[str, Any]

    def fields(self, schema_key: str = "parameters") -> dict[str, Any]:
        described = {"description": self.description} if self.description else {}
        return {"name": self.name, schema_key: self.parameters, **described}


class RequestSetup(Struct, frozen=True):
    """Holds what every request of one agent or judge carries beside the messages."""

    instructions: str | None = None
    tools: tuple[ToolDefinition, ...] = ()
    response_schema: Mapping[str, Any] | None = None
    stream: bool = False


class Media(Struct, frozen=True):
    type: Literal["image", "pdf"]
    name: str
    media_type: str
    base64: str

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class ToolCall(Struct, frozen=True):
    # The provider's id, under which the result goes back.
    id: str
    invocation: ToolInvocation
    # What the model reads of the result, where the tool wrote that apart.
    shown: str | None = None

    def answered(self, result: Any = None, error: str | None = None) -> "ToolCall":
        outcome = {"result": result, "error": error}
        return ToolCall(self.id, self.invocation.model_copy(update=outcome))

    def as_function(self) -> dict[str, str]:
        return {"name": self.invocation.name, "arguments": json.dumps(self.invocation.args)}

    @property
    def result_text(self) -> str:
        if self.invocation.error is not None:
            return f"Error: {self.invocation.error}"
        if self.shown:
            return self.shown
        return "OK" if self.invocation.result is None else as_text(self.invocation.result)


class Completion(Struct, frozen=True):
    """Holds one response of a model."""

    text: str
    # The history repeats the response as these. There are none if the provider would reject it.
    messages: tuple[Message, ...]
    calls: tuple[ToolCall, ...] = ()
    usage: TokenUsage | None = None
    stop_reason: StopReason | None = None
    # The model said these before `text`, as it may before a tool that the provider runs.
    interim_texts: tuple[str, ...] = ()
    # The provider wants the response sent back, to go on with it.
    paused: bool = False
    # Says why the response is unusable, when that is the model's fault. It fails the turn.
    error: str | None = None
    # Says that it ended for a reason that we do not know, so that it may not be whole.
    unknown_finish: str | None = None
    # The calls that the provider ran itself, with their results.
    provider_calls: tuple[ToolCall, ...] = ()
    # The forms in it that could not be read, and may hold a call.
    unread: tuple[str, ...] = ()
    # The ids of the response, its items and its calls.
    ids: tuple[str, ...] = ()

    def with_unread(self, forms: Sequence[str]) -> "Completion":
        return replace(self, unread=tuple(dict.fromkeys((*self.unread, *forms)))) if forms else self


class InvalidResponse(Exception):
    """The status was a success, but the body is not a whole response."""

    def __init__(self, cause: str, *, garbled: bool = False) -> None:
        super().__init__(cause)
        # No client could read it. Otherwise it may only be in a form that we do not know.
        self.garbled = garbled

    def describe(self, address: str) -> str:
        return f"{address} sent a response that cannot be read: {self}"


class StreamCut(InvalidResponse):
    def __init__(self) -> None:
        super().__init__("the stream ended before the response did", garbled=True)


class WireFormat(Protocol):
    """Writes one provider's requests. `parsing` reads the responses."""

    api: Api
    url: str
    headers: Mapping[str, str]
    # The request's field that holds the messages.
    messages_key: str

    def body(self, setup: RequestSetup, messages: Sequence[Message]) -> dict[str, Any]:
        """Builds the request's fields. Those that are None are not sent."""

    def user_message(self, text: str, media: Sequence[Media] = ()) -> Message: ...

    def assistant_messages(self, text: str, calls: Sequence[ToolCall] = ()) -> list[Message]:
        """Writes an earlier response of the model, which has a text, calls or both."""

    def tool_messages(self, calls: Sequence[ToolCall]) -> list[Message]: ...

    def without_signed_thinking(self, messages: Sequence[Message]) -> list[Message]:
        """Drops signed thinking, which is no longer valid once an earlier message is edited."""

    def is_last(self, event: ServerEvent) -> bool: ...


def read_call(call_id: object, name: object, arguments: object) -> ToolCall:
    """Reads a call whose arguments are an object or JSON text, which a model can get wrong."""
    if not isinstance(name, str) or not name:
        raise InvalidResponse("a tool call has no name")
    if not isinstance(call_id, str) or not call_id:
        call_id = new_call_id()
    return ToolCall(call_id, tool_invocation(name, arguments))


def ids_in(*objects: Mapping[str, Any]) -> tuple[str, ...]:
    ids = (each.get(key) for each in objects for key in ("id", "call_id"))
    return tuple(each for each in ids if each and isinstance(each, str))


def new_call_id() -> str:
    return f"call_{os.urandom(6).hex()}"


def read_usage(response: Mapping[str, Any], asked_model: str, url: str) -> TokenUsage | None:
    usage = response.get("usage")
    if not isinstance(usage, dict):
        return None
    names = {"asked_model": asked_model, "service_tier": response.get("service_tier")}
    try:
        return reported_usage(usage, response.get("model"), url, **names)
    except ValueError:
        # A count that makes no sense must not cost the reply. The others stand, with no price.
        return reported_usage({k: n for k, n in usage.items() if type(n) is int and 0 <= n < 2**53})
