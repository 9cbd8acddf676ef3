"""Runs suites from start to finish: settings, plan, trials, confirmation and comparison."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from turngate.compare.comparison import Baseline, ComparedRuns
from turngate.results.earlier_results import replace_results
from turngate.results.outputs import OutputGuard
from turngate.results.record import RunResult
from turngate.run.budget import BudgetSpent
from turngate.run.control import BaseAgent
from turngate.run.plan import Plan
from turngate.run.runner import Runner
from turngate.settings.files import guard_for_run
from turngate.settings.options import Progress, RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Suite
from turngate.verdict.outcome import PullRequestCheck, uncompared

# Comparing is slow to import, and a run with no baseline needs none of it.
if TYPE_CHECKING:
    from turngate.verdict.comparer import Comparer

# How long cancelled conversations get to close, before the results are written regardless.
_CANCELLING_SECONDS = 1.5


async def run_suites(
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
    baseline: Baseline | None = None,
    check: PullRequestCheck | None = None,
    base_agent: BaseAgent | None = None,
    guard: OutputGuard | None = None,
    progress: Progress | None = None,
    stop: asyncio.Event | None = None,
) -> ComparedRuns:
    """Runs the suites, writes their results and compares. Bad input raises `UsageError`.

    Setting `stop`, or spending the budget, ends the run early, with partial results.
    A caller that reads or writes other files too passes the `guard` that knows them.
    """
    progress = progress or Progress()
    guard = guard or guard_for_run(suites, options.agent, env, cwd)
    if options.output is not None:
        guard.claim_results(options.output)
    if baseline is None and base_agent is None:
        options = replace(options, confirm=0)
    settings = RunSettings(suites, options, env, cwd)
    plan = Plan.of(suites, options, baseline, settings.redactor)
    for notice in plan.notices:
        progress.notice(notice)

    runner, finished = Runner(plan, settings, progress, baseline, base_agent), False
    comparer: Comparer | None = None

    async def run_to_the_end() -> RunResult:
        nonlocal comparer
        await runner.run_first_trials()
        if baseline is None and (not runner.has_control or (check and check.baseline_problem)):
            return runner.results()
        from turngate.run.confirm import confirmed

        comparer = await confirmed(baseline, runner, env, on_base_branch=options.builds_history)
        return comparer.head if comparer else runner.results()

    try:
        runner.open_journal()
        head = await _until_stopped(run_to_the_end(), stop or asyncio.Event())
        head = head or runner.partial_results()
        if options.output is not None:
            note = replace_results(head, options.output, guard, was_read=options.failed)
            if note is not None:
                progress.notice(note)
        finished = not head.partial
    finally:
        await runner.close(finished=finished)
    if comparer is not None and not head.partial:
        return comparer.compared(check)
    if baseline is None:
        return uncompared(head, check)
    from turngate.verdict.comparer import compare_runs

    return compare_runs(baseline, head, env, check)


async def _until_stopped(
    work: Coroutine[Any, Any, RunResult], stop: asyncio.Event
) -> RunResult | None:
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait((working, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopping.cancel()
        if working.cancel():
            await asyncio.wait((working,), timeout=_CANCELLING_SECONDS)
    if not working.done() or working.cancelled():
        return None
    error = working.exception()
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, BudgetSpent):
        return None
    if error is not None:
        raise error
    return working.result()
