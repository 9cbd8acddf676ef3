"""Keeps one comment for each suite on a pull request up to date."""

import time
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from turngate.action.context import StepContext
from turngate.action.github import RETRY_PAUSES, GitHubError, ResponseLost
from turngate.baselines.index import SuiteKey

# GitHub refuses 65,536 characters. This leaves room for the markers.
COMMENT_BYTES = 64_800
WORKFLOW_LOGIN = "github-actions[bot]"
QUEUE_REJECTION = (
    "The merge queue rejected this pull request. It was tested there on top of the entries "
    "ahead of it, so merge or rebase onto those to see the same."
)


class PullRequestComments(Struct, frozen=True, dict=True):
    """Posts a step's comments. Each starts with hidden markers for its suite and its step."""

    step: StepContext
    number: int
    # The commit that this run is about. Once the pull request has a newer one, nothing is written.
    head: str | None = None
    # A merge or the merge queue gets a comment of its own, because an edit notifies nobody.
    occasion: Literal["", "queue:", "merged:"] = ""

    def post(self, text: str, keys: Sequence[SuiteKey], *, create: bool) -> None:
        """Updates a suite's comment, or may `create` it. Raises `GitHubError`.

        `keys` are the suite's key, and then any that it had before a rename.
        """
        for pause in RETRY_PAUSES[:2]:
            try:
                return self._post(text, keys, create=create)
            except GitHubError as error:
                # The comment may have been created or deleted meanwhile, so they are listed again.
                if not (isinstance(error, ResponseLost) or error.status == 404):
                    raise
                time.sleep(pause)
        return self._post(text, keys, create=create)

    def replace_all(self, text: str, *, except_for: Collection[SuiteKey]) -> bool:
        """Replaces this step's comments on all other suites, and says whether there were any."""
        found = False
        github, kept = self.step.github, set(map(self._suite_marker, except_for))
        try:
            author, edits = self._author, []
            for comment in github.comments(self.number):
                suite_marker, _, rest = (comment.body or "").partition("\n")
                body = f"{suite_marker}\n{self._step_marker}{text}"
                is_ours = comment.is_by(author) and rest.startswith(self._step_marker)
                if is_ours and suite_marker not in kept:
                    found = True
                    edits += [(comment, body)] if comment.body != body else []
            if edits and self._head_is_current():
                for comment, body in edits:
                    github.edit_comment(comment, body)
        except GitHubError as error:
            self.step.log.say(f"Any earlier comment stays as it was: {error}")
        return found

    def _post(self, text: str, keys: Sequence[SuiteKey], *, create: bool) -> None:
        github, log, author = self.step.github, self.step.log, self._author
        markers = tuple(map(self._suite_marker, keys))
        body = f"{markers[0]}\n{self._step_marker}{text}"
        earlier = [
            comment
            for comment in github.comments(self.number)
            if comment.is_by(author) and (comment.body or "").startswith(markers)
        ]
        # This is asked last, to leave a newer run the least time to post in between.
        if not self._head_is_current():
            log.notice("The PR has a newer commit, so this run leaves its comment alone.")
        elif earlier:
            # Two simultaneous first runs can each create a comment, and both must stay current.
            for comment in earlier:
                github.edit_comment(comment, body)
            log.say(f"Comment updated: {earlier[0].html_url}")
        elif create:
            created = github.create_comment(self.number, body)
            log.say(f"Comment created: {created.html_url}")
            if created.user and not created.is_by(author):
                log.warn(
                    f"Set `comment-author: {created.user.login}`. This token cannot tell "
                    "Turngate who it is, so without that each run adds a new comment."
                )

    def _head_is_current(self) -> bool:
        return not self.head or self.step.github.pull_request(self.number).head.sha == self.head

    @cached_property
    def _author(self) -> str:
        return self.step.inputs.comment_author or self.step.github.login() or WORKFLOW_LOGIN

    @property
    def _step_marker(self) -> str:
        """Lets a later run of the step find the comment even when it cannot read the suite."""
        return f"<!-- turngate-step:{self.occasion}{self.step.step_id} -->\n"

    def _suite_marker(self, key: SuiteKey) -> str:
        return f"<!-- turngate:{self.occasion}{key.id} -->"
