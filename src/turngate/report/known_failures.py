"""Turns and cases that the suite expects to fail. They are always listed, and never block."""

from collections.abc import Iterable, Iterator
from typing import Literal

from turngate.report.sentences import code_span
from turngate.results.check import Outcome, worst
from turngate.results.record import RunResult, Trial
from turngate.results.summary import case_outcome
from turngate.suite.models import Case

Standing = Literal[Outcome, "known_failure"]


def has_known_failure(case: Case) -> bool:
    return bool(case.known_failure) or any(turn.known_failure for turn in case.turns)


def known_reason(case: Case, trial: Trial, index: int) -> str | None:
    """A turn that a crash kept from being reached shares the reason of the turn that crashed."""
    reason = case.turns[index].known_failure or case.known_failure
    if reason is None and trial.turns[index].skipped:
        crashed = next(i for i, turn in enumerate(trial.turns) if turn.fault or turn.skipped)
        return case.turns[crashed].known_failure
    return reason


def case_standing(results: RunResult, name: str) -> Standing:
    """A case's outcome, or `known_failure` if only turns that may fail did."""
    case = results.case_by_name[name]
    if not has_known_failure(case):
        return results.outcome_of(name)
    trials = [trial for trial in results.trials_by_case[name] if not trial.confirming]
    outcome = case_outcome((worst(_unexcused(case, trial)) for trial in trials), case.gate)
    is_excused = outcome == "passed" and not all(trial.passed for trial in trials)
    return "known_failure" if is_excused else outcome


def _unexcused(case: Case, trial: Trial) -> Iterator[Outcome]:
    for index, turn in enumerate(trial.turns):
        if turn.outcome != "failed" or not known_reason(case, trial, index):
            yield turn.outcome


def passing_again(case: Case, trials: Iterable[Trial]) -> dict[int, str]:
    """By turn, each reason that no trial needed. A case's own stands with its first turn."""
    needed = {index for trial in trials for index, t in enumerate(trial.turns) if not t.passed}
    reasons = {0: case.known_failure} if case.known_failure and not needed else {}
    for index, turn in enumerate(case.turns):
        if turn.known_failure and index not in needed:
            reasons[index] = turn.known_failure
    return reasons


def known_sentence(reason: str) -> str:
    return f"known failure: {code_span(reason, 300)}"


def passes_again_sentence(reason: str) -> str:
    return f"passes again; if it is fixed, remove its `known_failure`: {code_span(reason, 300)}"
