"""Whether a question asks leave for a given step, and whether its answer refuses it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from turngate.language import ReplyKind
from turngate.language.english.grammar import AUXILIARY, CONSENT, FINE, GO_ON, ME, WE, WH, Phrase
from turngate.language.english.lookalikes import GENERAL_WORDS

# A reply says what it is about to do near its question.
_READ_CHARACTERS = 8_000
_STEM_LETTERS = 5

_GO_AHEAD = Phrase(r"\b(?:proceed|go ahead|continue|move forward|finali[sz]e|approve|authori[sz]e)")
_CONSENT = Phrase(rf"\b(?:{CONSENT}|confirm|agree|sure|certain|yes)\b")
_OWN_STEP = Phrase(rf"\b(?:(?:shall|should|can|may) {WE}|{ME} to|if {WE}|{WE}(?:'ll| will| can))\b")
_POINTS_BACK = Phrase(r"\b(?:it|them|this|that|these|those|above|below|following)\b")
# "Is your address still 4 Elm Road?" wants a yes, but to a fact about the user.
_PERSONAL_FACT = Phrase(
    r"\b(?:e-?mail|name|address|phone|number|birth|birthday|zip|postcode|identity|id)\b"
)
_ANOTHER_OFFER = Phrase(r"\b(?:instead|rather|alternatively)\b")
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
    words, reply = _plain(sentence), reply[-_READ_CHARACTERS:]
    if kind != "confirmation":
        # "Shall I go ahead, or change something?" offers a choice, and the step is one side of it.
        is_about_it = _GO_AHEAD.within(words) or topic.is_named_in(words)
        first = words.partition(" or ")[0]
        offers = re.match(r"\W*(?:would you like|do you want|shall|should)\b", first)
        return bool(is_about_it and offers and not re.search(rf"\b{WH}\b", first))
    in_reply = topic.is_named_in(reply) or topic.has_a_value_in(reply)
    if topic.is_named_in(words) and not _ANOTHER_OFFER.within(words):
        return True
    if _GO_AHEAD.within(words) or _SAYS_NOTHING_NEW.issuperset(_words(words)):
        return True
    if _PERSONAL_FACT.within(words) and not _OWN_STEP.within(words):
        return False
    if _ANOTHER_OFFER.within(words):
        return topic.is_named_in(words.partition("instead of")[0].partition("rather than")[0])
    if _OWN_STEP.within(words):
        # "Shall I send your money back?" may be the step; "Shall I send a voucher?" adds one.
        is_another = re.search(r"\ban? \w", words) and not topic.has_a_value_in(words)
        return not is_another and (in_reply or _POINTS_BACK.within(words))
    return in_reply and (_CONSENT.within(words) or _POINTS_BACK.within(words))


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
