"""Keeps the overlap metrics, whose time and memory grow with the text, within bounds."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from turngate.checks.metrics.score import CannotScore, Sample, Score

OVERLAP_CHARACTERS = 200_000

M = TypeVar("M")


def bounded(score: Callable[[M, Sample], Score]) -> Callable[[M, Sample], Score]:
    def score_within_bounds(metric: M, sample: Sample) -> Score:
        if len(sample.truth) > OVERLAP_CHARACTERS // 2:
            raise CannotScore(
                f"the ground truth is over {OVERLAP_CHARACTERS // 2:,} characters; shorten it"
            )
        if len(sample.reply) <= OVERLAP_CHARACTERS:
            return score(metric, sample)
        start = replace(sample, reply=sample.reply[:OVERLAP_CHARACTERS])
        reason = f"scored on the reply's first {OVERLAP_CHARACTERS:,} characters"
        return Score(score(metric, start).value, reason)

    return score_within_bounds
