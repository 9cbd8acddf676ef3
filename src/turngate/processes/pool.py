"""Lends processes to one caller at a time, starting them when needed and reusing them."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from turngate.errors import NoReply, UsageError
from turngate.processes.channel import Channel

C = TypeVar("C", bound=Channel)

# Heavy imports in dozens of processes at once would starve the conversations under way.
_STARTS_AT_ONCE = max(8, 2 * (os.cpu_count() or 1))
# This leaves time for `atexit` handlers, such as those of coverage and tracing tools.
_EXIT_SECONDS = 1.0


class Pool(Generic[C]):
    """Gives each waiting caller the first process that is free, whether new or returned."""

    def __init__(self, start: Callable[[], Awaitable[C]], size: int | None = None) -> None:
        self._start = start
        self._size = size
        self._members: set[C] = set()
        self._idle: list[C] = []
        self._waiters: deque[asyncio.Future[C]] = deque()
        self._starting: set[asyncio.Task[None]] = set()
        self._ending: set[asyncio.Task[None]] = set()
        self._closed = False

    def add(self, member: C) -> None:
        self._members.add(member)
        self.release(member)

    async def acquire(self) -> C:
        """Waits for a free process. Raises `NoReply` if none can be started."""
        if self._closed:
            raise NoReply("interrupted", "the run is ending")
        while self._idle:
            member = self._idle.pop()
            if member.is_ready:
                return member
            self._retire(member)
        waiter: asyncio.Future[C] = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._grow()
        try:
            return await waiter
        except asyncio.CancelledError:
            if waiter in self._waiters:
                self._waiters.remove(waiter)
            elif not waiter.cancelled() and waiter.exception() is None:
                self.release(waiter.result())
            raise

    def release(self, member: C) -> None:
        if self._closed and member not in self._members:
            return
        if self._closed or not member.is_ready:
            self._retire(member)
            self._grow()
        elif waiter := self._next_waiter():
            waiter.set_result(member)
        else:
            self._idle.append(member)

    @asynccontextmanager
    async def borrowed(self) -> AsyncIterator[C]:
        member = await self.acquire()
        try:
            yield member
        finally:
            self.release(member)

    async def close(self) -> None:
        self._closed = True
        while waiter := self._next_waiter():
            waiter.set_exception(NoReply("interrupted", "the run is ending"))
        for task in self._starting:
            task.cancel()
        members, self._members = self._members, set()
        closing = [member.close(_EXIT_SECONDS) for member in members]
        await asyncio.gather(*self._starting, *self._ending, *closing, return_exceptions=True)

    def _next_waiter(self) -> asyncio.Future[C] | None:
        while self._waiters:
            waiter = self._waiters.popleft()
            if not waiter.done():
                return waiter
        return None

    def _retire(self, member: C) -> None:
        self._members.discard(member)
        task = asyncio.create_task(member.kill())
        self._ending.add(task)
        task.add_done_callback(self._ending.discard)

    def _grow(self) -> None:
        wanted = min(len(self._waiters), _STARTS_AT_ONCE)
        if self._size is not None:
            wanted = min(wanted, self._size - len(self._members))
        while not self._closed and len(self._starting) < wanted:
            self._starting.add(asyncio.create_task(self._start_one()))

    async def _start_one(self) -> None:
        try:
            self.add(await self._start())
        except (NoReply, UsageError, OSError) as error:
            self._start_failed(error)
        finally:
            self._starting = self._starting - {asyncio.current_task()}
        self._grow()

    def _start_failed(self, error: Exception) -> None:
        if self._members:
            # The code may hold a port or a lock, or memory may be short, so the pool stops growing.
            self._size = len(self._members)
        elif len(self._starting) == 1 and (waiter := self._next_waiter()):
            # The code did start before the first request, so this is an outage and not a crash.
            cause = error if isinstance(error, NoReply) else NoReply("outage", str(error))
            message = f"could not start a process: {cause.message}"
            waiter.set_exception(NoReply("outage", message, cause.detail, lasting=cause.lasting))
        elif len(self._starting) > 1:
            self._size = len(self._starting) - 1
