"""Decides, for each tool call of one conversation, whether the real tool may run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from turngate.mocks.entries import EntryPicker, matches
from turngate.mocks.inventory import Inventory
from turngate.mocks.outcomes import Account
from turngate.mocks.rules import CaseMocks, MockRule
from turngate.observe.offered_tools import Offer
from turngate.observe.traffic import Traffic
from turngate.results.toolset import NOT_MOCKED
from turngate.results.transcript import ToolInvocation, Transcript
from turngate.suite.mocks import Mock
from turngate.suite.models import Case
from turngate.text import listed, quote, quote_json


class ConversationMocks:
    """An answer is a `Mock` with a result or an error. None lets the real tool run."""

    def __init__(
        self,
        case: Case,
        inventory: Inventory,
        traffic: Traffic,
        *,
        is_control: bool,
        head_cases: Mapping[str, Case],
    ) -> None:
        self.case, self.inventory = case, inventory
        self._rules = CaseMocks(case, head_cases)
        # It is dropped when the conversation ends, since late calls keep this object alive.
        self.traffic: Traffic | None = traffic
        # A mock that only lets its tool run guards nothing, so it cannot go astray.
        scopes = (case.mocks, *(turn.mocks for turn in case.turns))
        self.names = {n for mocks in scopes for n in mocks if not all(e.run for e in mocks[n])}
        inventory.mock_names |= self.names
        # The base's agent rightly lacks the tools that a pull request adds.
        self._is_control = is_control
        self._picker = EntryPicker()
        self.first_turn = self.turn_index = 0
        # Where the agent asks for answers. A model agent needs no address.
        self.url: str | None = None
        # How many calls of each tool were answered or let through, and how many of them failed.
        self.answered: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        # The calls that were put to the mocks since the last reply.
        self.calls: list[ToolInvocation] = []
        # Why calls were refused since the last reply. Each fails the turn.
        self.refusals: list[str] = []
        # The tools with a call that the agent says it found invalid, or did not approve.
        self.refused_by_agent: set[str] = set()
        self._definitions: dict[str, object] = {}
        # Both of those for each reply so far, by its turn's index.
        self.accounts: dict[int, list[Account]] = {}
        # Why the whole run must stop.
        self.danger: str | None = None

    def continue_after(self, earlier: Transcript) -> None:
        """Uses up the entries that answered the turns which `--from-turn` takes as said."""
        for index, said in enumerate(earlier):
            for call in said.tool_invocations:
                rule = self._rules.for_tool(index, call.name)
                self._picker.pick(call.name, rule.entries, call.args, rule.scope)
        self.first_turn = self.turn_index = len(earlier)

    def answer(
        self, tool: str, args: Mapping[str, Any], *, harmless: bool = False, alias: str = ""
    ) -> Mock | None:
        """Answers a call. A `harmless` one, such as to a sub-agent, goes on unless it is mocked.

        An `alias` is the tool's name in the code, where the model knows it by another.
        Raises `NoReply`.
        """
        self.inventory.asked.add(tool)
        rule = self._rules.for_tool(self.turn_index, tool, alias)
        answer = None
        if rule.entries:
            answer = self._from_entries(tool, args, rule)
        elif not harmless and (cause := self._withhold(tool, rule)):
            answer = _failure(cause)
        elif not harmless:
            self.inventory.ran_unmocked.add(tool)
        self.answered[tool] += 1
        self.failed[tool] += bool(answer and answer.error)
        outcome = {"result": answer.result, "error": answer.error} if answer else {}
        self.calls.append(ToolInvocation(name=tool, args=dict(args), **outcome))
        return answer

    def _withhold(self, tool: str, rule: MockRule) -> str | None:
        """Decides whether a tool with no mock must not run all the same, and notes why."""
        if rule.refuses:
            cause = quote(tool) + NOT_MOCKED
            self.refusals.append(f"{cause}. Mock it, or {to_let_run(tool)}")
            return cause
        if stray := self.inventory.stray_mock_for(tool, self.stray_mocks()):
            self.danger = self.danger or (
                f"the mock {quote(stray)} matches no tool that the agent is known to have, which"
                f" are {listed(sorted(self.inventory.tools))}. {quote(tool)} was not run, in case"
                f" the mock is meant for it. Correct the mock's name, or {to_let_run(tool)}"
            )
        return self.danger

    def stray_mocks(self) -> list[str]:
        """Returns the mocks that stand for no tool that the agent is known to have by now."""
        if self._is_control or not self.inventory.unknown(self.names):
            return []
        for request in self.traffic.requests if self.traffic else ():
            self.inventory.offered.update(Offer.of(request).names)
        return self.inventory.unknown(self.names)

    def tool_definitions(self) -> Mapping[str, object]:
        """Returns the tools that models were offered, with those of the message under way."""
        for request in self.traffic.requests if self.traffic else ():
            self._definitions.update(request.tools)
        return self._definitions

    def must_not_run(self, call: ToolInvocation, turn_index: int) -> bool:
        """Says whether the suite forbids the real tool for this call, whatever came before."""
        # As in `forbidden_tools`, a bare `*` leaves out a framework's own means.
        if call.inner and set(self._rules.mock_names(call.name)) == {"*"}:
            return False
        rule = self._rules.for_tool(turn_index, call.name)
        if rule.entries:
            entries = (entry for entry in rule.entries if matches(call.name, entry, call.args))
            # An entry with `times` may have been used up.
            lasting = next((entry for entry in entries if entry.times is None), None)
            return lasting is None or not lasting.run
        return rule.refuses and not call.inner

    def has_mock(self, tool: str) -> bool:
        return any(self._rules.mock_names(tool))

    def stop_if_mocked(self, tools: Iterable[str]) -> None:
        """Takes note of tools that nothing can stand in front of, such as a provider's own."""
        for tool in tools:
            self.inventory.asked.add(tool)
            turns = range(len(self.case.turns))
            if any(self.must_not_run(ToolInvocation(name=tool), index) for index in turns):
                self.danger = self.danger or (
                    f"{quote(tool)} is not a function tool, so Turngate cannot keep it from"
                    " running. Take it from the agent under test, or " + to_let_run(tool)
                )

    def _from_entries(self, tool: str, args: Mapping[str, Any], rule: MockRule) -> Mock | None:
        if (entry := self._picker.pick(tool, rule.entries, args, rule.scope)) is not None:
            return None if entry.run else entry
        self.inventory.unmatched.add(tool)
        return _failure(f"the mock of {quote(tool)} has no entry left for {quote_json(args)}")


def to_let_run(tool: str) -> str:
    return f"add {quote(f'{tool}: {{run: true}}')} to `mocks` if it should really run"


def _failure(message: str) -> Mock:
    return Mock.model_construct(error=message)
