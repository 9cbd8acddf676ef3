"""Every metric that is scored here, with no judge or code grader."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from turngate.grading.metrics.answer import score_answer
from turngate.grading.metrics.contains import score_contains
from turngate.grading.metrics.equality import score_equality
from turngate.grading.metrics.overlap import score_overlap
from turngate.grading.metrics.pattern import score_regex
from turngate.grading.metrics.rouge import score_rouge
from turngate.grading.metrics.score import Score


@dataclass(frozen=True, slots=True)
class Scorer:
    # Takes the metric's settings, the reply and the ground truth ("" if there is none).
    score: Callable[[Any, str, str], Score]
    # Used where the suite sets none. With None the score is recorded and never fails a turn.
    threshold: float | None = 1.0
    # The distribution that it imports on first use.
    library: str | None = None


SCORERS = {
    "answer": Scorer(score_answer),
    "equality": Scorer(score_equality),
    "contains": Scorer(score_contains),
    "not_contains": Scorer(score_contains),
    "regex": Scorer(score_regex, library="regex"),
    "bleu": Scorer(score_overlap, threshold=None, library="sacrebleu"),
    "chrf": Scorer(score_overlap, threshold=None, library="sacrebleu"),
    "rouge": Scorer(score_rouge, threshold=None, library="rouge-score"),
}
