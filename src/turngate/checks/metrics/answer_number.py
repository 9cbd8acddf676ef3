"""Grades a reply against a ground truth that is a number."""

import re
from dataclasses import replace

from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.language.answers.final import Answer, Reading
from turngate.language.answers.mentions import ABOUT, STATING, Mention
from turngate.language.answers.stance import DISCLAIMER, Stance
from turngate.language.numbers import Number
from turngate.text import quote_start

_NONE = re.compile(
    r"(?i)^(?:none|nothing)\b|\b(?:there(?: is|'s| are| was| were)|you (?:have|had|owe)|found) "
    r"(?:currently )?(?:none|nothing|no(?! (?:data|info|record|way|access|figure|value|answer)))\b"
    r"|\bno (?:change|difference)\b"
)
_FALL = r"(?:decreas|declin|drop|f[ae]ll|down|reduc|shr[au]nk|los[st]|deficit|lower|less|fewer)\w*"
_FALL_BEFORE = re.compile(rf"\b{_FALL}(?:(?: \w+){{0,3}} by| of| is| was|:)? {ABOUT}$")
_FALL_AFTER = re.compile(rf"(?: \w+)? (?!down){_FALL}")


def score_number(metric: AnswerMetric, sample: Sample, truth: Number) -> Score:
    for message in (sample.reply, *reversed(sample.earlier)):
        if score := _score_message(metric, Reading(message, sample.question, truth), truth):
            return score
        if DISCLAIMER.search(message.lower()):
            break
    reason = f"expected {quote_start(truth.text)}, found no answer in {quote_start(sample.reply)}"
    return Score(0.0, reason, undecided=bool(sample.reply.strip()))


def _score_message(metric: AnswerMetric, reading: Reading, truth: Number) -> Score | None:
    """None if the message gives no answer."""
    answer = reading.answer()
    stated = answer and STATING.search(answer.forms[0].before)
    if truth.value == 0 and _NONE.search(reading.text) and not stated:
        return PERFECT
    agreeing = [mention for mention in reading.mentions if _agrees(metric, mention, truth)]
    expected = f"expected {quote_start(truth.text)}"
    if answer and any(form in agreeing for form in answer.forms):
        if all(rival in agreeing for rival in answer.rivals):
            return PERFECT
    elif not answer:
        if not (refused := [m.stance for m in agreeing if m.stance is not Stance.ASSERTED]):
            return None
        reason = f"{mismatch(truth.text, reading.text)} (the reply {refused[-1].value})"
        return Score(0.0, reason, undecided=refused[-1] is Stance.DOUBTED)
    if answer.rivals:
        offered = sorted((answer.forms[0], *answer.rivals), key=lambda m: m.number.start)
        values = ", ".join(quote_start(mention.number.text) for mention in offered[:3])
        return Score(0.0, f"{expected}, got more than one answer: {values}", undecided=True)
    return _wrong(metric, answer, truth, agreeing)


def _wrong(metric: AnswerMetric, answer: Answer, truth: Number, agreeing: list[Mention]) -> Score:
    number = answer.forms[0].number
    reason = mismatch(truth.text, number.text)
    if metric.same_number(replace(number, value=-number.value), truth):
        reason += " (the sign differs)"
    elif agreeing:
        reason += " (the expected number appears, but not as the final answer)"
    return Score(0.0, reason, undecided=any(mention in agreeing for mention in answer.contenders))


def _agrees(metric: AnswerMetric, mention: Mention, truth: Number) -> bool:
    number, before = mention.number, mention.before
    signs = [1]
    # "Fell by 5" answers both "what was the change?" (-5) and "how far did it fall?" (5).
    if number.value > 0 and (_FALL_BEFORE.search(before) or _FALL_AFTER.match(mention.after)):
        signs = [1, -1]
    elif number.value > 0 and _is_bracketed_value(before, mention.after):
        # Brackets are a minus sign in accounts, and may be mere brackets elsewhere.
        in_accounts = (number.currency or "," in number.text) and "answer" not in before
        signs = [-1] if in_accounts else [1, -1]
    return any(metric.same_number(replace(number, value=s * number.value), truth) for s in signs)


def _is_bracketed_value(before: str, after: str) -> bool:
    stated = STATING.search(before) or before.rstrip("( ")[-2:] in ("", "of") or "|" in before[-3:]
    return before.endswith("(") and after.startswith(")") and bool(stated)
