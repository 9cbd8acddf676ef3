"""What one span says, in the GenAI conventions, OpenInference, or a framework's older words."""

import json
from contextlib import suppress
from typing import Any

from turngate.results.transcript import ToolInvocation
from turngate.results.usage import TokenUsage
from turngate.text import as_text
from turngate.traces.otlp import Span

_OPERATION = "gen_ai.operation.name"
_KIND = "openinference.span.kind"
_AGENT_PREFIXES = ("gen_ai.", "openinference.", "ai.", "traceloop.")
# What OpenInference writes in place of content that it is told to hide.
HIDDEN = "__REDACTED__"

_ADK_ARGUMENTS, _ADK_RESULT = "gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.tool_response"
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "input.value",
    "ai.toolCall.args",
    "tool_arguments",
    _ADK_ARGUMENTS,
    "gen_ai.prompt",
)
_RESULT = (
    "gen_ai.tool.call.result",
    "output.value",
    "ai.toolCall.result",
    "tool_response",
    _ADK_RESULT,
    "gen_ai.completion",
)

_PROMPT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_COMPLETION = (
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.completion_tokens",
    "llm.token_count.completion",
)
_CACHE_READ = (
    "gen_ai.usage.cache_read.input_tokens",
    "llm.token_count.prompt_details.cache_read",
)
_CACHE_WRITE = (
    "gen_ai.usage.cache_creation.input_tokens",
    "gen_ai.usage.cache_write.input_tokens",
    "llm.token_count.prompt_details.cache_write",
)


def parsed(value: Any) -> Any:
    """Instrumentors give a structure either as it is, or as JSON text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_about_agents(span: Span) -> bool:
    return any(key.startswith(_AGENT_PREFIXES) for key in span.attributes)


def is_agent(span: Span) -> bool:
    return span.word(_OPERATION) == "invoke_agent" or span.word(_KIND) == "AGENT"


def is_whole_run(span: Span) -> bool:
    return is_agent(span) or span.word(_OPERATION) == "invoke_workflow"


def agent_name(span: Span) -> str | None:
    if name := span.word("gen_ai.agent.name", "agent.name"):
        return name
    match parsed(span.first("metadata")):
        case {"lc_agent_name": str(name)}:
            return name
    return (span.name.removeprefix("invoke_agent").strip() or None) if is_agent(span) else None


def conversation_id(span: Span) -> str | None:
    return span.word("session.id", "gen_ai.conversation.id")


def tool_name(span: Span) -> str | None:
    """None unless the span is a tool's run."""
    operation = span.first(_OPERATION)
    name = span.word("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    if operation == "execute_tool" or span.first(_KIND) == "TOOL":
        # A handoff's span does not name the tool that the model called; the model's span does.
        if name is None and not span.name.startswith("handoff"):
            name = span.name.removeprefix("execute_tool ") or "unnamed"
        # Google's ADK sums up parallel calls in one more span.
        return None if name == "(merged tools)" else name
    if span.first("traceloop.span.kind") == "tool":
        return name or span.word("traceloop.entity.name") or span.name
    return span.word("gen_ai.tool.name", "ai.toolCall.name") if operation is None else None


def call_id(span: Span) -> str | None:
    return span.word("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")


def written_arguments(span: Span) -> Any:
    """None where they were not captured."""
    # With capture off, the ADK writes an empty object for both.
    if span.first(_ADK_ARGUMENTS) == span.first(_ADK_RESULT) == "{}":
        return span.first(_ARGUMENTS[0])
    return span.first(*_ARGUMENTS)


def tool_call(span: Span, name: str) -> ToolInvocation:
    args = parsed(written_arguments(span))
    result, failed = _result(span)
    error = None
    if failed or span.error is not None or span.first("error.type"):
        said = as_text(result) if result else None
        error = span.error or span.exception or said or span.word("error.type") or "failed"
    elif span.first("pydantic_ai.tool.deferral.name"):
        error = "not carried out: it waits for approval"
    elif result is None:
        # Such as LangGraph's interrupt, which leaves the status as it is.
        error = span.exception
    return ToolInvocation(
        name=name,
        # Any other value was hidden, cut off at a length limit, or stripped of its name.
        args=args if isinstance(args, dict) else {},
        args_unknown=not isinstance(args, dict),
        result=result,
        # A traceback's lines would differ from one commit to the next.
        error=error and (error.partition("Traceback (most recent")[0].strip() or "failed"),
    )


def _result(span: Span) -> tuple[Any, bool]:
    """What the tool returned, and whether that says that it failed."""
    written = span.first(*_RESULT)
    match value := parsed(written):
        case (
            {"type": "tool", "data": {"content": content, **rest}}
            | {"type": "tool", "content": content, **rest}
            | {"output": {"type": "tool", "content": content, **rest}}
        ):
            # LangChain's ToolMessage.
            return content, rest.get("status") == "error"
        case dict() | list():
            return value, False
    return None if written == HIDDEN else written, False


def asked_for_tools(span: Span) -> bool:
    reasons = span.first("gen_ai.response.finish_reasons", "llm.finish_reason")
    return any(word in str(reasons).lower() for word in ("tool", "function_call"))


def response_id(span: Span) -> str | None:
    return span.word("gen_ai.response.id")


def usage(span: Span) -> TokenUsage | None:
    prompt, completion = _count(span, _PROMPT), _count(span, _COMPLETION)
    is_embedding = span.first(_OPERATION) == "embeddings" or span.first(_KIND) == "EMBEDDING"
    if is_embedding or not (prompt or completion):
        return None
    return TokenUsage.of(
        prompt,
        completion,
        model=span.word("gen_ai.response.model", "llm.model_name", "gen_ai.request.model"),
        provider=span.word("gen_ai.provider.name", "llm.provider", "gen_ai.system"),
        cache_read_tokens=_count(span, _CACHE_READ),
        cache_write_tokens=_count(span, _CACHE_WRITE),
    )


def _count(span: Span, keys: tuple[str, ...]) -> int:
    count = parsed(span.first(*keys))
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**53 else 0
