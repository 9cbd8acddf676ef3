"""Tells an agent that hangs from a provider that is slow or down."""

from collections.abc import Iterable, Sequence

from turngate.compare.pairs import CasePair, CaseTrials
from turngate.results.record import Trial

# A hang gets only this many confirming trials, since each takes the whole timeout.
HANG_TRIALS = 3


def keeps_timing_out(pair: CasePair) -> bool:
    """Whether it timed out in every trial here, but in no more than a few of the base's."""
    if not all(map(_timed_out, pair.head.trials)):
        return False
    return pair.base is None or 2 * sum(map(_timed_out, pair.base.trials)) < len(pair.base.trials)


def may_hang(pair: CasePair) -> bool:
    """Whether it keeps timing out, and the base's agent has not been seen to do the same."""
    return keeps_timing_out(pair) and not (pair.controls and all(map(_timed_out, pair.controls)))


def answered_cases(pairs: Iterable[CasePair]) -> list[CaseTrials]:
    """The cases that were answered to the end in their first trial."""
    return [pair.head for pair in pairs if _answered(pair.head.trials[0])]


def others_answer(pairs: Iterable[CasePair]) -> bool:
    """Whether some cases were answered, and still were when they were last tried."""
    latest = [side.trials[-1] for side in answered_cases(pairs)]
    return bool(latest) and all(_answered(trial) for trial in latest if trial.confirming)


def hanging(pairs: Sequence[CasePair], budget: int) -> set[str]:
    """Names the cases whose timeouts come from the agent, and not from its provider."""
    needed = min(budget, HANG_TRIALS) or 1
    names = {p.head.name for p in pairs if may_hang(p) and p.head.confirming_count >= needed}
    return names if names and others_answer(pairs) else set()


def _timed_out(trial: Trial) -> bool:
    return trial.fault is not None and trial.fault.kind == "timeout"


def _answered(trial: Trial) -> bool:
    return trial.fault is None or trial.fault.kind == "crash"
