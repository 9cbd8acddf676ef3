"""`regex`: the reply has a match for the user's pattern."""

from turngate.grading.metrics.score import PERFECT, CannotScore, Sample, Score, quoted
from turngate.model.metrics import RegexMetric
from turngate.model.patterns import PatternTimeout, pattern_matches


def score_regex(metric: RegexMetric, sample: Sample) -> Score:
    try:
        found = pattern_matches(metric.pattern, sample.reply, ignore_case=metric.case_insensitive)
    except PatternTimeout as timeout:
        raise CannotScore(f"{timeout}; simplify it") from None
    if found:
        return PERFECT
    return Score(0.0, f"no match for {quoted(metric.pattern)} in {quoted(sample.reply)}")
