"""Reads what a Python or command agent returned, and keeps the history that it is sent."""

from collections.abc import Sequence
from typing import Any, get_args

from turngate.agents.messages import (
    Malformed,
    Message,
    as_text,
    calls_in,
    final_text,
    kind_of,
    read_call,
    read_messages,
    read_usage,
    text_of,
    usage_in,
)
from turngate.model.errors import NoReply
from turngate.model.protocols import Conversation, UserMessage
from turngate.model.transcript import Reply, StopReason, ToolInvocation

_REPLY_KEYS = (
    *("text", "tool_calls", "asks", "usage"),
    *("messages", "output", "document", "retrieval_context", "stop_reason"),
)
_CALL_KEYS = ("name", "args", "result", "error")
_OTHER_CALL_KEYS = ("id", "type", "function", "custom", "arguments", "input")
# Other tools' words for our keys, too far from ours for a spelling check to see.
_SYNONYMS = {
    **dict.fromkeys(("content", "response", "reply", "answer", "message", "output"), "text"),
    **dict.fromkeys(("tools", "calls", "tool_invocations", "tools_called"), "tool_calls"),
    **dict.fromkeys(("params", "parameters", "kwargs"), "args"),
}
_STOP_REASONS = {
    **{reason: reason for reason in get_args(StopReason)},
    **dict.fromkeys(("length", "max_tokens"), "truncated"),
}


class Dialogue:
    """One conversation, as an agent that is given the whole history sees it."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._history: list[Message] = []
        self._inputs: list[str] = []
        self._last_returned: list[Message] = []
        self._call_count = 0

    def request(self, message: UserMessage) -> dict[str, Any]:
        """The agent's two arguments."""
        self._history.append({"role": "user", "content": message.text})
        self._inputs.append(message.text)
        files = [
            {"type": file.type, "path": file.path and str(file.path), "url": file.url}
            for file in message.files
        ]
        conversation = {
            "id": self._conversation.id,
            "case": self._conversation.case,
            "trial": self._conversation.trial,
            "turn_index": message.turn_index,
            "files": files,
            "retrieval_context": list(message.retrieval_context),
            "user_context": self._conversation.user_context,
        }
        return {"messages": self._history, "conversation": conversation}

    def reply(self, value: object) -> Reply:
        """Raises `NoReply` for a value that is no reply: a guess could pass a broken turn."""
        try:
            reply = self._read(_as_fields(value))
        except Malformed as problem:
            raise NoReply("crash", f"the agent's reply is not valid: {problem}") from None
        self._remember(reply)
        return reply

    def oversized(self) -> Reply:
        reply = Reply(errors=("the reply is too large to read",))
        self._remember(reply)
        return reply

    def _read(self, fields: dict[str, Any]) -> Reply:
        text, calls, usage = "", tuple[ToolInvocation, ...](), None
        if fields.get("messages") is not None:
            new = self._new_messages(read_messages(_typed(fields, "messages", list, "a list")))
            if not any(message["role"] == "assistant" for message in new) and not (
                {"text", "output"} & fields.keys()
            ):
                raise Malformed("its messages hold no assistant message for this turn")
            text, calls, usage = final_text(new), calls_in(new), usage_in(new)
        if fields.get("text") is not None:
            text = _typed(fields, "text", str, "a string")
        elif fields.get("output") is not None:
            text = as_text(fields["output"])
        if fields.get("tool_calls") is not None:
            calls = tuple(map(_checked_call, _typed(fields, "tool_calls", list, "a list")))
        passages = fields.get("retrieval_context") or []
        return Reply(
            text=text,
            tool_invocations=calls,
            asks=_typed(fields, "asks", bool, "true, false or null"),
            usage=read_usage(fields.get("usage")) or usage,
            document=fields.get("document"),
            retrieval_context=tuple(
                map(as_text, passages if isinstance(passages, list) else [passages])
            ),
            stop_reason=_STOP_REASONS.get(as_text(fields.get("stop_reason"))),
        )

    def _new_messages(self, returned: list[Message]) -> list[Message]:
        """Agents return this turn's messages or the whole history; earlier calls must not count."""
        earlier, self._last_returned = self._last_returned, returned
        if earlier and len(returned) > len(earlier) and returned[: len(earlier)] == earlier:
            return returned[len(earlier) :]
        users = [place for place, message in enumerate(returned) if message["role"] == "user"]
        for place in reversed(users):
            if text_of(returned[place].get("content")) == self._inputs[-1]:
                return returned[place + 1 :]
        # The agent has reworded the input, or these user messages are its own, such as a critic's.
        if not users or self._opens_with_new_message(returned[: users[0]]):
            return returned
        return returned[users[min(len(self._inputs), len(users)) - 1] + 1 :]

    def _opens_with_new_message(self, opening: Sequence[Message]) -> bool:
        said = [message for message in opening if message["role"] == "assistant"]
        known = (m["content"] for m in self._history if m["role"] == "assistant" and m["content"])
        return bool(said) and final_text(said) not in known

    def _remember(self, reply: Reply) -> None:
        """One form for every agent, which a provider accepts: unique ids, and a result for each."""
        calls, results = [], []
        for call in reply.tool_invocations:
            self._call_count += 1
            call_id = f"call_{self._call_count}"
            function = {"name": call.name, "arguments": call.malformed_args or as_text(call.args)}
            calls.append({"id": call_id, "type": "function", "function": function})
            results.append({"role": "tool", "tool_call_id": call_id, "content": _outcome(call)})
        if calls:
            self._history += [{"role": "assistant", "content": None, "tool_calls": calls}, *results]
        self._history.append({"role": "assistant", "content": reply.text})


