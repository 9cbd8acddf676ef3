"""Every turn of a run with its standing, for the formats that leave none out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from turngate.compare.comparison import Change
from turngate.report.causes import turn_outcome
from turngate.report.comparison_report import Story
from turngate.report.results_report import turn_summary, worst_turn
from turngate.report.runs import Run, first_pass, rate_text
from turngate.results.record import CaseResult, TurnRate

_CHARACTERS = 2_000


@dataclass(frozen=True, slots=True)
class Cell:
    # In the head's conversation; in the base's for a removed turn.
    index: int
    # An outcome, or the kind of a change. Every change that blocks is `newly_failing`.
    standing: str
    causes: tuple[str, ...] = ()
    follows: int | None = None
    base_rate: str | None = None
    head_rate: str | None = None
    base_index: int | None = None
    # The trials to show first.
    base_trial: int | None = None
    head_trial: int | None = None


@dataclass(frozen=True, slots=True)
class GridRow:
    case: str
    cells: tuple[Cell, ...]
    head: Sequence[CaseResult]
    base: Sequence[CaseResult] = ()


def _rate(trials: Sequence[CaseResult], index: int | None) -> str | None:
    outcomes = [
        t.turns[index].outcome for t in trials if index is not None and index < len(t.turns)
    ]
    return rate_text(TurnRate.of(outcomes))


def _lone_cell(
    trials: Sequence[CaseResult],
    index: int,
    base: Sequence[CaseResult] = (),
    base_index: int | None = None,
) -> Cell:
    held = {t.trial: t.turns[index] for t in first_pass(trials) if index < len(t.turns)}
    worst = worst_turn(list(held.values()))
    standing: str = turn_outcome(worst)
    if standing == "failed" and any(turn.passed for turn in held.values()):
        standing = "mixed"
    return Cell(
        index,
        standing,
        causes=() if worst.passed else turn_summary(first_pass(trials), index, _CHARACTERS).causes,
        base_rate=_rate(base, base_index) if base else None,
        head_rate=_rate(trials, index),
        base_index=base_index,
        head_trial=next(number for number, turn in held.items() if turn is worst),
    )


def _indexes(trials: Sequence[CaseResult]) -> range:
    return range(max(len(trial.turns) for trial in first_pass(trials)))


def results_grid(run: Run) -> Iterator[GridRow]:
    for name, trials in run.trials.items():
        yield GridRow(name, tuple(_lone_cell(trials, index) for index in _indexes(trials)), trials)


def _changed_cell(story: Story, change: Change) -> Cell:
    row = story.row(change, _CHARACTERS)
    is_new = row.blocks and change.kind == "added"
    return Cell(
        change.turn_index,
        "newly_failing" if row.blocks else change.kind,
        causes=(*row.causes, "this turn is new") if is_new else row.causes,
        follows=row.follows,
        base_rate=row.base_rate,
        head_rate=row.head_rate,
        base_index=story.sides.base_turn_index(change),
        base_trial=change.base_trial,
        head_trial=change.head_trial,
    )


def comparison_grid(story: Story) -> Iterator[GridRow]:
    sides = story.sides
    if not story.has_baseline:
        yield from results_grid(sides.head)
        return
    changed: dict[tuple[str, int], Change] = {}
    removed: dict[str, list[Change]] = {}
    for change in sides.comparison.changes:
        if change.kind == "removed":
            removed.setdefault(change.case, []).append(change)
        else:
            changed[change.case, change.turn_index] = change
    base_trials = {} if sides.base is None else sides.base.trials
    for name, trials in sides.head.trials.items():
        base = base_trials.get(sides.base_name(name), [])
        cells = [
            _changed_cell(story, changed[name, index])
            if (name, index) in changed
            else _lone_cell(trials, index, base, sides.base_index(name, index))
            for index in _indexes(trials)
        ]
        cells += (_changed_cell(story, change) for change in removed.pop(name, ()))
        yield GridRow(name, tuple(cells), trials, base)
    for name, changes in removed.items():
        cells = [_changed_cell(story, change) for change in changes]
        yield GridRow(name, tuple(cells), (), base_trials.get(changes[0].base_case or name, []))
