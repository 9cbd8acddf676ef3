"""Agent settings that are well formed, but could not work."""

from collections.abc import Iterator

from turngate import limits
from turngate.suite import agent_settings as agents
from turngate.suite.document import Document
from turngate.suite.expressions import jmespath_problem
from turngate.suite.model_shape import Objection
from turngate.suite.nodes import MapNode, Unreadable
from turngate.suite.placeholders import (
    MESSAGE_NAMES,
    Names,
    conversation_names,
    placeholder_problem,
)
from turngate.suite.rules import matcher_objections
from turngate.suite.text import read_bytes
from turngate.suite.wording import quote


def file_problem(name: str, document: Document) -> str | None:
    """Why a file that the agent needs cannot be read, where that can be known before the run."""
    if "${" in name:
        return None
    try:
        read_bytes(document.reading.folder / name, limits.SUITE_FILE_BYTES)
    except Unreadable as error:
        return f"{quote(name)}: {error.cause}"
    return None


def model_agent_rule(
    agent: agents.ModelAgent, node: MapNode, document: Document
) -> Iterator[Objection]:
    if agent.instructions_file is not None:
        if agent.instructions is not None:
            yield ("instructions_file",), 'excludes "instructions"; keep one of them'
        elif cause := file_problem(agent.instructions_file, document):
            yield ("instructions_file",), cause
    first_with: dict[str, int] = {}
    for index, tool in enumerate(agent.tools):
        if first_with.setdefault(tool.name, index) != index:
            yield ("tools", index, "name"), f"duplicate tool name {quote(tool.name)}"


def tool_rule(tool: agents.Tool, node: MapNode, document: Document) -> Iterator[Objection]:
    if tool.function is not None and tool.result is not None:
        yield ("result",), 'excludes "function"; use `results` to script some of the calls'
    for index, scripted in enumerate(tool.results[:-1]):
        if not scripted.args:
            yield ("results", index), "has no `args`, so it hides the results after it; put it last"


def scripted_result_rule(
    scripted: agents.ScriptedResult, node: MapNode, document: Document
) -> Iterator[Objection]:
    return matcher_objections("args", scripted.args)


def command_rule(
    settings: agents.CommandAgent | agents.HttpService, node: MapNode, document: Document
) -> Iterator[Objection]:
    if not settings.command or not settings.command[0]:
        yield ("command",), "must name a program"


def http_request_rule(
    request: agents.HttpRequest, node: MapNode, document: Document
) -> Iterator[Objection]:
    for name, expression in request.save.items():
        if "${" not in expression and (cause := jmespath_problem(expression)):
            yield ("save", name), cause


def http_agent_rule(
    agent: agents.HttpAgent, node: MapNode, document: Document
) -> Iterator[Objection]:
    yield from http_request_rule(agent, node, document)
    if not agent.url.strip().lower().startswith(("http://", "https://", "${")):
        yield ("url",), "is not an http or https address; start it with http:// or https://"
    lasting = conversation_names(agent)
    every = {**MESSAGE_NAMES, **lasting}
    for field in ("url", "headers", "body"):
        yield from _placeholders((field,), getattr(agent, field), every)
        for name in ("open", "close"):
            if (request := getattr(agent, name)) is not None:
                names = every if field == "headers" else lasting
                yield from _placeholders((name, field), getattr(request, field), names)


def _placeholders(path: tuple[str | int, ...], value: object, names: Names) -> Iterator[Objection]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _placeholders((*path, key), item, names)
    elif _is_final_text(value) and (cause := placeholder_problem(str(value), names)):
        yield path, cause


def _is_final_text(value: object) -> bool:
    """A run fills in variables, and parses a body typed as JSON, before it checks the rest."""
    return isinstance(value, str) and "${" not in value and '{"' not in "".join(value.split())


def http_reply_rule(
    reply: agents.HttpReply, node: MapNode, document: Document
) -> Iterator[Objection]:
    parts = reply.model_dump(exclude={"error", "done", "optional"}, exclude_none=True)
    if parts and "text" not in parts:
        yield (), "`text` is needed as soon as any part is named"
    for name, expression in reply:
        is_fixed = isinstance(expression, str) and "${" not in expression
        if is_fixed and (cause := jmespath_problem(expression)):
            yield (name,), cause
