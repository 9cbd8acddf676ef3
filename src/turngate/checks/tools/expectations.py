"""Which of a turn's calls meets which entry of `expected_tools`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from turngate.checks.tools.calls import failure, holds_name
from turngate.checks.tools.matchers import args_match
from turngate.checks.tools.pairing import pair_in_order, pair_most
from turngate.patterns import PatternTimeout
from turngate.results.transcript import ToolInvocation
from turngate.suite.models import ExpectedTool, Turn
from turngate.text import quote, quote_json


@dataclass
class Expectation:
    """One entry, and what became of it. Calls are given by their indexes."""

    index: int
    entry: ExpectedTool
    # Calls with its name; those that meet it; those that would, had they not failed.
    named: set[int] = field(default_factory=set)
    matching: set[int] = field(default_factory=set)
    failed: set[int] = field(default_factory=set)
    # How many calls count towards `max_count`.
    made: int = 0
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
        name = quote(self.entry.name)
        return f"{name} with {quote_json(self.entry.args)}" if self.entry.args else name

    @cached_property
    def identity(self) -> str:
        """The same for entries that ask for the same call."""
        entry = self.entry
        asked = [entry.name, entry.exact, entry.successful, sorted(entry.args.items())]
        return json.dumps(asked, default=str)


def pair_calls(turn: Turn, calls: Sequence[ToolInvocation]) -> list[Expectation]:
    """Gives each call to at most one entry, so that as many entries as possible are met."""
    expectations = [Expectation(*entry) for entry in enumerate(turn.expected_tools)]
    for each in expectations:
        _find_calls(each, calls, True if turn.successful_calls_only else each.entry.successful)
    in_order = turn.tool_order == "in_order"
    # Where two entries want one call, the entry that spells out its arguments gets it.
    queue = expectations if in_order else sorted(expectations, key=lambda e: -len(e.entry.args))
    slots = [each for each in queue for _ in range(min(each.needed, len(each.matching)))]
    wants = [each.matching for each in slots]
    ordered = pair_in_order(wants, len(calls)) if in_order else {}
    for slot, call in sorted(pair_most(wants, ordered).items(), key=lambda pair: pair[1]):
        slots[slot].paired.append(call)
        if in_order and slot not in ordered:
            slots[slot].misplaced = True
    return expectations


def _find_calls(
    each: Expectation, calls: Sequence[ToolInvocation], successful: bool | None
) -> None:
    entry = each.entry
    each.named = {
        index
        for index, call in enumerate(calls)
        if call.name == entry.name or (not entry.exact and holds_name(entry.name, call.name))
    }
    try:
        matching = {index for index in each.named if args_match(entry.args, calls[index].args)}
    except PatternTimeout as timeout:
        each.timeout = timeout
        return
    if successful is not False:
        each.failed = {i for i in matching if failure(calls[i], or_refusal=bool(successful))}
    each.matching = matching - each.failed
    # A payment that timed out may have gone through, and a forbidden attempt is an attempt.
    each.made = len(each.matching if successful else matching)
