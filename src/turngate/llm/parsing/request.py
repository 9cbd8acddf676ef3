"""Splits a request to a model into the same parts, whatever its wire format."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, Literal

from msgspec import Struct

from turngate.text import as_text

Api = Literal["chat", "responses", "anthropic", "gemini"]


class Destination(Struct, frozen=True):
    """Says where a request went, which decides how its response is read and priced."""

    api: Api
    # The URL without the user, password and query, which may hold a key.
    address: str
    model: str


class ToolResult(Struct, frozen=True):
    """Holds the result of a call, as the agent sent it to its model."""

    # Empty where the format needs none, as in Gemini's. The name and the order then tell the call.
    call_id: str
    # Empty where only an earlier response, which the request refers to, has the call.
    name: str
    content: Any
    # Only Anthropic's and Gemini's formats can mark a result as an error.
    error: str | None
    # It follows the model's last message. The others are history, which every request repeats.
    is_new: bool


class ModelRequest(Struct, frozen=True):
    """`model`, `settings`, `instructions`, `tools` and `messages` together hold the whole body."""

    destination: Destination
    # Every key of the body that is in no other part.
    settings: Mapping[str, Any]
    # The system prompt, and the system or developer messages that open the conversation.
    instructions: tuple[Any, ...]
    # Each definition under its name, in the order sent. A tool with no name goes by its type.
    tools: Mapping[str, Any]
    messages: tuple[Any, ...]
    results: tuple[ToolResult, ...]
    # More than tool results follows the model's last message: the user has said something since.
    user_spoke: bool
    # Each thing in it that the provider may hold or fetch, in words, such as "the key `prompt`".
    dependencies: tuple[str, ...]
    # The ids of earlier responses and items that it refers to instead of repeating them.
    references: tuple[str, ...] = ()

    @property
    def model(self) -> str:
        return self.destination.model

    @property
    def self_contained(self) -> bool:
        """Says whether all of it is known to need nothing that the provider holds or fetches.

        `references` do not count here: whether they are safe depends on where they came from.
        """
        return not self.dependencies


def other_keys(body: Mapping[str, Any], *taken: str) -> dict[str, Any]:
    """Returns the keys in no other part, and empty ones, so that `tools: []` differs from none."""
    return {key: value for key, value in body.items() if key not in taken or not value}


def unknown_keys(fields: Mapping[str, Any], known: Collection[str]) -> Iterator[str]:
    # An empty object counts, since `web_search_options: {}` turns the search on.
    return (f"the key `{key}`" for key in fields if key not in known and is_set(fields[key]))


def is_set(value: object) -> bool:
    return value is not None and value != []


def by_name(tools: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    """Maps names to tools. A repeated name is numbered, so that no definition is lost."""
    named: dict[str, Any] = {}
    for name, tool in tools:
        named[f"{name} #{len(named) + 1}" if str(name) in named else str(name)] = tool
    return named


def split_instructions(messages: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Splits the opening system and developer messages from the rest."""
    opening = tuple(takewhile(lambda each: each.get("role") in ("system", "developer"), messages))
    return opening, tuple(messages[len(opening) :])


def last_index(flags: Iterable[bool]) -> int:
    return max((index for index, flag in enumerate(flags) if flag), default=-1)


def parts_of(content: object) -> Sequence[Any]:
    """Returns the typed parts of a message's content. Plain text has none."""
    if content is None or isinstance(content, str):
        return ()
    return content if isinstance(content, list) else [content]


def result_content(content: Any) -> Any:
    """Joins text that came as parts, and leaves anything else as it was sent."""
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        return "".join(as_text(part["text"]) for part in content)
    return content


def is_inline(url: object) -> bool:
    return isinstance(url, str) and url.startswith("data:")
