"""Sends one HTTP request, once. Retrying is left to the caller."""

import asyncio
import json
import os
import ssl
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, lru_cache, partial
from typing import Any, Literal, Self

import aiohttp
from msgspec import Struct, field
from yarl import URL

from turngate.errors import NoReply
from turngate.limits import MIB, WIRE_MESSAGE_BYTES
from turngate.net.routes import container_advice, is_loopback, proxy_for, trusted_authorities
from turngate.net.sse import EventParser, ServerEvent
from turngate.text import quote
from turngate.values import replace
from turngate.version import VERSION

CONNECT_SECONDS = 10.0
MOST_REDIRECTS = 5
_COMPACT_JSON = json.JSONEncoder(separators=(",", ":"), default=str)

# unusable: the request, proxy or certificate is wrong. unreachable: no connection was made.
# In both cases the server saw nothing; after any other it may have acted on the request.
Cause = Literal["unusable", "unreachable", "cut", "timeout", "too_large"]
IsLast = Callable[[ServerEvent], bool]


class TransportError(Exception):
    """No whole response arrived. The message never holds a credential."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause

    @property
    def maybe_received(self) -> bool:
        return self.cause not in ("unusable", "unreachable")


class Request(Struct, frozen=True):
    method: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None

    # It may hold a credential, so no log or traceback may show it.
    __repr__ = object.__repr__


class Response(Struct, frozen=True):
    status: int
    # Names are looked up without regard to case.
    headers: Mapping[str, str]
    body: bytes
    charset: str | None = None
    # A successful `text/event-stream` has these, and an empty `body`.
    events: tuple[ServerEvent, ...] | None = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        """Decodes the body in its stated charset. Raises `NoReply` if that charset is unknown."""
        try:
            return self.body.decode(self.charset or "utf-8-sig", "replace")
        except (LookupError, ValueError):
            message = f"the response states the unknown charset {quote(f'{self.charset}')}"
            raise NoReply("outage", message, lasting=True) from None

    def json(self) -> Any:
        """Parses the body. Raises `ValueError`."""
        return parse_json(self.text)


class Arrived(Struct):
    """Gathers a response as it arrives, so that its start can be read even if it never ends."""

    # The response without its body. It is None until the headers have come.
    head: Response | None = None
    chunks: list[bytes] = field(default_factory=list)
    events: list[ServerEvent] = field(default_factory=list)

    def begin(self, head: Response) -> None:
        self.head, self.chunks, self.events = head, [], []

    @property
    def response(self) -> Response:
        assert self.head is not None
        if self.head.events is not None:
            return replace(self.head, events=tuple(self.events))
        return replace(self.head, body=b"".join(self.chunks))


def parse_json(text: str) -> Any:
    """Parses JSON, and raises only `ValueError`, even for nesting that is too deep."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def json_bytes(value: Any) -> bytes:
    """Encodes JSON as ASCII, so that a lone surrogate in a reply can still be sent back."""
    return _COMPACT_JSON.encode(value).encode("ascii")


def merge_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """Merges headers, with later ones winning. It strips values, as a pasted key may need."""
    merged = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}
    return {name: value.strip() for name, value in merged.values()}


def parse_url(address: str) -> URL:
    """Parses an HTTP address. Raises `ValueError`, whose message does not repeat the address."""
    try:
        url = URL(address.strip())
    except ValueError:
        raise ValueError("is not a valid address") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("must start with http:// or https:// and a host")
    return url


def public_address(url: URL | str) -> str:
    """Returns an address without its user, password and query, which may hold a key."""
    url = URL(url)
    return f"{url.origin()}{url.raw_path}"


