"""Reads from a model request which tools the agent has."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from turngate.llm.parsing.request import ModelRequest, parts_of
from turngate.observe.calls import is_inner_tool
from turngate.results.toolset import Toolset
from turngate.results.transcript import Reply

# Providers' own tools that have a type and no name, by the name that their calls get. Any other
# entry with no name, such as an MCP server, may stand for tools that the request does not list.
_BUILT_IN = frozenset(
    {"web_search", "file_search", "code_interpreter", "image_generation", "computer", "shell"}
    | {"local_shell", "apply_patch", "google_search", "code_execution", "url_context"}
)
_RELEASE = re.compile(r"(?:_use)?_preview.*|_\d{4}_\d\d_\d\d")
# Each of these keys of a request brings tools that its `tools` do not list.
_OTHER_SOURCES = ("prompt", "cachedContent", "cached_content", "mcp_servers")


class Offer(Struct, frozen=True):
    """The tools of one request."""

    names: tuple[str, ...]
    # The entries that may stand for further tools.
    unlisted: tuple[str, ...]

    @classmethod
    def of(cls, request: ModelRequest) -> "Offer":
        # Chat Completions once had `functions` in place of `tools`.
        names = [n for each in parts_of(request.settings.get("functions")) for n in _names_in(each)]
        unlisted = [key for key in _OTHER_SOURCES if request.settings.get(key)]
        for key, definition in (*request.tools.items(), *_added_in_messages(request)):
            if found := list(_names_in(definition)):
                names += found
            elif (name := _RELEASE.sub("", _snake_case(key))) in _BUILT_IN:
                names.append(name)
            else:
                unlisted.append(key)
        return cls(tuple(names), tuple(unlisted))

    def lacks(self, tool: str) -> bool:
        """Whether this lists all of the agent's tools, and that one is not among them."""
        return bool(self.names) and not self.unlisted and tool not in self.names


def toolset_of(requests: Iterable[ModelRequest], reply: Reply) -> Toolset | None:
    """Gathers the tools of the requests behind a reply, which include those of sub-agents."""
    offers = list(map(Offer.of, requests))
    names = {name for offer in offers for name in offer.names}
    unlisted = {name for offer in offers for name in offer.unlisted}
    answers = names & _answer_tools(reply) | set(filter(is_inner_tool, names))
    return Toolset.of(names, answers, unlisted)


def _answer_tools(reply: Reply) -> set[str]:
    """A framework takes a structured answer as a call that it does not run, and then replies."""
    calls = [*reply.calls_not_run, *(call for call in reply.unconfirmed_calls if call.inner)]
    ran_to_the_end = not (reply.stop_reason or reply.errors)
    return {call.name for call in calls if ran_to_the_end and call.result is None}


def _added_in_messages(request: ModelRequest) -> Iterator[tuple[str, object]]:
    """Yields the tools that are defined in the course of the conversation, each with its origin."""
    for message in (*request.instructions, *request.messages):
        parts = parts_of(message.get("content")) if isinstance(message, dict) else ()
        for item in (message, *parts):
            match item:
                case {"tools": list(tools)}:
                    yield from ((str(item.get("type")), tool) for tool in tools)
                case {"type": "tool_addition", "tool": dict(tool)}:
                    yield "tool_addition", tool.get("definition", tool)


def _names_in(definition: object) -> Iterator[str]:
    match definition:
        case {"type": "namespace", "tools": list(tools)}:
            yield from (name for tool in tools for name in _names_in(tool))
        case {"function": {"name": str(name)}} | {"custom": {"name": str(name)}}:
            yield name
        case {"name": str(name)}:
            yield name


def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda letter: "_" + letter[0].lower(), name)
