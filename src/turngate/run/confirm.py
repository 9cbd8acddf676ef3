"""Runs the confirming and control trials that the verdict asks for, until it asks for none."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from turngate.checks.scoring import passes
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.compare.regrading import BaselineQuestion
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import RunResult, Trial
from turngate.values import replace
from turngate.verdict.comparer import Comparer
from turngate.verdict.controls import crash_in
from turngate.verdict.next_step import CaseRecord, Step
from turngate.verdict.rules import Capabilities, Rules
from turngate.verdict.schedule import next_steps
from turngate.verdict.significance import SuitePrior
from turngate.verdict.skips import skippable_checks

T = TypeVar("T")

# The runner limits what is really in flight. This only keeps a huge suite from becoming tasks.
_MOST_TASKS = 256


class LiveRun(Protocol):
    """What confirmation needs of a run in progress."""

    baseline_evidence: dict[str, Evidence]

    @property
    def has_control(self) -> bool:
        """Says whether the base commit's agent can be run, as far as is known."""

    def has_recording(self, case_name: str) -> bool: ...

    async def confirming_trial(self, case_name: str, number: int, *, replay: bool) -> Trial:
        """Runs and grades it, when the run's concurrency allows."""

    async def control_trial(self, case_name: str, number: int, *, replay: bool) -> Trial | None:
        """Runs and grades a trial on the base's agent. Returns None if that cannot be done."""

    def reject_control(self, problem: str) -> None:
        """Forgets the control trials, and runs no more."""

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        """Asks the run's judge or code grader afresh, until the answer is sure."""

    def results(self) -> RunResult: ...


async def confirmed(
    baseline: Baseline | None, run: LiveRun, env: Mapping[str, str], *, on_base_branch: bool
) -> Comparer | None:
    """Adds the trials that the verdict needs. Returns None if there is nothing to compare with."""
    baseline = baseline or await _baseline_of_controls(run)
    if baseline is None:
        return None
    comparer = Comparer(baseline, run.results(), env)
    asked = comparer.questions()
    await _ask_about_the_baseline(asked.values(), comparer, run)
    head, limits = comparer.head, comparer.head.comparison
    budgets = limits.max_token_increase, limits.max_cost_increase, limits.max_latency_increase
    capabilities = Capabilities(
        has_control=run.has_control,
        recorded=frozenset(filter(run.has_recording, head.trials_by_case)),
        on_base_branch=on_base_branch,
        checks_costs=any(budget is not None for budget in budgets),
    )
    if all(trial.passed for trial in head.trials) and not (
        on_base_branch or capabilities.checks_costs or any(map(skippable_checks, head.cases))
    ):
        return comparer
    await _run_steps(comparer.pairs(), comparer.rules, capabilities, run)
    comparer.update(run.results())
    # A check that first failed in a confirming trial can block too.
    later = (question for key, question in comparer.questions().items() if key not in asked)
    await _ask_about_the_baseline(later, comparer, run)
    return comparer


async def _run_steps(
    pairs: Iterable[CasePair], rules: Rules, capabilities: Capabilities, run: LiveRun
) -> list[CasePair]:
    """Goes in rounds, so that what is run never depends on which trial happened to end first."""
    cases = {pair.head.name: CaseRecord(pair, rules, capabilities) for pair in pairs}

    async def take(planned: tuple[str, Step]) -> None:
        name, step = planned
        pair = cases[name].pair
        for trial in await _trials_of(step, name, pair.next_number, rules, run):
            pair = pair.with_trial(trial)
        cases[name] = CaseRecord(pair, rules, capabilities)

    while steps := next_steps(list(cases.values())):
        await _for_each(steps.items(), take)
        if capabilities.has_control and not run.has_control:
            capabilities = replace(capabilities, has_control=False)
            cases = {
                n: CaseRecord(c.pair.with_controls(()), rules, capabilities)
                for n, c in cases.items()
            }
    return [case.pair for case in cases.values()]


async def _trials_of(step: Step, name: str, number: int, rules: Rules, run: LiveRun) -> list[Trial]:
    """Runs one step. A pair's two trials run at once, so that they meet the same provider."""
    if step in ("trial", "replay"):
        return [await run.confirming_trial(name, number, replay=step == "replay")]
    if step == "pair" and rules.budget:
        async with asyncio.TaskGroup() as tasks:
            base = tasks.create_task(run.control_trial(name, number, replay=False))
            head = tasks.create_task(run.confirming_trial(name, number, replay=False))
        return [trial for trial in (base.result(), head.result()) if trial]
    control = await run.control_trial(name, number, replay=step == "proof")
    return [control] if control else []


async def _baseline_of_controls(run: LiveRun) -> Baseline | None:
    """Makes a baseline where none is stored, by running what fails here on the base's agent."""
    head = run.results()
    sides = (CaseTrials.of(head, name) for name in head.trials_by_case)
    pairs = [CasePair(s, None, (None,) * len(s.case.turns), left_out_of_base=True) for s in sides]
    rules = Rules(prior=SuitePrior(()), budget=0, is_rerun=True)
    pairs = await _run_steps(pairs, rules, Capabilities(has_control=run.has_control), run)
    failing = [pair for pair in pairs if pair.controls]
    if problem := crash_in(pair for pair in failing if not pair.usable_controls):
        run.reject_control(problem)
    control = run.results().run.control
    if not failing or control is None or not run.has_control:
        return None
    not_run = tuple(pair.head.name for pair in pairs if not pair.controls)
    results = replace(
        head,
        commit=control.commit,
        run=head.run.model_copy(update={"not_run": not_run}),
        trials=tuple(replace(t, purpose="first") for pair in failing for t in pair.usable_controls),
        cases=tuple(pair.head.case for pair in failing),
    )
    info = BaselineInfo(commit=control.commit, created_at=head.created_at, source="rerun")
    return Baseline(results, info, is_controls=True)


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


async def _for_each(items: Iterable[T], act: Callable[[T], Awaitable[None]]) -> None:
    items = list(items)
    waiting = iter(items)

    async def work() -> None:
        for item in waiting:
            await act(item)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(min(len(items), _MOST_TASKS)):
            tasks.create_task(work())
