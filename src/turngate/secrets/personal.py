"""Replaces e-mail addresses, card numbers and phone numbers with stand-ins of the same shape.

One value has one stand-in, however it is spaced, so an agent that passes on what it is told
still makes the call that a recorded case expects.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, Literal

Kind = Literal["e-mail address", "card number", "phone number"]

_LETTER = "0-9A-Za-zÀ-ÖØ-öø-ž"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}])[{_LETTER}][{_LETTER}._%+'-]{{0,63}}(?:@|%40)"
    rf"(?:[{_LETTER}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}}"
)
# Neither part of a code such as `A-1234567`, nor the decimals of a number.
_START, _END = rf"(?<![{_LETTER}_])(?<![{_LETTER}]-)(?<!\d[.,])", rf"(?![{_LETTER}_]|[.,-]\d)"
_SPACE = r" \u00a0\u202f"
_GAP = rf"[{_SPACE}.\u2010-\u2013-]"
_CARD = re.compile(
    rf"{_START}(?:\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}|\d{{4}}(?:{_GAP}\d{{4}}){{3}}|\d{{13,19}}){_END}"
)
_DIGITS = rf"\d(?:(?:{_GAP}|[{_SPACE}]?[()][{_SPACE}-]?)?\d)"
_ANY_NUMBER = re.compile(rf"{_START}\(?\+?{_DIGITS}{{6,14}}{_END}")
_NORTH_AMERICAN = re.compile(
    rf"{_START}(?:\+?1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|\d{{3}}{_GAP})\d{{3}}{_GAP}\d{{4}}{_END}"
)
# With a country's code, or with a trunk prefix and in groups.
_DIALLED = re.compile(r"\(?\+\d|\(?0[1-9]\d{0,3}\)?\D.{6,}\d")
_DATE = re.compile(r"\d{4}([-.])\d\d\1\d\d\b|\d\d([-.])\d\d\2\d{4}\b|\d+\.\d\d?$")
_PHONE_WORDS = re.compile(
    r"(?i)phone|tel[eé]fon|(?<![a-z])(?:mobile|cell|tel|fax|sms|whatsapp|msisdn|dial)(?![a-z])"
    r"|\b(?:call|text|ring|reach|contact) (?:me|us|him|her|them|back)\b|\b(?:my|contact) number\b"
)
_CARD_WORDS = re.compile(r"(?i)(?<![a-z])(?:card|visa|mastercard|amex)(?![a-z])")
_ID_BEFORE = re.compile(
    r"(?i)(?<![a-z])(?:order|id|invoice|ticket|tracking|ref(?:erence)?|booking|account|serial|sku"
    r"|reservation|policy|isbn|imei)(?:\W{0,2}(?:number|no|is|_))*\W{0,4}$"
)
# The end of a phone number is the same with or without its country's and area's codes.
_SUBSCRIBER_DIGITS = 7
_FIRST_FICTIONAL_PHONE = 5550100
_CONTEXT = 40

# A quick test. No text without a match holds a stand-in.
MAYBE_STAND_IN = re.compile(r"@example\.com|5\W{0,2}5\W{0,2}5\W{0,2}0|(?:0\W?){4}")


class PersonalData:
    """What one conversation holds. Stand-ins are numbered in the order of the values given."""

    def __init__(self, values: Iterable[tuple[str, Any]]) -> None:
        """Each value comes with what led up to it: the question that it answers, or a key."""
        found = dict.fromkeys(
            each for lead, value in values for pair in _texts(lead, value) for each in _found(*pair)
        )
        real = {key for _, key in found}
        self._stand_ins: dict[str, str] = {}
        # By stand-in.
        self.kinds: dict[str, Kind] = {}
        for kind, key in found:
            choices = (_STAND_INS[kind](key, number) for number in count(1))
            self._stand_ins[key] = chosen = next(each for each in choices if each not in real)
            self.kinds[chosen] = kind
            real.add(chosen)

    def masked(self, value: Any) -> Any:
        """A text, or JSON data."""
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.masked, value))
        if type(value) is int:
            return int(self.masked(str(value)))
        if not isinstance(value, str) or not self._stand_ins:
            return value
        value = _EMAIL.sub(lambda match: self._stand_ins.get(_address(match), match[0]), value)
        for pattern in (_CARD, _NORTH_AMERICAN, _ANY_NUMBER):
            value = pattern.sub(self._masked_number, value)
        return value

    def stand_ins_in(self, text: str) -> set[str]:
        if not self.kinds:
            return set()
        text = f"{text.lower()} {_digits(text)}"
        return {stand_in for stand_in in self.kinds if stand_in in text}

    def _masked_number(self, match: re.Match[str]) -> str:
        digits = _digits(match[0])
        key = digits if match.re is _CARD else digits[-_SUBSCRIBER_DIGITS:]
        if key not in self._stand_ins:
            return match[0]
        new = iter(digits[: -len(key)] + self._stand_ins[key])
        return re.sub(r"\d", lambda _: next(new), match[0])


def _texts(lead: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield "", str(key)
            yield from _texts(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(lead, item)
    elif isinstance(value, str) or type(value) is int:
        yield lead, str(value)


def _found(lead: str, text: str) -> Iterator[tuple[Kind, str]]:
    for match in _EMAIL.finditer(text):
        yield "e-mail address", _address(match)
    text = _EMAIL.sub(" ", text)
    for pattern in (_CARD, _NORTH_AMERICAN, _ANY_NUMBER):
        kept = list(text)
        for match in pattern.finditer(text):
            before = text[max(0, match.start() - _CONTEXT) : match.start()]
            if kind := _kind_of(match, before if before.strip() else lead, lead):
                digits = _digits(match[0])
                yield kind, digits if kind == "card number" else digits[-_SUBSCRIBER_DIGITS:]
                kept[match.start() : match.end()] = "x" * len(match[0])
        text = "".join(kept)


def _kind_of(match: re.Match[str], before: str, lead: str) -> Kind | None:
    """Masking an order's id would break the case, so a number needs the form or the name."""
    number, is_id = match[0], _ID_BEFORE.search(before)
    if match.re is _CARD:
        is_valid = number[0] in "23456" and _luhn_sum(_digits(number)) == 0
        is_named = _CARD_WORDS.search(before) and not _ID_BEFORE.search(before)
        return (
            "card number" if is_named or (is_valid and not (is_id and number.isdigit())) else None
        )
    if _DATE.match(number) or (is_id and "+" not in number):
        return None
    if match.re is _NORTH_AMERICAN or _DIALLED.match(number):
        return "phone number"
    return "phone number" if _PHONE_WORDS.search(f"{lead[-200:]} {before}") else None


def _address(match: re.Match[str]) -> str:
    return match[0].lower().replace("%40", "@")


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _luhn_sum(digits: str) -> int:
    weighted = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in weighted) % 10


def _card(real: str, number: int) -> str:
    """Valid, of the same brand, and with the same last four, which replies and calls repeat."""
    start = real[:2] + str(number).zfill(len(real) - 7)
    return f"{start}{-_luhn_sum(f'{start}0{real[-4:]}') % 10}{real[-4:]}"


_STAND_INS: dict[Kind, Callable[[str, int], str]] = {
    "e-mail address": lambda _, number: f"person{number}@example.com",
    "card number": _card,
    "phone number": lambda _, number: str(_FIRST_FICTIONAL_PHONE + number),
}
