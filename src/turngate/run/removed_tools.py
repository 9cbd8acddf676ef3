"""Keeps a tool with a similar name from meeting an `expected_tools` entry whose tool was removed.

An entry also matches inside a longer name, so one trial cannot tell `refund_order`, which is
`refund` renamed, from `get_refund_policy`. The baseline can: it shows which tool the entry meant,
and which other tools there were. The finding is stored on the call, so that grading stays pure.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from turngate.checks.tools.calls import holds_name
from turngate.checks.tools.expectations import pair_calls
from turngate.compare.comparison import Baseline
from turngate.observe.parts import words_in
from turngate.results.transcript import ToolInvocation, Transcript, TurnTranscript, offered_tools
from turngate.run.plan import Plan
from turngate.secrets.redaction import Redactor
from turngate.suite.matchers import names_tool
from turngate.suite.models import Case, Turn
from turngate.values import replace


class RemovedTools:
    def __init__(self, plan: Plan, baseline: Baseline | None, redactor: Redactor) -> None:
        self._plan, self._redactor = plan, redactor
        self._base = baseline.results if baseline else None

    def marked(self, case: Case, transcript: Transcript) -> Transcript:
        """Marks each call that only looks like one which its turn expects."""
        if self._base is None:
            return transcript
        offered = offered_tools(transcript)
        marked = list(transcript)
        for index, (turn, said) in enumerate(zip(case.turns, transcript, strict=False)):
            for entry, tool in _partial_matches(turn, said):
                if self._is_another_tool(case, entry, tool, offered):
                    marked[index] = _with_mark(marked[index], entry, tool)
        return tuple(marked)

    def _is_another_tool(self, case: Case, entry: str, tool: str, offered: Collection[str]) -> bool:
        name = self._base_names.get(self._redactor.text(case.name))
        if self._base is None or name is None:
            return False
        trials = [trial.turns for trial in self._base.trials_by_case.get(name, ())]
        calls = (call for turns in trials for said in turns for call in said.tool_invocations)
        # A change that was merged all the same must not pass again in the next run.
        if any(call.name == tool and entry in call.does_not_meet for call in calls):
            return True
        before = self._base.case_by_name[name]
        meant = {each for turns in trials for each in _tools_meant(entry, before, turns)}
        if not meant or tool in meant or not meant.isdisjoint(offered):
            return False
        # A part of a name may be meant for several tools, and nothing shows that one is gone.
        if not offered and not any(names_tool(entry, each) for each in meant):
            return False
        return tool in self._base_tools or all(_only_reads_about(each, tool) for each in meant)

    @cached_property
    def _base_names(self) -> dict[str, str]:
        from turngate.compare.renames import match_cases

        masked = {case.name: case for case in map(self._redactor.record, self._plan.cases)}
        return match_cases(self._base.case_by_name, masked) if self._base else {}

    @cached_property
    def _base_tools(self) -> set[str]:
        turns = [said for trial in self._base.trials for said in trial.turns] if self._base else []
        return offered_tools(turns).union(*(said.tool_calls for said in turns))


def _partial_matches(turn: Turn, said: TurnTranscript) -> Iterator[tuple[str, str]]:
    """Yields each expected name with each called tool whose name merely contains it."""
    names = (one.name for entry in turn.expected_tools for one in entry.choices if not one.exact)
    for name in dict.fromkeys(names):
        for tool in dict.fromkeys(said.tool_calls):
            if holds_name(name, tool) and not names_tool(name, tool):
                yield name, tool


def _tools_meant(entry: str, case: Case, transcript: Transcript) -> Iterator[str]:
    """Yields the tools of the entry's very name in one trial, or else those that met it."""
    offered = offered_tools(transcript)
    for turn, said in zip(case.turns, transcript, strict=False):
        if all(one.name != entry for each in turn.expected_tools for one in each.choices):
            continue
        if whole := [tool for tool in (*offered, *said.tool_calls) if names_tool(entry, tool)]:
            yield from whole
            continue
        calls = said.tool_invocations
        met = (calls[index].name for each in pair_calls(turn, calls) for index in each.matching)
        yield from (tool for tool in met if holds_name(entry, tool))


def _only_reads_about(old: str, new: str) -> bool:
    """A look-up is no new name for a write. But `get_schedule` may be one for `schedule`."""
    from turngate.suggest.tool_names import effect_of

    added = set(words_in(new)).difference(words_in(old))
    is_about_more = any(effect_of(word) != "reads" for word in added)
    return is_about_more and (effect_of(old), effect_of(new)) == ("writes", "reads")


def _with_mark(said: TurnTranscript, entry: str, tool: str) -> TurnTranscript:
    def marked(call: ToolInvocation) -> ToolInvocation:
        if call.name != tool or entry in call.does_not_meet:
            return call
        return call.model_copy(update={"does_not_meet": (*call.does_not_meet, entry)})

    exchanges = (
        each.model_copy(update={"tool_invocations": tuple(map(marked, each.tool_invocations))})
        for each in said.exchanges
    )
    return replace(said, exchanges=tuple(exchanges))
