"""Lists what happened to each turn of a case, with the figures a report shows."""

from collections.abc import Iterator, Sequence

from turngate.compare.comparison import GRADING_CHANGED, Change, MetricChange, ToolChange
from turngate.compare.differences import mean, scores_by_check, turn_differences
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.compare.rates import WHOLE_TURN, CheckKey, live, passed, rate_of
from turngate.compare.statistics import Rate
from turngate.compare.tally import CommitRate
from turngate.results.record import GradedTurn
from turngate.results.summary import TurnRate
from turngate.text import listed, quote
from turngate.values import replace
from turngate.verdict.cautions import cautions, may_differ
from turngate.verdict.rules import Rules
from turngate.verdict.rulings import Ruling, classify_turn
from turngate.verdict.skips import Skipped
from turngate.verdict.turns import TurnPair

# Allows for floating point, in which a fall from 0.8 to 0.75 is more than 0.05.
_ROUNDING = 1e-9
_SHOWN_RUNS = 10
_SKIPPED = (
    "The agent no longer retrieves anything in this turn, so it could not be checked for {}, as it "
    "was on the base. If that is intended, give the turn `evaluations` that need no passages."
)


def changes_in(
    pair: CasePair,
    rules: Rules,
    commits: Sequence[str | None],
    skipped: Skipped,
    alike: str | None = None,
) -> Iterator[Change]:
    """`commits` are those of the base's runs, the baseline's last.

    `alike` names a confirmed case with the same failure, if this one was left unconfirmed for it.
    """
    first_broken = None
    for index in sorted({*_turns_that_may_differ(pair), *skipped}):
        turn = TurnPair(pair, index, rules)
        ruling = _known(turn) or _unconfirmed(turn, alike) or classify_turn(turn)
        if index in skipped and (ruling is None or ruling.kind in ("flaky", "fixed")):
            ruling = Ruling("errored", note=_SKIPPED.format(listed(skipped[index])))
        ruling = ruling or _score_drop(turn, rules.max_drop)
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
        yield _change(turn, ruling, follows, noticed, commits)
        # An added or edited turn that crashes takes the later ones with it too.
        crashes = ruling.blocks and all(trial.fault is not None for trial in turn.head)
        if first_broken is None and (ruling.kind == "newly_failing" or crashes):
            first_broken = index


def removed_turns(side: CaseTrials, indexes: Sequence[int], name: str) -> Iterator[Change]:
    for index in indexes:
        trials = side.at(index)
        yield Change(
            case=name,
            turn_index=index,
            kind="removed",
            base_rate=_shown(rate_of(WHOLE_TURN, trials)),
            base_case=side.name,
            base_turn_index=index,
            base_trial=side.trials[0].number,
            tools=ToolChange(before=trials[0].tool_calls),
        )


def _turns_that_may_differ(pair: CasePair) -> Iterator[int]:
    """Skips the turns that pass alike in every trial: in most runs, nearly all."""
    for index in range(len(pair.base_turns)):
        first, *others = pair.head.at(index)
        base = pair.stored_base(index)
        is_routine = base and index not in pair.edits and index not in pair.regraded
        is_known = pair.head.case.known_failure or pair.head.case.turns[index].known_failure
        if is_known or not (
            is_routine
            and all(_alike(old, first) for old in base)
            and all(_alike(first, new) for new in others)
        ):
            yield index


def _alike(before: GradedTurn, after: GradedTurn) -> bool:
    if not (before.passed and after.passed) or may_differ(before, after):
        return False
    if before.checks == after.checks:
        return True
    checks = zip(before.checks, after.checks, strict=False)
    return all(old.score == new.score and old.id == new.id for old, new in checks)


def _known(turn: TurnPair) -> Ruling | None:
    pair, index = turn.pair, turn.index
    if not pair.known_failure(index):
        return None
    if not all(trial.passed for trial in turn.head):
        return Ruling("known_failure")
    if pair.head.case.turns[index].known_failure or (index == 0 and pair.head.always_passed):
        return Ruling("fixed")
    return None


def _unconfirmed(turn: TurnPair, alike: str | None) -> Ruling | None:
    if alike is None or not turn.head_rate.never or not turn.wants_trials(turn.trials_left):
        return None
    note = f"It fails in the same way as {quote(alike, 200)}, so it was not confirmed."
    return Ruling("suspect", note=note, broke=tuple(turn.drops))


