"""What the search takes over from the run that gave the verdict, and whether it is wanted."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from turngate.compare.comparison import Baseline, ComparedRuns
from turngate.control.commit import BaseCommit
from turngate.control.setup import HeadSetup
from turngate.run.budget import Budget
from turngate.suite.models import Suite


class SearchSetting(Struct, frozen=True):
    base: BaseCommit
    # One for each suite, as its control trials had it.
    heads: Sequence[HeadSetup]
    baseline: Baseline | None
    budget: Budget
    # Files that the run wrote, which are no part of the change.
    outputs: Collection[Path] = ()
    # The commit whose line numbers readers see, where that is not the one that was tested.
    shown_commit: str | None = None


def wants_a_search(compared: ComparedRuns, suites: Sequence[Suite]) -> bool:
    """Only a turn that the base's own agent can run, and that blocks, has a guilty edit."""
    control = compared.head.run.control
    if compared.head.partial or (control is not None and control.problem is not None):
        return False
    is_on = all(suite.execution.bisect for suite in suites)
    return is_on and any(each.blocks and each.kind == "newly_failing" for each in compared.changes)
