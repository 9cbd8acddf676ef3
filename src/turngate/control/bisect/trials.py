"""Runs and grades one conversation on the base's checkout, with a subset of the hunks applied."""

import asyncio
from collections.abc import Sequence
from functools import partial

from turngate.control.agent import SuiteOnBase
from turngate.control.bisect.belief import Observation, Outcome, Subset
from turngate.control.bisect.broken_turn import BrokenTurn
from turngate.control.bisect.hunks import Hunk, read_hunks
from turngate.control.bisect.patching import apply_subset
from turngate.control.bisect.search import Try
from turngate.control.bisect.setting import SearchSetting
from turngate.control.checkout import BaseCheckout
from turngate.control.setup import HeadSetup, load_base_suite
from turngate.grading.evidence import EvidenceGatherer, VerdictCache
from turngate.grading.process import GradingProcess
from turngate.results.transcript import Transcript
from turngate.results.usage import TokenUsage
from turngate.run.budget import BudgetSpent
from turngate.run.control import NoControl, UnsafeControl
from turngate.run.plan import Plan
from turngate.run.removed_tools import RemovedTools
from turngate.run.reuse import Reuse
from turngate.secrets.redaction import Redactor
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case, Suite


class SubsetTrials:
    """One agent runs at a time, and it is started again whenever the subset changes."""

    def __init__(self, setting: SearchSetting, redactor: Redactor) -> None:
        self._setting, first = setting, setting.heads[0]
        self._plan = Plan.of([head.suite for head in setting.heads], RunOptions())
        self._reuse = Reuse(self._plan, setting.baseline, redactor)
        self._removed_tools = RemovedTools(self._plan, setting.baseline, redactor)
        # A comparison knows a case by its masked name.
        self._cases = {redactor.text(case.name): case for case in self._plan.cases}
        self._verdicts = VerdictCache()
        self._verdicts.on_usage = self._charge_for_judge
        for trial in setting.baseline.results.trials if setting.baseline else ():
            self._verdicts.remember(trial.evidence)
        self._grader = GradingProcess(first.env, first.cwd)
        # This change's own judges and code graders, by the id of their suite's `HeadSetup`.
        self._gatherers: dict[int, EvidenceGatherer] = {}
        self._agent: SuiteOnBase | None = None
        self._agent_is_for: tuple[int, Subset] | None = None
        self._base_suites: dict[int, Suite] = {}
        self._count = 0
        self.hunks: Sequence[Hunk] = ()
        # What the latest trial spent.
        self.spent: list[TokenUsage | None] = []

    def read_hunks(self) -> None:
        self.hunks = read_hunks(self._checkout(), self._setting.outputs)

    def passed_when_recorded(self, turn: BrokenTurn) -> bool:
        """Whether the base has a recording that may be reused, and in which the turn passed."""
        change, baseline = turn.change, self._setting.baseline
        case, head = self._case_and_setup(turn)
        if head.options.live or head.suite.execution.live or not self._reuse.has_recording(case):
            return False
        replay = self._reuse.for_replay(case).replay()
        recorded = (
            baseline and replay and baseline.results.trial(change.base_case, replay.base_trial)
        )
        if not recorded or change.base_turn_index is None:
            return False
        return turn.outcome(recorded.turns[change.base_turn_index]) == "passed"

    async def run(self, trial: Try, turn: BrokenTurn) -> Observation:
        """Runs the conversation as far as the broken turn.

        Raises `BudgetSpent` or `UnsafeControl`.
        """
        if self._setting.budget.spent:
            raise BudgetSpent
        case, head = self._case_and_setup(turn)
        case = case.model_copy(update={"turns": case.turns[: turn.change.turn_index + 1]})
        traffic = self._reuse.live(case) if trial.live else self._reuse.for_replay(case)
        self._count += 1
        self.spent = []
        try:
            agent = await self._agent_for(head, trial.subset)
            transcript = await agent.converse(case, self._count, traffic)
        except UnsafeControl:
            raise
        except (NoControl, OSError):
            return Observation(trial.subset, "unrunnable", live=False)
        if trial.live:
            self._setting.budget.add_conversation(transcript, None)
            self.spent += (
                u for said in transcript for u in (said.token_usage, said.simulator_usage)
            )
        elif not ((replay := traffic.replay()) and replay.unchanged):
            # A crash before any model request would have happened in a live trial too.
            fault = transcript[-1].fault
            if traffic.reused_turns or fault is None or fault.kind != "crash":
                return Observation(trial.subset, "differs", live=False)
        transcript = self._removed_tools.marked(case, transcript)
        outcome = await self._grade(turn, case, transcript, live=trial.live)
        return Observation(trial.subset, outcome, trial.live)

    async def close(self) -> None:
        parts = self._grader, self._agent, *self._gatherers.values()
        await asyncio.gather(*(part.close() for part in parts if part), return_exceptions=True)

    def _charge_for_judge(self, usage: TokenUsage | None) -> None:
        self._setting.budget.add(usage)
        self.spent.append(usage)

    def _case_and_setup(self, turn: BrokenTurn) -> tuple[Case, HeadSetup]:
        case = self._cases[turn.change.case]
        suite = self._plan.suite_of[case.name]
        return case, next(head for head in self._setting.heads if head.suite is suite)

    def _checkout(self) -> BaseCheckout:
        head = self._setting.heads[0]
        return self._setting.base.checkout(head.settings.runtime(head.suite).env)

    def _base_suite(self, head: HeadSetup) -> Suite:
        """A subset may rename or remove a mock but not its tool, so the base's own apply too."""
        if id(head) not in self._base_suites:
            checkout = self._checkout()
            apply_subset(checkout, self.hunks, frozenset())
            cwd = checkout.counterpart(head.cwd.resolve())
            self._base_suites[id(head)] = load_base_suite(checkout, head, cwd)
        return self._base_suites[id(head)]

    async def _close_agent(self) -> None:
        agent, self._agent = self._agent, None
        if agent is not None:
            await agent.close()

    async def _agent_for(self, head: HeadSetup, subset: Subset) -> SuiteOnBase:
        if self._agent is not None and self._agent_is_for == (id(head), subset):
            return self._agent
        await self._close_agent()
        unpatched = self._base_suite(head)
        apply_subset(self._checkout(), self.hunks, subset)
        self._setting.base.forget_setups()
        self._agent = SuiteOnBase(self._setting.base, head, asyncio.Lock(), unpatched)
        self._agent_is_for = id(head), subset
        return self._agent

    async def _grade(
        self, turn: BrokenTurn, case: Case, transcript: Transcript, *, live: bool
    ) -> Outcome:
        gatherer = await self._gatherer_for(self._case_and_setup(turn)[1])
        # A live trial must be independent of every other, the judge's answers included.
        gather = partial(
            gatherer.gather,
            case,
            transcript,
            asking="afresh" if live else "verify",
            left_out=range(turn.change.turn_index),
        )
        graded = await self._grader.grade(case, transcript, gather, self._count, "control")
        return turn.outcome(graded.turns[-1])

    async def _gatherer_for(self, head: HeadSetup) -> EvidenceGatherer:
        if id(head) not in self._gatherers:
            suite, options, env = head.suite, head.options, head.env
            if head.install is not None:
                options, env = head.install(suite, options, env, head.cwd)
            settings = RunSettings([suite], options, env, head.cwd)
            made = EvidenceGatherer(suite, suite.test_cases, settings, self._verdicts, self._grader)
            self._gatherers[id(head)] = made
            await made.start()
        return self._gatherers[id(head)]
