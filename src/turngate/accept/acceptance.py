"""Chooses the edits to offer: those after which a failing turn passes in every saved trial."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from turngate.accept.files import FileEdit
from turngate.accept.grading import DraftGrader
from turngate.accept.suites import EditableSuites
from turngate.errors import UsageError
from turngate.results.record import RunResult
from turngate.run.selection import select_cases
from turngate.secrets.redaction import Redactor, equal_up_to_masks
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suggest.guards import drops_a_gate, guard_rewrites
from turngate.suggest.proposals import HOLDS_A_SECRET, Proposal, proposals, renamed_tools
from turngate.suggest.rewrites import CannotAccept, Rewrite, as_data
from turngate.suite.models import Case, Suite
from turngate.text import quote
from turngate.values import replace

# A case's name, and the index of one of its turns.
Place = tuple[str, int]
_Intents = dict[FileEdit, list[tuple[str, Rewrite]]]

_EDITED = "it has been edited since the run, so run it again first"
_AFTER_A_LONGER_TURN = "an earlier turn waited for a renamed tool, so run again once that is fixed"
# These parts of a case bear neither on what the agent is told nor on what passes.
_UNREAD = ("description", "tags", "gate", "id")


class LeftTurn(Struct, frozen=True):
    case: str
    turn_index: int
    # The file and line.
    place: str
    reason: str


class Acceptance(Struct, frozen=True):
    edits: tuple[FileEdit, ...]
    accepted: tuple[Proposal, ...]
    left: tuple[LeftTurn, ...]
    # Turns that failed in the run, but pass under the suite as it has been edited since.
    passing_already: int
    # The tools that the agent no longer calls at all, and the rules that follow their new names.
    renames: Mapping[str, str]
    guards: tuple[FileEdit, ...]
    # Turns that passed only because a rule did not know a tool's new name.
    exposed: tuple[LeftTurn, ...]
    redactor: Redactor


def acceptance(
    saved: RunResult,
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
) -> Acceptance:
    redactor = RunSettings(suites, options, env, cwd).redactor
    editable = EditableSuites(suites)
    # Results have their secrets masked, even in a name.
    names = {redactor.text(name): name for name in editable.cases}
    if names.keys().isdisjoint(saved.trials_by_case):
        raise UsageError(
            f'{suites[0].path}: none of its cases is in the results of "{saved.suite}"'
        )
    chosen = {case.name for case in select_cases(list(editable.cases.values()), options)}
    grader = DraftGrader(saved, redactor, replace(options, patterns=()), env, cwd)
    found = proposals(saved)
    choice = _Choice(saved, editable, grader, redactor)
    choice.consider(
        [replace(each, case=names[each.case]) for each in found if names.get(each.case) in chosen]
    )
    gone = (each for each in found if each.case not in names and not options.patterns)
    removed = [
        LeftTurn(each.case, each.turn_index, str(suites[0].path), "the suite has no such case now")
        for each in gone
    ]
    result = choice.settled()
    result = replace(result, left=(*result.left, *removed))
    if not result.edits and result.left and all(each.reason == _EDITED for each in result.left):
        first = result.left[0]
        raise UsageError(
            f'{first.place}: "{redactor.text(first.case)}" has been edited since these results'
            " were made; run the suite again, and then accept"
        )
    return result


class _Choice:
    """Starts with every turn that has a rewrite, and leaves turns until all that remain hold."""

    def __init__(
        self, saved: RunResult, editable: EditableSuites, grader: DraftGrader, redactor: Redactor
    ) -> None:
        self._saved, self._editable = saved, editable
        self._grader, self._redactor = grader, redactor
        self._proposals: dict[Place, Proposal] = {}
        self._edits: dict[Place, list[FileEdit]] = {}
        self._left: dict[Place, str] = {}
        self._passing_already = 0
        # What each edit would do for every failing turn that wants it, accepted or not.
        self._wanted: _Intents = {}

    def consider(self, found: Sequence[Proposal]) -> None:
        edited = {(p.case, p.turn_index) for p in found if self._was_edited(p.case, p.turn_index)}
        failing = self._grader.failures(self._editable.suites, {name for name, _ in edited})
        for proposal in found:
            place = proposal.case, proposal.turn_index
            if place not in edited:
                self._add(place, proposal)
            elif place in failing:
                self._left[place] = _EDITED
            elif proposal.turn_index < len(self._editable.cases[proposal.case].turns):
                self._passing_already += 1

    def settled(self) -> Acceptance:
        while True:
            accepted = {p: each for p, each in self._proposals.items() if p not in self._left}
            renames = renamed_tools(self._saved, [r for p in accepted.values() for r in p.rewrites])
            own = {edit: self._wanted[edit] for place in accepted for edit in self._edits[place]}
            guards, unguarded = self._guards(renames)
            faulty = self._editable.faulty(own | guards)
            for edit in guards.keys() & faulty.keys():
                for _, rewrite in guards[edit]:
                    unguarded |= dict.fromkeys(_old_names(rewrite), faulty[edit])
            if self._leave(dict(self._blocked(accepted, renames, faulty, unguarded))):
                continue
            edits = own | guards
            touched = {name for each in edits.values() for name, _ in each if self._was_run(name)}
            failures = self._grader.failures(self._editable.with_edits(edits), touched)
            if not self._leave({place: failures[place] for place in accepted if place in failures}):
                break
        order = {name: index for index, name in enumerate(self._editable.cases)}
        left = sorted(self._left.items(), key=lambda item: (order[item[0][0]], item[0][1]))
        return Acceptance(
            edits=tuple(edits),
            accepted=tuple(accepted.values()),
            left=tuple(self._listed(place, why) for place, why in left),
            passing_already=self._passing_already,
            renames=renames,
            guards=tuple(guards),
            exposed=tuple(self._listed(p, why) for p, why in failures.items() if self._passed(*p)),
            redactor=self._redactor,
        )

    def _add(self, place: Place, proposal: Proposal) -> None:
        self._proposals[place] = proposal
        try:
            if any(self._redactor.record(each.after) != each.after for each in proposal.rewrites):
                raise CannotAccept(HOLDS_A_SECRET)
            edits = [self._editable.edit_for(proposal.case, each) for each in proposal.rewrites]
        except CannotAccept as obstacle:
            self._left[place] = proposal.obstacle or str(obstacle)
            return
        self._edits[place] = edits
        for edit, rewrite in zip(edits, proposal.rewrites, strict=True):
            self._wanted.setdefault(edit, []).append((proposal.case, rewrite))
        if proposal.obstacle is not None:
            self._left[place] = proposal.obstacle

    def _guards(self, renames: Mapping[str, str]) -> tuple[_Intents, dict[str, str]]:
        """Returns the edits to rules, and why there is none for some tools, by their old names."""
        guards: _Intents = {}
        unguarded: dict[str, str] = {}
        for name, case in self._editable.cases.items():
            for rewrite in guard_rewrites(case, renames):
                try:
                    edit = self._editable.edit_for(name, rewrite)
                except CannotAccept as obstacle:
                    unguarded |= dict.fromkeys(_old_names(rewrite), str(obstacle))
                    continue
                guards.setdefault(edit, []).append((name, rewrite))
        return guards, unguarded

    def _blocked(
        self,
        accepted: Mapping[Place, Proposal],
        renames: Mapping[str, str],
        faulty: Mapping[FileEdit, str],
        unguarded: Mapping[str, str],
    ) -> Iterator[tuple[Place, str]]:
        # Such a turn went on for exchanges that it will no longer have, and later turns saw them.
        waited: dict[str, int] = {}
        for (name, index), proposal in self._proposals.items():
            if any(each.path[2:] == ("action", "tool") for each in proposal.rewrites):
                waited.setdefault(name, index)
        for (name, index), proposal in accepted.items():
            for edit, rewrite in zip(self._edits[name, index], proposal.rewrites, strict=True):
                if edit in faulty:
                    yield (name, index), faulty[edit]
                elif rewrite.kind == "tool" and (why := unguarded.get(rewrite.before)):
                    rule = f"a rule about {quote(rewrite.before)} cannot follow its new name"
                    yield (name, index), f"{rule}: {why}"
                elif rewrite.kind == "tool" and rewrite.before not in renames:
                    if drops_a_gate(self._editable.cases[name], rewrite):
                        gate = f"`confirm_before` guards {quote(rewrite.before)}"
                        yield (name, index), f"{gate}, but not {quote(rewrite.after)}"
                elif rewrite.kind == "value" and waited.get(name, index) < index:
                    yield (name, index), _AFTER_A_LONGER_TURN

    def _leave(self, reasons: Mapping[Place, str]) -> bool:
        self._left.update(reasons)
        return bool(reasons)

    def _was_run(self, name: str) -> bool:
        return self._redactor.text(name) in self._saved.trials_by_case

    def _passed(self, name: str, index: int) -> bool:
        trials = self._saved.trials_by_case[self._redactor.text(name)]
        return not self._was_edited(name, index) and all(t.turns[index].passed for t in trials)

    def _was_edited(self, name: str, index: int) -> bool:
        """Whether the turn or its case's settings differ. `regrade` sees to the earlier turns."""
        before = self._saved.case_by_name[self._redactor.text(name)]
        now = self._editable.cases[name]
        return not equal_up_to_masks(_test_of(before, index), _test_of(now, index))

    def _listed(self, place: Place, reason: str) -> LeftTurn:
        name, index = place
        last = len(self._editable.cases[name].turns) - 1
        return LeftTurn(name, index, self._editable.place_of(name, min(index, last)), reason)


def _old_names(guard: Rewrite) -> list[str]:
    return [guard.before] if guard.kind == "key" else list(guard.before)


def _test_of(case: Case, index: int) -> object:
    data = as_data(case.model_copy(update={"turns": case.turns[index : index + 1]}))
    parts = [*data.pop("turns"), data]
    return [{key: value for key, value in part.items() if key not in _UNREAD} for part in parts]
