"""Splits text of any script into words."""

import re
import unicodedata

from turngate.appearance import composed

# Scripts that put no space between words: Thai and Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, 0x3FFFF),
)
_FULL_WIDTH = range(0xFF01, 0xFF5F)
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)
_FIRST_PICTOGRAPH = 0x2190
_AS_ASCII = {"−": "-", "‐": "-", "‑": "-", "’": "'", "İ": "i"}

# In a folded text, all that is not ASCII belongs to a word.
LETTER = r"[^\x00-\x2f\x3a-\x60\x7b-\x7f]"
# A dash before a digit, where it joins nothing.
MINUS = rf"(?<!{LETTER})(?<![-)%])-(?=\d)"


def is_unspaced(character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in _UNSPACED)


def fold(text: str) -> str:
    """Lowers the case, makes punctuation ASCII, and sets each emoji or ideograph apart."""
    if not text.isascii():
        text = composed(text)
        text = text.translate({ord(c): _folded(c) for c in set(text) if not c.isascii()})
    return text.casefold().replace("-$", "-")


def _folded(character: str) -> str:
    code, category = ord(character), unicodedata.category(character)
    if character in _AS_ASCII:
        return _AS_ASCII[character]
    if code in _FULL_WIDTH:
        return unicodedata.normalize("NFKC", character)
    if code in _VARIATION_SELECTORS or category == "Cf":
        return ""
    if category[0] in "LMN":
        return f" {character} " if is_unspaced(character) else character
    if category == "Sc":
        return "$"
    return f" {character} " if category == "So" and code >= _FIRST_PICTOGRAPH else " "


def split_words(text: str) -> list[str]:
    """Splits ASCII text as rouge-score does, except that a number keeps its minus sign."""
    return re.findall(rf"(?:{MINUS})?{LETTER}+", fold(text))
