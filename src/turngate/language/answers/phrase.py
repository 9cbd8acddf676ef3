"""Finds a text ground truth in a reply, in any spelling."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from msgspec import Struct

from turngate.language.answers.qualifiers import (
    NEGATION,
    REACH,
    SENTENCE_END,
    Qualifier,
    is_alternative,
    qualifier_of,
    qualifier_of_number,
)
from turngate.language.answers.spelling import respelt, with_endings, word_key
from turngate.language.words import LETTER, MINUS

# A number keeps its sign and decimals and sheds its unit; "c++" and "c#" are not "c".
_WORD = re.compile(
    rf"((?:{MINUS})?\d++(?:[.:]\d++)*+)(?:(?:st|nd|rd|th)\b)?"
    rf"|({LETTER}++(?:[+#]++(?!{LETTER}))?)(?:'s\b)?"
)
_INNER_PUNCTUATION = re.compile(r"(?<=[^\W\d])(?:[-.]|'(?!s\b))(?=\w)")
_FILLER_WORDS = "a an the of is are was were has have been his her its their your"
_FILLERS = frozenset(map(word_key, _FILLER_WORDS.split()))
_LEAD_IN = re.compile(
    r"^(?:(?:in|at|on)(?= the | \d)|about|around|approximately|roughly) (?=\w\w|\d)"
    r"|^(?:professor|sir|dame|doctor|dr\.?|president|captain) (?=\w+ \w)"
)
_LIST_BREAK = re.compile(r",? (?:and|or) |[,;] |\n")
_REMARK = re.compile(r"\((?!no)[^()]*\)|, (?:who|which) .*")
_PLACE = re.compile(r"\([^()]*\)|, [^\d,]+$")
# Of a long name or title one inner word may be missing, but of a statement or a list none.
_NOT_A_NAME = re.compile(
    r"[,\d]|\w\w(?:ed|ly)\b|\b(?:and|or|no|non|is|are|was|will|to|from|jr|sr)\b"
)
# "Which plan?" may be answered without the word "plan".
_KIND = re.compile(r"\b(?:what|which) (?!is|was|are|were|do|did|happen)(\w+(?: of \w+)?)")
# Beyond this many words, a phrase is found only in its own order, and a list only whole.
_SHORT = 8

# How much of a reply's end is searched for the words in which it gives a date or an amount.
_SPELLING_CHARACTERS = 4_000

Span = tuple[int, int]


class Found(Struct, frozen=True):
    """The place at which a reply holds the ground truth."""

    qualifier: Qualifier | None = None
    # The respelt reply on either side. None where it has the truth in pieces, or with other words.
    around: tuple[str, str] | None = None


def keys_of(text: str) -> list[str]:
    """Returns the words that matter in a respelt text. The last always does, as in `Plan A`."""
    keys = [word_key(word[1] or word[2]) for word in _WORD.finditer(text)]
    return [key for key in keys[:-1] if key not in _FILLERS] + keys[-1:]


def find_phrase(reply: str, truth: str, question: str) -> Found | None:
    """Finds the ground truth in the reply, or returns None."""
    text, wanted = respelt(reply), _LEAD_IN.sub("", respelt(truth).strip())
    if not _WORD.search(wanted):
        found = truth.strip() in reply if truth.strip() else not reply.strip()
        return Found() if found else None
    if wanted.rstrip(".") == "a":
        text = respelt(re.sub(r"\ba (?=\w)|\bA (?!is|or|and)(?=[a-z])", "", reply))
    place = _Search(text, truth, question).find(wanted)
    joined = _INNER_PUNCTUATION.sub("", text), _INNER_PUNCTUATION.sub("", wanted)
    # Punctuation inside a word may part it or not: "e-mail" is both "e mail" and "email".
    if place is None and joined != (text, wanted):
        return _Search(joined[0], truth, question).find(joined[1])
    return place


def as_written(reply: str, truth: str) -> str:
    """Returns the reply's spelling of a date, time or amount: `4 March 2026` for `2026-03-04`."""
    if truth.casefold() in reply.casefold() or not re.search(r"\d", respelt(truth)):
        return truth
    words = reply[-_SPELLING_CHARACTERS:].split()

    def holds(part: Sequence[str]) -> bool:
        return find_phrase(" ".join(part), truth, "") is not None

    if not holds(words):
        return truth
    words = words[bisect_left(range(len(words)), True, key=lambda n: not holds(words[n:])) - 1 :]
    words = words[: bisect_left(range(len(words)), True, key=lambda n: holds(words[:n]))]
    return " ".join(words).strip(".,;:!?")


