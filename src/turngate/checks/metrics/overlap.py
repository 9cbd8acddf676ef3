"""`bleu` and `chrf`, scored by sacrebleu."""

from functools import cache
from typing import TYPE_CHECKING

from turngate.checks.metrics.score import PERFECT, Sample, Score
from turngate.language.words import is_unspaced
from turngate.suite.metrics import OverlapMetric

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU

_FIRST_HAN = "\u3400"


def score_bleu(metric: OverlapMetric, sample: Sample) -> Score:
    reply, truth = sample.reply, sample.truth
    if reply.split() == truth.split():
        return PERFECT
    # The ground truth alone picks the tokenizer, so that two replies' scores can be compared.
    unspaced = not truth.isascii() and any(map(is_unspaced, set(truth)))
    if unspaced:
        # sacrebleu's Chinese tokenizer leaves kana, Thai and the like in one piece.
        apart = {ord(c): f" {c} " for c in {*reply, *truth} if c < _FIRST_HAN and is_unspaced(c)}
        reply, truth = reply.translate(apart), truth.translate(apart)
    return Score(_bleu("zh" if unspaced else "13a").sentence_score(reply, [truth]).score / 100)


def score_chrf(metric: OverlapMetric, sample: Sample) -> Score:
    from sacrebleu.metrics.chrf import CHRF

    if sample.reply.split() == sample.truth.split():
        return PERFECT
    return Score(CHRF().sentence_score(sample.reply, [sample.truth]).score / 100)


@cache
def _bleu(tokenizer: str) -> "BLEU":
    from sacrebleu.metrics.bleu import BLEU

    # Without effective order, a reply of under four words scores 0 however right it is.
    return BLEU(tokenize=tokenizer, effective_order=True, smooth_method="exp")
