"""`answer`: the reply's final answer is the ground truth."""

import re
from decimal import Decimal

from turngate.grading.metrics.score import PERFECT, Score, quoted
from turngate.model.metrics import AnswerMetric

_NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def score_answer(metric: AnswerMetric, reply: str, truth: str) -> Score:
    if not re.fullmatch(_NUMBER + "%?", truth.strip()):
        if re.search(rf"(?<!\w){re.escape(truth)}(?!\w)", reply, re.IGNORECASE):
            return PERFECT
        return Score(0.0, f"expected {quoted(truth)}, got {quoted(reply)}")
    numbers = re.findall(_NUMBER, reply.replace("$", ""))
    if not numbers:
        return Score(0.0, f"expected {quoted(truth)}, got no number")
    expected = Decimal(truth.strip().rstrip("%").replace(",", ""))
    if Decimal(numbers[-1].replace(",", "")) == expected:
        return PERFECT
    return Score(0.0, f"expected {quoted(truth)}, got {quoted(numbers[-1])}")
