"""Finds the checks that the base made and the head skips, since its agent retrieved nothing.

`require_context: false` is for turns that never retrieve. One that has stopped must not pass by it.
"""

from collections.abc import Iterable

from turngate.compare.pairs import CasePair
from turngate.results.record import GradedTurn
from turngate.suite.metrics import may_be_skipped, metric_name
from turngate.suite.models import Case

# An agent may retrieve only now and then, so a case gets this many trials to show that.
SKIP_TRIALS = 8
# Each turn that is seen to retrieve only now and then explains this many that seem to have stopped.
_EXPLAINED_BY_CHANCE = 3

# The names of the checks that a case skips, by turn.
Skipped = dict[int, list[str]]


def skippable_checks(case: Case) -> set[str]:
    return {metric_name(metric) for metric in case.every_metric() if may_be_skipped(metric)}


def newly_skipped(pairs: Iterable[CasePair]) -> dict[str, Skipped]:
    """Returns, by case, the checks that every reply of the base got and none of the head's did."""
    found: dict[str, Skipped] = {}
    unsteady = 0
    for pair in pairs:
        names = skippable_checks(pair.head.case)
        for index in range(len(pair.base_turns)) if names else ():
            turns = pair.head.at(index)
            base, head = _checks_made(pair.comparable_base(index)), _checks_made(turns)
            if not base or not any(turn.passed for turn in turns) or pair.known_failure(index):
                continue
            made_here = {name for checks in head for name in checks & names}
            if skipped := names.intersection(*base) - made_here:
                found.setdefault(pair.head.name, {})[index] = sorted(skipped)
            unsteady += any(not made_here <= checks for checks in (*base, *head))
    return found if sum(map(len, found.values())) > _EXPLAINED_BY_CHANCE * unsteady else {}


def _checks_made(trials: Iterable[GradedTurn]) -> list[set[str]]:
    return [{c.name for c in turn.checks if c.is_scored} for turn in trials if turn.has_reply]
