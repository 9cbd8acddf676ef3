"""A conversation's recorded model responses, and how a later trial fared against them."""

from typing import Literal

from turngate.results.usage import TokenUsage
from turngate.suite.fields import Record

RequestPart = Literal["model", "settings", "instructions", "tools", "messages"]


class RecordedResponse(Record):
    """One model response. Nothing in it can be read without the request that it answered."""

    # A digest of the request.
    id: str
    # The response, encrypted under a key that is derived from the request.
    sealed: str
    # Short digests of the request's pieces, which show where a later request differs from it.
    # A part is left out where it is the same as in the response before.
    outline: dict[RequestPart, str]


class Recording(Record):
    """The model responses of one trial, in the order in which they were requested."""

    # The case's name.
    case: str
    # The number of the trial that was recorded.
    trial: int
    # The responses, in the order in which they were requested.
    responses: tuple[RecordedResponse, ...]
    # When it was recorded, if a request told the model the present date or time.
    day: str | None = None


class RequestDifference(Record):
    """Where a trial's first request that the recording could not answer differs from it."""

    # The turn in which the requests first differ.
    turn_index: int
    # The part of the request that differs.
    part: RequestPart
    # The tool's or the setting's name, or a place such as "line 3". Null for a removal.
    place: str | None = None


class Replay(Record):
    """How a trial fared against the base's recording of its case."""

    # The number of the baseline's trial that was recorded.
    base_trial: int
    # The recording answered every model request, and there was at least one.
    unchanged: bool
    # It is unchanged, and it also sent every request of the recording.
    complete: bool
    # Null if no request differed, though one that is never reused may have been sent live.
    change: RequestDifference | None = None
    # The model was told the date or time of the recording, so a response may be wrong by now.
    date_moved: bool = False
    # What the reused responses had cost when they were recorded.
    saved: TokenUsage | None = None
