"""Pairs the cases and turns of two runs, and holds each case's trials from both sides."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from turngate.compare.alignment import Alignment, align_turns
from turngate.compare.edits import TurnEdits, edits_by_turn
from turngate.compare.rates import WHOLE_TURN, CheckKey, rate_of
from turngate.compare.renames import match_cases
from turngate.compare.statistics import Rate
from turngate.compare.tally import CaseHistory
from turngate.compare.tool_renames import ToolRenames, tool_renames
from turngate.results.check import TOOL_KINDS
from turngate.results.record import GradedTurn, RunResult, Trial, known_failure
from turngate.suite.models import Case
from turngate.values import replace

_NO_HISTORY = CaseHistory()


class CaseTrials(Struct, frozen=True):
    """A case with its trials in one run."""

    case: Case
    # First trials, then live confirming ones.
    trials: Sequence[Trial]
    history: CaseHistory = _NO_HISTORY
    # Confirming trials that were answered from the base's recording.
    replays: Sequence[Trial] = ()

    @classmethod
    def of(cls, run: RunResult, name: str, history: CaseHistory | None = None) -> "CaseTrials":
        trials = sorted(run.trials_by_case[name], key=lambda t: (t.confirming, t.number))
        replays = [trial for trial in trials if trial.confirming and trial.replay]
        others = [trial for trial in trials if not (trial.confirming and trial.replay)]
        return cls(run.case_by_name[name], others, history or _NO_HISTORY, replays)

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def confirming_count(self) -> int:
        return sum(trial.confirming for trial in self.trials)

    @property
    def first_count(self) -> int:
        return len(self.trials) - self.confirming_count

    @property
    def always_passed(self) -> bool:
        return all(trial.passed for trial in self.trials)

    @property
    def sample(self) -> list[Trial]:
        """The trials that count for rates and costs: the live first ones, or else one rerun."""
        live = [trial for trial in self.trials if not any(turn.reused for turn in trial.turns)]
        return [trial for trial in live if not trial.confirming] or live[:1]

    @property
    def lacks_a_sample(self) -> bool:
        """Whether the conversation changed, but has only been run with some responses reused."""
        first, *others = self.trials
        return not others and not first.unchanged and any(turn.reused for turn in first.turns)

    def at(self, index: int) -> list[GradedTurn]:
        """Returns one turn as it went in each trial."""
        return [trial.turns[index] for trial in self.trials]


class CasePair(Struct, frozen=True):
    """A case of the head with its counterpart in the baseline. Indexes are the head's."""

    head: CaseTrials
    base: CaseTrials | None
    base_turns: Alignment
    edits: Mapping[int, TurnEdits] = field(default_factory=dict)
    # Turns whose `expected_tools` differ, if only in order, since a check's id has its position.
    moved_tools: frozenset[int] = frozenset()
    # The base has this case, but a filter or shard kept it out of the baseline.
    left_out_of_base: bool = False
    # The baseline's trials of a turn, graded as the head was.
    regraded: Mapping[int, Sequence[GradedTurn]] = field(default_factory=dict)
    # Turns that pass here, but whose replies would have failed the baseline's expectations.
    passing_by_edit: frozenset[int] = frozenset()
    # A judge or code grader is not the one that graded the baseline.
    has_new_grader: bool = False
    # Turns whose judge or code grader was replaced, or has changed its mind about the base.
    edited_graders: frozenset[int] = frozenset()
    # Live trials of the base commit's own agent on the head's case.
    controls: Sequence[Trial] = ()
    # Its trials that were answered from the base's recording.
    proofs: Sequence[Trial] = ()
    # The tools that the whole run shows to be renamed.
    renames: ToolRenames = field(default_factory=dict)

    def stored_base(self, index: int) -> Sequence[GradedTurn]:
        """Returns the baseline's trials of a turn, as they were graded at the time."""
        base_index = self.base_turns[index]
        return () if self.base is None or base_index is None else self.base.at(base_index)

    def comparable_base(self, index: int) -> Sequence[GradedTurn]:
        """Returns the baseline's trials of a turn under the head's checks, if they apply."""
        if index in self.regraded:
            return self.regraded[index]
        return () if index in self.edits else self.stored_base(index)

    def earlier_rates(self, index: int, check: CheckKey, *, as_stored: bool = False) -> list[Rate]:
        """Returns a check's passes in the runs before the baseline, unless its test changed."""
        place = self.base_turns[index]
        if (
            self.base is None
            or place is None
            or not (as_stored or self.keeps_history(index, check))
        ):
            return []
        return self.base.history.rates(place, check)

    def keeps_history(self, index: int, check: CheckKey = WHOLE_TURN) -> bool:
        if self.is_edited(index) or (index in self.moved_tools and check.kind in TOOL_KINDS):
            return False
        again = self.regraded.get(index)
        return again is None or rate_of(check, again) == rate_of(check, self.stored_base(index))

    def recorded_turn(self, trial: Trial, index: int) -> GradedTurn | None:
        """Returns a turn of the baseline's trial whose recording answered the given one."""
        if trial.replay is None or self.base is None:
            return None
        numbers = (each.number for each in self.base.trials)
        turns = dict(zip(numbers, self.comparable_base(index), strict=False))
        return turns.get(trial.replay.base_trial)

    @property
    def usable_controls(self) -> list[Trial]:
        return [trial for trial in self.controls if not self._crashes_by_itself(trial)]

    @property
    def usable_proofs(self) -> list[Trial]:
        """Leaves out proofs that crashed, unless a request missing from the recording did that."""
        return [
            trial
            for trial in self.proofs
            if (trial.replay and trial.replay.change) or not self._crashes_by_itself(trial)
        ]

    def _crashes_by_itself(self, control: Trial) -> bool:
        """Whether the base's agent had a crash that the head did not, such as a missing file."""
        if not (control.crashed and control.fault):
            return False
        return control.fault.message not in {t.fault.message for t in self.head.trials if t.fault}

    def side_by_side(self) -> tuple[Sequence[Trial], Sequence[Trial]]:
        """The controls, and the head's trials that ran beside them and so have the same numbers.

        Where controls only ran alone, the head's latest trials stand in.
        """
        controls, head = self.usable_controls, {trial.number: trial for trial in self.head.trials}
        if paired := [trial for trial in controls if trial.number in head]:
            return paired, [head[trial.number] for trial in paired]
        return controls, self.head.trials[-len(controls) :] if controls else ()

    @property
    def unpaired(self) -> list[Trial]:
        """The head's trials that ran beside no control."""
        paired = {trial.number for trial in self.controls}
        return [t for t in self.head.trials if not (t.confirming and t.number in paired)]

    @property
    def reruns(self) -> int:
        """The confirming trials that count towards `--confirm`."""
        return sum(trial.confirming for trial in self.unpaired)

    @property
    def next_number(self) -> int:
        trials = (*self.head.trials, *self.head.replays, *self.controls, *self.proofs)
        return 1 + max(trial.number for trial in trials)

    def known_failure(self, index: int) -> str | None:
        return known_failure(self.head.case, index, self.head.trials)

    @property
    def turns_with_same_input(self) -> dict[int, int]:
        """Maps each turn whose input is the same on both sides to its index in the baseline."""
        places = enumerate(self.base_turns)
        return {i: place for i, place in places if place is not None and not self.is_reworded(i)}

    def with_head(self, trials: Sequence[Trial]) -> "CasePair":
        return replace(self, head=replace(self.head, trials=trials))

    def with_controls(self, trials: Sequence[Trial]) -> "CasePair":
        proofs = [trial for trial in trials if trial.replay]
        return replace(self, controls=[t for t in trials if not t.replay], proofs=proofs)

    def with_trial(self, trial: Trial) -> "CasePair":
        if trial.purpose == "control":
            return self.with_controls([*self.controls, *self.proofs, trial])
        if trial.replay:
            return replace(self, head=replace(self.head, replays=[*self.head.replays, trial]))
        return self.with_head([*self.head.trials, trial])

    def is_edited(self, index: int) -> bool:
        """Whether the turn's input or checks were edited. Its `known_failure` does not count."""
        return index in self.edits and not self.edits[index].same_test

    def is_reworded(self, index: int) -> bool:
        return index in self.edits and self.edits[index].reworded


