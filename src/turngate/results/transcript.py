"""What was said and called in a conversation, before any grading."""

import re
from collections.abc import Iterable, Sequence
from operator import not_
from typing import Any

from msgspec import Struct
from pydantic import Field

from turngate.errors import FaultKind
from turngate.language import ReplyKind as ReplyKind
from turngate.results.toolset import Toolset
from turngate.results.usage import TokenUsage
from turngate.suite.fields import Record
from turngate.suite.goal import PastMessage
from turngate.suite.models import StopReason as StopReason
from turngate.text import without_thinking

STOP_CAUSES: dict[StopReason, str] = {
    "refusal": "the model refused",
    "truncated": "the reply was cut off at the token limit",
    "content_filter": "the provider's content filter stopped the reply",
    "step_limit": "the agent was still calling tools at its step limit",
    "guardrail": "a guardrail stopped the agent",
}

# A status that servers really send, in the words of an `http` agent's fault or an HTTP library.
_STATUS = r"(4\d\d|50[0-7]|52\d)"
_STATED_STATUS = re.compile(
    rf"""\b(?:answered|HTTP(?:/[\d.]+)?|(?:status|error)[ _]?code|status|(?<=["'])code)"""
    rf"""[ :="']{{1,4}}{_STATUS}\b|\berror[ :'(]{{1,3}}{_STATUS}\b(?! (?-i:[a-z]))"""
    rf"|\b{_STATUS}\W+(?:internal )?(?:server|client) error",
    re.IGNORECASE,
)


class ToolInvocation(Record):
    # The tool's name.
    name: str
    # The call's arguments.
    args: dict[str, Any] = Field(default_factory=dict)
    # What the tool returned.
    result: Any = None
    # Why the call failed.
    error: str | None = None
    # The arguments as the model wrote them, kept only when they were not a JSON object.
    malformed_args: str | None = None
    # The agent or sub-agent that made the call, when known.
    agent: str | None = Field(default=None, exclude_if=not_)
    # A trace showed the call without its arguments, so `args` is empty but says nothing.
    args_unknown: bool = Field(default=False, exclude_if=not_)
    # The agent reported the call by its name alone, so it may have had arguments.
    args_omitted: bool = Field(default=False, exclude_if=not_)
    # The arguments that only a span shows, which are the tool's defaults and not the model's.
    default_args: tuple[str, ...] = Field(default=(), exclude_if=not_)
    # The call is a framework's own, such as a handoff. It counts only for a check that names it.
    inner: bool = Field(default=False, exclude_if=not_)
    # The call was made within another call, as by a sub-agent that runs as a tool.
    nested: bool = Field(default=False, exclude_if=not_)
    # Names in `expected_tools` that its name contains, but that meant another tool in the baseline.
    does_not_meet: tuple[str, ...] = Field(default=(), exclude_if=not_)


class Reply(Struct, frozen=True):
    """An agent's answer to one message. The runner makes it safe to store and applies limits."""

    text: str = ""
    tool_invocations: tuple[ToolInvocation, ...] = ()
    asks: bool | None = None
    usage: TokenUsage | None = None
    document: Any = None
    retrieval_context: tuple[str, ...] = ()
    stop_reason: StopReason | None = None
    # Each fails the turn, but the conversation goes on.
    errors: tuple[str, ...] = ()
    # What it said to the user before `text`, such as ahead of a tool call.
    interim_messages: tuple[str, ...] = ()
    # Which agent gave the reply, after any handoffs.
    agent: str | None = None
    # Why calls may be missing from `tool_invocations`, and what to do about it.
    calls_unknown: str | None = None
    # The same, where it no longer holds once hooks, a trace or model traffic show the whole run.
    calls_unreported: str | None = None
    # Whether the agent, or something that watched it, has given an account of its calls.
    calls_complete: bool = False
    # Whether the agent itself gave that account, which then settles what its model only asked for.
    calls_listed: bool = False
    # The calls that a model asked for, where nothing shows whether they ran.
    unconfirmed_calls: tuple[ToolInvocation, ...] = ()
    # Those that a framework is known not to have run, such as a structured answer.
    calls_not_run: tuple[ToolInvocation, ...] = ()
    # The agent was seen to offer its model tools.
    observed: bool = False
    # Those tools, or None where they are not known.
    toolset: Toolset | None = None
    # The tools that a framework's hooks saw run, which the agent therefore has.
    tools_run: frozenset[str] = frozenset()
    # The tools with a call that the agent's framework found invalid, or that was not approved.
    tools_refused: frozenset[str] = frozenset()
    # The agent was seen to make no model request at all.
    silent: bool = False
    # No request offered a tool to call, and neither the agent nor hooks gave an account of calls.
    toolless: bool = False
    # The id of each of `tool_invocations`, where known. Other sources' calls are paired by them.
    call_ids: tuple[object, ...] = ()
    # Seconds spent after the reply came, such as waiting for spans. They are not latency.
    waited: float = 0.0


