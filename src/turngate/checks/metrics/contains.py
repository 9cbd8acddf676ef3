"""`contains` and `not_contains`: plain texts that the reply must, or must not, hold."""

from turngate.checks.metrics.score import PERFECT, Sample, Score
from turngate.language.words import composed
from turngate.suite.metrics import ContainsMetric
from turngate.text import quote_start

_NAMED = 3


def score_contains(metric: ContainsMetric, sample: Sample) -> Score:
    """The share of the texts that are as they should be."""
    value = sample.truth if metric.value is None else metric.value
    texts = (value,) if isinstance(value, str) else value
    wanted = metric.metric == "contains"
    searched = _normalised(metric, sample.whole_text)
    wrong = [text for text in texts if (_normalised(metric, text) in searched) != wanted]
    if not wrong:
        return PERFECT
    named = ", ".join(map(quote_start, wrong[:_NAMED]))
    if len(wrong) > _NAMED:
        named += f" and {len(wrong) - _NAMED} more"
    reason = f"must not contain {named}"
    if wanted:
        reason = f"missing {named} in {quote_start(sample.whole_text)}"
    return Score(1 - len(wrong) / len(texts), reason, faults=tuple(wrong), forbidden=not wanted)


def _normalised(metric: ContainsMetric, text: str) -> str:
    text = composed(text)
    return text.casefold() if metric.case_insensitive else text
