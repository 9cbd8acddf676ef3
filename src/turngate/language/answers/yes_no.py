"""Finds the words with which a reply says yes or no."""

import re

from turngate.language.answers.plain import is_courtesy
from turngate.language.answers.spelling import respelt

# "No" answers only where it stands by itself, as it does not in "no idea" or "no problem".
_YES_OR_NO = re.compile(
    r"\b(?P<yes>yes|yeah|yep|yup)\b"
    r"|\b(?:no|nope|nah|(?:absolutely|certainly|definitely|of course|afraid|unfortunately) not)"
    r"(?= ?(?:[^\w\s-]|- |\n|$)(?<!\.(?= ?\d))"
    r"| (?:it|i|you|we|they|there|that|he|she|the|and|or|because)\b)"
)
_SHORT_ANSWER = r"(?:it|that|there|they|you|i|we) (?:is|are|was|were|do|does|did|has|have|can)"
_PLAIN = re.compile(
    rf"(?:(?:the |final )?answer(?: is|:) )?"
    rf"(?:(?:yes|yep)(?:,? {_SHORT_ANSWER})?|(?:no|nope)(?:,? {_SHORT_ANSWER} not)?)\b"
)


def yes_or_no(reply: str) -> list[bool]:
    """Returns True for each yes and False for each no, in order."""
    return [bool(word["yes"]) for word in _YES_OR_NO.finditer(respelt(reply))]


def after_the_opening_word(reply: str) -> str | None:
    """Returns what follows "Yes," or "No.", if the reply opens with one of them."""
    opening = re.match(r"(?i)\W*(?:yes|no)[,.!:]\s*", reply)
    return reply[opening.end() :] if opening else None


def is_plain_yes_or_no(reply: str) -> bool:
    """Whether the reply is the word alone, or adds only a short answer such as "it is"."""
    text = respelt(reply).strip()
    return bool((plain := _PLAIN.match(text)) and is_courtesy(text[plain.end() :]))
