"""Chooses the number that a reply puts forward, by rules that are tried in order."""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from msgspec import Struct

from turngate.language.answers.markup import number_text
from turngate.language.answers.mentions import ABOUT, STATING, Mention, find_mentions
from turngate.language.answers.qualifiers import SENTENCE_END, last_correction
from turngate.language.answers.spelling import is_foreign
from turngate.language.numbers import Number, find_numbers

Mentions = Sequence[Mention]

_DECLARATION = re.compile(
    r"(?im)\bfinal[ _](?:answer|result)\b"
    r"|(?<!previous )(?<!earlier )(?<!prior )(?<!last )(?<!your )(?<!first )"
    r"\banswer(?:[\"']? ?[:=]| is\b| would be\b| should be\b|$)"
    r"|\bcorrect(?:ed)? \w+ (?:is|was|should be)\b"
)
_DIGRESSION = re.compile(
    r"\W*(?:(?:please )?note|for (?:reference|context|comparison|example)"
    r"|by (?:comparison|contrast)"
    r"|sources?|(?:to |you can |sanity )?(?:check|verify)|let me know|i can|if|also|previously"
    r"|last (?:year|month|week) it|here's (?:why|how)|shall i|should i|would you|do you)\b"
)
_REFERENCE = re.compile(
    r"\b(?:from|than|against|excluding|per|every|out of|of (?:your|the|our)|after"
    rf"|between) {ABOUT}(?:the )?$"
    r"|^ of $|^\W*of the $|\b(?:compared (?:to|with)|versus|vs|whereas|of which|where"
    r"|includ(?:es|ing)"
    r"|above|below|of the total"
    r"|(?:previous|earlier) answer|i said|first thought|originally|used to)\b(?!.*, )"
)
_CONCLUDING = (
    r"(?:so(?! far)|therefore|thus|hence|in (?:total|all|summary|short|conclusion)|overall"
    r"|altogether|finally|as a result|(?:that|this|which) (?:gives|leaves|makes|comes to)"
    r"|that means)\b"
)
_SUMMING = re.compile(
    r"\b(?:total|sum|result|difference|average|leaving|making|bringing|giv(?:es|ing)"
    rf"|g[eo]t|but|now|real|output|{_CONCLUDING})\b"
)
_SUMMING_AFTER = re.compile(r"(?: \w+)? (?:left|remaining|in all|in total|to be (?:exact|precise))")
_CHANGE = r"\b(?:chang|differ|increas|decreas|reduc|declin|r[io]se|f[ae]ll|drop|gr[eo]w|gap)"
_ASKS_WHEN = re.compile(r"\b(?:when|(?:what|which) year)\b")
_ASKS_WHICH = re.compile(r"^which (?:\w+ ?){1,2}\W*$|\b(?:rank|position|\w+ (?:number|id)\W*$)")
_ASKS_SHARE = re.compile(r"percent|%|\b(?:rate|ratio|margin)\b")
_COMMON_WORDS = """
    a an the of in on at to for from by with and or is are was were be been it its this that
    these those what which who when where how much many do does did i you we my your our me s
    there then so as about can could would will please tell have has had if value amount
"""
_STOP_WORDS = frozenset(_COMMON_WORDS.split())
# What stands between two numbers, after the first one's unit.
_UNIT = r"(?:\.\.\.|…)?(?P<unit>(?: ?(?!or\b|and\b|to\b)[^\W\d]+| ?°[cf]?)?)"
_RESTATING = re.compile(
    rf"{_UNIT}[ ,(]*(?:[=≈(,→]|or|so|i\.e\.,?|that is,?|which is|(?:which )?round\w+ to) ?{ABOUT}"
)
_OFFERING = re.compile(
    rf"{_UNIT}(?:[-–]| – | to |,? and |, |\W+(?:or |(?:or |but )?(?:maybe|perhaps|possibly"
    rf"|(?:it )?(?:could|might|may)(?: also)? be) ){ABOUT})"
)


class Answer(Struct, frozen=True):
    # The chosen number, then the same quantity said other ways: `0.141, or 14.1%`.
    forms: Mentions
    # Other values that the reply offers equally: `5 or 6`, `5 to 6`.
    rivals: Mentions
    # What was still in the running once only the weak rules were left.
    contenders: Mentions


