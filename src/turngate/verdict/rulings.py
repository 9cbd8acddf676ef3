"""Decides what kind of change one turn is, and whether it blocks."""

from msgspec import Struct

from turngate.compare.comparison import GRADING_CHANGED, ChangeKind
from turngate.compare.rates import WHOLE_TURN, CheckKey, live, passed, rate_of
from turngate.values import replace
from turngate.verdict.controls import ControlResult, why_unproved
from turngate.verdict.excuses import another_failure, beyond_the_proof
from turngate.verdict.replays import Replays
from turngate.verdict.turns import RECURRING, TurnPair

_UNCONFIRMED = "It failed, but the trials that would confirm it could not be graded."
_INTERRUPTED = "It failed, but the run was stopped before that was confirmed."
_BASE_UNGRADED = "It fails here, but the base was not graded on it, so that may not be new."
_BASE_NOT_RUN = "It fails here, but the baseline's run left it out, so that may not be new."
_ANOTHER_CHECK = "It already failed another check on the base."
_HANGS = "It timed out in all {} trials, while other conversations answered."
_ANOTHER_FAULT = "That check already failed on the base, but not in this way."
_RECURRED = "The base never did this, and it happened in {} of {} trials."
_RECOVERED = "It failed at first, but not once it was run beside the base commit's own agent."
_CHANGED_BY_CONTROL = (
    "It failed every trial until the base commit's own agent was started, and none after that. "
    "Either a service recovered just then, or that agent rewrote something that both use."
)
UNPROVED = "The base commit's own agent does no better, but it is not proved to be the base: "
_FAILS_DIFFERENTLY = (
    "The base commit's own agent now fails it too, but in another way ({}), so drift does not "
    "explain this failure. If it is no worse, run the base branch again, and then this check."
)
_ONLY_LIKELY = (
    "It fails far more often than it did on the base, but there are too few trials to prove a "
    "fall. Control trials, or more runs of the base branch, would settle it."
)
_FIXED_SINCE = "It fails in the stored baseline, but the base commit's own agent now passes it."
_ON_THE_RECORDING = (
    "It fails on the very model responses with which the base passed, in {} of {} replays, "
    "so the cause is in the agent's own code or tools."
)
_GRADER_EDITED = (
    "It passed on the base. Its code grader, or something that the grader reads, has changed, "
    "and does not pass the base's reply either."
)
_NOT_REGRADED = (
    "It fails here, but its judge, grader or metric has changed, "
    "and the base's reply could not be graded again."
)


class Ruling(Struct, frozen=True):
    kind: ChangeKind
    blocks: bool = False
    note: str | None = None
    # The checks that passed on the base and fail here.
    broke: tuple[CheckKey, ...] = ()
    # The base commit's own agent does no better now, whether or not that may excuse it.
    on_base_too: bool = False
    # History makes the fall likely but does not prove it, so it blocks only if a control agrees.
    is_tentative: bool = False


def classify_turn(turn: TurnPair) -> Ruling | None:
    """Decides by replays, history and controls, in that order. A plain pass gives None."""
    replays = Replays.of(turn)
    if replays.show_a_break:
        note = _ON_THE_RECORDING.format(replays.head + 1, replays.head + 1)
        return Ruling("newly_failing", True, note, replays.lost)
    ruling = by_history(turn)
    if ruling is None:
        return None
    if ruling.is_tentative:
        return _settle_a_likely_fall(turn, ruling)
    if ruling.kind == "newly_failing" and not turn.follows_an_edit:
        return _by_controls(turn, ruling)
    if ruling.blocks or ruling.kind not in ("flaky", "still_failing", "edited"):
        return ruling
    if replays.can_decide:
        return Ruling("suspect", broke=replays.lost)
    # History would let it pass, but only a base that nothing proves has shown the same failure.
    rests_on_a_control = replays.lost or (turn.rules.is_rerun and ruling.kind != "edited")
    if rests_on_a_control and turn.head_rate.never:
        doubt = why_unproved(turn.pair, turn.rules, turn.index, replays.lost)
        if doubt is not None:
            return Ruling("suspect", note=f"{UNPROVED}{doubt}.", on_base_too=True)
    return ruling


