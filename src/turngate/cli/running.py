"""Runs suites from a command: with progress on screen, and a clean stop on a signal."""

import asyncio
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from turngate.cli.progress import show_progress
from turngate.compare.comparison import Baseline, Compared
from turngate.results.outputs import OutputGuard
from turngate.run.options import RunOptions
from turngate.run.suites import run_suites
from turngate.suite.models import Suite


def run_with_progress(
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
    baseline: Baseline | None = None,
    guard: OutputGuard | None = None,
) -> Compared:
    async def run() -> Compared:
        with _stop_on_signals() as stop, show_progress() as progress:
            return await run_suites(
                suites,
                options,
                env=env,
                cwd=cwd,
                baseline=baseline,
                guard=guard,
                progress=progress,
                stop=stop,
            )

    return asyncio.run(run())


@contextmanager
def _stop_on_signals() -> Iterator[asyncio.Event]:
    """A second signal changes nothing: GitHub sends one while the results are being saved."""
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
