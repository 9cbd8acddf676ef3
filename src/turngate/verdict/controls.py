"""What trials of the base commit's own agent show, and whether they can be trusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from turngate.compare.pairs import CasePair
from turngate.compare.rates import WHOLE_TURN, CheckKey, rate_of
from turngate.compare.statistics import Rate
from turngate.text import quote
from turngate.verdict.belief import odds_against_control
from turngate.verdict.turns import TurnPair

# Fewer could all fail by chance, on a base that passes half the time.
LEAST_CONTROLS = 6
MOST_CONTROLS = 20
# The odds that the head is worse than the control: to stop early, and once trials have run out.
_CLEAR_ODDS, _FINAL_ODDS = 300, 30
# Drift puts many unsteady turns to this test at once, and one of them would pass it by chance.
_DRIFT_NEEDS = 10


@dataclass(frozen=True, slots=True)
class Controlled:
    """One check in the control trials, and in the head's trials that ran beside them."""

    check: CheckKey
    control: Rate
    beside: Rate
    amid_drift: bool

    @classmethod
    def of(cls, turn: TurnPair, check: CheckKey) -> "Controlled":
        # The earlier ones led here by failing, and a provider may have recovered since.
        beside = turn.head[-len(turn.control) :]
        return cls(check, rate_of(check, turn.control), rate_of(check, beside), turn.rules.drifted)

    @property
    def blames_the_head(self) -> bool:
        return self.control.trials > 0 and self._odds >= _CLEAR_ODDS

    @property
    def is_settled(self) -> bool:
        if self.control.trials < LEAST_CONTROLS:
            return False
        return self.beside.trials < LEAST_CONTROLS or (self._no_better and self.clears_the_head)

    @property
    def clears_the_head(self) -> bool:
        if self.control.trials < LEAST_CONTROLS or (self.check.forbidden and self.control.always):
            return False
        # With `--confirm 0` the head has too few trials for low odds to mean anything.
        return self._no_better or (
            self.beside.trials >= LEAST_CONTROLS and self._odds < _FINAL_ODDS
        )

    @property
    def _no_better(self) -> bool:
        return self.beside.trials > 0 and not self.beside.is_below(self.control)

    @property
    def _odds(self) -> float:
        odds = odds_against_control(self.control, self.beside)
        return odds / _DRIFT_NEEDS if self.amid_drift else odds


def base_fails_alone(pair: CasePair) -> int | None:
    """A turn that works here and in the stored runs, and in no control trial."""
    for index in range(len(pair.base_turns)) if pair.controls else ():
        control = rate_of(WHOLE_TURN, (trial.turns[index] for trial in pair.controls))
        if control.never and rate_of(WHOLE_TURN, pair.head.at(index)).always:
            base = rate_of(WHOLE_TURN, pair.comparable_base(index))
            if base.mostly or pair.left_out_of_base:
                return index
    return None


def distrust(pairs: Sequence[CasePair]) -> str | None:
    """Why the failures of the base's agent prove nothing: it may lack something that it needs."""
    advice = "; does it need a file that git does not track?"
    if not any(turn.passed for pair in pairs for trial in pair.controls for turn in trial.turns):
        return f"{crash_in(pairs) or 'it passed no turn'}{advice}"
    for pair in pairs:
        if (index := base_fails_alone(pair)) is not None:
            place = f"turn {index + 1} of {quote(pair.head.name, 200)}"
            return f"it fails {place}, which passes here{advice}"
    return None


def crash_in(pairs: Iterable[CasePair]) -> str | None:
    faults = (trial.fault for pair in pairs for trial in pair.controls if trial.fault)
    if (fault := next(faults, None)) is None:
        return None
    return f"it {'crashed' if fault.kind == 'crash' else 'did not reply'}: {quote(fault.message)}"
