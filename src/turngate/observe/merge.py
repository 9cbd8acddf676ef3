"""Merges what hooks, traces and model traffic saw with the agent's own reply.

A call that several sources show counts once. The reply's account of it stands, and the others fill
its gaps. Of the token counts, the largest is kept. The reply's text comes from the agent alone. A
trace settles whether an unconfirmed call ran. Hooks do so for the tools that their framework runs,
but not for calls that the user's code takes from LangChain's `bind_tools` or Pydantic AI's external
tools.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from turngate.observe.calls import have_same_name, may_be_one
from turngate.observe.events import Call, Complete, Event, Gap, Outage, Response
from turngate.processes.worker.wire import UNFINISHED, WAITING
from turngate.results.transcript import Reply, StopReason, ToolInvocation
from turngate.results.usage import TokenUsage, total_usage
from turngate.text import as_text
from turngate.values import replace

# The end of a model's text is looked for in the reply. This many letters do not match by chance.
_DISTINCTIVE_LETTERS = 24
# An agent may put a label on a structured answer. With more words, it may be reporting an action.
_OWN_WORDS_IN_AN_ANSWER = 0.2
_NOT_A_LETTER = re.compile(r"[\W_]+")


def merge(reply: Reply, events: Sequence[Event]) -> Reply:
    """The reply, completed by one source's events. It can then be merged with another source.

    Raises `NoReply` if the agent got no answer from its model, and replied all the same.
    """
    responses = [event for event in events if isinstance(event, Response)]
    author = author_of(reply.text, responses)
    _raise_any_outage(events, author)
    seen = [event for event in events if isinstance(event, Call)]
    own = [Call(*pair) for pair in zip_longest(reply.tool_invocations, reply.call_ids)]
    own += (Call(each, ran=None) for each in reply.unconfirmed_calls)
    own += (Call(each, ran=False) for each in reply.calls_not_run)
    merged = _each_once(own, seen)
    calls = [call for call in merged if call.ran]
    is_paused = any(call.invocation.error == WAITING for call in seen)
    gaps = (event.reason for event in events if isinstance(event, Gap))
    is_complete = any(isinstance(event, Complete) for event in events)
    is_settled = reply.calls_listed or Complete("trace") in events
    unconfirmed = [] if is_settled else [call.invocation for call in merged if call.ran is None]
    return replace(
        reply,
        tool_invocations=tuple(call.invocation for call in calls),
        call_ids=tuple(call.id for call in calls),
        asks=True if is_paused and reply.asks is None else reply.asks,
        usage=_fuller_usage(reply.usage, total_usage(response.usage for response in responses)),
        stop_reason=reply.stop_reason or _stop_reason(reply, author, responses),
        # A checker may have run after the reply was written.
        agent=reply.agent or (author or (Response(), *responses)[-1]).agent,
        calls_unknown=reply.calls_unknown or next(gaps, None),
        calls_unreported=None if is_complete else reply.calls_unreported,
        calls_complete=reply.calls_complete or is_complete,
        unconfirmed_calls=tuple(
            call.model_copy(update={"inner": True}) if _is_the_answer(call, reply) else call
            for call in unconfirmed
        ),
        calls_not_run=tuple(call.invocation for call in merged if call.ran is False),
        tools_run=reply.tools_run.union(
            call.invocation.name for call in seen if call.ran and call.seen_in == "hook"
        ),
    )


def _is_the_answer(call: ToolInvocation, reply: Reply) -> bool:
    """Tells whether the reply is mostly made of the call's arguments, as a structured one is."""
    if not call.args or call.result is not None:
        return False
    letters = rest = _letters(reply.text)
    for part in sorted(set(_letters_of_parts(call.args)), key=lambda p: (-len(p), p)):
        rest = rest.replace(part, "")
    return reply.document == call.args or len(rest) < _OWN_WORDS_IN_AN_ANSWER * len(letters)


def _letters_of_parts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _letters_of_parts(item)
    else:
        yield _letters(as_text(value))


def author_of(text: str, responses: Sequence[Response]) -> Response | None:
    """Finds the response whose text the reply ends with.

    Only letters and digits are compared, since agents strip markup and add greetings or footers.
    """
    letters = _letters(text)
    best, best_fit = None, (0, 0)
    for response in responses:
        written = _letters(response.text)
        ending, end_so_far = written[-_DISTINCTIVE_LETTERS:], best_fit[0]
        # A classifier's one word may stand in the reply by chance.
        is_distinctive = len(ending) >= min(_DISTINCTIVE_LETTERS, len(letters) / 2)
        goes_on = best is not None and letters.startswith(written, end_so_far)
        if ending and (is_distinctive or goes_on) and (start := letters.rfind(ending)) >= 0:
            fit = start + len(ending), len(ending)
            if fit >= best_fit:
                best, best_fit = response, fit
    return best


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text.casefold())


def _stop_reason(
    reply: Reply, author: Response | None, responses: Sequence[Response]
) -> StopReason | None:
    """Returns why the response behind the reply stopped.

    Other responses do not count, since a classifier is often cut after one token by design.
    """
    if author is not None:
        return author.stop_reason
    last = responses[-1] if responses else Response()
    # The limit was reached while the model reasoned or wrote a call, so there is no answer at all.
    is_lost = last.stop_reason == "truncated" and (last.has_calls or not last.text.strip())
    return last.stop_reason if is_lost or not reply.text.strip() else None


