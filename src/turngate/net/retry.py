"""The one retry policy, shared by model agents, http agents and judges."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

from turngate.errors import FaultKind, NoReply
from turngate.net.breaker import Breaker
from turngate.net.client import TransportError
from turngate.net.setback import Setback

RETRIES = 3
RATE_LIMIT_RETRIES = 8
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 30.0
# We stop just before the deadline, since we can say more than the runner about why.
_MARGIN_SECONDS = 0.02

T = TypeVar("T")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks for, as a number or as a date."""
    for name, scale in (("retry-after-ms", 1000), ("Retry-After", 1)):
        try:
            seconds = float(headers.get(name, "")) / scale
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    moment = _http_date(headers.get("Retry-After", ""))
    if moment is None:
        return None
    # By the server's own clock where it tells it: a runner's may be off.
    now = _http_date(headers.get("Date", "")) or datetime.now(UTC)
    return max((moment - now).total_seconds(), 0.0)


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def transport_setback(error: TransportError, *, repeatable: bool) -> Setback:
    """`repeatable` says that the request does no harm if the server gets it twice."""
    message = str(error)
    if not error.maybe_received:
        return Setback("outage", message, retry=error.cause == "unreachable", general=True)
    kind: FaultKind = "timeout" if error.cause == "timeout" else "outage"
    return Setback(kind, message, retry=repeatable and error.cause != "too_large")


class RetryPolicy:
    """Retries the requests to one endpoint, and stops sending when it is plainly down."""

    def __init__(self, address: str, max_retries: int | None = None) -> None:
        self._address = address
        self._max_retries = max_retries
        self._breaker = Breaker()

    async def run(self, attempt: Callable[[], Awaitable[T]], *, deadline: float, case: str) -> T:
        """Call `attempt` until it raises no `Setback`. Raises `NoReply`, before the deadline."""
        clock = asyncio.get_running_loop().time
        deadline -= _MARGIN_SECONDS
        began = clock()
        attempts = 0
        setback: Setback | None = None
        while True:
            probing = await self._breaker.admit(deadline, setback)
            attempts += 1
            try:
                async with asyncio.timeout_at(deadline):
                    answer = await attempt()
            except Setback as latest:
                setback = latest
            except TimeoutError:
                # Time spent on an outage must not turn it into the agent's own timeout.
                setback = setback or Setback("timeout", f"{self._address} did not answer in time")
            else:
                self._breaker.answered()
                return answer
            finally:
                if probing:
                    self._breaker.probed()
            if probing and setback.retry:
                continue
            wait = self._wait(setback, attempts)
            if wait is None or clock() + wait >= deadline:
                self._breaker.failed(setback, case, began)
                raise self._given_up(setback, attempts, out_of_time=wait is not None)
            await asyncio.sleep(wait)

    def _wait(self, setback: Setback, attempts: int) -> float | None:
        usual = RATE_LIMIT_RETRIES if setback.rate_limit else RETRIES
        retries = usual if self._max_retries is None else self._max_retries
        if not setback.retry or attempts > retries:
            return None
        if setback.wait is not None:
            return setback.wait + random.uniform(0.0, min(setback.wait / 4, FIRST_WAIT_SECONDS))
        longest = min(FIRST_WAIT_SECONDS * 2.0 ** min(attempts - 1, 16), LONGEST_WAIT_SECONDS)
        return longest * random.uniform(0.5, 1.0)

    def _given_up(self, setback: Setback, attempts: int, *, out_of_time: bool) -> NoReply:
        notes = [f"tried {attempts} times"] if attempts > 1 else []
        if out_of_time and setback.wait:
            notes.append(f"it asks to wait {setback.wait:g} s, which is past the timeout")
        suffix = f" ({'; '.join(notes)})" if notes else ""
        # A new conversation is worth trying after a request that could not be repeated in its own,
        # and after a hang, which our other requests may have caused.
        retries_spent = setback.retry or self._max_retries == 0
        lasting = setback.kind == "outage" and (setback.lasting or setback.general or retries_spent)
        return NoReply(setback.kind, setback.message + suffix, setback.detail, lasting=lasting)
