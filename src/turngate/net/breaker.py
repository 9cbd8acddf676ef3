"""Notices that an endpoint is plainly down, so that a run does not wait on every conversation."""

import asyncio
import math

from turngate.errors import NoReply
from turngate.net.setback import Setback

# Requests given up in a row, with no answer to any request between them.
GENERAL_FAILURES = 3
# A 500 or a hang can be one conversation's doing, so it takes more, and all of different cases.
FAILING_CASES = 6
# An endpoint that has answered before may only be restarting: requests are held this long.
GRACE_SECONDS = 15.0
PROBE_SECONDS = 1.0
_POLL_SECONDS = 0.1


def _now() -> float:
    return asyncio.get_running_loop().time()


class Breaker:
    """While the endpoint is down, one request a second is let through to see if it is back."""

    def __init__(self) -> None:
        self._has_answered = False
        self._cases_that_failed: set[str] = set()
        self._general_failures = 0
        self._failing_cases = 0
        self._first_failure_at = math.inf
        self._down: Setback | None = None
        self._hold_until = 0.0
        self._next_probe_at = 0.0

    async def admit(self, deadline: float, own: Setback | None) -> bool:
        """Whether this request is the probe. Raises `NoReply` if it is not to be sent.

        `own` is what the request's last attempt met, if it made one.
        """
        while self._down is not None:
            now = _now()
            if self._next_probe_at <= now < deadline:
                self._next_probe_at = math.inf
                return True
            if now + _POLL_SECONDS >= min(self._hold_until, deadline):
                # Hangs may come of our own concurrency, and end with it.
                lasting = self._down.kind != "timeout"
                if own is not None:
                    raise NoReply("outage", own.message, own.detail, lasting=lasting)
                message = f"not sent, since earlier requests kept failing: {self._down.message}"
                raise NoReply("outage", message, lasting=lasting)
            await asyncio.sleep(_POLL_SECONDS)
        return False

    def probed(self) -> None:
        self._next_probe_at = _now() + PROBE_SECONDS

    def answered(self) -> None:
        self._has_answered = True
        self._general_failures = self._failing_cases = 0
        self._first_failure_at = math.inf
        self._down = None

    def failed(self, setback: Setback, case: str, began: float) -> None:
        """Count a request that was given up."""
        if setback.kind == "crash":
            self.answered()
            return
        now = _now()
        self._first_failure_at = min(self._first_failure_at, now)
        if setback.general:
            self._general_failures += 1
        elif case not in self._cases_that_failed:
            self._cases_that_failed.add(case)
            self._failing_cases += 1
        # Hanging conversations pile up until they fill every slot, and then fail together.
        # Only a request made after that shows that the endpoint itself is at fault.
        spreading = self._failing_cases >= FAILING_CASES and began >= self._first_failure_at
        if self._down is None and (self._general_failures >= GENERAL_FAILURES or spreading):
            self._down = setback
            self._next_probe_at = now + PROBE_SECONDS
            may_return = self._has_answered and (setback.retry or not setback.general)
            self._hold_until = now + GRACE_SECONDS if may_return else now
