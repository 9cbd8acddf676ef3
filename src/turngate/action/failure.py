"""Tells of a step that could not run: on the suite's lines, in the summary and on the PR."""

import hashlib
import json
from collections.abc import Collection, Mapping

from turngate.action.github.api import GitHub
from turngate.action.github.client import GitHubError
from turngate.action.github.comment import Withdrawal, withdraw_comments
from turngate.action.github.event import Event
from turngate.action.github.log import Log
from turngate.action.inputs import Inputs
from turngate.action.workspace import Workspace
from turngate.errors import SuiteError, TurngateError
from turngate.report.escaping import plain_line
from turngate.report.markdown_text import fence

# Fits a comment even as characters of four bytes, or as backticks inside two longer fences.
_ERROR_CHARACTERS = 12_000


def job_id(inputs: Inputs, env: Mapping[str, str]) -> str:
    """As `step_id`, but it stays when the step's `suite` is edited."""
    return _digest([env.get("GITHUB_WORKFLOW"), env.get("GITHUB_JOB"), inputs.working_directory])


def step_id(inputs: Inputs, env: Mapping[str, str]) -> str:
    """The same on each run of one step, and known before any file is read."""
    job = [env.get("GITHUB_WORKFLOW"), env.get("GITHUB_JOB")]
    subject = [inputs.working_directory, inputs.suite, inputs.name, inputs.results]
    return _digest([job, subject])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


def annotate_error(error: TurngateError, workspace: Workspace, log: Log) -> None:
    if not isinstance(error, SuiteError):
        log.error(str(error))
        return
    for problem in error.problems[: log.room("error")]:
        path = (workspace.cwd / problem.file).resolve()
        inside = path.is_relative_to(workspace.root)
        file = path.relative_to(workspace.root).as_posix() if inside else None
        log.annotate("error", str(problem), file=file, line=problem.line)


def error_markdown(message: str, run_url: str | None) -> str:
    lines = message[:_ERROR_CHARACTERS].split("\n")
    text = "\n".join(map(plain_line, lines))[:_ERROR_CHARACTERS]
    link = f"\n\n<sub>[The run's log]({run_url})</sub>" if run_url else ""
    return f"### ⚠️ Turngate could not run\n\n{fence(text)}{link}"


def withdraw_verdicts(
    markdown: str,
    *,
    spared: Collection[str],
    github: GitHub,
    event: Event,
    inputs: Inputs,
    env: Mapping[str, str],
    log: Log,
) -> None:
    """An earlier commit's green comment must not stand above a red check."""
    pull = event.payload.pull_request
    if pull is None or inputs.comment == "false" or inputs.shard is not None:
        return
    withdrawal = Withdrawal(
        text=markdown,
        step_id=step_id(inputs, env),
        pull_number=pull.number,
        head=pull.head.sha,
        spared=spared,
        author=inputs.comment_author,
    )
    try:
        withdraw_comments(github, withdrawal)
    except GitHubError as error:
        log.say(f"Any earlier comment stays as it was: {error}")
