"""Lists what happened to each turn of a conversation, with the figures a report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import fsum

from turngate.compare.cautions import cautions, may_differ
from turngate.compare.checks import WHOLE_TURN, Check, is_ungraded, passed, rate_of
from turngate.compare.comparison import Change, MetricChange, ToolChange
from turngate.compare.differences import differences
from turngate.compare.pairs import Pair
from turngate.compare.rulings import GRADING_CHANGED, Rules, Ruling, rule_on
from turngate.compare.sides import Side
from turngate.compare.statistics import Rate
from turngate.compare.turns import TurnPair
from turngate.results.record import TurnRate, TurnResult

# So that a fall from 0.8 to 0.75 is not more than 0.05.
_ROUNDING = 1e-9

_Scores = dict[str, list[float]]


def changes_in(pair: Pair, rules: Rules, max_drop: float) -> Iterator[Change]:
    first_broken = None
    for index in _worth_a_look(pair):
        turn = TurnPair(pair, index)
        ruling = rule_on(turn, rules) or _score_drop(turn, max_drop)
        noticed = () if ruling and (ruling.blocks or ruling.kind == "suspect") else cautions(turn)
        if ruling is None and not noticed:
            continue
        ruling = ruling or Ruling("score_drop")
        if ruling.note == GRADING_CHANGED:
            noticed += ("passed on the base as it was graded then, and fails as it is graded now",)
        knock_on = ruling.kind == "newly_failing" or all(trial.skipped for trial in turn.head)
        follows = first_broken if knock_on and ruling.kind != "errored" else None
        if follows is not None and ruling.kind == "newly_failing" and turn.head[0].skipped:
            ruling = replace(ruling, note=None)
        yield _change(turn, ruling, follows, noticed)
        # An added or edited turn that crashes takes the later ones with it too.
        crashes = ruling.blocks and all(trial.fault is not None for trial in turn.head)
        if first_broken is None and (ruling.kind == "newly_failing" or crashes):
            first_broken = index


def removed_turns(side: Side, indexes: Sequence[int], name: str) -> Iterator[Change]:
    for index in indexes:
        trials = side.at(index)
        yield Change(
            case=name,
            turn_index=index,
            kind="removed",
            base_rate=_shown(rate_of(WHOLE_TURN, trials)),
            base_case=side.name,
            base_turn_index=index,
            base_trial=side.trials[0].trial,
            tools=ToolChange(before=trials[0].tool_calls),
        )


def _worth_a_look(pair: Pair) -> Iterator[int]:
    """Passes over the turns that pass alike in every trial: in most runs, nearly all."""
    if pair.base is None:
        yield from range(len(pair.base_turns))
        return
    first, *others = pair.head.trials
    for index, base_index in enumerate(pair.base_turns):
        turn = first.turns[index]
        if base_index is None or not turn.passed or index in pair.edits or index in pair.regraded:
            yield index
            continue
        for trial in pair.base.trials:
            if not _alike(trial.turns[base_index], turn):
                yield index
                break
        else:
            if others and not all(_alike(turn, trial.turns[index]) for trial in others):
                yield index


def _alike(one: TurnResult, other: TurnResult) -> bool:
    if not one.passed or not other.passed or may_differ(one, other):
        return False
    for mine, theirs in zip(one.metric_results, other.metric_results, strict=False):
        if mine.score != theirs.score or mine.metric_name != theirs.metric_name:
            return False
    return True


def _score_drop(turn: TurnPair, max_drop: float) -> Ruling | None:
    """A fall counts only below anything the base scored, and calls only if it never made them."""
    base = [trial for trial in turn.base if trial.passed]
    head = [trial for trial in turn.head if trial.passed]
    if not base or not head:
        return None
    if {trial.tool_calls for trial in base}.isdisjoint(trial.tool_calls for trial in head):
        return Ruling("score_drop")
    before = _scores(base)
    for name, scores in _scores(head).items():
        if name in before:
            after = _mean(scores)
            if _mean(before[name]) - after > max_drop + _ROUNDING and after < min(before[name]):
                return Ruling("score_drop")
    return None


def _change(
    turn: TurnPair, ruling: Ruling, follows: int | None, noticed: tuple[str, ...]
) -> Change:
    pair = turn.pair
    # An edited turn is set against what the base really got, under its own test.
    base = turn.stored if ruling.kind == "edited" or not turn.base else turn.base
    check = ruling.broke[-1] if ruling.broke else WHOLE_TURN
    improved = ruling.kind == "fixed"
    head_shown = _first(turn.head, check, improved)
    if ruling.kind == "errored":
        head_shown = next((i for i, t in enumerate(turn.head) if is_ungraded(t)), head_shown)
    base_shown = _first(base, check, not improved and not turn.head_rate.always)
    problems = turn.head[head_shown].tool_problems
    edits = pair.edits.get(turn.index)
    return Change(
        case=pair.head.name,
        turn_index=turn.index,
        kind=ruling.kind,
        blocks=ruling.blocks,
        metrics=_metric_changes(base, turn, ruling),
        tools=ToolChange(
            missing=tuple(problem.tool for problem in problems if problem.kind == "missing"),
            forbidden=tuple(problem.tool for problem in problems if problem.kind == "forbidden"),
            before=base[base_shown].tool_calls if base else (),
            after=turn.head[head_shown].tool_calls,
        ),
        follows=follows,
        edits=edits.edits if edits else (),
        base_rate=_shown(rate_of(WHOLE_TURN, base)) if base else None,
        head_rate=_shown(turn.head_rate),
        base_case=pair.base.name if pair.base else None,
        base_turn_index=pair.base_turns[turn.index],
        base_trial=pair.base.trials[base_shown].trial if pair.base else None,
        head_trial=pair.head.trials[head_shown].trial,
        note=ruling.note,
        cautions=noticed,
    )


def _first(trials: Sequence[TurnResult], check: Check, wanted: bool) -> int:
    """The first trial in which the check came out that way, or else was made at all."""
    if len(trials) < 2:
        return 0
    marks = [passed(check, trial) for trial in trials]
    return next((marks.index(mark) for mark in (wanted, not wanted) if mark in marks), 0)


def _metric_changes(
    base: Sequence[TurnResult], turn: TurnPair, ruling: Ruling
) -> tuple[MetricChange, ...]:
    """The metrics that moved, and those that fail here."""
    before, after = (
        {name: _mean(scores) for name, scores in _scores(trials).items()}
        for trials in (base, turn.head)
    )
    listed = {check.name for check in turn.drops if check.kind == "metric"}
    if before and after and before != after:
        listed.update(found.path[0] for found in differences(before, after))
    broke = {
        check.name
        for check, drop in turn.drops.items()
        if check.kind == "metric"
        and (check in ruling.broke or (ruling.blocks and drop.base.always))
    }
    return tuple(
        MetricChange(name=name, before=before.get(name), after=after.get(name), broke=name in broke)
        for name in dict.fromkeys((*after, *before, *sorted(listed)))
        if name in listed
    )


def _scores(trials: Sequence[TurnResult]) -> _Scores:
    scores: _Scores = {}
    for trial in trials:
        for metric in trial.metric_results:
            if metric.score is not None:
                scores.setdefault(metric.key, []).append(metric.score)
    return scores


def _mean(scores: Sequence[float]) -> float:
    # Rounded, so that the mean of equal scores is that score.
    return round(fsum(scores) / len(scores), 12)


def _shown(rate: Rate) -> TurnRate:
    return TurnRate(passes=rate.passes, trials=rate.trials)
