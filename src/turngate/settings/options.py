"""The options of a run, and the interface through which it reports progress."""

import math
from pathlib import Path

from msgspec import Struct

from turngate.errors import UsageError
from turngate.results.record import Shard, Trial
from turngate.suite.models import Suite


class RunOptions(Struct, frozen=True, kw_only=True):
    """The flags of a run. An option that is None is taken from the suite."""

    # Where results and the journal go. None writes no file.
    output: Path | None = None
    # `module:function`, in place of the suite's agent.
    agent: str | None = None
    python: str | None = None
    repeats: int | None = None
    concurrency: int | None = None
    confirm: int | None = None
    timeout: float | None = None
    patterns: tuple[str, ...] = ()
    # Whole names of cases. They add to what `patterns` selects.
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    # Only the cases that did not pass in the results now at `output`.
    failed: bool = False
    shard: Shard | None = None
    resume: bool = False
    # A run of the base branch with `baseline-repeats: auto`: history decides the trials.
    builds_history: bool = False
    # Reuse no recorded response.
    live: bool = False
    show_output: bool = False
    # Counts from 1. Earlier turns are taken from the baseline.
    from_turn: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    # Recorded in the results.
    commit: str | None = None

    def __post_init__(self) -> None:
        for name, least in (
            ("repeats", 1),
            ("concurrency", 1),
            ("confirm", 0),
            ("from_turn", 1),
            ("max_tokens", 1),
        ):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int) or value < least):
                raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}")
        if self.max_cost is not None and not 0 < self.max_cost < math.inf:
            raise UsageError(f"max_cost must be a number of dollars above 0, not {self.max_cost!r}")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise UsageError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")

    def concurrency_for(self, suite: Suite) -> int:
        """Hooks reset and read one world, so by default no other conversation runs meanwhile."""
        is_chosen = "concurrency" in suite.execution.model_fields_set
        by_suite = 1 if suite.hooks and not is_chosen else suite.execution.concurrency
        return self.concurrency or by_suite


class Progress:
    """Is told of a run's progress. This base class prints nothing."""

    def notice(self, text: str) -> None:
        """Receives something that the user should know, which does not stop the run."""

    def planned(self, conversations: int) -> None:
        """Is called when all checks have passed, just before the first request."""

    def finished(self, trial: Trial) -> None:
        """Receives each graded trial. Confirming and control trials come after the planned ones."""
