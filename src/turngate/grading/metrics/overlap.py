"""`bleu` and `chrf`, scored by sacrebleu."""

from turngate.grading.metrics.score import Score
from turngate.model.metrics import OverlapMetric


def score_overlap(metric: OverlapMetric, reply: str, truth: str) -> Score:
    from sacrebleu.metrics import BLEU, CHRF

    scorer = BLEU(effective_order=True, smooth_method="exp") if metric.metric == "bleu" else CHRF()
    return Score(scorer.sentence_score(reply, [truth]).score / 100)
