"""Holds what every part of a step needs: its event, inputs and folders, the log and GitHub."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from turngate.action.event import WorkflowEvent
from turngate.action.github import GitHub
from turngate.action.inputs import Inputs, read_inputs
from turngate.action.log import StepLog
from turngate.baselines.git import Checkout
from turngate.errors import UsageError


class StepContext(Struct, frozen=True):
    env: Mapping[str, str]
    event: WorkflowEvent
    inputs: Inputs
    log: StepLog
    github: GitHub
    # The working directory, and the checkout that it lies in.
    cwd: Path
    checkout: Checkout | None

    @classmethod
    def read(cls, env: Mapping[str, str], event: WorkflowEvent, log: StepLog) -> "StepContext":
        inputs = read_inputs(env)
        cwd = (event.workspace / inputs.working_directory).resolve()
        if not cwd.is_dir():
            raise UsageError(
                f'input `working-directory`: there is no folder "{inputs.working_directory}"; '
                "is there a checkout step before this one?"
            )
        github = GitHub(event.api_url, event.repository, inputs.github_token, env)
        return cls(env, event, inputs, log, github, cwd, Checkout.find(cwd, env))

    @property
    def root(self) -> Path:
        """The repository's root, which a checkout with `path:` puts below the workspace."""
        return self.checkout.root if self.checkout else self.event.workspace

    def path_from_root(self, path: str, input_name: str) -> str:
        """Turns a path from the working directory into one from the repository's root."""
        absolute = Path(os.path.normpath(self.cwd / path))
        if not absolute.is_relative_to(self.root):
            raise UsageError(f'input `{input_name}`: "{path}" lies outside the repository')
        return absolute.relative_to(self.root).as_posix()

    @property
    def step_id(self) -> str:
        """An id that is the same on each run of this step, and known before any file is read."""
        inputs = self.inputs
        subject = [inputs.working_directory, inputs.suite, inputs.name, inputs.results]
        return _digest([self._workflow_and_job, subject])

    @property
    def job_id(self) -> str:
        """An id like `step_id`, which stays the same when the step's `suite` input is edited."""
        return _digest([*self._workflow_and_job, self.inputs.working_directory])

    @property
    def _workflow_and_job(self) -> list[str | None]:
        return [self.env.get("GITHUB_WORKFLOW"), self.env.get("GITHUB_JOB")]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
