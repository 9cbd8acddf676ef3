"""The files that a suite reads: no output may replace them, and `--resume` notices an edit."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from turngate.errors import SuiteError
from turngate.processes.output import LOG_VARIABLE
from turngate.results.outputs import OutputGuard
from turngate.results.record import RunResult
from turngate.suite.agent_settings import AgentSettings, module_files
from turngate.suite.loader import load_suite
from turngate.suite.metrics import CodeMetric
from turngate.suite.models import Suite
from turngate.suite.simulator import SimulatorFunction
from turngate.suite.variables import expand_settings


def guard_for_run(
    suites: Sequence[Suite],
    agent: str | None,
    env: Mapping[str, str],
    cwd: Path,
    also_read: Iterable[Path | None] = (),
) -> OutputGuard:
    """Builds the output guard of a command that starts the user's code. `agent` is `--agent`."""
    files = [file for suite in suites for file in files_of(suite, agent, env, cwd)]
    guard = OutputGuard([*files, *also_read])
    if log := env.get(LOG_VARIABLE):
        guard.claim(cwd / log, "log")
    return guard


def files_behind(runs: Iterable[RunResult], env: Mapping[str, str], cwd: Path) -> Iterator[Path]:
    """Yields the files of the suites behind these results, where those are here and still load."""
    for name, agent in {(f, r.run.agent_override) for r in runs for f in r.run.suite_files}:
        if not (os.path.isfile(cwd / name) or os.path.isdir(cwd / name)):  # noqa: PTH112, PTH113
            continue
        yield cwd / name
        with suppress(SuiteError):
            suite = load_suite(cwd / name, agent_overridden=agent is not None)
            yield from files_of(suite, agent, env, cwd)


def files_of(suite: Suite, agent: str | None, env: Mapping[str, str], cwd: Path) -> Iterator[Path]:
    folders = (cwd / suite.folder, cwd)
    yield from suite.files
    if suite.agent is not None:
        yield from agent_files(expand_settings(suite.agent, env).settings, folders)
    graders = {
        metric.grader
        for case in suite.test_cases
        for metrics in (case.evaluations, case.always, *(turn.evaluations for turn in case.turns))
        for metric in metrics
        if isinstance(metric, CodeMetric)
    }
    hooks = suite.hooks.model_dump().values() if suite.hooks else ()
    simulator = suite.simulator.callable if isinstance(suite.simulator, SimulatorFunction) else None
    for reference in filter(None, (agent, simulator, *hooks, *graders)):
        for name in module_files(reference):
            yield from _find(name, folders)


def agent_files(settings: AgentSettings, folders: Sequence[Path]) -> Iterator[Path]:
    """Yields the files that an agent's settings name."""
    for name in settings.named_files():
        yield from _find(name, folders)


def _find(name: str, folders: Iterable[Path]) -> Iterator[Path]:
    """Yields the first such file in the folders. A trailing slash means a package's modules."""
    for folder in folders:
        path = folder / name
        try:
            if name.endswith("/") and name[:-1].isidentifier() and path.is_dir():
                yield from sorted(file for file in path.rglob("*.py") if file.is_file())
                return
            if path.is_file():
                yield path
                return
        except OSError:
            return  # A word of a command line need not be a possible path.
