"""Reads the requests that an agent was seen to send its model, and the responses that it got."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from turngate.llm.completion import InvalidResponse, ToolCall
from turngate.llm.parsing.request import Api, Destination
from turngate.llm.parsing.request import ModelRequest as ModelRequest
from turngate.llm.parsing.request import ToolResult as ToolResult
from turngate.llm.parsing.table import PARSERS, WRONG_SHAPE, read_completion
from turngate.llm.provider_errors import ProviderError
from turngate.llm.stops_and_calls import ProviderFailed
from turngate.net.sse import EventParser
from turngate.results.transcript import StopReason
from turngate.results.usage import TokenUsage
from turngate.values import replace

# The end of a path, and the keys that a body must have there. Other APIs use these paths too.
_ROUTES: tuple[tuple[Api, str, set[str]], ...] = (
    ("chat", r"(?:/deployments/(?P<model>[^/]+))?/chat/completions", {"messages"}),
    ("responses", r"/responses", {"model", "input"}),
    ("responses", r"/v1/responses", {"model"}),
    ("responses", r"/v1/responses", {"prompt"}),
    ("anthropic", r"/messages", {"model", "messages", "max_tokens"}),
    ("anthropic", r"/models/(?P<model>.+):\w+Predict", {"anthropic_version", "max_tokens"}),
    ("anthropic", r"/model/(?P<model>.+)/invoke[a-z-]*", {"anthropic_version", "messages"}),
    ("gemini", r"(?:/models/(?P<model>.+))?:(?:generate|streamGenerate)Content", {"contents"}),
)
# A maker and a model, with a version, a size or a word for a cheaper service. Or a tuned model.
# Whatever else a name carries, such as `@preset/x`, `:online` or an ARN, selects more than a model.
_PLAIN_MODEL = re.compile(
    r"[\w./-]+(?:[:@](?:\d[\w.-]*|latest|free|floor|nitro|thinking))?|ft:[\w.:-]+"
)
# Names of services that choose a model, or that search before they answer.
_SERVICE_WORD = re.compile(
    r"(?<![a-z])(?:auto|router|presets?|agents?|(?:re)?search|online|sonar|compound)(?![a-z])"
)


class ModelResponse(Struct, frozen=True):
    text: str = ""
    # What the model said ahead of calls that `text` follows.
    interim_texts: tuple[str, ...] = ()
    # The calls that the agent is asked to run. Gemini's may have an empty id.
    calls: tuple[ToolCall, ...] = ()
    # The calls that the provider ran itself, with their results. They came before `calls`.
    provider_calls: tuple[ToolCall, ...] = ()
    # None for a reply that ended as it should.
    stop_reason: StopReason | None = None
    # `prices.priced` adds the cost, unless the response gave one.
    usage: TokenUsage | None = None
    # The ids of the response, its items and its calls, to which later requests may refer.
    ids: tuple[str, ...] = ()
    # Why this is no reply.
    error: str | None = None
    # The error says nothing about the agent. Any other is the fault of its request or its model.
    outage: bool = False
    # The error is only that the body ended early or is not JSON, as when the agent hung up.
    is_incomplete: bool = False
    # Trying again will not end the outage, as with a rejected key.
    lasting: bool = False
    # The HTTP status of the error, or the one that an error inside a stream stands for.
    error_status: int | None = None
    # The forms that could not be read. Calls may be missing when there is one.
    unread: tuple[str, ...] = ()


def read_request(url: str, body: Mapping[str, Any]) -> ModelRequest | None:
    """Reads a request, or returns None if it is in none of the wire formats. It never raises."""
    try:
        destination = _destination(url, body)
        if destination is None:
            return None
        request = PARSERS[destination.api].parse_request(destination, body)
    except WRONG_SHAPE:
        return None
    name = request.model
    if _PLAIN_MODEL.fullmatch(name) and not _SERVICE_WORD.search(name.lower()):
        return request
    dependency = f"the model `{name}`" if name else "a model that only the provider knows"
    return replace(request, dependencies=(dependency, *request.dependencies))


def _destination(url: str, body: Mapping[str, Any]) -> Destination | None:
    parts = urlsplit(url)
    path = unquote(parts.path)
    for api, pattern, keys in _ROUTES:
        if keys <= body.keys() and (found := re.search(f"{pattern}/?$", path)):
            address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            model = body.get("model") or found.groupdict().get("model") or ""
            return Destination(api, address, model) if isinstance(model, str) else None
    return None


def read_response(
    request: ModelRequest, status: int, content_type: str, body: bytes
) -> ModelResponse:
    """Reads a whole body, after any `Content-Encoding` was undone. It never raises."""
    destination = request.destination
    kind = content_type.partition(";")[0].strip().lower()
    try:
        if not 200 <= status < 300 or kind.endswith("json"):
            reply = read_completion(destination, status, body.decode("utf-8-sig", "replace"))
        elif kind == "text/event-stream":
            parser = EventParser()
            reply = read_completion(destination, status, parser.feed(body) + parser.finish())
        else:
            return ModelResponse(unread=(f"a response of type `{kind}`",))
    except ProviderError as error:
        return ModelResponse(
            error=error.describe(destination.address),
            outage=error.is_outage,
            lasting=error.is_outage and not error.is_transient,
            error_status=error.status,
        )
    except ProviderFailed as error:
        return ModelResponse(error=f"{destination.address}: {error}", outage=True)
    except InvalidResponse as error:
        if error.garbled:
            message = error.describe(destination.address)
            return ModelResponse(error=message, outage=True, is_incomplete=True)
        # The agent's own client may well be able to read it.
        return ModelResponse(unread=(f"a response ({error})",))
    return ModelResponse(
        reply.text,
        reply.interim_texts,
        reply.calls,
        reply.provider_calls,
        reply.stop_reason,
        reply.usage,
        reply.ids,
        error=reply.unknown_finish or reply.error,
        outage=reply.unknown_finish is not None,
        unread=reply.unread,
    )
