"""Reads English numbers that are spelt out: `twelve`, `minus forty`, `two hundred and five`."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

from turngate.language.numbers import SCALE_WORDS, Number, find_numbers

_DIGITS = "zero|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_POINTING = "the this that which no each next other first second last new old same"
_VALUES = {word: value for value, word in enumerate(f"{_DIGITS}|{_TEENS}".split("|"))} | {
    word: 10 * value for value, word in enumerate(_TENS.split("|"), start=2)
}
_PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_ORDINALS = (
    "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|thirteenth"
    "|fourteenth|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth|twentieth"
)
_VALUES |= {word: value for value, word in enumerate(_ORDINALS.split("|"), start=1)}
_VALUES |= {"a": 1, "once": 1, "twice": 2, "thirtieth": 30}


def all_numbers(text: str) -> Iterator[Number]:
    """Yields every number in order, whether it is written in digits or in words."""
    end = 0
    for number in sorted([*find_numbers(text), *_number_words(text)], key=lambda n: n.start):
        if number.start >= end:
            end = number.end
            yield number


def _number_words(text: str) -> Iterator[Number]:
    for match in _scanner().finditer(text):
        value = Fraction(_integer(match["integer"] or match["single"] or "a"))
        if part := match["part"] or match["half"]:
            value /= _PARTS[part.lower()]
        value += Fraction(1, 2) if match["and_a_half"] else 0
        value *= 12 if match["dozen"] else 1
        step = Fraction(0)
        for place, word in enumerate((match["decimals"] or "").lower().split(), start=1):
            step = Fraction(1, 10**place)
            value += _VALUES[word] * step
        yield Number(
            -value if match["minus"] else value,
            match[0],
            match.start(),
            match.end(),
            step=step,
            scale=SCALE_WORDS[match["scale"].lower()] if match["scale"] else 0,
            percent=bool(match["percent"]),
        )


def _integer(words: str) -> int:
    total = group = 0
    for word in re.findall(r"[a-z]+", words.lower()):
        if word in SCALE_WORDS:
            total, group = total + group * 10 ** SCALE_WORDS[word], 0
        elif word == "hundred":
            group *= 100
        else:
            group += _VALUES.get(word, 0)
    return total + group


@cache
def _scanner() -> re.Pattern[str]:
    scale = "|".join(SCALE_WORDS)
    below_100 = rf"(?:(?:{_TENS})(?:[- ](?:{_DIGITS})\b)?|{_TEENS}|{_DIGITS})\b"
    parts = "|".join(_PARTS)
    one = rf"a(?=[ -](?:hundred|dozen|{scale})\b|[ -](?:{parts})(?: of\b|[.,]|$))"
    group = rf"(?:{below_100}|{one})(?: hundred\b(?: (?:and )?{below_100})?)?"
    pointed_at = "|".join(f"(?<={word} )" for word in _POINTING.split())
    return re.compile(
        # "One" is more often a pronoun than a count.
        rf"(?<![\w-])(?!(?:{pointed_at})one\b"
        r"|one (?:of|moment|second|more|another|way|thing|can|could|might)\b)"
        r"(?P<minus>(?:minus|negative) )?"
        rf"(?:(?<!\d )(?<!per )(?<!a )(?P<single>(?:(?:{_TENS})-)?(?:{_ORDINALS})|thirtieth|twice"
        r"|once(?=[.,]|$| an? ))\b|"
        rf"(?P<integer>{group}(?: (?:{scale}),? (?:and )?{group}){{0,4}})"
        rf"(?: point(?P<decimals>(?: (?:{_DIGITS})\b){{1,12}}))?"
        rf"(?:[ -](?P<part>{parts})s?\b|(?P<and_a_half> and a half\b))?"
        r"|(?<!the )(?<!first )(?<!second )(?P<half>half)(?: an?(?= )|(?= of\b|[.,]|$)))"
        rf"(?P<dozen> dozen\b)?(?: (?P<scale>{scale})\b|(?P<percent> per ?cent\b))?"
        r"(?!-(?!day|week|month|year|hour|minute))",
        re.IGNORECASE | re.ASCII,
    )
