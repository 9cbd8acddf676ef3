"""Tells an agent that hangs from a provider that is slow or down."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from turngate.compare.pairs import Pair
from turngate.compare.sides import Side
from turngate.results.record import CaseResult, TurnResult

# Each of them takes the whole timeout, so they are few.
HANG_TRIALS = 3


def may_hang(pair: Pair) -> bool:
    """It timed out in every trial here, and in fewer than half on the base."""
    if not all(map(timed_out, pair.head.trials)):
        return False
    return pair.base is None or 2 * sum(map(timed_out, pair.base.trials)) < len(pair.base.trials)


def timed_out(trial: CaseResult) -> bool:
    fault = trial.turns[-1].fault
    return fault is not None and fault.kind == "timeout"


def witnesses(pairs: Iterable[Pair]) -> list[Side]:
    """The conversations that were answered to the end in the first pass."""
    return [pair.head for pair in pairs if _answered(pair.head.trials[0])]


def others_answer(pairs: Iterable[Pair]) -> bool:
    """Some were answered, and none of those had stopped answering when it was last tried."""
    others = witnesses(pairs)
    return bool(others) and all(
        _answered(side.trials[-1]) for side in others if side.trials[-1].confirming
    )


def hanging(pairs: Sequence[Pair], budget: int) -> set[str]:
    """The conversations whose timeouts are the agent's own doing."""
    needed = min(budget, HANG_TRIALS) or 1
    names = {
        pair.head.name
        for pair in pairs
        if pair.head.trials[-1].confirming
        and len(pair.head.trials) - pair.head.first_pass >= needed
        and may_hang(pair)
    }
    return names if names and others_answer(pairs) else set()


def as_crashes(pair: Pair) -> Pair:
    """The pair with its timeouts counted as failures."""
    trials = [
        trial.model_copy(update={"turns": tuple(map(_as_crash, trial.turns))})
        for trial in pair.head.trials
    ]
    return replace(pair, head=replace(pair.head, trials=trials))


def _as_crash(turn: TurnResult) -> TurnResult:
    if turn.fault is None:
        return turn
    return turn.model_copy(update={"fault": turn.fault.model_copy(update={"kind": "crash"})})


def _answered(trial: CaseResult) -> bool:
    fault = trial.turns[-1].fault
    return fault is None or fault.kind == "crash"
