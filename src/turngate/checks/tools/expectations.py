"""Which of a turn's calls meets which entry of `expected_tools`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from turngate.checks.tools.calls import failure, holds_name
from turngate.checks.tools.matchers import args_match, literal_leaves
from turngate.checks.tools.pairing import bit_set, members, pair_in_order, pair_most
from turngate.patterns import PatternTimeout
from turngate.results.transcript import ToolInvocation
from turngate.suite.models import ExpectedTool, Turn
from turngate.text import quote, quote_json

# Up to this many calls of one name, trying each is quicker than building an index.
_FEW_CALLS = 8


@dataclass
class Expectation:
    """One entry, and what became of it. Sets of calls are bit sets of their indexes."""

    index: int
    entry: ExpectedTool
    # Calls with its name; those that meet it; those that would, had they not failed.
    named: int = 0
    matching: int = 0
    failed: int = 0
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


@dataclass(frozen=True, slots=True)
class Pairing:
    expectations: tuple[Expectation, ...]
    # Calls that no entry was given, and calls that count but meet no entry at all.
    spare: int
    unmatched: int


def pair_calls(turn: Turn, calls: Sequence[ToolInvocation]) -> Pairing:
    """One call serves one entry, and as many entries as possible are served."""
    finder = _CallFinder(calls)
    expectations = tuple(Expectation(*entry) for entry in enumerate(turn.expected_tools))
    everything = unmatched = (1 << len(calls)) - 1
    for each in expectations:
        finder.fill(each, True if turn.successful_calls_only else each.entry.successful)
        unmatched &= ~(each.named if each.timeout else each.matching | each.failed)
    if turn.successful_calls_only and turn.only_expected_tools:
        unmatched &= ~finder.failed(unmatched, or_refused=True)

    in_order = turn.tool_order == "in_order"
    # Where two entries want one call, the entry that spells out its arguments gets it.
    queue = expectations if in_order else sorted(expectations, key=lambda e: -len(e.entry.args))
    slots = [each for each in queue for _ in range(min(each.needed, each.matching.bit_count()))]
    wants = [each.matching for each in slots]
    ordered = pair_in_order(wants, len(calls)) if in_order else {}
    pairs = pair_most(wants, ordered)
    for slot, call in sorted(pairs.items(), key=lambda pair: pair[1]):
        slots[slot].paired.append(call)
        if in_order and slot not in ordered:
            slots[slot].misplaced = True
    return Pairing(expectations, everything & ~bit_set(pairs.values()), unmatched)


class _CallFinder:
    """Finds the calls that meet an entry, without trying every call against every entry."""

    def __init__(self, calls: Sequence[ToolInvocation]) -> None:
        self._calls = calls
        self._by_name: dict[str, int] = {}
        for index, call in enumerate(calls):
            self._by_name[call.name] = self._by_name.get(call.name, 0) | 1 << index
        self._by_value: dict[tuple[str, ...], dict[Any, int]] = {}
        self._by_identity: dict[str, int] = {}
        self._has_failed = cache(lambda i, strict: bool(failure(calls[i], or_refusal=strict)))

    def fill(self, each: Expectation, successful: bool | None) -> None:
        entry = each.entry
        if entry.exact:
            each.named = self._by_name.get(entry.name, 0)
        else:
            by_name = self._by_name.items()
            each.named = sum(bits for name, bits in by_name if holds_name(entry.name, name))
        try:
            matching = self._with_arguments(each) if entry.args else each.named
        except PatternTimeout as timeout:
            each.timeout = timeout
            return
        if successful is not False:
            each.failed = self.failed(matching, or_refused=bool(successful))
        each.matching = matching & ~each.failed
        # A payment that timed out may have gone through, and a forbidden attempt is an attempt.
        each.made = (each.matching if successful else matching).bit_count()

    def failed(self, among: int, *, or_refused: bool) -> int:
        return bit_set(index for index in members(among) if self._has_failed(index, or_refused))

    def _with_arguments(self, each: Expectation) -> int:
        args, candidates = each.entry.args, each.named
        if candidates.bit_count() <= _FEW_CALLS:
            return self._try_each(args, candidates)
        if each.identity not in self._by_identity:
            for keys, value in literal_leaves(args):
                candidates &= self._values_at(keys).get(value, 0)
            self._by_identity[each.identity] = self._try_each(args, candidates)
        return self._by_identity[each.identity]

    def _try_each(self, args: dict[str, Any], candidates: int) -> int:
        return bit_set(i for i in members(candidates) if args_match(args, self._calls[i].args))

    def _values_at(self, keys: tuple[str, ...]) -> dict[Any, int]:
        if keys not in self._by_value:
            values = self._by_value[keys] = {}
            for index, call in enumerate(self._calls):
                value: Any = call.args
                for key in keys:
                    value = value.get(key) if isinstance(value, dict) else None
                if isinstance(value, str | int | float):
                    values[value] = values.get(value, 0) | 1 << index
        return self._by_value[keys]
