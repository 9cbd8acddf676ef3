"""What trials of the base commit's own agent show, and whether they may excuse a failure."""

from collections.abc import Iterable

from msgspec import Struct

from turngate.compare.pairs import CasePair
from turngate.compare.rates import CheckKey, lost_checks, passed, rate_of
from turngate.compare.statistics import Rate
from turngate.results.record import Trial
from turngate.text import quote
from turngate.verdict.belief import odds_against_control
from turngate.verdict.rules import Rules
from turngate.verdict.turns import TurnPair

# Fewer controls than this could all fail by chance, on a base that passes half the time.
LEAST_CONTROLS = 6
MOST_CONTROLS = 20
# The odds that the head is worse than the control: to stop early, and once trials have run out.
_CLEAR_ODDS, _FINAL_ODDS = 300, 30
# Drift puts many unsteady turns to this test at once, and one of them would pass it by chance.
_ODDS_DIVISOR_IN_DRIFT = 10

_NO_RECORDING = "the baseline has no recording of this conversation's model requests"
_FAILS_ON_RECORDING = "it does not pass on the baseline's recorded responses"


class ControlResult(Struct, frozen=True):
    """One check in the control trials, and in the head's trials that ran beside them."""

    check: CheckKey
    control: Rate
    # Only the head's trials that ran at the same time count, since a provider may have recovered.
    beside: Rate
    amid_drift: bool

    @classmethod
    def of(cls, turn: TurnPair, check: CheckKey) -> "ControlResult":
        control, beside = (
            rate_of(check, (trial.turns[turn.index] for trial in trials))
            for trials in turn.pair.side_by_side()
        )
        return cls(check, control, beside, turn.rules.drifted)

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
        return odds / _ODDS_DIVISOR_IN_DRIFT if self.amid_drift else odds


def why_unproved(
    pair: CasePair, rules: Rules, index: int = 0, checks: Iterable[CheckKey] = ()
) -> str | None:
    """Why the control may not excuse these checks of a turn. None if it is proved, or trusted.

    A control that runs the change's code or data, or lacks a file, cannot reproduce what the base
    branch recorded.
    """
    if rules.trusts_control:
        return None
    if rules.is_rerun:
        return "no baseline is stored"
    if not pair.proofs:
        return _NO_RECORDING
    for proof in pair.proofs:
        if proof.replay and (change := proof.replay.change):
            return f"its request differs from the recorded one in the {change.part}"
        # It must pass. If the recorded trial failed too, a control that runs the change's code
        # by mistake would look the same.
        passes = all(passed(check, proof.turns[index]) for check in checks)
        if not (passes and reproduces_recording(pair, proof)):
            is_complete = proof.replay is not None and proof.replay.complete
            return _FAILS_ON_RECORDING if is_complete else "it does not send the recorded requests"
    return None


def reproduces_recording(pair: CasePair, proof: Trial) -> bool:
    """Whether it sent every recorded request, and passed all that the recorded trial passed."""
    if proof.replay is None or not proof.replay.complete:
        return False
    turns = ((turn, pair.recorded_turn(proof, turn.index)) for turn in proof.turns)
    return not any(
        recorded and (lost_checks(recorded, turn) or (recorded.passed and not turn.passed))
        for turn, recorded in turns
    )


def crash_in(pairs: Iterable[CasePair]) -> str | None:
    faults = (trial.fault for pair in pairs for trial in pair.controls if trial.fault)
    if (fault := next(faults, None)) is None:
        return None
    return f"it {'crashed' if fault.kind == 'crash' else 'did not reply'}: {quote(fault.message)}"
