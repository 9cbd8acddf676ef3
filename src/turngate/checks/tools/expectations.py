"""Which of a turn's calls meets which entry of `expected_tools`."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec import Struct, field

from turngate.checks.tools.calls import failure, holds_name
from turngate.checks.tools.matchers import (
    Difference,
    UnlistedArgument,
    args_match,
    differences,
    fields_in_words,
)
from turngate.checks.tools.pairing import pair_in_order, pair_most
from turngate.patterns import PatternTimeout
from turngate.results.transcript import ToolInvocation
from turngate.suite.expected_tools import ExpectedTool, ToolChoice
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.text import quote


class Expectation(Struct, dict=True):
    """One entry, and what became of it. Calls are given by their indexes."""

    index: int
    entry: ExpectedTool
    # Those of its names that are the whole name of a tool that the agent has. Another tool that
    # merely contains one, as `get_refund_policy` does `refund`, is then not what is meant.
    whole_names: Collection[str] = ()
    # Calls with its name; those that meet it; those that would, had they not failed.
    named: set[int] = field(default_factory=set)
    matching: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    # Calls with its name, whose arguments it needs and a trace or the agent did not show.
    unknown: set[int] = field(default_factory=set)
    # The calls that count towards `max_count`, in order.
    made: Sequence[int] = ()
    timeout: PatternTimeout | None = None
    paired: list[int] = field(default_factory=list)
    # It has its calls, but no pairing gives them to it in the order listed.
    misplaced: bool = False

    @property
    def needed(self) -> int:
        count, most = self.entry.count, self.entry.max_count
        return count if most is None else min(count, most)

    @property
    def label(self) -> str:
        return " or ".join(
            f"{quote(one.name)} with {fields_in_words(one.args)}" if one.args else quote(one.name)
            for one in self.entry.choices
        )

    @property
    def name(self) -> str:
        return " or ".join(dict.fromkeys(quote(one.name) for one in self.entry.choices))

    @property
    def argument_count(self) -> int:
        return min(len(one.args) for one in self.entry.choices)

    def choices_for(self, call: ToolInvocation) -> list[ToolChoice]:
        return [one for one in self.entry.choices if self.is_named(one, call)]

    def is_named(self, choice: ToolChoice, call: ToolInvocation) -> bool:
        if choice.exact or call.name == choice.name:
            return call.name == choice.name
        means_another = choice.name in self.whole_names or choice.name in call.does_not_meet
        matches = names_tool if means_another else holds_name
        return matches(choice.name, call.name)

    @property
    def strictness(self) -> tuple[int, bool]:
        return self.argument_count, all(one.only_args for one in self.entry.choices)

    @cached_property
    def identity(self) -> str:
        """The same for entries that ask for the same call."""
        asked = [[one.name, one.exact, sorted(one.args.items())] for one in self.entry.choices]
        return json.dumps([asked, self.entry.successful], default=str)


def pair_calls(
    turn: Turn, calls: Sequence[ToolInvocation], offered: Collection[str] = ()
) -> list[Expectation]:
    """Gives each call to at most one entry, so that as many entries as possible are met.

    `offered` names the tools that the agent is known to have.
    """
    names = {one.name for entry in turn.expected_tools for one in entry.choices} if offered else ()
    whole = {name for name in names if any(names_tool(name, tool) for tool in offered)}
    expectations = [Expectation(i, entry, whole) for i, entry in enumerate(turn.expected_tools)]
    for each in expectations:
        _find_calls(each, calls, True if turn.successful_calls_only else each.entry.successful)
    in_order = turn.tool_order == "in_order"
    # Where two entries want one call, the entry that spells out its arguments gets it.
    queue = (
        expectations if in_order else sorted(expectations, key=lambda e: e.strictness, reverse=True)
    )
    slots = [each for each in queue for _ in range(min(each.needed, len(each.matching)))]
    wants = [each.matching for each in slots]
    ordered = pair_in_order(wants, len(calls)) if in_order else {}
    for slot, call in sorted(pair_most(wants, ordered).items(), key=lambda pair: pair[1]):
        slots[slot].paired.append(call)
        if in_order and slot not in ordered:
            slots[slot].misplaced = True
    return expectations


def call_differences(choice: ToolChoice, call: ToolInvocation) -> Iterator[Difference]:
    """Yields each argument that keeps the call from meeting the choice. Raises `PatternTimeout`."""
    yield from differences(choice.args, call.args)
    for name in unlisted_arguments(choice, call):
        yield UnlistedArgument((name,), None, call.args[name])


def unlisted_arguments(choice: ToolChoice, call: ToolInvocation) -> list[str]:
    """Names the arguments that `only_args` rules out.

    Under a strict schema, a model must send null for each optional argument that it leaves out.
    """
    if not choice.only_args:
        return []
    given = (name for name, value in call.args.items() if value is not None)
    return [name for name in given if name not in choice.args and name not in call.default_args]


def _keeps_to_the_list(choice: ToolChoice, call: ToolInvocation) -> bool:
    is_unread = call.args_unknown or call.args_omitted or call.malformed_args is not None
    return not choice.only_args or not (is_unread or unlisted_arguments(choice, call))


def _find_calls(
    each: Expectation, calls: Sequence[ToolInvocation], successful: bool | None
) -> None:
    choices = each.entry.choices
    named = [
        (one, i) for one in choices for i, call in enumerate(calls) if each.is_named(one, call)
    ]
    each.named = {index for _, index in named}
    try:
        fitting = [(one, i) for one, i in named if args_match(one.args, calls[i].args)]
    except PatternTimeout as timeout:
        each.timeout = timeout
        return
    matching = {index for one, index in fitting if _keeps_to_the_list(one, calls[index])}
    each.unknown = {
        index
        for one, index in named
        if index not in matching
        and (calls[index].args_unknown or (one.only_args and calls[index].args_omitted))
    }
    if successful is not False:
        each.failed = {i for i in matching if failure(calls[i], or_refusal=bool(successful))}
    each.matching = matching - each.failed
    # A payment that timed out may have gone through, and a forbidden attempt is an attempt.
    # A call with an unlisted argument counts too, or `only_args` would lift the limit.
    made = sorted({index for _, index in fitting})
    each.made = [i for i in made if not (successful and failure(calls[i], or_refusal=True))]
