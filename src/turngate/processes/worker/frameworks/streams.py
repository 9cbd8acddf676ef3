"""Runs a streamed result to its end, and makes one reply of a generator's pieces."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, List

from ..loading import ContractError
from ..wire import REPLY_KEYS, Oversized, attribute
from .results import as_reply, is_message, is_strands_result, pydantic_ai_reply, read_messages
from .watching import Activity

# What a generator's piece costs besides its text, so that an endless one is stopped.
_PIECE_COST = 16
# A graph's update is keyed by its node, which may have one of these names.
_ALSO_NODES = ("agent", "model", "messages")


def is_async_stream(value: Any) -> bool:
    kind = type(value)
    if kind in (str, dict, list):
        return False
    if inspect.iscoroutinefunction(attribute(kind, "get_output")):
        return not value.is_complete
    return any(hasattr(kind, name) for name in ("__aiter__", "__aenter__", "stream_events"))


def is_stream(value: Any) -> bool:
    return isinstance(value, Iterator) or type(value).__name__ == "GraphRunStream"


class Pieces(List[Any]):
    """Collects what a generator yields, and raises `Oversized` past a budget."""

    def __init__(self, budget: int) -> None:
        self._left = budget

    def keep(self, piece: Any) -> None:
        self._left -= _PIECE_COST + (len(piece) if isinstance(piece, str) else 0)
        if self._left < 0:
            raise Oversized
        self.append(piece)

    def read(self, stream: Any) -> Pieces:
        for piece in stream:
            self.keep(piece)
        return self

    async def read_async(self, stream: Any) -> Pieces:
        async for piece in stream:
            self.keep(piece)
        return self


async def finished(value: Any, budget: int) -> Any:
    """Reads an asynchronous stream to its end, and returns its result or else its pieces."""
    if isinstance(value, AsyncIterator) and not hasattr(value, "new_messages"):
        return await Pieces(budget).read_async(value)
    if hasattr(value, "__aenter__") and not hasattr(value, "__aiter__"):
        async with value as opened:
            return await finished(opened, budget)
    if hasattr(value, "get_output"):
        output = await value.get_output()
        return pydantic_ai_reply(value, output)
    if hasattr(value, "new_items"):
        # One that the user has read to its end may have raised, and been dealt with.
        if not value.is_complete or value.final_output is None:
            await Pieces(budget).read_async(value.stream_events())
        return value
    if not hasattr(value, "__aiter__"):
        return value
    pieces = await Pieces(budget).read_async(value)
    return attribute(value, "result") if hasattr(value, "new_messages") else pieces


def joined(pieces: list[Any], activity: Activity) -> Any:
    """Joins a generator's pieces into one reply."""
    pieces = [piece for piece in pieces if piece is not None]
    if all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    last = pieces[-1]
    if isinstance(last, Mapping) and is_strands_result(last.get("result")):
        return as_reply(last["result"], watched=False)
    # A `result` that is only text is ignored, since taking it would lose the calls before it.
    result = attribute(last, "result")
    result = activity.streamed if result is None or isinstance(result, str) else result
    if result is not None and any(map(_is_event, pieces)):
        return as_reply(result, watched=not activity.is_empty)
    if failure := next(filter(_is_failure, pieces), None):
        return {"error": failure.get("error") or failure}
    if not all(isinstance(piece, str) or _is_reply_part(piece) for piece in pieces):
        return read_messages(_with_chunks_added_up(pieces))
    reply: dict[str, Any] = {}
    texts = [""]
    calls: list[Any] = []
    for piece in pieces:
        part = {"text": piece} if isinstance(piece, str) else dict(piece)
        if part and part.keys().isdisjoint((*REPLY_KEYS, "finish_reason")):
            raise ContractError(f'yielded the unknown key "{next(iter(part))}", and no "text"')
        texts[-1] += part.pop("text", None) or ""
        if part.get("tool_calls"):
            calls += part["tool_calls"]
            texts.append("")
        reply.update(part)
    said = [text for text in texts if text.strip()]
    if reply.get("output") is None or texts[-1].strip():
        reply["text"] = said.pop() if said else ""
    interim = [*(reply.get("interim_messages") or ()), *said]
    return {**reply, "tool_calls": calls or reply.get("tool_calls"), "interim_messages": interim}


def _with_chunks_added_up(pieces: list[Any]) -> list[Any]:
    """Adds up LangChain's chunks into messages. A graph may stream several messages in a row."""
    runs: list[list[Any]] = []
    for piece in pieces:
        if runs and _continues(runs[-1][-1], piece):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return [first + rest if rest else first for first, *rest in runs]


def _continues(last: Any, piece: Any) -> bool:
    if any(attribute(each, "type") != "AIMessageChunk" for each in (last, piece)):
        return False
    return attribute(last, "chunk_position") != "last" or bool(last.id == piece.id)


def _is_failure(piece: Any) -> bool:
    if not isinstance(piece, Mapping):
        return False
    return piece.get("type") == "error" or (_is_reply_part(piece) and bool(piece.get("error")))


def _is_reply_part(piece: object) -> bool:
    return isinstance(piece, Mapping) and not {"role", "type", "messages"} & piece.keys()


def _is_event(piece: Any) -> bool:
    """Tells whether it is a framework's report of its progress, and no part of a reply."""
    if isinstance(piece, tuple):
        return not all(isinstance(each, str) for each in piece)
    if not isinstance(piece, Mapping):
        return not isinstance(piece, str) and not is_message(piece)
    if "ns" in piece or "event" in piece or "method" in piece:
        return True
    known = (*REPLY_KEYS, "finish_reason", "role", "type")
    return bool(piece) and not any(
        isinstance(item, str) if key in _ALSO_NODES else key in known for key, item in piece.items()
    )
