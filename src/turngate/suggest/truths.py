"""Rewrites a short ground truth to the answer that every trial gave."""

import re
from collections.abc import Iterator, Sequence

from turngate.checks.metrics.score import CannotScore, LocalMetric, Sample
from turngate.checks.tools.calls import failure
from turngate.language.json_reply import UnusableReply, pick_field
from turngate.language.numbers import parse_number
from turngate.results.transcript import Exchange
from turngate.suggest.answers import short_answers
from turngate.suggest.rewrites import CannotAccept, Path, Rewrite
from turngate.suite.metrics import threshold_of
from turngate.suite.models import Turn
from turngate.text import quote_start

# A ground truth of more characters than this is wording, which the next run would change again.
_LONGEST = 120
_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
# What an agent says when it has caught its own crash. A reader of the diff has to find the rest.
_NO_ANSWER = re.compile(r"(?i)(?:error|exception)\b|went wrong|^(?:unknown|none|null|n/a)$")
_AMOUNT = re.compile(r"(-?)[$€£¥]?((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)")


def truth_rewrite(
    turn: Turn, metrics: Sequence[LocalMetric], replies: Sequence[Exchange], at: Path
) -> Rewrite:
    """`metrics` are those that fail on the ground truth, and `replies` one of each trial."""
    old = turn.ground_truth
    if not isinstance(old, str):
        raise CannotAccept("its `ground_truth` is a list, and only you can say which to change")
    if len(old) > _LONGEST:
        raise CannotAccept("its `ground_truth` is too long to be replaced by a short answer")
    if any(failure(call) for reply in replies for call in reply.tool_invocations):
        raise CannotAccept("a tool failed, so its reply may be no answer")
    found = (answer for metric in metrics for answer in _answers(metric, replies[0]))
    alike = (each for each in found if _kind(each) == _kind(old) and not _NO_ANSWER.search(each))
    answers = [_written_like(old, answer) for answer in alike]
    for answer in dict.fromkeys(answers):
        if all(_passes(metric, reply, answer) for metric in metrics for reply in replies):
            return Rewrite((*at, "ground_truth"), old, answer)
    if any(all(_passes(metric, replies[0], answer) for metric in metrics) for answer in answers):
        raise CannotAccept("it is unsteady: its trials give different answers")
    reply = quote_start(replies[0].final_message)
    raise CannotAccept(f"no {_kind(old)} is plainly the answer of its reply, {reply}")


def _answers(metric: LocalMetric, reply: Exchange) -> Iterator[str]:
    text = _graded_text(metric, reply)
    if metric.response_path or metric.metric == "equality":
        if 0 < len(text.strip()) <= _LONGEST:
            yield text
    elif text:
        yield from short_answers(reply, acted=False, is_due=True)


def _graded_text(metric: LocalMetric, reply: Exchange) -> str:
    if metric.response_path is None:
        return reply.final_message
    try:
        return pick_field(reply.final_message, metric.response_path, as_json=False)
    except UnusableReply:
        return ""


def _passes(metric: LocalMetric, reply: Exchange, truth: str) -> bool:
    try:
        score = metric.score(Sample(_graded_text(metric, reply), truth, reply.input))
    except (CannotScore, UnusableReply):
        return False
    return score.value >= (threshold_of(metric) or 0)


def _kind(answer: str) -> str:
    """An answer of another kind, such as a status code for a city, is a failure and no change."""
    bare = answer.strip().rstrip(".").lower()
    if bare in ("yes", "no"):
        return "yes or no"
    return "short text" if parse_number(bare) is None else "number"


def _written_like(old: str, answer: str) -> str:
    amount = _AMOUNT.fullmatch(answer) if _PLAIN_NUMBER.fullmatch(old) else None
    return amount[1] + amount[2].replace(",", "") if amount else answer
