"""`contains` and `not_contains`: plain texts that the reply must, or must not, hold."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from turngate.appearance import is_about_typography, plain_form
from turngate.checks.metrics.score import PERFECT, LocalMetric, Sample, Score
from turngate.suite.fields import Flag, OneOrMany
from turngate.suite.source import Loading, Mistake
from turngate.text import first_few, quote_start

_JSON_ESCAPES = re.compile(r'(?:\\u[0-9A-Fa-f]{4}|\\["\\/bfnrt])+')


class ContainsMetric(LocalMetric):
    """The reply contains all of the texts (`contains`) or none (`not_contains`), even inside words.

    The score is the share of the texts that are right.
    """

    metric: Literal["contains", "not_contains"] = Field(description="The metric.")
    value: OneOrMany[str] | None = Field(
        None, description="A text or a list of texts. The default is the ground truth."
    )
    case_insensitive: Flag = Field(False, description="Ignores letter case.")

    def own_mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.value is not None and not (self.value and all(self.value)):
            yield ("value",), "must not be empty: every reply contains nothing"

    def reads_ground_truth(self) -> bool:
        return self.value is None

    def score(self, sample: Sample) -> Score:
        """Scores the share of the texts that are present, or absent for `not_contains`."""
        value = sample.truth if self.value is None else self.value
        texts = (value,) if isinstance(value, str) else value
        wanted = self.metric == "contains"
        searched = self._normalised(sample.whole_text)
        # A leak is still one where JSON writes `Müller` as `M\u00fcller`.
        may_be_escaped = not wanted and "\\" in searched
        decoded = self._normalised(_unescaped(sample.whole_text)) if may_be_escaped else ""

        def is_there(text: str) -> bool:
            if is_about_typography(text):
                return text in sample.whole_text
            sought = self._normalised(text)
            return sought in searched or sought in decoded

        wrong = [text for text in texts if is_there(text) != wanted]
        if not wrong:
            return PERFECT
        named = first_few(map(quote_start, wrong), 3)
        reason = f"must not contain {named}"
        if wanted:
            reason = f"missing {named} in {quote_start(sample.whole_text)}"
        return Score(1 - len(wrong) / len(texts), reason, faults=tuple(wrong), forbidden=not wanted)

    def _normalised(self, text: str) -> str:
        text = plain_form(text)
        return text.casefold() if self.case_insensitive else text


def _unescaped(text: str) -> str:
    return _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
