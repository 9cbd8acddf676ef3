"""`answer`: the reply gives the ground truth as its answer, in whatever spelling."""

import re
from dataclasses import replace

from turngate.checks.metrics.score import PERFECT, Sample, Score
from turngate.checks.metrics.tolerance import same_number
from turngate.language.numbers import Number, parse_number
from turngate.suite.metrics import AnswerMetric

# The commonest reply, "The total is $25,587.", needs no reader, which costs many times as much.
_PLAIN_STATEMENT = re.compile(
    r"(?!.*(?i:\b(?:no\w*|n?ever|n?either|cannot|un\w+|if|whether|once|doubt|\w*error|code|status"
    r"|say|hard|instead|rather|one)\b))(?:[A-Za-z ]{1,100} (?:is|was) )?(\S{1,30}?)\.?"
)


def score_answer(metric: AnswerMetric, sample: Sample) -> Score:
    if sample.reply.strip() == sample.truth.strip():
        return PERFECT
    sample = replace(sample, question=sample.question[-2000:].lower().replace("’", "'"))
    truth = _numeric_truth(sample.truth)
    # Each reader compiles many patterns, so only the one that is needed is imported.
    if truth is None:
        from turngate.checks.metrics.answer_text import score_text

        return score_text(sample)
    plain = _PLAIN_STATEMENT.fullmatch(sample.reply) if len(sample.reply) < 150 else None
    if plain and (stated := parse_number(plain[1])) and same_number(metric, stated, truth):
        return PERFECT
    from turngate.checks.metrics.answer_number import score_number

    return score_number(metric, sample, truth)


def _numeric_truth(text: str) -> Number | None:
    text = text.strip().strip("*`").removesuffix(".")
    # Leading zeros make it a code, such as a postal one.
    return None if re.fullmatch(r"0\d+", text) else parse_number(text)
