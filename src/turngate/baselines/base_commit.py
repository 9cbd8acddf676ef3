"""The base commit's own files, to run its agent now when no baseline is stored."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from turngate.baselines.lookup import LookupResult
from turngate.baselines.repository import Repository
from turngate.compare.comparison import Baseline, BaselineInfo
from turngate.results.record import RunResult


@dataclass(frozen=True)
class BaseCommit:
    repository: Repository
    commit: str
    branch: str | None
    # Where its files are written, on first use.
    _folder: Path

    @cached_property
    def root(self) -> Path:
        """The folder with the commit's files. Raises `GitError`."""
        self._folder.mkdir(exist_ok=True)
        self.repository.export(self.commit, self._folder)
        return self._folder.resolve()

    def environment(self, env: Mapping[str, str], head_root: Path, cwd: Path) -> dict[str, str]:
        """The variables under which an agent in `cwd` imports this commit's code.

        If the PR's code answered for the base too, its breaks would look like old ones.
        """
        given = [Path(entry) for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        paths = [
            self.root / path.relative_to(head_root) if path.is_relative_to(head_root) else path
            for path in given
        ]
        paths += [folder / "src" for folder in (cwd, self.root) if (folder / "src").is_dir()]
        python_path = os.pathsep.join(map(str, dict.fromkeys(paths)))
        return {**env, "GITHUB_WORKSPACE": str(self.root), "PYTHONPATH": python_path}

    def as_baseline(self, results: RunResult) -> LookupResult:
        """This commit's results as the baseline, unless its agent plainly could not work here."""
        if not any(turn.passed for result in results.trials for turn in result.turns):
            note = (
                "No turn passed when the base commit was run, so that run is no baseline. It has "
                "only the files that git tracks; does the agent need others?"
            )
            return LookupResult(notes=(note,))
        info = BaselineInfo(
            branch=self.branch, commit=self.commit, created_at=results.created_at, source="rerun"
        )
        return LookupResult(Baseline.of(results, info))
