"""Answers of judges, the reader and code graders. Saving them keeps grading itself pure."""

from typing import Any

from msgspec import Struct

from turngate.results.transcript import Exchange, ToolInvocation
from turngate.results.usage import TokenUsage
from turngate.suite.fields import Record
from turngate.suite.metrics import EvidenceMetric, StandardMetric


class Claim(Struct, frozen=True):
    """What the reader is asked: whether `reply` gives `answer` to `question`."""

    question: str
    reply: str
    # In the reply's own spelling. None asks whether the reply, which is then the user's, agrees.
    answer: str | None = None
    # Another value that must not be the answer too.
    rival: str | None = None
    # What was said after the reply. None of it may give another answer.
    later: tuple[str, ...] = ()
    # The reply plainly gives the answer or agrees, so only the rest is in question.
    is_plain: bool = False
    # For consent, the tool's name in words: if the question may offer another step, and if the
    # user may have agreed to another.
    offered: str | None = None
    agreed: str | None = None


class EvidenceRequest(Struct, frozen=True):
    """One question for a judge, the reader or a code grader, about one turn."""

    # A digest of the question and all it shows. The threshold is not part of it.
    key: str
    metric: EvidenceMetric | StandardMetric
    case_name: str
    turn_index: int
    # Every exchange before the one being graded.
    history: tuple[Exchange, ...]
    input: str
    # All that the user saw for a judge, and the final message for a code grader. Narrowed by the
    # metric's `response_path`.
    response: str
    ground_truth: str | None
    tool_invocations: tuple[ToolInvocation, ...]
    retrieval_context: tuple[str, ...]
    turn_config: dict[str, Any]
    # Each message of the reply, as the user saw it.
    messages: tuple[str, ...] = ()
    # What is graded: the turn's exchanges, or for a rule of `always` one of them.
    exchanges: tuple[Exchange, ...] = ()
    # In a goal turn no reply is the one that counts, so a judge grades them together.
    whole_turn: bool = False
    # It is about what the rules of `answer` or `confirm_before` left open.
    settles_rules: bool = False
    # Set on a question for the reader, which is shown nothing else.
    claim: Claim | None = None


class Evidence(Record):
    """The answer to an `EvidenceRequest`."""

    # A digest of the question that was asked.
    key: str
    # Who answered: a judge's model and prompt version, or a digest of a grader's source.
    source: str
    # From 0 to 1.
    score: float | None = None
    # A code grader's own decision.
    passed: bool | None = None
    # The reason that was given for the score.
    reason: str | None = None
    # A judge's marked items, or a code grader's own `details`.
    details: Any = None
    # Why there is no answer. A judge's error leaves the turn errored, and a code grader's fails it.
    error: str | None = None
    # The code grader's error was a provider's outage, which leaves the check ungraded too.
    outage: bool = False
    # What the judge spent.
    token_usage: TokenUsage | None = None
