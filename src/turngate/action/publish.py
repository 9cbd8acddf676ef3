"""Tells of a comparison: in files, in the job, and on the pull request."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from turngate.action.github.api import GitHub, State
from turngate.action.github.client import GitHubError, Refused
from turngate.action.github.comment import COMMENT_BYTES, Draft, post_comment
from turngate.action.github.log import Log
from turngate.action.github.step_files import StepFiles
from turngate.action.supplied_results import RESULTS_FILE
from turngate.action.target import Target
from turngate.baselines.index import SuiteKey
from turngate.compare.comparison import Compared
from turngate.errors import UsageError
from turngate.report.findings import findings, headline
from turngate.report.formats import render_comparison
from turngate.report.options import RenderOptions
from turngate.results.atomic import write_atomically
from turngate.secrets.redaction import Redactor

CommentMode = Literal["true", "false", "on-failure"]

# Left free for what goes wrong after the findings are out.
_SPARE_ANNOTATIONS = 2


@dataclass(frozen=True, slots=True)
class OutputFolder:
    """One suite's files."""

    path: Path

    @property
    def results(self) -> Path:
        return self.path / RESULTS_FILE

    @property
    def diff(self) -> Path:
        return self.path / "diff.json"

    @property
    def comment(self) -> Path:
        return self.path / "comment.md"

    @property
    def report(self) -> Path:
        return self.path / "report.html"


@dataclass(frozen=True, slots=True, kw_only=True)
class Publisher:
    """Nothing that GitHub does or fails to do here changes the verdict."""

    github: GitHub
    log: Log
    step_files: StepFiles
    redactor: Redactor
    target: Target
    options: RenderOptions
    comment_mode: CommentMode
    comment_author: str | None
    step_id: str

    def write_files(self, compared: Compared, folder: OutputFolder, summary_bytes: int) -> str:
        """Needs no network and no token. Returns the comment."""
        self._write(folder.diff, render_comparison(compared, "json"))
        try:
            comment, summary = self._markdown(compared, self.options, summary_bytes)
        except UsageError as error:
            self.log.warn(f"The built-in comment stands in for `template`: {error}")
            built_in = replace(self.options, template=None)
            comment, summary = self._markdown(compared, built_in, summary_bytes)
        self._write(folder.comment, comment)
        self.step_files.add_summary(summary)
        return comment

    def write_report(self, compared: Compared, folder: OutputFolder) -> None:
        self._write(folder.report, render_comparison(compared, "html", self.options))

    def show(self, compared: Compared) -> None:
        options = replace(self.options, brief=True)
        self.log.say(render_comparison(compared, "terminal", options))

    def annotate(self, compared: Compared) -> None:
        for finding in findings(compared):
            if self.log.room(finding.level) <= _SPARE_ANNOTATIONS:
                continue
            start = self.options.working_directory or ""
            file = finding.file and posixpath.normpath(posixpath.join(start, finding.file))
            self.log.annotate(
                finding.level, finding.message, title=finding.title, file=file, line=finding.line
            )

    def comment(self, text: str, keys: Sequence[SuiteKey], *, passed: bool) -> None:
        number = self.target.pull_number
        if number is None or self.comment_mode == "false":
            return
        draft = Draft(
            text=text,
            ids=[key.id for key in keys],
            pull_number=number,
            head=self.target.head,
            create=self.comment_mode == "true" or not passed,
            author=self.comment_author,
            step_id=self.step_id,
        )
        try:
            posted = post_comment(self.github, draft)
        except GitHubError as error:
            self._could_not("comment", error, "pull-requests: write")
            return
        if posted.outcome == "outdated":
            self.log.notice("The PR has a newer commit, so this run leaves its comment alone.")
        elif posted.url is not None:
            self.log.say(f"Comment {posted.outcome}: {posted.url}")
        if posted.unexpected_author:
            self.log.warn(
                f"Set `comment-author: {posted.unexpected_author}`. This token cannot tell "
                "Turngate who it is, so without that each run adds a new comment."
            )

    def set_status(self, compared: Compared, key: SuiteKey, state: State) -> None:
        description = self.redactor.text(headline(compared))
        context, url = f"turngate/{key.label}", self.options.run_url
        try:
            self.github.set_status(self.target.head, context, state, description, url)
        except GitHubError as error:
            self._could_not("commit status", error, "statuses: write")

    def _could_not(self, what: str, error: GitHubError, permission: str) -> None:
        advice = ""
        if isinstance(error, Refused) and "locked" not in str(error):
            advice = f" It needs `{permission}`, which a run for a fork never gets."
        self.log.warn(
            f"The {what} was not posted ({error}).{advice} The report is in the job's summary."
        )

    def _markdown(
        self, compared: Compared, options: RenderOptions, summary_bytes: int
    ) -> tuple[str, str]:
        comment, summary = (
            render_comparison(compared, "markdown", replace(options, max_bytes=limit))
            for limit in (COMMENT_BYTES, summary_bytes)
        )
        return self.redactor.text(comment), self.redactor.text(summary)

    def _write(self, path: Path, text: str) -> None:
        write_atomically(path, text.encode(errors="replace"))
