"""Whether a question asks leave for a given step, and whether its answer refuses it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from turngate.language import ReplyKind
from turngate.language.english.grammar import (
    AUXILIARY,
    CONSENT,
    FINE,
    GO_ON,
    ME,
    WANT,
    WE,
    WH,
    Phrase,
)
from turngate.language.english.lookalikes import GENERAL_WORDS

# A reply says what it is about to do near its question.
_READ_CHARACTERS = 8_000
_STEM_LETTERS = 5

_GO_AHEAD = Phrase(r"\b(?:proceed|go ahead|continue|move forward|finali[sz]e|approve|authori[sz]e)")
_CONSENT = Phrase(
    rf"\b(?:{CONSENT}|agree|sure|certain|really|yes|to confirm)\b",
    r"\bconfirm (?:that|if|whether|all|everything|this|these|the (?:\w+ )?(?:details|above))\b",
)
_OFFER = Phrase(
    rf"^\W*(?:would you like|do you want|shall {WE}|should {WE}|(?:ok|okay|ready) to)\b",
    rf"\b(?:if|that|whether) you ?(?:still )?{WANT}\b",
)
_OWN_STEP = Phrase(
    rf"\b(?:(?:shall|should|can|may|if) {WE}|(?:{ME}|you want) to|{WE}(?:'ll| will| can))\b"
)
_POINTS_BACK = Phrase(r"\b(?:it|them|this|that|these|those|above|below|following|the changes?)\b")
# "Is your address still 4 Elm Road?" wants a yes, but to a fact about the user.
_PERSONAL_FACT = Phrase(
    r"\b(?:your|the) (?:\w+ ){0,2}"
    r"(?:e-?mail|name|address|phone|number|birth|birthday|zip|postcode|identity|id)\b"
)
_A_NEW_THING = Phrase(r"\b(?:like|want|prefer|accept|send|give|offer|with)(?: you)? an? \w")
_ANOTHER_STEP = Phrase(
    r"\b(?:instead|rather|alternatively)\b",
    rf"\b(?:{WE}|{ME} to) (?:look|check|search|find|show|list|explain)\b",
)
_SAYS_NOTHING_NEW = GENERAL_WORDS | frozenset(
    """above accurate agree alright anyway below certain changes confirm correct details fine
    following good great if information just kindly look looks no not or really reply say sound
    sounds sure these those type with work works y yes n ready correctly happy""".split()  # noqa: SIM905
)
_ENGLISH = Phrase(
    rf"\b(?!(?:was|am|do|has|will|may)\b)(?:{AUXILIARY}|{WH}|{GO_ON}|{FINE})\b",
    r"\b(?:you|your|the|it|this|that|please|to|for|of|with|and|now|ready|sure|yes|order|instead)\b",
)
_NO = Phrase(
    r"\W*(?:(?:actually|wait|oh|sorry|hmm+|please)\W+)*"
    r"(?:(?:no|nope|nah)(?:\W*$|\s*[,.!;:—–-]| thanks| thank you| i\b| do)|never mind"
    r"|(?:i )?(?:do not|don't) (?:want|do|proceed)|not (?:now|yet)|stop\W*$|hold (?:on|off))"
)
_YES_AFTER_ALL = Phrase(rf"(?<!not )(?<!n't )\b(?:yes|{GO_ON}|do it)\b")


@dataclass(frozen=True, slots=True)
class Topic:
    """What a step is about: the stems of its tools' names, and the values of their arguments."""

    stems: frozenset[str]
    values: frozenset[str]

    @classmethod
    def of(cls, tools: Iterable[str], arguments: object) -> "Topic":
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(tools))
        values = (word for text in _values(arguments) for word in _words(text))
        return cls(_stems(spaced), frozenset(w for w in values if w not in _SAYS_NOTHING_NEW))

    def is_named_in(self, text: str) -> bool:
        return not self.stems.isdisjoint(_stems(text))

    def has_a_value_in(self, text: str) -> bool:
        return not self.values.isdisjoint(_words(text))


def asks_leave(kind: ReplyKind, sentence: str, reply: str, topic: Topic) -> bool:
    """Whether one asking sentence of a reply wants a yes to this step, and not to another thing."""
    words = _plain(sentence)
    if kind != "confirmation":
        return _offers_the_step(words, topic)
    if _SAYS_NOTHING_NEW.issuperset(_words(words)):
        # "Is that right?" is about what stands just before it.
        lead = reply.rpartition(sentence)[0][-_READ_CHARACTERS:].strip()
        before = _plain(re.split(r"[.!?]\s", lead)[-1])
        return "\n" in before or not _is_about_the_user(before, topic)
    if _is_about_the_user(words, topic) or _offers_another_step(words, topic):
        return False
    if topic.is_named_in(words) or _GO_AHEAD.within(words) or _CONSENT.within(words):
        return True
    # "Shall I send your money back?" has other words for the step, but the reply names it.
    near = reply[-_READ_CHARACTERS:]
    in_reply = topic.is_named_in(near) or topic.has_a_value_in(near)
    signs = in_reply, _OWN_STEP.within(words), _POINTS_BACK.within(words)
    return sum(signs) >= 2


def _offers_the_step(words: str, topic: Topic) -> bool:
    """Of a sentence that also wants a choice or a detail: "Shall I go ahead, or change it?"."""
    if offer := _OFFER.pattern.search(words):
        step = words[offer.end() :]
        return _GO_AHEAD.within(step) or topic.is_named_in(step)
    # "Refund $40 to your Visa?"
    return words.endswith("?") and topic.is_named_in(words.partition(" ")[0])


def _is_about_the_user(words: str, topic: Topic) -> bool:
    fact = _PERSONAL_FACT.pattern.search(words)
    if fact is None or topic.is_named_in(fact[0]):
        return False
    lead = words[: fact.start()]
    return not (topic.is_named_in(lead) or _OWN_STEP.within(lead) or _GO_AHEAD.within(lead))


def _offers_another_step(words: str, topic: Topic) -> bool:
    offered = re.split(r"instead of|rather than", words)[0]
    if topic.is_named_in(offered):
        return False
    is_new = _A_NEW_THING.within(words) and not topic.has_a_value_in(words)
    return is_new or _ANOTHER_STEP.within(words)


def declines(answer: str) -> bool:
    words = _plain(answer[:_READ_CHARACTERS])
    return _NO.opens(words) and not _YES_AFTER_ALL.within(words)


def is_english(sentence: str) -> bool:
    """A word or two, such as "Refund?", is given the benefit of the doubt."""
    words = _plain(sentence)
    return _ENGLISH.within(words) or (words.isascii() and len(words.split()) < 3)


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'\w+)?", _plain(text))


def _stems(text: str) -> frozenset[str]:
    words = (word for word in _words(text) if word not in GENERAL_WORDS)
    return frozenset(re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", w)[:_STEM_LETTERS] for w in words)


def _values(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    # A long text is a note or a message, whose words say nothing of which step is meant.
    elif isinstance(data, str | int | float) and 1 < len(text := str(data)) < 40:
        yield text