class ReplyNumbers:
    """The numbers in one reply. The ground truth's value never chooses between them."""

    def __init__(self, reply: str, question: str, truth: Number) -> None:
        plain = number_text(reply)
        self.text, self._question, self._truth = plain.text, question, truth
        self.source = reply
        self._asked = _stems(question)
        self.mentions = find_mentions(plain, question)

    def answer(self) -> Answer | None:
        left: Mentions = [m for m in self.mentions if not m.qualifier and not m.operand]
        left = _narrowed(self._of_the_kind(left), self._declared, self._not_aside, self._in_unit)
        contenders = _narrowed(left, _bold, self._worked_out)
        left = _narrowed(contenders, self._respective, self._closest)
        left = _narrowed(left, _summed_up, _stated)
        if not left:
            return None
        chosen = left[0]
        links = list(self._links(chosen))
        forms = [chosen, *(other for other, restates in links if restates)]
        # A rounded figure vouches for the exact one behind it, but "3 buses" not for 2.5.
        if chosen.number.step or abs(chosen.number.value) >= 100:
            forms += [m for m in self.mentions if m.result and _restates(m.number, chosen.number)]
        rivals = [other for other, restates in links if not restates]
        # Bare items, or figures in another language, leave nothing to choose by.
        if is_foreign(self.text) or all(m.before == "- " and not m.after.strip() for m in left):
            rivals = rivals or [m for m in left[:3] if m not in forms]
        return Answer(forms, rivals, contenders)

    def _of_the_kind(self, left: Mentions) -> Mentions:
        """Years and labels count if they were asked for, or for want of any other figure."""
        digits = len(self._truth.text)
        asks = {"year": _ASKS_WHEN, "label": _ASKS_WHICH}
        kinds = [kind for kind in asks if asks[kind].search(self._question)]
        asked = [m for m in left if m.kind in kinds and (m.kind == "label" or digits == 4)]
        quantities = [m for m in left if m.kind == "quantity"]
        # "Logged as ticket #773" answers nothing, unless 773 was expected.
        return asked or quantities or [m for m in left if m.number.value == self._truth.value]

    def _declared(self, left: Mentions) -> Mentions:
        """Keeps what follows the last correction, and of that the declared answer."""
        start = last_correction(self.text)
        left = [m for m in left if m.number.start >= start] or left
        for marker in reversed(list(_DECLARATION.finditer(self.text, start))[-20:]):
            after = [m for m in left if m.number.start >= marker.end()]
            gap = self.text[marker.end() : after[0].number.start] if after else ". "
            if not SENTENCE_END.search(gap.lstrip(" :\n")):
                return [m for m in after if m.sentence == after[0].sentence or after[0].listed]
        return left

    def _not_aside(self, left: Mentions) -> Mentions:
        """Drops asides, points of reference, the user's own figures and inputs to later working."""
        given = {number.value for number in find_numbers(self._question)}
        worked = {m.sentence for m in left if m.result and not m.parenthetical}
        inputs = (m for m in self.mentions if m.operand and m.sentence in worked)
        used = {abs(m.number.value): m.number.start for m in inputs if not self._digresses(m)}
        return _narrowed(
            left,
            lambda ms: [m for m in ms if not self._digresses(m) and not m.parenthetical],
            lambda ms: [m for m in ms if m.result or not self._is_reference(m)],
            lambda ms: [m for m in ms if used.get(abs(m.number.value), -1) < m.number.start],
            lambda ms: [m for m in ms if m.result or m.number.value not in given],
        )

    def _digresses(self, mention: Mention) -> bool:
        opener = _DIGRESSION.match(mention.opening)
        return opener is not None and opener[0] not in self._question.split()

    def _is_reference(self, mention: Mention) -> bool:
        # "Fell 40 to 360" is about 360, unless the change was asked for.
        side = mention.before if re.search(_CHANGE, self._question) else mention.after[:4]
        moves = side == " to " and re.search(_CHANGE, mention.clause)
        return bool(moves or _REFERENCE.search(mention.before))

    def _in_unit(self, left: Mentions) -> Mentions:
        if self._truth.currency:
            return [m for m in left if m.number.currency]
        if self._truth.percent or (self._truth.step and _ASKS_SHARE.search(self._question)):
            return [
                m for m in left if m.number.percent or (m.number.step and not m.number.currency)
            ]
        counts = "how many" in self._question
        return [m for m in left if counts and not m.number.currency and not m.number.percent]

    def _worked_out(self, left: Mentions) -> Mentions:
        """Keeps the last result, a figure that builds on it, or the total that it is part of."""
        values = {m.number.value for m in self.mentions if m.result and not self._digresses(m)}
        results = [m for m in left if m.result] or [m for m in left if m.number.value in values]
        if not results:
            return []
        last, overlap = results[-1], self._overlap(results[-1])
        later = left[left.index(last) + 1 :]
        built = [m for m in later if self._overlap(m) > overlap or _SUMMING.search(m.before)]
        whole = left[0] not in results and "total is" in left[0].before
        return built[-1:] or [left[0] if whole and self._overlap(left[0]) > overlap else last]

    def _respective(self, left: Mentions) -> Mentions:
        """Keeps the figure for the year asked about, even in a list with "respectively"."""
        years = [m for m in self.mentions if m.kind == "year"]
        asked = {m.number.text for m in years} & self._asked
        figures, periods = ([m for m in ms if "respectively" in m.after] for ms in (left, years))
        if figures and len(figures) == len(periods):
            return [
                m for m, year in zip(figures, periods, strict=True) if year.number.text in asked
            ]
        return [m for m in left if len(asked) == 1 and asked <= _stems(m.clause)]

    def _closest(self, left: Mentions) -> Mentions:
        most = max(map(self._overlap, left))
        return [m for m in left if self._overlap(m) == most]

    def _overlap(self, mention: Mention) -> int:
        return len(self._asked & _stems(mention.clause))

    def _links(self, chosen: Mention) -> Iterator[tuple[Mention, bool]]:
        """Yields the numbers tied to the chosen one, and whether each only restates it."""
        place = self.mentions.index(chosen)
        for side in (self.mentions[place::-1][:4], self.mentions[place : place + 4]):
            for near, far in pairwise(side):
                left, right = sorted((near, far), key=lambda m: m.number.start)
                gap = self.text[left.number.end : right.number.start][:80].lower()
                restates = _says_again(left, gap, right)
                if (
                    far.operand
                    or far.kind != near.kind
                    or not (restates or _offers(left, gap, right))
                ):
                    break
                yield far, restates


