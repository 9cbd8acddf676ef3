"""Matches users' regular expressions, under a time limit."""

import re
from contextlib import suppress

from turngate import limits
from turngate.appearance import composed, is_about_typography, plain_form

# Matches the parts of a pattern that are not plain text: escapes and character classes.
_ESCAPE_OR_CLASS = re.compile(
    r"(?s)(\\(?:[NpP]\{[^}]*\}|[pP]\w|x\w{2}|u\w{4}|U\w{8}|.)"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\])"
)
# Such a part names characters by their code or property, has special ones, or spans ASCII.
_ABOUT_CODE_POINTS = re.compile(r"\\[NpPxuU]|[^\x00-\x7f]|-~|ascii:")
# An invisible character leaves an empty group, which is needed only if a quantifier follows.
_EMPTY_GROUP = re.compile(r"\(\?:\)(?![?*+{])")


class PatternTimeout(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern `{pattern}` ran for over {limits.REGEX_SECONDS:g} s")


def pattern_problem(pattern: str) -> str | None:
    """Says why a pattern cannot be used, or returns None if it can."""
    import regex

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        return f"not a valid regular expression: {error}"
    return None


def pattern_matches(
    pattern: str, text: str, *, whole: bool = False, ignore_case: bool = False, exact: bool = False
) -> bool:
    """Matches the text as it looks, or with `exact` by its code points. Raises `PatternTimeout`.

    The standard `re` has no way to stop a runaway match.
    """
    import regex

    sought = pattern
    if not exact and not (pattern.isascii() and text.isascii()):
        sought, text = _in_plain_form(pattern, text)
    compiled = regex.compile(sought, regex.IGNORECASE if ignore_case else 0)
    find = compiled.fullmatch if whole else compiled.search
    try:
        return find(text, timeout=limits.REGEX_SECONDS) is not None
    except TimeoutError:
        raise PatternTimeout(pattern) from None


def _in_plain_form(pattern: str, text: str) -> tuple[str, str]:
    """Puts the pattern and the text in plain form, except for characters that the pattern names.

    So `^[^\\u00a0]*$` still finds a no-break space, and `5 kg` still matches across one.
    """
    import regex

    parts = _ESCAPE_OR_CLASS.split(composed(pattern))
    words, sets = "".join(parts[::2]), parts[1::2]
    kept = set(words) if is_about_typography(words) else set()
    special = {c: plain for c in set(text + words) if (plain := plain_form(c)) != c}
    for part in filter(_ABOUT_CODE_POINTS.search, sets):
        # In a comment, what looks like a class need not be one.
        with suppress(regex.error):
            takes = regex.compile(part).fullmatch
            kept |= {c for c, p in special.items() if bool(takes(c)) != bool(takes(p[:1] or " "))}
    # They are escaped, since the plain form of a character may be an operator.
    escaped = {ord(c): f"(?:{regex.escape(p)})" for c, p in special.items() if c not in kept}
    parts[::2] = [composed(_EMPTY_GROUP.sub("", part.translate(escaped))) for part in parts[::2]]
    return "".join(parts), plain_form(text, kept)
