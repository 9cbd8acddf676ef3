"""The base of the metrics in this folder: what one is given, and what it hands back."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from msgspec import Struct

from turngate.suite.metrics import StandardMetric
from turngate.text import quote_start

if TYPE_CHECKING:
    from turngate.results.evidence import Claim


class Sample(Struct, frozen=True):
    # The final message, as the user saw it.
    reply: str
    # Empty on a turn that has none, where only the metrics that need none are run.
    truth: str
    question: str
    # What the user saw before the final message, oldest first.
    earlier: tuple[str, ...] = ()
    # The user's last few messages before the question, which may hold its subject.
    context: str = ""

    @property
    def whole_text(self) -> str:
        return "\n\n".join((*self.earlier, self.reply))


class Score(Struct, frozen=True):
    value: float
    # What to fix. Without one, a failing result shows the ground truth and the reply.
    reason: str | None = None
    # The rules cannot tell. A suite's judge then decides; without one, `value` stands.
    undecided: bool = False
    # The reply holds the ground truth, but not plainly. A judge or else the reader decides, and
    # `value` is what the rules alone make of it.
    claim: "Claim | None" = None
    # The message that gives another answer, and whether it follows one that gave the right one.
    message: str | None = None
    overrules: bool = False
    # Each separate thing that is wrong, so that a comparison can see a new one.
    faults: tuple[str, ...] = ()
    # Those are texts that the reply must not hold.
    forbidden: bool = False


PERFECT = Score(1.0)


class CannotScore(Exception):
    """The check could not be made, which says nothing about the reply."""


def mismatch(expected: str, got: str) -> str:
    return f"expected {quote_start(expected)}, got {quote_start(got)}"


class LocalMetric(StandardMetric):
    """A metric that needs nothing but the reply and the suite."""

    @abstractmethod
    def score(self, sample: Sample) -> Score:
        """Raises `CannotScore`, or `UnusableReply` for a reply that scores 0."""

    def library(self) -> str | None:
        """Names the distribution that scoring imports on first use."""
        return None

    def require_data(self) -> None:
        """Raises `CannotScore` if scoring needs data that is not installed."""
