"""Text that looks the same is the same. This is the one rule that checks use for that.

Models write no-break spaces, typographic hyphens and curly quotes where people type plain ones.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

# Of Unicode's compatibility forms, these change a value: 10² is not 102, nor 1½ eleven halves.
_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<square>", "<vertical>")
# Short dashes. The long ones, which set off a clause, and the wavy ones look like no hyphen.
_HYPHEN = r"(?V1)[\p{Dash}--\p{Line_Break=B2}--\p{Line_Break=AI}--\p{East_Asian_Width=W}]"
# Guillemets and corner brackets, which look like no straight quote, are mirrored or wide.
_QUOTE = r"(?V1)[\p{Quotation_Mark}--\p{Bidi_Mirrored}--\p{East_Asian_Width=W}]"


def composed(text: str) -> str:
    """In Unicode's composed form, so that `é` is the same however it was typed."""
    if text.isascii():
        return text
    # In pieces that end between words: sorting one endless run of accents takes quadratic time.
    pieces = re.findall(r"(?s).{1,100}\S{0,100}", text)
    return "".join(unicodedata.normalize("NFC", piece) for piece in pieces)


def plain_form(text: str, keep: Collection[str] = ()) -> str:
    """The text with each character, but those to keep, replaced by the plain one it looks like."""
    if text.isascii():
        return text
    return composed(text.translate({ord(c): _plain(c) for c in set(text) if c not in keep}))


def is_about_typography(sought: str) -> bool:
    """Whether a text is nothing but special spaces or punctuation, and so means those very ones."""
    plain = plain_form(sought)
    return plain != sought and plain.isascii() and not any(map(str.isalnum, plain))


def looks_the_same(expected: str, actual: str) -> bool:
    if expected == actual:
        return True
    return plain_form(expected) == plain_form(actual) and not is_about_typography(expected)


@lru_cache(maxsize=8192)
def _plain(character: str) -> str:
    if character.isascii():
        return character
    # The standard library does not have these properties.
    import regex

    form = unicodedata.decomposition(character)
    if regex.match(r"\p{Default_Ignorable_Code_Point}", character):
        return ""
    if form.startswith(_MEANINGFUL_FORMS):
        return character
    if form and (simpler := unicodedata.normalize("NFKC", character)) != character:
        return "".join(map(_plain, simpler))
    if character.isspace():
        return " " if unicodedata.category(character) == "Zs" else "\n"
    if regex.match(_HYPHEN, character):
        return "-"
    if regex.match(_QUOTE, character):
        return '"' if "DOUBLE" in unicodedata.name(character, "") else "'"
    return character
