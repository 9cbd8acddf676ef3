"""Turns and cases that the suite expects to fail. They are always listed, and never block."""

from collections.abc import Iterable
from typing import Literal

from turngate.results.check import Outcome
from turngate.results.record import RunResult, Trial
from turngate.suite.models import Case

Standing = Literal[Outcome, "known_failure"]


def has_known_failure(case: Case) -> bool:
    return bool(case.known_failure) or any(turn.known_failure for turn in case.turns)


def case_standing(results: RunResult, name: str) -> Standing:
    """Returns a case's outcome, or `known_failure` if only turns that are known to fail did."""
    if not has_known_failure(results.case_by_name[name]):
        return results.outcome_of(name)
    outcome = results.outcome_but_for_known(name)
    all_pass = all(trial.passed or trial.confirming for trial in results.trials_by_case[name])
    return "known_failure" if outcome == "passed" and not all_pass else outcome


def passing_again(case: Case, trials: Iterable[Trial]) -> dict[int, str]:
    """Maps each known failure that passed in every trial from its turn's index to its reason.

    A reason that is given for the whole case is listed under its first turn.
    """
    failed = {index for trial in trials for index, t in enumerate(trial.turns) if not t.passed}
    reasons = {0: case.known_failure} if case.known_failure and not failed else {}
    for index, turn in enumerate(case.turns):
        if turn.known_failure and index not in failed:
            reasons[index] = turn.known_failure
    return reasons
