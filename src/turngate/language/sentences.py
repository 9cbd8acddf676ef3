"""A reply as the sentences that the agent itself says: code, links and quotations are left out.

Every pattern here is bounded or stops at the next delimiter, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Stands for code, an address or a quotation inside a sentence.
THING = "§"

_BLOCKS = (
    r"(?ms)^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+$.*?(?:^[ \t]*+(?P=fence)|\Z)"
    r"|^[ \t]*+>[^\n]*+"
    r"|^[ \t]*+\|[^\n]*+"
    r"|<(?P<tag>pre|blockquote)>.*?(?:</(?P=tag)>|\Z)"
)
_SPANS = (
    r"(?<!`)(?P<ticks>`{1,3}+)[^`]{1,2000}+(?P=ticks)"
    r"|<code>[^<]{0,2000}+</code>"
    r"|\[[^\[\]\n]{0,300}+\]\([^()\s]{0,2000}+\)"
    # Punctuation at the end of an address belongs to the sentence.
    r"|(?:://|\bwww\.)(?:[?.,!;:]*+[^\s<>\"?.,!;:)*？。]++)++"
    # A straight quote opens only before a word: 5" is a length, and "it's" quotes nothing.
    r'|(?<![\w"])"(?=\S)[^"\n]{1,1000}+"'
    r"|(?<![\w'])'(?=[^\s\d])(?:[^'\n]|(?<=\w)'(?=\w)){1,300}+'"
    r"|‘(?:[^‘’\n]|(?<=\w)’(?=\w)){1,300}+’"
    r"|“[^“”]{1,1000}+”|„[^„“”]{1,1000}+[“”]|«[^«»]{1,1000}+»|「[^「」]{1,1000}+」|『[^『』]{1,1000}+』"
)
_MARKS = "？؟‽⁇⁈⁉❓՞፧\u037e"
_ABBREVIATIONS = ("e.g", "i.e", "a.m", "p.m", "vs", "Mr", "Mrs", "Ms", "Dr", "St", "No", "approx")
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
_SENTENCE_END = (
    rf"\n\s*+|[{_MARKS}。！]++"
    # Not the "?" of `a?b=1`, `user?.name`, `(?)`, `id = ?` or `file?.txt`.
    r"|\?(?<![(=,?]\?)(?<![=,] \?)[?!]*+[*_)\]\"”'’]*+(?![a-z0-9=&/\\]|\.\w|[A-Z]\w{0,40}+=)"
    rf"|[.!]{_NOT_ABBREVIATED}[*_)\]\"”]{{0,4}}+(?=\s|(?<=[a-z][.!])[A-Z][a-z])"
)
_LINE_START = r"[ \t]*+(?:(?P<heading>#{1,6} )|(?P<item>[-*+•] |\(?(?:\d{1,3}|[a-z])[.)](?:\s|$)))"
# The start and the end of a sentence say what it does. Beyond this, its middle is ignored.
_LONGEST = 600


class Sentence(NamedTuple):
    # Where it stands in the reply.
    start: int
    end: int
    # Lower case, with single spaces, and without Markdown or the closing punctuation.
    words: str
    has_question_mark: bool
    is_heading: bool
    in_list: bool


def sentences(text: str) -> Iterator[Sentence]:
    prose = _masked(text)
    line_start = re.compile(_LINE_START)
    start, marker = 0, line_start.match(prose)
    for end in _ends(prose):
        if marker is not None:
            start = max(start, min(marker.end(), end))
        raw = prose[start:end]
        if words := _words(raw):
            asks = "¿" in raw or _ends_in_question_mark(raw)
            style = marker.lastgroup if marker else None
            yield Sentence(start, end, words, asks, style == "heading", style == "item")
        start = end
        if "\n" in raw or prose[end - 1 : end].isspace():
            marker = line_start.match(prose, end)


def _ends(prose: str) -> Iterator[int]:
    for found in re.finditer(_SENTENCE_END, prose):
        yield found.end()
    yield len(prose)


def _ends_in_question_mark(raw: str) -> bool:
    closed = raw.rstrip().rstrip("*_)]\"”'’!！")
    if closed.endswith(("(?", "=?", "= ?", ",?", ", ?")):
        return False
    return closed.endswith(("?", *_MARKS))


def _masked(text: str) -> str:
    """Blanks out code and quotations. It keeps the length, so that positions stay valid."""
    prose = re.sub(_BLOCKS, lambda block: "\n" * len(block[0]), text)
    whole = re.fullmatch(r'\s*+["“][^"“”]*+["”]\s*+', prose)
    # A model that wraps its whole reply in quotes is still speaking for itself.
    return re.sub('["“”]', " ", prose) if whole else re.sub(_SPANS, _thing, prose)


def _thing(span: re.Match[str]) -> str:
    following = span.string[span.end() : span.end() + 2]
    closes_sentence = span[0][-2] in ".?!" and following[:1] == " " and following[1:].isupper()
    return THING * (len(span[0]) - 1) + ("." if closes_sentence else THING)


def _words(raw: str) -> str:
    if THING in raw:
        raw = re.sub(f"{THING}+", THING, raw)
    if len(raw) > _LONGEST:
        raw = f"{raw[: _LONGEST // 2]} {raw[-_LONGEST // 2 :]}"
    plain = raw.lower().replace("’", "'").replace("*", "").replace("__", "")
    return " ".join(plain.split()).strip(f" .!?_¿¡。！{_MARKS}")
