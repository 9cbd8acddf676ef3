"""`regex`: the reply has a match for the user's pattern."""

from turngate.checks.metrics.score import PERFECT, CannotScore, Sample, Score
from turngate.patterns import PatternTimeout, pattern_matches
from turngate.suite.metrics import RegexMetric
from turngate.text import quote_start


def score_regex(metric: RegexMetric, sample: Sample) -> Score:
    texts = [sample.whole_text]
    # Anchors are written for one message. But what a pattern rules out must be in none of them.
    if sample.earlier and "(?!" not in metric.pattern:
        texts += [*sample.earlier, sample.reply]
    try:
        found = any(
            pattern_matches(metric.pattern, text, ignore_case=metric.case_insensitive)
            for text in texts
        )
    except PatternTimeout as timeout:
        raise CannotScore(f"{timeout}; simplify it") from None
    if found:
        return PERFECT
    return Score(0.0, f"no match for {quote_start(metric.pattern)} in {quote_start(texts[0])}")
