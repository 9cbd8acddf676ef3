"""Loads and runs the suites that the inputs name, here or as the base commit has them."""

import asyncio
import glob
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field

from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.inputs import DEFAULT_REPEATS
from turngate.action.requirements import install_requirements
from turngate.baselines.git import GitError
from turngate.baselines.lookup import LookupResult
from turngate.baselines.repository import Repository
from turngate.compare.comparison import Baseline, BaselineInfo, ComparedRuns
from turngate.control.agent import SuiteOnBase, with_agent_of
from turngate.control.bisect.setting import SearchSetting
from turngate.control.commit import BaseCommit
from turngate.control.mocks import MockSafety
from turngate.control.packages import activated
from turngate.control.setup import Env, HeadSetup, set_up_base
from turngate.control.workspace import Workspace
from turngate.errors import UsageError
from turngate.results.record import RunResult
from turngate.run.budget import Budget
from turngate.run.control import NoControl
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Suite
from turngate.values import replace
from turngate.verdict.comparer import compare_runs

# The command line's `load_suites` and `run_with_progress`.
LoadSuites = Callable[..., list[Suite]]
RunSuites = Callable[..., ComparedRuns]

# A committed baseline has no history behind it, so its one run must show what is flaky.
_COMMITTED_BASELINE_REPEATS = 3


