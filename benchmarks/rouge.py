"""Turngate's ROUGE-L beside rouge-score's, tokenizing included, on the same texts.

python benchmarks/rouge.py
"""

import math
import random
import sys
import time
import timeit
from functools import partial

from rouge_score.rouge_scorer import RougeScorer

from turngate.checks.metrics.rouge import RougeMetric
from turngate.checks.metrics.score import Sample

SIZES = (30, 300, 3000)
REQUIRED_SPEEDUP = 50
VOCABULARY = [f"word{rank}" for rank in range(2000)]
# As in natural text, a word's frequency falls with its rank.
WEIGHTS = [1 / rank for rank in range(1, len(VOCABULARY) + 1)]


def texts(words: int) -> tuple[str, str]:
    """A ground truth, and a reply with about a third of its words changed."""
    chance = random.Random(words)
    truth, others = (chance.choices(VOCABULARY, WEIGHTS, k=words) for _ in range(2))
    reply = [chance.choice((kept, kept, other)) for kept, other in zip(truth, others, strict=True)]
    return " ".join(truth), " ".join(reply)


def best_seconds(call: partial) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))


def main() -> None:
    print(f"{'words':>6} {'rouge-score':>13} {'Turngate':>11} {'speed-up':>9}")
    for words in SIZES:
        truth, reply = texts(words)
        theirs = partial(RougeScorer(["rougeL"]).score, truth, reply)
        ours = partial(RougeMetric(metric="rouge").score, Sample(reply, truth, ""))
        if not math.isclose(ours().value, theirs()["rougeL"].fmeasure):
            sys.exit(f"the scores differ at {words} words")
        slow, fast = best_seconds(theirs), best_seconds(ours)
        print(f"{words:6} {slow * 1e3:10.2f} ms {fast * 1e3:8.2f} ms {slow / fast:8.0f}×")
    if slow / fast < REQUIRED_SPEEDUP:
        sys.exit(f"under {REQUIRED_SPEEDUP} times as fast at {words} words")


if __name__ == "__main__":
    main()
