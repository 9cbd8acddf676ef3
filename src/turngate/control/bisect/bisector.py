"""Searches once for each group of failures, after the verdict, and adds what it finds to it."""

import asyncio
from collections import deque
from collections.abc import Callable

from msgspec import Struct, field

from turngate.compare.comparison import ComparedRuns
from turngate.compare.statistics import Rate
from turngate.control.bisect.belief import Observation, Outcome, Subset
from turngate.control.bisect.broken_turn import BrokenTurn
from turngate.control.bisect.excerpts import excerpt_of
from turngate.control.bisect.hunks import TooLarge
from turngate.control.bisect.search import (
    MOST_UNGRADED,
    Break,
    Found,
    Try,
    next_step,
    result_so_far,
)
from turngate.control.bisect.setting import SearchSetting
from turngate.control.bisect.trials import SubsetTrials
from turngate.report.causes import group_by_cause
from turngate.results.searches import Search, SearchedTurn
from turngate.results.summary import TurnRate
from turngate.results.usage import TokenUsage, total_usage
from turngate.run.budget import BudgetSpent
from turngate.run.control import UnsafeControl
from turngate.run.stopping import stop_on_signals, until_stopped
from turngate.settings.resolved import RunSettings
from turngate.text import counted, quote

# Each subset may need `control.setup` again, and the check stays pending meanwhile.
_MINUTES = 15
# Another turn of a group gets this many live trials to pass without the guilty edits.
_TRIALS_OF_OTHERS = 2
_INTERRUPTED = "it was interrupted"


class _Group(Struct):
    """The search for one group of turns that fail alike."""

    # The cheapest turn, which is searched, and the rest.
    turn: BrokenTurn
    others: list[BrokenTurn]
    broken: Break | None = None
    observations: list[Observation] = field(default_factory=list)
    found: Found | None = None
    # Those of the others that pass without the guilty hunks.
    mended: list[BrokenTurn] = field(default_factory=list)
    live_trials: int = 0
    spent: TokenUsage | None = None


