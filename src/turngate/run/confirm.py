"""Runs the cases that look newly broken again, until it is clear whether they are."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Protocol, TypeVar

from turngate.checks.scoring import passes
from turngate.compare.hangs import HANG_TRIALS, answered_cases, hanging, may_hang, others_answer
from turngate.compare.pairs import CasePair
from turngate.compare.regrading import BaselineQuestion
from turngate.compare.rulings import rule_on
from turngate.compare.runs import Comparer
from turngate.compare.turns import failing_turns
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import RunResult, Trial

T = TypeVar("T")

# The runner limits what is really in flight. This only keeps a huge suite from becoming tasks.
_MOST_TASKS = 256
# When nearly everything is broken, this many confirmed cases make the point.
_FEW = 3
_NEARLY_ALL = 0.75
# After this many confirming trials in a row that an outage spoiled, the rest would be too.
_LOST_IN_A_ROW = 3


class LiveRun(Protocol):
    """What confirmation needs of a run in progress."""

    baseline_evidence: dict[str, Evidence]

    async def confirming_trial(self, case_name: str, number: int) -> Trial:
        """Runs and grades it, when the run's concurrency allows."""

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        """Asks the run's judge or code grader afresh, until the answer is sure."""

    def results(self) -> RunResult: ...


async def confirm(comparer: Comparer, run: LiveRun) -> None:
    """Adds to the run, and to its comparison, all that a later `diff` will need."""
    asked = comparer.questions()
    await _ask_about_the_baseline(asked.values(), comparer, run)
    if comparer.head.run.confirm <= 0 or all(trial.passed for trial in comparer.head.trials):
        return
    confirmation = _Confirmation(comparer, run)
    await confirmation.run()
    if confirmation.ran_trials:
        comparer.update(run.results())
        # A check that first failed in a confirming trial can block too.
        later = (question for key, question in comparer.questions().items() if key not in asked)
        await _ask_about_the_baseline(later, comparer, run)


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
    await _for_each(questions, ask)
    if len(run.baseline_evidence) > known:
        comparer.update(run.results())


class _Confirmation:
    def __init__(self, comparer: Comparer, run: LiveRun) -> None:
        self._run, self._rules = run, comparer.rules
        self._pairs = {pair.head.name: pair for pair in comparer.pairs()}
        # Some cases were answered, so the timeouts of others may be hangs.
        self._others_answer = others_answer(self._pairs.values())
        self.ran_trials = False

    async def run(self) -> None:
        suspects = sorted(
            filter(self._wants_trial, self._pairs.values()),
            # Those that can block soonest come first.
            key=lambda pair: (may_hang(pair), not _passed_on_base(pair), pair.head.name),
        )
        hung = [pair.head.name for pair in suspects if self._hangs(pair)]
        names = [pair.head.name for pair in suspects if not self._hangs(pair)]
        at_stake = {name for name, pair in self._pairs.items() if _passed_on_base(pair)}
        failing = len(at_stake.intersection(names))
        if failing > 2 * _FEW and failing >= _NEARLY_ALL * len(at_stake):
            await self._confirm_a_few(names)
        else:
            await _for_each(names, self._confirm)
        # Their trials run one at a time, each for the whole timeout, so a few must make the point.
        await self._confirm_a_few(hung)
        await self._rule_out_a_late_outage()

    async def _confirm_a_few(self, names: Sequence[str]) -> None:
        """Confirms cases until they show that the change is broken, or that the agent is down."""
        broken = down = 0
        for start in range(0, len(names), _FEW):
            few = names[start : start + _FEW]
            await _for_each(few, self._confirm)
            for pair in (self._pairs[name] for name in few):
                rulings = (rule_on(turn, self._rules) for turn in failing_turns(pair))
                broken += any(ruling is not None and ruling.blocks for ruling in rulings)
                down += any(turn.is_ungraded for turn in pair.head.trials[-1].turns)
            if max(broken, down) >= _FEW:
                return

    async def _confirm(self, name: str) -> None:
        while self._wants_trial(self._pairs[name]):
            await self._add_trial(name)

    async def _rule_out_a_late_outage(self) -> None:
        """Runs another case again, since a provider that went down looks just like a hang."""
        pairs, budget = list(self._pairs.values()), self._rules.budget
        if not hanging(pairs, budget):
            return
        # The one least likely to raise a doubt of its own, and the cheapest.
        side = min(
            answered_cases(pairs),
            key=lambda side: (len(side.trials), not side.trials[0].passed, len(side.case.turns)),
        )
        if side.confirming_count < budget:
            await self._add_trial(side.name)
            await self._confirm(side.name)

    async def _add_trial(self, name: str) -> None:
        pair = self._pairs[name]
        trials = [*pair.head.trials, await self._run.confirming_trial(name, len(pair.head.trials))]
        self._pairs[name] = pair.with_head(trials)
        self.ran_trials = True

    def _wants_trial(self, pair: CasePair) -> bool:
        spent = pair.head.confirming_count
        if pair.head.always_passed or spent >= self._rules.budget:
            return False
        if self._hangs(pair):
            return spent < HANG_TRIALS
        return any(
            turn.wants_trials(self._rules.levels, self._rules.budget - spent)
            and sum(t.is_ungraded for t in turn.confirming[-_LOST_IN_A_ROW:]) < _LOST_IN_A_ROW
            for turn in failing_turns(pair)
        )

    def _hangs(self, pair: CasePair) -> bool:
        return self._others_answer and may_hang(pair)


def _passed_on_base(pair: CasePair) -> bool:
    """Whether it has something to lose. So does a new case, which blocks if it fails."""
    return pair.base is None or pair.base.always_passed


async def _for_each(items: Iterable[T], act: Callable[[T], Awaitable[None]]) -> None:
    items = list(items)
    waiting = iter(items)

    async def work() -> None:
        for item in waiting:
            await act(item)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(min(len(items), _MOST_TASKS)):
            tasks.create_task(work())
