"""Finds the mock that holds for a tool in a turn. On the base commit, the change has a say too."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from turngate.suite.mocks import Mock, mock_name_for
from turngate.suite.models import Case


class MockRule(Struct, frozen=True):
    """What a case does with the calls of one tool."""

    # These are empty if the tool has no mock.
    entries: tuple[Mock, ...] = ()
    # The index of the turn that has the mock, or None if the case has it.
    scope: int | None = None
    # The tool has no mock, and `unmocked` is `fail`.
    refuses: bool = False

    @property
    def may_run(self) -> bool:
        return any(entry.run for entry in self.entries) if self.entries else not self.refuses

    @property
    def always_runs(self) -> bool:
        return self.may_run and all(entry.run for entry in self.entries)


class CaseMocks:
    def __init__(self, case: Case, head_cases: Mapping[str, Case]) -> None:
        """The base's agent is given the change's `head_cases`, and runs no tool that they stop."""
        self._case = case
        self._heads = _counterparts(case, head_cases)

    def for_tool(self, turn_index: int, *names: str) -> MockRule:
        """Takes a tool's names, of which the first that has a mock counts."""
        own = _rule_of(self._case, turn_index, names)
        if not own.may_run:
            return own
        rules = (_rule_of(head, index, names) for head, index in self._head_turns(turn_index))
        stopping = (rule for rule in rules if not rule.always_runs)
        # An answer comes before a refusal, so that the conversation can still pass.
        return min(stopping, key=lambda rule: (rule.may_run, rule.refuses), default=own)

    def mock_names(self, tool: str) -> Iterator[str]:
        """Yields the key under which each side mocks the tool, in whichever turn."""
        cases = self._case, *self._heads
        return filter(None, (mock_name_for(case.every_mock, tool) for case in cases))

    def _head_turns(self, index: int) -> Iterator[tuple[Case, int]]:
        """Yields the turn that says the same in the same place, or else all that it might be."""
        place = slice(index, index + 1)
        for head in self._heads:
            is_in_place = _openings(head)[place] == _openings(self._case)[place]
            yield from ((head, i) for i in ([index] if is_in_place else range(len(head.turns))))


def _rule_of(case: Case, turn_index: int, names: Sequence[str]) -> MockRule:
    # A conversation that is being recorded has more turns than its case.
    of_turn = case.turns[turn_index].mocks if turn_index < len(case.turns) else {}
    for tool in filter(None, names):
        for mocks, scope in ((of_turn, turn_index), (case.mocks, None)):
            if (name := mock_name_for(mocks, tool)) is not None:
                return MockRule(mocks[name], scope)
    return MockRule(refuses=case.unmocked == "fail")


def _counterparts(case: Case, heads: Mapping[str, Case]) -> list[Case]:
    """Finds the case in the change's suite. One that is gone could call whatever any case mocks."""
    if case.name in heads:
        return [heads[case.name]]
    said, every = _openings(case), list(heads.values())
    return [head for head in every if _openings(head)[: len(said)] == said] or every


def _openings(case: Case) -> list[str]:
    return [turn.opening for turn in case.turns]
