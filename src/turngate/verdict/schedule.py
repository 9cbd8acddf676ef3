"""Says which cases take their next step now, from the record of the whole suite."""

from collections.abc import Iterable, Iterator, Sequence

from turngate.compare.pairs import CasePair
from turngate.verdict.decline import CONTROL_PASSES, Decline, may_hide_a_decline
from turngate.verdict.hangs import answered_cases, hanging, keeps_timing_out, others_answer
from turngate.verdict.next_step import CaseRecord, Step
from turngate.verdict.skips import SKIP_TRIALS, newly_skipped
from turngate.verdict.turns import TurnPair

# Once this many cases block, only a new kind of failure is confirmed.
_ENOUGH_CASES = 3
_NEARLY_ALL = 0.75
# At these odds of a fall a case will probably need its whole confirmation, which is costly.
_LIKELY_ODDS = 10

# The kind of a check that failed, and its metric, its tool or the type of the exception.
_Symptom = tuple[str, str]


def next_steps(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Returns the next round's step for each case, or none if no trial could matter."""
    # Hangs come first, so that the other cases' trials show whether the provider answered after.
    if steps := _for_hangs(cases):
        return steps
    cases = allowing_for_drift(cases)
    return (
        _for_failures(cases)
        or _for_a_late_outage(cases)
        or _for_a_decline(cases)
        or _for_skipped_checks(cases)
    )


def allowing_for_drift(cases: Sequence[CaseRecord]) -> Sequence[CaseRecord]:
    """Applies the stricter rules for drift to every case, if any control has shown drift."""
    controlled = sum(bool(case.pair.controls) for case in cases)
    if not controlled:
        return cases
    drifted = any(case.shows_drift for case in cases) or (
        2 * controlled > sum(bool(case.pair.head.sample) for case in cases)
        and Decline(_pairs(cases), cases[0].rules).cause is not None
    )
    return [case.amid_drift for case in cases] if drifted else cases


def left_unconfirmed(cases: Sequence[CaseRecord]) -> dict[str, str]:
    """Maps each case that needs no more live trials to a settled one that fails the same way."""
    settled = [case for case in cases if case.blocks and case.step is None]
    if drift_is_everywhere(cases):
        settled += [case for case in cases if case.shows_drift and case.step is None]
    if len(settled) < _ENOUGH_CASES:
        return {}
    examples = {s: case.name for case in reversed(settled) for s in _settled_symptoms(case)}
    return {
        case.name: examples[min(symptoms)]
        for case in cases
        # A case that would block now is never skipped, since its controls may still clear it.
        if case.can_wait
        if (symptoms := _open_symptoms(case)) and symptoms <= examples.keys()
    }


def drift_is_everywhere(cases: Sequence[CaseRecord]) -> bool:
    """Whether nearly all that passed now fails, and the cases tried so far fail on the base too."""
    if sum(case.shows_drift and case.step is None for case in cases) < _ENOUGH_CASES:
        return False
    at_stake = [c.pair.head for c in cases if c.pair.base and c.pair.base.always_passed]
    failing = sum(not side.trials[0].passed for side in at_stake)
    return failing > 2 * _ENOUGH_CASES and failing >= _NEARLY_ALL * len(at_stake)


def _for_hangs(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Confirms only a few cases that time out, since each trial waits alone for the timeout."""
    hung = [case for case in cases if case.failing and keeps_timing_out(case.pair)]
    if not hung or not others_answer(_pairs(cases)):
        return {}
    return _steps(sorted(hung, key=lambda case: case.name)[:_ENOUGH_CASES])


def _for_failures(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Steps every open case, but confirms likely breaks with one symptom a few at a time."""
    waiting = [c for c in cases if c.step and (c.blocks or not keeps_timing_out(c.pair))]
    if not waiting or cases[0].capabilities.on_base_branch:
        return _steps(waiting)
    skipped = left_unconfirmed(cases)
    waiting = [case for case in waiting if case.name not in skipped]
    likely = sorted(filter(_is_likely_broken, waiting), key=_surest_first)
    blocking = [case for case in cases if case.blocks and case.step is None]
    # Each false alarm makes room for one more case, so that many of them do not wait in line.
    room = _ENOUGH_CASES - len(blocking) + sum(map(_was_cleared, cases))
    known = {symptom for case in blocking for symptom in _settled_symptoms(case)}
    steps = _steps(waiting)
    for place, case in enumerate(likely):
        symptoms = _open_symptoms(case)
        if place >= room and case.can_wait and symptoms <= known:
            del steps[case.name]
        known |= symptoms
    return steps or _steps(likely[:1])


def _for_a_late_outage(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Runs another case again, since a provider that went down looks just like a hang."""
    pairs = _pairs(cases)
    if not pairs or not hanging(pairs, cases[0].rules.budget):
        return {}
    sides = answered_cases(pairs)
    if any(side.confirming_count for side in sides):
        return {}
    # A short case that passed is cheap, and the least likely to need trials of its own.
    side = min(sides, key=lambda side: (not side.trials[0].passed, len(side.case.turns)))
    return {side.name: "trial"}


def _for_a_decline(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Before a broad decline blocks, both agents run every conversation that counts towards it."""
    if not cases or any(case.blocks for case in cases) or drift_is_everywhere(cases):
        return {}
    rules = cases[0].rules
    partly_reused = [case.name for case in cases if case.pair.head.lacks_a_sample]
    if partly_reused and rules.budget and may_hide_a_decline(_pairs(cases), rules):
        return dict.fromkeys(partly_reused, "trial")
    if not cases[0].capabilities.has_control:
        return {}
    decline = Decline(_pairs(cases), rules)
    if not decline.is_significant:
        return {}
    counted = [case for case in cases if case.name in decline.cases]
    if names := [case.name for case in counted if _lacks_pairs(case)]:
        return dict.fromkeys(names, "pair")
    is_unproved = decline.cause == "unproved drift"
    return {case.name: "proof" for case in counted if is_unproved and case.can_be_proved}


def _for_skipped_checks(cases: Sequence[CaseRecord]) -> dict[str, Step]:
    """Reruns one case at a time, since one that never retrieves again settles the verdict."""
    if any(case.blocks for case in cases) or not (skipped := newly_skipped(_pairs(cases))):
        return {}
    skipping = (case for case in cases if case.name in skipped)
    case = max(skipping, key=lambda case: case.pair.reruns)
    is_open = len(case.pair.head.trials) < SKIP_TRIALS and case.pair.reruns < case.rules.budget
    return {case.name: "trial"} if is_open else {}


def _lacks_pairs(case: CaseRecord) -> bool:
    pair = case.pair
    done = pair.head.confirming_count - pair.reruns if case.rules.budget else len(pair.controls)
    return done < CONTROL_PASSES and case.can_run_control


def _is_likely_broken(case: CaseRecord) -> bool:
    drops = (drop for turn in case.failing for drop in turn.drops.values())
    return case.blocks or any(
        drop.fell_from_always_to_never or drop.odds >= _LIKELY_ODDS for drop in drops
    )


def _surest_first(case: CaseRecord) -> tuple[bool, float, str]:
    odds = (drop.odds for turn in case.failing for drop in turn.drops.values())
    return not case.pair.controls, -max(odds, default=0.0), case.name


def _was_cleared(case: CaseRecord) -> bool:
    if case.step or case.blocks or not case.pair.head.confirming_count:
        return False
    return bool(case.pair.controls) or all(turn.base_rate.always for turn in case.failing)


def _settled_symptoms(case: CaseRecord) -> set[_Symptom]:
    return set(_symptoms(t for t, ruling in case.rulings if ruling.blocks or ruling.on_base_too))


def _open_symptoms(case: CaseRecord) -> set[_Symptom]:
    turns = [turn for turn in case.failing if turn.wants_trials(turn.trials_left)]
    return set(_symptoms(turns)) or _settled_symptoms(case)


def _symptoms(turns: Iterable[TurnPair]) -> Iterator[_Symptom]:
    for trial in (trial for turn in turns for trial in turn.head if not trial.skipped):
        if trial.fault is not None:
            yield trial.fault.kind, trial.fault.message.partition(":")[0]
        else:
            yield from ((c.kind, c.name or c.id) for c in trial.checks if c.outcome == "failed")


def _steps(cases: Iterable[CaseRecord]) -> dict[str, Step]:
    return {case.name: case.step for case in cases if case.step}


def _pairs(cases: Iterable[CaseRecord]) -> list[CasePair]:
    return [case.pair for case in cases]
