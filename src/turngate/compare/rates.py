"""Counts how often each check of a turn passed, over its trials."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from turngate.compare.statistics import Rate
from turngate.results.check import TOOL_KINDS, CheckResult
from turngate.results.record import GradedTurn


class CheckKey(NamedTuple):
    """Identifies one check across the trials of a turn."""

    kind: str
    id: str
    # One of the things that the check can find wrong, which is then compared by itself.
    fault: str | None = None
    # The fault is a call that must not be made, or a text that must not be said.
    forbidden: bool = False

    @classmethod
    def of(cls, check: CheckResult, fault: str | None = None) -> "CheckKey":
        return cls(check.kind, check.id, fault, fault is not None and check.forbidden)


WHOLE_TURN = CheckKey("turn", "")
# The fault of a check that fails and lists none, such as a call that was never attempted.
_EVERYTHING = "*"
_PASSED = {"passed": True, "failed": False}


def failed_checks(trials: Iterable[GradedTurn]) -> list[CheckKey]:
    """The checks that failed in any of the trials."""
    return list(dict.fromkeys(key for turn in trials for key in _failed(turn)))


def _failed(turn: GradedTurn) -> Iterator[CheckKey]:
    if turn.outcome == "failed":
        yield WHOLE_TURN
        for check in turn.checks:
            if check.outcome == "failed":
                yield from (CheckKey.of(check, fault) for fault in (None, *check.faults))


def outright_failures(base: Sequence[GradedTurn], head: Sequence[GradedTurn]) -> list[CheckKey]:
    """The checks that failed in part on the base, and fail altogether here."""
    partly = (key for key in failed_checks(base) if key.fault and not key.forbidden)
    keys = dict.fromkeys(key._replace(fault=_EVERYTHING) for key in partly)
    return [key for key in keys if rate_of(key, head).failures]


def lost_checks(before: GradedTurn, after: GradedTurn) -> list[CheckKey]:
    """The checks that passed in one trial of a turn, and failed in another."""
    failed = [*failed_checks([after]), *outright_failures([before], [after])]
    return [key for key in failed if passed(key, before)]


def live(trials: Iterable[GradedTurn]) -> list[GradedTurn]:
    """Leaves out turns that reused a recorded response, since they say nothing of a pass rate."""
    return [turn for turn in trials if not turn.reused]


def passed(key: CheckKey, turn: GradedTurn) -> bool | None:
    """Whether the check passed, or None when this trial did not make it."""
    if key is WHOLE_TURN:
        return _PASSED.get(turn.outcome)
    checks = [check for check in turn.checks if check.id == key.id and check.kind == key.kind]
    if not checks:
        # A turn that cannot be graded again may have had the same tool check in another position.
        return True if key.kind in TOOL_KINDS and turn.tools_matched else None
    outcome = checks[0].passed
    if key.fault is None or outcome is not False:
        return outcome
    faults = [fault for check in checks for fault in check.faults]
    if not faults and key.forbidden:
        # It failed for another reason, such as a reply without the field that is searched.
        return None
    return bool(faults) and key.fault not in faults


def rate_of(key: CheckKey, trials: Iterable[GradedTurn]) -> Rate:
    if key is WHOLE_TURN:
        outcomes = [turn.outcome for turn in trials]
        return Rate(outcomes.count("passed"), len(outcomes) - outcomes.count("errored"))
    marks = [passed(key, turn) for turn in trials]
    return Rate(marks.count(True), len(marks) - marks.count(None))
