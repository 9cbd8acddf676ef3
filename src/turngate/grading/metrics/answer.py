"""`answer`: the reply's final answer is a numeric ground truth, or it contains a text one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from turngate.grading.answers.statement import stated_number
from turngate.grading.answers.visible import visible_text
from turngate.grading.metrics.phrase import has_phrase
from turngate.grading.metrics.score import PERFECT, Sample, Score, mismatch, quoted
from turngate.grading.metrics.tolerance import within_tolerance
from turngate.grading.numbers import Number, parse_number
from turngate.model.metrics import AnswerMetric

if TYPE_CHECKING:
    from turngate.grading.answers.final import Answer, Reading
    from turngate.grading.answers.mentions import Mention

# From this many digits on, an order number or the like does not equal the ground truth by chance.
_IDENTIFIER_DIGITS = 4
# Set apart by punctuation, as it is not in "No problem, yes it is".
_YES_OR_NO = re.compile(r"[\s*_#>]*+(yes|no)[*_]*+(?:[,.:;!\n]| ?[—–]| -)", re.IGNORECASE)


def score_answer(metric: AnswerMetric, sample: Sample) -> Score:
    truth = _numeric_truth(sample.truth)
    if truth is None:
        return _score_text(visible_text(sample.reply), visible_text(sample.truth))
    if (stated := stated_number(sample.reply)) and _matches(metric, stated, truth):
        return PERFECT
    if (bare := _bare_number(sample.reply)) is not None:
        if _matches(metric, bare, truth):
            return PERFECT
        return Score(0.0, _wrong(metric, bare, truth))
    return _score_prose(metric, sample, truth)


def _score_text(reply: str, truth: str) -> Score:
    if has_phrase(reply, truth) and not _opens_with_the_opposite(reply, truth):
        return PERFECT
    return Score(0.0, mismatch(truth, reply))


def _opens_with_the_opposite(reply: str, truth: str) -> bool:
    """The reply "Yes, there is no fee" holds the word "no", and answers yes."""
    opening = _YES_OR_NO.match(reply)
    wanted = truth.strip(" .!").lower()
    return opening is not None and wanted in ("yes", "no") and opening[1].lower() != wanted


def _numeric_truth(text: str) -> Number | None:
    text = text.strip()
    # Leading zeros make it a code, such as a postal one.
    if len(text) > 1 and text.startswith("0") and text.isdecimal():
        return None
    return _bare_number(text)


def _bare_number(text: str) -> Number | None:
    return parse_number(text.strip().strip("*`").removesuffix("."))


def _score_prose(metric: AnswerMetric, sample: Sample, truth: Number) -> Score:
    from turngate.grading.answers.final import Reading

    reading = Reading(sample.reply, sample.question)
    if truth.value == 0 and reading.says_none():
        return PERFECT
    answers = []
    for answer in _answers(reading, truth):
        given = (answer.chosen, *answer.restatements)
        if any(_agrees(metric, m, truth) for m in given) and all(
            _agrees(metric, rival, truth) for rival in answer.rivals
        ):
            return PERFECT
        answers.append(answer)
    expected = f"expected {quoted(truth.text)}"
    if not answers:
        return Score(0.0, f"{expected}, found no answer in {quoted(sample.reply)}")
    shown = next((a for a in answers if a.chosen.number.percent and truth.percent), answers[0])
    if shown.rivals:
        offered = sorted((shown.chosen, *shown.rivals), key=lambda mention: mention.number.start)
        values = ", ".join(quoted(mention.number.text) for mention in offered[:3])
        return Score(0.0, f"{expected}, got more than one answer: {values}")
    if shown.chosen.kind in ("year", "name") and len(shown.chosen.number.text) != len(truth.text):
        return Score(0.0, f"{expected}, found no answer in {quoted(sample.reply)}")
    reason = _wrong(metric, shown.chosen.number, truth)
    if any(_matches(metric, mention.number, truth) for mention in reading.mentions):
        reason += " (the expected number appears, but not as the final answer)"
    return Score(0.0, reason)


def _answers(reading: "Reading", truth: Number) -> Iterator["Answer"]:
    """The reply's main answer, then its answer of each other kind that the truth could be."""
    main = reading.answer()
    if main is None:
        return
    yield main
    kinds = {
        "amount": not truth.percent,
        "percent": truth.percent or bool(truth.step and not truth.currency and not truth.scale),
        "year": _is_identifier(truth),
        "name": _is_identifier(truth),
    }
    for kind in ("amount", "percent", "year", "name"):
        if kinds[kind] and kind != main.chosen.kind and (other := reading.answer_of_kind(kind)):
            yield other


def _is_identifier(truth: Number) -> bool:
    return truth.text.isdecimal() and len(truth.text) >= _IDENTIFIER_DIGITS


def _agrees(metric: AnswerMetric, mention: "Mention", truth: Number) -> bool:
    number = mention.number
    # "Fell by 5" answers both "what was the change?" (-5) and "how far did it fall?" (5).
    if truth.value < 0 < number.value and mention.falls:
        number = replace(number, value=-number.value)
    return _matches(metric, number, truth)


def _matches(metric: AnswerMetric, number: Number, truth: Number) -> bool:
    if number.currency and truth.currency and number.currency != truth.currency:
        return False
    return any(_close(metric, value, truth) for value in _readings(number, truth))


def _readings(number: Number, truth: Number) -> Iterator[Fraction]:
    """The values that the number can stand for, in the unit in which the truth is written."""
    if number.out_of is not None and not truth.percent and "/" not in truth.text:
        yield number.value * number.out_of
    if (number.percent, number.scale) == (truth.percent, truth.scale):
        yield number.value
        return
    if (number.percent and (truth.currency or truth.scale)) or (
        truth.percent and (number.currency or number.scale)
    ):
        return
    yield number.value * number.factor / truth.factor
    # A bare truth may be in millions, as its source was; a percentage matches at either scale.
    if not truth.scale:
        yield number.value


def _close(metric: AnswerMetric, value: Fraction, truth: Number) -> bool:
    if value == truth.value:
        return True
    absolute, relative = metric.absolute_tolerance, metric.relative_tolerance
    if absolute is not None or relative is not None:
        return within_tolerance(value, truth.value, absolute or 0.0, relative or 0.0)
    if not truth.step:
        return False
    # A half rounds away from zero.
    excess = (value - truth.value) * (-1 if value < 0 else 1)
    return -truth.step <= 2 * excess < truth.step


def _wrong(metric: AnswerMetric, number: Number, truth: Number) -> str:
    reason = mismatch(truth.text, number.text)
    if _matches(metric, replace(number, value=-number.value), truth):
        return f"{reason} (the sign differs)"
    return reason
