"""Grades a reply against a ground truth that is no number: JSON, a yes or no, or a phrase."""

import re

from turngate.checks.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.language.answers.markup import without_markup
from turngate.language.answers.phrase import stance_on_phrase
from turngate.language.answers.stance import CORRECTION, NEGATION, SENTENCE_END, Stance
from turngate.language.answers.yes_no import yes_or_no
from turngate.language.json_reply import UnusableReply, json_values, parse_reply, same_data

# What an agent says once it has answered, and its tool has run.
_SIGNING_OFF = re.compile(
    r"(?i)\?|\b(?:done|all set|logged|saved|noted|recorded|stored|filed|added|updated|sent"
    r"|e-?mailed"
    r"|notified|created|finished|ok(?:ay)?|thanks?|welcome|anything else|let me know|hope|help"
    r"|have a|goodbye|bye)\b"
)
_REVISING = re.compile(
    rf"(?i){NEGATION.pattern}|{CORRECTION}|\b(?:but|instead|however|(?:updated|changed) \w+ to)\b"
    r"|\b(?:it|that)(?:'s| is| was) (?!all|done|logged|saved|noted|recorded|sent)"
)


def score_text(sample: Sample) -> Score:
    for message in (sample.reply, *reversed(sample.earlier)):
        if score := _score_message(message, sample):
            return score
        if sample.earlier and not _only_signs_off(message.replace("’", "'")):
            break
    return Score(0.0, mismatch(sample.truth, sample.reply), undecided=bool(sample.reply.strip()))


def _only_signs_off(message: str) -> bool:
    if _REVISING.search(message):
        return False
    sentences = SENTENCE_END.split(message.replace("?", "?\n"))
    return all(_SIGNING_OFF.search(sentence) for sentence in sentences if sentence.strip())


def _score_message(message: str, sample: Sample) -> Score | None:
    """None if the message does not speak of the truth."""
    reason = mismatch(sample.truth, message)
    if (data := _json_truth(sample.truth)) is not None:
        given = [value for value in json_values(message) if type(value) is type(data)]
        if not given:
            return None
        return PERFECT if same_data(given[-1], data) else Score(0.0, f"{reason} (the JSON differs)")
    text, truth = without_markup(message), without_markup(sample.truth)
    if (word := truth.strip(" .!\n").lower()) in ("yes", "no"):
        said = yes_or_no(text, sample.question)
        if said is None:
            return None
        return PERFECT if said == (word == "yes") else Score(0.0, reason)
    stance = stance_on_phrase(text, truth, sample.question)
    if stance is None:
        return None
    if stance is Stance.ASSERTED:
        return PERFECT
    return Score(0.0, f"{reason} (the reply {stance.value})", undecided=stance is Stance.DOUBTED)


def _json_truth(truth: str) -> object:
    try:
        value = parse_reply(truth)
    except UnusableReply:
        return None
    return value if isinstance(value, dict | list) else None
