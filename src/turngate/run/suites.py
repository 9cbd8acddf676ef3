"""Runs suites from the first check to the comparison."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from turngate.compare.api import compare_results
from turngate.compare.comparison import Baseline, Compared
from turngate.results.earlier_results import replace_results
from turngate.results.outputs import OutputGuard
from turngate.results.record import Results
from turngate.run.live_run import LiveRun
from turngate.run.options import Progress, RunOptions
from turngate.run.plan import Plan
from turngate.run.suite_files import guard_for_run
from turngate.suite.models import Suite

# How long cancelled conversations get to close, before the results are written regardless.
_CANCELLING_SECONDS = 1.5


async def run_suites(
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
    baseline: Baseline | None = None,
    guard: OutputGuard | None = None,
    progress: Progress | None = None,
    stop: asyncio.Event | None = None,
) -> Compared:
    """Setting `stop` ends the run early, with partial results. Bad input raises `UsageError`.

    A caller that reads or writes other files too passes the `guard` that knows them.
    """
    progress = progress or Progress()
    guard = guard or guard_for_run(suites, options.agent, env, cwd)
    if options.output is not None:
        guard.claim_results(options.output)
    if baseline is None:
        options = replace(options, confirm=0)
    plan = Plan.of(suites, options)
    for notice in plan.notices:
        progress.notice(notice)

    run, finished = LiveRun(plan, env, cwd, progress), False
    try:
        run.open_journal()
        head = await _until_stopped(run.converse(baseline), stop or asyncio.Event())
        head = head or run.partial_results()
        if options.output is not None:
            note = replace_results(head, options.output, guard, was_read=options.failed)
            if note is not None:
                progress.notice(note)
        finished = not head.partial
    finally:
        await run.close(finished=finished)
    return compare_results(baseline, head, env)


async def _until_stopped(work: Coroutine[Any, Any, Results], stop: asyncio.Event) -> Results | None:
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
    if error is not None:
        raise error
    return working.result()
