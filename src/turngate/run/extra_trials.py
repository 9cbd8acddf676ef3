"""Adds confirming and control trials to a run whose first trials are done."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from turngate.compare.pairs import CasePair
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import RunResult, Trial
from turngate.verdict.turns import Rules, TurnPair, failing_turns

T = TypeVar("T")

# The runner limits what is really in flight. This only keeps a huge suite from becoming tasks.
_MOST_TASKS = 256


class LiveRun(Protocol):
    """What confirmation needs of a run in progress."""

    baseline_evidence: dict[str, Evidence]

    @property
    def has_control(self) -> bool:
        """Whether the base commit's agent can be run, as far as is known."""

    async def confirming_trial(self, case_name: str, number: int) -> Trial:
        """Runs and grades it, when the run's concurrency allows."""

    async def control_trial(self, case_name: str, number: int) -> Trial | None:
        """The same on the base's agent. None when that turns out to be no control."""

    def reject_control(self, problem: str) -> None:
        """Forgets the control trials, and runs no more."""

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        """Asks the run's judge or code grader afresh, until the answer is sure."""

    def results(self) -> RunResult: ...


class ExtraTrials:
    """Each case as it stands, with the trials that have been added to it."""

    def __init__(self, pairs: Iterable[CasePair], rules: Rules, run: LiveRun) -> None:
        self.pairs = {pair.head.name: pair for pair in pairs}
        self.rules, self.run = rules, run
        self.ran_any = False
        self._failing: dict[str, tuple[CasePair, list[TurnPair]]] = {}
        # One case can be wanted for its own sake, and as a proof that the base's agent works.
        self._numbers: dict[tuple[str, bool], int] = {}

    def failing(self, name: str) -> list[TurnPair]:
        """The case's failing turns, worked out once for each state of it."""
        pair, known = self.pairs[name], self._failing.get(name)
        if known is None or known[0] is not pair:
            known = self._failing[name] = pair, failing_turns(pair, self.rules)
        return known[1]

    def go_by(self, rules: Rules) -> None:
        self.rules = rules
        self._failing.clear()

    async def add(self, name: str) -> None:
        number = self._next(name, len(self.pairs[name].head.trials), control=False)
        trial = await self.run.confirming_trial(name, number)
        self.pairs[name] = self.pairs[name].with_head([*self.pairs[name].head.trials, trial])

    async def add_control(self, name: str) -> None:
        trial = await self.run.control_trial(name, self._next(name, 0, control=True))
        if trial is not None:
            pair = self.pairs[name]
            self.pairs[name] = replace(pair, controls=[*pair.controls, trial])
            return
        for each, pair in self.pairs.items():
            self.pairs[each] = replace(pair, controls=()) if pair.controls else pair

    async def add_both(self, name: str) -> None:
        """Runs both agents at the same time, so that they meet the same provider."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.add_control(name))
            if self.rules.budget:
                tasks.create_task(self.add(name))

    def _next(self, name: str, first: int, *, control: bool) -> int:
        self.ran_any = True
        number = self._numbers.get((name, control), first)
        self._numbers[name, control] = number + 1
        return number


async def for_each(items: Iterable[T], act: Callable[[T], Awaitable[None]]) -> None:
    items = list(items)
    waiting = iter(items)

    async def work() -> None:
        for item in waiting:
            await act(item)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(min(len(items), _MOST_TASKS)):
            tasks.create_task(work())
