"""The word classes and clause boundaries that the other patterns are built from."""

import re
from functools import cached_property


class Phrase:
    """Alternative patterns, compiled on first use since most runs classify no reply."""

    def __init__(self, *alternatives: str) -> None:
        self._source = "|".join(alternatives)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def within(self, words: str) -> bool:
        return self.pattern.search(words) is not None

    def opens(self, words: str) -> bool:
        return self.pattern.match(words) is not None


WH = r"(?:what|which|when|where|who|whom|whose|why|how)"
AUXILIARY = r"(?:do|does|did|is|are|was|were|am|have|has|can|could|shall|should|will|would|may)"
WE = r"(?:i|we)"
ME = r"(?:me|us)"
WANT = r"(?:want|wish|prefer|(?:would|'d) (?:like|prefer|rather)|like)"
FINE = (
    r"(?:correct|right|accurate|ok|okay|alright|all right|fine|good|acceptable|in order|suitable)"
)
GO_ON = r"(?:proceed|go ahead|continue|move forward|confirm|finali[sz]e)"
CONSENT = r"(?:confirmation|approval|permission|consent|go-ahead|sign-off|authori[sz]ation)"
CLAUSE_BREAK = Phrase(
    r"[,;:(—–…] ?| -+ |\.\.+ ?",
    rf" (?=(?:and|but|so|or|then) (?:please|kindly|{AUXILIARY} (?:i|we|you|there|that|it)|{WH})\b)",
    r" (?=(?:and|but|so|or|then) (?:confirm|provide|specify|(?:tell|give|send) me|let me know"
    r"|(?:choose|pick|select) one|resend|re-enter|(?:send|enter) \w+ again)\b)",
    r"(?<!you)(?<!and)(?<!but)(?<! so)(?<! or) (?=please \w)",
)
LEAD_IN = Phrase(
    r"^\W*(?:(?:and|but|so|or|then|also|now|first|next|finally|just|simply|ok|okay|alright|sure"
    r"|great|well|yes|sorry|thanks|otherwise|additionally|maybe|perhaps|please|pls|kindly)\b\W*)*"
)
# In "I can search, compare, and confirm bookings" the later verbs share the subject.
SUBJECT_AND_MODAL = Phrase(
    r"(?:i|we|you|it|they|this|that)(?:'ll| can| could| will| may| am able to|'m able to) \w"
)
POLITE = Phrase(r"\b(?:please|pls|kindly)\b")
PERSONAL = Phrase(r"\b(?:you|your|i|me|my)\b")
