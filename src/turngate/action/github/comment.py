"""One comment for each suite, kept up to date."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from turngate.action.github.api import Comment, GitHub
from turngate.action.github.client import GitHubError, MaybeDone

# GitHub refuses 65,536 characters. This leaves room for the markers.
COMMENT_BYTES = 64_800
WORKFLOW_LOGIN = "github-actions[bot]"
_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    # The suite's id, then those it had before a rename.
    ids: Sequence[str]
    pull_number: int
    # The PR's head that the text is about.
    head: str
    # False: only an earlier comment is brought up to date.
    create: bool = True
    # Needed only with an app's token, which cannot ask who it is.
    author: str | None = None
    # Lets a later run of the step find the comment even when it cannot read the suite.
    step_id: str | None = None

    @property
    def body(self) -> str:
        step = _step_marker(self.step_id) if self.step_id else ""
        return f"{marker(self.ids[0])}\n{step}{self.text}"


@dataclass(frozen=True, slots=True)
class Withdrawal:
    """Replaces what a step's earlier runs said, when this one has no verdict to give."""

    text: str
    step_id: str
    pull_number: int
    head: str
    # The ids of the suites that did get their verdict.
    spared: Collection[str]
    author: str | None


@dataclass(frozen=True, slots=True)
class Posted:
    outcome: Literal["created", "updated", "outdated", "not_needed"]
    url: str | None = None
    # Set when the comment went out under a login that the next run will not look for.
    unexpected_author: str | None = None


def marker(suite_id: str) -> str:
    return f"<!-- turngate:{suite_id} -->"


def _step_marker(step_id: str) -> str:
    return f"<!-- turngate-step:{step_id} -->\n"


def withdraw_comments(github: GitHub, withdrawal: Withdrawal) -> None:
    """Raises `GitHubError`."""
    author = withdrawal.author or github.login() or WORKFLOW_LOGIN
    step, spared = _step_marker(withdrawal.step_id), set(map(marker, withdrawal.spared))
    edits = []
    for comment in github.comments(withdrawal.pull_number):
        suite, _, rest = (comment.body or "").partition("\n")
        if _is_by(comment, author) and rest.startswith(step) and suite not in spared:
            edits.append((comment, f"{suite}\n{step}{withdrawal.text}"))
    edits = [(comment, body) for comment, body in edits if comment.body != body]
    if edits and github.pull_request(withdrawal.pull_number).head.sha == withdrawal.head:
        for comment, body in edits:
            github.edit_comment(comment, body)


def post_comment(github: GitHub, draft: Draft) -> Posted:
    """Raises `GitHubError`."""
    author = draft.author or github.login() or WORKFLOW_LOGIN
    attempt = 0
    while True:
        try:
            return _post(github, draft, author)
        except GitHubError as error:
            # A lost answer may hide a new comment, and a 404 a deleted one: so list them again.
            attempt += 1
            if attempt == _ATTEMPTS or not (isinstance(error, MaybeDone) or error.status == 404):
                raise
            github.client.pause(attempt - 1)


def _post(github: GitHub, draft: Draft, author: str) -> Posted:
    markers = tuple(map(marker, draft.ids))
    ours = [
        comment
        for comment in github.comments(draft.pull_number)
        if _is_by(comment, author) and (comment.body or "").startswith(markers)
    ]
    # Asked last, to leave a newer run the least time to slip in.
    if github.pull_request(draft.pull_number).head.sha != draft.head:
        return Posted("outdated")
    if ours:
        # Two first runs at once can leave two. Neither may go on telling an old story.
        for comment in ours:
            github.edit_comment(comment, draft.body)
        return Posted("updated", ours[0].html_url)
    if not draft.create:
        return Posted("not_needed")
    created = github.create_comment(draft.pull_number, draft.body)
    stranger = created.user.login if created.user and not _is_by(created, author) else None
    return Posted("created", created.html_url, stranger)


def _is_by(comment: Comment, login: str) -> bool:
    return comment.user is not None and comment.user.login.lower() == login.lower()
