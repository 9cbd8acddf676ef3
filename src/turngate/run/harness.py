"""Starts one agent with its hooks, simulator, judges and graders, and runs conversations on it."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from turngate.agents.connect import connect_agent
from turngate.agents.protocol import Agent
from turngate.agents.user_code import Hooks
from turngate.grading.evidence import EvidenceGatherer, VerdictCache
from turngate.grading.process import GradingProcess
from turngate.llm.interception import intercepting
from turngate.observe.own_requests import through
from turngate.observe.server import Observer
from turngate.observe.traffic import Traffic
from turngate.results.transcript import Fault, Transcript, TurnTranscript
from turngate.run.conversation import ended_early, run_conversation
from turngate.run.plan import Plan
from turngate.run.replies import with_late_spans
from turngate.run.simulator import Simulator, connect_simulator
from turngate.secrets.redaction import without_passwords
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case, Suite
from turngate.suite.runnable import plays_both_sides, require_runnable
from turngate.values import replace

if TYPE_CHECKING:
    from turngate.agents.mocked import Mocking


class Harness:
    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        settings: RunSettings,
        verdicts: VerdictCache,
        *,
        control_for: Sequence[Suite] = (),
    ) -> None:
        """A harness of the base's agent is the `control_for` the suites whose mocks it serves."""
        self.runtime = settings.runtime(suite)
        self.resolved = settings.agent(suite)
        require_runnable(suite, self.resolved.settings, cases)
        self._grader = GradingProcess(settings.env, settings.cwd)
        self.evidence = EvidenceGatherer(suite, cases, settings, verdicts, self._grader)
        self.slots = asyncio.Semaphore(self.runtime.concurrency)
        self._observer = Observer() if self.resolved.settings.observe else None
        # Only the agent and the simulator are observed. Judges and code graders are not.
        self._observed = self.runtime
        if self._observer is not None:
            self._observed = replace(self.runtime, new_tap=self._observer.new_tap)
        self._hook_settings = suite.hooks
        self._agent: Agent | None = None
        self._hooks: Hooks | None = None
        self._simulator: Simulator | None = None
        recorded = plays_both_sides(self.resolved.settings)
        self._mocking: Mocking | None = None
        # If one case has mocks all get a `mock_url`, so that an agent can count on it.
        of_suites = (each.test_cases for each in (suite, *control_for))
        every_case = chain(cases, suite.head_cases.values(), *of_suites)
        if not recorded and any(case.uses_mocks for case in every_case):
            from turngate.agents import mocked

            self._mocking = mocked.Mocking(
                self.resolved.settings, is_control=bool(control_for), head_cases=suite.head_cases
            )
        if any(t.is_simulated and not (t.goal and recorded) for case in cases for t in case.turns):
            self._simulator = connect_simulator(suite, settings, self._observed)

    async def start(self) -> None:
        # These start first, so that their errors show before a whole service is launched.
        await self.evidence.start()
        if self._simulator is not None:
            await self._simulator.start()
        if self.resolved.unavailable is not None:
            return
        self._agent = connect_agent(self.resolved.settings, self._observed)
        await self._agent.start()
        if self._hook_settings is not None:
            references: Any = self._hook_settings.model_dump(exclude_none=True)
            self._hooks = Hooks(references, self._agent, self.resolved.settings, self.runtime)
            await self._hooks.start()

    async def converse(
        self, case: Case, trial: int, traffic: Traffic, earlier: Transcript = ()
    ) -> Transcript:
        """Runs one conversation. The `earlier` turns count as said, and only the rest are sent."""
        if len(earlier) >= len(case.turns):
            return earlier[: len(case.turns)]
        if self._agent is None:
            fault = Fault(kind="outage", message=f"{self.resolved.unavailable}", lasting=True)
            return ended_early(case, earlier, fault)
        mocked = await self._mocking.open(case, trial, traffic, earlier) if self._mocking else None
        with intercepting(partial(through, traffic) if self._observer else None):
            transcript = await run_conversation(
                case,
                self._agent,
                trial=trial,
                timeout=self.runtime.timeout,
                folder=self.runtime.folder,
                judge=self.evidence.judge,
                simulator=self._simulator,
                hooks=self._hooks,
                grader=self._grader,
                earlier=earlier,
                traffic=traffic,
                mocked=mocked,
            )
        return tuple(_without_passwords(turn, self.runtime.redact) for turn in transcript)

    async def completed(self, case: Case, trial: int, transcript: Transcript) -> Transcript:
        corrected = partial(self._mocking.corrected, case, trial) if self._mocking else None
        whole = await with_late_spans(self._agent, case.name, trial, transcript, corrected)
        if self._mocking is not None and whole is not transcript:
            self._mocking.audit_late_calls(case, trial, whole)
        return whole

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self._mocking.notices()) if self._mocking else ()

    async def close(self) -> None:
        parts = self.evidence, self._grader, self._agent, self._hooks, self._simulator
        await asyncio.gather(*(part.close() for part in parts if part is not None))
        # These outlive the agent, whose last requests they may still have to answer.
        for server in (self._observer, self._mocking):
            if server is not None:
                await server.close()


def _without_passwords(turn: TurnTranscript, redact: Callable[[str], str]) -> TurnTranscript:
    """Masks passwords in a crash or a log line, which may quote one that no variable holds."""

    def masked(text: str | None) -> str | None:
        if not text or without_passwords(text) == text:
            return text
        # Known secrets go first. Once a part of one was masked, the rest would not be found.
        return without_passwords(redact(text))

    if (fault := turn.fault) is not None:
        texts = {"message": masked(fault.message), "detail": masked(fault.detail)}
        turn = replace(turn, fault=fault.model_copy(update=texts))
    return replace(turn, printed=masked(turn.printed)) if turn.printed else turn


def harnesses_by_case(
    plan: Plan, settings: RunSettings, verdicts: VerdictCache
) -> dict[str, Harness]:
    """Builds each case's harness. Suites that are set up alike share one, and so one agent."""
    groups: list[tuple[Suite, list[Case]]] = []
    for case in plan.cases:
        suite = plan.suite_of[case.name]
        cases = next((cases for other, cases in groups if _set_up_alike(suite, other)), None)
        if cases is None:
            groups.append((suite, [case]))
        else:
            cases.append(case)
    harnesses: dict[str, Harness] = {}
    for suite, cases in groups:
        harness = Harness(suite, cases, settings, verdicts)
        harnesses.update((case.name, harness) for case in cases)
    return harnesses


def _set_up_alike(one: Suite, other: Suite) -> bool:
    fields = ("folder", "agent", "judge", "simulator", "hooks", "execution")
    return one is other or all(getattr(one, name) == getattr(other, name) for name in fields)
