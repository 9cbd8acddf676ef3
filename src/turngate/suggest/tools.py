"""Rewrites the tools that a turn expects to the calls that one trial made."""

import re
from collections.abc import Iterator, Mapping, Sequence

from turngate.checks.tools.calls import failure, holds_name, successful_call
from turngate.checks.tools.expectations import (
    Expectation,
    call_differences,
    pair_calls,
    unlisted_arguments,
)
from turngate.checks.tools.matchers import args_match
from turngate.results.transcript import ToolInvocation, TurnTranscript
from turngate.suggest.rewrites import CannotAccept, Path, Rewrite, field_rewrites
from turngate.suggest.tool_names import effect_of
from turngate.suite.action import Action
from turngate.suite.expected_tools import ToolChoice
from turngate.suite.matchers import names_tool
from turngate.suite.models import Turn
from turngate.text import listed, quote
from turngate.values import replace

# The new name of each tool that other turns have shown to be renamed.
Renames = Mapping[str, str]


def action_rewrites(turn: Turn, said: TurnTranscript, at: Path, known: Renames) -> list[Rewrite]:
    action, rewrites = turn.action, []
    if action is None:
        return []
    if _action_call(action, said) is None:
        calls = said.tool_invocations
        if any(names_tool(action.tool, call.name) for call in calls):
            raise CannotAccept(f"its call to {quote(action.tool)} did not succeed")
        wanted = ToolChoice.model_construct(name=action.tool, args=action.args or {})
        name = _replacement(wanted, turn, calls, known)
        rewrites.append(Rewrite((*at, "action", "tool"), action.tool, name, "tool"))
        action = action.model_copy(update={"tool": name})
    if (call := _action_call(action, said)) is None:
        raise CannotAccept(f"its call to {quote(action.tool)} did not succeed")
    return [*rewrites, *field_rewrites(action.args or {}, call.args, (*at, "action", "args"))]


def until_action(action: Action | None, said: TurnTranscript) -> TurnTranscript:
    """Cuts off the exchanges that a turn had only because it waited for another tool."""
    for count, exchange in enumerate(said.exchanges[:-1], 1):
        if action is not None and successful_call(action, exchange.tool_invocations):
            return replace(said, exchanges=said.exchanges[:count])
    return said


def _action_call(action: Action, said: TurnTranscript) -> ToolInvocation | None:
    calls = (successful_call(action, exchange.tool_invocations) for exchange in said.exchanges)
    return next(filter(None, calls), None)


def tool_rewrites(turn: Turn, said: TurnTranscript, at: Path, known: Renames) -> Iterator[Rewrite]:
    calls = said.tool_invocations
    expectations = pair_calls(turn, calls)
    paired = {index for each in expectations for index in each.paired}
    spare = [call for index, call in enumerate(calls) if index not in paired]
    for each in expectations:
        if len(each.paired) < each.needed:
            yield from _entry_rewrites(each, turn, spare, (*at, "expected_tools"), known)
    for index, name in enumerate(turn.allowed_tools):
        if known.get(name) in said.tool_calls:
            yield Rewrite((*at, "allowed_tools", index), name, known[name], "tool")


def _entry_rewrites(
    each: Expectation, turn: Turn, spare: list[ToolInvocation], at: Path, known: Renames
) -> Iterator[Rewrite]:
    """Yields the changes to one unmet entry, and takes the calls that it gets out of `spare`."""
    entry, at = each.entry, (*at, each.index)
    if each.failed:
        raise CannotAccept(f"its call to {each.name} failed")
    if entry.any_of:
        renamed = [(i, one.name) for i, one in enumerate(entry.any_of) if one.name in known]
        if not renamed:
            raise CannotAccept(f"no call meets {each.name}, and only you can say which to change")
        for index, name in renamed:
            yield Rewrite((*at, "any_of", index, "name"), name, known[name], "tool")
        return
    attempts = [call for call in spare if each.choices_for(call)]
    if each.named and (each.paired or not attempts):
        raise CannotAccept(f"it calls {each.label} less often than expected")
    if not each.named:
        name = _replacement(entry, turn, spare, known)
        yield Rewrite((*at, "name"), entry.name, name, "tool")
        attempts = [call for call in spare if call.name == name]
    attempts = [call for call in attempts if entry.successful is False or not failure(call)]
    if not attempts:
        raise CannotAccept(f"its call to {each.name} failed")
    distances = [len(list(call_differences(entry, call))) for call in attempts]
    closest = [call for call, d in zip(attempts, distances, strict=True) if d == min(distances)]
    for call in closest[: each.needed]:
        spare.remove(call)
    rewrites = list(field_rewrites(entry.args, closest[0].args, (*at, "args")))
    yield from rewrites
    # A renamed argument is followed. A further one is the very thing that `only_args` forbids.
    followed = [each.after for each in rewrites if each.kind == "key" and each.path[-2] == "args"]
    if further := [name for name in unlisted_arguments(entry, closest[0]) if name not in followed]:
        advice = "add it to `args` yourself if it is right"
        raise CannotAccept(f"it passes {listed(further)}, which `only_args` rules out; {advice}")


def _replacement(
    wanted: ToolChoice, turn: Turn, calls: Sequence[ToolInvocation], known: Renames
) -> str:
    """Finds the one tool that was called in place of a tool that never was."""
    accounted_for = [one.name for entry in turn.expected_tools for one in entry.choices]
    others = [
        call
        for call in calls
        if not (call.inner or failure(call))
        and not any(names_tool(tool, call.name) for tool in turn.allowed_tools)
        and not (turn.action and names_tool(turn.action.tool, call.name))
    ]
    if any(call.name == known.get(wanted.name) for call in others):
        return known[wanted.name]
    others = [
        call
        for call in others
        if call.name not in known.values() and _does_alike(wanted.name, call.name)
    ]
    # A further call to another entry's tool replaces nothing.
    taken = [name for name in accounted_for if name != wanted.name]
    others = [call for call in others if not any(holds_name(name, call.name) for name in taken)]
    if not others:
        called = f"; it calls {listed(call.name for call in calls)}" if calls else ""
        raise CannotAccept(f"nothing takes the place of {quote(wanted.name)}{called}")

    def likeness(call: ToolInvocation) -> tuple[bool, int]:
        return args_match(wanted.args, call.args), len(_words(wanted.name) & _words(call.name))

    best = max(map(likeness, others))
    names = list(dict.fromkeys(call.name for call in others if likeness(call) == best))
    if len(names) > 1:
        raise CannotAccept(f"any of {listed(names)} may have replaced {quote(wanted.name)}")
    return names[0]


def _does_alike(old: str, new: str) -> bool:
    """A look-up never stands in for a write, nor a write for a look-up, nor thinking for either."""
    effects = {effect_of(old), effect_of(new)}
    return len(effects) == 1 or ("unknown" in effects and "none" not in effects)


def _words(name: str) -> set[str]:
    """Returns the words that tell tools apart, which `get` and `find` do not."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return {word.lower() for word in words if effect_of(word) != "reads"}
