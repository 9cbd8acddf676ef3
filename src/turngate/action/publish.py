"""Publishes a comparison: in files, in the job's log and summary, and on the pull request."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from turngate.action.comments import COMMENT_BYTES, PullRequestComments
from turngate.action.commits import Commits
from turngate.action.context import StepContext
from turngate.action.github import CommitState, GitHubError
from turngate.action.log import SUMMARY_BYTES
from turngate.baselines.index import SuiteKey
from turngate.compare.comparison import ComparedRuns
from turngate.errors import UsageError
from turngate.report.annotations import annotations
from turngate.report.formats import read_template, render_comparison
from turngate.report.formats.markdown import skipped_comment
from turngate.report.guilty_edits import (
    annotation_title,
    search_hint,
    searches_markdown,
    searches_text,
)
from turngate.report.markdown_text import code, finish
from turngate.report.options import RenderOptions
from turngate.report.sentences import unmarked
from turngate.results.atomic import write_atomically
from turngate.results.outputs import OutputGuard
from turngate.text import counted, first_few, quote, shorten_middle
from turngate.values import replace

# The files in a suite's folder. Each has an output, such as `results-path`.
OUTPUT_FILES = {
    "results": "results.json",
    "diff": "diff.json",
    "comment": "comment.md",
    "report": "report.html",
}
# A suite that `paths` skipped has only this file.
SKIPPED_FILE = "skipped.json"
# Left free for what goes wrong after the annotations are out.
_SPARE_ANNOTATIONS = 2
_SHOWN_NAMES = 20
_NAME_CHARACTERS = 100


def claim_reports(folder: Path, guard: OutputGuard) -> None:
    """Raises `UsageError` if a report would replace a file that the step reads."""
    guard.claim(folder / OUTPUT_FILES["diff"], "comparison")
    guard.claim(folder / OUTPUT_FILES["comment"], "report")
    guard.claim(folder / OUTPUT_FILES["report"], "report")


def _write_files(
    compared: ComparedRuns, options: RenderOptions, comment: str, folder: Path
) -> None:
    def write(name: str, text: str) -> None:
        write_atomically(folder / OUTPUT_FILES[name], text.encode(errors="replace"))

    write("diff", render_comparison(compared, "json"))
    write("comment", comment)
    write("report", render_comparison(compared, "html", options))


class Publisher:
    """Publishes one step's reports. Nothing that GitHub fails to do here changes the verdict."""

    def __init__(self, step: StepContext, commits: Commits) -> None:
        self._step, self._log, self._head = step, step.log, commits.head
        template = step.inputs.template
        self.template_path = step.cwd / template if template else None
        folder = step.path_from_root(".", "working-directory")
        self.options = RenderOptions(
            template=template and read_template(Path(template)),
            run_url=step.event.run_url,
            working_directory=None if folder == "." else folder,
            head_label="this commit" if commits.pull_number is None else "this PR",
            base_branch=commits.base_branch,
            fail_on=step.inputs.fail_on,
        )
        # This turns false once GitHub has refused the token, as it does that of a fork.
        self.may_comment = True
        self._comments = None
        if step.inputs.comment == "false" or step.inputs.shard:
            return
        if commits.pull_number is not None:
            self._comments = PullRequestComments(step, commits.pull_number, commits.head)
        elif commits.queued_pull is not None:
            self._comments = PullRequestComments(step, commits.queued_pull, occasion="queue:")

    def write_reports(
        self, compared: ComparedRuns, options: RenderOptions, folder: Path, suite_count: int
    ) -> str:
        """Writes the files, the summary and the log, which need no token. Returns the comment."""
        (folder / SKIPPED_FILE).unlink(missing_ok=True)
        limits = (COMMENT_BYTES, SUMMARY_BYTES // suite_count)
        comment, summary = self._markdowns(compared, options, limits)
        self._log.add_summary(summary)
        _write_files(compared, options, comment, folder)
        self._log.say(render_comparison(compared, "terminal", replace(options, brief=True)))
        return comment

    def report_searches(self, compared: ComparedRuns, options: RenderOptions, folder: Path) -> str:
        """Writes the files again, and adds to the summary and the log. Returns the comment."""
        (comment,) = self._markdowns(compared, options, [COMMENT_BYTES])
        _write_files(compared, options, comment, folder)
        self._log.add_summary(self._log.redactor.text(searches_markdown(compared.head)))
        self._log.say(searches_text(compared.head))
        return comment

    def annotate_guilty_edits(self, compared: ComparedRuns) -> None:
        """Marks each edit that broke a turn on its lines in the pull request's diff."""
        for search in compared.head.run.searches:
            for edit in search.edits:
                # The failing turns may have used up the step's errors.
                levels = ("error", "warning", "notice")
                level = next(
                    (each for each in levels if self._log.annotations_left(each) > 0), None
                )
                if level is not None:
                    self._log.annotate(
                        level,
                        unmarked(search_hint(search).sentence),
                        title=annotation_title(search),
                        file=edit.file,
                        line=edit.line,
                        end_line=edit.end_line,
                    )

    def annotate(self, compared: ComparedRuns, options: RenderOptions) -> None:
        """Marks failing turns on their lines in the suite."""
        if self._step.event.is_privileged:
            return  # The job belongs to another commit than the results do.
        self.annotate_guilty_edits(compared)
        start = options.working_directory or ""
        for each in annotations(compared, options):
            if self._log.annotations_left(each.level) <= _SPARE_ANNOTATIONS:
                continue
            file = each.file and posixpath.normpath(posixpath.join(start, each.file))
            self._log.annotate(
                each.level, each.message, title=each.title, file=file, line=each.line
            )

    def comment(
        self, text: str, keys: Sequence[SuiteKey], *, passed: bool, is_news: bool = False
    ) -> None:
        """Posts a failure always. A pass needs `comment: true` or `is_news`, and no merge queue."""
        if (comments := self._comments) is not None:
            is_wanted = is_news or self._step.inputs.comment == "true"
            self._post(comments, text, keys, not passed or (is_wanted and not comments.occasion))

    def comment_after_merge(
        self, number: int, text: str, keys: Sequence[SuiteKey], *, create: bool
    ) -> None:
        self._post(PullRequestComments(self._step, number, occasion="merged:"), text, keys, create)

    def set_status(self, key: SuiteKey, state: CommitState, description: str) -> None:
        if not self._step.inputs.commit_status or self._step.inputs.shard:
            return
        description = self._log.redactor.text(description)
        context, url = f"turngate/{key.label}", self.options.run_url
        try:
            self._step.github.set_status(self._head, context, state, description, url)
        except GitHubError as error:
            self._warn_not_posted("commit status", error, "statuses: write")

    def report_skipped_suite(self, key: SuiteKey, since: str) -> None:
        """Says that a suite was skipped. This replaces an earlier comment, and starts none."""
        reason = f"No file of the suite, and none in `paths`, differs from {quote(since[:7])}."
        markdown = skipped_comment(self._log.redactor.text(key.name), reason)
        self._log.say(f"Skipping {key.name}. {reason}")
        self._log.add_summary(markdown)
        if self._comments is not None:
            self._post(self._comments, markdown, [key], create=False)
        self.set_status(key, "success", "Skipped: no file that matters has changed")

    def report_removed_suite(
        self, key: SuiteKey, case_names: Sequence[str], *, blocks: bool
    ) -> None:
        """Says that a suite is no longer run, which counts as checking less."""
        redact = self._log.redactor.text
        suite, *cases = (
            code(shorten_middle(redact(name), _NAME_CHARACTERS)) for name in (key.name, *case_names)
        )
        conversations = counted(len(cases), "conversation")
        sign, effect = "⚠️", "This does not block."
        if blocks:
            sign, effect = "❌", "`fail-on: weakened` blocks that."
        markdown = finish(
            f"### {sign} Turngate: the suite {suite} was removed\n\n"
            f"{code(redact(key.file))} was run on the base branch, and is not run here. {effect}"
            f"\n\n{conversations} removed: {first_few(cases, _SHOWN_NAMES)}"
        )
        message = f"The suite {key.file} was removed, with its {conversations}."
        self._log.annotate("error" if blocks else "warning", message)
        self._log.add_summary(markdown)
        self.comment(markdown, [key], passed=not blocks)
        if blocks:
            self.set_status(key, "failure", "The suite was removed")

    def clear_comments(self, *, except_for: Sequence[SuiteKey]) -> None:
        """Clears comments about suites that the pull request added and later removed."""
        if self._comments is not None:
            text = "### Turngate\n\nThe suite that this comment was about is no longer run here."
            if self._comments.occasion:
                text = "### Turngate\n\nThe merge queue has tested this pull request again since."
            self._comments.replace_all(text, except_for=except_for)

    def _post(
        self, comments: PullRequestComments, text: str, keys: Sequence[SuiteKey], create: bool
    ) -> None:
        try:
            comments.post(text, keys, create=create)
        except GitHubError as error:
            self.may_comment = not error.is_forbidden
            self._warn_not_posted("comment", error, "pull-requests: write")

    def _markdowns(
        self, compared: ComparedRuns, options: RenderOptions, limits: Sequence[int]
    ) -> list[str]:
        try:
            return [self._markdown(compared, options, limit) for limit in limits]
        except UsageError as error:
            self._log.warn(f"The built-in comment stands in for `template`: {error}")
            built_in = replace(options, template=None)
            return [self._markdown(compared, built_in, limit) for limit in limits]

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
