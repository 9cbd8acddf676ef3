"""Publishes a comparison: in files, in the job's log and summary, and on the pull request."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from turngate.action.comments import COMMENT_BYTES, PullRequestComments
from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.github import CommitState, GitHubError
from turngate.action.log import SUMMARY_BYTES
from turngate.baselines.index import SuiteKey
from turngate.compare.comparison import ComparedRuns
from turngate.errors import UsageError
from turngate.report.findings import findings, headline
from turngate.report.formats import read_template, render_comparison
from turngate.report.markdown_text import code, finish
from turngate.report.options import RenderOptions
from turngate.results.atomic import write_atomically
from turngate.results.outputs import OutputGuard
from turngate.text import counted, first_few, shorten_middle

# The files in a suite's folder. Each has an output, such as `results-path`.
OUTPUT_FILES = {
    "results": "results.json",
    "diff": "diff.json",
    "comment": "comment.md",
    "report": "report.html",
}
# Left free for what goes wrong after the findings are out.
_SPARE_ANNOTATIONS = 2
_SHOWN_NAMES = 20
_NAME_CHARACTERS = 100


def claim_reports(folder: Path, guard: OutputGuard) -> None:
    """Raises `UsageError` if a report would replace a file that the step reads."""
    guard.claim(folder / OUTPUT_FILES["diff"], "comparison")
    guard.claim(folder / OUTPUT_FILES["comment"], "report")
    guard.claim(folder / OUTPUT_FILES["report"], "report")


class Publisher:
    """Publishes one step's reports. Nothing that GitHub fails to do here changes the verdict."""

    def __init__(self, step: StepContext, commits: Commits) -> None:
        self._step, self._log, self._head = step, step.log, commits.head
        template = step.inputs.template
        self.template_path = step.cwd / template if template else None
        folder = step.path_from_root(".", "working-directory")
        self._options = RenderOptions(
            template=template and read_template(Path(template)),
            run_url=step.event.run_url,
            working_directory=None if folder == "." else folder,
            head_label="this commit" if commits.pull_number is None else "this PR",
        )
        self._comments = None
        if commits.pull_number is not None and step.inputs.comment != "false":
            self._comments = PullRequestComments(step, commits.pull_number, commits.head)

    def write_reports(
        self, compared: ComparedRuns, folder: Path, suite_count: int, *, becomes_baseline: bool
    ) -> str:
        """Writes the files, the summary and the log, which need no token. Returns the comment."""

        def write(name: str, text: str) -> None:
            write_atomically(folder / OUTPUT_FILES[name], text.encode(errors="replace"))

        options = replace(self._options, becomes_baseline=becomes_baseline)
        limits = (COMMENT_BYTES, SUMMARY_BYTES // suite_count)
        write("diff", render_comparison(compared, "json"))
        try:
            comment, summary = (self._markdown(compared, options, limit) for limit in limits)
        except UsageError as error:
            self._log.warn(f"The built-in comment stands in for `template`: {error}")
            built_in = replace(options, template=None)
            comment, summary = (self._markdown(compared, built_in, limit) for limit in limits)
        write("comment", comment)
        self._log.add_summary(summary)
        write("report", render_comparison(compared, "html", options))
        self._log.say(render_comparison(compared, "terminal", replace(options, brief=True)))
        return comment

    def annotate(self, compared: ComparedRuns) -> None:
        """Marks failing turns on their lines in the suite."""
        if self._step.event.is_privileged:
            return  # The job belongs to another commit than the results do.
        start = self._options.working_directory or ""
        for finding in findings(compared):
            if self._log.annotations_left(finding.level) <= _SPARE_ANNOTATIONS:
                continue
            file = finding.file and posixpath.normpath(posixpath.join(start, finding.file))
            self._log.annotate(
                finding.level, finding.message, title=finding.title, file=file, line=finding.line
            )

    def comment(self, text: str, keys: Sequence[SuiteKey], *, passed: bool) -> None:
        if self._comments is None:
            return
        try:
            create = self._step.inputs.comment == "true" or not passed
            self._comments.post(text, keys, create=create)
        except GitHubError as error:
            self._warn_not_posted("comment", error, "pull-requests: write")

    def set_status(self, compared: ComparedRuns, key: SuiteKey, state: CommitState) -> None:
        description = self._log.redactor.text(headline(compared))
        context, url = f"turngate/{key.label}", self._options.run_url
        try:
            self._step.github.set_status(self._head, context, state, description, url)
        except GitHubError as error:
            self._warn_not_posted("commit status", error, "statuses: write")

    def report_removed_suite(self, key: SuiteKey, case_names: Sequence[str]) -> None:
        """Says that a suite is no longer run. As with a removed case, nothing blocks."""
        redact = self._log.redactor.text
        suite, *cases = (
            code(shorten_middle(redact(name), _NAME_CHARACTERS)) for name in (key.name, *case_names)
        )
        conversations = counted(len(cases), "conversation")
        markdown = finish(
            f"### ⚠️ Turngate: the suite {suite} was removed\n\n"
            f"{code(redact(key.file))} was run on the base branch, and is not run here. This does "
            f"not block.\n\n{conversations} removed: {first_few(cases, _SHOWN_NAMES)}"
        )
        self._log.warn(f"The suite {key.file} was removed, with its {conversations}.")
        self._log.add_summary(markdown)
        self.comment(markdown, [key], passed=True)

    def clear_comments(self, *, except_for: Sequence[SuiteKey]) -> None:
        """Clears those on a suite that the PR added and dropped again, which no baseline lists."""
        if self._comments is not None:
            text = "### Turngate\n\nThe suite that this comment was about is no longer run here."
            self._comments.replace_all(text, except_for=except_for)

    def _markdown(self, compared: ComparedRuns, options: RenderOptions, max_bytes: int) -> str:
        markdown = render_comparison(compared, "markdown", replace(options, max_bytes=max_bytes))
        return self._log.redactor.text(markdown)

    def _warn_not_posted(self, what: str, error: GitHubError, permission: str) -> None:
        advice = ""
        if error.is_forbidden and "locked" not in str(error):
            advice = f" It needs `{permission}`, which a run for a fork never gets."
        self._log.warn(
            f"The {what} was not posted ({error}).{advice} The report is in the job's summary."
        )
