"""Adds to a Python agent's reply what its framework's hooks saw, such as sub-agents' calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from turngate.agents.messages import Message, is_agents_sdk_failure, read_call, read_usage, said_in
from turngate.processes.worker.wire import UNFINISHED, WAITING
from turngate.results.transcript import Reply, ToolInvocation

# A call, with its id if it has one.
Identified = tuple[object, ToolInvocation]

_IN_DOUBT = (
    "a task that an earlier conversation started made calls during this turn; "
    "await it in its own turn, or start it at import or in the setup hook"
)


def id_of(call: object) -> object:
    return call.get("id") if isinstance(call, dict) else None


def written_in(messages: Sequence[Message] | None) -> list[object]:
    said = (message for message in messages or () if message["role"] == "assistant")
    return [call for message in said for call in message["tool_calls"]]


def without_earlier(
    messages: list[Message], history: list[Message], earlier_ids: set[str], watched: dict[str, Any]
) -> list[Message]:
    """A resumed run returns what came before its pause too.

    Of that, the resumed calls stay, and any text that a paused subgraph had held back.
    """
    old = earlier_ids.difference(watched["new_ids"])
    for place in reversed(range(len(messages))):
        calls = written_in([messages[place]])
        if any(each in old for each in map(id_of, [messages[place], *calls]) if type(each) is str):
            ids = list(map(id_of, watched["calls"]))
            resumed = [call for call in calls if id_of(call) in ids]
            shown = [message["content"] for message in history]
            texts = [text for text in said_in(messages[: place + 1]) if text not in shown]
            stub = {"role": "assistant", "content": "\n\n".join(texts), "tool_calls": resumed}
            return [stub, *messages[place + 1 :]]
    return messages


def with_watched(reply: Reply, written: Sequence[object], watched: dict[str, Any]) -> Reply:
    """`written` are the reply's own calls, as the agent wrote them. Raises `InvalidReply`."""
    own = list(zip(map(id_of, written), reply.tool_invocations, strict=True))
    seen = [(call["id"], _read(call)) for call in watched["calls"]]
    if watched["in_doubt"] and not any(id_ == other for id_, _ in own for other, _ in seen):
        return replace(reply, calls_unknown=_IN_DOUBT)
    usage = read_usage(watched["usage"])
    # The agent's own count may take in requests that it made without the framework.
    if usage is None or (reply.usage is not None and reply.usage.tokens > usage.tokens):
        usage = reply.usage
    failure, is_paused = watched["failure"], any(call.error == WAITING for _, call in seen)
    return replace(
        reply,
        tool_invocations=_joined(own, seen),
        usage=usage,
        asks=True if is_paused and reply.asks is None else reply.asks,
        agent=reply.agent or _speaker(reply.text, watched["said"]),
        calls_unknown=failure and f"this release of the framework cannot be followed ({failure})",
    )


def _read(call: dict[str, Any]) -> ToolInvocation:
    failed = call["error"] or is_agents_sdk_failure(call.get("result"))
    return read_call({**call, "error": failed})


def _speaker(text: str, said: Sequence[tuple[str | None, str]]) -> str | None:
    """Whoever wrote the reply, since a checker may have run after it; else the last to speak."""
    authors = [agent for agent, words in said if words.strip() == text.strip() != ""]
    return (authors or [None, *(agent for agent, _ in said)])[-1]


# The surest sign first. An agent that lists its calls itself may give them other ids, or none.
_SAME_CALL: tuple[Callable[[Identified, Identified], bool], ...] = (
    lambda own, seen: own[0] == seen[0] and own[1].args == seen[1].args,
    lambda own, seen: own[0] == seen[0],
    lambda own, seen: own[1].args == seen[1].args,
    lambda own, seen: own[0] is None,
)


def _joined(own: list[Identified], seen: list[Identified]) -> tuple[ToolInvocation, ...]:
    """Each call once, in the order seen. One that only the reply has follows its predecessor."""
    unpaired: dict[str, list[int]] = {}
    for place, (_, call) in enumerate(seen):
        unpaired.setdefault(call.name, []).append(place)
    place_of: dict[int, int] = {}
    for is_same in _SAME_CALL:
        for index, call_with_id in enumerate(own):
            places = [] if index in place_of else unpaired.get(call_with_id[1].name, [])
            found = next((place for place in places if is_same(call_with_id, seen[place])), None)
            if found is not None:
                places.remove(found)
                place_of[index] = found
    # The calls that stand before each one seen, and after the last.
    groups: list[list[ToolInvocation]] = [[], *([call] for _, call in seen)]
    group = groups[0]
    for index, (_, call) in enumerate(own):
        if index in place_of:
            group = groups[place_of[index] + 1]
            group[0] = _completed(call, group[0])
        else:
            group.append(call)
    return tuple(call for group in groups for call in group)


def _completed(own: ToolInvocation, seen: ToolInvocation) -> ToolInvocation:
    """The reply's account stands where it gives an outcome."""
    agent = own.agent or seen.agent
    if own.result is None and own.error in (None, WAITING):
        error = own.error if own.error and seen.error == UNFINISHED else seen.error
        return seen.model_copy(update={"agent": agent, "error": error})
    error = own.error or (None if seen.error in (WAITING, UNFINISHED) else seen.error)
    return own.model_copy(update={"agent": agent, "error": error, "args": own.args or seen.args})
