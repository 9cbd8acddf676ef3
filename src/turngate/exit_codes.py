"""What the process tells a CI system."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turngate.compare.comparison import Compared

OK = 0
BLOCKED = 1
BAD_INPUT = 2
COULD_NOT_TELL = 3

_BY_VERDICT = {"pass": OK, "regressed": BLOCKED, "inconclusive": COULD_NOT_TELL}


def exit_code(compared: "Compared") -> int:
    verdict, summary = compared.comparison.verdict, compared.head.summary
    if verdict != "no_baseline":
        return _BY_VERDICT[verdict]
    if compared.head.partial:
        return COULD_NOT_TELL
    if summary.failed > summary.errored:
        return BLOCKED
    return COULD_NOT_TELL if summary.errored else OK
