"""Finds the checks that the base made and the head skips, since its agent retrieved nothing.

`require_context: false` is for turns that never retrieve. One that has stopped must not pass by it.
"""

from turngate.compare.pairs import CasePair
from turngate.results.record import GradedTurn
from turngate.suite.metrics import may_be_skipped, metric_name
from turngate.suite.models import Case

# An agent may retrieve only now and then, so it gets this many trials to do so.
SKIP_TRIALS = 8


def skippable_checks(case: Case) -> set[str]:
    return {metric_name(metric) for metric in case.every_metric() if may_be_skipped(metric)}


def newly_skipped(pair: CasePair) -> dict[int, list[str]]:
    """Returns, by turn, the checks that every reply of the base got and none of the head's did."""
    if pair.base is None or not (names := skippable_checks(pair.head.case)):
        return {}
    found = {}
    for index in range(len(pair.base_turns)):
        base = [_checks_made(turn) for turn in pair.comparable_base(index) if turn.has_reply]
        head = pair.head.at(index)
        if base and any(turn.passed for turn in head) and not pair.known_failure(index):
            found[index] = sorted(names.intersection(*base).difference(*map(_checks_made, head)))
    return {index: skipped for index, skipped in found.items() if skipped}


def _checks_made(turn: GradedTurn) -> set[str]:
    return {check.name for check in turn.checks if check.is_scored}
