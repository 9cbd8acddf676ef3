"""`rouge`, scored by rouge-score."""

from turngate.grading.metrics.score import Score
from turngate.model.metrics import RougeMetric


def score_rouge(metric: RougeMetric, reply: str, truth: str) -> Score:
    from rouge_score.rouge_scorer import RougeScorer

    return Score(RougeScorer([metric.variant]).score(truth, reply)[metric.variant].fmeasure)
