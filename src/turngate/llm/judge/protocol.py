"""What a run asks of a judge."""

from typing import Protocol

from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.transcript import ReplyKind


class Judge(Protocol):
    """A model that grades replies, and can stand in for the classifier."""

    @property
    def source(self) -> str:
        """Names the model and the prompts' version. Evidence is reused only from the same."""

    async def assess(self, request: EvidenceRequest) -> Evidence:
        """Grades one request. A fault is returned in `Evidence.error`, and is not raised."""

    async def classify(self, reply: str) -> ReplyKind:
        """Raises `NoReply`."""

    async def close(self) -> None: ...
