"""Small pieces of the sentences in a report.

A *sentence* is a plain string in which backticks mark values, as in a metric's `reason`. The marks
only decide how it looks: every format escapes what is inside and outside them alike.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from math import floor, log10

from turngate.text import first_few, shorten_middle

_TICKS = re.compile(r"`+")


def longest_ticks(text: str) -> int:
    return max(map(len, _TICKS.findall(text)), default=0)


def code_span(value: str, limit: int = 200) -> str:
    """Marks a value. Its own backticks are kept, by Markdown's rule for them."""
    value = shorten_middle(value, limit)
    if not value.strip():
        value = f'"{value}"'
    ticks = "`" * (longest_ticks(value) + 1)
    pad = " " if value[0] in "` " or value[-1] in "` " else ""
    return f"{ticks}{pad}{value}{pad}{ticks}"


def code_spans(names: Iterable[str], limit: int = 8) -> str:
    return first_few((code_span(name, 80) for name in names), limit)


def spans(sentence: str) -> Iterator[tuple[str, bool]]:
    """Splits a sentence into pieces, and says which are values. A lone backtick is just text."""
    runs = list(_TICKS.finditer(sentence))
    closers: dict[int, re.Match[str]] = {}
    later: dict[str, re.Match[str]] = {}
    for run in reversed(runs):
        if run[0] in later:
            closers[run.start()] = later[run[0]]
        later[run[0]] = run
    done = 0
    for run in runs:
        closer = closers.get(run.start())
        if run.start() < done or closer is None:
            continue
        if run.start() > done:
            yield sentence[done : run.start()], False
        value = sentence[run.end() : closer.start()]
        padded = value[0] == value[-1] == " " and value.strip()
        yield (value[1:-1] if padded else value), True
        done = closer.end()
    if done < len(sentence):
        yield sentence[done:], False


def unmarked(sentence: str) -> str:
    return "".join(text for text, _ in spans(sentence))


def shorten_sentence(sentence: str, limit: int) -> str:
    """Shortens a sentence so that values keep their marks, and none crowds out the rest."""
    if len(sentence) <= limit:
        return sentence
    kept, room = [], limit
    for text, is_value in spans(sentence):
        if room < 12:
            kept.append(" …")
            break
        share = max(12, min(room, limit // 3))
        piece = code_span(text, share) if is_value else shorten_middle(text, room)
        kept.append(piece)
        room -= len(piece)
    return "".join(kept)


def capped(sentences: Sequence[str], limit: int = 8) -> tuple[str, ...]:
    if len(sentences) <= limit:
        return tuple(sentences)
    return (*sentences[: limit - 1], f"… and {len(sentences) - limit + 1:,} more")


def score_text(score: float | None, threshold: float | None = None) -> str:
    """Writes two decimals, or more if the score would otherwise look equal to the threshold."""
    if score is None:
        return "none"
    digits = 2
    while digits < 6 and threshold not in (None, score) and round(score, digits) == threshold:
        digits += 1
    return f"{score:.{digits}f}"


def percents(*shares: float) -> list[str]:
    """Writes percents with enough decimals to tell them from each other, and from 0 and 100."""
    exact = {round(share, 9) for share in (*shares, 0, 1)}
    enough = (n for n in range(3) if len({f"{share:.{n}%}" for share in exact}) == len(exact))
    digits = next(enough, 2)
    return [f"{share:.{0 if share in (0, 1) else digits}%}" for share in shares]


def duration_text(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


def dollars_text(amount: float) -> str:
    """Writes cents, or two significant digits, so that a small price never looks like nothing."""
    digits = 1 - floor(log10(amount)) if 0 < amount < 0.1 else 2
    return f"${amount:,.{digits}f}"
