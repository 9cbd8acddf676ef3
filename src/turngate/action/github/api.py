"""The few things that Turngate asks of a repository on GitHub."""

from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import ValidationError

from turngate.action.github.client import GitHubClient, GitHubError, Refused
from turngate.action.github.event import PullRequest
from turngate.suite.fields import Record

State = Literal["success", "failure", "error"]

_STATUS_DESCRIPTION_CHARACTERS = 140

Answer = TypeVar("Answer", bound=Record)


class User(Record):
    login: str


class Comment(Record):
    id: int
    body: str | None = None
    html_url: str | None = None
    # None for a deleted account.
    user: User | None = None


@dataclass(frozen=True, slots=True)
class GitHub:
    client: GitHubClient
    repository: str

    def login(self) -> str | None:
        """None for a workflow's or an app's token, which may not ask."""
        try:
            return _parse(User, self.client.get("/user")).login
        except Refused:
            return None
        except GitHubError as error:
            if error.status == 404:
                return None
            raise

    def pull_request(self, number: int) -> PullRequest:
        return _parse(PullRequest, self.client.get(self._path(f"pulls/{number}")))

    def open_pull_requests(self, repository: str, branch: str) -> list[PullRequest]:
        """Those from a branch of this repository, or of a fork."""
        head = f"{repository.partition('/')[0]}:{branch}"
        found = self.client.list(self._path("pulls"), state="open", head=head)
        pulls = [_parse(PullRequest, item) for item in found]
        return [pull for pull in pulls if pull.comes_from(repository, branch)]

    def comments(self, number: int) -> list[Comment]:
        found = self.client.list(self._path(f"issues/{number}/comments"))
        return [_parse(Comment, item) for item in found]

    def create_comment(self, number: int, body: str) -> Comment:
        path = self._path(f"issues/{number}/comments")
        return _parse(Comment, self.client.write("POST", path, {"body": body}, repeatable=False))

    def edit_comment(self, comment: Comment, body: str) -> Comment:
        path = self._path(f"issues/comments/{comment.id}")
        return _parse(Comment, self.client.write("PATCH", path, {"body": body}, repeatable=True))

    def set_status(
        self, commit: str, context: str, state: State, description: str, url: str | None
    ) -> None:
        # GitHub refuses a description with a character of four bytes, such as most emoji.
        text = "".join(character for character in description if character <= "\uffff")
        if len(text) > _STATUS_DESCRIPTION_CHARACTERS:
            text = text[: _STATUS_DESCRIPTION_CHARACTERS - 1] + "…"
        body = {"state": state, "context": context, "description": text, "target_url": url}
        self.client.write("POST", self._path(f"statuses/{commit}"), body, repeatable=True)

    def _path(self, rest: str) -> str:
        return f"/repos/{self.repository}/{rest}"


def _parse(kind: type[Answer], document: Any) -> Answer:
    try:
        return kind.model_validate(document)
    except ValidationError:
        raise GitHubError(f"GitHub's answer is not a {kind.__name__}") from None
