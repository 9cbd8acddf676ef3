"""What a run has learnt of one agent's tools, and the warnings that follow from it."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct, field

from turngate.suite.matchers import names_tool
from turngate.suite.messages import closest
from turngate.suite.mocks import mock_name_for
from turngate.text import listed


class Inventory(Struct):
    # The tools that Turngate itself stands in front of: a model agent's, or a framework's.
    guarded: set[str] = field(default_factory=set)
    # The agent has loaded a framework in front of whose tools Turngate stands.
    has_guarded_framework: bool = False
    # Until the agent has replied, its tools may be unknown only because it is down.
    has_replied: bool = False
    # The tools that the agent was seen to offer its model.
    offered: set[str] = field(default_factory=set)
    # The tools for which the agent has asked the mocks.
    asked: set[str] = field(default_factory=set)
    # The keys of the mocks in the conversations so far.
    mock_names: set[str] = field(default_factory=set)
    # The tools that ran because no mock applied to a call.
    ran_unmocked: set[str] = field(default_factory=set)
    # The tools with a call that none of their entries matched.
    unmatched: set[str] = field(default_factory=set)
    # The mocked tools with a call that neither reached the mock nor is known to have run.
    doubtful: set[str] = field(default_factory=set)

    @property
    def tools(self) -> set[str]:
        return self.guarded | self.offered | self.asked

    def unknown(self, mock_names: Iterable[str]) -> list[str]:
        """Returns the mocks that stand for none of the agent's known tools."""
        tools = self.tools
        return sorted(
            name
            for name in mock_names
            if name not in tools and not any(names_tool(name, tool) for tool in tools)
        )

    def stray_mock_for(self, tool: str, strays: Collection[str]) -> str | None:
        """Returns a mock that may be meant for this tool, but is misspelt or has its old name."""
        # A pattern is a precaution against tools that need not exist, unless only a prefix or the
        # letters' case keeps it from this one.
        for name in strays:
            if "*" in name and any(names_tool(p + name.lower(), tool.lower()) for p in ("", "*_")):
                return name
        strays = [name for name in strays if "*" not in name]
        alike = closest(tool, strays) if strays else None
        if tool in self.guarded:
            return alike or next(iter(strays), None)
        # Only a part of this agent's tools is known, so a mock for another proves little.
        return alike if tool in self.offered else None

    def notices(self) -> Iterator[str]:
        if self.has_replied and (strays := self.unknown(self.mock_names)):
            guesses = [guess for name in strays if (guess := closest(name, self.tools))]
            advice = f"Did you mean {listed(guesses)}?" if guesses else "Check the name."
            if not (self.guarded or self.asked):
                advice = "Check the name, and that the agent's tools ask `mock_url`."
            yield f"No tool of the agent was seen for the mock of {listed(strays)}. {advice}"
        mocked = dict.fromkeys(self.mock_names)
        if live := sorted(tool for tool in self.ran_unmocked if mock_name_for(mocked, tool)):
            yield (
                f"The real {listed(live)} ran outside the cases or turns that mock it. Mock it for"
                " the whole suite, with `run: true` if that was meant."
            )
        if self.unmatched:
            yield (
                "A call failed because no entry of its mock matched its arguments:"
                f" {listed(sorted(self.unmatched))}."
            )
        if doubtful := sorted(self.doubtful - self.guarded - self.asked):
            yield (
                f"The real tool may have run, since a call of {listed(doubtful)} failed or showed"
                " no result, and never reached its mock. Check that the tool asks `mock_url`."
            )
