"""Whether a later reply takes back the answer that an earlier one gave.

It must sound like a correction, and speak of nothing new: "Sorry, the fee is $5" leaves a refund
of $49.90 standing, and "Sorry, the refund is $39.90" does not.
"""

import re

from turngate.language.answers.markup import without_markup
from turngate.language.answers.phrase import keys_of, stance_on_phrase
from turngate.language.answers.spelling import respelt, word_key
from turngate.language.answers.stance import REACH, SENTENCE_END, Stance
from turngate.language.numbers import Number, find_numbers
from turngate.language.words import split_words

_CORRECTS = re.compile(
    r"(?i)\b(?:sorry|apolog\w+|actually|oops|wait|(?:in)?correct(?:ion)?|wrong|misspoke"
    r"|mistaken?|error|i meant?|(?:make|scratch) that)\b|, not\b"
)
_CLAUSE_END = re.compile(rf"{SENTENCE_END.pattern}|[,;] | and | but ")
_NO_TOPIC = """a about actual after all amount answer are be been come did do does fact figure for
had has have i in is it just m my myself need no not now of only out real really right should take
that the to turn was were will yet you your"""
_NO_TOPIC_KEYS = frozenset(map(word_key, _NO_TOPIC.split()))


def takes_back(later: str, earlier: str, truth: str, *, is_next: bool) -> bool:
    """A correction that names no topic, as "Sorry, it is $39.90", is about the reply before it."""
    if not (marker := _CORRECTS.search(later)):
        return False
    lead = SENTENCE_END.split(later[max(0, marker.start() - REACH) : marker.start()])[-1]
    correction = without_markup(lead + later[marker.start() : marker.end() + 2 * REACH])
    for said in _CLAUSE_END.split(without_markup(earlier)):
        if _figure(said, truth) or stance_on_phrase(said, truth, "") is Stance.ASSERTED:
            for sentence in SENTENCE_END.split(correction):
                topic = _contradicted_topic(sentence, said, truth)
                if topic is not None and topic <= _topic(said) and (topic or is_next):
                    return True
    return False


def _contradicted_topic(sentence: str, said: str, truth: str) -> set[str] | None:
    """What the sentence is about, if it gives another figure of the same kind, or a denial."""
    if figure := _figure(said, truth):
        kind, old = _kind(figure, said), {number.value for number in find_numbers(said)}
        for number in find_numbers(sentence):
            if number.value not in old and _kind(number, sentence) in (kind, []):
                return _topic(sentence[: number.start])
    if stance_on_phrase(sentence, truth, "") is Stance.DENIED:
        return _topic(sentence) - _topic(truth)
    return None


def _topic(text: str) -> set[str]:
    return set(keys_of(respelt(_CORRECTS.sub(" ", text)))) - _NO_TOPIC_KEYS


def _figure(clause: str, truth: str) -> Number | None:
    wanted = {number.value for number in find_numbers(truth)}
    return next((number for number in find_numbers(clause) if number.value in wanted), None)


def _kind(number: Number, text: str) -> object:
    """What it counts: a currency, per cent, or the word after it."""
    unit = [] if text[number.end :].startswith(",") else split_words(text[number.end :])[:1]
    return number.currency or number.percent or list(map(word_key, unit))
