"""Lets Python code load, run, compare and render suites. docs/cli.md has examples."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from msgspec import Struct

from turngate.baselines.files import baseline_files, read_baseline
from turngate.baselines.git import checked_out_commit
from turngate.compare.comparison import Baseline, Change, ComparedRuns, Comparison, Verdict
from turngate.compare.coverage import Coverage, coverage_of
from turngate.errors import SuiteError, TurngateError, UsageError
from turngate.grading.baseline_reading import with_baseline_read
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions
from turngate.results.file import read_results, write_results
from turngate.results.format import CaseResult, Results, TurnResult, recorded, stored
from turngate.results.outputs import OutputGuard
from turngate.results.record import RunResult
from turngate.run.suites import run_suites
from turngate.settings.files import guard_for_run
from turngate.settings.options import RunOptions
from turngate.suite.loader import load_suite
from turngate.suite.models import Suite
from turngate.verdict.comparer import compare_runs

__all__ = [
    "CaseResult",
    "Change",
    "Compared",
    "Coverage",
    "Format",
    "Results",
    "RunChoices",
    "Suite",
    "SuiteError",
    "TurnResult",
    "TurngateError",
    "UsageError",
    "compare",
    "coverage",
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
    cases: str | Sequence[str]
    tags: str | Sequence[str]
    resume: bool
    live: bool
    max_tokens: int | None
    max_cost: float | None


class Compared(Struct, frozen=True):
    """A comparison, with the two runs behind it."""

    comparison: Comparison
    head: Results
    base: Results | None = None

    @property
    def verdict(self) -> Verdict:
        return self.comparison.verdict

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.comparison.changes


def load(path: AnyPath) -> Suite:
    """Reads a suite. A `SuiteError` lists everything that is wrong with it, in `problems`."""
    return load_suite(Path(path))


def load_results(path: AnyPath) -> Results:
    """Reads a results file."""
    return stored(read_results(Path(path)))


def save_results(results: Results, path: AnyPath) -> None:
    """Writes a results file."""
    OutputGuard().claim(Path(path), "results")
    write_results(recorded(results), Path(path))


async def run_async(suite: Suite | AnyPath, **choices: Unpack[RunChoices]) -> Results:
    """Runs and grades the conversations. With a `baseline`, what looks broken is confirmed."""
    options = _options(choices)
    if not isinstance(suite, Suite):
        suite = load_suite(Path(suite), agent_overridden=options.agent is not None)
    base = choices.get("baseline")
    baseline = None if base is None else _baseline(base)
    files = [] if base is None or isinstance(base, Results) else baseline_files(Path(base))
    env, cwd = os.environ, Path.cwd()
    guard = guard_for_run([suite], options.agent, env, cwd, files)
    compared = await run_suites([suite], options, env=env, cwd=cwd, baseline=baseline, guard=guard)
    return stored(compared.head)


def run(suite: Suite | AnyPath, **choices: Unpack[RunChoices]) -> Results:
    """Runs `run_async` to its end, and returns the `Results`. It also works in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_on_a_thread(suite, choices)
    return asyncio.run(run_async(suite, **choices))


def compare(base: Results | AnyPath, head: Results | AnyPath) -> Compared:
    """Finds what changed. The result has a `verdict`, `changes` and the whole `comparison`."""
    baseline, after = _baseline(base, head), _results(head)
    after = with_baseline_read(baseline, after, os.environ)
    comparison = compare_runs(baseline, after, os.environ).comparison
    return Compared(comparison, stored(after), stored(baseline.results))


def coverage(results: Results | AnyPath) -> Coverage:
    """Finds which of the agent's tools the run called and checked. Mind its `tools_known`."""
    return coverage_of(_results(results))


def render(
    subject: Results | Compared | Coverage,
    format: Format = "markdown",
    *,
    verbose: bool = False,
    template: str | None = None,
) -> str:
    """Writes a report of results, a comparison or coverage.

    A comparison's Markdown is the PR comment.
    """
    options = RenderOptions(verbose=verbose, template=template)
    if isinstance(subject, Coverage):
        from turngate.report.coverage import render_coverage

        return render_coverage(subject, format, options)
    if isinstance(subject, Compared):
        base = recorded(subject.base) if subject.base else None
        runs = ComparedRuns(subject.comparison, recorded(subject.head), base)
        return render_comparison(runs, format, options)
    return render_results(recorded(subject), format, options)


def _results(source: Results | AnyPath) -> RunResult:
    return recorded(source) if isinstance(source, Results) else read_results(Path(source))


def _baseline(source: Results | AnyPath, head: Results | AnyPath | None = None) -> Baseline:
    if isinstance(source, Results):
        return Baseline.of(recorded(source))
    return read_baseline(Path(source), None if isinstance(head, Results | None) else Path(head))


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
        cases=_several(choices.get("cases", ())),
        tags=_several(choices.get("tags", ())),
        resume=choices.get("resume", False),
        live=choices.get("live", False),
        max_tokens=choices.get("max_tokens"),
        max_cost=choices.get("max_cost"),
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
