"""Lists what concerns many turns, such as an outage or a lowered threshold, once for all."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import inf

from turngate.compare.comparison import Change, ComparedRuns
from turngate.report.causes import Cause
from turngate.report.options import Detail
from turngate.report.sentences import code_span, code_spans, shorten_sentence
from turngate.report.view import CasePlace, Listing
from turngate.report.wording import edit_sentence, ungraded_sentence
from turngate.text import counted, first_few
from turngate.values import replace

# A conversation's name, and the index of a turn in it.
Place = tuple[str, int]

_CASES_AN_ENTRY = 10
_TURNS_A_CASE = 30
_MOST_CAUTIONS = 25


def turns_by_case(places: Iterable[Place]) -> dict[str, list[int]]:
    grouped: dict[str, list[int]] = {}
    for case, index in places:
        grouped.setdefault(case, []).append(index)
    return grouped


def place_sentence(case: str, indexes: Sequence[int]) -> str:
    turns = first_few((f"turn {index + 1}" for index in indexes), _TURNS_A_CASE)
    return f"{code_span(case)} {turns}"


def cause_places(cause: Cause, characters: int | None) -> tuple[tuple[CasePlace, ...], str]:
    """Lists a cause's turns by conversation, as data and as a sentence of limited length."""
    places: list[CasePlace] = []
    texts: list[str] = []
    room = inf if characters is None else characters
    unnamed = sum(len(part.turns) for part in cause.parts)
    for place in _places(cause):
        turns = [*(f"turn {n}" for n in place.turns), *(f"↳ turn {n}" for n in place.knock_ons)]
        lead = "Not confirmed: " if place.unconfirmed and not places[-1].unconfirmed else ""
        text = f"{lead}{code_span(place.case)} {', '.join(turns)}"
        room -= len(text)
        if room < 0:
            break
        places.append(place)
        texts.append(text)
        unnamed -= len(turns)
    if unnamed and texts:
        texts.append(f"and {unnamed:,} more")
    return tuple(places), " · ".join(texts)


def _places(cause: Cause) -> Iterator[CasePlace]:
    for part in cause.parts:
        own, later = (
            turns_by_case((change.case, change.turn_index + 1) for change in changes)
            for changes in (part.changes, part.knock_ons)
        )
        for case, turns in own.items():
            yield CasePlace(case, tuple(turns), tuple(later.get(case, ())), part is not cause)


def _entry(statement: str, places: Sequence[Place]) -> str:
    grouped = turns_by_case(places)
    shown = list(islice(grouped.items(), _CASES_AN_ENTRY))
    where = "; ".join(place_sentence(case, indexes) for case, indexes in shown)
    if len(grouped) == 1:
        return f"{where}: {statement}"
    more = len(places) - sum(len(indexes) for _, indexes in shown)
    rest = f"; and {more:,} more" if more else ""
    return f"{counted(len(places), 'turn')}: {statement} ({where}{rest})"


def _listing(
    general: Sequence[str], statements: Iterable[tuple[str, Place]], detail: Detail
) -> Listing:
    """Lists the `general` sentences, then each distinct statement with the turns it concerns."""
    grouped: dict[str, list[Place]] = {}
    for statement, place in statements:
        grouped.setdefault(statement, []).append(place)
    characters = max(detail.characters, 200)
    entries = list(general[: detail.groups])
    room = None if detail.groups is None else detail.groups - len(entries)
    for statement, places in islice(grouped.items(), room):
        entries.append(_entry(shorten_sentence(statement, characters), places))
    return Listing(tuple(entries), len(general) + len(grouped) - len(entries))


def ungraded_listing(changes: Iterable[Change], detail: Detail) -> Listing:
    reasons = ((ungraded_sentence(c.head_turn, c.note), (c.case, c.turn_index)) for c in changes)
    return _listing((), reasons, detail)


def caution_listing(compared: ComparedRuns, detail: Detail) -> Listing:
    # What is forbidden comes first, so that the other cautions cannot crowd it out.
    ranked = [
        (place if change.does_forbidden else inf, text, (change.case, change.turn_index))
        for change in compared.changes
        for place, text in enumerate(change.cautions)
    ]
    cautions = [(text, turn) for _, text, turn in sorted(ranked, key=lambda each: each[0])]
    if detail.groups is not None:
        detail = replace(detail, groups=min(detail.groups, _MOST_CAUTIONS))
    return _listing(list(_untested_tools(compared)), cautions, detail)


def _untested_tools(compared: ComparedRuns) -> Iterator[str]:
    if (tools := compared.comparison.untested_tools) is None:
        return
    ran_all = not (compared.comparison.not_run or compared.head.partial)
    cases = "no case" if ran_all else "none of the cases that ran"
    text = f"The model is now offered {code_spans(tools.names)}, which {cases} calls or forbids."
    if tools.gone:
        text += f" It is no longer offered {code_spans(tools.gone)}. If that is a rename, update"
        text += " any check on the old name."
    yield f"{text} `turngate coverage` lists every tool."


def _was_failing(change: Change) -> bool:
    return change.base_rate is not None and change.base_rate.passes < change.base_rate.trials


def _removed_conversations(compared: ComparedRuns) -> Iterator[str]:
    failing: dict[str, bool] = {}
    for change in compared.comparison.changes:
        if change.kind == "removed" and change.case not in compared.head.trials_by_case:
            failing[change.case] = failing.get(change.case, False) or _was_failing(change)
    for was_failing, noun in ((True, "failing conversation"), (False, "conversation")):
        names = [name for name in failing if failing[name] is was_failing]
        for start in range(0, len(names), _CASES_AN_ENTRY):
            some = names[start : start + _CASES_AN_ENTRY]
            yield f"{counted(len(some), noun)} removed: {code_spans(some, _CASES_AN_ENTRY)}"


def _edits(compared: ComparedRuns, loosened: bool) -> Iterator[tuple[str, Place]]:
    for change in compared.comparison.changes:
        place = (change.case, change.turn_index)
        if loosened and change.kind == "removed" and change.case in compared.head.trials_by_case:
            turn = change.base_turn
            text = "removed" if turn is None else f"removed ({code_span(turn.input, 80)})"
            yield text + (", and was failing" if _was_failing(change) else ""), place
        for edit in change.edits:
            if edit.loosened == loosened:
                yield edit_sentence(edit.field, edit.before, edit.after), place


def _renames(compared: ComparedRuns) -> Iterator[str]:
    for pairing in compared.comparison.pairings:
        if pairing.base_case != pairing.case:
            yield f"{code_span(pairing.base_case)} is now called {code_span(pairing.case)}"


def edit_listing(compared: ComparedRuns, detail: Detail, *, loosened: bool) -> Listing:
    of_suite = (edit for edit in compared.comparison.edits if edit.loosened == loosened)
    general = [edit_sentence(edit.field, edit.before, edit.after) for edit in of_suite]
    general += _removed_conversations(compared) if loosened else _renames(compared)
    edits = list(_edits(compared, loosened))
    if loosened:
        general += _other_weakenings(compared, {case for _, (case, _) in edits})
    return _listing(general, edits, detail)


def _other_weakenings(compared: ComparedRuns, listed: set[str]) -> Iterator[str]:
    """Returns the weakenings that no loosened field shows, such as a new case that may fail."""
    removed = {change.case for change in compared.changes if change.kind == "removed"}
    unlisted = compared.head.trials_by_case.keys() - listed - removed
    return (each.sentence for each in compared.comparison.weakenings if each.case in unlisted)
