"""Grades a reply against a ground truth that is no number: JSON, a yes or no, or a phrase."""

from turngate.checks.metrics.score import PERFECT, Sample, Score, mismatch
from turngate.language.answers.markup import without_markup
from turngate.language.answers.phrase import as_written, find_phrase
from turngate.language.answers.plain import Asked, is_courtesy
from turngate.language.answers.qualifiers import Qualifier, last_correction
from turngate.language.answers.yes_no import after_the_opening_word, is_plain_yes_or_no, yes_or_no
from turngate.language.json_reply import UnusableReply, json_values, parse_reply, same_data
from turngate.results.evidence import Claim
from turngate.values import replace

_OPPOSITE = {"yes": "no", "no": "yes"}


def score_text(sample: Sample, asked: Asked) -> Score:
    """Grades the last message that has the ground truth. None after it may give another answer."""
    later: tuple[str, ...] = ()
    for message in (sample.reply, *reversed(sample.earlier)):
        if score := _score_message(message, sample, asked):
            if not score.value:
                return replace(score, message=message, overrules=True)
            if not later or _json_truth(sample.truth):
                return score
            claim = score.claim or Claim(sample.question, message, sample.truth, is_plain=True)
            return replace(score, claim=replace(claim, later=(*claim.later, *later)))
        if not is_courtesy(message):
            later = (message, *later)
    reason = mismatch(sample.truth, later[-1] if later else sample.reply)
    has_words = any(character.isalpha() for message in later for character in message)
    if has_words and (word := _yes_or_no_truth(sample.truth)):
        # "It is refundable" says yes in other words.
        other = _OPPOSITE[word]
        return Score(0.0, reason, claim=Claim(sample.question, "\n".join(later), word, other))
    return Score(0.0, reason, undecided=bool(sample.reply.strip()))


def _score_message(message: str, sample: Sample, asked: Asked) -> Score | None:
    """Grades one message, or returns None if it does not mention the ground truth."""
    reason = mismatch(sample.truth, message)
    if (data := _json_truth(sample.truth)) is not None:
        given = [value for value in json_values(message) if type(value) is type(data)]
        if not given:
            return None
        return PERFECT if same_data(given[-1], data) else Score(0.0, f"{reason} (the JSON differs)")
    text, truth = without_markup(message), without_markup(sample.truth)
    if word := _yes_or_no_truth(truth):
        if not (said := yes_or_no(text)):
            return None
        if set(said) != {word == "yes"}:
            return Score(0.0, reason, undecided=len(set(said)) > 1)
        if is_plain_yes_or_no(text):
            return PERFECT
        # The reader believes any opening "Yes", so it is asked whether the rest says no.
        if rest := after_the_opening_word(text):
            claim = Claim(sample.question, rest, word, _OPPOSITE[word], is_plain=True)
            return Score(1.0, claim=claim)
        return Score(1.0, claim=Claim(sample.question, message, word))
    if (found := find_phrase(text, truth, asked.question)) is None:
        return None
    if found.qualifier:
        undecided = found.qualifier is not Qualifier.DENIED
        return Score(0.0, f"{reason} (the reply {found.qualifier.value})", undecided=undecided)
    if found.around and asked.is_answered_plainly(found.around[0].lstrip(), found.around[1]):
        return PERFECT
    # What follows "Actually, …" is read as a reply of its own, which may overrule the rest.
    tail = text[start:] if (start := last_correction(text)) else ""
    later = (tail,) if tail and not find_phrase(tail, truth, asked.question) else ()
    return Score(1.0, claim=Claim(sample.question, message, as_written(text, truth), later=later))


def _yes_or_no_truth(truth: str) -> str | None:
    word = truth.strip(" .!\n*").lower()
    return word if word in ("yes", "no") else None


def _json_truth(truth: str) -> object:
    try:
        value = parse_reply(truth)
    except UnusableReply:
        return None
    return value if isinstance(value, dict | list) else None
