"""Says what to run next for one case, from its recorded trials alone."""

from functools import cached_property
from typing import Literal

from turngate.compare.pairs import CasePair
from turngate.compare.rates import rate_of
from turngate.compare.statistics import total_of
from turngate.compare.tally import TRIALS_WITHOUT_HISTORY
from turngate.values import replace
from turngate.verdict.controls import LEAST_CONTROLS, MOST_CONTROLS, ControlResult
from turngate.verdict.hangs import HANG_TRIALS, may_hang
from turngate.verdict.replays import REPLAYS, Replays
from turngate.verdict.rules import Capabilities, Rules
from turngate.verdict.rulings import Ruling, by_history, classify_turn
from turngate.verdict.turns import TurnPair, failing_turns

# `trial` and `control` are live trials of the head and of the base commit's agent, and a `pair` is
# both at once. `replay` and `proof` answer the head and the base from the base's recording.
Step = Literal["trial", "control", "pair", "replay", "proof"]

# After this many trials in a row that an outage or a crash spoiled, the rest would be too.
_LOST_IN_A_ROW = 3
# Controls that must fail before a turn is taken to be failing on the base as it now is.
_STILL_FAILING = 2


class CaseRecord:
    """One case with the trials that it has so far. What follows from them is worked out once."""

    def __init__(self, pair: CasePair, rules: Rules, capabilities: Capabilities) -> None:
        self.pair, self.rules, self.capabilities = pair, rules, capabilities
        self.name = pair.head.name

    @cached_property
    def failing(self) -> list[TurnPair]:
        return failing_turns(self.pair, self.rules)

    @cached_property
    def rulings(self) -> list[tuple[TurnPair, Ruling]]:
        return [(turn, ruling) for turn in self.failing if (ruling := classify_turn(turn))]

    @cached_property
    def blocks(self) -> bool:
        return any(ruling.blocks for _, ruling in self.rulings)

    @cached_property
    def shows_drift(self) -> bool:
        return bool(self.pair.controls) and any(ruling.on_base_too for _, ruling in self.rulings)

    @cached_property
    def amid_drift(self) -> "CaseRecord":
        """The same case, once some control has shown drift."""
        if not self.pair.controls:
            return self
        return CaseRecord(self.pair, replace(self.rules, drifted=True), self.capabilities)

    @cached_property
    def step(self) -> Step | None:
        return next_step(self)

    @property
    def can_wait(self) -> bool:
        """Whether its next step only confirms a failure. Controls that have begun must finish."""
        begins_controls = self.step == "pair" and not self.pair.controls
        return (self.step == "trial" or begins_controls) and not self.blocks

    @property
    def can_run_control(self) -> bool:
        controls = self.pair.controls
        sound = {trial.number for trial in self.pair.usable_controls if trial.outcome != "errored"}
        lost = sum(trial.number not in sound for trial in controls[-_LOST_IN_A_ROW:])
        return (
            self.capabilities.has_control
            and lost < _LOST_IN_A_ROW
            and len(controls) < MOST_CONTROLS
        )

    @property
    def can_be_proved(self) -> bool:
        """Whether the base's agent has yet to be replayed, and can be."""
        return (
            self.capabilities.has_control
            and self.name in self.capabilities.recorded
            and not self.pair.proofs
        )


def next_step(case: CaseRecord) -> Step | None:
    """Returns the step that the first open question needs, or None if the case is settled."""
    if case.failing and may_hang(case.pair):
        return _does_it_hang(case)
    replays = list(map(Replays.of, case.failing))
    if any(each.awaits_the_base for each in replays) and case.can_be_proved:
        return "proof"
    if deciding := [each for each in replays if each.can_decide]:
        return _does_it_fail_on_the_recording(case, deciding)
    return (
        _has_the_base_fixed_it(case)
        or _is_it_chance(case)
        or _does_the_base_fail_too(case)
        or _is_anything_left_to_measure(case)
    )


def _does_it_hang(case: CaseRecord) -> Step | None:
    trials = case.pair.head.confirming_count
    if trials < min(HANG_TRIALS, case.rules.budget):
        return "trial"
    return "control" if trials and case.can_run_control and not case.pair.controls else None


def _does_it_fail_on_the_recording(case: CaseRecord, replays: list[Replays]) -> Step | None:
    pair, done = case.pair, replays[0].head
    if case.name not in case.capabilities.recorded:
        return None
    if done < min(REPLAYS, case.rules.budget):
        return "replay"
    # Stop replaying the base once one of its replays is unusable.
    if (
        done
        and case.capabilities.has_control
        and len(pair.usable_proofs) == len(pair.proofs) < REPLAYS
    ):
        return "proof"
    return "replay" if done < min(each.needed for each in replays) else None


def _has_the_base_fixed_it(case: CaseRecord) -> Step | None:
    """Asks the base's agent about what fails in a baseline that may be out of date."""
    if not case.can_run_control:
        return None
    if case.rules.is_stale and case.can_be_proved and any(t.is_as_recorded for t in case.failing):
        return "proof"
    rates = [
        rate_of(check, turn.control)
        for turn in case.failing
        for check, drop in turn.drops.items()
        if (turn.pair.left_out_of_base and case.rules.is_rerun)
        or (drop.head.never and turn.may_be_fixed_on_base(check))
    ]
    enough = TRIALS_WITHOUT_HISTORY if total_of(rates).passes else _STILL_FAILING
    return "control" if rates and len(case.pair.usable_controls) < enough else None


def _is_it_chance(case: CaseRecord) -> Step | None:
    on_base_branch = case.capabilities.on_base_branch
    has_control = case.can_run_control or len(case.pair.usable_controls) >= LEAST_CONTROLS
    wanted = any(
        turn.wants_trials(turn.trials_left, on_base_branch=on_base_branch, has_control=has_control)
        for turn in filter(_is_answered, case.failing)
    )
    return "trial" if wanted else None


def _does_the_base_fail_too(case: CaseRecord) -> Step | None:
    checks = [
        ControlResult.of(turn, check)
        for turn in (case.failing if case.capabilities.has_control else ())
        if not turn.follows_an_edit
        and (ruling := by_history(turn))
        and ruling.kind == "newly_failing"
        for check in ruling.broke
    ]
    is_open = not all(check.is_settled for check in checks)
    if any(check.blames_the_head for check in checks):
        # The case blocks. A check that the base has failed every time must not share the blame.
        is_open = any(check.control.never and not check.is_settled for check in checks)
    if is_open and case.can_run_control:
        return "pair"
    # The base's agent is replayed only if its failures would let the change pass.
    needs_proof = not case.rules.trusts_control and any(c.clears_the_head for c in checks)
    return "proof" if needs_proof and case.can_be_proved else None


def _is_anything_left_to_measure(case: CaseRecord) -> Step | None:
    pair = case.pair
    if pair.reruns >= case.rules.budget:
        return None
    if case.capabilities.checks_costs and pair.head.lacks_a_sample:
        return "trial"
    if not case.capabilities.on_base_branch or pair.base is None or pair.base.always_passed:
        return None
    # More trials confirm a fix, before the turn's history starts anew from it.
    turns = (
        TurnPair(pair, index, case.rules)
        for index in range(len(pair.base_turns))
        if not all(turn.passed for turn in pair.comparable_base(index))
    )
    return "trial" if any(turn.may_be_fixed() and _is_answered(turn) for turn in turns) else None


def _is_answered(turn: TurnPair) -> bool:
    return sum(trial.is_ungraded for trial in turn.confirming[-_LOST_IN_A_ROW:]) < _LOST_IN_A_ROW
