"""A turn that the change broke, and whether a trial shows the very same failure."""

from collections.abc import Iterable

from msgspec import Struct

from turngate.compare.comparison import Change, ComparedRuns
from turngate.compare.rates import WHOLE_TURN, CheckKey, failed_checks, lost_checks, passed, rate_of
from turngate.compare.statistics import Rate
from turngate.control.bisect.belief import Outcome
from turngate.results.record import GradedTurn, Trial


class BrokenTurn(Struct, frozen=True):
    change: Change
    # The checks that the base passes, and that mostly fail here.
    checks: tuple[CheckKey, ...]
    # The type of the exception, where the failure is a crash.
    crash: str | None

    @classmethod
    def of(cls, change: Change, compared: ComparedRuns) -> "BrokenTurn | None":
        """None unless a check newly fails in most trials. Otherwise a pass shows too little."""
        index, head, shown = change.turn_index, compared.head, change.head_turn
        if change.kind != "newly_failing" or shown is None or shown.skipped:
            return None
        trials = [trial.turns[index] for trial in head.trials_by_case[change.case]]
        # Controls were graded as this run was. The baseline may have had other expectations.
        before = [trial.turns[index] for trial in head.controls if trial.case == change.case]
        before += filter(None, [change.base_turn])
        lost = [key for turn in before for key in lost_checks(turn, shown) if key is not WHOLE_TURN]
        keys = dict.fromkeys(lost or failed_checks([shown]))
        rates = {key: rate_of(key, trials) for key in keys if key is not WHOLE_TURN}
        checks = tuple(key for key, rate in rates.items() if not rate.mostly)
        return cls(change, checks, _exception_type(shown)) if checks else None

    @property
    def cost(self) -> tuple[bool, int, int]:
        """Orders turns by how cheap they are to search. One that sometimes passes takes longest."""
        change = self.change
        turns = change.shown.head.turns[: change.turn_index + 1] if change.shown.head else ()
        tokens = sum(turn.token_usage.tokens for turn in turns if turn.token_usage)
        return bool(change.head_rate and change.head_rate.passes), tokens, change.turn_index

    def outcome(self, turn: GradedTurn) -> Outcome:
        if (crash := _exception_type(turn)) and (turn.skipped or crash != self.crash):
            return "unrunnable"
        marks = [passed(check, turn) for check in self.checks]
        if False in marks:
            return "failed"
        if turn.is_ungraded:
            return "ungraded"
        # A check is not made where another has failed first, as when the action never happened.
        return "passed" if all(marks) or turn.passed else "failed"

    def live_rate(self, trials: Iterable[Trial]) -> Rate:
        """Counts those of the trials that are of this turn's case, and reused no response."""
        live = (t for t in trials if t.case == self.change.case and t.replay is None)
        outcomes = [self.outcome(trial.turns[self.change.turn_index]) for trial in live]
        return Rate(outcomes.count("passed"), outcomes.count("passed") + outcomes.count("failed"))


def _exception_type(turn: GradedTurn) -> str | None:
    is_crash = turn.fault is not None and turn.fault.kind == "crash"
    return turn.fault.message.partition(":")[0] if turn.fault and is_crash else None
