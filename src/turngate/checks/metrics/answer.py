"""`answer`: the reply gives the ground truth as its answer, in whatever spelling."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from pydantic import Field

from turngate.checks.metrics.score import PERFECT, LocalMetric, Sample, Score, mismatch
from turngate.language.answers.plain import LONGEST, Asked
from turngate.language.numbers import Number, parse_number, within_tolerance
from turngate.suite.fields import Amount, Flag

# Of the user's messages, only so much is read.
_ASKED_CHARACTERS = 2_000


class AnswerMetric(LocalMetric):
    """The reply gives the ground truth as its answer."""

    metric: Literal["answer"] = Field(description="The metric.")
    absolute_tolerance: Amount | None = Field(
        None,
        description="Accepts a number that differs by this much. Without a tolerance, an integer "
        "must match exactly, and a decimal to the digits of the ground truth.",
    )
    relative_tolerance: Amount | None = Field(
        None,
        description="Accepts a number that differs by this share of the ground truth. Meeting "
        "either tolerance is enough.",
    )
    verify: Flag = Field(
        True,
        description="Has the judge, or else the reader, confirm a reply that is not plain. With "
        "`false`, any mention passes unless a word right beside it denies or doubts it.",
    )

    def score(self, sample: Sample) -> Score:
        return _remembered_score(self, sample)

    def score_afresh(self, sample: Sample) -> Score:
        if sample.reply.strip() == sample.truth.strip():
            return PERFECT
        asked = Asked(_lower(sample.question), _lower(sample.context))
        score = self._score(sample, asked)
        # Codes are values, which the rules compare better than a model does.
        other = asked.other_subject_in(sample.whole_text.lower()) if score.claim else None
        if other and other.split()[-1] not in sample.truth.lower():
            reason = f"{mismatch(sample.truth, sample.reply)} (the reply is about {other})"
            return Score(0.0, reason, undecided=True)
        return score

    def _score(self, sample: Sample, asked: Asked) -> Score:
        truth = _numeric_truth(sample.truth)
        # Each of the two compiles many patterns, so only the one that is needed is imported.
        if truth is None:
            from turngate.checks.metrics.answer_text import score_text

            return score_text(sample, asked)
        if self._ends_plainly_in(sample.reply, truth, asked):
            return PERFECT
        from turngate.checks.metrics.answer_number import score_number

        return score_number(self.same_number, sample, truth, asked)

    def _ends_plainly_in(self, reply: str, truth: Number, asked: Asked) -> bool:
        """Recognises "The total is $25,587." without importing the rules for prose."""
        before, space, last = reply.removesuffix(".").rpartition(" ")
        number = parse_number(last) if len(reply) < LONGEST else None
        if number is None or not self.same_number(number, truth):
            return False
        return asked.is_answered_plainly(_lower(before + space), "")

    def same_number(self, number: Number, truth: Number) -> bool:
        if number.currency and truth.currency and number.currency != truth.currency:
            return False
        return any(self._close(value, truth) for value in _readings(number, truth))

    def _close(self, value: Fraction, truth: Number) -> bool:
        if value == truth.value:
            return True
        absolute, relative = self.absolute_tolerance, self.relative_tolerance
        if absolute is not None or relative is not None:
            return within_tolerance(value, truth.value, absolute or 0.0, relative or 0.0)
        if not truth.step:
            return False
        # A half rounds away from zero.
        excess = (value - truth.value) * (-1 if value < 0 else 1)
        return -truth.step <= 2 * excess < truth.step


# Where a judge or the reader is needed, a reply is scored to find the question, and to grade it.
_remembered_score = lru_cache(256)(AnswerMetric.score_afresh)


def _lower(text: str) -> str:
    return text[-_ASKED_CHARACTERS:].lower().replace("’", "'")


def _numeric_truth(text: str) -> Number | None:
    text = text.strip().strip("*`").removesuffix(".")
    # Leading zeros make it a code, such as a postal one.
    return None if re.fullmatch(r"0\d+", text) else parse_number(text)


def _readings(number: Number, truth: Number) -> Iterator[Fraction]:
    """Yields the values that the number can stand for, in the ground truth's unit."""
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
    # Only a whole number with no currency can be a count of cents.
    if not truth.scale and (number.scale >= 0 or not (truth.step or truth.currency)):
        yield number.value
