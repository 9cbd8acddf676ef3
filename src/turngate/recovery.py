"""Waits out a short outage by trying again, a bounded number of times.

The caller says which attempts an outage has spoiled. For conversations, run/attempts.py does.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

# The seconds to wait before each further try.
PAUSES = (1.0, 3.0)
# When this many in a row do not recover, the outage is a long one, and the rest would not either.
_GIVE_UP_AFTER = 2

T = TypeVar("T")


class Reruns:
    """Reruns one thing at a time, since our own concurrency may have caused the outage."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()
        self._unrecovered = 0

    async def until_recovered(
        self, spoiled: T, attempt: Callable[[], Awaitable[T]], is_spoiled: Callable[[T], bool]
    ) -> T:
        """Returns the first attempt that is not spoiled, or else the last."""
        clock = asyncio.get_running_loop().time
        failed_at = clock()
        async with self._one_at_a_time:
            if self._unrecovered >= _GIVE_UP_AFTER:
                return spoiled
            for pause in PAUSES:
                await asyncio.sleep(failed_at + pause - clock())
                if not is_spoiled(latest := await attempt()):
                    self._unrecovered = 0
                    return latest
                failed_at = clock()
            self._unrecovered += 1
            return latest