class PairedRuns(Struct, frozen=True):
    pairs: Sequence[CasePair]
    # Cases of the baseline that the suite no longer has.
    removed: Sequence[CaseTrials]
    # The whole baseline, whatever part of the suite was run.
    baseline: Sequence[CaseTrials]


def pair_runs(
    base: RunResult, head: RunResult, histories: Mapping[str, CaseHistory] | None = None
) -> PairedRuns:
    histories = histories or {}
    old = {name: CaseTrials.of(base, name, histories.get(name)) for name in base.trials_by_case}
    left_out, unseen = set(head.run.not_run), set(base.run.not_run)
    candidates = {name: side.case for name, side in old.items() if name not in left_out}
    cases = {case.name: case for case in head.cases if case.name not in unseen}
    base_names = match_cases(candidates, cases)
    controls: dict[str, list[Trial]] = {}
    for trial in head.controls:
        controls.setdefault(trial.case, []).append(trial)
    aligned = {
        name: align_turns(candidates[base_name].turns, cases[name].turns)
        for name, base_name in base_names.items()
    }
    turn_pairs = (
        (candidates[base_names[name]].turns[place], cases[name].turns[index])
        for name, places in aligned.items()
        for index, place in enumerate(places)
        if place is not None
    )
    renames = tool_renames(base, head, turn_pairs)
    pairs = []
    for name in head.trials_by_case:
        side = CaseTrials.of(head, name)
        turns = side.case.turns
        if name in base_names:
            other = old[base_names[name]]
            base_turns = aligned[name]
            edits = edits_by_turn(
                other.case, other.trials, side.case, side.trials[0], base_turns, renames
            )
            moved = frozenset(
                index
                for index, place in enumerate(base_turns)
                if place is not None
                and turns[index].expected_tools != other.case.turns[place].expected_tools
            )
            pair = CasePair(side, other, base_turns, edits, moved, renames=renames)
        else:
            pair = CasePair(side, None, (None,) * len(turns), left_out_of_base=name in unseen)
        pairs.append(pair.with_controls(controls[name]) if name in controls else pair)
    # A case that was left out under a new name may be any of the missing ones.
    missing = candidates.keys() - base_names.values() if left_out <= old.keys() else set()
    return PairedRuns(pairs, [old[name] for name in old if name in missing], list(old.values()))
