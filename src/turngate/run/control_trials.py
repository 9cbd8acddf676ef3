"""Decides when the base commit's own agent is run, and on which cases."""

import asyncio
from dataclasses import replace

from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.compare.rates import WHOLE_TURN, rate_of
from turngate.compare.statistics import total_of
from turngate.run.extra_trials import ExtraTrials, LiveRun, for_each
from turngate.run.plan import TRIALS_WITHOUT_HISTORY
from turngate.verdict.controls import (
    LEAST_CONTROLS,
    MOST_CONTROLS,
    Controlled,
    base_fails_alone,
    crash_in,
    distrust,
)
from turngate.verdict.decline import CONTROL_PASSES, Decline
from turngate.verdict.hangs import HANG_TRIALS, may_hang
from turngate.verdict.rulings import by_history, rule_on
from turngate.verdict.significance import Standard
from turngate.verdict.turns import Rules

# Passing cases that the base's agent must pass too, before its failures count.
_PROOFS = 2
# Controls that must fail before a turn is taken to be failing on the base as it now is.
_STILL_FAILING = 2
# After this many in a row that crashed or got no reply, the rest would too.
_LOST_IN_A_ROW = 3


class Controls:
    def __init__(self, trials: ExtraTrials) -> None:
        self._trials, self._pairs = trials, trials.pairs
        self._proving, self._is_proved = asyncio.Lock(), False

    def wanted(self, pair: CasePair) -> bool:
        """Whether the case would block, and the base's agent has yet to show that it should."""
        if not self._can_run(pair) or pair.head.always_passed:
            return False
        if may_hang(pair):
            return pair.head.confirming_count >= HANG_TRIALS and not pair.controls
        checks = [
            Controlled.of(turn, check)
            for turn in self._trials.failing(pair.head.name)
            if (ruling := by_history(turn)) and ruling.kind == "newly_failing"
            for check in ruling.broke
        ]
        if any(check.blames_the_head for check in checks):
            return False
        return not all(check.is_settled for check in checks)

    async def add(self, name: str) -> None:
        if may_hang(self._pairs[name]):
            await self._trials.add_control(name)
            return
        await self._trials.add_both(name)
        if self._clears(name):
            await self.prove_the_base_works()

    async def settle_trust(self) -> None:
        """Later controls may have raised a doubt about the base that earlier ones did not."""
        if self._is_proved:
            await self.prove_the_base_works()

    def _clears(self, name: str) -> bool:
        if len(self._pairs[name].controls) < LEAST_CONTROLS:
            return False
        return any(rule_on(turn) != by_history(turn) for turn in self._trials.failing(name))

    async def look_for_mended(self, name: str) -> None:
        """Where the baseline is out of date, asks the base's agent about what still fails."""
        while self._trials.rules.is_stale and self._can_run(pair := self._pairs[name]):
            rates = [
                rate_of(check, turn.control)
                for turn in self._trials.failing(name)
                for check, drop in turn.drops.items()
                if pair.left_out_of_base or (drop.head.never and turn.failed_on_base(check))
            ]
            enough = TRIALS_WITHOUT_HISTORY if total_of(rates).passes else _STILL_FAILING
            if not rates or len(pair.sound_controls) >= enough:
                return
            await self._trials.add_control(name)

    async def check_decline(self) -> bool:
        """Before a broad decline blocks, runs the whole suite on both. Says whether it did."""
        if not self._trials.run.has_control or not self._trials.rules.trusts_controls:
            return False
        change = Decline(self._pairs.values()).change
        if change is None or not change.blocks:
            return False
        names = [name for name, pair in self._pairs.items() if pair.base]
        for _ in range(CONTROL_PASSES):
            await for_each(names, self._both_if_possible)
            if not any(
                turn.passed for n in names for t in self._pairs[n].controls for turn in t.turns
            ):
                return True
        if Decline(self._pairs.values()).is_cleared:
            await self.prove_the_base_works()
        return True

    async def prove_the_base_works(self) -> None:
        """Runs it on cases that pass here, since a base that lacks a file fails those too."""
        async with self._proving:
            if not self._is_proved:
                self._is_proved = True
                passing = [pair for pair in self._pairs.values() if pair.head.always_passed]
                surest = sorted(passing, key=_surest_first)[:_PROOFS]
                await for_each(
                    (p.head.name for p in surest if not p.controls), self._trials.add_control
                )
            while doubtful := [name for name in self._pairs if self._may_be_chance(name)]:
                await for_each(doubtful, self._trials.add_both)
            if distrust(list(self._pairs.values())) is not None:
                self._trials.go_by(replace(self._trials.rules, trusts_controls=False))

    def _may_be_chance(self, name: str) -> bool:
        """Whether the base alone fails a turn, and in too few trials to mean anything."""
        pair = self._pairs[name]
        if not self._trials.run.has_control or len(pair.controls) > LEAST_CONTROLS:
            return False
        return base_fails_alone(pair) is not None

    async def _both_if_possible(self, name: str) -> None:
        if self._trials.run.has_control:
            await self._trials.add_both(name)

    def _can_run(self, pair: CasePair) -> bool:
        if not self._trials.run.has_control or not self._trials.rules.trusts_controls:
            return False
        sound = {trial.number for trial in pair.sound_controls if trial.outcome != "errored"}
        lost = sum(trial.number not in sound for trial in pair.controls[-_LOST_IN_A_ROW:])
        return lost < _LOST_IN_A_ROW and len(pair.controls) < MOST_CONTROLS


def _surest_first(pair: CasePair) -> tuple[bool, int, str]:
    """Prefers a case that never failed on the base, and then one with many checks to pass."""
    turns = range(len(pair.base_turns))
    failures = (rate.failures for i in turns for rate in pair.earlier_rates(i, WHOLE_TURN))
    is_sure = pair.base is not None and pair.base.always_passed and not any(failures)
    checks = sum(len(turn.checks) for turn in pair.head.trials[0].turns)
    return not is_sure, -checks, pair.head.name


async def baseline_of_controls(run: LiveRun) -> Baseline | None:
    """With nothing stored, runs what fails here on the base's agent, to compare with that."""
    head = run.results()
    sides = (CaseTrials.of(head, name) for name in head.trials_by_case)
    pairs = (CasePair(s, None, (None,) * len(s.case.turns), left_out_of_base=True) for s in sides)
    rules = Rules(Standard(()), head.run.confirm, 0, interrupted=False, is_stale=True)
    trials = ExtraTrials(pairs, rules, run)
    controls = Controls(trials)
    failing = [name for name in trials.pairs if any(turn.drops for turn in trials.failing(name))]
    await for_each(failing, controls.look_for_mended)
    if not failing or not run.has_control:
        return None
    await controls.prove_the_base_works()
    control = run.results().run.control
    lacking = [trials.pairs[name] for name in failing if not trials.pairs[name].sound_controls]
    if run.has_control and (problem := distrust(list(trials.pairs.values())) or crash_in(lacking)):
        run.reject_control(problem)
    if control is None or not run.has_control:
        return None
    run_on_base = {name: trials.pairs[name].sound_controls for name in failing}
    not_run = tuple(name for name in trials.pairs if name not in run_on_base)
    results = replace(
        head,
        commit=control.commit,
        run=head.run.model_copy(update={"not_run": not_run}),
        trials=tuple(replace(t, purpose="first") for each in run_on_base.values() for t in each),
        cases=tuple(head.case_by_name[name] for name in failing),
    )
    info = BaselineInfo(commit=control.commit, created_at=head.created_at, source="rerun")
    return Baseline(results, info, is_controls=True)
