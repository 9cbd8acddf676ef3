"""One agent with its judges and graders, ready to run conversations."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from turngate.agents.protocol import Agent
from turngate.agents.table import connect_agent
from turngate.results.transcript import Fault, Transcript
from turngate.run.conversation import ended_early, run_conversation
from turngate.run.environment import agent_settings, resolve, runtime_for
from turngate.run.evidence import EvidenceGatherer, VerdictCache
from turngate.run.options import RunOptions
from turngate.run.plan import Plan
from turngate.suite.models import Case, Suite


class Harness:
    def __init__(
        self,
        suite: Suite,
        cases: Sequence[Case],
        options: RunOptions,
        env: Mapping[str, str],
        cwd: Path,
        verdicts: VerdictCache,
    ) -> None:
        self.runtime = runtime_for(suite, options, env, cwd)
        self.resolved = resolve(agent_settings(suite, options), env, f"{suite.path}: agent")
        self.evidence = EvidenceGatherer(
            suite, cases, self.runtime, env, verdicts, self.resolved.secrets
        )
        self.slots = asyncio.Semaphore(self.runtime.concurrency)
        self._agent: Agent | None = None

    @property
    def secrets(self) -> list[str]:
        return [*self.resolved.secrets, *self.evidence.secrets]

    async def start(self) -> None:
        # Graders first: an agent's start can launch a whole service.
        await self.evidence.start()
        if self.resolved.unavailable is None:
            self._agent = connect_agent(self.resolved.settings, self.runtime)
            await self._agent.start()

    async def converse(self, case: Case, trial: int) -> Transcript:
        if self._agent is None:
            fault = Fault(kind="outage", message=f"{self.resolved.unavailable}", lasting=True)
            return ended_early(case, (), fault)
        return await run_conversation(
            case,
            self._agent,
            trial=trial,
            timeout=self.runtime.timeout,
            folder=self.runtime.folder,
            judge=self.evidence.judge,
        )

    async def close(self) -> None:
        await asyncio.gather(self.evidence.close(), *([self._agent.close()] if self._agent else []))


def harnesses_by_case(
    plan: Plan, env: Mapping[str, str], cwd: Path, verdicts: VerdictCache
) -> dict[str, Harness]:
    """Each case's harness. Suites that are set up alike share one, and so start one agent."""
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
        harness = Harness(suite, cases, plan.options, env, cwd, verdicts)
        harnesses.update((case.name, harness) for case in cases)
    return harnesses


def _set_up_alike(one: Suite, other: Suite) -> bool:
    fields = ("folder", "agent", "judge", "execution")
    return one is other or all(getattr(one, name) == getattr(other, name) for name in fields)