def _raise_any_outage(events: Sequence[Event], author: Response | None) -> None:
    """Raises an outage that came before the reply's text. A later one cannot have spoiled it."""
    for event in events:
        if isinstance(event, Outage):
            raise event.fault
        if event is author and not author.has_calls:
            return


def _fuller_usage(reported: TokenUsage | None, seen: TokenUsage | None) -> TokenUsage | None:
    """Picks the fuller of two counts of the same requests. A tie goes to one that can be priced."""

    def fullness(usage: TokenUsage) -> tuple[int, bool, bool]:
        has_models = bool(usage.requests) and all(each.model for each in usage.requests)
        return usage.tokens, usage.cost is not None, has_models

    return max((usage for usage in (seen, reported) if usage), key=fullness, default=None)


def _same_id(own: Call, seen: Call) -> bool:
    return own.id is not None and own.id == seen.id


def _identical(own: Call, seen: Call) -> bool:
    one, other = own.invocation, seen.invocation
    agents = {one.agent, other.agent} - {None}
    return one.name == other.name and one.args == other.args and len(agents) < 2


def _rewritten(own: Call, seen: Call) -> bool:
    """Tells whether the agent may have changed the arguments that its model asked for.

    This never holds for a span, which shows what the tool really got.
    """
    may_differ = seen.seen_in == "traffic" or (seen.seen_in == "hook" and own.id is None)
    return may_differ and have_same_name(own.invocation, seen.invocation)


# These tests pair the reply's calls with another source's, the surest first. An agent that lists
# its calls itself may give them other ids, or none.
_SAME_CALL: tuple[Callable[[Call, Call], bool], ...] = (
    lambda own, seen: _same_id(own, seen) and _identical(own, seen),
    lambda own, seen: _same_id(own, seen) and may_be_one(own.invocation, seen.invocation),
    _identical,
    lambda own, seen: may_be_one(own.invocation, seen.invocation),
    lambda own, seen: _same_id(own, seen) and have_same_name(own.invocation, seen.invocation),
    _rewritten,
    # The agent reports the tool under a name of its own.
    lambda own, seen: (
        seen.seen_in == "traffic"
        and _same_id(own, seen)
        and own.invocation.args == seen.invocation.args
    ),
)


def _each_once(own: Sequence[Call], seen: Sequence[Call]) -> list[Call]:
    """Lists each call once, in the order seen.

    A call that only the reply has stays after the one before it there.
    """
    place_of: dict[int, int] = {}
    free = dict(enumerate(seen))
    for is_same in _SAME_CALL:
        for index, call in enumerate(own):
            fitting = (place for place, other in free.items() if is_same(call, other))
            if index not in place_of and (found := next(fitting, None)) is not None:
                place_of[index] = found
                del free[found]
    ordered = [((place, 0), call) for place, call in free.items()]
    place = -1
    for index, call in enumerate(own):
        place = place_of.get(index, place)
        ordered.append(
            ((place, index), _completed(call, seen[place]) if index in place_of else call)
        )
    # Traffic shows the order in which calls were asked for, and they may have run in another.
    if any(call.ran for call in free.values()) or any(call.seen_in != "traffic" for call in seen):
        ordered.sort(key=lambda item: item[0])
    return [call for _, call in ordered]


def _completed(own: Call, seen: Call) -> Call:
    """Fills the gaps in the reply's record of a call from another source's record."""
    if seen.ran and not own.ran:
        return seen
    one, other = own.invocation, seen.invocation
    error = one.error or other.error
    if one.result is None and one.error == WAITING and other.error != UNFINISHED:
        error = other.error if seen.seen_in == "hook" else one.error
    elif one.result is not None and other.error in (WAITING, UNFINISHED):
        error = one.error
    args = one.args if one.args and not _has_better_args(seen, one) else other.args
    shows_args = [not (each.args_unknown or each.args_omitted) for each in (one, other)]
    has_defaults = seen.seen_in == "trace" and all(shows_args)
    invocation = ToolInvocation(
        name=one.name,
        args=args,
        args_unknown=one.args_unknown and other.args_unknown,
        args_omitted=not any(shows_args) and (one.args_omitted or other.args_omitted),
        default_args=tuple(key for key in args if has_defaults and key not in one.args),
        malformed_args=one.malformed_args or (None if one.args else other.malformed_args),
        result=other.result if one.result is None else one.result,
        error=error,
        agent=one.agent or other.agent,
        inner=one.inner or (not own.ran and other.inner),
        nested=one.nested or other.nested,
    )
    ran = seen.ran if own.ran is None else own.ran
    return Call(invocation, seen.id if own.id is None else own.id, ran=ran)


def _has_better_args(seen: Call, own: ToolInvocation) -> bool:
    """Whether the source knows more: a span has defaults, and a hook sees an approver's edits."""
    if seen.seen_in == "trace":
        return len(seen.invocation.args) > len(own.args)
    return seen.seen_in == "hook" and own.result is None and bool(seen.invocation.args)