def _narrowed(left: Mentions, *rules: Callable[[Mentions], Mentions]) -> Mentions:
    """Applies the rules in order, and skips any rule that would leave no candidate."""
    for rule in rules:
        if len(left) > 1:
            left = rule(left) or left
    return left


def _bold(left: Mentions) -> Mentions:
    # Some replies set the items of a list in bold, and not what they come to.
    return [m for m in left if m.bold and (m is left[-1] or not m.listed)]


def _summed_up(left: Mentions) -> Mentions:
    return [m for m in left if _SUMMING.search(m.before) or _SUMMING_AFTER.match(m.after)][-1:]


def _stated(left: Mentions) -> Mentions:
    return [m for m in left if STATING.search(m.before)]


def _stems(text: str) -> set[str]:
    text = re.sub(r"\b(?:leav|remain)\w*", "left", re.sub(rf"{_CHANGE}\w*", "change", text))
    words = set(re.findall(r"[^\W_]+", text)) - _STOP_WORDS
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:6] for word in words}


def _says_again(left: Mention, gap: str, right: Mention) -> bool:
    """Whether the second number restates the first, as in `5 km, or 3.1 miles`."""
    if not (link := _RESTATING.fullmatch(gap)):
        return False
    one, other = left.number, right.number
    units = {link["unit"].strip(" s"), "".join(right.after.split()[:1]).strip("s.,)")} - {""}
    currencies = {one.currency, other.currency} - {None}
    converted = len(units) == 2 or len(currencies) == 2 or one.percent != other.percent
    return _restates(one, other) or (converted and bool(re.search(r"\bor\b|\($", gap)))


def _offers(left: Mention, gap: str, right: Mention) -> bool:
    link = _OFFERING.fullmatch(gap)
    if not link or left.number.value == right.number.value or "respectively" in right.after:
        return False
    if re.search(r"rang|var[iy]|anywhere|between", left.before):
        return True
    if gap.endswith(" to "):
        return not re.search(rf"\b(?:from|by) $|{_CHANGE}", gap + left.before)
    # In "$50, or $30 for members" and "5 cats and 2 dogs", each figure is for something else.
    described = link["unit"] or re.match(r" (?!and|or|depending)[a-z]", right.after)
    return not (described and gap.endswith((", ", " and ", ", or ")))


def _restates(one: Number, other: Number) -> bool:
    """Whether both are one quantity, but for rounding or scale: `0.1414` and `14.1%`."""
    gap = abs(one.value * one.factor - other.value * other.factor)
    if gap == 0 or (one.value == other.value and not (one.scale and other.scale)):
        return True
    fine, coarse = sorted(Fraction(n.step or 1) * n.factor for n in (one, other))
    return coarse > fine and 2 * gap <= coarse
