"""Whether a question asks permission for a given step, and whether its answer plainly gives it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from msgspec import Struct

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
from turngate.language.numbers import find_numbers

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
# A plain answer is made of these phrases and nothing else.
_POLITE = r"please|thanks|thank you|now"
_YES = (
    r"y|yes|yeah|yep|yup|ok|okay|sure|alright|all right|absolutely|definitely|of course|go ahead"
    r"|go on|proceed|continue|(?:please )?do (?:it|that|so)|please do"
    r"|(?:i )?(?:confirm|agree|approve)"
    r"|confirmed|agreed|approved|(?:that's |that is )?(?:correct|right|fine)|(?:that )?sounds good"
    r"|that works(?: for me)?|why not|no problem|i do(?= $)|i am sure|i'm sure"
)
_NO = (
    r"n|no|nope|nah|no way|absolutely not|never mind|not (?:now|yet)|stop|wait|hold (?:on|off)"
    r"|(?:do not|don't)(?: do (?:it|that)| proceed| go ahead)?"
)
_PLAIN_YES = re.compile(rf"(?:(?:{_POLITE}) )*(?:{_YES}) (?:(?:{_YES}|{_POLITE}|and) )*")
_PLAIN_NO = re.compile(rf"(?:(?:{_POLITE}|actually) )*(?:{_NO}) (?:(?:{_NO}|{_POLITE}) )*")
_PLAIN_CHARACTERS = 100
_POINTING_WORDS = frozenset({"it", "them", "the", "my", "that", "this", "please", "now", "thanks"})
_CONDITION = Phrase(
    r"\b(?:(?:only|but) (?:if|when|after)|provided|as long as|unless|once i|not (?:until|before))\b"
)
# Words that ask for permission, and say nothing of what for.
_ASKING_WORDS = frozenset({"proceed", "go", "ahead", "continue", "forward", "move", "full", "them"})
_GOES_ON_WITH_THE_REPLY = Phrase(r"\b(?:proceed|go ahead|continue|move forward)\b(?! and| to )")
_CODE = r"[\w-]*\d\w*"
_A_FEW_MORE_DIGITS = re.compile(r"(?<!\d)0*[1-9]\d{0,2}$")
_AMOUNT_KEY = re.compile(r"amount|price|total")
# How the reply ends that Turngate itself builds for an action turn.
_BUILT_REPLY = "The rest is your choice. Please go ahead now."


def step_of(tool: str) -> str:
    """Returns a tool's name in words, without its namespace: "cancel order"."""
    name = re.split(r"__|[./:]", tool)[-1]
    return " ".join(_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


class Topic(Struct, frozen=True):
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


def asks_permission(kind: ReplyKind, sentence: str, reply: str, topic: Topic) -> bool:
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


def plainly_offers(sentence: str, reply: str, topic: Topic) -> bool:
    """Whether a request for permission can only be about this step: "Shall I refund it?"."""
    asked = _plain(sentence)
    if (own := _own_words(asked)) and not _GOES_ON_WITH_THE_REPLY.within(asked):
        # "Shall I explain the refund policy?" names the step too, but not as what is to be done.
        return topic.is_named_in(own[0]) and not asked.startswith(("have ", "did ", "has "))
    near = reply[-_READ_CHARACTERS:]
    # "Shall I go ahead?" is about what the reply says besides, if it says anything.
    besides = near if " with " in asked else near.replace(sentence, "")
    return topic.is_named_in(near) or topic.has_a_value_in(near) or not _own_words(besides)


def may_offer(sentence: str, topic: Topic) -> bool:
    """Whether a yes-or-no question might offer the step in words that the rules do not know."""
    words = _plain(sentence)
    is_other = _is_about_the_user(words, topic) or _offers_another_step(words, topic)
    return bool(_own_words(words)) and not is_other


def _own_words(text: str) -> list[str]:
    words = (word for word in _words(text) if word.isalpha())
    return [word for word in words if word not in _SAYS_NOTHING_NEW | _ASKING_WORDS]


def other_value(
    text: str, arguments: Iterable[Mapping[str, object]], reply: str = ""
) -> str | None:
    """Returns an id or a sum of money in the text, if the calls use another.

    A further call may use an id that only the rest of the `reply` names.
    """
    # For each noun, the values that each call gives it.
    used: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for call, fields in enumerate(arguments):
        for key, value in fields.items():
            if isinstance(value, str | int | float):
                noun = re.sub(r"_?(?:id|number)$", "", key.lower())
                used[noun][call].append(str(value).lower().lstrip("#"))
    mentioned = re.findall(rf"(?<![\w-]){_CODE}", _plain(f"{text} {reply[-_READ_CHARACTERS:]}"))
    for noun, calls in used.items():
        named = re.findall(rf"\b{re.escape(noun)} #?({_CODE})", _plain(text)) if noun else []
        if named and not (
            any(_has_one_of(named, values) for values in calls.values())
            and all(_has_one_of(mentioned, values) for values in calls.values())
        ):
            return f"{noun} {named[0]}"
    priced = (calls.values() for key, calls in used.items() if _AMOUNT_KEY.search(key))
    amounts = " ".join(" ".join(values) for values in chain.from_iterable(priced))
    paid = {number.value for number in find_numbers(amounts.replace(" ", "; "))}
    sums = [number for number in find_numbers(text) if number.currency]
    # Payment services count in cents.
    if paid and sums and all(paid.isdisjoint({each.value, each.value * 100}) for each in sums):
        return sums[0].text
    return None


def _has_one_of(codes: Iterable[str], values: Sequence[str]) -> bool:
    """`1042` may stand for `ORD-001042` or for a card's last digits, but not for `91042`."""
    before = (each.removesuffix(code) for code in codes for each in values if each.endswith(code))
    return any(not _A_FEW_MORE_DIGITS.search(prefix) for prefix in before)


def sets_a_condition(answer: str) -> bool:
    return _CONDITION.within(_plain(answer[:_READ_CHARACTERS]))


def _offers_the_step(words: str, topic: Topic) -> bool:
    """Whether a sentence that also asks for a choice or a detail offers to take the step."""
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


def plain_answer(answer: str, question: str) -> bool | None:
    """Returns True for a plain yes, False for a plain no, and None for any other answer."""
    if answer.endswith(_BUILT_REPLY):
        return True
    if len(answer) > _PLAIN_CHARACTERS or not re.fullmatch(r"[\w\s,.!'#$-]*", _plain(answer)):
        return None
    said = "".join(f"{word} " for word in _words(answer))
    if not said or _PLAIN_NO.fullmatch(said):
        return False
    if said == "please ":
        return True
    if not (yes := _PLAIN_YES.match(said)):
        return None
    # "Yes, refund order 1042" may repeat the step, in the question's own order of words.
    step = re.split(r"\b(?:i|to) ", _plain(question), maxsplit=1)[-1]
    if re.search(r"\b(?:or|no|not)\b|n't", step):
        step = ""
    rest, asked = [w for w in said[yes.end() :].split() if w not in _POINTING_WORDS], _words(step)
    return True if not rest or (rest[:1] == asked[:1] and set(rest) <= set(asked)) else None


def is_english(sentence: str) -> bool:
    """Whether a sentence is English. A word or two, such as "Refund?", is assumed to be."""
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
