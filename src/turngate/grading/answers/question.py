"""What the user's message tells about which of a reply's numbers is the answer."""

from turngate.grading.answers import cues
from turngate.grading.answers.mentions import Mention, spaced, words_of
from turngate.grading.numbers import find_numbers

# A long message is mostly material to work on, and ends with what is asked.
_READ_CHARACTERS = 1_000
_STEM_LETTERS = 5
_SHORTEST_STEM = 3


class Question:
    def __init__(self, text: str) -> None:
        text = text[-_READ_CHARACTERS:]
        words = words_of(text)
        self._words = frozenset(words)
        self._stems = _stems(words)
        self._years = {word for word in words if _looks_like_year(word)}
        self._given = {number.value for number in find_numbers(text)}
        self._counts = " how many " in spaced(words)
        self._prices = not self._counts and (
            " how much " in spaced(words) or not cues.MONEY.isdisjoint(words)
        )
        self.asks_for_change = not (cues.CHANGES - {"up", "down"}).isdisjoint(words)
        self.supposes = not cues.SUPPOSING.isdisjoint(words)
        self.asks_for_statistic = not cues.STATISTICS.isdisjoint(words)

    def gives(self, mention: Mention) -> bool:
        """A number that the user supplied is seldom what they asked for."""
        return mention.number.value in self._given

    def relevance(self, mention: Mention) -> int:
        """How much the number's clause has in common with the question."""
        clause = (*mention.before, *mention.after)
        points = min(3, len(self._stems & _stems(clause)))
        years = {word for word in clause if _looks_like_year(word)}
        if years and self._years:
            points += 2 if years & self._years else -3
        if self._counts and _stems(mention.after[:2]) & self._stems:
            points += 1
        if mention.number.currency:
            points += self._prices - 2 * self._counts
        return points

    def is_named_by(self, mention: Mention) -> bool:
        """Whether all that was asked stands before the number: `the tax is 5`, for `The tax?`."""
        return bool(self._stems) and self._stems <= _stems(mention.before)

    def is_beside_the_point(self, mention: Mention) -> bool:
        """`and the next one is 9`, unless the next one was asked for."""
        return not (cues.OTHERS - self._words).isdisjoint(mention.before[-4:])

    def timeliness(self, mention: Mention) -> int:
        """What holds now beats what once held or only would, unless that is what was asked."""
        if self.supposes:
            return 0
        points = -3 * (mention.opening.startswith(" if ") and "would" in mention.before)
        if not self._years and self._words.isdisjoint(cues.PAST):
            points += 2 * ("now" in mention.before[-4:])
            points -= 2 * (mention.before[-1:] in (("was",), ("were",)))
        return points


def _stems(words: tuple[str, ...]) -> set[str]:
    """A key such as `order_value` is two words, and a label such as `p95` is one."""
    parts = (part for word in words for part in word.split("_"))
    return {_stem(part) for part in parts if part[:1].isalpha() and part not in cues.STOP_WORDS}


def _stem(word: str) -> str:
    """The same for `end`, `ended` and `ending`, and for `close`, `closes` and `closed`."""
    for ending in ("s", "ing", "ed", "e"):
        if len(word) - len(ending) >= _SHORTEST_STEM:
            word = word.removesuffix(ending)
    return word[:_STEM_LETTERS]


def _looks_like_year(word: str) -> bool:
    """Or like a quarter: both say which period a figure is for."""
    return (len(word) == 4 and word.startswith(("19", "20"))) or word in ("q1", "q2", "q3", "q4")
