"""Tells an outage from a crash, and describes either. No provider's library is imported."""

from __future__ import annotations

import re
import traceback
from typing import Any

from .plain import attribute, printed
from .providers import is_outage, lasting_cause
from .tracebacks import format_traceback

_MAX_CAUSES = 20
_MESSAGE_CHARACTERS = 1_000

# Names of exception classes, or of their bases.
_UNAVAILABLE = frozenset(
    {
        # The standard library; requests, urllib3 and botocore use the first name too.
        *("ConnectionError", "TimeoutError", "timeout", "gaierror", "IncompleteRead"),
        # OpenAI, Anthropic and the clients modelled on theirs.
        *("APIConnectionError", "APITimeoutError", "RateLimitError", "OverloadedError"),
        # httpx
        *("TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError"),
        # requests, aiohttp
        *("Timeout", "ChunkedEncodingError", "ClientConnectionError", "ClientPayloadError"),
        # AWS, Google, Azure
        *("ThrottlingException", "ServiceRequestError", "ServiceResponseError"),
    }
)
_NO_CREDENTIALS = ("NoCredentialsError", "DefaultCredentialsError", "ClientAuthenticationError")
# The `type` or `code` of an error that arrives inside a stream, whose status was 200.
_UNAVAILABLE_CODES = ("api_error", "server_error")
_KEY = r"(?:api[ _-]?(?:key|token)|credentials)"
_MISSING_KEY = (
    rf"(?is){_KEY}\b.{{0,80}}"
    r"(?:must be (?:set|provided)|not (?:set|found|provided)|is (?:missing|required))"
    rf"|\b(?:missing|no|did not find|set the)\b.{{0,40}}{_KEY}\b"
    r"|could not resolve authentication method"
)
_KEY_VARIABLE = r"[A-Z0-9_]*(?:KEY|TOKEN|SECRET|CREDENTIALS)(?:_ID)?"
# Python's own words for a mistake in the code, which may well mention `api_key`.
_MISTAKES = (AttributeError, NameError, LookupError, ImportError, SyntaxError, ArithmeticError)


def describe_failure(error: BaseException) -> dict[str, Any]:
    """The `kind`, `message`, `detail` and `lasting` of a fault."""
    outage = _outage_behind(error, _MAX_CAUSES)
    message = _summary(error)
    if outage is not None and outage is not error and printed(outage) not in message:
        message = f"{message} (caused by {_summary(outage)})"
    return {
        "kind": "crash" if outage is None else "outage",
        "message": message,
        "detail": format_traceback(error),
        "lasting": outage is not None and _is_lasting(outage),
    }


def _is_lasting(outage: BaseException) -> bool:
    return _is_missing_key(outage) or lasting_cause(_status(outage), _words(outage)) is not None


def _words(error: BaseException) -> str:
    """The message, and the response's body, which some clients leave out of it."""
    if isinstance(error, _MISTAKES):
        return ""
    body = attribute(error, "body") or attribute(attribute(error, "response"), "text")
    return f"{printed(error)} {printed(body) if isinstance(body, (str, dict)) else ''}"


def _summary(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"called sys.exit({printed(error.code)[:_MESSAGE_CHARACTERS]})"
    members = _members(error)
    if len(members) == 1:
        return _summary(members[0])
    text = printed(error).strip()
    if len(text) > _MESSAGE_CHARACTERS:
        # Cut between words, so that no half of a secret escapes redaction.
        text = text[:_MESSAGE_CHARACTERS].rpartition(" ")[0] + " …"
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _members(error: BaseException) -> list[BaseException]:
    members = attribute(error, "exceptions")
    if not isinstance(members, (list, tuple)):
        return []
    return [
        member for member in members if isinstance(member, BaseException) and member is not error
    ]


def _outage_behind(error: BaseException | None, depth: int) -> BaseException | None:
    if error is None or depth == 0:
        return None
    members = _members(error)
    if members:
        # One real crash among outages is still a crash.
        found = [_outage_behind(member, depth - 1) for member in members]
        return None if any(item is None for item in found) else found[0]
    status = _status(error)
    if is_outage(status, _words(error)) or _is_unavailable(error) or _is_missing_key(error):
        return error
    if status is not None:
        return None
    return _outage_behind(_cause(error), depth - 1)


def _cause(error: BaseException) -> BaseException | None:
    reason = error.__cause__ or attribute(error, "reason")
    if isinstance(reason, BaseException):
        return reason
    # `raise MyError(...)` in a handler passes the failure on. A KeyError there is a new one.
    deliberate = type(error) in (Exception, RuntimeError) or type(error).__module__ != "builtins"
    return error.__context__ if deliberate and not error.__suppress_context__ else None


def _status(error: BaseException) -> int | None:
    response = attribute(error, "response")
    candidates = [
        attribute(owner, name)
        for owner in (error, response)
        for name in ("status_code", "status", "http_status")
    ]
    if isinstance(response, dict) and isinstance(response.get("ResponseMetadata"), dict):
        candidates.append(response["ResponseMetadata"].get("HTTPStatusCode"))
    if type(error).__module__.startswith(("urllib", "google")):
        candidates.append(attribute(error, "code"))
    for status in candidates:
        if isinstance(status, str) and re.fullmatch(r"[0-9]{3}", status):
            status = int(status)
        if isinstance(status, int) and 400 <= status <= 599:
            return status
    return None


def _is_unavailable(error: BaseException) -> bool:
    # A ConnectionError by descent, but nearly always about a child process.
    if isinstance(error, BrokenPipeError):
        return False
    if any(kind.__name__ in _UNAVAILABLE for kind in type(error).__mro__):
        return True
    body = attribute(error, "body")
    if isinstance(body, dict):
        body = body.get("error", body)
    return isinstance(body, dict) and any(
        body.get(key) in _UNAVAILABLE_CODES for key in ("type", "code")
    )


def _is_missing_key(error: BaseException) -> bool:
    if any(kind.__name__ in _NO_CREDENTIALS for kind in type(error).__mro__):
        return True
    if isinstance(error, KeyError):
        name = error.args[0] if error.args else None
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        in_environ = bool(frames) and frames[-1].f_globals.get("__name__") == "os"
        return in_environ and isinstance(name, str) and bool(re.fullmatch(_KEY_VARIABLE, name))
    text = printed(error)[:_MESSAGE_CHARACTERS]
    if isinstance(error, _MISTAKES) or (isinstance(error, TypeError) and "argument" in text):
        return False
    return re.search(_MISSING_KEY, text) is not None
