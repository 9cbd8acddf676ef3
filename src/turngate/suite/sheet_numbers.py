"""Ground truths that a spreadsheet or an export has changed into something else."""

import re

from turngate.suite.wording import quote

_TRAILING_MINUS = re.compile(r"([$€£¥]?\d[\d,.]*)[-−]")
# From twelve digits on, a spreadsheet shows and saves only the first few.
_CUT_SHORT = re.compile(r"-?\d[.,]\d{1,5}E\+(?:1[1-9]|[2-9]\d)")


def sheet_number_problem(text: str) -> str | None:
    if match := _TRAILING_MINUS.fullmatch(text):
        return f"{quote(text)} has its minus sign after the number; write -{match[1]}"
    if _CUT_SHORT.fullmatch(text):
        advice = "format the column as text and type it again (if it is meant, write a small e)"
        return f"{quote(text)} is how a spreadsheet cuts a long number short; {advice}"
    return None