class SuiteRunner(Struct, frozen=True):
    step: StepContext
    repository: Repository
    load_suites: LoadSuites
    run_suites: RunSuites
    # Holds virtual environments and the base commit's files, until the step ends.
    scratch: Path
    # The interpreter that has `requirements`, by the folder and interpreter it was made from.
    _installed: dict[tuple[Path, str, tuple[bytes, ...]], Path] = field(default_factory=dict)
    # By suite file, what a search for the guilty edit takes over from the suite's last run.
    search_settings: dict[Path, SearchSetting] = field(default_factory=dict)
    _bases: dict[str, BaseCommit] = field(default_factory=dict)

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
        self,
        suite: Suite,
        commits: Commits,
        lookup: LookupResult,
        output: Path,
        *,
        wants_control: bool,
    ) -> ComparedRuns:
        step = self.step
        for_baseline = commits.stores_baseline and not step.inputs.filter
        options = self._options(suite, for_baseline=for_baseline)
        # Someone who starts a run by hand wants to hear from the model.
        is_dispatched = step.event.name in ("workflow_dispatch", "repository_dispatch", "schedule")
        live = step.inputs.live or commits.stores_baseline or is_dispatched
        options = replace(options, output=output, commit=commits.tested, live=live)
        base_agent, budget = None, Budget.of([suite], options)
        if wants_control and (base := self._control_commit(commits, lookup)):
            head = self._head(suite, with_agent_of(lookup.baseline, options), lookup)
            base_agent = SuiteOnBase(base, head, asyncio.Lock())
            if not commits.stores_baseline:
                shown = None if commits.head == commits.tested else commits.head
                setting = SearchSetting(base, [head], lookup.baseline, budget, shown_commit=shown)
                self.search_settings[suite.path] = setting
        options, env = self._install(suite, options, step.env, step.cwd)
        with step.log.commands_off():
            return self.run_suites(
                [suite],
                options,
                env=env,
                cwd=step.cwd,
                baseline=lookup.baseline,
                check=lookup.check,
                base_agent=base_agent,
                budget=budget,
            )

    def run_with_base_commit(
        self, suite: Suite, commits: Commits, lookup: LookupResult, output: Path
    ) -> tuple[LookupResult, ComparedRuns | None]:
        """Makes a baseline by running the base commit, for want of a stored one.

        Also gives the comparison with it, unless failures here have yet to be confirmed.
        """
        base = None if commits.stores_baseline else self._base_commit(commits.base, commits)
        if base is None:
            return lookup, None
        # This change runs first. Otherwise a cache that the base filled could hide its break.
        first = self.run(suite, commits, lookup, output, wants_control=False)
        if first.head.partial:
            return lookup, first
        lookup = self._run_base_commit(suite, base, commits)
        if lookup.baseline is not None and not all(trial.passed for trial in first.head.trials):
            return lookup, None
        return lookup, compare_runs(lookup.baseline, first.head, self.step.env, lookup.check)

    def _run_base_commit(self, suite: Suite, base: BaseCommit, commits: Commits) -> LookupResult:
        self.step.log.say(f"No baseline is stored, so the base commit {base.commit[:7]} is run.")
        try:
            head = self._head(suite, self._options(suite, for_baseline=True), LookupResult())
            setup = asyncio.run(set_up_base(base, head, alone=True))
            if mocking := [case for case in suite.test_cases if case.uses_mocks]:
                safety = MockSafety(base.checkout(setup.env), base.commit, setup.suite, setup.agent)
                for case in mocking:
                    safety.require(case)
            with self.step.log.commands_off():
                ran = self.run_suites([setup.suite], setup.options, env=setup.env, cwd=setup.cwd)
            if ran.head.partial and ran.head.run.stopped_by is None:
                raise KeyboardInterrupt
            _require_usable_baseline(ran.head)
        except GitError as error:
            return LookupResult(error=str(error))
        except (NoControl, UsageError, OSError) as error:
            settings = RunSettings([suite], RunOptions(), self.step.env, self.step.cwd)
            cause = base.explain(error, settings.redactor)
            return LookupResult(notes=(f"The base commit gave no baseline: {cause}.",))
        made = ran.head.created_at
        info = BaselineInfo(
            branch=commits.base_branch, commit=base.commit, created_at=made, source="rerun"
        )
        return LookupResult(Baseline.of(ran.head, info))

    def _control_commit(self, commits: Commits, lookup: LookupResult) -> BaseCommit | None:
        if not commits.stores_baseline or self.step.inputs.baseline is not None:
            # A note or an error explains the missing baseline, and a control would not help.
            is_explained = lookup.baseline is None and (lookup.notes or lookup.error)
            return None if is_explained else self._base_commit(commits.base, commits)
        # The control is the last baseline's commit, since a later one may be broken unnoticed.
        return self._base_commit(lookup.baseline.info.commit, commits) if lookup.baseline else None

    def _base_commit(self, commit: str | None, commits: Commits) -> BaseCommit | None:
        checkout = self.repository.checkout
        if commit is None or commit == commits.tested or checkout is None:
            return None
        if commit not in self._bases:
            workspace = Workspace.of(checkout, self.step.env)
            self._bases[commit] = BaseCommit(self.repository, workspace, commit, self.scratch)
        return self._bases[commit]

    def _head(self, suite: Suite, options: RunOptions, lookup: LookupResult) -> HeadSetup:
        step = self.step
        install = self._install if step.inputs.requirements else None
        former_file = lookup.entry.suite_file if lookup.entry else None
        return HeadSetup(suite, options, step.env, step.cwd, install, former_file)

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

    def _install(
        self, suite: Suite, options: RunOptions, env: Env, cwd: Path
    ) -> tuple[RunOptions, Env]:
        """Installs `requirements` as the checkout around `cwd` has them, once for all suites."""
        step = self.step
        if not step.inputs.requirements:
            return options, env
        runtime = RunSettings([suite], options, env, cwd).runtime(suite)
        # An absolute path into the workspace would make the base install this change's file.
        requirements = [
            os.path.relpath(entry, step.cwd) if Path(entry).is_relative_to(step.root) else entry
            for entry in step.inputs.requirements
        ]
        # The search for a guilty edit changes these files in the base's checkout.
        files = (cwd / entry for entry in requirements if os.path.isfile(cwd / entry))  # noqa: PTH113
        key = (cwd, runtime.python, tuple(file.read_bytes() for file in files))
        if key not in self._installed:
            whose = "agent" if cwd == step.cwd else "base commit"
            step.log.say(f"Installing the {whose}'s {', '.join(requirements)}")
            folder = Path(tempfile.mkdtemp(prefix="agent-", dir=self.scratch))
            self._installed[key] = install_requirements(requirements, folder, runtime)
        python = self._installed[key]
        return replace(options, python=str(python)), activated(env, python)


def _require_usable_baseline(results: RunResult) -> None:
    """Raises `NoControl` if the base's run cannot serve as a baseline."""
    if results.partial:
        raise NoControl("its run spent the whole budget")
    if not any(turn.passed for trial in results.trials for turn in trial.turns):
        raise NoControl("no turn passed there; if it must be built first, set `control.setup`")


def _suite_paths(pattern: str) -> list[Path]:
    exact = [pattern] if Path(pattern).exists() else []
    matches = exact or sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not matches:
        raise UsageError(
            f'input `suite`: "{pattern}" matches no file in the working directory; check the '
            "path, and that there is a checkout step before this one"
        )
    return [Path(os.path.relpath(match)) for match in matches]
