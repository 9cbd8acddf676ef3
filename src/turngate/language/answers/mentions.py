"""Describes each number in a reply by what stands around it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from turngate.language.answers.markup import PlainText
from turngate.language.answers.number_words import all_numbers
from turngate.language.answers.qualifiers import REACH, SENTENCE_END, Qualifier, qualifier_of_number
from turngate.language.answers.spelling import MONTH
from turngate.language.numbers import Number
from turngate.values import replace

Kind = Literal["quantity", "year", "label"]

ABOUT = r"(?:(?:about|approximately|roughly|around|exactly|just|only|now|still|actually|an?) |~ ?)*"
STATING = re.compile(
    r"(?:\b(?:is|are|was|were|be|equals?|costs?|total(?:s|l?ed)?|ha(?:s|ve|d)|g[eo]t|gives|takes"
    r"|pay|owe|remains"
    rf"|(?:comes?|came|out|amounts|amounted|up) to|(?:stands|stood) at|as)|'s|[:=≈]) ?{ABOUT}\(?$"
)
_CLAUSE_BREAK = re.compile(r"[;(—]|,(?!\d)| - | (?:and|but|while|whereas|which|so) ")
_SINCE_QUANTITY = re.compile(r"(?<![\w.,])(?!(?:19|20)\d\d\b)\d[\d.,]*(?<=\d)")
_SUM = re.compile(r"\bthe (?:sum|total|product|average|mean|ratio|difference) (?:of|between) $")
_OPERATOR = re.compile(
    r"(?: ?[a-z/]+){0,2}(?: \([^()]*\))?[ )\]]*"
    r"(?:[−+×*/÷·^]|(?<![a-z])x|(?<= )(?:minus|plus|times|(?:divided|multiplied) by)"
    r"|(?P<dash>[-–]))"
    r"[ (\[]*"
)
_LABEL_BEFORE = re.compile(
    r"(?:\b(?:step|table|fig(?:ure)?|note|section|page|line|row|item|option|chapter|version|tier"
    r"|flight|gate|room|seat|order|ticket|invoice|id|sku|no\.|ending in|s&p|top) |#|[a-z]-"
    r"|\d{4}[-–/])$"
)
_LABEL_AFTER = re.compile(r"(?:st|nd|rd|th|s| ?[ap]\.?m)\b|-[a-z]|[a-z]+\d|\(k\)")


class Mention(Struct, frozen=True):
    """One number in a reply. Its texts are in lower case."""

    number: Number
    kind: Kind
    qualifier: Qualifier | None
    # Where its sentence starts, and the first words of that.
    sentence: int
    opening: str
    # The words since the last figure that is no year, and the rest of the sentence.
    before: str
    after: str
    clause: str
    bold: bool
    # In brackets, or in the grounds that follow "because".
    parenthetical: bool
    # Beside an arithmetic sign; or what such arithmetic comes to.
    operand: bool
    result: bool

    @property
    def listed(self) -> bool:
        return self.opening.startswith(("- ", "|"))


def find_mentions(plain: PlainText, question: str) -> list[Mention]:
    edges = [0, *(end.end() for end in SENTENCE_END.finditer(plain.text)), len(plain.text)]
    sentences: dict[int, list[Number]] = {}
    for number in all_numbers(plain.text):
        sentences.setdefault(bisect_right(edges, number.start), []).append(number)
    return [
        mention
        for index, numbers in sentences.items()
        for mention in _mentions(plain, edges[index - 1], edges[index], numbers, question)
    ]


def _mentions(
    plain: PlainText, start: int, end: int, numbers: Sequence[Number], question: str
) -> Iterator[Mention]:
    def read(left: int, right: int) -> str:
        return plain.text[max(start, left) : min(end, right)].lower().replace("’", "'")

    edges = [start, *(edge for number in numbers for edge in (number.start, number.end)), end]
    gaps = [read(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]
    joined = _operators(gaps)
    depth, working, because = 0, False, False
    for index, number in enumerate(numbers):
        gap = gaps[index]
        before, after = (
            read(number.start - REACH, number.start),
            read(number.end, number.end + REACH),
        )
        clause = _CLAUSE_BREAK.split(before)
        # In "the limit is 5 here and 9 there", both are the limit.
        subject = clause[-1].strip() or re.split(r"\d", clause[0])[0] * before.endswith(
            (" and ", ", ")
        )
        depth = max(0, depth + gap.count("(") - gap.count(")"))
        because = (because or (index > 0 and "because" in gap)) and " so " not in gap
        operand = joined[index] or joined[index + 1]
        # "8 - 3 is 5", but not "8 - 3, where the fee is 2".
        result = working and STATING.search(gap[-40:]) and (len(gap.split()) < 4 or "=" in gap)
        solved = (
            re.search(r"(?:(?<![a-z])[xyznt] =|≈) $", gap[-5:])
            and "=" in before
            and "where" not in gap
        )
        working = working or operand or bool(re.match(r".{0,20}\b(?:divided|multiplied) by", after))
        yield Mention(
            _signed(number, gap, index == 0),
            _kind(number, plain.text[max(start, number.start - 40) : number.start], after),
            qualifier_of_number(before, after, question),
            sentence=start,
            opening=read(start, start + 60).lstrip(),
            before=_SINCE_QUANTITY.split(before)[-1],
            after=after,
            clause=f"{subject} {_CLAUSE_BREAK.split(after)[0]}",
            bold=any(
                bisect_right(plain.bold_edges, at) % 2 for at in (number.start, number.end - 1)
            ),
            parenthetical=because or depth > bool(gap[-1:] == "(" and STATING.search(gap[-40:])),
            operand=operand,
            result=bool(result or solved) and not operand,
        )


def _operators(gaps: Sequence[str]) -> list[bool]:
    """Tells for each gap around a sentence's numbers whether it holds an operator."""
    equation = any("=" in gap or "≈" in gap for gap in gaps)
    found, summing = [False], False
    for previous, gap in pairwise(gaps[:-1]):
        summing = gap in (", ", " and ", ", and ") and (summing or bool(_SUM.search(previous)))
        sign = _OPERATOR.fullmatch(gap) if len(gap) < 60 else None
        # A dash may also mark a range or a pause, and in "8 -3 = 5" it went with the 3.
        computes = sign is not None and (not sign["dash"] or equation or gap == " - ")
        found.append(summing or computes or (equation and gap == " "))
    return [*found, False]


def _signed(number: Number, gap: str, first: bool) -> Number:
    """Applies a sign that stands apart, as in `is minus 5` but not in `ten minus three`."""
    if re.search(r"(?:\b(?:is|was|of|to|be) minus|= ?[-−]) $", gap[-12:]) or (
        first and gap == "minus "
    ):
        return replace(number, value=-number.value, text=f"-{number.text}")
    return number


def _kind(number: Number, before: str, after: str) -> Kind:
    if not number.text.isdecimal():
        return "label" if re.fullmatch(r"(?i)[a-z]+(?:st|ond|rd|th)", number.text) else "quantity"
    if len(number.text) == 4 and 1800 <= number.value <= 2100:
        stated = STATING.search(before.lower()) and not re.search(r"(?i)year|date|period", before)
        return (
            "quantity" if stated and not re.match(r"'?s\b|[-–/]\d| ?:| [a-z–-]", after) else "year"
        )
    # "Boeing 737".
    named = len(number.text) < 4 and re.search(rf"[a-z,] (?!{MONTH})[A-Z]\w+ $", before)
    labelled = named or _LABEL_BEFORE.search(before.lower()) or _LABEL_AFTER.match(after)
    return "label" if labelled else "quantity"
