"""Finds a call that a rule would have stopped, had its tool kept its old name.

`forbidden_tools` and `confirm_before` match whole names. So after a rename they pass, whatever the
agent does.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from turngate.checks.tools.calls import holds_name
from turngate.compare.pairs import CasePair
from turngate.results.record import Trial
from turngate.results.transcript import offered_tools
from turngate.suite.matchers import names_tool
from turngate.suite.models import Case
from turngate.text import quote


def lost_guards(pairs: Sequence[CasePair]) -> Iterator[str]:
    """Yields a doubt for each rule whose tool is gone, where a new tool was called in its place."""
    guarded = [pair for pair in pairs if any(_rules(pair.head.case))]
    if not guarded:
        return
    called_before, offered_before = _tools(t for p in pairs if p.base for t in p.base.trials)
    called, offered = _tools(trial for pair in pairs for trial in pair.head.trials)
    now = called | offered
    if not (new := now - called_before - offered_before):
        return
    gone = offered_before.union(_called_on_the_same_input(pairs)) - now
    doubts: dict[tuple[str, str], str] = {}
    for pair in guarded:
        for index, key, tools in _rules(pair.head.case):
            # A rule that knows one of the new tools has followed the rename.
            if any(_names_any(tool, new) for tool in tools):
                continue
            lost = (tool for tool in tools if _names_any(tool, gone) and not _names_any(tool, now))
            made = {name for turn in pair.head.at(index) for name in turn.tool_calls} & new
            for old, name in product(lost, sorted(made)):
                # Unless an agent's tools are known, one that it did not call may still be there.
                if offered or holds_name(old, name) or holds_name(pair.renames.get(old, old), name):
                    doubts.setdefault((old, name), _doubt(pair, index, key, old, name))
    yield from doubts.values()


def _rules(case: Case) -> Iterator[tuple[int, str, Sequence[str]]]:
    """Yields each turn with each key that guards tools in it, and those tools."""
    forbidden, confirmed = case.always_tools("forbidden_tools"), case.always_tools("confirm_before")
    for index, turn in enumerate(case.turns):
        if forbidden or turn.forbidden_tools:
            yield index, "forbidden_tools", (*forbidden, *turn.forbidden_tools)
        if confirmed:
            yield index, "confirm_before", confirmed


def _tools(trials: Iterable[Trial]) -> tuple[set[str], set[str]]:
    """Returns the tools that were called, and those that were offered to a model."""
    turns = [turn for trial in trials for turn in trial.turns]
    return {name for turn in turns for name in turn.tool_calls}, offered_tools(turns)


def _called_on_the_same_input(pairs: Iterable[CasePair]) -> Iterator[str]:
    """Yields the base's calls that the head has had the same reason to make."""
    turns = (t for pair in pairs for i in pair.turns_with_same_input for t in pair.stored_base(i))
    return (name for turn in turns for name in turn.tool_calls)


def _names_any(tool: str, names: Iterable[str]) -> bool:
    return any(names_tool(tool, name) for name in names)


def _doubt(pair: CasePair, index: int, key: str, old: str, new: str) -> str:
    return (
        f"`{key}` guards {quote(old)}, which the agent seems to have lost, and turn {index + 1} of "
        f"{quote(pair.head.name, 200)} calls the new tool {quote(new)}. If the tool was renamed, "
        "rename it in that rule too. If it is gone, take it out of the rule."
    )
