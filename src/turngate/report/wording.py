"""Small pieces of the sentences in a report.

A *sentence* is a plain string in which backticks mark values, as in a metric's `reason`. The marks
only decide how it looks: every format escapes what is inside and outside them alike.
"""

import re
from collections.abc import Iterable, Iterator

from turngate.text import counted
from turngate.text import shorten_middle as clip

_TICKS = re.compile(r"`+")
_AGES = ((86_400, "day"), (3_600, "hour"), (60, "minute"))


def longest_ticks(text: str) -> int:
    return max(map(len, _TICKS.findall(text)), default=0)


def quote(value: str, limit: int = 200) -> str:
    """Marks a value, by Markdown's rule for one that holds backticks itself."""
    value = clip(value, limit)
    if not value.strip():
        value = f'"{value}"'
    ticks = "`" * (longest_ticks(value) + 1)
    pad = " " if value[0] in "` " or value[-1] in "` " else ""
    return f"{ticks}{pad}{value}{pad}{ticks}"


def spans(sentence: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a sentence, each with whether it is a value. A lone mark is just text."""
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


def shorten(sentence: str, limit: int) -> str:
    """Like `clip`, but values keep their marks and no one of them crowds out the rest."""
    if len(sentence) <= limit:
        return sentence
    kept, room = [], limit
    for text, is_value in spans(sentence):
        if room < 12:
            kept.append(" …")
            break
        piece = quote(text, max(12, min(room, limit // 3))) if is_value else clip(text, room)
        kept.append(piece)
        room -= len(piece)
    return "".join(kept)


def listed(names: Iterable[str], limit: int = 8) -> str:
    names = list(names)
    text = ", ".join(quote(name, 80) for name in names[:limit])
    return f"{text} and {len(names) - limit:,} more" if len(names) > limit else text


def score_text(score: float | None, threshold: float | None = None) -> str:
    """Two decimals, or as many more as it takes not to look like the threshold."""
    if score is None:
        return "none"
    digits = 2
    while digits < 6 and threshold not in (None, score) and round(score, digits) == threshold:
        digits += 1
    return f"{score:.{digits}f}"


def age_text(seconds: float) -> str | None:
    for size, unit in _AGES:
        if seconds >= size:
            return counted(int(seconds // size), unit, "old")
    return None


def duration_text(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"
