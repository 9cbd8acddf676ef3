"""A reply's final answer: the forms it takes, and the rivals that it leaves open."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from turngate.grading.answers import cues
from turngate.grading.answers.arithmetic import restates
from turngate.grading.answers.markup import plain_text
from turngate.grading.answers.mentions import QUANTITIES, Kind, Mention, find_mentions, words_of
from turngate.grading.answers.ranking import Ranking, is_denied, is_reference

Link = Literal["restates", "rivals"]

_DECLARATION = (
    r"(?im)\bfinal[ _](?:answer|result)\b"
    r"|(?<!previous )(?<!earlier )(?<!prior )(?<!last )(?<!your )(?<!first )"
    r"\banswer(?:[\"']? ?[:=]| is\b| would be\b| should be\b|$)"
    r"|\bcorrect(?:ed)? \w+ (?:is|was|should be)\b"
    r"|(?:^|(?<=[.!?…—,] ))(?:correction\b|actually,|(?:no |but )?wait\b[,.—:]|sorry,"
    r"|i meant?\b|make that\b|oops\b|scratch that\b|on second thought)"
)
_NONE = (
    r"(?i)^(?:none|nothing)\b|\b(?:there(?: is|'s| are| was| were)|you (?:have|had|owe)|found) "
    r"(?:currently )?(?:none|nothing|no(?! (?:data|info|record|way|access|figure|value|answer)))\b"
    r"|\bno (?:change|difference)\b"
)
_ABOUT = r"(?:(?:about|approximately|roughly|around) |[~≈] ?)?"
# What stands between two numbers, after the first one's unit.
_UNIT = r"(?: ?[^\W\d]+| ?°[CF]?)?"
_RESTATING = (
    rf"(?:\.\.\.|…)?{_UNIT}[ ,(]*"
    rf"(?:[=≈(,]|or|i\.e\.,?|that is,?|which is|which rounds to|rounded to|exactly) ?{_ABOUT}"
)
_DOUBTING = (
    rf"(?i){_UNIT}[ ,.(—]*(?:or,?(?: maybe| perhaps| possibly| else| alternatively)?,?"
    r"|(?:or |but |though |although |and )?(?:maybe|perhaps|possibly"
    rf"|(?:it |that |the \w+ )?(?:could|might|may)(?: also| well)? be)) {_ABOUT}"
)
# From this size on, a rounded figure still vouches for the exact one behind it.
_TELLING = 100


@dataclass(frozen=True, slots=True)
class Answer:
    chosen: Mention
    # The same quantity said another way: `0.141, or 14.1%`.
    restatements: tuple[Mention, ...] = ()
    # Other values that the reply offers equally: `5 or 6`, `5 to 6`.
    rivals: tuple[Mention, ...] = ()


class Reading:
    """One reply, read once."""

    def __init__(self, reply: str, question: str) -> None:
        plain = plain_text(reply)
        self._text, self._question = plain.text, question
        self.mentions = find_mentions(plain)
        self._ranking = Ranking(self.mentions, question)

    def answer(self) -> Answer | None:
        quantities = [m for m in self._candidates if m.kind in QUANTITIES]
        return self._answer(self._ranking.best(quantities or self._candidates))

    def answer_of_kind(self, kind: Kind) -> Answer | None:
        """`up 25,587, or 14.1%, in 2009` has one answer each for how much, what share and when."""
        of_kind = [m for m in self._candidates if m.kind == kind and not is_reference(m)]
        if kind == "year" and cues.DATING.isdisjoint(words_of(self._question)):
            # Unless a year was asked for, "in 2000" only says when some other figure held.
            of_kind = [m for m in of_kind if not m.lead.endswith(cues.DATING_PREPOSITIONS)]
        best = self._ranking.best(of_kind)
        return self._answer([m for m in best if m.bold or not self._ranking.is_intermediate(m)])

    def says_none(self) -> bool:
        """`You have no open tickets`: a zero with no number."""
        return bool(re.search(_NONE, self._text)) and not any(m.stated for m in self._candidates)

    @cached_property
    def _candidates(self) -> list[Mention]:
        usable = [m for m in self.mentions if not m.operand and not is_denied(m)]
        if len(usable) < 2:
            return usable
        for marker in reversed(list(re.finditer(_DECLARATION, self._text))[-20:]):
            following = [mention for mention in usable if mention.number.start >= marker.end()]
            if following and self._reaches(marker, following[0]):
                declared = [m for m in following if m.sentence == following[0].sentence]
                if any(m.kind in QUANTITIES or m.stated for m in declared):
                    return following if following[0].listed else declared
        return usable

    def _reaches(self, marker: re.Match[str], mention: Mention) -> bool:
        """Whether the number is in the marker's sentence, or in the first under its heading."""
        gap = self._text[marker.end() : mention.number.start].lstrip(" :\n")
        return not re.search(r"[.!?] |\n", gap)

    def _answer(self, best: Sequence[Mention]) -> Answer | None:
        if not best:
            return None
        chosen, *tied = best
        restatements: list[Mention] = []
        rivals = [mention for mention in tied if not restates(mention.number, chosen.number)]
        for direction in (-1, 1):
            for neighbour, link in self._linked(chosen, direction):
                (restatements if link == "restates" else rivals).append(neighbour)
        if chosen.number.step or abs(chosen.number.value) >= _TELLING or chosen.number.scale:
            results = [m for m in self.mentions if m.computed and m is not chosen]
            restatements += [m for m in results[-2:] if restates(m.number, chosen.number)]
        return Answer(chosen, tuple(restatements), tuple(dict.fromkeys(rivals)))

    def _linked(self, chosen: Mention, direction: int) -> Iterator[tuple[Mention, Link]]:
        place = next(index for index, m in enumerate(self.mentions) if m is chosen)
        for _ in range(3):
            first = min(place, place + direction)
            place += direction
            if not 0 <= place < len(self.mentions):
                return
            link = self._link(first)
            if link is None or self.mentions[place].operand:
                return
            yield self.mentions[place], link

    def _link(self, first: int) -> Link | None:
        """How a mention is tied to the next: it `restates` it, `rivals` it, or neither."""
        left, right = self.mentions[first : first + 2]
        gap = self._text[left.number.end : right.number.start]
        if len(gap) > 60:
            return None
        if restates(left.number, right.number) and re.fullmatch(_RESTATING, gap):
            return "restates"
        currencies = {left.number.currency, right.number.currency}
        if len(currencies - {None}) == 2 and re.fullmatch(_RESTATING, gap):
            return "restates"
        if (left.kind, right.kind) == ("amount", "percent") and gap in ("-", "–", " to "):
            return "rivals" if _is_range(left, gap) else None
        if left.kind != right.kind or left.number.value == right.number.value:
            return None
        if re.fullmatch(_DOUBTING, gap):
            return _alternative(left, right, gap)
        return "rivals" if _is_range(left, gap) or _is_list(right, gap) else None


def _is_range(left: Mention, gap: str) -> bool:
    if gap != " to ":
        return gap in ("-", "–", " – ")
    # "From 5 to 7" and "by 2 to 7" tell of a change, unless the verb is one of ranging.
    moves = left.lead.endswith((" from ", " by ")) or not cues.CHANGES.isdisjoint(left.before)
    return not moves or not cues.RANGING.isdisjoint(left.before)


def _is_list(right: Mention, gap: str) -> bool:
    if "respectively" in right.after:
        return False
    return gap in (" and ", ", and ") or (gap == ", " and right.after[:1] in ((), ("and",)))


def _alternative(left: Mention, right: Mention, gap: str) -> Link | None:
    """`5 km or 3.1 miles` is one answer, and in `$50, or $30 for members` only $50 is."""
    unit, plain_or, _ = gap.replace(",", "").partition(" or ")
    unit = unit.strip(" °").lower().removesuffix("s")
    following = "".join(right.after[:1]).removesuffix("s")
    if not plain_or or following in ("", unit, "depending") or "either" in left.before:
        return "rivals"
    if unit:
        return "restates"
    return None if "," in gap else "rivals"