def _by_controls(turn: TurnPair, ruling: Ruling) -> Ruling:
    """Any control may convict. Only one that is proved or trusted may excuse."""
    controlled = [ControlResult.of(turn, check) for check in ruling.broke]
    if broke := tuple(each.check for each in controlled if not each.clears_the_head):
        return replace(ruling, broke=broke)
    doubt = why_unproved(turn.pair, turn.rules, turn.index, ruling.broke)
    if all(each.control.mostly and each.beside.mostly for each in controlled):
        if not turn.rules.trusts_control and any(
            _recovered_with_the_control(turn, each) for each in controlled
        ):
            return Ruling("suspect", note=_CHANGED_BY_CONTROL, broke=ruling.broke)
        # Fresh trials that look like the base's history need no control to excuse them.
        odds = (turn.drop(each.check).belief.odds_of_fall(each.beside) for each in controlled)
        if doubt is None or max(odds) < 1:
            return Ruling("flaky", note=_RECOVERED)
    if doubt is None and not turn.rules.trusts_control:
        doubt = beyond_the_proof(turn.pair, turn.index, ruling.broke)
    if doubt is not None:
        note = f"{UNPROVED}{doubt}."
    elif other := another_failure(turn.pair, turn.index, ruling.broke):
        note = _FAILS_DIFFERENTLY.format(other)
    else:
        return Ruling("fails_on_base", broke=ruling.broke, on_base_too=True)
    return Ruling("suspect", note=note, broke=ruling.broke, on_base_too=True)


def _settle_a_likely_fall(turn: TurnPair, ruling: Ruling) -> Ruling | None:
    """Blocks if a control does better. A steep fall that no control settles is in doubt."""
    checks = () if turn.follows_an_edit else ruling.broke
    controlled = [ControlResult.of(turn, check) for check in checks]
    if broke := tuple(each.check for each in controlled if each.blames_the_head):
        return Ruling("newly_failing", True, broke=broke)
    steep = tuple(check for check in ruling.broke if turn.drops[check].is_suspect)
    if steep and not (controlled and all(each.clears_the_head for each in controlled)):
        return Ruling("suspect", note=_ONLY_LIKELY, broke=steep)
    # History proved no fall, so a base that fails as often is not reported as drift.
    if steep and (excuse := _by_controls(turn, ruling)).kind == "suspect":
        return replace(excuse, on_base_too=False)
    return _ungraded(turn, may_block=False) or _not_blocking(turn)


def _recovered_with_the_control(turn: TurnPair, each: ControlResult) -> bool:
    """Whether it stopped failing once the base's agent ran, which may have rebuilt an index."""
    return turn.drop(each.check).unpaired.never and each.beside.always and each.control.always


def by_history(turn: TurnPair) -> Ruling | None:
    """Classifies the turn against the base's history alone, before any control may clear it."""
    blocking = (
        _newly_failing(turn)
        or _forbidden_again(turn)
        or _blocked_by_its_edit(turn)
        or _hang(turn)
        or _likely_failing(turn)
    )
    if blocking and turn.rules.interrupted and turn.wants_trials(turn.trials_left):
        return Ruling("errored", note=_INTERRUPTED)
    if blocking and turn.lost_trials * 2 <= len(turn.confirming):
        return blocking
    return _ungraded(turn, may_block=bool(blocking)) or blocking or _not_blocking(turn)


def _ungraded(turn: TurnPair, *, may_block: bool) -> Ruling | None:
    """Gives `errored` if a first trial was lost, or a confirming one that could have mattered."""
    if any(trial.is_ungraded for trial in turn.first_pass):
        answered = any(not trial.is_ungraded for trial in turn.confirming)
        return Ruling("errored", note="A later trial of it was graded." if answered else None)
    trials_left = turn.trials_left + turn.lost_trials
    if turn.lost_trials and turn.wants_trials(max(trials_left, may_block)):
        return Ruling("errored", note=_UNCONFIRMED)
    return None


def _newly_failing(turn: TurnPair) -> Ruling | None:
    broke = tuple(
        check
        for check, drop in turn.drops.items()
        if drop.is_broken or (turn.rules.hangs and drop.fell_from_always_to_never)
    )
    if not broke:
        return None
    note = None
    if turn.rules.hangs and turn.head[0].fault is not None and not turn.head[0].skipped:
        note = _HANGS.format(len(turn.head))
    elif turn.is_edited:
        note = "The base's reply meets the edited expectation, so the agent changed too."
    elif turn.control and turn.base_rate.passes and turn.failed_on_base(WHOLE_TURN):
        note = _FIXED_SINCE
    elif turn.base_rate.never:
        note = _ANOTHER_FAULT if all(check.fault for check in broke) else _ANOTHER_CHECK
    elif turn.follows_an_edit:
        note = "The turns before it were edited, which may be the cause."
    return Ruling("newly_failing", True, note, broke)


def _likely_failing(turn: TurnPair) -> Ruling | None:
    broke = tuple(check for check, drop in turn.drops.items() if drop.is_likely)
    return Ruling("newly_failing", True, broke=broke, is_tentative=True) if broke else None


