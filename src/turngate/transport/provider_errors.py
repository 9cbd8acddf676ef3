"""Decides whose fault a model provider's error is, and whether to try again."""

import re
from dataclasses import dataclass
from typing import Any

from turngate.transport.client import Response
from turngate.transport.retry import retry_after
from turngate.transport.setback import Setback, excerpt, full_detail

# Providers report these under 400 or 429 as well, where they would pass for something else.
_NO_QUOTA = r"insufficient_quota|billing_(?:error|hard_limit|not_active)|credit balance"
_SPEND_LIMIT = r"usage limits?\b|spend(?:ing)? (?:limit|cap)|organization has been disabled"
_BAD_KEY = (
    r"invalid_api_key|authentication_error|api[ _-]?key (?:is )?(?:not valid|invalid|expired)"
)
_RETIRED_MODEL = r"model_not_found|model_decommissioned|model_deprecated"
_FILTERED = r"content_filter|content_policy_violation"
# An error inside a successful response has a type, but no status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


@dataclass(frozen=True, slots=True)
class ProviderError:
    status: int
    # The provider's type and code.
    labels: str
    message: str
    # How it arrived, for a person to read.
    arrival: str
    wait: float | None = None

    @classmethod
    def of_response(cls, response: Response) -> "ProviderError":
        try:
            labels, message, _ = _read(response.json())
        except ValueError:
            labels, message = "", ""
        if 300 <= response.status < 400:
            message = "a redirect, which the key must not follow; set `base_url` to its target"
        arrival = f"answered {response.status}"
        wait = retry_after(response.headers)
        return cls(response.status, labels, message or response.text, arrival, wait)

    @classmethod
    def of_body(cls, body: Any) -> "ProviderError":
        labels, message, status = _read(body)
        return cls(status, labels, message or str(body), "reported an error")

    @property
    def filtered(self) -> bool:
        """The provider's content filter turned the prompt down."""
        return self.status == 400 and re.search(_FILTERED, self.labels) is not None

    def setback(self, address: str) -> Setback:
        words = excerpt(self.message)
        message = f"{address} {self.arrival}" + (f": {words}" if words else "")
        detail = full_detail(self.message)
        if advice := self._lasting_cause(f"{self.labels} {words}".lower()):
            return Setback("outage", f"{message} ({advice})", detail, general=True)
        if self.status in (408, 409, 424, 425, 429) or self.status >= 498:
            limited = self.status == 429
            return Setback(
                "outage", message, detail, retry=True, rate_limit=limited, wait=self.wait
            )
        if self.status < 400:
            return Setback("outage", message, detail, general=True)
        return Setback("crash", message, detail)

    def _lasting_cause(self, words: str) -> str | None:
        """Advice for a fault that neither a retry nor the agent's code can mend."""
        if self.status >= 500:
            return None
        if self.status == 407:
            return "check the proxy's user and password"
        if self.status in (401, 403) or re.search(_BAD_KEY, words):
            return "check `api_key`"
        spent = self.status == 400 and re.search(_SPEND_LIMIT, words)
        if self.status == 402 or spent or re.search(_NO_QUOTA, words):
            return "the account's quota is used up"
        if self.status in (404, 405, 410) or re.search(_RETIRED_MODEL, words):
            return "check `model` and `base_url`, which for most servers ends in /v1"
        return None


def _read(body: Any) -> tuple[str, str, int]:
    """The labels, message and likely status in any of the shapes that servers give an error."""
    if isinstance(body, list) and body:
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        return "", error if isinstance(error, str) else "", 500
    kind, code = error.get("type"), error.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else None
    labels = " ".join(str(label) for label in (kind, code) if label)
    message = str(error.get("message") or error.get("detail") or "")
    return labels, message, status or _STATUS_OF_TYPE.get(str(kind), 500)
