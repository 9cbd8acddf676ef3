"""One step of a workflow: builds the clients, runs the job, and always sets the outputs."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from turngate.action.baseline_lookup import BaselineFinder
from turngate.action.baseline_update import BaselineWriter
from turngate.action.failure import (
    annotate_error,
    error_markdown,
    job_id,
    step_id,
    withdraw_verdicts,
)
from turngate.action.gate import step_code
from turngate.action.github.api import GitHub
from turngate.action.github.client import GitHubClient
from turngate.action.github.event import Event, read_event
from turngate.action.github.log import Log
from turngate.action.github.step_files import StepFiles
from turngate.action.inputs import Inputs, read_inputs
from turngate.action.job import Finished, Job
from turngate.action.publish import Publisher
from turngate.action.suites import SuiteRunner, load_named_suites
from turngate.action.supplied_results import collect_results, results_files
from turngate.action.target import TargetFinder
from turngate.action.verdict import WORST_FIRST
from turngate.action.workspace import Workspace, handing_back, workspace_folder
from turngate.baselines.branch import BaselineStore
from turngate.baselines.checkout import Checkout
from turngate.baselines.history import History
from turngate.baselines.origin import Hosting, Origin, open_origin
from turngate.errors import TurngateError, UsageError
from turngate.report.escaping import plain_line
from turngate.report.formats import check_template
from turngate.report.options import RenderOptions
from turngate.secrets.redaction import Redactor


def run_step(env: Mapping[str, str]) -> int:
    event = read_event(env)
    redactor = Redactor.from_environment(env)
    log, files = Log(plain_line, redactor.text), StepFiles.from_environment(env)
    workspace = Workspace(workspace_folder(env), workspace_folder(env), None)
    finished: list[Finished] = []
    outputs = {"verdict": "inconclusive"}
    step = None
    try:
        with handing_back(workspace.folder):
            inputs = read_inputs(env)
            workspace = Workspace.at(inputs.working_directory, env)
            step = _Step(env, event, inputs, workspace, log, files, redactor)
            with chdir(workspace.cwd):
                for suite in step.suites():
                    finished.append(suite)
        verdicts = {suite.comparison.verdict for suite in finished}
        outputs["verdict"] = next(verdict for verdict in WORST_FIRST if verdict in verdicts)
        return step_code((suite.code for suite in finished), inputs.fail_on)
    except TurngateError as error:
        message = redactor.text(str(error))
        markdown = error_markdown(message, event.run_url)
        annotate_error(error, workspace, log)
        files.add_summary(markdown)
        if step is not None:
            step.withdraw(markdown, finished)
        raise (UsageError if isinstance(error, UsageError) else TurngateError)(message) from None
    finally:
        files.set_outputs({**outputs, **_outputs(finished, workspace)})


@dataclass(frozen=True, slots=True)
class _Step:
    env: Mapping[str, str]
    event: Event
    inputs: Inputs
    workspace: Workspace
    log: Log
    files: StepFiles
    redactor: Redactor

    def suites(self) -> Iterator[Finished]:
        inputs, event, workspace = self.inputs, self.event, self.workspace
        hosting = Hosting(event.server_url, event.repository, inputs.github_token or "")
        if inputs.results:
            trusted = not event.is_privileged
            files = results_files(inputs.results, workspace.folder)
            supplied = collect_results(files, workspace.folder, trusted=trusted)
            with open_origin(self._checkout, self.env, hosting) as origin:
                yield from self._job(origin, supplied[0].commit).publish(supplied, files)
            return
        if event.is_privileged:
            raise UsageError(
                f"Turngate does not run a suite under `{event.name}`: a PR's agent and suite "
                "would run with this repository's secrets. Run it on `pull_request`, and to "
                "comment on forks, publish its `results` from a `workflow_run` workflow"
            )
        suites = load_named_suites(inputs)
        with (
            open_origin(self._checkout, self.env, hosting) as origin,
            tempfile.TemporaryDirectory(prefix="turngate-", ignore_cleanup_errors=True) as scratch,
        ):
            runner = SuiteRunner(inputs, self.env, workspace, self.log, Path(scratch))
            yield from self._job(origin, None).run(suites, runner)

    def withdraw(self, markdown: str, finished: Sequence[Finished]) -> None:
        if not self.event.is_privileged:
            withdraw_verdicts(
                markdown,
                spared=[suite.key.id for suite in finished],
                github=self._github(),
                event=self.event,
                inputs=self.inputs,
                env=self.env,
                log=self.log,
            )

    @property
    def _checkout(self) -> Checkout | None:
        """A privileged job's is not the PR's, and an artifact may have overwritten its settings."""
        return None if self.event.is_privileged else self.workspace.checkout

    def _github(self) -> GitHub:
        client = GitHubClient(self.event.api_url, self.inputs.github_token or "", self.env)
        return GitHub(client, self.event.repository)

    def _job(self, origin: Origin, supplied_commit: str | None) -> Job:
        inputs, event, workspace = self.inputs, self.event, self.workspace
        template = self._template()
        github, history = self._github(), History(self._checkout, origin)
        finder = TargetFinder(event, history, github, inputs.pr_number, inputs.base_branches)
        target = finder.find(supplied_commit)
        if target.is_base and origin.is_local and inputs.baseline is None:
            raise UsageError("the checkout has no `origin`, so a baseline has nowhere to go")
        step = step_id(inputs, self.env)
        store = BaselineStore(origin, inputs.baseline_branch, job_id(inputs, self.env), step)
        file = inputs.baseline and workspace.in_repository(inputs.baseline, "baseline")
        folder = workspace.in_repository(".", "working-directory")
        options = RenderOptions(
            template=template,
            run_url=event.run_url,
            working_directory=None if folder == "." else folder,
            head_label="this commit" if target.pull_number is None else "this PR",
        )
        publisher = Publisher(
            github=github,
            log=self.log,
            step_files=self.files,
            redactor=self.redactor,
            target=target,
            options=options,
            comment_mode=inputs.comment,
            comment_author=inputs.comment_author,
            step_id=step,
        )
        return Job(
            inputs=inputs,
            workspace=workspace,
            target=target,
            finder=BaselineFinder(target, history, store, file),
            writer=BaselineWriter(store, target, inputs.baselines_kept),
            publisher=publisher,
            log=self.log,
            env=self.env,
            is_relay=event.is_privileged,
        )

    def _template(self) -> str | None:
        name = self.inputs.template
        if name is None:
            return None
        try:
            source = Path(name).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise UsageError(f"input `template`: {name}: cannot read: {error.strerror}") from None
        check_template(source, name)
        return source


def _outputs(finished: Sequence[Finished], workspace: Workspace) -> dict[str, str]:
    """With several suites, counts are summed and paths stand one a line."""
    outputs = {
        kind.replace("_", "-"): str(sum(suite.comparison.count(kind) for suite in finished))
        for kind in ("newly_failing", "fixed")
    }
    for file in ("results", "diff", "comment", "report"):
        paths = (workspace.for_later_steps(getattr(suite.folder, file)) for suite in finished)
        outputs[f"{file}-path"] = "\n".join(paths)
    return outputs
