"""Whether a later reply takes back the answer that an earlier one gave.

It must say that it corrects, and speak of nothing new: "Sorry, the fee is $5" leaves a refund of
$49.90 standing, and "Sorry, it is $39.90" does not.
"""

import re

from turngate.language.answers.markup import without_markup
from turngate.language.answers.phrase import keys_of, stance_on_phrase
from turngate.language.answers.spelling import respelt, word_key
from turngate.language.answers.stance import CORRECTION, REACH, SENTENCE_END, Stance
from turngate.language.numbers import Number, find_numbers
from turngate.language.words import split_words

_CORRECTS = re.compile(
    rf"(?im){CORRECTION}|\b(?:i (?:was (?:wrong|mistaken)|misspoke|made an? (?:mistake|error))"
    r"|(?:my|for (?:the|that)) (?:earlier )?(?:mistake|error|mix-up)|(?:is|was) actually"
    r"|that(?:'s| is| was) (?:wrong|incorrect))\b"
)
_CLAUSE_END = re.compile(rf"{SENTENCE_END.pattern}|[,;] |—| and | but ")
_SAYS_NOTHING = """a about actual actually after all amount answer apologies apologize are be been
come correct correction did do does error fact figure for had has have i in is it just make mean
meant mistake my no not now of only out real really right should sorry take that the to total turn
wait was were will wrong yet you your"""
_NOTHING_NEW = frozenset(map(word_key, _SAYS_NOTHING.split()))


def takes_back(later: str, earlier: str, truth: str) -> bool:
    later = later.replace("’", "'")
    if not (marker := _CORRECTS.search(later)):
        return False
    start = max(0, marker.start() - REACH)
    sentence_so_far = SENTENCE_END.split(later[start : marker.start()])[-1]
    correction = _clauses(sentence_so_far + later[marker.start() : marker.end() + 2 * REACH])
    return any(
        _contradicts(clause, said, truth)
        for said in _clauses(earlier)
        if _figure(said, truth) or stance_on_phrase(said, truth, "") is Stance.ASSERTED
        for clause in correction
    )


def _contradicts(clause: str, said: str, truth: str) -> bool:
    known = {*_NOTHING_NEW, *_keys(said)}
    if figure := _figure(said, truth):
        kind, old = _kind(figure, said), {number.value for number in find_numbers(said)}
        for number in find_numbers(clause):
            if number.value not in old and _kind(number, clause) == kind:
                return known.issuperset(_keys(clause[: number.start]))
    return known.issuperset(_keys(clause)) and stance_on_phrase(clause, truth, "") is Stance.DENIED


def _clauses(text: str) -> list[str]:
    return _CLAUSE_END.split(without_markup(text))


def _keys(text: str) -> list[str]:
    return keys_of(respelt(text))


def _figure(clause: str, truth: str) -> Number | None:
    wanted = {number.value for number in find_numbers(truth)}
    return next((number for number in find_numbers(clause) if number.value in wanted), None)


def _kind(number: Number, clause: str) -> object:
    """What it counts: a currency, per cent, or the word after it."""
    unit = keys_of(" ".join(split_words(clause[number.end :])[:1]))
    return number.currency or number.percent or unit
