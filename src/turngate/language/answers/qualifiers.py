"""Words that stand right beside a value and keep it from being an answer: "not 5", "maybe 5".

These only ever fail a reply. What a whole sentence means is left to the judge or the reader, but
the reader often overlooks such small words.
"""

import re
from enum import Enum

# How far the words on each side are read, which keeps the cost linear.
REACH = 160


class Qualifier(Enum):
    DENIED = "denies it"
    BOUND = "gives it only as a bound"
    ERROR = "has it only as an error code"
    UNIT = "gives it in another unit"
    DOUBTED = "does not commit to it"


SENTENCE_END = re.compile(
    r"(?i)(?<!approx)(?<!\b[a-z])(?<!\b(?:vs|no|rs|st|mr|dr))(?<!\b(?:inc|mrs))\.[\"”)]? "
    r"|[!?][\"”)]? |[。！？]|\n(?! ?[=≈])"
)
_CORRECTION = re.compile(
    r"(?im)(?:^|(?<=[.!?…—,] ))(?:correction\b|actually,|(?:no |but |oh )?wait\b[,.—:]|sorry,"
    r"|i meant?\b|make that\b|oops\b|scratch that\b)"
)
NEGATION = re.compile(
    r"(?:n't|\b(?:not|cannot|never|no longer|neither|nor|nicht|kein\w*|pas|jamais|não|nunca|niet"
    r"|nie|inte|ikke|nem|ei|не|ليست?))\b"
)
_SMALL_WORDS = r"(?: (?:be|been|yet|an?|the|in|on|it's|it is|about))*\W*$"
_DENIED_BEFORE = re.compile(
    rf"(?:{NEGATION.pattern}|\bnon-|\[ \]|[❌✗✘☐]|[不未没非안못]){_SMALL_WORDS}"
)
_DENIED_AFTER = re.compile(r"[\"']?[:?=] ?\"?(?:no|false)\b(?! \w)|\S* değil| *[❌✗✘]")
_DOUBTED_BEFORE = re.compile(
    rf"\b(?:maybe|perhaps|possibly|either|(?:might|may|could)(?: also)? be){_SMALL_WORDS}"
    r"|^\W*(?:is|was) it \W*$"
    r"|\b(?:once|as soon as|until) [\w ]{1,20} (?:is|has|has been) \W*$"
)
# Respelling has made "1 a" of "once a".
_CONDITION_AFTER = re.compile(r" (?:once|1 an?|if|when|as soon as) ")
_OR_AFTER = re.compile(r"(?:, \w+)*,? or (?:maybe |perhaps )?\w+\W*$")
_OR_BEFORE = re.compile(r"(?:\b(?:is|was|it's)|^|,) ?\w+,? or $")
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:(?:more|less|fewer) than|at least|at most|under|below|above)|^over|^<|[≤≥]) ?\$?$"
)
_BOUND_AFTER = re.compile(r"\+(?! ?[\d($])| or (?:more|less|fewer)\b")
# These ask for a bound, or for a code.
_ASKS_FOR_LIMIT = re.compile(r"\b(?:limit|threshold|m(?:ax|in)(?:imum)?|most|least|must|need|can)")
_ASKS_FOR_CODE = re.compile(r"\b(?:code|http|error|status)\b")
_TIME_UNIT = re.compile(r"(second|minute|hour|day|week|month|year)s?\b")
_ASKS_IN_UNIT = re.compile(rf"\b(?:how many|in) {_TIME_UNIT.pattern}")
_ERROR_BEFORE = re.compile(r"\b(?:error|http|code)[\"':# ]*$")
_ERROR_AFTER = re.compile(r"[ :]*(?:internal server )?error\b(?! rate)")


def last_correction(text: str) -> int:
    """Returns where the text last starts over, as with "Actually, …", or 0 if it never does."""
    return max((marker.end() for marker in _CORRECTION.finditer(text)), default=0)


def qualifier_of(before: str, after: str, question: str) -> Qualifier | None:
    """Reads the rest of the sentence on each side of a value. All texts are in lower case."""
    if _DENIED_BEFORE.search(before[-40:]) or _DENIED_AFTER.match(after):
        # "Which have I not paid?" is rightly answered by "You have not paid the third".
        return None if NEGATION.search(question) else Qualifier.DENIED
    if before.endswith("will be ") and _CONDITION_AFTER.match(after):
        return Qualifier.DOUBTED
    if _DOUBTED_BEFORE.search(before) or (not before.strip() and after.strip() == "?"):
        return Qualifier.DOUBTED
    return None


def qualifier_of_number(before: str, after: str, question: str) -> Qualifier | None:
    near = before[-40:]
    is_code = _ERROR_BEFORE.search(near) or _ERROR_AFTER.match(after)
    if is_code and not _ASKS_FOR_CODE.search(question):
        return Qualifier.ERROR
    is_bound = _BOUND_BEFORE.search(near) or _BOUND_AFTER.match(after)
    if is_bound and not _ASKS_FOR_LIMIT.search(question):
        return Qualifier.BOUND
    unit, asked = _TIME_UNIT.match(after.lstrip()), _ASKS_IN_UNIT.search(question)
    if unit and asked and unit[1] != asked[1]:
        return Qualifier.UNIT
    return qualifier_of(before, after, question)


def is_alternative(before: str, after: str) -> bool:
    """Whether the value is one of several that are offered, as in `Paris, Lyon or Nice`."""
    return bool(_OR_AFTER.match(after) or _OR_BEFORE.search(before))
