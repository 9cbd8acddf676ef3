"""Finds a turn in a run, and the same turn in its baseline."""

from collections.abc import Sequence
from functools import cached_property

from turngate.compare.comparison import CasePairing, Change, Compared
from turngate.results.record import CaseResult, Outcome, Results, TurnRate, TurnResult
from turngate.results.summary import case_outcome
from turngate.suite.models import Case


def rate_text(rate: TurnRate | None) -> str | None:
    return None if rate is None or not rate.trials else f"{rate.passes}/{rate.trials}"


def turn_of(trial: CaseResult | None, index: int | None) -> TurnResult | None:
    if trial is None or index is None or not 0 <= index < len(trial.turns):
        return None
    return trial.turns[index]


def first_pass(trials: Sequence[CaseResult]) -> Sequence[CaseResult]:
    return [trial for trial in trials if not trial.confirming] or trials


class Run:
    """One results file, indexed on first use."""

    def __init__(self, results: Results) -> None:
        self.results = results

    @cached_property
    def trials(self) -> dict[str, list[CaseResult]]:
        return self.results.trials_by_case()

    @cached_property
    def specs(self) -> dict[str, Case]:
        return {case.name: case for case in self.results.cases}

    def trial(self, case: str, number: int | None) -> CaseResult | None:
        """The trial of that number, or else the first."""
        trials = self.trials.get(case, [])
        return next((t for t in trials if t.trial == number), trials[0] if trials else None)

    def outcome(self, case: str) -> Outcome:
        trials = self.trials[case]
        if len(trials) == 1:
            return trials[0].outcome
        return case_outcome(trials, self.specs[case].gate if case in self.specs else "all")

    def place(self, case: str, index: int) -> tuple[str | None, int | None]:
        """The file and line of a turn."""
        spec = self.specs.get(case)
        if spec is None:
            return None, None
        return spec.file, spec.turns[index].line if 0 <= index < len(spec.turns) else None


class Sides:
    """The two runs of a comparison, and how their conversations line up."""

    def __init__(self, compared: Compared) -> None:
        self.comparison = compared.comparison
        self.head = Run(compared.head)
        self.base = None if compared.base is None else Run(compared.base)

    @cached_property
    def _pairings(self) -> dict[str, CasePairing]:
        return {pairing.case: pairing for pairing in self.comparison.pairings}

    def base_name(self, case: str) -> str:
        return self._pairings[case].base_case if case in self._pairings else case

    def base_index(self, case: str, index: int) -> int | None:
        if case not in self._pairings:
            return index
        turns = self._pairings[case].base_turns
        return turns[index] if index < len(turns) else None

    def base_trial(self, change: Change) -> CaseResult | None:
        if self.base is None:
            return None
        return self.base.trial(change.base_case or self.base_name(change.case), change.base_trial)

    def base_turn_index(self, change: Change) -> int | None:
        if change.base_turn_index is not None or change.kind == "added":
            return change.base_turn_index
        if change.kind == "removed":
            return change.turn_index
        return self.base_index(change.case, change.turn_index)

    def base_turn(self, change: Change) -> TurnResult | None:
        return turn_of(self.base_trial(change), self.base_turn_index(change))

    def head_turn(self, change: Change) -> TurnResult | None:
        if change.kind == "removed":
            return None
        return turn_of(self.head.trial(change.case, change.head_trial), change.turn_index)
