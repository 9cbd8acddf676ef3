"""Encrypts a conversation's model responses, and gives each back to the request it answered."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from datetime import date

from msgspec import Struct

from turngate.observe.fingerprint import Fingerprint, Outline
from turngate.results.recording import RecordedResponse, Recording, RequestPart

# These headers describe how the response travelled, or belong to the run that got it.
_UNRECORDED_HEADERS = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "connection", "set-cookie"}
)
# An agent may compute with a rate limit. Any other header's value may name the team's account.
_AMOUNT = re.compile(r"(?:[\d.]{1,9}(?:[hms]|ms)?){1,3}(?<!\d{10})")


class RawResponse(Struct, frozen=True):
    status: int
    # The names are in lower case. An agent may read any of these.
    headers: Mapping[str, str]
    body: str


def record(case: str, trial: int, answered: Sequence[tuple[Fingerprint, RawResponse]]) -> Recording:
    responses = []
    before: Outline = {}
    for request, response in answered:
        changed = {part: new for part, new in request.outline.items() if before.get(part) != new}
        sealed = _encrypt(response, request)
        responses.append(RecordedResponse(id=request.id, sealed=sealed, outline=changed))
        before = request.outline
    day = str(date.today()) if any(request.tells_the_time for request, _ in answered) else None
    return Recording(case=case, trial=trial, responses=tuple(responses), day=day)


class Player:
    """Gives each response of a recording once, in whatever order the requests come."""

    def __init__(self, recording: Recording) -> None:
        self._unused: list[tuple[RecordedResponse, Outline]] = []
        self._last: Outline = {}
        for response in recording.responses:
            self._last = {**self._last, **response.outline}
            self._unused.append((response, self._last))

    @property
    def is_used_up(self) -> bool:
        return not self._unused

    def answer(self, request: Fingerprint) -> RawResponse | None:
        for index, (response, _) in enumerate(self._unused):
            if response.id == request.id and (opened := _decrypt(response.sealed, request)):
                del self._unused[index]
                return opened
        return None

    def difference(self, request: Fingerprint) -> tuple[RequestPart, str | None] | None:
        """Finds where a request with no answer differs from the most similar recorded one."""

        def parts_in_common(outline: Outline) -> int:
            return sum(outline.get(part) == marks for part, marks in request.outline.items())

        outlines = [outline for _, outline in self._unused]
        return request.difference(max(outlines, key=parts_in_common)) if outlines else None


def _encrypt(response: RawResponse, request: Fingerprint) -> str:
    from nacl.secret import SecretBox

    headers = {
        name: value if name == "content-type" or _AMOUNT.fullmatch(value) else "recorded"
        for name, value in response.headers.items()
        if name not in _UNRECORDED_HEADERS
    }
    # A response often repeats its request's instructions and tools.
    packer = zlib.compressobj(zdict=request.text)
    packed = packer.compress(json.dumps([response.status, headers, response.body]).encode())
    return b64encode(SecretBox(request.key).encrypt(packed + packer.flush())).decode()


def _decrypt(sealed: str, request: Fingerprint) -> RawResponse | None:
    """Decrypts a response. A damaged one gives None, so that the request goes live."""
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    try:
        packed = SecretBox(request.key).decrypt(b64decode(sealed))
        return RawResponse(*json.loads(zlib.decompressobj(zdict=request.text).decompress(packed)))
    except (CryptoError, ValueError, zlib.error):
        return None