class _Search:
    def __init__(self, text: str, truth: str, question: str) -> None:
        self._text, self._truth, self._question = text, truth, question
        self._words = list(_WORD.finditer(text))
        self._keys = [word_key(word[1] or word[2]) for word in self._words]
        self._is_name = truth.istitle()

    def find(self, wanted: str) -> Found | None:
        keys = keys_of(wanted)
        self._drop_endings(keys)
        if whole := self._find_keys(keys, wanted):
            return whole
        items = [item for item in _LIST_BREAK.split(wanted) if _WORD.search(item)]
        # The items of a list may come in any order.
        if 1 < len(items) <= _SHORT:
            found = [place for item in items if (place := self._find_keys(keys_of(item), wanted))]
            if len(found) == len(items):
                return Found(next((place.qualifier for place in found if place.qualifier), None))
        for shorter in filter(None, self._short_forms(keys, wanted)):
            if place := self._find_keys(shorter, wanted, exact=True):
                return place
        return None

    def _drop_endings(self, keys: Sequence[str]) -> None:
        for key in set(keys[-_SHORT:]) - set(self._keys):
            if inflected := with_endings(key, self._text):
                self._keys = [key if inflected.fullmatch(own) else own for own in self._keys]

    def _short_forms(self, keys: list[str], wanted: str) -> Iterator[list[str]]:
        """Yields the ground truth without the words that a right answer may leave out."""
        question = self._question
        remark = _PLACE if re.search(r"\b(?:where|city|town)\b", question) else _REMARK
        head = keys_of(remark.sub("", wanted))
        # "Paris, Texas" has a remark of its own, and so is not "Paris, France".
        if wanted.startswith(("in ", "at ")) and self._truth[3:4].isupper():
            yield keys[1:]
        if head and head != keys and not self._has_remark(head, "(" if "(" in wanted else ","):
            yield head
        if not _NOT_A_NAME.search(wanted) and not NEGATION.search(wanted):
            if self._is_name and 2 < len(keys) < 5 and re.search(r"\bwho\b", question):
                yield [keys[0], keys[-1]]
            if 3 < len(keys) <= _SHORT:
                yield from (keys[:cut] + keys[cut + 1 :] for cut in range(1, len(keys) - 1))
        asked = set(keys_of(question))
        rest = [key for key in keys if key not in asked]
        kind = _KIND.search(question)
        if rest == keys_of(self._text):
            yield rest
        elif kind and len(keys) > 1 and keys[-1] in keys_of(kind[1]) and keys[-2].isalpha():
            yield keys[:-1]

    def _has_remark(self, keys: list[str], mark: str) -> bool:
        ends = (self._words[last].end() for _, last in self._spans(keys, spare=0))
        own = rf" ?\{mark}(?! (?:the|an?|who|which|in|and) )"
        return any(re.match(own, self._text[end : end + 9]) for end in ends)

    def _find_keys(self, keys: list[str], wanted: str, *, exact: bool = False) -> Found | None:
        """Finds the last place where nothing qualifies the words, or else the last of all."""
        spans = list(self._spans(keys, spare=0))
        last = None
        for span in reversed(spans or ([] if exact else self._loose_spans(keys))):
            start, end = self._words[span[0]].start(), self._words[span[1]].end()
            if (qualifier := self._qualifier(start, end, keys, wanted)) is None:
                return Found(None, (self._text[:start], self._text[end:]) if spans else None)
            last = last or Found(qualifier)
        return last

    def _loose_spans(self, keys: list[str]) -> list[Span]:
        """Finds the words with one more among them, or with halves swapped: `Smith, John`.

        No swap of halves turns "Alice pays Bob" into "Bob pays Alice".
        """
        spans = list(self._spans(keys, spare=1))
        numbers = sum(not key.isalpha() for key in keys)
        for cut in range(1, len(keys) if len(keys) <= _SHORT and numbers < 2 else 1):
            for first, last in self._spans(keys[cut:] + keys[:cut], spare=0):
                # "York is new" is not New York.
                if not self._is_name or set(self._keys[first:last]) <= {*keys, "of", "the"}:
                    spans.append((first, last))
        return sorted(spans)

    def _spans(self, keys: Sequence[str], spare: int) -> Iterator[Span]:
        for first, key in enumerate(self._keys):
            if key == keys[0]:
                last: int | None = first
                for following in keys[1:]:
                    if last is None:
                        break
                    last = self._next(last, following, spare)
                if last is not None:
                    yield first, last

    def _next(self, place: int, key: str, spare: int) -> int | None:
        """Finds where the key follows, past fillers and `spare` other words of the clause."""
        start, plain = self._words[place].end(), True
        for index in range(place + 1, min(place + 6, len(self._keys))):
            own = self._keys[index]
            if own == key:
                gap = self._text[start : self._words[index].start()]
                return index if plain or not re.search(r"[,;\n]|\w\w[.!?]", gap) else None
            if own not in _FILLERS:
                spare, plain = spare - 1, False
                if spare < 0 or own in ("and", "or", "to", "from", "by") or not own.isalpha():
                    break
        return None

    def _qualifier(self, start: int, end: int, keys: list[str], wanted: str) -> Qualifier | None:
        before = SENTENCE_END.split(self._text[max(0, start - REACH) : start])[-1].replace("_", " ")
        after = self._text[end : end + REACH]
        if (stop := SENTENCE_END.search(after)) and not after.startswith("? no"):
            after = after[: stop.end()]
        # "You can" is no part of "you can not".
        inside = self._text[start : end + len(" not") * after.startswith(" not")]
        if len(NEGATION.findall(inside)) > len(NEGATION.findall(wanted)):
            return Qualifier.DENIED
        if "?" in wanted:
            return None
        if " or " not in wanted and is_alternative(before, after):
            return Qualifier.DOUBTED
        read = qualifier_of_number if keys[0][-1].isdigit() else qualifier_of
        return read(before, after, self._question)
