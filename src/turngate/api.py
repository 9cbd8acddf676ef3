"""Turngate from Python: load, run, compare and render. docs/cli.md has examples."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from turngate.baselines.file import as_baseline
from turngate.baselines.git import checked_out_commit
from turngate.compare.api import compare_results
from turngate.compare.comparison import Baseline, Change, Compared
from turngate.compare.crashes import without_excuses
from turngate.errors import SuiteError, TurngateError, UsageError
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions
from turngate.results.file import read_results, write_results
from turngate.results.outputs import OutputGuard
from turngate.results.record import CaseResult, Results, TurnResult
from turngate.run.options import RunOptions
from turngate.run.suite_files import guard_for_run
from turngate.run.suites import run_suites
from turngate.suite.loader import load_suite
from turngate.suite.models import Suite

__all__ = [
    "CaseResult",
    "Change",
    "Compared",
    "Format",
    "Results",
    "RunChoices",
    "Suite",
    "SuiteError",
    "TurnResult",
    "TurngateError",
    "UsageError",
    "compare",
    "load",
    "load_results",
    "render",
    "run",
    "run_async",
    "save_results",
]

AnyPath = str | os.PathLike[str]
Format = Literal["terminal", "markdown", "json", "html", "junit"]


class RunChoices(TypedDict, total=False):
    """The flags of `turngate run`, as keyword arguments. `patterns` is `-k`."""

    baseline: Results | AnyPath | None
    output: AnyPath | None
    agent: str | None
    python: str | None
    repeats: int | None
    confirm: int | None
    concurrency: int | None
    timeout: float | None
    patterns: str | Sequence[str]
    tags: str | Sequence[str]
    resume: bool


def load(path: AnyPath) -> Suite:
    """Reads a suite. `SuiteError` lists everything that is wrong in it."""
    return load_suite(Path(path))


def load_results(path: AnyPath) -> Results:
    return read_results(Path(path))


def save_results(results: Results, path: AnyPath) -> None:
    OutputGuard().claim(Path(path), "results")
    write_results(results, Path(path))


async def run_async(suite: Suite | AnyPath, **choices: Unpack[RunChoices]) -> Results:
    """Holds and grades the conversations. With a `baseline`, what looks broken is confirmed."""
    options = _options(choices)
    if not isinstance(suite, Suite):
        suite = load_suite(Path(suite), agent_overridden=options.agent is not None)
    base = choices.get("baseline")
    baseline = None if base is None else _baseline(base)
    file = None if base is None or isinstance(base, Results) else Path(base)
    env, cwd = os.environ, Path.cwd()
    guard = guard_for_run([suite], options.agent, env, cwd, [file])
    compared = await run_suites([suite], options, env=env, cwd=cwd, baseline=baseline, guard=guard)
    return compared.head


def run(suite: Suite | AnyPath, **choices: Unpack[RunChoices]) -> Results:
    """`run_async`, blocking. It also works where an event loop is running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_a_thread(suite, choices)
    return asyncio.run(run_async(suite, **choices))


def compare(base: Results | AnyPath, head: Results | AnyPath) -> Compared:
    """What changed from `base` to `head`: see its `verdict` and `changes`."""
    return compare_results(_baseline(base), _results(head), os.environ)


def render(
    subject: Results | Compared,
    format: Format = "markdown",
    *,
    verbose: bool = False,
    template: str | None = None,
) -> str:
    """A report of results or of a comparison. A comparison's Markdown is the PR comment."""
    options = RenderOptions(verbose=verbose, template=template)
    if isinstance(subject, Compared):
        return render_comparison(subject, format, options)
    return render_results(subject, format, options)


def _baseline(source: Results | AnyPath) -> Baseline:
    return without_excuses(as_baseline(_results(source)))


def _results(source: Results | AnyPath) -> Results:
    return source if isinstance(source, Results) else load_results(source)


def _options(choices: RunChoices) -> RunOptions:
    if unknown := choices.keys() - RunChoices.__optional_keys__:
        raise TypeError(f"run() got an unexpected keyword argument {min(unknown)!r}")
    output = choices.get("output")
    return RunOptions(
        output=None if output is None else Path(output),
        agent=choices.get("agent"),
        python=choices.get("python"),
        repeats=choices.get("repeats"),
        confirm=choices.get("confirm"),
        concurrency=choices.get("concurrency"),
        timeout=choices.get("timeout"),
        patterns=_several(choices.get("patterns", ())),
        tags=_several(choices.get("tags", ())),
        resume=choices.get("resume", False),
        commit=checked_out_commit(Path.cwd(), os.environ),
    )


def _several(value: str | Sequence[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _run_on_a_thread(suite: Suite | AnyPath, choices: RunChoices) -> Results:
    loop = asyncio.new_event_loop()
    task = loop.create_task(run_async(suite, **choices))
    try:
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                # An interrupt reaches this thread only, and the run must not go on spending.
                loop.call_soon_threadsafe(task.cancel)
    finally:
        loop.close()