def _forbidden_again(turn: TurnPair) -> Ruling | None:
    broke = tuple(check for check, seen in turn.never_broken_before.items() if seen >= RECURRING)
    if not broke:
        return None
    if turn.is_added:
        return Ruling("added", blocks=True, broke=broke)
    note = _RECURRED.format(turn.newly_forbidden[broke[-1]], turn.drops[broke[-1]].head.trials)
    return Ruling("newly_failing", True, note, broke)


def _blocked_by_its_edit(turn: TurnPair) -> Ruling | None:
    if not turn.head_rate.never:
        return None
    if turn.is_added:
        return Ruling("added", blocks=True)
    # Where the base meets the new expectations, the edit is not what broke the turn.
    if turn.base_rate.always:
        return None
    lost = [
        check
        for check, drop in turn.lost_to_its_edit().items()
        if drop.fell_from_always_to_never or drop.is_broken
    ]
    if not lost:
        return None
    note = None
    if not turn.is_edited:
        note = _GRADER_EDITED
    elif WHOLE_TURN not in lost:
        note = _ANOTHER_CHECK
    elif turn.base_rate.trials:
        note = "The base's reply fails the edited expectation too: the test changed, not the agent."
    return Ruling("edited", True, note)


def _hang(turn: TurnPair) -> Ruling | None:
    """Blocks the first turn that never got a reply, however poor its record on the base."""
    if not turn.rules.hangs or any(trial.fault is None for trial in turn.head):
        return None
    if all(trial.skipped for trial in turn.head):
        return None
    return Ruling("newly_failing", True, _HANGS.format(len(turn.head)), (WHOLE_TURN,))


def _not_blocking(turn: TurnPair) -> Ruling | None:
    if turn.is_added:
        return Ruling("added")
    if total := tuple(
        check for check, drop in turn.drops.items() if drop.fell_from_always_to_never
    ):
        return Ruling("suspect", broke=total)
    if note := _without_a_baseline(turn):
        return Ruling("errored", note=note)
    if turn.is_edited:
        return Ruling("edited", note=_effect_of_edit(turn))
    base, head = turn.base_rate, turn.head_rate
    if not turn.counted:
        return _as_on_the_recording(turn)
    if not base.trials or (base.always and head.always):
        return None
    if turn.pair.head.trials[0].failed_on_old_dates and _passes_live(turn):
        return None
    if head.never and (base.never or turn.failed_on_base(WHOLE_TURN)):
        return Ruling("still_failing", note=_why_still_failing(turn))
    if (base.never and head.always) or (head.passes and turn.drop(WHOLE_TURN).has_risen):
        return Ruling("fixed")
    if head.never and not turn.confirming and base.mostly and turn.rules.budget:
        return Ruling("flaky", note="It was too unsteady on the base for more trials to tell.")
    return Ruling("flaky")


def _passes_live(turn: TurnPair) -> bool:
    return rate_of(WHOLE_TURN, live(turn.head)).always


def _as_on_the_recording(turn: TurnPair) -> Ruling | None:
    """Classifies a turn that only ran on reused responses, which cannot show it to be flaky."""
    if turn.head_rate.never:
        was_regraded = turn.base_rate.never and any(trial.passed for trial in turn.stored)
        return Ruling("still_failing", note=GRADING_CHANGED if was_regraded else None)
    return Ruling("fixed") if turn.recorded and not turn.recorded.passed else None


def _without_a_baseline(turn: TurnPair) -> str | None:
    """Why a check that fails here cannot be compared with the base."""
    if not turn.drops:
        return None
    if turn.pair.left_out_of_base:
        return _BASE_NOT_RUN
    if not turn.base and not turn.is_edited:
        return _NOT_REGRADED
    trials = turn.base or turn.stored
    if all(trial.is_ungraded for trial in trials):
        checks = turn.drops if turn.base else (WHOLE_TURN,)
        if any(all(passed(check, trial) is None for trial in trials) for check in checks):
            return _BASE_UNGRADED if all(t.is_ungraded for t in turn.stored) else _NOT_REGRADED
    return None


def _effect_of_edit(turn: TurnPair) -> str | None:
    if turn.index in turn.pair.passing_by_edit:
        return "It passes only because of the edit: this reply fails the base's expectation."
    if turn.base_rate.never and turn.head_rate.always:
        return "The base's reply fails the edited expectation, and this one meets it."
    return None


def _why_still_failing(turn: TurnPair) -> str | None:
    if any(trial.passed for trial in turn.stored):
        return GRADING_CHANGED
    if all(trial.skipped for trial in turn.base) and not any(t.skipped for t in turn.head):
        return "The base crashed before it reached this turn."
    return None
