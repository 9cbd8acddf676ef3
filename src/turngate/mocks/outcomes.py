"""Corrects an agent's account of its calls by what its mocks are known to have answered."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from turngate.observe.calls import have_same_name, parsed
from turngate.observe.events import Call
from turngate.observe.merge import merge
from turngate.results.transcript import Reply, ToolInvocation
from turngate.values import replace


class Account(Struct, frozen=True):
    """The calls that were put to the mocks for one reply, and why any of them were refused."""

    asked: Sequence[ToolInvocation]
    refusals: Sequence[str]

    def corrected(self, reply: Reply, guarded: Collection[str]) -> Reply:
        """Corrects the calls, and adds those that nothing else shows, as in a bare text."""
        reply = _as_answered(reply, self.asked, guarded)
        unreported = [
            Call(call, seen_in="hook")
            for call in self.asked
            if call.name not in guarded
            and not any(have_same_name(call, shown) for shown in reply.tool_invocations)
        ]
        reply = merge(reply, unreported) if unreported else reply
        return replace(reply, errors=(*reply.errors, *self.refusals))


def _as_answered(reply: Reply, asked: Sequence[ToolInvocation], guarded: Collection[str]) -> Reply:
    """Fails the calls that a mock failed, and adds those that it answered more often than shown.

    An agent may pass an error on as plain text, or run a tool twice for one call of its model.
    A failure that a hidden retry made good changes nothing. A framework's hooks see each run of
    the `guarded` tools, so none is added for them.
    """
    calls = list(reply.tool_invocations)
    names = dict.fromkeys(call.name for call in asked)
    for name in names:
        own = [call for call in asked if call.name == name]
        shown = [
            place
            for place, call in enumerate(calls)
            if call.error is None
            and (call.name == name or (call.name not in names and have_same_name(call, own[0])))
        ]
        for place, error in _hidden_failures({place: calls[place] for place in shown}, own):
            calls[place] = calls[place].model_copy(update={"error": error})
        if shown and name not in guarded:
            # A call that was let through has no result here, and may have failed.
            calls += [call for call in own if call.result is not None][len(shown) :]
    return replace(reply, tool_invocations=tuple(calls))


def _hidden_failures(
    shown: dict[int, ToolInvocation], asked: Sequence[ToolInvocation]
) -> Iterator[tuple[int, str | None]]:
    """Yields a place and an error for each call that is shown to succeed, beyond those that did."""
    failed = [call for call in asked if call.error]
    results = [parsed(call.result) for call in asked if call.result is not None]
    surplus = len(shown) - (len(asked) - len(failed))

    def is_unlikely(place: int) -> tuple[bool, bool]:
        call = shown[place]
        return parsed(call.result) in results, all(call.args != each.args for each in failed)

    likeliest = sorted(shown, key=is_unlikely)[: max(surplus, 0)]
    return zip(sorted(likeliest), (call.error for call in failed), strict=False)