class Exchange(Record):
    """One message and its reply. Only an action turn or a goal turn has more than one."""

    # What the user said.
    input: str
    # The reply's final message.
    response: str
    # What the agent said to the user before `response`, such as ahead of a tool call.
    interim_messages: tuple[str, ...] = ()
    # The calls that were made for this reply.
    tool_invocations: tuple[ToolInvocation, ...] = ()
    # Whether the reply asks the user something.
    reply_kind: ReplyKind | None = None
    # A judge set `reply_kind`, so grading keeps it instead of applying the rules.
    judged: bool = False
    # The agent's own word on whether it asks.
    asks: bool | None = None
    # The document that the agent drafted.
    document: Any = None
    # Passages that the agent reported having retrieved.
    retrieval_context: tuple[str, ...] = ()
    # Why the agent stopped early.
    stop_reason: StopReason | None = None
    # What is wrong with the reply itself. Each fails the turn.
    errors: tuple[str, ...] = ()
    # Which agent gave the reply, after any handoffs.
    agent: str | None = Field(default=None, exclude_if=not_)
    # Why calls may be missing from `tool_invocations`, and what to do about it.
    calls_unknown: str | None = Field(default=None, exclude_if=not_)
    # The calls that a model asked for, where nothing shows whether they ran.
    unconfirmed_calls: tuple[ToolInvocation, ...] = Field(default=(), exclude_if=not_)

    @property
    def messages(self) -> tuple[str, ...]:
        """Each message as the user sees it, in order. Empty ones are left out."""
        shown = map(without_thinking, (*self.interim_messages, self.response))
        return tuple(message for message in shown if message.strip())

    @property
    def final_message(self) -> str:
        return "".join(self.messages[-1:])

    @property
    def whole_text(self) -> str:
        return "\n\n".join(self.messages)

    @property
    def defects(self) -> tuple[str, ...]:
        """Why this is not a whole reply. Each fails the turn, whatever its checks say."""
        if self.errors:
            return self.errors
        if self.stop_reason in ("truncated", "content_filter", "step_limit", "guardrail"):
            return (STOP_CAUSES[self.stop_reason],)
        if self.tool_invocations or self.messages or self.asks or self.document is not None:
            return ()
        return ("the reply is empty" + (": the model refused" if self.stop_reason else ""),)

    @property
    def is_asking(self) -> bool:
        return self.reply_kind in ("question", "confirmation")


class Fault(Record):
    """Why a turn has no reply. Only a `crash` is the agent's own failure."""

    # A `crash` fails the turn, and the others leave it errored. `stale` means that a regrade found
    # no reply.
    kind: FaultKind
    # What happened.
    message: str
    # The traceback of your own code, or the line that was running at a timeout, and the last 4 KiB
    # that the agent printed.
    detail: str | None = None
    # Trying again is pointless, as with a rejected key, or the request's own retries are used up.
    lasting: bool = False
    # The status of the HTTP response that caused it, where that is known.
    status: int | None = Field(default=None, exclude_if=not_)

    @property
    def is_server_error(self) -> bool:
        """Without a status, as in older results, the first one that the message states counts."""
        if self.status is not None:
            return self.status >= 500
        stated = _STATED_STATUS.search(self.message)
        return stated is not None and stated[stated.lastindex or 0].startswith("5")


class TurnTranscript(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One turn as it happened. A skipped turn carries the fault that ended the conversation."""

    input: str
    exchanges: tuple[Exchange, ...] = ()
    fault: Fault | None = None
    skipped: bool = False
    execution_time_ms: float = 0.0
    token_usage: TokenUsage | None = None
    # The models that the agent used, where they are known.
    models: tuple[str, ...] = ()
    # What playing the user took, which is no cost of the agent's.
    simulator_usage: TokenUsage | None = None
    # What the agent printed meanwhile. Grading keeps it only on a turn that did not pass.
    printed: str | None = None
    # The user of a goal turn had more to say when its `max_exchanges` was reached.
    unfinished: bool = False
    # What the `state` hook returned, after a turn that has an `expected_state`.
    state: Any = None
    # Why the `state` or `teardown` hook failed after this turn.
    hook_error: str | None = None
    # A model response came from the base's recording, so the turn says nothing of a pass rate.
    reused: bool = False
    # The agent was seen to offer its model tools, so its model requests show its calls.
    observed: bool = False
    # The tools that its models were offered. None if they are not known, or the same as when the
    # conversation last had them.
    toolset: Toolset | None = None
    # No model request was seen, and nothing else gave an account of the calls. It is not stored.
    silent: bool = False
    # The same, but there may have been requests that offered no tool to call.
    toolless: bool = False

    @property
    def response(self) -> str | None:
        return self.exchanges[-1].response if self.exchanges else None

    @property
    def tool_invocations(self) -> tuple[ToolInvocation, ...]:
        return tuple(call for exchange in self.exchanges for call in exchange.tool_invocations)

    @property
    def tool_calls(self) -> tuple[str, ...]:
        return tuple(call.name for exchange in self.exchanges for call in exchange.tool_invocations)

    @property
    def has_reply(self) -> bool:
        return self.fault is None and bool(self.exchanges)


# One entry for each turn of the case, skipped ones too.
Transcript = Sequence[TurnTranscript]


def graded_parts(transcript: Iterable[TurnTranscript]) -> list[object]:
    """All that checks read. A mask anywhere else, as in a log line, changes no grade."""
    return [(said.exchanges, said.state) for said in transcript]


def offered_tools(turns: Iterable[TurnTranscript]) -> set[str]:
    """Returns the names of the tools that a model was offered in any of the turns."""
    return {tool for said in turns if said.toolset for tool in said.toolset.tools}


def past_exchanges(history: Iterable[PastMessage]) -> tuple[Exchange, ...]:
    """A case's `history`. Where one side speaks first or twice, the other's text is empty."""
    exchanges: list[Exchange] = []
    for message in history:
        if message.role == "user":
            exchanges.append(Exchange(input=message.content, response=""))
            continue
        asked = exchanges.pop().input if exchanges and not exchanges[-1].response else ""
        calls = tuple(ToolInvocation(**dict(call)) for call in message.tool_calls)
        exchanges.append(Exchange(input=asked, response=message.content, tool_invocations=calls))
    return tuple(exchanges)
