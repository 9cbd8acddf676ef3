"""Splits a reply into sentences, and describes each number by what stands around it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from turngate.grading.answers import cues
from turngate.grading.answers.markup import PlainText
from turngate.grading.answers.number_words import find_number_words
from turngate.grading.numbers import Number, bracketed_negative, find_numbers

Kind = Literal["amount", "percent", "year", "name"]
QUANTITIES = ("amount", "percent")
Words = tuple[str, ...]

# How far from a number its context is read.
_REACH = 160
_YEARS = range(1800, 2101)
_SENTENCE_END = (
    r"(?<![Aa]pprox)(?<!\b[Vv]s)(?<!\bNo)(?<!\bRs)(?<!\bInc)(?<!\b\w\.[a-zA-Z])[.!?] |[。！？]"
    r"|\n(?! ?[=≈])"
)
_CLAUSE_BREAK = r"[,;(—]| - | (?:and|but|while|whereas|which|so) "
_GUESSING = r"(?:is|was) (?:it|that) $|could it be |d(?:id|o) you mean "
_DISCLAIMING = (
    r"(?:n't|\bnot|\bcannot|\bunable to) (?:\w+ly |able to |be )?"
    r"(?:think|believe|know|say|tell|sure|certain|confirm|verify|find)\b"
    r"|\bi doubt\b|\b(?:unsure|unclear|to say) (?:if|whether)\b"
    r"|\bno (?:evidence|record|sign) (?:of|that)\b"
)
# Every match of `_DISCLAIMING` holds one of these, so most replies never need it compiled.
_DISCLAIMING_SIGNS = ("n't", "not", "unable", "doubt", "no ", " if", "whether")
_NEW_CLAIM = r"[,;:(—–]| - | (?:and|but|so|though|although|however|why|beyond|except|than|only) "
_OPERATOR = (
    r"(?: ?[A-Za-z/]+){0,2}(?: \([^()]*\))?[ )\]]*"
    r"(?:[-−–+×*/÷·^]|(?<![A-Za-z])x|(?<= )(?:minus|plus|times|(?:divided|multiplied) by))[ (\[]*"
)


@dataclass(frozen=True, slots=True)
class Mention:
    """One number in a reply."""

    number: Number
    kind: Kind
    # Counts the reply's sentences; `opening` is the start of this one, as spaced words.
    sentence: int
    opening: str
    # The words of its clause on each side, in lower case.
    before: Words
    after: Words
    bold: bool
    # In a list item or a table row.
    listed: bool
    # In brackets, or in the grounds that follow "because".
    parenthetical: bool
    in_question: bool
    # Named without being vouched for: `I can't confirm that it is 5`, `Did you mean 5?`.
    doubted: bool
    # Beside an arithmetic sign; or what such arithmetic comes to.
    operand: bool
    computed: bool

    @property
    def lead(self) -> str:
        """`before` with no filler, as spaced words."""
        return spaced([word for word in self.before if word not in cues.FILLERS])

    @property
    def stated(self) -> bool:
        return _states(self.before)

    @property
    def falls(self) -> bool:
        """Whether words make it a fall: `decreased by 5`, `a 5% drop`."""
        named = next((w for w in reversed(self.before) if w not in cues.FALL_LINKS), "")
        if named in cues.FALLS:
            return True
        if self.before[-1:] == ("by",) or self.lead.endswith(" by "):
            return not cues.FALLS.isdisjoint(self.before) and cues.RISES.isdisjoint(self.before)
        following = [word for word in self.after[:3] if word not in cues.FILLERS]
        return not cues.FALLS.isdisjoint(following[:2]) and "down" not in following


def words_of(text: str) -> Words:
    return tuple(re.findall(r"[\w&]+|[:=≈≠#±]", text.lower()))


def spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "


def find_mentions(plain: PlainText) -> list[Mention]:
    text = plain.text
    by_sentence: dict[int, list[Number]] = {}
    edges = [0, *(end.end() for end in re.finditer(_SENTENCE_END, text)), len(text)]
    for number in _numbers(text):
        by_sentence.setdefault(bisect_right(edges, number.start) - 1, []).append(number)
    return [
        mention
        for index, numbers in by_sentence.items()
        for mention in _Sentence(plain, index, edges[index], edges[index + 1]).mentions(numbers)
    ]


def _numbers(text: str) -> Iterator[Number]:
    end = 0
    for number in sorted([*find_numbers(text), *find_number_words(text)], key=lambda n: n.start):
        if number.start >= end:
            number = _signed(number, text, end)
            end = number.end
            yield number


def _signed(number: Number, text: str, previous_end: int) -> Number:
    """Signs that only context tells from an aside or a subtraction: `was (5)`, `is minus 5`."""
    left = text[max(previous_end, number.start - 40) : number.start]
    if number.value < 0:
        # In "8 -3 = 5" and "ten minus three" it is an operator.
        subtracts = previous_end > 0 and left == " " and number.text[:1] in "-−m"
        sign = re.match(r"minus |[-−]", number.text) if subtracts else None
        if sign is None:
            return number
        start, unsigned = number.start + sign.end(), number.text[sign.end() :]
        return replace(number, value=-number.value, start=start, text=unsigned)
    if left.endswith("(") and text.startswith(")", number.end) and not _is_year(number):
        words = words_of(left)
        alone = not words and (previous_end == 0 or "\n" in left)
        in_sum = re.match(r"\) ?[-+×*/÷]", text[number.end : number.end + 3])
        if not in_sum and (alone or _states(words) or words[-1:] == ("of",) or "|" in left[-3:]):
            return bracketed_negative(number)
    sign = re.search(r"(?i)(?:^|= ?|\b(?:is|was|of|to|be) )(minus |(?<== )[-−] )$", left)
    if sign and (sign.start(1) > 0 or previous_end == 0):
        start = number.start - len(sign[1])
        return replace(number, value=-number.value, start=start, text=text[start : number.end])
    return number


def _is_year(number: Number) -> bool:
    return len(number.text) == 4 and number.text.isdecimal() and int(number.text) in _YEARS


def _states(before: Sequence[str]) -> bool:
    words = [word for word in before[-6:] if word not in cues.FILLERS]
    return bool(words) and (
        words[-1] in cues.STATING or spaced(words).endswith(cues.STATING_PHRASES)
    )


class _Sentence:
    def __init__(self, plain: PlainText, index: int, start: int, end: int) -> None:
        self._text, self._bold_edges = plain.text, plain.bold_edges
        self._index, self._start, self._end = index, start, end
        self._own = plain.text[start:end].strip()

    def mentions(self, numbers: Sequence[Number]) -> Iterator[Mention]:
        kinds = [self._kind(number) for number in numbers]
        operands = self._operands(numbers, kinds)
        opening = spaced(words_of(self._own[:60]))
        depth, position, working, justifying = 0, self._start, False, False
        for index, (before, after) in enumerate(self._clauses(numbers, kinds)):
            number = numbers[index]
            gap = self._text[position : number.start]
            position = number.end
            depth = max(0, depth + gap.count("(") - gap.count(")"))
            if index and "because" in before:
                justifying = True
            elif "so" in before:
                justifying = False
            operand = index in operands
            computed = not operand and self._is_result(before, working)
            working = operand or working or not cues.CALCULATING.isdisjoint(before)
            yield Mention(
                number=number,
                kind=kinds[index],
                sentence=self._index,
                opening=opening,
                before=before,
                after=after,
                bold=any(
                    bisect_right(self._bold_edges, at) % 2 for at in (number.start, number.end - 1)
                ),
                listed=self._own.startswith(("- ", "|")),
                parenthetical=depth > 0 or justifying,
                in_question=self._own.endswith(("?", "？")),
                doubted=self._is_doubted(gap),
                operand=operand,
                computed=computed,
            )

    def _clauses(
        self, numbers: Sequence[Number], kinds: Sequence[Kind]
    ) -> Iterator[tuple[Words, Words]]:
        """The words before and after each number, as far as they belong to it."""
        quantities = [n for n, kind in zip(numbers, kinds, strict=True) if kind in QUANTITIES]
        years = [n.text for n, kind in zip(numbers, kinds, strict=True) if kind == "year"]
        paired = len(years) == len(quantities) and "respectively" in self._own
        subject: Words = ()
        for number, kind in zip(numbers, kinds, strict=True):
            # A year or a name belongs to the clause of the quantity beside it.
            bounds = quantities if kind in QUANTITIES else numbers
            place = bisect_left(bounds, number.start, key=lambda other: other.start)
            before = self._before(number, bounds[place - 1] if place else None)
            after = self._after(number, bounds[place + 1] if place + 1 < len(bounds) else None)
            if kind in QUANTITIES:
                # In "the limit is 5 here and 9 there", both are the limit.
                before = (*before, *subject) if before == ("and",) else before
                subject = tuple(word for word in before if word not in years and word != "and")
            if paired and kind in QUANTITIES:
                before = tuple(word for word in before if word not in years)
                after = (*(word for word in after if word not in years), years[place])
            yield before, after

    def _is_doubted(self, gap: str) -> bool:
        """`gap` is the text since the sentence's start, or since its last number."""
        lowered = gap[-_REACH:].lower().replace("’", "'")
        if self._own.endswith("?") and re.match(_GUESSING, lowered):
            return True
        if not any(sign in lowered for sign in _DISCLAIMING_SIGNS):
            return False
        return bool(re.search(_DISCLAIMING, re.split(_NEW_CLAIM, lowered)[-1]))

    def _is_result(self, before: Sequence[str], working: bool) -> bool:
        words = [word for word in before if word not in cues.FILLERS]
        if not _states(words):
            return False
        if words[-1] == "=" and len(words) > 1 and words[-2] in ("x", "y", "z", "n", "t"):
            return "where" not in words
        if words[-1] == "≈" and "=" in self._own:
            return True
        if words[-1] in ("=", "≈") or not cues.YIELDING.isdisjoint(words[-2:]):
            return working or not cues.CALCULATING.isdisjoint(words)
        # "8 - 3 is 5", but not "8 - 3, where the fee is 2".
        return working and len(words) <= 2 and words[-1] != ":"

    def _kind(self, number: Number) -> Kind:
        if number.percent:
            return "percent"
        if number.currency or number.scale:
            return "amount"
        left = self._text[max(self._start, number.start - 40) : number.start]
        right = self._text[number.end : number.end + 12]
        words = words_of(left)
        if _is_year(number):
            ends_clause = not re.match(r"['’]?s\b|[-–/]\d| ?:| [a-z]| [-–—] [$€£]", right)
            dates = not cues.DATING.isdisjoint(words)
            return "amount" if _states(words) and ends_clause and not dates else "year"
        named = bool(words) and words[-1] in cues.NAMING and re.search(r"(?:[\w#] ?|No\. )$", left)
        # "COVID-19", "2008-09", "Boeing 737".
        joined = re.search(r"[A-Za-z]-$|\d{4}[-–/]$", left) or (
            len(number.text) < 4
            and re.search(r"[a-z,] [A-Z]\w+ $", left)
            and not words[-1].startswith(cues.MONTHS)
        )
        suffixed = re.match(
            r"(?:st|nd|rd|th|s| ?[ap]\.?m)\b|-[A-Za-z]|[A-Z]\b|[A-Za-z]+\d|\(k\)", right
        )
        whole = number.text.isdecimal()
        return "name" if whole and (named or joined or suffixed) else "amount"

    def _operands(self, numbers: Sequence[Number], kinds: Sequence[Kind]) -> set[int]:
        operands: set[int] = set()
        has_equals = "=" in self._own or "≈" in self._own
        first_listed = 0
        for index in range(1, len(numbers)):
            gap = self._text[numbers[index - 1].end : numbers[index].start]
            ends_list = gap == " and " or (gap == ", and " and first_listed < index - 1)
            if ends_list and self._combines(numbers[first_listed], numbers[index]):
                operands.update(range(first_listed, index + 1))
            if gap != ", ":
                first_listed = index
            if len(gap) > 60 or not re.fullmatch(_OPERATOR, gap):
                continue
            pair = {kinds[index - 1], kinds[index]}
            # A dash may also mark a range, or a pause.
            dashed = gap.rstrip(" ([")[-1] in "-–"
            if dashed and not has_equals and (gap != " - " or len(pair) > 1):
                continue
            if pair != {"year"}:
                operands |= {index - 1, index}
        return operands

    def _combines(self, first: Number, second: Number) -> bool:
        """`the sum of 2, 3 and 4`, `the difference between 5 and 2`."""
        words = words_of(self._text[max(self._start, first.start - 40) : first.start])
        alike = first.currency == second.currency and not _is_year(first)
        named = "the" in words[-4:] and not cues.COMBINING.isdisjoint(words[-2:])
        return alike and named and words[-1] in ("of", "between")

    def _before(self, number: Number, previous: Number | None) -> Words:
        start = max(previous.end if previous else self._start, number.start - _REACH)
        text = self._text[start : number.start]
        if previous is not None:
            clause = re.search(_CLAUSE_BREAK, text)
            return words_of(text[clause.start() :] if clause else text)
        if not text.strip() and self._start:
            # A number that opens a line completes the line above: "The total is:".
            above = self._text[max(0, start - _REACH) : start].rstrip()
            if above.endswith(":"):
                return words_of(above.rpartition("\n")[2].rpartition(". ")[2])
        return words_of(text)

    def _after(self, number: Number, following: Number | None) -> Words:
        end = min(following.start if following else self._end, number.end + _REACH)
        text = self._text[number.end : end]
        clause = re.search(_CLAUSE_BREAK, text) if following else None
        return words_of(text[: clause.start()] if clause else text)
