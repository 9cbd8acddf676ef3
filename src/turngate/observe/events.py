"""Defines the events that each source reports about one reply, for `merge` to combine."""

from typing import Literal

from msgspec import Struct

from turngate.errors import NoReply
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.results.usage import TokenUsage

Source = Literal["reply", "hook", "trace", "traffic"]


class Call(Struct, frozen=True):
    """A tool was called, or a model asked for it."""

    invocation: ToolInvocation
    # Models and frameworks reuse ids and make them up, so an id alone identifies no call.
    id: object = None
    seen_in: Source = "reply"
    # None if a model asked for it, and the source cannot tell what came of that. False if the
    # source knows that it did not run, as when a framework took it for a structured answer.
    ran: bool | None = True


class Response(Struct, frozen=True):
    """A model answered. What the source does not know is left empty."""

    text: str = ""
    usage: TokenUsage | None = None
    agent: str | None = None
    stop_reason: StopReason | None = None
    has_calls: bool = False


class Outage(Struct, frozen=True):
    """A request to a model failed through no fault of the agent, and no retry made up for it."""

    fault: NoReply


class Gap(Struct, frozen=True):
    """The source may have missed calls."""

    # Why, and what to do about it.
    reason: str


class Complete(Struct, frozen=True):
    """The source followed the whole run, so a call that it does not show was not made."""

    # Hooks and traffic each miss what the agent does beside them, so only a trace can settle a
    # call that another source left unconfirmed.
    seen_in: Source = "trace"


Event = Call | Response | Outage | Gap | Complete

LEFT_OVER_CALLS = Gap(
    "a task that an earlier conversation started made calls during this turn; "
    "await it in its own turn, or start it at import or in the setup hook"
)
