"""Corrects the calls that a suite's paths find in a stream.

A path sees one event at a time, but a stream sends a call's arguments, result and error in events
of their own. Without them, a call that threw would look like one that worked.
"""

from collections.abc import Sequence
from typing import Any

from turngate.agents.http.protocols.table import CLIENTS, protocol_of
from turngate.agents.http.protocols.turn import StreamedTurn
from turngate.errors import NoReply
from turngate.net.sse import ServerEvent
from turngate.observe.signs import is_failure_of_call
from turngate.results.transcript import Reply
from turngate.values import replace


def in_a_known_protocol(
    events: Sequence[ServerEvent], values: Sequence[Any], found: Sequence[Any]
) -> StreamedTurn | None:
    """Reads the stream by its protocol, unless the path has `found` a call that this lacks."""
    if (protocol := protocol_of(values)) is None:
        return None
    try:
        turn = CLIENTS[protocol]().read_events(events)
    except NoReply:
        # The service has only borrowed some of the protocol's events.
        return None
    names = [call.get("name") if isinstance(call, dict) else call for call in found]
    known = [call.name for call in turn.calls]
    return turn if all(name in known for name in names if name) else None


def with_open_calls(reply: Reply, turn: StreamedTurn) -> Reply:
    """Adds what a list of calls has no place for."""
    is_listed = not turn.unconfirmed_calls
    return replace(
        reply,
        unconfirmed_calls=turn.unconfirmed_calls,
        tools_refused=turn.tools_refused,
        calls_unknown=turn.calls_unknown,
        calls_unreported=turn.calls_unreported,
        calls_listed=is_listed,
        calls_complete=is_listed,
        asks=turn.asks if reply.asks is None else reply.asks,
    )


def with_failures_doubted(reply: Reply, events: Sequence[dict[str, Any]]) -> Reply:
    """Doubts every call without an error, if the stream has more tool failures than were read."""
    failed = tuple(call for call in reply.tool_invocations if call.error)
    if sum(map(is_failure_of_call, events)) <= len(failed):
        return reply
    doubted = tuple(call for call in reply.tool_invocations if not call.error)
    return replace(
        reply,
        tool_invocations=failed,
        call_ids=(),
        unconfirmed_calls=doubted,
        calls_unknown="the stream says that a call failed, but `reply.tool_calls` does not read"
        " which; give each call its `error` in the path",
        calls_listed=False,
        calls_complete=False,
    )
