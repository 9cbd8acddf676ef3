"""Runs suites from start to finish: settings, plan, trials, confirmation and comparison."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from turngate.compare.comparison import Baseline, ComparedRuns
from turngate.results.earlier_results import replace_results
from turngate.results.outputs import OutputGuard
from turngate.results.record import RunResult
from turngate.run.budget import Budget
from turngate.run.control import BaseAgent
from turngate.run.plan import Plan
from turngate.run.runner import Runner
from turngate.run.stopping import until_stopped
from turngate.settings.files import guard_for_run
from turngate.settings.options import Progress, RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Suite
from turngate.values import replace
from turngate.verdict.outcome import PullRequestCheck, uncompared

# Comparing is slow to import, and a run with no baseline needs none of it.
if TYPE_CHECKING:
    from turngate.verdict.comparer import Comparer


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
    budget: Budget | None = None,
    progress: Progress | None = None,
    stop: asyncio.Event | None = None,
) -> ComparedRuns:
    """Runs the suites, writes their results and compares. Bad input raises `UsageError`.

    Setting `stop`, or spending the budget, ends the run early, with partial results.
    A caller that reads or writes other files too passes the `guard` that knows them.
    One that goes on to spend more passes the `budget`.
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

    budget = budget or Budget.of(suites, options)
    budget.warn = progress.notice
    for suite in suites:
        budget.check_price(suite, settings)
    runner, finished = Runner(plan, settings, progress, baseline, base_agent, budget), False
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
        head = await until_stopped(run_to_the_end(), stop or asyncio.Event())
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
