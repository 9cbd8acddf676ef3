"""Runs the cases that look newly broken again, until it is clear whether they are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from turngate.checks.scoring import passes
from turngate.compare.comparison import Baseline
from turngate.compare.pairs import CasePair
from turngate.compare.regrading import BaselineQuestion
from turngate.run.control_trials import Controls, baseline_of_controls
from turngate.run.extra_trials import ExtraTrials, LiveRun, for_each
from turngate.verdict.comparer import Comparer
from turngate.verdict.decline import Decline
from turngate.verdict.hangs import HANG_TRIALS, answered_cases, hanging, may_hang, others_answer
from turngate.verdict.rulings import rule_on, shows_drift
from turngate.verdict.turns import TurnPair

# When nearly everything is broken, this many confirmed cases make the point.
_FEW = 3
_NEARLY_ALL = 0.75
# After this many confirming trials in a row that an outage spoiled, the rest would be too.
_LOST_IN_A_ROW = 3


async def confirmed(
    baseline: Baseline | None, run: LiveRun, env: Mapping[str, str], *, on_base_branch: bool
) -> Comparer | None:
    """Adds to the run all that a later `diff` will need. None if nothing can be compared."""
    baseline = baseline or await baseline_of_controls(run)
    if baseline is None:
        return None
    comparer = Comparer(baseline, run.results(), env)
    asked = comparer.questions()
    await _ask_about_the_baseline(asked.values(), comparer, run)
    if not on_base_branch and all(trial.passed for trial in comparer.head.trials):
        return comparer
    trials = ExtraTrials(comparer.pairs(), comparer.rules, run)
    await _Confirmation(trials, on_base_branch=on_base_branch).run()
    if trials.ran_any:
        comparer.update(run.results())
        # A check that first failed in a confirming trial can block too.
        later = (question for key, question in comparer.questions().items() if key not in asked)
        await _ask_about_the_baseline(later, comparer, run)
    return comparer


async def _ask_about_the_baseline(
    questions: Iterable[BaselineQuestion], comparer: Comparer, run: LiveRun
) -> None:
    async def ask(question: BaselineQuestion) -> None:
        request, saved = question.request, question.saved
        answer = await run.confirmed_answer(request, saved)
        # A grader that now raises must leave the base ungraded, not look as if it always failed.
        if answer.error is None and not (
            saved and passes(request, saved) == passes(request, answer)
        ):
            run.baseline_evidence[answer.key] = answer

    known = len(run.baseline_evidence)
    await for_each(questions, ask)
    if len(run.baseline_evidence) > known:
        comparer.update(run.results())


class _Confirmation:
    def __init__(self, trials: ExtraTrials, *, on_base_branch: bool) -> None:
        self._trials, self._pairs, self._on_base_branch = trials, trials.pairs, on_base_branch
        self._controls = Controls(trials)
        # Some cases were answered, so the timeouts of others may be hangs.
        self._others_answer = others_answer(self._pairs.values())

    async def run(self) -> None:
        await for_each(self._pairs, self._controls.look_for_mended)
        suspects = sorted(
            (p for p in self._pairs.values() if self._wants_trial(p) or self._controls.wanted(p)),
            # Those that can block soonest come first.
            key=lambda pair: (may_hang(pair), not _passed_on_base(pair), pair.head.name),
        )
        hung = [pair.head.name for pair in suspects if self._hangs(pair)]
        names = [pair.head.name for pair in suspects if not self._hangs(pair)]
        at_stake = {name for name, pair in self._pairs.items() if _passed_on_base(pair)}
        failing = len(at_stake.intersection(names))
        # History needs to know of each case whether it broke.
        if (
            failing > 2 * _FEW
            and failing >= _NEARLY_ALL * len(at_stake)
            and not self._on_base_branch
        ):
            await self._confirm_a_few(names)
        else:
            await for_each(names, self._confirm)
        # Their trials run one at a time, each for the whole timeout, so a few must make the point.
        await self._confirm_a_few(hung)
        await self._rule_out_a_late_outage()
        await self._allow_for_drift()
        if not any(map(self._blocks, suspects)) and await self._controls.check_decline():
            await for_each(self._pairs, self._confirm)
            await self._allow_for_drift(Decline(self._pairs.values()).is_cleared)
        await self._controls.settle_trust()

    async def _confirm_a_few(self, names: Sequence[str]) -> None:
        """Confirms cases until they show that the change is broken, or that the agent is down."""
        broken = down = 0
        for start in range(0, len(names), _FEW):
            few = names[start : start + _FEW]
            await for_each(few, self._confirm)
            for pair in (self._pairs[name] for name in few):
                broken += self._blocks(pair)
                down += any(turn.is_ungraded for turn in pair.head.trials[-1].turns)
            if max(broken, down) >= _FEW:
                return

    async def _confirm(self, name: str) -> None:
        while True:
            pair = self._pairs[name]
            if self._wants_trial(pair):
                await self._trials.add(name)
            elif self._controls.wanted(pair):
                await self._controls.add(name)
            else:
                return

    async def _allow_for_drift(self, is_known: bool = False) -> None:
        """Once the base is seen to have drifted, what was blamed on the head needs more proof."""
        names = [name for name, pair in self._pairs.items() if pair.controls]
        if is_known or shows_drift(turn for name in names for turn in self._trials.failing(name)):
            self._trials.go_by(replace(self._trials.rules, drifted=True))
            await for_each(names, self._confirm)

    async def _rule_out_a_late_outage(self) -> None:
        """Runs another case again, since a provider that went down looks just like a hang."""
        pairs, budget = list(self._pairs.values()), self._trials.rules.budget
        if not hanging(pairs, budget):
            return
        # The one least likely to raise a doubt of its own, and the cheapest.
        side = min(
            answered_cases(pairs),
            key=lambda side: (len(side.trials), not side.trials[0].passed, len(side.case.turns)),
        )
        if side.confirming_count < budget:
            await self._trials.add(side.name)
            await self._confirm(side.name)

    def _wants_trial(self, pair: CasePair) -> bool:
        rules, spent = self._trials.rules, pair.head.confirming_count
        if spent >= rules.budget:
            return False
        if self._hangs(pair):
            return spent < HANG_TRIALS
        left, on_base_branch = rules.budget - spent, self._on_base_branch
        failing = filter(_is_answered, self._trials.failing(pair.head.name))
        if any(turn.wants_trials(left, on_base_branch=on_base_branch) for turn in failing):
            return True
        if not on_base_branch or _passed_on_base(pair):
            return False
        mendable = (
            index
            for index in range(len(pair.base_turns))
            if not all(turn.passed for turn in pair.comparable_base(index))
        )
        turns = (TurnPair(pair, index, rules) for index in mendable)
        return any(turn.may_be_mended() and _is_answered(turn) for turn in turns)

    def _blocks(self, pair: CasePair) -> bool:
        rulings = map(rule_on, self._trials.failing(pair.head.name))
        return any(ruling is not None and ruling.blocks for ruling in rulings)

    def _hangs(self, pair: CasePair) -> bool:
        return self._others_answer and may_hang(pair) and bool(self._trials.failing(pair.head.name))


def _is_answered(turn: TurnPair) -> bool:
    return sum(trial.is_ungraded for trial in turn.confirming[-_LOST_IN_A_ROW:]) < _LOST_IN_A_ROW


def _passed_on_base(pair: CasePair) -> bool:
    """Whether it has something to lose. So does a new case, which blocks if it fails."""
    return pair.base is None or pair.base.always_passed
