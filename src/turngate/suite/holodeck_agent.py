"""HoloDeck's `model`, `instructions`, `response_format` and `tools`, as a model agent."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from turngate.suite.agent_settings import ModelAgent, ModelSettings, Tool
from turngate.suite.document import Document
from turngate.suite.fields import Amount, Flag, Fraction, NonBlank, PositiveCount, Spec
from turngate.suite.files import parse_file
from turngate.suite.nodes import ListNode, MapNode, Node, Scalar, child, is_null, nearest, text_of
from turngate.suite.scalar_shapes import AnyShape
from turngate.suite.settings_rules import file_problem
from turngate.suite.shape import INVALID
from turngate.suite.shapes import read_model
from turngate.suite.wording import describe, quote

_OLLAMA = "http://localhost:11434"
# These models refuse sampling settings, so HoloDeck leaves them out.
_REASONING_MODEL = re.compile(r"(?<![a-z0-9])(?:o[134]|gpt-5)(?![a-z0-9])", re.IGNORECASE)
_AGENT_DEFAULTS = {"temperature": 0.3, "max_tokens": 1000}
_OWN_AGENT = "run your own agent with `--agent MODULE:FUNCTION`"


class _Model(Spec):
    provider: Literal["openai", "azure_openai", "anthropic", "ollama"]
    name: NonBlank
    endpoint: NonBlank | None = None
    api_key: str | None = None
    api_version: str | None = None
    auth_provider: str | None = None
    temperature: Amount | None = None
    max_tokens: PositiveCount | None = None
    top_p: Fraction | None = None


class _Instructions(Spec):
    file: NonBlank | None = None
    inline: NonBlank | None = None


class _FunctionTool(Spec):
    type: Literal["function"] = "function"
    name: NonBlank
    description: str | None = None
    file: NonBlank
    function: NonBlank
    parameters: dict[str, dict[str, Any]] | None = None
    defer_loading: Flag = True


def read_judge(node: Node, document: Document) -> ModelSettings | None:
    settings = _model_settings(node, document, {})
    return None if settings is None else ModelSettings.model_construct(**settings)


def read_agent(root: MapNode, document: Document) -> ModelAgent | None:
    settings = _model_settings(root.entries["model"], document, _AGENT_DEFAULTS)
    rest = {
        **_instructions(root.entries["instructions"], document),
        "tools": _tools(root.entries.get("tools"), document),
        "response_format": _response_format(root.entries.get("response_format"), document),
    }
    return None if settings is None else ModelAgent.model_construct(**settings, **rest)


def _model_settings(
    node: Node, document: Document, defaults: Mapping[str, float]
) -> dict[str, Any] | None:
    model = read_model(_Model, node, document)
    if model is None:
        return None
    # HoloDeck hands Anthropic's models to an SDK that takes none of its defaults.
    if model.provider != "anthropic":
        unset = {key: value for key, value in defaults.items() if child(node, key) is None}
        model = model.model_copy(update=unset)
    if model.provider == "anthropic" and model.auth_provider not in (None, "api_key", "custom"):
        cause = f"{quote(model.auth_provider or '')} cannot be used; Turngate sends an `api_key`"
        document.report(nearest(node, ["auth_provider"]), cause)
    endpoint, key = model.endpoint, model.api_key
    if model.provider == "azure_openai":
        endpoint, key = endpoint or "${AZURE_OPENAI_ENDPOINT}", key or "${AZURE_OPENAI_API_KEY}"
    elif model.provider == "ollama":
        endpoint = (endpoint or _OLLAMA).rstrip("/").removesuffix("/v1") + "/v1"
    samples = "openai" not in model.provider or not _REASONING_MODEL.search(model.name)
    return {
        "type": "anthropic" if model.provider == "anthropic" else "openai",
        "model": model.name,
        "base_url": endpoint,
        "api_key": key,
        "api_version": (model.api_version or "v1") if model.provider == "azure_openai" else None,
        "max_tokens": model.max_tokens,
        "temperature": model.temperature if samples else None,
        "parameters": {"top_p": model.top_p} if samples and model.top_p is not None else {},
    }


def _instructions(node: Node, document: Document) -> dict[str, Any]:
    problems_before = document.reading.problem_count
    instructions = read_model(_Instructions, node, document)
    if instructions is None or document.reading.problem_count > problems_before:
        return {}
    if (instructions.file is None) == (instructions.inline is None):
        document.report(node, 'needs "file" or "inline", and only one of them')
    elif instructions.file and (cause := file_problem(instructions.file, document)):
        document.report(nearest(node, ["file"]), cause)
    return {"instructions": instructions.inline, "instructions_file": instructions.file}


def _tools(node: Node | None, document: Document) -> tuple[Tool, ...]:
    if node is None or is_null(node):
        return ()
    if not isinstance(node, ListNode):
        document.report(node, f"expected a list, got {describe(node)}")
        return ()
    tools: dict[str, Tool] = {}
    for item in node.items:
        kind = text_of(child(item, "type")) or "function"
        if kind != "function":
            name = quote(text_of(child(item, "name")) or "")
            reason = f"the {quote(kind)} tool {name} cannot run here, only function tools can"
            document.report(item, f"{reason}; {_OWN_AGENT}, or remove the tool")
        elif (tool := read_model(_FunctionTool, item, document)) is not None:
            if cause := file_problem(tool.file, document):
                document.report(nearest(item, ["file"]), cause)
            if tool.name in tools:
                document.report(item, f"duplicate tool name {quote(tool.name)}")
            tools[tool.name] = _function_tool(tool)
    return tuple(tools.values())


def _function_tool(tool: _FunctionTool) -> Tool:
    # HoloDeck's `parameters` are the properties alone, and all of them are required.
    properties = tool.parameters
    parameters = {"type": "object", "properties": properties, "required": list(properties or ())}
    return Tool.model_construct(
        name=tool.name,
        description=tool.description,
        function=f"{tool.file}:{tool.function}",
        parameters=parameters if properties else None,
    )


def _response_format(node: Node | None, document: Document) -> Any:
    if node is None or is_null(node):
        return None
    if isinstance(node, Scalar):
        document = document.reading.open(document.path.parent / node.text)
        node = parse_file(document)
        if node is None:
            return None
    if not isinstance(node, MapNode):
        document.report(node, f"expected a JSON Schema, got {describe(node)}")
        return None
    schema = AnyShape().read(node, document)
    return None if schema is INVALID else schema
