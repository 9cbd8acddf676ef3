"""Two runs laid side by side, conversation by conversation and turn by turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from turngate.compare.alignment import Alignment, align_turns
from turngate.compare.edits import TurnEdits, edits_by_turn, is_unedited
from turngate.compare.renames import match_cases
from turngate.compare.sides import Side, sides_of
from turngate.results.record import Results, TurnResult


@dataclass(frozen=True, slots=True)
class Pair:
    """A conversation of the head, and its counterpart. The mappings go by the head's turn."""

    head: Side
    base: Side | None
    base_turns: Alignment
    edits: Mapping[int, TurnEdits] = field(default_factory=dict)
    # The baseline's trials of a turn, graded as the head was. Empty: needed, but not possible.
    regraded: Mapping[int, Sequence[TurnResult]] = field(default_factory=dict)
    # Turns that pass here, but whose replies would have failed the baseline's expectations.
    excused: frozenset[int] = frozenset()
    # A judge or code grader is not the one that graded the baseline.
    new_assessor: bool = False
    # Turns whose judge or code grader was replaced, or has changed its mind about the base.
    edited_graders: frozenset[int] = frozenset()
    # The base has this conversation, but a filter or shard kept it out of the baseline.
    left_out_of_base: bool = False

    def as_stored(self, index: int) -> Sequence[TurnResult]:
        """The baseline's trials of a turn, under the baseline's own expectations."""
        base_index = self.base_turns[index]
        return () if self.base is None or base_index is None else self.base.at(base_index)

    def like_for_like(self, index: int) -> Sequence[TurnResult]:
        """The baseline's trials of a turn under the head's test, or none if that cannot be."""
        if index in self.regraded:
            return self.regraded[index]
        return () if index in self.edits else self.as_stored(index)

    def is_reworded(self, index: int) -> bool:
        return index in self.edits and self.edits[index].reworded


@dataclass(frozen=True, slots=True)
class Pairing:
    pairs: Sequence[Pair]
    # Conversations of the baseline that the suite no longer has.
    removed: Sequence[Side]
    # The whole baseline, whatever part of the suite was run.
    baseline: Sequence[Side]
    not_run: int
    # Some of those that were not run are, or may be, in the baseline.
    shares_others: bool


def pair_runs(base: Results, head: Results) -> Pairing:
    old, new = sides_of(base), sides_of(head)
    left_out = set(head.run.not_run).difference(new)
    candidates = {name: side for name, side in old.items() if name not in left_out}
    unedited = {name for name, side in new.items() if name in old and is_unedited(old[name], side)}
    unseen = set(base.run.not_run).difference(old)
    names = match_cases(candidates, {n: s for n, s in new.items() if n not in unseen}, unedited)
    pairs = []
    for name, side in new.items():
        if name in unedited:
            pairs.append(Pair(side, old[name], tuple(range(len(side.turns)))))
        elif name in names:
            pairs.append(_paired(old[names[name]], side))
        else:
            unmatched = (None,) * len(side.turns)
            pairs.append(Pair(side, None, unmatched, left_out_of_base=name in unseen))
    taken = set(names.values())
    removed = [side for name, side in candidates.items() if name not in taken]
    # A conversation that was left out under a new name may be any of the missing ones.
    unnamed_selection = (head.run.filtered or head.run.shard is not None) and not left_out
    not_run = len(removed) if unnamed_selection and not head.cases else len(left_out)
    if not_run and not (left_out and left_out <= old.keys()):
        removed = []
    shares_others = not left_out.isdisjoint(old) if left_out else not_run > 0
    return Pairing(pairs, removed, list(old.values()), not_run, shares_others)


def _paired(base: Side, head: Side) -> Pair:
    base_turns = align_turns(base.turns, head.turns)
    return Pair(head, base, base_turns, edits_by_turn(base, head, base_turns))
