"""What one response said and called, in whichever protocol it came."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from turngate.agents.http.faults import service_fault
from turngate.errors import NoReply
from turngate.llm.stops_and_calls import ProviderFailed, read_finish
from turngate.net.client import parse_json
from turngate.net.sse import ServerEvent
from turngate.observe.calls import read_call
from turngate.observe.parts import is_about_calls
from turngate.observe.signs import failure_of_run, sign_of_call
from turngate.processes.worker.wire import UNFINISHED, WAITING
from turngate.results.transcript import Reply, StopReason, ToolInvocation
from turngate.results.usage import TokenUsage
from turngate.text import as_text, excerpt, first_few, json_text, listed, quote

Event = dict[str, Any]

DONE = "[DONE]"


class StreamedCall(Struct, eq=False):
    """One call, as the events with its id build it up."""

    id: str
    name: str
    # A value, or the JSON text that has arrived so far.
    arguments: Any = ""
    result: Any = None
    error: str | None = None
    # The stream says how it ended. Otherwise nothing shows whether it ran.
    is_settled: bool = False
    agent: str | None = None
    # The stream says that its arguments were invalid, or that it was not approved.
    is_refused: bool = False

    def __post_init__(self) -> None:
        if not (self.name and isinstance(self.name, str) and isinstance(self.id, str)):
            raise TypeError("a call's id and name must be text")

    def settle(self, result: Any = None, error: str | None = None) -> None:
        self.result, self.error, self.is_settled = result, error, True

    @property
    def fields(self) -> dict[str, Any]:
        """The call as a Python agent would report it."""
        outcome = {"result": self.result, "error": self.error, "agent": self.agent}
        return {"id": self.id, "name": self.name, "args": self.arguments, **outcome}

    @property
    def invocation(self) -> ToolInvocation:
        return read_call(self.fields)


class StreamedTurn(Struct):
    # Each thing that the agent said. The last is its reply.
    texts: list[str] = field(default_factory=list)
    calls: list[StreamedCall] = field(default_factory=list)
    # The calls of an earlier turn that the user has now turned down, and that did not run.
    declined: list[StreamedCall] = field(default_factory=list)
    # The protocol's own end was seen.
    has_ended: bool = False
    # An event said that the run failed or was stopped.
    fault: NoReply | None = None
    finish_reason: object = None
    stop_reason: StopReason | None = None
    usage: TokenUsage | None = None
    agent: str | None = None
    # The run is paused until the user answers.
    is_paused: bool = False
    # What is not in the protocol, and may be a call.
    unread: list[str] = field(default_factory=list)
    # The application's own events that speak of a call.
    own_call_events: list[str] = field(default_factory=list)

    def fail(self, error: object) -> None:
        self.fault = self.fault or service_fault(error)

    def abort(self, reason: object = None) -> None:
        why = f": {excerpt(as_text(reason))}" if reason else ""
        self.fault = self.fault or NoReply("outage", f"the service aborted the reply{why}")

    def decline(self, call: StreamedCall) -> None:
        self.calls.remove(call)
        self.declined.append(call)

    def add_unknown(self, event: Event) -> None:
        """Notes an event that the protocol does not have. Only a bare name cannot hold a call."""
        kind = as_text(event.get("type", ""))
        if failure := failure_of_run({"event": "message", "data": event}):
            self.fail(failure)
        elif is_about_calls(kind) or event.keys() - {"type", "timestamp"}:
            shown = f"of type {quote(kind, 60)}" if kind else excerpt(json_text(event), 60)
            self.unread.append(f"an event {shown}")

    def add_own(self, name: str, value: object) -> None:
        """Notes an event that the application defines, such as a tool's progress."""
        is_of_a_known_call = any(json_text(call.id) in json_text(value) for call in self.calls)
        if sign_of_call(value) or (is_about_calls(name) and not is_of_a_known_call):
            self.own_call_events.append(quote(name, 60))

    def add_stray(self, call_id: object) -> None:
        self.unread.append(f"an event for the call {quote(as_text(call_id), 60)} but not its start")

    @property
    def settled_calls(self) -> list[StreamedCall]:
        return [call for call in self.calls if call.is_settled]

    @property
    def unconfirmed_calls(self) -> tuple[ToolInvocation, ...]:
        return tuple(call.invocation for call in self.calls if not call.is_settled)

    @property
    def tools_refused(self) -> frozenset[str]:
        return frozenset(call.name for call in self.calls if call.is_refused)

    @property
    def calls_so_far(self) -> tuple[list[ToolInvocation], list[ToolInvocation]]:
        """The calls of a stream that broke off: those with an outcome, and those only begun."""
        ended = [call for call in self.settled_calls if call.error != UNFINISHED]
        begun = [call for call in self.calls if call not in ended]
        return [call.invocation for call in ended], [call.invocation for call in begun]

    @property
    def asks(self) -> bool | None:
        return self.is_paused or any(call.error == WAITING for call in self.calls) or None

    @property
    def calls_unknown(self) -> str | None:
        if not self.unread:
            return None
        forms = first_few(list(dict.fromkeys(self.unread)), 3)
        return f"the stream has {forms}, which Turngate cannot read and which may be a call"

    def require_whole(self) -> None:
        """Raises `NoReply` unless the stream reached its end without a failure."""
        if self.fault is not None:
            raise self.fault
        if not self.has_ended:
            raise NoReply("outage", "the stream ended before the reply did")

    def reply(self) -> Reply:
        """Raises `NoReply` unless the stream shows a whole reply."""
        self.require_whole()
        try:
            finish = read_finish(self.finish_reason)
        except ProviderFailed as failure:
            raise NoReply("outage", str(failure)) from None
        if finish.unknown:
            raise NoReply("outage", finish.unknown)
        *interim, text = [each for each in self.texts if each.strip()] or [""]
        settled, unconfirmed = self.settled_calls, self.unconfirmed_calls
        stop_reason = self.stop_reason or finish.stop_reason
        if unconfirmed and not (text or settled or stop_reason or self.is_paused):
            names = listed(dict.fromkeys(call.name for call in unconfirmed))
            cause = f"the reply is only a call to {names}, and nothing shows whether it ran"
            raise NoReply("outage", f"{cause}; if the client runs it, list it in `body.tools`")
        # An account with a gap in it must not overrule what the model's requests show.
        is_listed = bool(settled) and not unconfirmed
        return Reply(
            text=text,
            interim_messages=tuple(interim),
            tool_invocations=tuple(call.invocation for call in settled),
            call_ids=tuple(call.id for call in settled),
            unconfirmed_calls=unconfirmed,
            calls_not_run=tuple(call.invocation for call in self.declined),
            tools_refused=self.tools_refused,
            calls_unknown=self.calls_unknown,
            calls_unreported=self.calls_unreported,
            calls_listed=is_listed,
            calls_complete=is_listed,
            asks=self.asks,
            usage=self.usage,
            stop_reason=stop_reason,
            errors=(finish.error,) if finish.error else (),
            agent=self.agent,
        )

    @property
    def calls_unreported(self) -> str | None:
        if not self.own_call_events:
            return None
        return (
            f"the service's own event {self.own_call_events[0]} speaks of a call, and is not read;"
            " send calls as the protocol's tool events, or set `traces: true`"
        )


def json_object(event: ServerEvent) -> Event | None:
    with suppress(ValueError):
        if isinstance(data := parse_json(event.data), dict):
            return data
    return None


def json_events(events: Iterable[ServerEvent], turn: StreamedTurn) -> Iterator[Event]:
    """Yields each event's object. The turn is told of any other event but a keep-alive."""
    for event in events:
        data = json_object(event)
        if event.name == "error":
            turn.fail(event.data)
        elif data is not None:
            yield data
        elif event.data.strip() not in ("", DONE) and event.name != "ping":
            turn.unread.append(f"the data {quote(event.data, 60)}")


def is_done(event: ServerEvent) -> bool:
    return event.data.strip() == DONE


def latest(calls: Sequence[StreamedCall], call_id: object) -> StreamedCall | None:
    """Finds a call by its id. Some models use an id again, so the latest one has it."""
    return next((call for call in reversed(calls) if call.id == call_id), None)
