"""Reads one span in the GenAI conventions, OpenInference, or a framework's older attributes."""

import re
from typing import Any

from turngate.observe.calls import parsed
from turngate.observe.parts import text_of, words_in
from turngate.observe.traces.otlp import Span
from turngate.results.transcript import ToolInvocation
from turngate.results.usage import TokenUsage
from turngate.text import as_text, quote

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
# Each instrumentor has its own spelling: `cache_read.input_tokens`, `cachedInputTokens`, and more.
_ABOUT_TOKENS = re.compile(r"(?:gen_ai\.usage|ai\.usage|llm\.token_count)\.(.*cache.*)", re.I)
_CACHE_READ = re.compile(r"cache[._]?read|(?<!un)cached", re.I)
_CACHE_WRITE = re.compile(r"cache[._]?(?:write|creation)", re.I)
_BEDROCK_MODEL = re.compile(r"arn:aws|(?:[a-z-]+\.)?[a-z][a-z0-9]+\.[a-z]")

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content")
# The kinds of span that are read, or are known to be no tool's run.
_KNOWN_KINDS = frozenset(
    {
        *_MODEL_OPERATIONS,
        *("execute_tool", "invoke_agent", "invoke_workflow", "create_agent", "embeddings"),
        *("retrieval", "rerank", "agent_step", "execute_event_loop_cycle", "chain", "parser"),
        *("execute_structured_output", "tool", "llm", "agent", "embedding", "retriever"),
        *("reranker", "guardrail", "evaluator", "prompt"),
    }
)
_NAMED_LIKE_A_TOOL = re.compile(r"(?:(?:execute|call|run|running|invoke)[ ._-])?tool\b", re.I)
_FINISH_KEY = re.compile(r"(?:^|\.)(?:finish|stop)_?reasons?$", re.I)
_ENDS_WITHOUT_CALLS = frozenset(
    {"stop", "end_turn", "stop_sequence", "length", "max_tokens", "content_filter", "refusal"}
)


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
    if span.word(_KIND) == "AGENT":
        return span.name.removeprefix("invoke_agent").strip() or None
    # With no name for the agent, the Vercel AI SDK puts the model's here.
    operation, _, name = span.name.partition(" ")
    is_named = operation == "invoke_agent" and name != span.word("gen_ai.request.model")
    return (name or None) if is_agent(span) and is_named else None


def conversation_id(span: Span) -> str | None:
    return span.word("session.id", "gen_ai.conversation.id")


def tool_name(span: Span) -> str | None:
    """Returns the tool's name if the span is a tool's run, or else None."""
    operation = span.first(_OPERATION)
    name = span.word("gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    # The Claude Agent SDK leaves the MCP server out of the first, unlike in its own options.
    if name and (whole := span.word("tool_name")) and whole.endswith(name):
        name = whole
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
    """Returns a tool's arguments as the span holds them, or None if they were not captured."""
    # With capture off, the ADK writes an empty object for both.
    if span.first(_ADK_ARGUMENTS) == span.first(_ADK_RESULT) == "{}":
        return span.first(_ARGUMENTS[0])
    written = span.first(*_ARGUMENTS)
    match parsed(written):
        case None:
            # By default, Strands puts them in an event.
            return span.in_event("gen_ai.tool.message", "content")
        case {"args": list(unnamed), "kwargs": dict(named), "sanitize_inputs_outputs": _}:
            # These are the arguments of the wrapper through which smolagents calls a tool.
            return (unnamed[0] if len(unnamed) == 1 and not named else None) if unnamed else named
    return written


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
        # An exception may leave the status as it is, as LangGraph's interrupt does.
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
    """Returns the tool's result, and whether that result says that the tool failed."""
    written = span.first(*_RESULT)
    if written is None:
        written = span.in_event("gen_ai.choice", "message") or span.in_event(
            "tool.output", "output"
        )
    match value := parsed(written):
        case (
            {"type": "tool", "data": {"content": content, **rest}}
            | {"type": "tool", "content": content, **rest}
            | {"output": {"type": "tool", "content": content, **rest}}
        ):
            # LangChain's ToolMessage.
            return content, rest.get("status") == "error"
        case [{"text": str(), **rest}] if not rest:
            # Strands gives the result as one of Bedrock's text blocks.
            return text_of(value), False
        case dict() | list():
            return value, False
    return None if written == HIDDEN else written, False


def is_model(span: Span) -> bool:
    """Tells whether it is a request to a model, or sums some up."""
    if span.word("langsmith.span.kind") == "prompt":
        return False
    kind = span.word(_OPERATION, _KIND)
    return kind in (*_MODEL_OPERATIONS, "LLM") or (kind is None and usage(span) is not None)


def _finish_reasons(span: Span) -> list[str]:
    found = [parsed(value) for key, value in span.attributes.items() if _FINISH_KEY.search(key)]
    reasons = [each for value in found for each in (value if isinstance(value, list) else [value])]
    return [str(reason).lower().replace("-", "_") for reason in reasons if reason]


def asked_for_tools(span: Span) -> bool:
    return any("tool" in reason or "function_call" in reason for reason in _finish_reasons(span))


def ended_without_calls(span: Span) -> bool:
    """Tells whether the finish reason rules out a call.

    Gemini's never does: it says "stop" after one.
    """
    reasons = _finish_reasons(span)
    is_gemini = "gemini" in (_model(span) or "").lower()
    return bool(reasons) and _ENDS_WITHOUT_CALLS.issuperset(reasons) and not is_gemini


def unknown_kind(span: Span) -> str | None:
    """Describes what makes an unread span look like a tool's run, or gives None."""
    if kind := span.word(_OPERATION, _KIND):
        return None if kind.lower() in _KNOWN_KINDS or usage(span) else f"the kind {quote(kind)}"
    for key, value in span.attributes.items():
        *before, last = words_in(key) or [""]
        if last == "name" and before[-1:] == ["tool"]:
            return f"the attribute {quote(key)}"
        if last in ("type", "kind") and isinstance(value, str) and "tool" in words_in(value):
            return f"the kind {quote(value)}"
    return "a name like a tool's" if _NAMED_LIKE_A_TOOL.match(span.name) else None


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
        model=_model(span),
        provider=_provider(span),
        cache_read_tokens=_cached(span, _CACHE_READ),
        cache_write_tokens=_cached(span, _CACHE_WRITE),
    )


def _model(span: Span) -> str | None:
    return span.word("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")


def _provider(span: Span) -> str | None:
    provider = span.word("gen_ai.provider.name", "llm.provider", "gen_ai.system")
    if provider != "strands-agents":
        return provider
    # Strands names itself. Only Bedrock's ids have the model's maker before a dot.
    return "aws" if _BEDROCK_MODEL.match(_model(span) or "") else None


def _cached(span: Span, spelling: re.Pattern[str]) -> int:
    about = filter(None, map(_ABOUT_TOKENS.fullmatch, span.attributes))
    return max((_count(span, (key[0],)) for key in about if spelling.search(key[1])), default=0)


def _count(span: Span, keys: tuple[str, ...]) -> int:
    count = parsed(span.first(*keys))
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**53 else 0
