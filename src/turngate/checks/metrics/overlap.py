"""What the overlap metrics share; and `bleu` and `chrf`, which sacrebleu scores."""

from abc import abstractmethod
from functools import cache
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from turngate.checks.metrics.score import PERFECT, CannotScore, LocalMetric, Sample, Score
from turngate.language.words import is_unspaced
from turngate.values import replace

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEU

_MOST_CHARACTERS = 200_000
_FIRST_HAN = "\u3400"


class OverlapMetric(LocalMetric):
    """A metric whose time and memory grow with the texts, which are therefore bounded."""

    default_threshold = None

    @abstractmethod
    def overlap(self, sample: Sample) -> Score: ...

    def score(self, sample: Sample) -> Score:
        if len(sample.truth) > _MOST_CHARACTERS // 2:
            raise CannotScore(
                f"the ground truth is over {_MOST_CHARACTERS // 2:,} characters; shorten it"
            )
        if len(sample.reply) <= _MOST_CHARACTERS:
            return self.overlap(sample)
        start = replace(sample, reply=sample.reply[:_MOST_CHARACTERS])
        reason = f"scored on the reply's first {_MOST_CHARACTERS:,} characters"
        return Score(self.overlap(start).value, reason)


class SacrebleuMetric(OverlapMetric):
    """sacrebleu's sentence BLEU, on words, or its chrF, on characters.

    BLEU uses effective order and exponential smoothing. It compares Chinese, Japanese and Thai by
    character.
    """

    metric: Literal["bleu", "chrf"] = Field(description="The metric.")

    def library(self) -> str | None:
        return "sacrebleu"

    def overlap(self, sample: Sample) -> Score:
        if sample.reply.split() == sample.truth.split():
            return PERFECT
        percent = _bleu_percent if self.metric == "bleu" else _chrf_percent
        return Score(percent(sample.reply, sample.truth) / 100)


def _chrf_percent(reply: str, truth: str) -> float:
    from sacrebleu.metrics.chrf import CHRF

    return float(CHRF().sentence_score(reply, [truth]).score)


def _bleu_percent(reply: str, truth: str) -> float:
    # The ground truth alone picks the tokenizer, so that two replies' scores can be compared.
    unspaced = not truth.isascii() and any(map(is_unspaced, set(truth)))
    if unspaced:
        # sacrebleu's Chinese tokenizer leaves kana, Thai and the like in one piece.
        apart = {ord(c): f" {c} " for c in {*reply, *truth} if c < _FIRST_HAN and is_unspaced(c)}
        reply, truth = reply.translate(apart), truth.translate(apart)
    return float(_bleu("zh" if unspaced else "13a").sentence_score(reply, [truth]).score)


@cache
def _bleu(tokenizer: str) -> "BLEU":
    from sacrebleu.metrics.bleu import BLEU

    # Without effective order, a reply of under four words scores 0 however right it is.
    return BLEU(tokenize=tokenizer, effective_order=True, smooth_method="exp")
