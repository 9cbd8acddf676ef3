"""Says a thing once for all the turns it concerns: an outage, a lowered threshold."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from turngate.model.comparison import Change
from turngate.report.causes import edit_sentence, failure_causes
from turngate.report.runs import Sides
from turngate.report.view import Detail, Listing
from turngate.report.wording import counted, quote, shorten

# A conversation's name, and the index of a turn in it.
Place = tuple[str, int]

_CASES_AN_ENTRY = 10
_TURNS_A_CASE = 30


def turns_by_case(places: Iterable[Place]) -> dict[str, list[int]]:
    grouped: dict[str, list[int]] = {}
    for case, index in places:
        grouped.setdefault(case, []).append(index)
    return grouped


def place_sentence(case: str, indexes: Sequence[int]) -> str:
    turns = ", ".join(f"turn {index + 1}" for index in indexes[:_TURNS_A_CASE])
    more = f" and {len(indexes) - _TURNS_A_CASE:,} more" if len(indexes) > _TURNS_A_CASE else ""
    return f"{quote(case)} {turns}{more}"


def _places_sentence(places: Sequence[Place]) -> str:
    grouped = turns_by_case(places)
    shown = list(islice(grouped.items(), _CASES_AN_ENTRY))
    text = "; ".join(place_sentence(case, indexes) for case, indexes in shown)
    more = len(places) - sum(len(indexes) for _, indexes in shown)
    return f"{text} and {counted(more, 'more turn')}" if more else text


def _listing(
    whole: Sequence[str], statements: Iterable[tuple[str, Place]], detail: Detail
) -> Listing:
    """`whole` holds sentences about no one turn. The others are merged where they are equal."""
    grouped: dict[str, list[Place]] = {}
    for statement, place in statements:
        grouped.setdefault(statement, []).append(place)
    characters = max(detail.characters, 200)
    entries = [shorten(sentence, characters) for sentence in whole[: detail.groups]]
    room = None if detail.groups is None else detail.groups - len(entries)
    for statement, places in islice(grouped.items(), room):
        entries.append(f"{_places_sentence(places)}: {shorten(statement, characters)}")
    return Listing(tuple(entries), len(whole) + len(grouped) - len(entries))


def _why_ungraded(sides: Sides, change: Change) -> str:
    turn = sides.head_turn(change)
    if turn is not None and turn.skipped and turn.fault is not None:
        # Its conversation's outage, so that they are listed together.
        turn = turn.model_copy(update={"skipped": False, "errors": ()})
    causes = [] if turn is None else list(failure_causes(turn)[:2])
    return "; ".join([*causes, *filter(None, [change.note])]) or "not graded"


def ungraded_listing(sides: Sides, changes: Iterable[Change], detail: Detail) -> Listing:
    reasons = ((_why_ungraded(sides, c), (c.case, c.turn_index)) for c in changes)
    return _listing((), reasons, detail)


def _edits(sides: Sides, loosened: bool) -> Iterator[tuple[str, Place]]:
    for change in sides.comparison.changes:
        place = (change.case, change.turn_index)
        if change.kind == "removed" and loosened:
            gone = change.case not in sides.head.trials
            failing = change.base_rate is not None and change.base_rate.trials > 0
            failing = failing and change.base_rate is not None and not change.base_rate.passes
            text = "removed with its conversation" if gone else "removed"
            yield text + (", and was failing" if failing else ""), place
        for edit in change.edits:
            if edit.loosened == loosened:
                yield edit_sentence(edit), place


def edit_listing(sides: Sides, detail: Detail, *, loosened: bool) -> Listing:
    comparison = sides.comparison
    whole = [edit_sentence(edit) for edit in comparison.edits if edit.loosened == loosened]
    if not loosened:
        whole += (
            f"{quote(pairing.base_case)} is now called {quote(pairing.case)}"
            for pairing in comparison.pairings
            if pairing.base_case != pairing.case
        )
    return _listing(whole, _edits(sides, loosened), detail)
