"""What a run asks of a judge."""

from collections.abc import Sequence
from typing import Protocol

from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.transcript import Exchange, ReplyKind
from turngate.suite.action import SimulatedUser


class Judge(Protocol):
    """A model that grades replies, and can stand in for the classifier and the user."""

    @property
    def source(self) -> str:
        """Names the model and the prompts' version. Evidence is reused only from the same."""

    async def assess(self, request: EvidenceRequest) -> Evidence:
        """A fault is returned, in `Evidence.error`."""

    async def classify(self, reply: str) -> ReplyKind:
        """Raises `NoReply`."""

    async def play_user(self, user: SimulatedUser, history: Sequence[Exchange]) -> str:
        """The user's next message. Raises `NoReply`."""

    async def close(self) -> None: ...
