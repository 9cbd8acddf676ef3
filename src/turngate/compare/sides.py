"""One run's conversations, each with its definition and its trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from turngate.results.record import CaseResult, Results, TurnResult
from turngate.suite.models import Case, Turn

# All of a turn that matters to the agent or to grading.
TURN_CONTENT = attrgetter(*(field for field in Turn.model_fields if field not in ("id", "line")))
_BLANK = Turn.model_construct(input="")


@dataclass(frozen=True, slots=True)
class Side:
    """A conversation as one run had it."""

    name: str
    # None in results that do not embed their cases.
    case: Case | None
    turns: Sequence[Turn]
    # First-pass trials, then confirming ones.
    trials: Sequence[CaseResult]

    @property
    def first_pass(self) -> int:
        if not self.trials[-1].confirming:
            return len(self.trials)
        return sum(not trial.confirming for trial in self.trials)

    def at(self, index: int) -> list[TurnResult]:
        """One turn, in every trial."""
        return [trial.turns[index] for trial in self.trials]


def sides_of(results: Results) -> dict[str, Side]:
    cases = {case.name: case for case in results.cases}
    sides = {}
    for name, trials in results.trials_by_case().items():
        if len(trials) > 1:
            trials.sort(key=attrgetter("confirming", "trial"))
        case = cases.get(name)
        sides[name] = Side(name, case, case.turns if case else _as_recorded(trials[0]), trials)
    return sides


def _as_recorded(trial: CaseResult) -> list[Turn]:
    """As much of each turn's definition as its result shows."""
    return [
        _BLANK.model_copy(update={"input": turn.input, "ground_truth": turn.ground_truth})
        for turn in trial.turns
    ]
