"""GitHub's REST API, under GitHub's own rules for waiting and retrying."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

from turngate.errors import TurngateError
from turngate.net.client import HttpClient, Request, Response, TransportError, json_bytes
from turngate.net.retry import retry_after

REQUEST_SECONDS = 30
RETRY_PAUSES = (0.5, 1.0, 2.0)
RATE_LIMIT_RETRIES = 5
# All told. A job must not idle for the hour that a spent limit can take to come back.
RATE_LIMIT_SECONDS = 300
SECONDARY_LIMIT_SECONDS = 60

_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')


class GitHubError(TurngateError):
    """`status` is None when no usable answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Refused(GitHubError):
    """The token may not do this."""


class MaybeDone(GitHubError):
    """A request that must not be sent twice failed after GitHub may have acted on it."""


class _Setback(Exception):
    def __init__(self, error: GitHubError, *, maybe_done: bool) -> None:
        self.error, self.maybe_done = error, maybe_done


class GitHubClient:
    def __init__(
        self,
        api_url: str,
        token: str,
        env: Mapping[str, str],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._api_url = api_url
        self._token = token
        self._env = env
        self._sleep = sleep
        self._waited = 0.0
        self._is_down = False

    def get(self, path: str) -> Any:
        return _json(self._send("GET", self._api_url + path, None, repeatable=True))

    def list(self, path: str, **query: str) -> Iterator[Any]:
        url: str | None = f"{self._api_url}{path}?{urlencode({**query, 'per_page': 100})}"
        while url is not None:
            response = self._send("GET", url, None, repeatable=True)
            page = _json(response)
            if not isinstance(page, list):
                raise GitHubError(f"GitHub's answer to {path} is not a list")
            yield from page
            link = _NEXT_PAGE.search(response.headers.get("Link", ""))
            url = link[1] if link else None
            if url is not None and not url.startswith(f"{self._api_url}/"):
                raise GitHubError(f"the next page of {path} lies outside GITHUB_API_URL")

    def write(self, method: str, path: str, body: Mapping[str, Any], *, repeatable: bool) -> Any:
        """`repeatable` says that the request does no harm if GitHub gets it twice."""
        return _json(self._send(method, self._api_url + path, body, repeatable=repeatable))

    def pause(self, attempt: int) -> None:
        self._sleep(RETRY_PAUSES[min(attempt, len(RETRY_PAUSES) - 1)])

    def _send(
        self, method: str, url: str, body: Mapping[str, Any] | None, *, repeatable: bool
    ) -> Response:
        if not self._api_url:
            raise GitHubError("GITHUB_API_URL is not set")
        request = Request(method, url, self._headers(), None if body is None else json_bytes(body))
        attempt = 0
        while True:
            try:
                response = self._within_rate_limits(request)
            except _Setback as setback:
                if setback.maybe_done and not repeatable:
                    raise MaybeDone(str(setback.error), setback.error.status) from None
                # Once retrying has failed, each later request gets a single try.
                if self._is_down or attempt == len(RETRY_PAUSES):
                    self._is_down = True
                    raise setback.error from None
                self.pause(attempt)
                attempt += 1
            else:
                self._is_down = False
                return response

    def _within_rate_limits(self, request: Request) -> Response:
        for limited in range(RATE_LIMIT_RETRIES + 1):
            response = self._once(request)
            if response.ok:
                return response
            message = _describe(response)
            wait = _rate_limit_wait(response, limited)
            if wait is None:
                if response.status >= 500:
                    raise _Setback(GitHubError(message, response.status), maybe_done=True)
                kind = Refused if response.status in (401, 403) else GitHubError
                raise kind(message, response.status)
            if self._waited + wait > RATE_LIMIT_SECONDS or limited == RATE_LIMIT_RETRIES:
                break
            self._waited += wait
            self._sleep(wait)
        raise GitHubError(f"{message}; it asks to wait {wait:.0f} s", response.status)

    def _once(self, request: Request) -> Response:
        async def send() -> Response:
            async with HttpClient(self._env, keep_alive=False) as client:
                return await client.send(request, timeout=REQUEST_SECONDS)

        try:
            return asyncio.run(send())
        except TransportError as error:
            if error.cause == "unusable":
                raise GitHubError(str(error)) from None
            raise _Setback(GitHubError(str(error)), maybe_done=error.maybe_received) from None

    def _headers(self) -> dict[str, str]:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        return {**headers, "Authorization": f"Bearer {self._token}"} if self._token else headers


def _rate_limit_wait(response: Response, earlier: int) -> float | None:
    """None for anything but a rate limit: a 403 also means no permission, or a locked PR."""
    if response.status not in (403, 429):
        return None
    if (seconds := retry_after(response.headers)) is not None:
        return seconds
    reset = response.headers.get("X-RateLimit-Reset", "")
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - _server_time(response), 0) + 1
    if response.status == 429 or "rate limit" in response.text.lower():
        return SECONDARY_LIMIT_SECONDS * 2.0**earlier
    return None


def _server_time(response: Response) -> float:
    try:
        return parsedate_to_datetime(response.headers.get("Date", "")).timestamp()
    except ValueError:
        return time.time()


def _describe(response: Response) -> str:
    try:
        said = f": {response.json()['message']}"[:300]
    except (ValueError, KeyError, TypeError):
        said = ""
    return f"GitHub answered {response.status}{said}"


def _json(response: Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubError("GitHub's answer is not JSON; is a proxy in the way?") from None
