"""Lists each way in which the suite checks less than it did on the base."""

from collections.abc import Iterable, Iterator, Sequence

from turngate.compare.comparison import Edit, Weakening
from turngate.compare.pairs import CasePair, CaseTrials
from turngate.compare.tool_renames import outdated_rules
from turngate.text import listed, quote


def weakenings(
    pairs: Sequence[CasePair], removed: Sequence[CaseTrials], of_suite: Iterable[Edit]
) -> Iterator[Weakening]:
    if fields := _loosened(of_suite):
        yield Weakening(case=None, sentence=f"The suite loosens {listed(fields)}.")
    for pair in pairs:
        yield from (Weakening(case=pair.head.name, sentence=each) for each in _in_case(pair))
    for side in removed:
        yield Weakening(case=side.name, sentence=f"{quote(side.name, 200)} is removed.")


def _in_case(pair: CasePair) -> Iterator[str]:
    if pair.left_out_of_base:
        return
    case, old = pair.head.case, pair.base.case if pair.base else None
    name = quote(case.name, 200)
    if case.known_failure and not (old and old.known_failure):
        yield f"{name} is now a known failure: {quote(case.known_failure, 300)}."
    for tool, new in outdated_rules(case, pair.renames):
        yield f"A rule of {name} guards {quote(tool)}, but not its new name, {quote(new)}."
    for index, place in enumerate(pair.base_turns):
        was_known = old and (
            old.known_failure or (place is not None and old.turns[place].known_failure)
        )
        if (reason := case.turns[index].known_failure) and not was_known:
            yield f"Turn {index + 1} of {name} is now a known failure: {quote(reason, 300)}."
        if index in pair.edits:
            if fields := _loosened(pair.edits[index].edits):
                yield f"Turn {index + 1} of {name} loosens {listed(fields)}."
            elif index in pair.passing_by_edit:
                yield f"Turn {index + 1} of {name} passes only because its checks were edited."
    for place in sorted(set(range(len(old.turns))).difference(pair.base_turns)) if old else ():
        yield f"Turn {place + 1} of {name} is removed."


def _loosened(edits: Iterable[Edit]) -> list[str]:
    return [edit.field for edit in edits if edit.loosened and edit.field != "known_failure"]
