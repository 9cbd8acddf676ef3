"""Gathers one turn's trials from both sides, and the record of each check that fails."""

from collections.abc import Sequence
from functools import cached_property

from turngate.compare.pairs import CasePair
from turngate.compare.rates import (
    WHOLE_TURN,
    CheckKey,
    failed_checks,
    live,
    lost_checks,
    outright_failures,
    rate_of,
)
from turngate.compare.statistics import Rate, total_of
from turngate.results.check import REPLIED, CheckResult
from turngate.results.record import GradedTurn
from turngate.verdict.belief import belief_after
from turngate.verdict.rules import Rules
from turngate.verdict.significance import LEAST_BASE_TRIALS, Drop

# A forbidden call or a leak needs no statistics: in this many trials, it is no accident.
RECURRING = 2
# An added turn that fails this many trials, and passes none, does not work.
_ADDED_TRIALS = 6
# A fall to half is looked for only in a conversation that would slip this seldom by chance.
_SLIPS_A_TRIAL = 0.25
# A check that began to fail within this many base runs may only have met an outage.
_RECENT_RUNS = 10


class TurnPair:
    """One turn's trials on the head, in the baseline and in control trials."""

    def __init__(self, pair: CasePair, index: int, rules: Rules) -> None:
        self.pair, self.index, self.rules = pair, index, rules
        self.head = pair.head.at(index)
        self.first_pass = self.head[: pair.head.first_count]
        self.confirming = self.head[len(self.first_pass) :]
        # The baseline's trials as they were graded then, and under the head's checks.
        self.stored = pair.stored_base(index)
        self.base = pair.comparable_base(index)
        self.control = [trial.turns[index] for trial in pair.usable_controls]
        self.recorded = self._recorded()
        # The checks that it failed on the very responses with which the base passed them.
        self.lost_on_recording = lost_checks(self.recorded, self.head[0]) if self.recorded else []
        # A reused turn counts only when it newly fails, and then only to call for more trials.
        trials = self.head[1:] if self.is_as_recorded else self.head
        self.counted = [turn for turn in trials if not (turn.reused and turn.passed)]
        self.head_rate = rate_of(WHOLE_TURN, self.counted or self.head)
        failed = [] if self.head_rate.always else failed_checks(self.counted)
        if failed and not rate_of(WHOLE_TURN, self.base).always:
            failed += outright_failures(self.base, self.counted)
        # The record of each check that failed in any of those trials.
        self.drops = {check: self.drop(check) for check in failed}

    def _recorded(self) -> GradedTurn | None:
        """The base's turn on the same responses, if the conversation is unchanged."""
        first = self.pair.head.trials[0]
        if not first.unchanged or self.head[0].is_ungraded:
            return None
        recorded = self.pair.recorded_turn(first, self.index)
        if recorded is None or recorded.is_ungraded:
            return None
        # One recorded reply that fails a new test does not show that the agent always would.
        is_new_test = self.is_edited or self.index in self.pair.edited_graders
        return None if is_new_test and not recorded.passed else recorded

    @property
    def is_as_recorded(self) -> bool:
        """Whether it is unchanged and did no worse than the base's recorded trial."""
        if self.recorded is None or self.lost_on_recording:
            return False
        # A base commit that is newer than the recording may no longer fail as that did.
        return self.head[0].passed or not any(
            not (proof.replay and proof.replay.complete) or proof.turns[self.index].passed
            for proof in (self.pair.usable_proofs if self.rules.is_stale else ())
        )

    @cached_property
    def base_rate(self) -> Rate:
        """Its passes on the base, since its rate last moved."""
        return self.drop(WHOLE_TURN).base

    @property
    def is_added(self) -> bool:
        return self.pair.base_turns[self.index] is None and not self.pair.left_out_of_base

    @property
    def is_edited(self) -> bool:
        return self.pair.is_edited(self.index)

    @property
    def follows_an_edit(self) -> bool:
        """Whether what is said before it has changed. A control would be sent that too."""
        pair, index = self.pair, self.index
        if pair.base is None:
            return False
        moved = pair.base_turns[: index + 1] != tuple(range(index + 1))
        return moved or any(pair.is_reworded(earlier) for earlier in pair.edits if earlier < index)

    @property
    def trials_left(self) -> int:
        return self.rules.budget - self.pair.reruns

    @property
    def head_checks(self) -> list[CheckResult]:
        return [check for trial in self.head for check in trial.checks]

    @property
    def lost_trials(self) -> int:
        """Confirming trials that could not be graded."""
        return sum(trial.is_ungraded for trial in self.confirming)

    @cached_property
    def newly_forbidden(self) -> dict[CheckKey, int]:
        """The forbidden calls and leaks that this turn never showed on the base, and how often."""
        seen = {check: drop.head.failures for check, drop in self.drops.items() if check.forbidden}
        if not seen or self.is_added:
            return seen
        if self.base:
            return {check: n for check, n in seen.items() if self.drops[check].base.always}
        # The base's replies cannot be graded again, so their stored grades need the same checks.
        same_checks = self.is_edited and self.pair.edits[self.index].only_reworded
        return {c: n for c, n in seen.items() if same_checks and self._as_stored(c).base.always}

    @cached_property
    def never_broken_before(self) -> dict[CheckKey, int]:
        """The newly forbidden things that the base never showed in any turn of any run.

        An agent that breaks a rule now and then will do so in each case some day.
        """
        has_failed = self.rules.prior.has_failed
        return {check: n for check, n in self.newly_forbidden.items() if not has_failed(check)}

    def lost_to_its_edit(self) -> dict[CheckKey, Drop]:
        """Sets the checks that always fail under an edited test against their stored grades."""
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

    def wants_trials(
        self, trials_left: int, *, on_base_branch: bool = False, has_control: bool = False
    ) -> bool:
        """Whether more live trials could change what history says of this turn.

        A likely fall needs none if a control can settle it.
        """
        if trials_left <= 0 or not self.drops:
            return False
        if proved := [drop for drop in self.drops.values() if drop.is_proved]:
            return on_base_branch and not any(drop.has_surely_moved for drop in proved)
        if self.never_broken_before:
            return max(self.never_broken_before.values()) < RECURRING
        if self.is_added:
            return self.head_rate.never and self.head_rate.trials < _ADDED_TRIALS
        drops = (*self.drops.values(), *self.lost_to_its_edit().values())
        return any(
            drop.is_open(trials_left, patient=self._is_patient(drop, on_base_branch))
            for drop in drops
            if not (has_control and drop.is_likely and not self.follows_an_edit)
        )

    def _is_patient(self, drop: Drop, on_base_branch: bool) -> bool:
        """Whether to keep rerunning after a pass. A long conversation would hardly ever stop."""
        if on_base_branch or all(trial.passed for trial in self.first_pass):
            return False
        return drop.belief.chance_of_failing * len(self.pair.base_turns) <= _SLIPS_A_TRIAL

    def may_be_fixed(self) -> bool:
        """Whether a check that kept failing on the base passes here, but too seldom to be sure."""
        return any(self.drop(check).may_have_risen for check in failed_checks(self.base))

    def failed_on_base(self, check: CheckKey) -> bool:
        """Whether the stored runs show the check failing for good, and not now and then."""
        runs = tuple(run for run in self._stored_runs(check) if run.trials)
        if not runs or not runs[-1].never:
            return False
        return runs[-1].trials >= LEAST_BASE_TRIALS or self._against(check, runs).base.never

    def may_be_fixed_on_base(self, check: CheckKey) -> bool:
        """Whether it fails in a baseline that is of an older commit, or maybe of a bad hour."""
        if not self.failed_on_base(check):
            return False
        recent = list(self._stored_runs(check)[-_RECENT_RUNS - 1 :])
        while recent and not recent[-1].passes:
            recent.pop()
        return self.rules.is_stale or total_of(recent).mostly

    def drop(self, check: CheckKey) -> Drop:
        if self._is_judged_against_controls(check):
            return self._against(check, (rate_of(check, self.control),))
        return self._against(check, self._stored_runs(check), self.base)

    def _as_stored(self, check: CheckKey) -> Drop:
        earlier = self.pair.earlier_rates(self.index, check, as_stored=True)
        runs = _with_baseline(earlier, check, self.stored)
        return self._against(check, runs, self.stored)

    def _against(
        self, check: CheckKey, runs: tuple[Rate, ...], baseline: Sequence[GradedTurn] = ()
    ) -> Drop:
        graded = sum(not trial.is_ungraded for trial in baseline)
        return Drop(
            belief=belief_after(self.rules.prior.spread, runs),
            head=rate_of(check, self.counted),
            live=rate_of(check, live(self.head)),
            unpaired=rate_of(check, live(trial.turns[self.index] for trial in self.pair.unpaired)),
            prior=self.rules.prior,
            often_unreached=rate_of(check, baseline).trials < graded,
        )

    def _stored_runs(self, check: CheckKey) -> tuple[Rate, ...]:
        return _with_baseline(self.pair.earlier_rates(self.index, check), check, self.base)

    def _is_judged_against_controls(self, check: CheckKey) -> bool:
        """Whether the base's agent now passes what its stored runs fail."""
        return rate_of(check, self.control).passes > 0 and self.may_be_fixed_on_base(check)


def _with_baseline(
    earlier: Sequence[Rate], check: CheckKey, baseline: Sequence[GradedTurn]
) -> tuple[Rate, ...]:
    """Adds the baseline's live trials to the history. With none at all, one reused one counts."""
    turns = live(baseline)
    if not turns and not any(run.trials for run in earlier):
        turns = list(baseline[:1])
    return (*earlier, rate_of(check, turns))


def failing_turns(pair: CasePair, rules: Rules) -> list[TurnPair]:
    """The turns that did not pass every trial on the head, but for known failures."""
    indexes = {turn.index for trial in pair.head.trials for turn in trial.turns if not turn.passed}
    return [TurnPair(pair, i, rules) for i in sorted(indexes) if not pair.known_failure(i)]
