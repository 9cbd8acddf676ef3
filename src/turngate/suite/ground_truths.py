"""Finds ground truths such as 14,1, which grading might not read as they were meant."""

import re
from collections.abc import Iterator, Sequence

from turngate.suite.messages import in_quotes
from turngate.suite.syntax.nodes import Scalar

_SIGNS = r"[-+−(]?[$€£¥]?\s?[-−]?"
_UNITS = r"\s?[%€$£]?\)?"
_WITH_COMMA = re.compile(rf"{_SIGNS}(\d+|\d{{1,3}}(?:[.\s'’]\d{{3}})+),(\d+){_UNITS}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# No writer of decimal commas would type one of these.
_WITH_POINT = rf"{_SIGNS}(?:\d+\.(?:\d\d?|\d{{4,}})|0\.\d+|\d{{1,3}}(?:,\d{{3}})+[.,]\d+){_UNITS}"
_TRAILING_MINUS = r"([$€£¥]?\d[\d,.]*)[-−]"
# From twelve digits on, a spreadsheet shows and saves only the first few.
_CUT_SHORT = r"-?\d[.,]\d{1,5}E\+(?:1[1-9]|[2-9]\d)"
# A spreadsheet saves a date in its own country's order, which the file does not tell.
_EITHER_ORDER = (
    r"0?([1-9]|1[0-2])([/-])0?([1-9]|1[0-2])\2(?:\d{4}|(?<=/)\d\d)(?: [\d:]+(?: [AP]M)?)?"
)


def ground_truth_problem(truth: Scalar) -> str | None:
    if not truth.strip():
        return "must not be blank; give the expected answer, or remove the key"
    if truth.style == "quoted":
        return None
    match = _WITH_COMMA.fullmatch(truth)
    if match and not _THOUSANDS.fullmatch(f"{match[1]},{match[2]}"):
        number = re.sub(r"\D", "", match[1]) + f".{match[2]}"
        as_text = "; if this is text, put it in quotes" if truth.style == "plain" else ""
        cause = f"{in_quotes(truth)} seems to have a decimal comma"
        return f"{cause}; write the number as {number}{as_text}"
    return _changed_by_a_spreadsheet(truth) if truth.style == "cell" else None


def _changed_by_a_spreadsheet(text: str) -> str | None:
    if match := re.fullmatch(_TRAILING_MINUS, text):
        return f"{in_quotes(text)} has its minus sign after the number; write -{match[1]}"
    if re.fullmatch(_CUT_SHORT, text):
        advice = "format the column as text and type it again (if it is meant, write a small e)"
        return f"{in_quotes(text)} is how a spreadsheet cuts a long number short; {advice}"
    if (match := re.fullmatch(_EITHER_ORDER, text)) and match[1] != match[3]:
        advice = "format the column as text, and write the date as YYYY-MM-DD"
        return f"{in_quotes(text)} could have its day or its month first; {advice}"
    return None


def ambiguous_commas(truths: Sequence[Scalar]) -> Iterator[tuple[Scalar, str]]:
    """Yields each truth like `25,587` in a sheet with semicolons, where it may be a decimal."""
    if any(re.fullmatch(_WITH_POINT, truth) for truth in truths):
        return
    for truth in truths:
        match = _WITH_COMMA.fullmatch(truth)
        if match and _THOUSANDS.fullmatch(f"{match[1]},{match[2]}"):
            cause = "may have a decimal comma, as the file is separated by semicolons"
            advice = f"write {match[1]}{match[2]} or {match[1]}.{match[2]}"
            yield truth, f"{in_quotes(truth)} {cause}; {advice}"
