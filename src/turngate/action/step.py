"""Runs the action as a workflow's step. It reports any error, and always sets the outputs."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from turngate.action.comments import QUEUE_REJECTION, PullRequestComments
from turngate.action.context import StepContext
from turngate.action.event import read_event
from turngate.action.github import GitHubError
from turngate.action.job import Job, SuiteOutcome
from turngate.action.log import StepLog
from turngate.action.publish import OUTPUT_FILES
from turngate.action.suites import LoadSuites, RunSuites, SuiteRunner
from turngate.action.supplied_results import read_supplied_results, results_files
from turngate.baselines.index import SuiteKey
from turngate.baselines.repository import open_repository
from turngate.compare.comparison import ChangeKind
from turngate.errors import SuiteError, TurngateError, UsageError
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK
from turngate.report.escaping import plain_line
from turngate.report.markdown_text import fence
from turngate.verdict.outcome import WORST_FIRST

# This many fit in a comment even if each takes four bytes, or all are backticks that need fences.
_ERROR_CHARACTERS = 12_000
_COUNTED_KINDS: dict[str, ChangeKind] = {
    "newly-failing": "newly_failing",
    "fixed": "fixed",
    "fails-on-base": "fails_on_base",
    "known-failures": "known_failure",
}


def run_step(env: Mapping[str, str], load_suites: LoadSuites, run_suites: RunSuites) -> int:
    """Runs the action, and returns its exit code. Suites are loaded and run as by the command."""
    event, log = read_event(env), StepLog(env)
    outcomes: list[SuiteOutcome] = []
    verdict, step = "inconclusive", None
    try:
        with _restoring_ownership(event.workspace):
            step = StepContext.read(env, event, log)
            with chdir(step.cwd):
                # They are added one at a time, so that a later suite's error keeps earlier ones.
                for outcome in _run_job(step, load_suites, run_suites):
                    outcomes.append(outcome)
        verdicts = [each.comparison.verdict for each in outcomes if each.comparison]
        verdict = min(verdicts, key=WORST_FIRST.index) if verdicts else "skipped"
        codes = [] if step.inputs.fail_on == "never" else [each.exit_code for each in outcomes]
        return next((code for code in (BLOCKED, COULD_NOT_TELL) if code in codes), OK)
    except TurngateError as error:
        message = log.redactor.text(str(error))
        markdown = _error_markdown(message, event.run_url)
        log.add_summary(markdown)
        if step is not None and isinstance(error, SuiteError):
            _annotate_suite_error(error, step)
        else:
            log.error(message)
        if step is not None:
            _replace_earlier_verdicts(markdown, outcomes, step)
        raise (UsageError if isinstance(error, UsageError) else TurngateError)(message) from None
    finally:
        _set_outputs(verdict, outcomes, event.workspace, log)


def _run_job(
    step: StepContext, load_suites: LoadSuites, run_suites: RunSuites
) -> Iterator[SuiteOutcome]:
    inputs, event = step.inputs, step.event
    if event.is_privileged and not inputs.results:
        raise UsageError(
            f"Turngate does not run a suite under `{event.name}`: a PR's agent and suite "
            "would run with this repository's secrets. Run it on `pull_request`, and to "
            "comment on forks, publish its `results` from a `workflow_run` workflow"
        )
    with open_repository(
        # A privileged job's checkout is not the PR's, and an artifact may have altered it.
        None if event.is_privileged else step.checkout,
        step.env,
        server_url=event.server_url,
        name=event.repository,
        token=inputs.github_token,
    ) as repository:
        if inputs.results:
            files = results_files(inputs.results, event.workspace)
            supplied, skipped = read_supplied_results(
                files, event.workspace, trusted=not event.is_privileged
            )
            commit = supplied[0].commit if supplied else skipped[0].commit
            yield from Job(step, repository, commit).publish(supplied, skipped, files)
            return
        with tempfile.TemporaryDirectory(prefix="turngate-", ignore_cleanup_errors=True) as scratch:
            runner = SuiteRunner(step, repository, load_suites, run_suites, Path(scratch))
            suites = runner.load(inputs.suite)
            yield from Job(step, repository).run(suites, runner)


def _set_outputs(
    verdict: str, outcomes: Sequence[SuiteOutcome], workspace: Path, log: StepLog
) -> None:
    """Sets the outputs. With several suites, counts are summed and paths stand one a line."""
    log.set_output("verdict", verdict)
    comparisons = [outcome.comparison for outcome in outcomes if outcome.comparison]
    for name, kind in _COUNTED_KINDS.items():
        log.set_output(name, str(sum(comparison.count(kind) for comparison in comparisons)))
    removed = sum(outcome.was_removed for outcome in outcomes)
    log.set_output("weakened", str(removed + sum(len(each.weakened) for each in comparisons)))
    log.set_output("unchanged", str(sum(each.unchanged for each in comparisons)))
    # The runner does not turn a container's absolute paths back into its own.
    folders = [Path(os.path.relpath(each.folder, workspace)) for each in outcomes if each.folder]
    for name, file in OUTPUT_FILES.items():
        log.set_output(f"{name}-path", "\n".join((folder / file).as_posix() for folder in folders))


def _error_markdown(message: str, run_url: str | None) -> str:
    lines = message[:_ERROR_CHARACTERS].split("\n")
    text = "\n".join(map(plain_line, lines))[:_ERROR_CHARACTERS]
    link = f"\n\n<sub>[The run's log]({run_url})</sub>" if run_url else ""
    return f"### ⚠️ Turngate could not run\n\n{fence(text)}{link}"


def _annotate_suite_error(error: SuiteError, step: StepContext) -> None:
    for problem in error.problems[: step.log.annotations_left("error")]:
        path = (step.cwd / problem.file).resolve()
        file = path.relative_to(step.root).as_posix() if path.is_relative_to(step.root) else None
        step.log.annotate("error", str(problem), file=file, line=problem.line)


def _replace_earlier_verdicts(
    markdown: str, outcomes: Sequence[SuiteOutcome], step: StepContext
) -> None:
    """Puts the error in earlier comments, so that no green comment stands above a red check."""
    payload, inputs = step.event.payload, step.inputs
    if step.event.is_privileged or inputs.comment == "false" or inputs.shard:
        return
    kept = [outcome.key for outcome in outcomes]
    if (pull := payload.pull_request) is not None:
        PullRequestComments(step, pull.number, pull.head.sha).replace_all(markdown, except_for=kept)
    elif payload.merge_group is not None and (number := payload.merge_group.pull_number):
        # Nothing else on the PR would say why it left the queue.
        text = f"{markdown}\n\n{QUEUE_REJECTION}"
        comments = PullRequestComments(step, number, occasion="queue:")
        if not comments.replace_all(text, except_for=kept):
            with suppress(GitHubError):
                comments.post(text, [SuiteKey(step.step_id)], create=True)


@contextmanager
def _restoring_ownership(workspace: Path) -> Iterator[None]:
    """Afterwards gives the workspace's owner every file that root has written there.

    A container runs as root, and root's files break a self-hosted runner's next checkout.
    """
    # File times come from a coarser clock than this one.
    began = time.time() - 1
    try:
        yield
    finally:
        if os.geteuid() == 0 and workspace.is_dir() and (owner := workspace.stat()).st_uid != 0:
            for parent, folders, files in os.walk(workspace):
                for path in (Path(parent, name) for name in (*folders, *files)):
                    with suppress(OSError):
                        status = path.lstat()
                        if status.st_uid == 0 and status.st_ctime >= began:
                            os.lchown(path, owner.st_uid, owner.st_gid)
