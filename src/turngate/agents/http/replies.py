"""Picks the parts of a reply out of a service's response.

In a stream, JSON `data` is parsed, and an unnamed event is `message`. Interim messages and finish
reasons need no path. Calls that no path reads are not taken for none: the tool checks are errored
if there is no `tool_calls` path and a key or type speaks of a tool or call, or if a stream has such
events and a path that is not `optional` finds no call. Neither applies when another source shows
the whole run.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from turngate.agents.history import ChatHistory
from turngate.agents.http.faults import service_fault
from turngate.agents.http.paths import FieldPath
from turngate.errors import NoReply
from turngate.llm.stops_and_calls import finish_reason
from turngate.net.client import Response, parse_json
from turngate.net.sse import ServerEvent
from turngate.observe.calls import InvalidReply, read_call
from turngate.observe.parts import text_of
from turngate.observe.questions import questions_in, with_questions
from turngate.observe.signs import failure_of_run, is_call_event, sign_of_call
from turngate.results.transcript import Reply, ToolInvocation
from turngate.suite.agents.http import HttpReply
from turngate.text import as_text, excerpt, json_text
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.agents.http.protocols.turn import StreamedTurn

_LIST_PARTS = ("tool_calls", "retrieval_context", "interim_messages")
_NAME_THE_TEXT = "say where the text lies with `reply: {text: PATH}`"
_NAME_THE_CALLS = "give each call our keys, as in `steps[].{name: tool, args: input}`"


class Body(Struct, frozen=True):
    """A response's JSON value or text; for a stream, its list of `{event, data}`."""

    value: Any
    streamed: bool

    @classmethod
    def of(cls, response: Response) -> "Body":
        """Parses a response. Raises `NoReply` if it claims to be JSON and is not."""
        if response.events is not None:
            return cls(_events(response.events), streamed=True)
        content_type = response.headers.get("Content-Type", "").lower()
        text = response.text
        if "ndjson" in content_type or "jsonl" in content_type:
            lines = [ServerEvent("message", line) for line in text.split("\n") if line.strip()]
            return cls(_events(lines), streamed=True)
        try:
            value = parse_json(text)
        except ValueError:
            if "json" in content_type and text.strip():
                raise NoReply("crash", f"the response is not valid JSON: {excerpt(text)}") from None
            value = text
        return cls(value if isinstance(value, dict | list | str) else text, streamed=False)

    def single(self, path: FieldPath) -> Any:
        """Finds one value. In a stream, the last event that has one counts."""
        found = path.find(self.value)
        if self.streamed and isinstance(found, list):
            return found[-1] if found else None
        return found

    @property
    def finish_reason(self) -> object:
        values = [event["data"] for event in self.value] if self.streamed else [self.value]
        last_first = reversed([*(self.messages[-1:]), *values])
        return next(filter(None, map(finish_reason, last_first)), None)

    @property
    def messages(self) -> list[Any]:
        """The list that may hold messages, where the usual forms keep it."""
        match None if self.streamed else self.value:
            case {"role": _}:
                return [self.value]
            case {"messages": list(items)} | {"output": list(items)} | list(items):
                return items
        return []

    def missing(self, path: FieldPath, advice: str = "") -> NoReply:
        shown = excerpt(json_text(self.value))
        # What went wrong in a stream tends to stand at its end.
        if self.streamed and self.value[1:]:
            shown += f" Its last event: {excerpt(json_text(self.value[-1]))}"
        return NoReply("crash", f"{path} matches nothing{advice}. The response: {shown}")


def _events(events: Sequence[ServerEvent]) -> list[dict[str, Any]]:
    """Parses each event's data.

    In a stream of plain tokens, `1.50`, `"a"` and `[1]` are text too, and keep their spelling.
    """
    parsed = [(event, _json_data(event)) for event in events]
    plain = {event.name for event, data in parsed if data is None and not _is_done(event)}
    return [
        {
            "event": event.name,
            "data": data if _stays_parsed(data, event.name in plain) else event.data,
        }
        for event, data in parsed
    ]


def _stays_parsed(data: Any, among_plain_tokens: bool) -> bool:
    return isinstance(data, dict) and bool(data) if among_plain_tokens else data is not None


def _json_data(event: ServerEvent) -> Any:
    try:
        data = parse_json(event.data)
    except ValueError:
        return None
    return data if isinstance(data, dict | list | str) else None


def _is_done(event: ServerEvent) -> bool:
    return event.data.strip() == "[DONE]"


