"""Decides when two model requests are the same, and says where they differ when they are not.

The address, body, headers and proxy count, and in Python the client's timeout. A key counts by the
name of its variable. One from anywhere else counts by its digest, unless it is a JWT or a Google
access token, which each run gets anew. Headers about the client, such as its version, trace ids and
the provider's cookies, are left out. The id of a Gemini call, which a framework may make up, counts
only by which result it pairs with which call.
"""

import hashlib
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from msgspec import Struct
from pydantic_core import to_json

from turngate.llm.parsing.gemini import number_call_ids
from turngate.llm.parsing.request import Api
from turngate.llm.traffic import ModelRequest, read_request
from turngate.observe.clock import Period, mask_present
from turngate.results.recording import RequestPart

# Every header counts, except those known to describe only the client, the connection or a trace.
_MEANINGLESS_HEADER = re.compile(
    r"user-agent|x-goog-api-client|x-stainless-(?!.*timeout).*|connection"
    r"|content-length|accept-encoding|idempotency-key|x-(?:client-)?request-id"
    r"|traceparent|tracestate|baggage|sentry-trace|b3|x-b3-.*|x-datadog-.*"
)
# A digest this short cannot give a piece's text away, but still finds the piece that differs.
_DIGEST_BYTES = 2

Outline = Mapping[RequestPart, str]
# What a reader calls a piece of a request, and a digest of it.
_Piece = tuple[str, bytes]


class Fingerprint(Struct, frozen=True, dict=True):
    """A request's address, meaningful headers and body, with the present date and time masked."""

    url: str
    headers: Mapping[str, str]
    body: Mapping[str, Any]
    tells_the_time: bool

    @classmethod
    def of(
        cls,
        url: str,
        headers: Mapping[str, str],
        body: str,
        periods: Sequence[Period],
        api: Api | None,
    ) -> "Fingerprint":
        meaningful = {k: v for k, v in headers.items() if not _MEANINGLESS_HEADER.fullmatch(k)}
        masked = mask_present(body, periods)
        try:
            fields = json.loads(masked)
        except ValueError:
            # The time stood as a number, where a mask is not valid JSON.
            fields = json.loads(body)
        if api == "gemini":
            number_call_ids(fields)
        return cls(url, meaningful, fields, masked != body)

    @cached_property
    def text(self) -> bytes:
        """The request as JSON.

        Only its top level is sorted, since a model sees deeper keys in order.
        """
        return _json([self.url, sorted(self.headers.items()), sorted(self.body.items())])

    @cached_property
    def key(self) -> bytes:
        """The key of the response to it. Only someone who can send the request can derive it."""
        return hashlib.sha256(b"turngate response key\0" + self.text).digest()

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(b"turngate request id\0" + self.key).hexdigest()[:24]

    @cached_property
    def outline(self) -> Outline:
        digests = {
            part: b"".join(digest for _, digest in each) for part, each in self._pieces.items()
        }
        return {part: b64encode(each).decode() for part, each in digests.items()}

    def difference(self, recorded: Outline) -> tuple[RequestPart, str | None] | None:
        """Returns the first part that differs from the recording, and the first new piece in it."""
        for part, pieces in self._pieces.items():
            if self.outline[part] != recorded.get(part):
                digests = b64decode(recorded.get(part, ""))
                known = {
                    digests[at : at + _DIGEST_BYTES] for at in range(0, len(digests), _DIGEST_BYTES)
                }
                return part, next((name for name, digest in pieces if digest not in known), None)
        return None

    @cached_property
    def _pieces(self) -> dict[RequestPart, list[_Piece]]:
        request = read_request(self.url, self.body)
        if request is None:
            return {part: [] for part in get_args(RequestPart)}
        return {
            "model": _named([(request.model, request.model)]),
            "settings": _named(self._settings(request)),
            "instructions": _in_order("line", _json(request.instructions).split(rb"\n")),
            "tools": _named(request.tools.items()),
            "messages": _in_order("message", map(_json, request.messages)),
        }

    def _settings(self, request: ModelRequest) -> Iterator[tuple[str, Any]]:
        yield "address", self.url
        yield from sorted(request.settings.items())
        yield from sorted(self.headers.items())


def _json(value: object) -> bytes:
    try:
        return to_json(value, inf_nan_mode="constants")
    except ValueError:
        # Only the standard library writes a lone surrogate.
        return json.dumps(value).encode()


def _named(pieces: Iterable[tuple[str, Any]]) -> list[_Piece]:
    return [(piece[0], hashlib.sha256(_json(piece)).digest()[:_DIGEST_BYTES]) for piece in pieces]


def _in_order(noun: str, pieces: Iterable[bytes]) -> list[_Piece]:
    """Gives each piece a digest of all pieces so far, so that none can be guessed by itself."""
    so_far, digests = hashlib.sha256(), []
    for number, piece in enumerate(pieces, 1):
        so_far.update(piece + b"\0")
        digests.append((f"{noun} {number}", so_far.digest()[:_DIGEST_BYTES]))
    return digests
