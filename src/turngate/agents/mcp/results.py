"""Turns the result of an MCP tool into what the model reads and what the checks see."""

from typing import Any

from mcp.types import (
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from turngate.checks.tools.calls import parsed
from turngate.llm.completion import ToolCall
from turngate.text import as_text
from turngate.values import replace


def answered(call: ToolCall, result: CallToolResult) -> ToolCall:
    """The model reads the content, as in an MCP host. Checks see the structured form, if any."""
    text = "\n".join(map(_block_text, result.content))
    structured: Any = result.structured_content
    if structured is not None and not text.strip():
        text = as_text(structured)
    if result.is_error:
        return call.answered(error=text.strip() or "the tool failed, and gave no reason")
    if structured is None:
        return call.answered(text)
    # The Python SDK wraps whatever is not an object as `{"result": ...}`.
    if isinstance(structured, dict) and list(structured) == ["result"]:
        is_own_object = bool(result.content) and parsed(text) == structured
        structured = structured if is_own_object else structured["result"]
    return replace(call.answered(structured), shown=text)


def _block_text(block: ContentBlock) -> str:
    """Gives a block's text. Binary content is only named, since Chat Completions takes none."""
    match block:
        case TextContent(text=text) | EmbeddedResource(resource=TextResourceContents(text=text)):
            return text
        case EmbeddedResource(resource=resource):
            return f"[binary resource {resource.uri}, not shown]"
        case ResourceLink():
            about = f": {block.description}" if block.description else ""
            return f"[link to {block.name} at {block.uri}{about}]"
    return f"[{block.type} of type {block.mime_type}, not shown]"
