"""A run's progress: a live bar on a terminal, and plain lines in a log."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from turngate.cli.console import tell
from turngate.report.escaping import plain_line
from turngate.results.record import CaseResult
from turngate.run.options import Progress

if TYPE_CHECKING:
    import rich.progress

# A log gets about this many lines of each kind, however large the suite.
_LOG_LINES = 100
_NAME_WIDTH = 70


@contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield LogProgress()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, SpinnerColumn, TimeElapsedColumn
    from rich.progress import Progress as Display

    columns = (SpinnerColumn(), BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn())
    console = Console(stderr=True, highlight=False)
    with Display(*columns, "{task.description}", console=console, transient=True) as display:
        yield BarProgress(display)


class _CountingProgress(Progress):
    def __init__(self) -> None:
        self.total = 0
        self.counts: Counter[str] = Counter()

    def planned(self, conversations: int) -> None:
        self.total = conversations

    def count(self, result: CaseResult) -> int:
        """Returns how many planned trials have finished."""
        self.counts["confirming" if result.confirming else result.outcome] += 1
        return self.counts.total() - self.counts["confirming"]

    def tally(self) -> str:
        kinds = ("passed", "failed", "errored", "confirming")
        return ", ".join(f"{self.counts[kind]:,} {kind}" for kind in kinds if self.counts[kind])


class LogProgress(_CountingProgress):
    def notice(self, text: str) -> None:
        tell(f"note: {text}")

    def finished(self, result: CaseResult) -> None:
        done = self.count(result)
        if result.confirming:
            if self.counts["confirming"] == 1:
                tell("Rerunning what looks newly broken, to tell a break from chance.")
            return
        place = f"[{done:>{len(str(self.total))}}/{self.total}]"
        if self.total <= _LOG_LINES or (
            not result.passed and done - self.counts["passed"] <= _LOG_LINES
        ):
            tell(f"{place} {_describe(result)}")
        elif done == self.total or done % (self.total // 10) == 0:
            tell(f"{place} {self.tally()}")


class BarProgress(_CountingProgress):
    def __init__(self, display: "rich.progress.Progress") -> None:
        super().__init__()
        self._display = display
        self._task = display.add_task("starting the agent", total=None)

    def notice(self, text: str) -> None:
        self._display.console.print(f"note: {plain_line(text)}", markup=False, emoji=False)

    def planned(self, conversations: int) -> None:
        super().planned(conversations)
        self._display.update(self._task, total=conversations, description="")

    def finished(self, result: CaseResult) -> None:
        self._display.update(self._task, completed=self.count(result), description=self.tally())


def _describe(result: CaseResult) -> str:
    name = result.test_name
    if len(name) > _NAME_WIDTH:
        name = name[: _NAME_WIDTH - 1] + "…"
    trial = f" (trial {result.trial + 1})" if result.trial else ""
    first = next((turn for turn in result.turns if turn.outcome == result.outcome), None)
    where = "" if result.passed or first is None else f" at turn {first.turn_index + 1}"
    return f"{result.outcome:<7} {name}{trial}{where}"
