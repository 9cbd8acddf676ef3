"""Loads and runs the suites that the inputs name, here or as the base commit has them."""

import glob
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path

from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.inputs import DEFAULT_REPEATS
from turngate.action.requirements import activated, install_requirements
from turngate.agents.http.agent import HttpAgent
from turngate.baselines.base_commit import BaseCommit
from turngate.baselines.git import GitError
from turngate.baselines.lookup import LookupResult
from turngate.compare.comparison import ComparedRuns
from turngate.errors import UsageError
from turngate.run.environment import runtime_for
from turngate.run.options import RunOptions
from turngate.suite.models import Suite
from turngate.text import quote

# The command line's `load_suites` and `run_with_progress`.
LoadSuites = Callable[..., list[Suite]]
RunSuites = Callable[..., ComparedRuns]

# A committed baseline has no history behind it, so its one run must show what is flaky.
_COMMITTED_BASELINE_REPEATS = 3


@dataclass(frozen=True)
class SuiteRunner:
    step: StepContext
    load_suites: LoadSuites
    run_suites: RunSuites
    # Holds virtual environments and the base commit's files, until the step ends.
    scratch: Path
    # The interpreter that has `requirements`, by the folder and interpreter it was made from.
    _installed: dict[tuple[Path, str], Path] = field(default_factory=dict)

    def load(self, patterns: Sequence[str]) -> list[Suite]:
        """Loads the suites that files or globs name, from the current folder."""
        inputs = self.step.inputs
        paths = dict.fromkeys(path for pattern in patterns for path in _suite_paths(pattern))
        suites = self.load_suites(list(paths), agent_overridden=inputs.agent is not None)
        if inputs.name is None:
            return suites
        if len(suites) > 1:
            raise UsageError(f"input `name` is for one suite, but `suite` names {len(suites)}")
        return [suites[0].model_copy(update={"name": inputs.name})]

    def run(
        self, suite: Suite, commits: Commits, lookup: LookupResult, output: Path
    ) -> ComparedRuns:
        for_baseline = commits.stores_baseline and not self.step.inputs.filter
        options = self._options(suite, for_baseline=for_baseline)
        options = replace(options, output=output, commit=commits.tested)
        return self._run(suite, options, self.step.cwd, self.step.env, lookup)

    def run_base_commit(self, suite: Suite, base: BaseCommit) -> LookupResult:
        """Runs the base commit's own suite and agent, for want of a stored baseline."""
        step = self.step
        step.log.say(f"No baseline is stored, so the base commit {base.commit[:7]} is run.")
        # The interpreter is chosen here: the base commit's files hold no virtual environment.
        python = runtime_for(suite, self._options(suite), step.env, step.cwd).python
        try:
            cwd = base.root / step.path_from_root(".", "working-directory")
            if not (cwd / suite.path).exists():
                raise UsageError(f"it has no {suite.path}")
            with chdir(cwd):
                (base_suite,) = self.load([str(suite.path)])
                agent = base_suite.agent
                if isinstance(agent, HttpAgent) and not (agent.start or step.inputs.agent):
                    raise UsageError("its `http` agent has no `start`, so this PR's would answer")
                options = self._options(base_suite, for_baseline=True)
                options = replace(options, python=python, commit=base.commit)
                env = base.environment(step.env, step.root, cwd)
                results = self._run(base_suite, options, cwd, env, LookupResult()).head
        except GitError as error:
            return LookupResult(error=str(error))
        except UsageError as error:
            cause = quote(str(error).partition("\n")[0], 1_000)
            return LookupResult(notes=(f"The base commit could not be run: {cause}",))
        if results.partial:
            raise KeyboardInterrupt
        return base.as_baseline(results)

    def _options(self, suite: Suite, *, for_baseline: bool = False) -> RunOptions:
        inputs = self.step.inputs
        repeats: int | None = None
        if not for_baseline:
            # GitHub fills in the default, which must not undercut what the suite asks for.
            repeats = None if inputs.repeats == DEFAULT_REPEATS else inputs.repeats
        elif inputs.baseline_repeats != "auto":
            repeats = inputs.baseline_repeats
        elif inputs.baseline is not None:
            repeats = max(_COMMITTED_BASELINE_REPEATS, suite.execution.repeats)
        return RunOptions(
            agent=inputs.agent,
            python=inputs.python,
            repeats=repeats,
            builds_history=for_baseline and repeats is None,
            concurrency=inputs.concurrency,
            confirm=inputs.confirm,
            patterns=inputs.filter,
            shard=inputs.shard,
        )

    def _run(
        self,
        suite: Suite,
        options: RunOptions,
        cwd: Path,
        env: Mapping[str, str],
        lookup: LookupResult,
    ) -> ComparedRuns:
        if requirements := self.step.inputs.requirements:
            runtime = runtime_for(suite, options, env, cwd)
            key = (cwd, runtime.python)
            if key not in self._installed:
                self.step.log.say(f"Installing the agent's {', '.join(requirements)}")
                folder = Path(tempfile.mkdtemp(prefix="agent-", dir=self.scratch))
                self._installed[key] = install_requirements(requirements, folder, runtime)
            python = self._installed[key]
            options, env = replace(options, python=str(python)), activated(env, python)
        with self.step.log.commands_off():
            return self.run_suites(
                [suite], options, env=env, cwd=cwd, baseline=lookup.baseline, check=lookup.check
            )


def _suite_paths(pattern: str) -> list[Path]:
    exact = [pattern] if Path(pattern).exists() else []
    matches = exact or sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not matches:
        raise UsageError(
            f'input `suite`: "{pattern}" matches no file in the working directory; check the '
            "path, and that there is a checkout step before this one"
        )
    return [Path(os.path.relpath(match)) for match in matches]
