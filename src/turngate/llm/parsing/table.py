"""Lists the wire formats that can be read, and reads a response in any of them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from turngate.llm.completion import Completion, InvalidResponse
from turngate.llm.parsing import anthropic_messages, chat_completions, gemini, openai_responses
from turngate.llm.parsing.request import Api, Destination, ModelRequest
from turngate.llm.provider_errors import ProviderError
from turngate.net.sse import ServerEvent

# What a parser raises when JSON does not have the shape of its format.
WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Parser(Protocol):
    def parse_request(self, destination: Destination, body: Mapping[str, Any]) -> ModelRequest: ...

    def parse_response(self, body: Any, destination: Destination) -> Completion: ...

    def parse_stream(self, events: Sequence[ServerEvent], destination: Destination) -> Completion:
        """Raises `StreamCut` if the events end before the response does."""


PARSERS: Mapping[Api, Parser] = {
    "chat": chat_completions,
    "responses": openai_responses,
    "anthropic": anthropic_messages,
    "gemini": gemini,
}


def read_completion(
    destination: Destination, status: int, content: str | Sequence[ServerEvent]
) -> Completion:
    """Reads a body or a stream. Raises `ProviderError`, `ProviderFailed` or `InvalidResponse`."""
    parser = PARSERS[destination.api]
    try:
        if not isinstance(content, str):
            return parser.parse_stream(content, destination)
        if not 200 <= status < 300:
            raise ProviderError.of_response(status, content)
        return parser.parse_response(json.loads(content), destination)
    except ProviderError as error:
        if error.filtered:
            return Completion("", (), stop_reason="content_filter")
        raise
    except json.JSONDecodeError:
        raise InvalidResponse("it is not valid JSON", garbled=True) from None
    except WRONG_SHAPE:
        name = "openai" if destination.api in ("chat", "responses") else destination.api
        raise InvalidResponse(f"it is not in the {name} format") from None
