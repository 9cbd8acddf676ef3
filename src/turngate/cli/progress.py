"""Runs suites from a command, with a clean stop on a signal.

Progress is a live bar on a terminal, and plain lines in a log.
"""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from turngate.cli.console import tell
from turngate.compare.comparison import Baseline, ComparedRuns
from turngate.report.escaping import plain_line
from turngate.results.outputs import OutputGuard
from turngate.results.record import Trial
from turngate.run.budget import Budget
from turngate.run.control import BaseAgent
from turngate.run.stopping import stop_on_signals
from turngate.run.suites import run_suites
from turngate.settings.options import Progress, RunOptions
from turngate.suite.models import Suite
from turngate.text import shorten_middle
from turngate.verdict.outcome import PullRequestCheck

if TYPE_CHECKING:
    import rich.progress

# A log gets about this many lines of each kind, however large the suite.
_LOG_LINES = 100
_NAME_WIDTH = 70
_WHY_MORE = {
    "confirming": "Rerunning what looks newly broken, to tell a break from chance.",
    "control": "Running the base commit's own agent on what fails.",
}


def run_with_progress(
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
    baseline: Baseline | None = None,
    check: PullRequestCheck | None = None,
    base_agent: BaseAgent | None = None,
    guard: OutputGuard | None = None,
    budget: Budget | None = None,
) -> ComparedRuns:
    async def run() -> ComparedRuns:
        with stop_on_signals() as stop, _progress(plain=options.show_output) as progress:
            return await run_suites(
                suites,
                options,
                env=env,
                cwd=cwd,
                baseline=baseline,
                check=check,
                base_agent=base_agent,
                guard=guard,
                budget=budget,
                progress=progress,
                stop=stop,
            )

    return asyncio.run(run())


@contextmanager
def _progress(*, plain: bool) -> Iterator[Progress]:
    if plain or not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield _LogProgress()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, SpinnerColumn, TimeElapsedColumn
    from rich.progress import Progress as Display

    columns = (SpinnerColumn(), BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True, highlight=False)
    with Display(*columns, "{task.description}", console=console, transient=True) as display:
        yield _BarProgress(display)


class _CountingProgress(Progress):
    def __init__(self) -> None:
        self.total = 0
        self.counts: Counter[str] = Counter()

    def planned(self, conversations: int) -> None:
        self.total = conversations

    def count(self, result: Trial) -> int:
        """Returns how many planned trials have finished."""
        self.counts[result.outcome if result.purpose == "first" else result.purpose] += 1
        return self.counts.total() - self.counts["confirming"] - self.counts["control"]

    def tally(self) -> str:
        kinds = ("passed", "failed", "errored", "confirming", "control")
        return ", ".join(f"{self.counts[kind]:,} {kind}" for kind in kinds if self.counts[kind])


class _LogProgress(_CountingProgress):
    def notice(self, text: str) -> None:
        tell(f"note: {text}")

    def finished(self, result: Trial) -> None:
        done = self.count(result)
        if result.purpose != "first":
            if self.counts[result.purpose] == 1:
                tell(_WHY_MORE[result.purpose])
            return
        place = f"[{done:>{len(str(self.total))}}/{self.total}]"
        if self.total <= _LOG_LINES or (
            not result.passed and done - self.counts["passed"] <= _LOG_LINES
        ):
            tell(f"{place} {_describe(result)}")
        elif done == self.total or done % (self.total // 10) == 0:
            tell(f"{place} {self.tally()}")


class _BarProgress(_CountingProgress):
    def __init__(self, display: "rich.progress.Progress") -> None:
        super().__init__()
        self._display = display
        self._task = display.add_task("starting the agent", total=None)

    def notice(self, text: str) -> None:
        self._display.console.print(f"note: {plain_line(text)}", markup=False, emoji=False)

    def planned(self, conversations: int) -> None:
        super().planned(conversations)
        self._display.update(self._task, total=conversations, description="")

    def finished(self, result: Trial) -> None:
        self._display.update(self._task, completed=self.count(result), description=self.tally())


def _describe(result: Trial) -> str:
    name = shorten_middle(result.case, _NAME_WIDTH)
    trial = f" (trial {result.number + 1})" if result.number else ""
    first = next((turn for turn in result.turns if turn.outcome == result.outcome), None)
    where = "" if result.passed or first is None else f" at turn {first.index + 1}"
    return f"{result.outcome:<7} {name}{trial}{where}"
