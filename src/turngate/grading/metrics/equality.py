"""`equality`: the reply is the ground truth, character for character."""

import unicodedata

from turngate.grading.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.grading.metrics.words import composed
from turngate.model.metrics import EqualityMetric

# How much of the common start is shown before the first difference.
_LEAD = 20


def score_equality(metric: EqualityMetric, sample: Sample) -> Score:
    got, expected = _normalised(metric, sample.reply), _normalised(metric, sample.truth)
    if got == expected:
        return PERFECT
    if got.split() == expected.split():
        return Score(0.0, "differs only in white space; `strip_whitespace: true` would accept it")
    pairs = enumerate(zip(got, expected, strict=False))
    same = next((index for index, (a, b) in pairs if a != b), min(len(got), len(expected)))
    if same > 2 * _LEAD:
        got, expected = "…" + got[same - _LEAD :], "…" + expected[same - _LEAD :]
    return Score(0.0, mismatch(expected, got))


def _normalised(metric: EqualityMetric, text: str) -> str:
    text = composed(text)
    if metric.case_insensitive:
        text = text.casefold()
    if metric.strip_punctuation:
        text = text.translate({ord(mark): None for mark in set(text) if _is_punctuation(mark)})
    return " ".join(text.split()) if metric.strip_whitespace else text


def _is_punctuation(character: str) -> bool:
    # Unicode files some of ASCII's punctuation, such as "$" and "+", under symbols.
    category = unicodedata.category(character)[0]
    return category == "P" or (category == "S" and character.isascii())
