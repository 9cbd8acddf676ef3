"""Reads a reply as a yes or a no."""

import re

from turngate.language.answers.phrase import keys_of, stance_on_phrase
from turngate.language.answers.spelling import respelt
from turngate.language.answers.stance import (
    CORRECTION,
    DISCLAIMER,
    Stance,
    is_alternative,
    stance_of,
)

# "No" answers only where it stands by itself, as it does not in "no idea" or "no problem".
_YES_OR_NO = re.compile(
    r"\b(?P<yes>yes|yeah|yep|yup)\b"
    r"|\b(?:no|nope|nah|(?:absolutely|certainly|definitely|of course|afraid|unfortunately) not)"
    r"(?= ?(?:[^\w\s-]|- |\n|$)(?<!\.(?= ?\d))"
    r"| (?:it|i|you|we|they|there|that|he|she|the|and|or|because)\b)"
)


def yes_or_no(reply: str, question: str) -> bool | None:
    text = respelt(reply)
    corrected = [match.end() for match in re.finditer(CORRECTION, text)][-1:]
    for start in (*corrected, 0):
        if word := _YES_OR_NO.search(text, start):
            before = re.split(r"[.!?\n]", text[: word.start()])[-1][-200:]
            after = re.split(r"(?<=[.!?\n])", text[word.end() : word.end() + 200])[0]
            both = is_alternative(before, after) or re.match(r"(?: and |/)(?:yes|no)\b", after)
            if both or stance_of(before, after, question) is not Stance.ASSERTED:
                return None
            return bool(word["yes"])
    # "There is no fee" answers "Is there a fee?". "The fee is waived" shows why no yes is inferred.
    subject = keys_of(question)[-1:]
    denied = subject and stance_on_phrase(reply, subject[0], "") is Stance.DENIED
    return False if denied and not DISCLAIMER.search(text) else None