class ReplyReader:
    """Reads replies by the paths in `reply`. Raises `UsageError` for one that is not JMESPath."""

    def __init__(self, spec: HttpReply | None) -> None:
        spec = spec or HttpReply()
        self._optional = spec.optional
        paths = {
            name: FieldPath(path, f"agent.reply.{name}")
            for name, path in spec
            if name != "optional" and path is not None
        }
        self._error = paths.pop("error", None)
        self._done = paths.pop("done", None)
        self._parts = paths

    def is_last(self, event: ServerEvent) -> bool:
        if self._done is None:
            return _is_done(event)
        return bool(self._done.find(_events([event])[0]))

    def reply(self, response: Response, body: Body, history: ChatHistory) -> Reply:
        """Reads the reply in a response. Raises `NoReply`."""
        self._raise_any_failure(body)
        if not self._parts:
            value = self._without_paths(response, body)
        elif body.streamed:
            return self._stream_by_paths(response, body, history)
        else:
            value = self._named_parts(body, history)
        return self._read(value, body, history)

    def calls_so_far(self, response: Response) -> tuple[list[ToolInvocation], list[ToolInvocation]]:
        """Reads the calls that were made, and those only begun, from a response with no reply."""
        body, path = Body.of(response), self._parts.get("tool_calls")
        found = _flattened(path.find(body.value) or []) if path else []
        if body.streamed and (turn := _in_a_known_protocol(response, body, found)):
            return turn.calls_so_far
        made = []
        for call in found:
            with suppress(InvalidReply):
                made.append(read_call(call))
        return made, []

    def _stream_by_paths(self, response: Response, body: Body, history: ChatHistory) -> Reply:
        from turngate.agents.http import path_calls

        parts = self._named_parts(body, history)
        turn = _in_a_known_protocol(response, body, parts.get("tool_calls") or ())
        if turn and response.events and self._done is None and self._error is None:
            turn.require_whole()
        if turn is None or not turn.calls:
            return path_calls.with_failures_doubted(self._read(parts, body, history), body.value)
        parts["tool_calls"] = [call.fields for call in turn.settled_calls]
        return path_calls.with_open_calls(self._read(parts, body, history, is_read=True), turn)

    def _read(self, value: Any, body: Body, history: ChatHistory, is_read: bool = False) -> Reply:
        """Builds the reply. `is_read` says that the calls in the body have all been read."""
        try:
            reply = history.reply(value)
        except NoReply as fault:
            if fault.kind != "crash":
                raise
            shown = excerpt(as_text(body.value))
            raise NoReply(
                fault.kind, f"{self._with_advice(fault)}. The response: {shown}"
            ) from None
        unread = None if is_read or reply.tool_invocations else self._unread_calls(body)
        return replace(reply, calls_unreported=unread) if unread else reply

    def _unread_calls(self, body: Body) -> str | None:
        """Explains why a response in which no call was found may hold some, or gives None."""
        if (path := self._parts.get("tool_calls")) is not None:
            must_match = body.streamed and "tool_calls" not in self._optional
            if must_match and (sign := sign_of_call(list(filter(is_call_event, body.value)))):
                return f"the stream has {sign}, but {path} finds no call; fix the path"
        elif (self._parts or body.streamed) and (sign := sign_of_call(body.value)):
            return f"the response has {sign}, which is not read; give `reply.tool_calls` its path"
        return None

    def _with_advice(self, fault: NoReply) -> str:
        """Adds advice on the suite's paths, which are easier to change than the service's keys."""
        cause = fault.message.partition("; ")[0]
        if not self._parts:
            return f"{cause}; {_NAME_THE_TEXT}"
        if "tool call" in cause and "tool_calls" in self._parts:
            return f"{cause}; in `reply.tool_calls`, {_NAME_THE_CALLS}"
        return fault.message

    def _named_parts(self, body: Body, history: ChatHistory) -> dict[str, Any]:
        """Reads the parts that have a path. A finish reason and interim messages need none."""
        questions = list(questions_in(body.value))
        # A form of questions may be all that the service says.
        optional = (*self._optional, "text") if questions else self._optional
        parts = {name: _part(name, path, body, optional) for name, path in self._parts.items()}
        text = parts["text"] or ""
        found: dict[str, Any] = {"stop_reason": body.finish_reason}
        if body.streamed:
            if len(texts := self._split_at_calls(body.value, text)) > 1:
                *found["interim_messages"], parts["text"] = texts
        elif messages := body.messages:
            with suppress(InvalidReply):
                said = history.said_before_calls(messages)
                found["interim_messages"] = [each for each in said if each not in text]
        if questions:
            parts["text"] = with_questions(parts["text"] or "", questions)
            parts["asks"] = parts.get("asks") is not False
        return found | parts

    def _split_at_calls(self, events: list[dict[str, Any]], text: str) -> list[str]:
        """Splits a stream's text at its calls.

        It gives none unless the paths work event by event.
        """
        calls = self._parts.get("tool_calls")
        if calls is None or "interim_messages" in self._parts:
            return []
        texts = [""]
        with suppress(NoReply):
            for event in events:
                texts[-1] += _text(self._parts["text"].find([event]) or "")
                if any(_flattened(calls.find([event]))):
                    texts.append("")
        return [each for each in texts if each.strip()] if "".join(texts) == text else []

    def _without_paths(self, response: Response, body: Body) -> Any:
        """Reads a response for which no path is given, in the form that a Python agent returns."""
        if body.streamed:
            return _streamed_text(body.value, ends_with_marker=self._done is not None)
        content_type = response.headers.get("Content-Type", "").lower()
        # Some servers label their JSON as text; some agents' text is JSON.
        is_reply = isinstance(body.value, dict) and "text" in body.value
        if not response.body:
            raise NoReply("crash", f"the service answered {response.status} with no body")
        if "text/plain" in content_type and not is_reply:
            return response.text
        if "html" in content_type and response.text.lstrip().startswith("<"):
            raise NoReply("crash", f"the response is a web page: {excerpt(response.text)}")
        if body.value == {}:
            raise NoReply("crash", f"the response is an empty object; {_NAME_THE_TEXT}")
        return body.value

    def _raise_any_failure(self, body: Body) -> None:
        failure = None
        if self._error is not None:
            failure = body.single(self._error)
        elif body.streamed:
            calls = self._parts.get("tool_calls")
            failures = (
                found
                for event in body.value
                if (found := failure_of_run(event))
                if event["event"] == "error" or not (calls and calls.find([event]))
            )
            failure = next(failures, None)
        if failure:
            raise service_fault(failure)
        if body.streamed and self._done and not any(map(self._done.find, body.value[-1:])):
            raise NoReply("outage", f"the stream ended before any event matched {self._done}")


