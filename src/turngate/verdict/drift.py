"""What drift means for a run as a whole."""

from collections.abc import Iterator, Sequence

from turngate.compare.comparison import Change, ComparedRuns
from turngate.compare.pairs import CasePair
from turngate.results.summary import TurnRate
from turngate.text import counted
from turngate.values import replace
from turngate.verdict.notes import HOW_TO_SETTLE

_ALSO_BEFORE = "The last baseline's commit now fails it too."


def left_untested(pairs: Sequence[CasePair], changes: Sequence[Change]) -> str | None:
    """Says so if drift has broken most of the turns that could have tested the change."""
    lost = {(change.case, change.turn_index) for change in changes if _is_lost_to_drift(change)}
    if not lost:
        return None
    reached = [
        (pair.head.name, index) in lost
        for pair in pairs
        for index in _reached_by_the_change(pair)
        if (pair.head.name, index) in lost or any(turn.passed for turn in pair.head.at(index))
    ]
    if 2 * sum(reached) <= len(reached):
        return None
    return (
        f"Of the {counted(len(reached), 'turn')} that could have tested this change, "
        f"{sum(reached):,} now mostly {'fails' if sum(reached) == 1 else 'fail'} on the base too. "
        "Run it again once the model or service has recovered, or the base branch has run again."
    )


def with_drift_blocking(compared: ComparedRuns) -> ComparedRuns:
    """Makes drift block in a run that becomes the baseline, since no later run will see it."""
    comparison, rate = compared.comparison, compared.comparison.pass_rate
    declined = rate is not None and rate.on_base_too
    if not declined and not any(change.on_base_too for change in comparison.changes):
        return compared
    news = {"kind": "newly_failing", "blocks": True, "note": _ALSO_BEFORE}
    update = {
        "verdict": "regressed",
        "changes": tuple(
            c.model_copy(update=news) if c.on_base_too else c for c in comparison.changes
        ),
        "pass_rate": rate.model_copy(update={"blocks": True}) if rate and declined else rate,
        "notes": tuple(note for note in comparison.notes if note != HOW_TO_SETTLE),
    }
    return replace(compared, comparison=comparison.model_copy(update=update))


def _reached_by_the_change(pair: CasePair) -> Iterator[int]:
    first = pair.head.trials[0]
    if not first.unchanged:
        start = first.replay.change.turn_index if first.replay and first.replay.change else 0
        yield from range(start, len(first.turns))


def _is_lost_to_drift(change: Change) -> bool:
    """Whether it mostly passed in the base's history, and now mostly fails under both agents."""
    now = (change.control_rate, change.head_rate)
    return _mostly(change.base_rate) and all(rate and not _mostly(rate) for rate in now)


def _mostly(rate: TurnRate | None) -> bool:
    return rate is not None and 2 * rate.passes > rate.trials
