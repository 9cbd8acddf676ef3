"""What `turngate run` does: it loads suites, finds the baseline, runs, and prints."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from turngate.baselines.files import baseline_files, read_baseline
from turngate.baselines.git import checked_out_commit
from turngate.cli import arguments
from turngate.cli.arguments import BESIDE_DEFAULT, DEFAULT_RESULTS
from turngate.cli.console import emit, render_options, tell
from turngate.cli.progress import run_with_progress
from turngate.compare.comparison import Baseline, ComparedRuns
from turngate.errors import UsageError
from turngate.report.formats import render_comparison, render_results
from turngate.report.options import RenderOptions
from turngate.results.file import write_results
from turngate.run.budget import Budget
from turngate.run.plan import run_name
from turngate.run.selection import parse_shard
from turngate.settings.files import guard_for_run
from turngate.settings.options import RunOptions
from turngate.suite.models import Suite
from turngate.values import replace
from turngate.verdict.outcome import FailOn, exit_code

_A_DAY = 86_400


def run_command(
    *,
    suites: tuple[Path, ...],
    output: Path | None,
    baseline: Path | None,
    base: str | None,
    baseline_branch: str,
    no_control: bool,
    fail_on: FailOn,
    diff_output: Path | None,
    shard: str | None,
    verbose: bool,
    **choices: Any,
) -> int:
    if baseline is not None and base is not None:
        raise UsageError("--baseline and --base each name a baseline; give one of them")
    if "-" in (str(output), str(diff_output)):
        raise UsageError("`run` prints its report, so results need a file; `turngate diff` prints")
    options = RunOptions(
        shard=None if shard is None else parse_shard(shard),
        commit=checked_out_commit(Path.cwd(), os.environ),
        **choices,
    )
    if options.show_output:
        # A person may be at a breakpoint, and would not want to stop there twenty times more.
        timeout, confirm = options.timeout or _A_DAY, options.confirm or 0
        options = replace(options, concurrency=1, timeout=timeout, confirm=confirm)
    loaded = arguments.load_suites(suites, agent_overridden=options.agent is not None)
    guard = guard_for_run(
        loaded, options.agent, os.environ, Path.cwd(), baseline_files(baseline) if baseline else []
    )
    if output is None:
        # Overwriting a baseline or a recording with a broken run would make the next look fine.
        output = BESIDE_DEFAULT if guard.objection(DEFAULT_RESULTS, "results") else DEFAULT_RESULTS
    guard.claim_results(output)
    guard.claim(diff_output, "comparison")

    found = _find_baseline(loaded, baseline, base, baseline_branch)
    env, cwd, budget = os.environ, Path.cwd(), Budget.of(loaded, options)
    flags = _baseline_flags(baseline, base, baseline_branch)
    shown = render_options(verbose=verbose, brief=not verbose)
    with ExitStack() as opened:
        base_agent = None
        # A control would run the turns that --from-turn saves, and stop at the base's breakpoints.
        if base is not None and not (no_control or options.from_turn or options.show_output):
            from turngate.control.agent import LocalBase, with_agent_of
            from turngate.control.bisect.setting import SearchSetting, wants_a_search
            from turngate.control.setup import HeadSetup

            heads = [HeadSetup(suite, with_agent_of(found, options), env, cwd) for suite in loaded]
            base_agent = LocalBase(heads, base, opened)
        compared = run_with_progress(
            loaded,
            replace(options, output=output),
            env=env,
            cwd=cwd,
            baseline=found,
            base_agent=base_agent,
            guard=guard,
            budget=budget,
        )
        _show(compared, output, diff_output, replace(shown, baseline_flags=flags, fail_on=fail_on))
        if base_agent is not None and wants_a_search(compared, loaded):
            # The search needs numpy, which is slow to import.
            from turngate.control.bisect.bisector import Bisector

            outputs = [path.resolve() for path in (output, diff_output) if path]
            setting = SearchSetting(base_agent.base, heads, found, budget, outputs)
            _show_searches(Bisector(setting, compared).run(tell), output, diff_output)
    return exit_code(compared, fail_on)


def _find_baseline(
    suites: list[Suite], file: Path | None, base: str | None, branch: str
) -> Baseline | None:

    if base is None:
        return None if file is None else read_baseline(file)
    from turngate.baselines.lookup import find_local_baseline

    name = run_name(suites)
    only = suites[0] if len(suites) == 1 else None
    found = find_local_baseline(name, base, Path.cwd(), os.environ, branch, suite=only)
    if found is None:
        tell(
            f'note: no baseline of "{name}" is stored for {base}; the action stores one on a push.'
        )
    return found


def _baseline_flags(file: Path | None, base: str | None, branch: str) -> tuple[str, ...]:
    """Returns the flags that named the baseline, for the command that reproduces a break."""
    if base is None:
        return () if file is None else ("--baseline", str(file))
    return (
        "--base",
        base,
        *(() if branch == arguments.BASELINE_BRANCH else ("--baseline-branch", branch)),
    )


def _show(
    compared: ComparedRuns, output: Path, diff_output: Path | None, options: RenderOptions
) -> None:

    if diff_output is not None:
        emit(render_comparison(compared, "json"), diff_output)
    if compared.base is None:
        emit(render_results(compared.head, "terminal", options))
    else:
        emit(render_comparison(compared, "terminal", options))
    if compared.head.partial and not compared.head.run.stopped_by:
        tell(f"Interrupted. Partial results are in {output}; add --resume to go on from here.")
    else:
        tell(f"Results are in {output}.")
        is_default = output in (DEFAULT_RESULTS, BESIDE_DEFAULT)
        # A comparison has said so already, but not with the name of this file.
        is_news = compared.base is None or (compared.verdict == "regressed" and not is_default)
        if is_news and _can_accept(compared):
            command = "turngate accept" + ("" if is_default else f" {shlex.quote(str(output))}")
            tell(f"If the agent is right, `{command}` shows how to update the suite.")


def _can_accept(compared: ComparedRuns) -> bool:
    if not compared.head.problems:
        return False
    from turngate.suggest.proposals import can_accept

    return can_accept(compared.head)


def _show_searches(compared: ComparedRuns, output: Path, diff_output: Path | None) -> None:
    from turngate.report.guilty_edits import searches_text

    if compared.head.run.searches:
        emit(searches_text(compared.head), None)
        try:
            write_results(compared.head, output)
            if diff_output is not None:
                emit(render_comparison(compared, "json"), diff_output)
        except UsageError as error:
            tell(f"note: what the search found was not saved: {error}")
