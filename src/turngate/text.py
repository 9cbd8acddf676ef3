"""Writes values and replies as text, for a person or a model to read."""

import json
import re
import string
from collections.abc import Iterable

_THINKING_TAG = re.compile(r"(?<!`)<(/?)think(?:ing)?>\s*", re.IGNORECASE)
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation.replace('"', "")


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(value: object) -> str:
    """Returns a text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json_text(value)


def shorten(text: str, limit: int) -> str:
    """Keeps the start of a text. It cuts no word, since redaction looks for whole secrets."""
    return text if len(text) <= limit else f"{text[:limit].rstrip(_WORD_CHARACTERS)}…"


def shorten_middle(text: str, limit: int) -> str:
    """Keeps both ends of a redacted text, since an answer may be at either."""
    if len(text) <= limit:
        return text
    kept = limit // 3
    head, tail = text[: max(0, limit - kept - 3)], text[len(text) - kept :]
    # Each cut moves to a space, if one is near.
    end, start = head.rfind(" ", len(head) * 3 // 4), tail.find(" ", 0, len(tail) // 2)
    return f"{head[:end] if end > 0 else head} … {tail[start + 1 :]}"


def excerpt(text: str, limit: int = 300) -> str:
    """Returns the first words of a text, on one line."""
    line = " ".join(text.split(maxsplit=limit)[:limit])
    # JSON inside a reply can spell a lone surrogate, which no results file could hold.
    return shorten(line, limit).encode("utf-8", "replace").decode()


def quote(text: str, limit: int = 120) -> str:
    """Puts one short line in backticks. Backticks inside it are replaced, as they would end it."""
    line = text[: limit + 1].replace("\n", " ").replace("`", "'")
    return f"`{shorten(line, limit)}`"


def quote_json(value: object) -> str:
    """Quotes a value as JSON, so that `1` and `"1"` can be told apart."""
    return quote(json_text(value))


def quote_start(text: str, limit: int = 60) -> str:
    """Quotes the first words of prose, such as a reply."""
    line = excerpt(text.replace("`", "'"), limit)
    return f"`{line}`" if line else "an empty text"


def first_few(items: Iterable[str], limit: int = 5) -> str:
    """Joins the first items with commas, and counts the rest."""
    items = list(items)
    text = ", ".join(items[:limit])
    return f"{text} and {len(items) - limit:,} more" if len(items) > limit else text


def listed(names: Iterable[str]) -> str:
    """Quotes the first few names, each once."""
    return first_few(map(quote, dict.fromkeys(names)))


def counted(count: int, noun: str, singular: str = "", plural: str = "") -> str:
    """Counts things: `counted(2, "turn", "fails", "fail")` is "2 turns fail"."""
    if count == 1:
        return f"1 {noun} {singular}".rstrip()
    return f"{count:,} {noun}s {plural or singular}".rstrip()


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def without_thinking(text: str) -> str:
    """Drops each `<think>` block, and keeps what stands around it."""
    tags = list(_THINKING_TAG.finditer(text)) if "<" in text else []
    if not tags:
        return text
    kept, start, opened = [], 0, None
    for tag in tags:
        if not tag[1]:
            opened = tag.start() if opened is None else opened
        # Some chat templates open the block in the prompt, so the reply has only its end.
        elif opened is not None or tag is tags[0]:
            kept.append(text[start : opened or start])
            start, opened = tag.end(), None
    # A block that never closes was cut off, unless the tag is just a word in a sentence.
    cut_off = opened is not None and not text[start:opened].rpartition("\n")[2].strip()
    return "".join([*kept, text[start : opened if cut_off else None]]).strip()
