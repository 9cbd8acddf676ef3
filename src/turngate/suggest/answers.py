"""Finds a reply's short, definite answer, where it has one. The rest of a reply is wording."""

import re
from collections.abc import Iterator
from typing import Any

from turngate.checks.tools.calls import parsed
from turngate.language.answers.final import ReplyNumbers
from turngate.language.answers.markup import without_markup
from turngate.language.answers.mentions import STATING, Mention
from turngate.language.classifier import classify_reply
from turngate.language.numbers import find_numbers, parse_number
from turngate.results.transcript import Exchange

# A reply of more characters than this explains, and what it mentions may be gone the next time.
_SHORT_REPLY = 240
_SHORT_ANSWER = 40
_ANSWER_WORDS = 4
_WHICH_FACT = r"(?:what|which|who|where|when|how (?!do|can|to|about|are|should)\w+)\b"
_ASKS_FOR_A_FACT = re.compile(
    rf"(?i)(?:^|[.!?,] |\band ){_WHICH_FACT}|\b{_WHICH_FACT}[^.!]{{0,200}}\?"
    r"|\b(?:tell me|give me|look up)\b"
)
_ASKS_YES_OR_NO = re.compile(
    r"(?i)(?:^|[.!?,] )(?:is|are|was|were|do|does|did|has|have|am|(?:can|may|will)(?! you))"
    r"\b[^.!?]*\?"
)
_YES_OR_NO = re.compile(r"(?i)(yes|no)(?:[,.!]|$)")
# A name or a value has none of these polite words or parts of a sentence.
_WORDING = re.compile(
    r"(?i)\b(?:done|ok(?:ay)?|sure|thanks?|welcome|hello|hi|hey|(?:good)?bye|noted|got|sorry|great"
    r"|certainly|understood|alright|problem|course|pleasure|help|please|set|success\w*|yes|no"
    r"|i|we|you|your|it|is|are|was|were|has|have|not|will)\b"
)
_STATED_LAST = re.compile(r"(?:\b(?:is|are|was|were)|'s|:) (?:now |currently )?(.+?)[.!]?$")
_SENTENCE_BREAK = re.compile(r"(?<=\w\w[.!?]) +|\n")


def short_answers(exchange: Exchange, *, acted: bool, is_due: bool = False) -> Iterator[str]:
    """Yields candidate ground truths, best first.

    `acted` means that a call may have written, and `is_due` that the turn is known to want a fact.
    """
    reply, question = exchange.final_message.strip(), exchange.input
    plain = without_markup(reply).strip()
    bare = plain.rstrip(".!")
    if parse_number(bare) is not None:
        yield bare
        return
    if isinstance(data := parsed(reply), dict | list):
        if len(reply) <= _SHORT_REPLY and not acted and all(map(_is_brief, _texts_in(data))):
            yield reply
        return
    is_wanted = is_due or _ASKS_FOR_A_FACT.search(question)
    # What leads up to a question of the agent's own is an offer, unless it was asked for.
    if not is_wanted and classify_reply(reply) != "no_action":
        return
    # What a write returns, such as a new booking's code, differs in each run.
    if not acted and len(plain) <= _SHORT_REPLY:
        if (said := _YES_OR_NO.match(plain)) and _ASKS_YES_OR_NO.search(question):
            yield said[1].lower()
        if _is_value(bare) and (is_wanted or (_is_name(bare) and not plain.endswith("!"))):
            yield bare
    if figure := _figure(reply, question, is_due=is_due):
        yield figure
    wants_a_figure = re.search(r"(?i)\bhow m(?:any|uch)\b", question)
    if is_wanted and not wants_a_figure and not acted and len(plain) <= _SHORT_REPLY:
        yield from _named_facts(plain, exchange)


def _figure(reply: str, question: str, *, is_due: bool) -> str | None:
    """Returns the one number that the reply puts forward, unless the user gave it."""
    # Four digits, so that a year can be the answer to "when".
    hint = parse_number("1000")
    assert hint is not None
    reading = ReplyNumbers(reply, question.lower(), hint)
    answer = reading.answer()
    if answer is None or answer.rivals:
        return None
    chosen, given = answer.forms[0], {number.value for number in find_numbers(question)}
    asked = is_due or _ASKS_FOR_A_FACT.search(question) or re.search("[?？]", question)
    if chosen.result and len(answer.contenders) == 1:
        return chosen.number.text
    # "One moment" and "within 24 hours" are figures too, but nobody asked for them.
    is_in_digits = re.search(r"\d", chosen.number.text) or "how many" in question.lower()
    is_stated = chosen.number.currency or chosen.bold or STATING.search(chosen.before)
    if chosen.number.value in given or not is_in_digits or not (asked or is_stated):
        return None
    if len(reply) > _SHORT_REPLY and not (_ASKS_FOR_A_FACT.search(question) and is_stated):
        return None
    others = [
        mention
        for mention in reading.mentions
        if mention.kind == "quantity"
        and mention.number.value not in {*given, *(form.number.value for form in answer.forms)}
    ]
    return chosen.number.text if all(_is_aside(each, chosen) for each in others) else None


def _is_aside(other: Mention, chosen: Mention) -> bool:
    """Says whether a number is incidental, as a count of items is beside the one sum of money."""
    return other.operand or bool(chosen.number.currency and not other.number.currency)


def _named_facts(reply: str, exchange: Exchange) -> Iterator[str]:
    """Yields the one value that the reply takes from a tool, and a name in its first sentence."""
    question = exchange.input.lower()
    results = (parsed(call.result) for call in exchange.tool_invocations)
    returned = {text.lower(): text for result in results for text in _texts_in(result)}
    repeated = [
        text
        for key, text in returned.items()
        if len(key) > 2
        and _is_value(text)
        and key not in question
        and re.search(rf"\b{re.escape(key)}\b", reply.lower())
    ]
    if len(repeated) == 1:
        yield repeated[0]
    stated = _STATED_LAST.search(_SENTENCE_BREAK.split(reply)[0])
    if stated and _is_value(name := stated[1]) and _is_name(name) and name.lower() not in question:
        yield name


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


def _is_brief(text: str) -> bool:
    return len(text) <= _SHORT_ANSWER and len(text.split()) <= _ANSWER_WORDS


def _is_value(text: str) -> bool:
    is_prose = re.search(r"[?!\n。，！？]", text) or _WORDING.search(text)
    return _is_brief(text) and bool(re.search(r"\w", text)) and not is_prose


def _is_name(text: str) -> bool:
    """Says whether each word starts with a capital or holds a digit, as in a name or a date."""
    words = [word for word in text.split() if word not in ("of", "the", "and", "de")]
    return bool(words) and all(word[0].isupper() or re.search(r"\d", word) for word in words)
