"""Ends work early and cleanly, on a signal or when the budget is spent."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from turngate.run.budget import BudgetSpent

T = TypeVar("T")

# How long cancelled conversations get to close, before the results are written regardless.
_CANCELLING_SECONDS = 1.5


@contextmanager
def stop_on_signals() -> Iterator[asyncio.Event]:
    """Sets an event on the first signal. GitHub sends a second while results are being saved."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    # A closed terminal stops the run too, unless `nohup` said otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        for number in signals
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if stop.is_set() else handler)


async def until_stopped(work: Coroutine[Any, Any, T], stop: asyncio.Event) -> T | None:
    working, stopping = asyncio.create_task(work), asyncio.create_task(stop.wait())
    try:
        await asyncio.wait((working, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopping.cancel()
        if working.cancel():
            await asyncio.wait((working,), timeout=_CANCELLING_SECONDS)
    if not working.done() or working.cancelled():
        return None
    error = working.exception()
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, BudgetSpent):
        return None
    if error is not None:
        raise error
    return working.result()
