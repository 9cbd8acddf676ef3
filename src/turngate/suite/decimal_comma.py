"""Ground truths such as 14,1, which grading would not read as the number that was meant."""

import re
from collections.abc import Iterable

from turngate.suite.wording import quote

_SIGNS = r"[-+−(]?[$€£¥]?\s?[-−]?"
_UNITS = r"\s?[%€$£]?\)?"
_WITH_COMMA = re.compile(rf"{_SIGNS}(\d+|\d{{1,3}}(?:[.\s'’]\d{{3}})+),(\d+){_UNITS}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# No writer of decimal commas would type one of these.
_WITH_POINT = re.compile(
    rf"{_SIGNS}(?:\d+\.(?:\d\d?|\d{{4,}})|0\.\d+|\d{{1,3}}(?:,\d{{3}})+[.,]\d+){_UNITS}"
)


def _parts(text: str) -> tuple[str, str] | None:
    match = _WITH_COMMA.fullmatch(text) if "," in text else None
    return (match[1], match[2]) if match else None


def decimal_comma_problem(text: str) -> str | None:
    parts = _parts(text)
    if parts is None or _THOUSANDS.fullmatch(",".join(parts)):
        return None
    whole = re.sub(r"\D", "", parts[0])
    return f"{quote(text)} seems to have a decimal comma; write the number as {whole}.{parts[1]}"


def thousands_problem(text: str) -> str | None:
    """For a file that may come from where the comma is the decimal mark."""
    parts = _parts(text)
    if parts is None or not _THOUSANDS.fullmatch(",".join(parts)):
        return None
    cause = f"{quote(text)} may have a decimal comma, as the file is separated by semicolons"
    return f"{cause}; write {''.join(parts)} or {'.'.join(parts)}"


def shows_decimal_points(texts: Iterable[str]) -> bool:
    return any(map(_WITH_POINT.fullmatch, texts))
