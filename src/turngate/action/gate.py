"""Decides the exit code of each suite, and of the step."""

from collections.abc import Iterable

from turngate.action.github import CommitState
from turngate.action.inputs import FailOn
from turngate.compare.comparison import Compared
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK, exit_code

STATES: dict[int, CommitState] = {OK: "success", BLOCKED: "failure", COULD_NOT_TELL: "error"}


def outcome_code(compared: Compared, fail_on: FailOn, *, is_baseline: bool) -> int:
    """One suite's code. `never` is left to `step_code`: it must not silence a commit status."""
    summary = compared.head.summary
    if fail_on == "failure" and summary.failed > summary.errored:
        return BLOCKED
    if compared.head.partial:
        return COULD_NOT_TELL
    code = exit_code(compared)
    if is_baseline and code == BLOCKED:
        # What is on the base branch is the new normal; a red check there blocks nothing.
        code = COULD_NOT_TELL if compared.base is None and summary.errored else OK
    if fail_on == "failure" and code == OK and summary.errored:
        return COULD_NOT_TELL
    return code


def step_code(codes: Iterable[int], fail_on: FailOn) -> int:
    found = set() if fail_on == "never" else set(codes)
    return next((code for code in (BLOCKED, COULD_NOT_TELL) if code in found), OK)
