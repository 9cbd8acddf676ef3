"""Runs the conversations that look newly broken again, until it is clear whether they are."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from turngate.agents.protocol import Trials
from turngate.compare.comparison import Baseline
from turngate.compare.hangs import hanging, others_answer, witnesses
from turngate.compare.pairs import Pair, pair_runs
from turngate.compare.regrading import like_for_like
from turngate.compare.significance import suite_levels
from turngate.compare.suspects import FEW, Inquiry
from turngate.results.record import CaseResult, Results
from turngate.run.reassessment import BaselineQuestion, baseline_questions

T = TypeVar("T")

# `Trials` limits what is really in flight. This only keeps a huge suite from becoming tasks.
_MOST_TASKS = 256


async def confirm(baseline: Baseline, head: Results, trials: Trials, budget: int) -> Results:
    """The head with its confirming trials, and all else that a later `diff` will need.

    `budget` is the most confirming trials a conversation, counting those it already has.
    """
    base = baseline.results
    pairing = pair_runs(base, head)
    asked = baseline_questions(base, head, pairing.pairs)
    head = await _with_answers(head, asked.values(), trials)
    if head.run.confirm != budget:
        head = head.model_copy(update={"run": head.run.model_copy(update={"confirm": budget})})
    if budget <= 0 or all(result.passed for result in head.results):
        return head

    pairs = like_for_like(base, head, pairing).pairs
    inquiry = Inquiry(suite_levels(pairing.baseline), budget, others_answer(pairs))
    confirmation = _Confirmation(pairs, inquiry, trials)
    await confirmation.run()
    results = (
        result
        for name, earlier in head.trials_by_case().items()
        for result in (*earlier, *confirmation.extra.get(name, ()))
    )
    head = head.model_copy(update={"results": tuple(results)})
    # A check that first failed in a confirming trial can block too.
    later = baseline_questions(
        base, head, [confirmation.pairs[name] for name in confirmation.extra]
    )
    return await _with_answers(head, (later[key] for key in later.keys() - asked), trials)


class _Confirmation:
    def __init__(self, pairs: Sequence[Pair], inquiry: Inquiry, trials: Trials) -> None:
        self.pairs = {pair.head.name: pair for pair in pairs}
        self._inquiry, self._trials = inquiry, trials
        self.extra: dict[str, list[CaseResult]] = {}

    async def run(self) -> None:
        pairs = list(self.pairs.values())
        names = self._inquiry.suspects(pairs)
        hung = [name for name in names if self._inquiry.hangs(self.pairs[name])]
        names = [name for name in names if name not in hung]
        if self._inquiry.nearly_all(names, pairs):
            await self._settle_a_few(names)
        else:
            await _for_each(names, self._settle)
        # Their trials run one at a time, each for the whole timeout, so a few must make the point.
        await self._settle_a_few(hung)
        await self._ask_a_witness()

    async def _settle_a_few(self, names: Sequence[str]) -> None:
        """Until they show that the change is broken, or that the agent is down."""
        broken = down = 0
        for start in range(0, len(names), FEW):
            few = names[start : start + FEW]
            await _for_each(few, self._settle)
            broken += sum(self._inquiry.is_confirmed(self.pairs[name]) for name in few)
            down += sum(self._inquiry.is_unreachable(self.pairs[name]) for name in few)
            if max(broken, down) >= FEW:
                return

    async def _settle(self, name: str) -> None:
        while self._inquiry.wants_trial(self.pairs[name]):
            await self._add_trial(name)

    async def _ask_a_witness(self) -> None:
        """A provider that went down late in the run would look just like a hang."""
        pairs, budget = list(self.pairs.values()), self._inquiry.budget
        hung, others = hanging(pairs, budget), witnesses(pairs)
        asked_before = any(side.trials[-1].confirming for side in others)
        if not hung or (asked_before and hung.isdisjoint(self.extra)):
            return
        # The one least likely to raise a doubt of its own, and the cheapest.
        side = min(others, key=lambda s: (len(s.trials), not s.trials[0].passed, len(s.turns)))
        if len(side.trials) - side.first_pass < budget:
            await self._add_trial(side.name)
            await self._settle(side.name)

    async def _add_trial(self, name: str) -> None:
        pair = self.pairs[name]
        number = max(trial.trial for trial in pair.head.trials) + 1
        result = await self._trials.run(name, number)
        self.extra.setdefault(name, []).append(result)
        self.pairs[name] = replace(
            pair, head=replace(pair.head, trials=[*pair.head.trials, result])
        )


async def _with_answers(
    head: Results, questions: Iterable[BaselineQuestion], trials: Trials
) -> Results:
    known = {item.key: item for item in head.baseline_evidence}

    async def ask(question: BaselineQuestion) -> None:
        if answer := await question.news(trials):
            known[answer.key] = answer

    await _for_each(questions, ask)
    if not known:
        return head
    return head.model_copy(update={"baseline_evidence": tuple(known[key] for key in sorted(known))})


async def _for_each(items: Iterable[T], act: Callable[[T], Awaitable[None]]) -> None:
    items = list(items)
    waiting = iter(items)

    async def work() -> None:
        for item in waiting:
            await act(item)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(min(len(items), _MOST_TASKS)):
                tasks.create_task(work())
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
