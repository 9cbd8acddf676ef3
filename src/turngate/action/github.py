"""The few calls that Turngate makes to GitHub's REST API, with GitHub's rules for retrying."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from pydantic import ValidationError

from turngate.action.event import PullRequest
from turngate.errors import TurngateError
from turngate.net.client import HttpClient, Request, Response, TransportError, json_bytes
from turngate.net.retry import retry_after
from turngate.suite.fields import Record
from turngate.text import excerpt, shorten

REQUEST_SECONDS = 30
RETRY_PAUSES = (0.5, 1.0, 2.0)
RATE_LIMIT_RETRIES = 5
# The most that a step waits in total. A spent rate limit can take an hour to come back.
RATE_LIMIT_SECONDS = 300
SECONDARY_LIMIT_SECONDS = 60
STATUS_DESCRIPTION_CHARACTERS = 140

CommitState = Literal["success", "failure", "error"]
Model = TypeVar("Model", bound=Record)

_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


class GitHubError(TurngateError):
    """A request failed. `status` is None when GitHub gave no final answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_forbidden(self) -> bool:
        return self.status in (401, 403)


class ResponseLost(GitHubError):
    """A request that must not be sent twice failed after GitHub may have acted on it."""


class GitHubUser(Record):
    login: str


class Comment(Record):
    id: int
    body: str | None = None
    html_url: str | None = None
    # None for a deleted account.
    user: GitHubUser | None = None

    def is_by(self, login: str) -> bool:
        return self.user is not None and self.user.login.lower() == login.lower()


class GitHub:
    """One repository on GitHub. Every call may raise `GitHubError`."""

    def __init__(
        self, api_url: str, repository: str, token: str | None, env: Mapping[str, str]
    ) -> None:
        self._api_url = api_url
        self._url = f"{api_url}/repos/{repository}"
        self._env = env
        self._headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "X-GitHub-Api-Version": "2022-11-28",
            **({"Authorization": f"Bearer {token}"} if token else {}),
        }
        self._seconds_waited = 0.0
        self._is_down = False

    def login(self) -> str | None:
        """Asks whose token this is. A workflow's or an app's token may not ask, and gives None."""
        try:
            return _parse(GitHubUser, _json(self._send("GET", f"{self._api_url}/user"))).login
        except GitHubError as error:
            if error.is_forbidden or error.status == 404:
                return None
            raise

    def pull_request(self, number: int) -> PullRequest:
        return _parse(PullRequest, _json(self._send("GET", f"{self._url}/pulls/{number}")))

    def open_pull_requests(self, repository: str, branch: str) -> list[PullRequest]:
        """The open pull requests from a branch of this repository, or of a fork."""
        head = f"{repository.partition('/')[0]}:{branch}"
        pulls = self._list(PullRequest, "pulls", state="open", head=head)
        return [pull for pull in pulls if pull.comes_from(repository, branch)]

    def pull_requests_with(self, commit: str) -> list[PullRequest]:
        return list(self._list(PullRequest, f"commits/{commit}/pulls"))

    def comments(self, number: int) -> list[Comment]:
        return list(self._list(Comment, f"issues/{number}/comments"))

    def create_comment(self, number: int, body: str) -> Comment:
        url = f"{self._url}/issues/{number}/comments"
        return _parse(Comment, _json(self._send("POST", url, {"body": body}, repeatable=False)))

    def edit_comment(self, comment: Comment, body: str) -> None:
        url = f"{self._url}/issues/comments/{comment.id}"
        _parse(Comment, _json(self._send("PATCH", url, {"body": body})))

    def set_status(
        self, commit: str, context: str, state: CommitState, description: str, url: str | None
    ) -> None:
        # GitHub refuses a description with a character of four bytes, such as most emoji.
        text = "".join(character for character in description if character <= "\uffff")
        text = shorten(text, STATUS_DESCRIPTION_CHARACTERS - len("…"))
        body = {"state": state, "context": context, "description": text, "target_url": url}
        _json(self._send("POST", f"{self._url}/statuses/{commit}", body))

    def _list(self, kind: type[Model], path: str, **query: str) -> Iterator[Model]:
        url: str | None = f"{self._url}/{path}?{urlencode({**query, 'per_page': 100})}"
        while url is not None:
            response = self._send("GET", url)
            page = _json(response)
            if not isinstance(page, list):
                raise GitHubError(f"GitHub's answer to {path} is not a list")
            yield from (_parse(kind, item) for item in page)
            link = _NEXT_PAGE.search(response.headers.get("Link", ""))
            url = link[1] if link else None
            if url is not None and not url.startswith(f"{self._api_url}/"):
                raise GitHubError(f"the next page of {path} lies outside GITHUB_API_URL")

    def _send(
        self, method: str, url: str, body: object = None, *, repeatable: bool = True
    ) -> Response:
        """Sends and retries. `repeatable` says that GitHub may get the request twice."""
        if not self._api_url:
            raise GitHubError("GITHUB_API_URL is not set")
        request = Request(method, url, self._headers, None if body is None else json_bytes(body))
        # Once retrying has failed, each later request gets a single try.
        pauses = [] if self._is_down else list(RETRY_PAUSES)
        while True:
            try:
                response = self._send_within_rate_limits(request)
            except TransportError as error:
                if error.cause == "unusable":
                    raise GitHubError(str(error)) from None
                message, maybe_received = str(error), error.maybe_received
            else:
                if response.ok:
                    self._is_down = False
                    return response
                if response.status < 500:
                    raise GitHubError(_describe(response), response.status)
                message, maybe_received = _describe(response), True
            if maybe_received and not repeatable:
                raise ResponseLost(message)
            if not pauses:
                self._is_down = True
                raise GitHubError(message)
            time.sleep(pauses.pop(0))

    def _send_within_rate_limits(self, request: Request) -> Response:
        retries = 0
        while True:
            response = asyncio.run(self._send_once(request))
            wait = _rate_limit_wait(response, retries)
            if wait is None:
                return response
            if self._seconds_waited + wait > RATE_LIMIT_SECONDS or retries == RATE_LIMIT_RETRIES:
                raise GitHubError(f"{_describe(response)}; it asks to wait {wait:.0f} s")
            self._seconds_waited += wait
            retries += 1
            time.sleep(wait)

    async def _send_once(self, request: Request) -> Response:
        async with HttpClient(self._env, keep_alive=False) as client:
            return await client.send(request, timeout=REQUEST_SECONDS)


def _rate_limit_wait(response: Response, retries: int) -> float | None:
    """Returns the seconds to wait, or None if the response is not about a rate limit."""
    if response.status not in (403, 429):
        return None
    if (seconds := retry_after(response.headers)) is not None:
        return seconds
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - _server_time(response), 0) + 1
    if response.status == 429 or "rate limit" in response.text.lower():
        return SECONDARY_LIMIT_SECONDS * 2.0**retries
    return None


def _server_time(response: Response) -> float:
    try:
        return parsedate_to_datetime(response.headers.get("Date", "")).timestamp()
    except ValueError:
        return time.time()


def _describe(response: Response) -> str:
    try:
        return f"GitHub answered {response.status}: {excerpt(str(response.json()['message']))}"
    except (ValueError, KeyError, TypeError):
        return f"GitHub answered {response.status}"


def _json(response: Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubError("GitHub's answer is not JSON; is a proxy in the way?") from None


def _parse(kind: type[Model], document: object) -> Model:
    try:
        return kind.model_validate(document)
    except ValidationError:
        raise GitHubError(f"GitHub's answer is not a {kind.__name__}") from None
