"""The few forms of reply that can only mean "this value is my answer".

Each is given by what it may hold, so a word that is not known here makes a reply not plain. A plain
reply is graded by the rules alone, and any other pass has to be confirmed.

The forms are the value alone, a line of arithmetic, a declared answer at the very end, JSON, and
one short statement in the user's own words and a few neutral ones. A greeting or a goodbye may
stand around any of them.
"""

import re
from functools import cached_property

from msgspec import Struct

# No plain statement is longer, with its greeting and its goodbye.
LONGEST = 200

_COURTESY = (
    r"(?:sure|ok(?:ay)?|of course|certainly|done|all set|noted|logged|saved|hello|hi|thanks"
    r"|thank you|you(?:'re| are) welcome|(?:good)?bye|have a (?:good|nice|great) day"
    r"|i(?:'ve| have) (?:logged|noted|saved) (?:it|that)"
    r"|(?:is there |can i help with )?anything else(?: i can help(?: you)? with)?)"
)
_OPENING = re.compile(rf"(?:{_COURTESY}[,.!:]+\s*)*")
_CLOSING = re.compile(rf"[.!,]?(?:\s*{_COURTESY}[,.!?]*)*\s*")
_DECLARING = re.compile(
    r"(?:(?:^|\n|[.!] )(?:(?:so|therefore|thus),? )?(?:the |my )?answer|\bfinal answer)"
    r"(?: is:?|:)\s*[\"']?$"
)
_STATING = re.compile(
    r"(?:(?P<subject>[\w ,'#-]*?)"
    r"(?:'s|'ve|:| =| (?:is|are|was|were|has|have|costs?|takes|equals|arrives"
    r"|(?:comes|came)(?: to)?))"
    r"(?: been)?\s+)?(?:(?:now|already|exactly|about|an?|the|in|on|at) )*[\"']?"
)
_FOLLOWING = re.compile(r"[\"']?(?P<words>[\w '#°-]*)(?P<end>.*)", re.DOTALL)
_WORKING = re.compile(r"[-\d\s$.,%+*/×÷−()]+= ?")
_JSON_FIELD = re.compile(r'\{\s*"(?P<key>\w+)":\s*"?')
_COMPARING = re.compile(r"how (?:much|many) (more|less)\b")
_NAMED_CODE = re.compile(r"\b([a-z]{4,20}) #?([a-z]{1,4}-?\d{1,12})\b")
_WORD = re.compile(r"[^\W_]+")

_NEUTRAL_WORDS = """a an the it its that this there i you your my s is are was were in on at of for
to answer final result total sum difference amount value number count status"""
_UNIT_WORDS = """second minute hour day week month year mg g kg lb mm cm m km mile kb mb gb tb
degree c f item unit"""
# A statement may repeat the question's words, but none of these, which would unsettle it.
_UNSETTLING_WORDS = """no not t never none nothing nobody neither nor without if whether unless once
when until or but maybe perhaps can could may might must shall should will would be want need try
than more less over under before after"""
_QUESTION_WORDS = (
    "and what which who where how much many do does did has have about as from me please"
)


def _stems(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s") or word for word in _WORD.findall(text))


_NEUTRAL, _UNITS = _stems(_NEUTRAL_WORDS), _stems(_UNIT_WORDS)
_UNSETTLING = _stems(_UNSETTLING_WORDS)
_NO_TOPIC = _NEUTRAL | _stems(f"{_UNSETTLING_WORDS} {_QUESTION_WORDS}")


class Asked(Struct, frozen=True, dict=True):
    """What the user said, in lower case: the question, and their messages just before it."""

    question: str
    earlier: str = ""

    def is_answered_plainly(self, before: str, after: str) -> bool:
        """Whether the value between these two texts, in lower case, is plainly the answer."""
        if len(after) > LONGEST:
            return False
        if field := _JSON_FIELD.fullmatch(before):
            return after.strip('"\n ') == "}" and self._knows(_stems(field["key"]))
        following = _FOLLOWING.fullmatch(after)
        if not following or not _CLOSING.fullmatch(following["end"]):
            return False
        words = _stems(following["words"])
        # "$300 more" answers "How much more?".
        if words and words <= _stems(" ".join(_COMPARING.findall(self.question))):
            words = frozenset()
        # "5 weeks" does not plainly answer "How many days?".
        if words and self._words.isdisjoint(_UNITS):
            words -= _UNITS
        if _DECLARING.search(before[-40:]):
            return self._knows(words)
        if len(before) > LONGEST:
            return False
        before = _OPENING.sub("", before, count=1)
        if _WORKING.fullmatch(before):
            return self._knows(words)
        stating = _STATING.fullmatch(before)
        return stating is not None and self._knows(words | _stems(stating["subject"] or ""))

    def other_subject_in(self, reply: str) -> str | None:
        """Returns "order a71" from a reply that never names the order a17 that was asked about."""
        for noun, code in _NAMED_CODE.findall(self.question):
            others = [found for kind, found in _NAMED_CODE.findall(reply) if kind == noun]
            if others and code not in reply:
                return f"{noun} {others[0]}"
        return None

    def _knows(self, words: frozenset[str]) -> bool:
        """Whether the words bring up nothing that the user did not."""
        new = words - _NEUTRAL
        if not new or new <= self._words:
            return True
        # "And in 2008?" leaves its subject to an earlier message.
        topic = self._words - _NO_TOPIC
        return topic <= words and new <= self._words | (_stems(self.earlier) - _UNSETTLING)

    @cached_property
    def _words(self) -> frozenset[str]:
        return _stems(self.question) - _UNSETTLING


def is_courtesy(message: str) -> bool:
    """Whether a message says nothing but "Done." or "Goodbye", or the like."""
    return len(message) < LONGEST and bool(_CLOSING.fullmatch(message.lower().replace("’", "'")))


def topic_of(text: str) -> set[str]:
    """Returns the stems that say what a text is about: `refun` for "I have refunded"."""
    return {word[:5] for word in _stems(text) - _NO_TOPIC if word.isalpha()}
