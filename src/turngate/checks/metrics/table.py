"""Every metric that is scored here, with no judge or code grader."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from turngate.checks.metrics.answer import score_answer
from turngate.checks.metrics.bounds import bounded
from turngate.checks.metrics.contains import score_contains
from turngate.checks.metrics.equality import score_equality
from turngate.checks.metrics.json_schema import score_json_schema
from turngate.checks.metrics.meteor import score_meteor
from turngate.checks.metrics.numeric import score_numeric
from turngate.checks.metrics.overlap import score_bleu, score_chrf
from turngate.checks.metrics.pattern import score_regex
from turngate.checks.metrics.rouge import score_rouge
from turngate.checks.metrics.score import Sample, Score


@dataclass(frozen=True, slots=True)
class Scorer:
    # Its first argument is the metric's settings.
    score: Callable[[Any, Sample], Score]
    # The distribution that it imports on first use.
    library: str | None = None


SCORERS = {
    "answer": Scorer(score_answer),
    "numeric": Scorer(score_numeric),
    "equality": Scorer(score_equality),
    "contains": Scorer(score_contains),
    "not_contains": Scorer(score_contains),
    "regex": Scorer(score_regex, library="regex"),
    "json_schema": Scorer(score_json_schema, library="jsonschema"),
    "bleu": Scorer(bounded(score_bleu), library="sacrebleu"),
    "chrf": Scorer(bounded(score_chrf), library="sacrebleu"),
    "rouge": Scorer(bounded(score_rouge), library="rouge-score"),
    "meteor": Scorer(bounded(score_meteor), library="nltk"),
}