class Bisector:
    def __init__(self, setting: SearchSetting, compared: ComparedRuns) -> None:
        self._setting, self._compared = setting, compared
        suites, first = [head.suite for head in setting.heads], setting.heads[0]
        self._redactor = RunSettings(suites, first.options, first.env, first.cwd).redactor
        self._trials = SubsetTrials(setting, self._redactor)
        self._most_live = self._live_left = min(suite.execution.bisect for suite in suites)
        self._stopped_by: str | None = None
        self._groups: list[_Group] = []
        for cause in group_by_cause(compared):
            turns = filter(None, (BrokenTurn.of(change, compared) for change in cause.changes))
            if cheapest_first := sorted(turns, key=lambda turn: turn.cost):
                self._groups.append(_Group(cheapest_first[0], cheapest_first[1:]))

    @property
    def was_interrupted(self) -> bool:
        return self._stopped_by == _INTERRUPTED

    def run(self, say: Callable[[str], None]) -> ComparedRuns:
        """Gives the comparison with its causes. Whatever goes wrong, the verdict stays as it is."""
        if not self._groups:
            return self._compared
        say("Searching for the edit that broke it.")
        self._setting.budget.warn = say
        asyncio.run(self._run_until_stopped())
        if not self._trials.hunks and self._stopped_by is None:
            say("No file differs from the base commit.")
            return self._compared
        searches = (self._redactor.record(self._record(group)) for group in self._groups)
        return self._compared.with_searches(tuple(searches))

    async def _run_until_stopped(self) -> None:
        with stop_on_signals() as stop:
            try:
                await until_stopped(self._search_or_say_why_not(), stop)
            finally:
                await self._trials.close()
            if stop.is_set():
                self._stopped_by = _INTERRUPTED

    async def _search_or_say_why_not(self) -> None:
        try:
            async with asyncio.timeout(60 * _MINUTES):
                await self._search_every_group()
        except TooLarge as reason:
            self._stopped_by = str(reason)
        except UnsafeControl as problem:
            self._stopped_by = self._redactor.text(f"the base commit is unsafe to run: {problem}")
        except BudgetSpent:
            self._stopped_by = "the run's `max_tokens` or `max_cost` was spent"
        except TimeoutError:
            self._stopped_by = f"it had taken {_MINUTES} minutes"
        except Exception as error:
            # The verdict is out, and no fault here may replace it.
            said = self._redactor.text(f"{type(error).__name__}: {error}")
            self._stopped_by = f"it met an error, {quote(said, 300)}"

    async def _search_every_group(self) -> None:
        self._trials.read_hunks()
        if not self._trials.hunks:
            return
        # The live trials go first to each group's own turn.
        for group in self._groups:
            await self._search(group)
        waiting = deque(self._groups)
        while waiting:
            if unexplained := await self._try_others(waiting.popleft()):
                self._groups.append(group := _Group(unexplained[0], unexplained[1:]))
                await self._search(group)
                waiting.append(group)

    async def _search(self, group: _Group) -> None:
        turn, head = group.turn, self._compared.head
        control, record = turn.live_rate(head.controls), turn.change.base_rate
        base = Rate(record.passes, record.trials) if record else control
        named = (each.found.hunks for each in self._groups if each.found and each.found.contrast)
        group.broken = Break(
            hunks=len(self._trials.hunks),
            # The turn may have been failing another check all along.
            base=base if base.mostly else control,
            head=turn.live_rate(head.trials),
            control=control,
            is_recorded=self._trials.passed_when_recorded(turn),
            offenders=frozenset().union(*named),
        )
        while isinstance(step := next_step(group.broken, group.observations, self._live_left), Try):
            group.observations.append(await self._trial(step, group, turn))
        group.found = step

    async def _try_others(self, group: _Group) -> list[BrokenTurn]:
        """Turns can fail alike for different reasons. Gives those that fail without the edits."""
        if not (group.found and group.found.contrast and group.broken):
            return []
        unexplained, without = [], group.broken.everything - group.found.hunks
        for turn in group.others:
            outcome = await self._best_outcome(without, group, turn)
            if outcome == "passed":
                group.mended.append(turn)
            elif outcome == "failed":
                unexplained.append(turn)
        return unexplained

    async def _best_outcome(self, subset: Subset, group: _Group, turn: BrokenTurn) -> Outcome:
        if self._trials.passed_when_recorded(turn):
            seen = await self._trial(Try(subset, live=False), group, turn)
            if seen.outcome != "differs":
                return seen.outcome
        for _ in range(_TRIALS_OF_OTHERS):
            if self._live_left <= 0:
                return "ungraded"
            seen = await self._trial(Try(subset, live=True), group, turn)
            if seen.outcome != "failed":
                return seen.outcome
        return "failed"

    async def _trial(self, step: Try, group: _Group, turn: BrokenTurn) -> Observation:
        seen = await self._trials.run(step, turn)
        self._live_left -= seen.live
        group.live_trials += seen.live
        group.spent = total_usage([group.spent, *self._trials.spent])
        return seen

    def _record(self, group: _Group) -> Search:
        hunks = self._trials.hunks
        found = group.found or Found("unfinished", frozenset(range(len(hunks))))
        if group.found is None and group.broken is not None:
            found = result_so_far(group.broken, group.observations)
        contrast, changes = found.contrast, [turn.change for turn in (group.turn, *group.mended)]
        guilty = [hunks[number] for number in sorted(found.hunks)] if contrast else []
        return Search(
            turns=tuple(SearchedTurn(case=c.case, turn_index=c.turn_index) for c in changes),
            outcome=found.outcome,
            edits=tuple(excerpt_of(hunk, self._setting, self._redactor) for hunk in guilty),
            with_it=contrast and TurnRate(**contrast.with_it._asdict()),
            without_it=contrast and TurnRate(**contrast.without_it._asdict()),
            on_recording=bool(contrast and contrast.on_recording),
            hunks=len(hunks),
            suspects=len(found.hunks),
            live_trials=group.live_trials,
            token_usage=group.spent,
            stopped_by=self._why_unfinished(group) if found.outcome == "unfinished" else None,
        )

    def _why_unfinished(self, group: _Group) -> str | None:
        if group.found is None:
            return self._stopped_by
        if sum(each.outcome == "ungraded" for each in group.observations) >= MOST_UNGRADED:
            return "its trials could not be graded"
        if self._live_left > 0:
            return "its replays did not settle it"
        return f"`execution.bisect` allows {counted(self._most_live, 'live trial')}"