def _outcome(call: ToolInvocation) -> str:
    if call.result is not None:
        return as_text(call.result)
    return "" if call.error is None else f"Error: {call.error}"


def _as_fields(value: Any) -> dict[str, Any]:
    match value:
        case str():
            return {"text": value}
        case list():
            return {"messages": value}
        case {"role": _}:
            return {"messages": [value], "stop_reason": value.get("stop_reason")}
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            reason = choice.get("finish_reason")
            return {"messages": [message], "usage": value.get("usage"), "stop_reason": reason}
        case {"object": "response", "output": list(items)}:
            return {"messages": items, "usage": value.get("usage")}
        case dict():
            has_words = any(key in value for key in ("text", "messages", "output"))
            _check_keys(value, _REPLY_KEYS, "", lenient=has_words)
            return value
    what = "None" if value is None else kind_of(value)
    raise Malformed(f"it is {what}; return a string, a dict or a list of messages")


def _checked_call(call: object) -> ToolInvocation:
    if isinstance(call, dict):
        own = {key: item for key, item in call.items() if key not in _OTHER_CALL_KEYS}
        _check_keys(own, _CALL_KEYS, " in a tool call", lenient=True)
    return read_call(call)


def _check_keys(fields: dict[str, Any], known: Sequence[str], where: str, lenient: bool) -> None:
    """Extra keys are fine, unless one seems meant as a key that is missing."""
    unknown = [key for key in fields if key not in known]
    if not unknown:
        return
    from difflib import get_close_matches

    missing = [key for key in known if key not in fields]
    if "messages" in fields:
        missing = [key for key in missing if key not in ("text", "tool_calls")]
    for key in unknown:
        close = get_close_matches(key[:80].lower(), missing, n=1, cutoff=0.8)
        meant = _SYNONYMS.get(key, close[0] if close else None)
        if meant in missing and (meant in known[:4] or not lenient):
            raise Malformed(f'unknown key "{key[:80]}"{where}; did you mean "{meant}"?')
    if not lenient:
        raise Malformed(f'unknown key "{unknown[0][:80]}", and no "text"')


def _typed(fields: dict[str, Any], key: str, kind: type, expected: str) -> Any:
    value = fields.get(key)
    if value is not None and not isinstance(value, kind):
        raise Malformed(f'"{key}" must be {expected}, not {kind_of(value)}')
    return value
