"""Runs the suites that the inputs name, here or as the base commit has them."""

import glob
import os
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path

from turngate.action.baseline_lookup import Lookup
from turngate.action.github.log import Log
from turngate.action.inputs import DEFAULT_BASELINE_REPEATS, DEFAULT_REPEATS, Inputs
from turngate.action.requirements import AgentEnvironment, build_environment
from turngate.action.target import Target
from turngate.action.workspace import Workspace
from turngate.baselines.git import GitError
from turngate.baselines.history import History
from turngate.cli.arguments import load_suites
from turngate.cli.running import run_with_progress
from turngate.compare.comparison import Baseline, BaselineInfo, Compared
from turngate.compare.crashes import without_excuses
from turngate.errors import UsageError
from turngate.run.options import RunOptions
from turngate.run.setting import runtime_for
from turngate.suite.agent_settings import HttpAgent
from turngate.suite.models import Suite


def load_named_suites(inputs: Inputs) -> list[Suite]:
    """From the current folder."""
    paths = dict.fromkeys(path for pattern in inputs.suite for path in _suite_paths(pattern))
    suites = load_suites(list(paths), agent_overridden=inputs.agent is not None)
    if inputs.name is None:
        return suites
    if len(suites) > 1:
        raise UsageError(f"input `name` is for one suite, but `suite` names {len(suites)}")
    return [suites[0].model_copy(update={"name": inputs.name})]


def _suite_paths(pattern: str) -> list[Path]:
    exact = [pattern] if Path(pattern).exists() else []
    matches = exact or sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not matches:
        raise UsageError(
            f'input `suite`: "{pattern}" matches no file in the working directory; check the '
            "path, and that there is a checkout step before this one"
        )
    return [Path(os.path.relpath(match)) for match in matches]


@dataclass
class SuiteRunner:
    inputs: Inputs
    env: Mapping[str, str]
    workspace: Workspace
    log: Log
    # Holds environments and the base commit's files, until the step ends.
    scratch: Path
    _environments: dict[tuple[Path, str], AgentEnvironment] = field(default_factory=dict)
    _base_tree: Path | None = None

    def run(
        self, suite: Suite, target: Target, baseline: Baseline | None, output: Path, *, deep: bool
    ) -> Compared:
        """`deep`: with the trials of a baseline."""
        options = replace(self._options(suite, deep=deep), output=output, commit=target.commit)
        return self._run(suite, options, self.workspace.cwd, self.env, baseline)

    def run_base(self, suite: Suite, target: Target, history: History) -> Lookup:
        """The base commit's own suite and agent, run now for want of a stored baseline."""
        assert target.base_commit is not None
        self.log.say(f"No baseline is stored, so the base commit {target.base_commit[:7]} is run.")
        # The interpreter is chosen here: the base commit's files hold no virtual environment.
        python = runtime_for(suite, self._options(suite), self.env, self.workspace.cwd).python
        try:
            tree = self._export(history, target.base_commit)
            cwd = tree / self.workspace.in_repository(".", "working-directory")
            if not (cwd / suite.path).exists():
                raise UsageError(f"it has no {suite.path}")
            with chdir(cwd):
                (base,) = load_named_suites(replace(self.inputs, suite=(str(suite.path),)))
                if isinstance(base.agent, HttpAgent) and not (
                    base.agent.start or self.inputs.agent
                ):
                    raise UsageError("its `http` agent has no `start`, so this PR's would answer")
                options = self._options(base, deep=True)
                options = replace(options, python=python, commit=target.base_commit)
                results = self._run(base, options, cwd, self._importing_from(tree, cwd), None).head
        except GitError as error:
            return Lookup(problem=str(error))
        except UsageError as error:
            cause = str(error).partition("\n")[0].replace("`", "'")
            return Lookup(notes=(f"The base commit could not be run: `{cause}`",))
        if results.partial:
            raise KeyboardInterrupt
        if not any(turn.passed for result in results.results for turn in result.turns):
            note = (
                "No turn passed when the base commit was run, so that run is no baseline. It has "
                "only the files that git tracks; does the agent need others?"
            )
            return Lookup(notes=(note,))
        info = BaselineInfo(
            branch=target.base_branch,
            commit=target.base_commit,
            created_at=results.created_at,
            source="rerun",
        )
        return Lookup(without_excuses(Baseline(results, info)))

    def _options(self, suite: Suite, *, deep: bool = False) -> RunOptions:
        inputs = self.inputs
        repeats = inputs.baseline_repeats if deep else inputs.repeats
        if repeats == (DEFAULT_BASELINE_REPEATS if deep else DEFAULT_REPEATS):
            # The runner fills in defaults, which must not undercut what the suite asks for.
            repeats = max(repeats, suite.execution.repeats)
        return RunOptions(
            agent=inputs.agent,
            python=inputs.python,
            repeats=repeats,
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
        baseline: Baseline | None,
    ) -> Compared:
        if self.inputs.requirements:
            environment = self._environment(suite, options, cwd, env)
            options = replace(options, python=environment.python)
            env = {**env, **environment.activated(env.get("PATH", os.defpath))}
        with self.log.commands_off():
            return run_with_progress([suite], options, env=env, cwd=cwd, baseline=baseline)

    def _environment(
        self, suite: Suite, options: RunOptions, cwd: Path, env: Mapping[str, str]
    ) -> AgentEnvironment:
        runtime = runtime_for(suite, options, env, cwd)
        key = (cwd, runtime.python)
        if key not in self._environments:
            self.log.say(f"Installing the agent's {', '.join(self.inputs.requirements)}")
            folder = Path(tempfile.mkdtemp(prefix="agent-", dir=self.scratch))
            self._environments[key] = build_environment(self.inputs.requirements, folder, runtime)
        return self._environments[key]

    def _export(self, history: History, commit: str) -> Path:
        if self._base_tree is None:
            tree = Path(tempfile.mkdtemp(prefix="base-", dir=self.scratch)).resolve()
            history.export(commit, tree)
            self._base_tree = tree
        return self._base_tree

    def _importing_from(self, tree: Path, cwd: Path) -> dict[str, str]:
        """If the PR's code answered for the base too, its breaks would look like old ones."""
        root = self.workspace.root
        given = [Path(entry) for entry in self.env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        paths = [tree / p.relative_to(root) if p.is_relative_to(root) else p for p in given]
        paths += [folder / "src" for folder in (cwd, tree) if (folder / "src").is_dir()]
        return {
            **self.env,
            "GITHUB_WORKSPACE": str(tree),
            "PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys(paths))),
        }
