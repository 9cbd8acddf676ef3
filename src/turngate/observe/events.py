"""Defines the events that each source reports about one reply, for `merge` to combine."""

from dataclasses import dataclass
from typing import Literal

from turngate.errors import NoReply
from turngate.results.transcript import StopReason, ToolInvocation
from turngate.results.usage import TokenUsage


@dataclass(frozen=True, slots=True)
class Call:
    """A tool was called."""

    invocation: ToolInvocation
    # Models and frameworks reuse ids and make them up, so an id alone identifies no call.
    id: object = None
    seen_in: Literal["reply", "hook", "trace", "traffic"] = "reply"


@dataclass(frozen=True, slots=True)
class UnconfirmedCall:
    """A model asked for a tool, and the source cannot tell whether the tool ran."""

    name: str


@dataclass(frozen=True, slots=True)
class Response:
    """A model answered. What the source does not know is left empty."""

    text: str = ""
    usage: TokenUsage | None = None
    agent: str | None = None
    stop_reason: StopReason | None = None
    has_calls: bool = False


@dataclass(frozen=True, slots=True)
class Outage:
    """A request to a model failed through no fault of the agent, and no retry made up for it."""

    fault: NoReply


@dataclass(frozen=True, slots=True)
class Gap:
    """The source may have missed calls."""

    # Why, and what to do about it.
    reason: str


@dataclass(frozen=True, slots=True)
class Complete:
    """The source followed the whole run, so a call that it does not show was not made."""


Event = Call | UnconfirmedCall | Response | Outage | Gap | Complete

LEFT_OVER_CALLS = Gap(
    "a task that an earlier conversation started made calls during this turn; "
    "await it in its own turn, or start it at import or in the setup hook"
)