def _score_drop(turn: TurnPair, max_drop: float) -> Ruling | None:
    """Finds a score below any that the base got, or a sequence of calls that it never made."""
    base = [trial for trial in turn.base if trial.passed]
    head = [trial for trial in turn.head if trial.passed]
    if not base or not head:
        return None
    if {trial.tool_calls for trial in base}.isdisjoint(trial.tool_calls for trial in head):
        return Ruling("score_drop")
    before = scores_by_check(base)
    for name, scores in scores_by_check(head).items():
        if name in before:
            after = mean(scores)
            if mean(before[name]) - after > max_drop + _ROUNDING and after < min(before[name]):
                return Ruling("score_drop")
    return None


def _change(
    turn: TurnPair,
    ruling: Ruling,
    follows: int | None,
    noticed: tuple[str, ...],
    commits: Sequence[str | None],
) -> Change:
    pair = turn.pair
    # An edited turn is set against what the base really got, under its own test.
    base = turn.stored if ruling.kind == "edited" or not turn.base else turn.base
    check = ruling.broke[-1] if ruling.broke else WHOLE_TURN
    improved = ruling.kind == "fixed"
    head_shown = _first(turn.head, check, improved)
    if ruling.kind == "errored":
        head_shown = next((i for i, t in enumerate(turn.head) if t.is_ungraded), head_shown)
    base_shown = _first(base, check, not improved and not turn.head_rate.always)
    problems = [check for check in turn.head[head_shown].checks if check.is_problem]
    edits = pair.edits.get(turn.index)
    latest, control = rate_of(WHOLE_TURN, live(base) or base), rate_of(WHOLE_TURN, turn.control)
    earlier = pair.earlier_rates(turn.index, WHOLE_TURN, as_stored=base is not turn.base)
    runs = [*earlier, latest][-_SHOWN_RUNS:] if base else []
    return Change(
        case=pair.head.name,
        turn_index=turn.index,
        kind=ruling.kind,
        blocks=ruling.blocks,
        on_base_too=ruling.on_base_too,
        metrics=_metric_changes(base, turn, ruling),
        tools=ToolChange(
            missing=tuple(problem.name for problem in problems if problem.kind == "missing"),
            forbidden=tuple(problem.name for problem in problems if problem.kind == "forbidden"),
            before=base[base_shown].tool_calls if base else (),
            after=turn.head[head_shown].tool_calls,
        ),
        follows=follows,
        edits=edits.edits if edits else (),
        base_rate=_shown(turn.base_rate if base is turn.base else latest) if base else None,
        control_rate=_shown(control) if control.trials else None,
        history=tuple(
            CommitRate(commit=commit, passes=rate.passes, trials=rate.trials)
            for commit, rate in zip(commits[-len(runs) :], runs, strict=False)
        ),
        known_failure=pair.known_failure(turn.index),
        head_rate=_shown(turn.head_rate),
        base_case=pair.base.name if pair.base else None,
        base_turn_index=pair.base_turns[turn.index],
        base_trial=pair.base.trials[base_shown].number if pair.base else None,
        head_trial=pair.head.trials[head_shown].number,
        note=ruling.note,
        cautions=noticed,
        does_forbidden=bool(noticed and turn.newly_forbidden),
        grading_changed=ruling.note == GRADING_CHANGED,
    )


def _first(trials: Sequence[GradedTurn], check: CheckKey, wanted: bool) -> int:
    """Finds the first trial with the wanted outcome, or else the first that made the check."""
    marks = [passed(check, trial) for trial in trials]
    return next((marks.index(mark) for mark in (wanted, not wanted) if mark in marks), 0)


def _metric_changes(
    base: Sequence[GradedTurn], turn: TurnPair, ruling: Ruling
) -> tuple[MetricChange, ...]:
    """The metrics that moved, and those that fail here."""
    before, after = (
        {name: mean(scores) for name, scores in scores_by_check(trials).items()}
        for trials in (base, turn.head)
    )
    keys = {CheckKey.of(check) for check in turn.head_checks if check.is_scored}
    drops = {key: drop for key, drop in turn.drops.items() if CheckKey(key.kind, key.id) in keys}
    shown = {key.id for key in drops}
    if before and after:
        shown.update(found.path[1] for found in turn_differences(base, turn.head, "scores"))
    broke = {
        key.id
        for key, drop in drops.items()
        if key in ruling.broke or (ruling.blocks and drop.base.always)
    }
    return tuple(
        MetricChange(name=name, before=before.get(name), after=after.get(name), broke=name in broke)
        for name in dict.fromkeys((*after, *before, *sorted(shown)))
        if name in shown
    )


def _shown(rate: Rate) -> TurnRate:
    return TurnRate(passes=rate.passes, trials=rate.trials)
