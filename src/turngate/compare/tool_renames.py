"""Finds the tools that were renamed in both the agent and the suite, which loosens nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from turngate.checks.tools.calls import holds_name
from turngate.results.record import RunResult
from turngate.results.transcript import ToolInvocation, TurnTranscript
from turngate.suite.expected_tools import ExpectedTool, ToolChoice
from turngate.suite.matchers import names_tool
from turngate.suite.mocks import Mocks
from turngate.suite.models import Case, Turn
from turngate.suite.rules import ToolRule
from turngate.values import replace

# The head's name for each renamed tool, by the base's. Both are as the suite writes them.
ToolRenames = Mapping[str, str]
Said = TypeVar("Said", bound=TurnTranscript)
Choice = TypeVar("Choice", bound=ToolChoice)


def tool_renames(
    base: RunResult, head: RunResult, turns: Iterable[tuple[Turn, Turn]]
) -> ToolRenames:
    """Takes each turn as the base and the head have it.

    A name in place of another is a rename only if the agent agrees: the base called the old tool
    and never the new one, and the head does the opposite, with arguments of the same kind.
    """
    swaps: set[tuple[str, str]] = set()
    for before, after in turns:
        if (before.expected_tools, before.action) != (after.expected_tools, after.action):
            old, new = _required(before), _required(after)
            gone, come = [n for n in old if n not in new], [n for n in new if n not in old]
            swaps.update(zip(gone, come, strict=True) if len(gone) == len(come) else ())
    if not swaps:
        return {}
    then, now = _arguments_by_tool(base), _arguments_by_tool(head)
    shown = [(old, new) for old, new in sorted(swaps) if _agent_agrees(old, new, then, now)]
    olds, news = [old for old, _ in shown], [new for _, new in shown]
    return {old: new for old, new in shown if olds.count(old) == news.count(new) == 1}


def _required(turn: Turn) -> list[str]:
    names = [one.name for entry in turn.expected_tools if entry.count for one in entry.choices]
    return list(dict.fromkeys([*names, *([turn.action.tool] if turn.action else [])]))


def _arguments_by_tool(run: RunResult) -> dict[str, set[str]]:
    tools: dict[str, set[str]] = {}
    for call in (c for trial in run.trials for turn in trial.turns for c in turn.tool_invocations):
        tools.setdefault(call.name, set()).update(call.args)
    return tools


def _agent_agrees(
    old: str, new: str, then: Mapping[str, set[str]], now: Mapping[str, set[str]]
) -> bool:
    before = [name for name in then if holds_name(old, name)]
    after = [name for name in now if holds_name(new, name)]
    if not before or not after or now.keys() & before or then.keys() & after:
        return False
    took = {key for name in before for key in then[name]}
    takes = {key for name in after for key in now[name]}
    return took == takes or not took.isdisjoint(takes)


def following(
    old: Case, before: Turn, new: Case, after: Turn, renames: ToolRenames
) -> tuple[Case, Turn, ToolRenames]:
    """Gives the base's turn and rules each new name that the head has in place of the old one.

    Also returns the renames that this took.
    """
    used: dict[str, str] = {}

    def follow(name: str, heads: Sequence[str]) -> str:
        if name not in heads and renames.get(name) in heads:
            used[name] = renames[name]
            return renames[name]
        return name

    def choice(one: Choice) -> Choice:
        heads = [each.name for entry in after.expected_tools for each in entry.choices]
        return one.model_copy(update={"name": follow(one.name, heads)})

    def entry(tool: ExpectedTool) -> ExpectedTool:
        if not tool.any_of:
            return choice(tool)
        choices = tuple(map(choice, tool.any_of))
        name = " or ".join(dict.fromkeys(one.name for one in choices))
        return tool.model_copy(update={"any_of": choices, "name": name})

    def rule(each: ToolRule) -> ToolRule:
        return ToolRule.model_construct(
            forbidden_tools=names(each.forbidden_tools, new.always_tools("forbidden_tools")),
            confirm_before=names(each.confirm_before, new.always_tools("confirm_before")),
        )

    def names(tools: Sequence[str], heads: Sequence[str]) -> tuple[str, ...]:
        return tuple(follow(name, heads) for name in tools)

    def mocks(old_mocks: Mocks, heads: Mocks) -> Mocks:
        return {follow(name, list(heads)): entries for name, entries in old_mocks.items()}

    changes: dict[str, object] = {
        "mocks": mocks(before.mocks, after.mocks),
        "expected_tools": tuple(map(entry, before.expected_tools)),
        "forbidden_tools": names(before.forbidden_tools, after.forbidden_tools),
        "allowed_tools": names(before.allowed_tools, after.allowed_tools),
    }
    if before.action and after.action:
        tool = follow(before.action.tool, [after.action.tool])
        changes["action"] = before.action.model_copy(update={"tool": tool})
    always = tuple(rule(each) if isinstance(each, ToolRule) else each for each in old.always)
    of_case = {"always": always, "mocks": mocks(old.mocks, new.mocks)}
    return old.model_copy(update=of_case), before.model_copy(update=changes), used


def uses_tool(turn: Turn, trials: Iterable[TurnTranscript], tool: str) -> bool:
    """Says whether the turn itself names the tool, or called it in any trial."""
    expected = (one.name for entry in turn.expected_tools for one in entry.choices)
    named = {*expected, *_required(turn), *turn.forbidden_tools, *turn.allowed_tools, *turn.mocks}
    calls = (call for said in trials for call in said.tool_invocations)
    return tool in named or any(holds_name(tool, call.name) for call in calls)


def with_new_names(said: Said, renames: ToolRenames) -> Said:
    """Returns a turn of the base as it would have gone with the head's names for its tools."""

    def renamed(call: ToolInvocation) -> ToolInvocation:
        old = next((name for name in renames if holds_name(name, call.name)), None)
        if old is None:
            return call
        return call.model_copy(update={"name": call.name.replace(old, renames[old])})

    exchanges = (
        each.model_copy(update={"tool_invocations": tuple(map(renamed, each.tool_invocations))})
        for each in said.exchanges
    )
    return replace(said, exchanges=tuple(exchanges))


def outdated_rules(case: Case, renames: ToolRenames) -> Iterator[tuple[str, str]]:
    """Yields each rename that a prohibition or a gate of the case has not followed."""
    everywhere = case.always_tools("forbidden_tools")
    groups = [everywhere, case.always_tools("confirm_before")]
    for turn in case.turns:
        limited = (one.name for e in turn.expected_tools if not e.count for one in e.choices)
        groups.append([*everywhere, *turn.forbidden_tools, *limited])
    for old, new in renames.items():
        if any(_covers(tools, old) and not _covers(tools, new) for tools in groups):
            yield old, new


def _covers(tools: Sequence[str], name: str) -> bool:
    return any(names_tool(tool, name) for tool in tools)