class HttpClient:
    """Sends requests by the proxies and certificates that `env` names. Close it when done.

    Without `keep_alive` every request has a connection of its own, so a dropped one is never
    just an idle connection that the server closed.
    """

    def __init__(self, env: Mapping[str, str], *, keep_alive: bool = True) -> None:
        self._env = env
        self._proxy_for = lru_cache(partial(proxy_for, env=env))
        # Loading certificates is slow, and plain HTTP needs none.
        self._authorities = cache(partial(trusted_authorities, env))
        self._keep_alive = keep_alive
        self._session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None

    async def send(
        self,
        request: Request,
        *,
        timeout: float | None = None,
        cookies: aiohttp.CookieJar | None = None,
        is_last: IsLast | None = None,
        max_bytes: int = WIRE_MESSAGE_BYTES,
        arrived: Arrived | None = None,
    ) -> Response:
        """Returns the response, whatever its status. Raises `TransportError`.

        `is_last` ends an event stream that the server would keep open.
        """
        read = partial(_read, is_last=is_last, max_bytes=max_bytes, arrived=arrived or Arrived())
        try:
            url = parse_url(request.url)
        except ValueError as error:
            raise TransportError("unusable", f"the request's address {error}") from None
        try:
            async with asyncio.timeout(timeout):
                for _ in range(MOST_REDIRECTS):
                    response = await self._exchange(request, url, cookies, read)
                    redirected = _redirected(request, url, response)
                    if redirected is None:
                        break
                    request, url = redirected, URL(redirected.url)
                return response
        except TimeoutError:
            message = f"{public_address(url)} did not answer within {timeout:.3g} s"
            raise TransportError("timeout", message) from None

    def _open_session(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, force_close=not self._keep_alive),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": f"turngate/{VERSION}"},
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            )
            # aiohttp would send a PUT or DELETE again by itself, and has no public switch.
            self._session._retry_connection = False
        return self._session

    async def _exchange(
        self,
        request: Request,
        url: URL,
        cookies: aiohttp.CookieJar | None,
        read: Callable[[aiohttp.ClientResponse], Awaitable[Response]],
    ) -> Response:
        try:
            proxy = self._proxy_for(url)
        except ValueError as error:
            raise TransportError("unusable", str(error)) from None
        encrypted = "https" in (url.scheme, proxy and proxy.scheme)
        try:
            async with self._open_session().request(
                request.method,
                url,
                headers=_with_cookies(request.headers, cookies, url),
                data=request.body,
                allow_redirects=False,
                proxy=proxy,
                ssl=self._authorities()[0] if encrypted else True,
            ) as response:
                if cookies is not None:
                    cookies.update_cookies(response.cookies, url)
                return await read(response)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise self._explain(error, url, proxy) from None
        except ValueError:
            cause = "a header holds a line break, or it has both a password and Authorization"
            message = f"the request to {public_address(url)} cannot be sent: {cause}"
            raise TransportError("unusable", message) from None

    def _explain(self, error: Exception, url: URL, proxy: URL | None) -> TransportError:
        place = public_address(url)
        if proxy is not None:
            place += f" through the proxy {proxy.origin()}"
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return TransportError("unusable", self._untrusted(error.certificate_error, place))
        if isinstance(error, aiohttp.ClientHttpProxyError):
            cause: Cause = "unreachable" if error.status >= 500 else "unusable"
            return TransportError(cause, f"cannot reach {place}: it answered {error.status}")
        if isinstance(error, aiohttp.ClientConnectorError):
            reason = _os_reason(error.os_error)
        elif isinstance(error, aiohttp.ConnectionTimeoutError):
            reason = f"no connection within {CONNECT_SECONDS:g} s"
        else:
            not_http = isinstance(error, aiohttp.ClientResponseError)
            reason = "what it sent is not HTTP" if not_http else "the connection was closed early"
            return TransportError("cut", f"{place} sent no whole HTTP response: {reason}")
        message = f"cannot reach {place}: {reason}{container_advice(url, self._env)}"
        return TransportError("unreachable", message)

    def _untrusted(self, error: Exception, place: str) -> str:
        reason = getattr(error, "verify_message", None) or error
        advice = "set SSL_CERT_FILE to a PEM file with its certificate authority"
        if unreadable := self._authorities()[1]:
            advice = f"no certificate could be read from {', '.join(unreadable)}"
        return f"the certificate of {place} is not trusted ({reason}); {advice}"


def _os_reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return f"the TLS handshake failed ({error.reason}); does it speak plain http://?"
    if error.errno is not None and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or "the connection failed").lower()


def new_cookie_jar() -> aiohttp.CookieJar:
    # `unsafe` only means that it takes cookies from an IP address, such as 127.0.0.1.
    return aiohttp.CookieJar(unsafe=True, quote_cookie=False)


def _with_cookies(
    headers: Mapping[str, str], jar: aiohttp.CookieJar | None, url: URL
) -> Mapping[str, str]:
    # As in browsers, this machine counts as a secure place.
    if jar is not None and is_loopback(url.host or ""):
        url = url.with_scheme("https")
    if jar is None or not (cookies := jar.filter_cookies(url)):
        return headers
    given = [value for name, value in headers.items() if name.lower() == "cookie"]
    kept = [f"{cookie.key}={cookie.coded_value}" for cookie in cookies.values()]
    others = {name: value for name, value in headers.items() if name.lower() != "cookie"}
    return {**others, "Cookie": "; ".join(given + kept)}


async def _read(
    response: aiohttp.ClientResponse, is_last: IsLast | None, max_bytes: int, arrived: Arrived
) -> Response:
    streamed = response.status == 200 and response.content_type == "text/event-stream"
    parser = EventParser() if streamed else None
    charset, events = (None, ()) if streamed else (response.charset, None)
    arrived.begin(Response(response.status, response.headers, b"", charset, events))
    size = 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > max_bytes:
            message = f"{public_address(response.url)} sent more than {max_bytes / MIB:g} MiB"
            raise TransportError("too_large", message)
        if parser is None:
            arrived.chunks.append(chunk)
            continue
        for event in parser.feed(chunk):
            arrived.events.append(event)
            if is_last is not None and is_last(event):
                return arrived.response
    if parser is not None:
        arrived.events += parser.finish()
    return arrived.response


def _redirected(request: Request, url: URL, response: Response) -> Request | None:
    """Returns the request that follows a redirect, or None if it must not be followed."""
    if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
        return None
    try:
        target = parse_url(str(url.join(URL(response.headers["Location"]))))
    except ValueError:
        return None
    if response.status == 303:
        request = replace(request, method="GET", body=None)
    reads = request.method in ("GET", "HEAD") and request.body is None
    if response.status in (301, 302) and not reads:
        return None
    upgraded = (url.port, target.port, target.scheme) == (80, 443, "https")
    if target.origin() == url.origin() or (upgraded and target.host == url.host):
        return replace(request, url=str(target))
    # Any header, and the body too, may hold a credential: another host gets neither.
    return Request(request.method, str(target)) if reads else None