def _in_a_known_protocol(
    response: Response, body: Body, found: Sequence[Any]
) -> "StreamedTurn | None":
    # Imported here, since it brings in every protocol.
    from turngate.agents.http import path_calls

    values = [event["data"] for event in body.value]
    events = response.events or [ServerEvent("message", as_text(each)) for each in values]
    return path_calls.in_a_known_protocol(events, values, found)


def _part(name: str, path: FieldPath, body: Body, optional: Sequence[str]) -> Any:
    if name != "text" and name not in _LIST_PARTS:
        found = body.single(path)
    else:
        found = path.find(body.value)
    # An empty list is an error for `text`, but for `tool_calls` it means that there were none.
    absent = found is None or (found == [] and name == "text")
    if absent and name not in optional:
        null_field = found is None and not body.streamed and path.exists(body.value)
        if not null_field:
            raise body.missing(path, f"; fix the path, or add `optional: [{name}]`")
    if found is None or name not in ("text", *_LIST_PARTS):
        return found
    return _text(found) if name == "text" else _flattened(found)


def _text(found: Any) -> str:
    """Joins pieces of text. Any other value is a structured reply, and becomes JSON text."""
    if isinstance(found, list) and all(map(_is_piece, found)):
        return text_of(found)
    return as_text(found)


def _is_piece(item: Any) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and item.get("type") == "text")


def _flattened(found: Any) -> list[Any]:
    items = found if isinstance(found, list) else [found]
    return [inner for item in items for inner in (item if isinstance(item, list) else [item])]


def _streamed_text(events: list[dict[str, Any]], *, ends_with_marker: bool) -> str:
    pieces = [
        event["data"]
        for event in (events[:-1] if ends_with_marker else events)
        if event["event"] == "message" and event["data"] != "[DONE]"
    ]
    if not pieces or not all(isinstance(piece, str) for piece in pieces):
        shown = excerpt(json_text(events[:3]))
        advice = (
            'set `reply` to its protocol (vercel, ag-ui or chat), or to `{text: "[].data.FIELD"}`'
        )
        raise NoReply("crash", f"the stream is not plain text; {advice}. It starts: {shown}")
    return "".join(pieces)
