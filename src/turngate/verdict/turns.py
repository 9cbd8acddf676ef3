"""One turn on both sides, and what is known about it so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from turngate.compare.pairs import CasePair
from turngate.compare.rates import WHOLE_TURN, CheckKey, failed_checks, outright_failures, rate_of
from turngate.compare.statistics import Rate
from turngate.results.check import REPLIED, CheckResult
from turngate.results.record import GradedTurn
from turngate.verdict.belief import belief_after
from turngate.verdict.significance import TELLING_TRIALS, Drop, Standard

# A forbidden call or a leak needs no statistics: in this many trials, it is no accident.
RECURRING = 2
# An added turn that fails this many trials, and passes none, does not work.
_ADDED_TRIALS = 6
# A fall to half is looked for only in a conversation that would slip this seldom by chance.
_SLIPS_A_TRIAL = 0.25


@dataclass(frozen=True, slots=True)
class Rules:
    standard: Standard
    # The most confirming trials that the run allowed a case.
    budget: int
    max_drop: float
    interrupted: bool
    # The baseline is of an older commit than the base, which may have mended turns since.
    is_stale: bool = False
    # Controls have shown that the base's agent works here, so their failures count.
    trusts_controls: bool = True
    # They have cleared a turn or a decline, so the base's agent is no longer as its record has it.
    drifted: bool = False
    # The case hangs, which takes fewer trials to show than a wrong answer.
    hangs: bool = False


class TurnPair:
    def __init__(self, pair: CasePair, index: int, rules: Rules) -> None:
        self.pair, self.index, self.rules = pair, index, rules
        self.head = pair.head.at(index)
        self.first_pass = self.head[: pair.head.first_count]
        self.confirming = self.head[len(self.first_pass) :]
        self.stored = pair.stored_base(index)
        self.base = pair.comparable_base(index)
        self.control = [trial.turns[index] for trial in pair.sound_controls]
        self.head_rate = rate_of(WHOLE_TURN, self.head)
        failed = [] if self.head_rate.always else failed_checks(self.head)
        if failed and not rate_of(WHOLE_TURN, self.base).always:
            failed += outright_failures(self.base, self.head)
        self.drops = {check: self.drop(check) for check in failed}

    @cached_property
    def base_rate(self) -> Rate:
        """Its passes on the base, since its rate last moved."""
        if WHOLE_TURN in self.drops:
            return self.drops[WHOLE_TURN].base
        runs = self._runs(WHOLE_TURN)
        return runs[0] if len(runs) == 1 else belief_after(self.rules.standard.spread, runs).record

    @property
    def is_added(self) -> bool:
        return self.pair.base_turns[self.index] is None and not self.pair.left_out_of_base

    @property
    def is_edited(self) -> bool:
        return self.pair.is_edited(self.index)

    @property
    def head_checks(self) -> list[CheckResult]:
        return [check for trial in self.head for check in trial.checks]

    @property
    def lost_trials(self) -> int:
        """Confirming trials that could not be graded."""
        return sum(trial.is_ungraded for trial in self.confirming)

    @cached_property
    def newly_forbidden(self) -> dict[CheckKey, int]:
        """The forbidden calls and leaks that the base never showed, and in how many trials."""
        seen = {check: drop.head.failures for check, drop in self.drops.items() if check.forbidden}
        if not seen or self.is_added:
            return seen
        if self.base:
            return {check: n for check, n in seen.items() if self.drops[check].base.always}
        # The base's replies were not graded by this test, so they must have been by this check.
        same_checks = self.is_edited and self.pair.edits[self.index].only_reworded
        return {c: n for c, n in seen.items() if same_checks and self._as_stored(c).base.always}

    def lost_to_its_edit(self) -> dict[CheckKey, Drop]:
        """What fails every trial under an edited test, against the baseline as it was graded."""
        edits = self.pair.edits.get(self.index)
        regraded = self.head_checks if self.index in self.pair.edited_graders else []
        lost = [CheckKey.of(check) for check in regraded if check.kind == "code"]
        if edits is not None and self.is_edited:
            lost.append(WHOLE_TURN)
            if not self.base:
                lost += self.drops if edits.only_reworded else [CheckKey.of(REPLIED)]
        return {
            check: self._as_stored(check)
            for check in lost
            if check in self.drops and self.drops[check].head.never
        }

    def wants_trials(self, trials_left: int, *, on_base_branch: bool = False) -> bool:
        if trials_left <= 0 or not self.drops:
            return False
        if proved := [drop for drop in self.drops.values() if drop.is_proved]:
            return all(drop.is_open(on_base_branch=on_base_branch) for drop in proved)
        if self.newly_forbidden:
            return max(self.newly_forbidden.values()) < RECURRING
        if self.is_added:
            return self.head_rate.never and self.head_rate.trials < _ADDED_TRIALS
        drops = (*self.drops.values(), *self.lost_to_its_edit().values())
        return any(drop.is_open(patient=self._is_patient(drop, on_base_branch)) for drop in drops)

    def _is_patient(self, drop: Drop, on_base_branch: bool) -> bool:
        """Whether to go on after a pass. In a long conversation some turn would always ask to."""
        if on_base_branch or all(trial.passed for trial in self.first_pass):
            return False
        return drop.belief.chance_of_failing * len(self.pair.base_turns) <= _SLIPS_A_TRIAL

    def may_be_mended(self) -> bool:
        """Whether a check that kept failing on the base passes here, but too seldom to be sure."""
        return any(self.drop(check).may_have_risen for check in failed_checks(self.base))

    def failed_on_base(self, check: CheckKey) -> bool:
        """Whether the stored runs show the check failing for good, and not now and then."""
        runs = self._stored_runs(check)
        if not runs[-1].never:
            return False
        return runs[-1].trials >= TELLING_TRIALS or self._against(check, runs).base.never

    def drop(self, check: CheckKey) -> Drop:
        patchy = _is_patchy(check, self.base) and not self._goes_by_control(check)
        return self._against(check, self._runs(check), patchy=patchy)

    def _as_stored(self, check: CheckKey) -> Drop:
        earlier = self.pair.earlier_rates(self.index, check, as_stored=True)
        runs = (*earlier, rate_of(check, self.stored))
        return self._against(check, runs, patchy=_is_patchy(check, self.stored))

    def _against(self, check: CheckKey, runs: tuple[Rate, ...], *, patchy: bool = False) -> Drop:
        standard = self.rules.standard
        belief = belief_after(standard.spread, runs)
        controls = len(self.pair.controls)
        uncontrolled = rate_of(check, self.head[:-controls]) if controls else None
        return Drop(belief, rate_of(check, self.head), standard, patchy, uncontrolled)

    def _runs(self, check: CheckKey) -> tuple[Rate, ...]:
        if self._goes_by_control(check):
            return (rate_of(check, self.control),)
        return self._stored_runs(check)

    def _stored_runs(self, check: CheckKey) -> tuple[Rate, ...]:
        return (*self.pair.earlier_rates(self.index, check), rate_of(check, self.base))

    def _goes_by_control(self, check: CheckKey) -> bool:
        """The base has mended what its stored runs fail, so they are out of date."""
        passes = self.rules.is_stale and rate_of(check, self.control).passes > 0
        return passes and self.failed_on_base(check)


def _is_patchy(check: CheckKey, base: Sequence[GradedTurn]) -> bool:
    return rate_of(check, base).trials < len(base) - sum(trial.is_ungraded for trial in base)


def failing_turns(pair: CasePair, rules: Rules) -> list[TurnPair]:
    """The turns that did not pass every trial on the head, but for known failures."""
    indexes = {turn.index for trial in pair.head.trials for turn in trial.turns if not turn.passed}
    return [TurnPair(pair, i, rules) for i in sorted(indexes) if not pair.known_failure(i)]
