"""Turns the model requests that an agent was seen to make into events.

Traffic shows what a model asked for, and not what the agent then did. So a call counts once the
model is sent its result. One that gets none may have been held for approval, have been a structured
answer, or have run all the same. One that was held gets a result whether the user agreed or not.
Both are left unconfirmed.

So is a call of which only the result is seen. These rules apply too:

- An unconfirmed call is taken for a structured answer if the request forced that tool, or if the
  reply is little more than its arguments.
- A handoff is a `transfer_to_*` or `handoff_to_*` call after which the instructions or tools
  change. It is `inner`, as is a structured answer that was sent back as invalid.
- A reply is cut off when its last response hit the token limit, or the limit left no text. A
  classifier that is cut short by design, or a text that the agent had continued, does not count.
- An outage leaves the turn errored, unless a later request with the same tools succeeds or the
  reply was already written.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from turngate.checks.tools.calls import is_handoff_name
from turngate.errors import NoReply
from turngate.llm.traffic import ModelRequest, ModelResponse, ToolResult
from turngate.observe.calls import is_agents_sdk_failure, is_inner_tool
from turngate.observe.events import Call, Complete, Event, Gap, Outage, Response
from turngate.observe.offered_tools import Offer
from turngate.results.toolset import NOT_OFFERED
from turngate.results.transcript import ToolInvocation
from turngate.text import as_text
from turngate.values import replace

# The response is None if the agent did not wait for it.
Observed = tuple[ModelRequest, ModelResponse | None]

# The keys by which a request, in any wire format, says which tool the model must call.
_TOOL_CHOICE_KEYS = ("tool_choice", "function_call", "toolConfig", "tool_config")
_INVALID = re.compile(r"valid|pars(?:e|ing)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")


class _RequestedCall(Struct, eq=False):
    """A call that a model asked for."""

    id: str
    invocation: ToolInvocation
    request: ModelRequest
    is_handoff: bool
    result: ToolResult | None = None
    # The agent has no such tool, so its result is only the agent's way of saying that.
    is_unknown_tool: bool = False


class TrafficEvents:
    """Reads one conversation's traffic, since a call may be held over to the next message."""

    def __init__(self) -> None:
        self._open: list[_RequestedCall] = []
        # The ids of the results sent so far, which every later request repeats as history.
        self._sent: set[str] = set()

    def of(self, observed: Sequence[Observed], tools_run: Collection[str] = ()) -> list[Event]:
        """Returns the events in the requests that were made for one message, in order.

        The agent is known to have the `tools_run`, even where it did not offer them.
        """
        held = list(self._open)
        steps: list[Event | _RequestedCall] = []
        resumed: list[_RequestedCall] = []
        for place, (request, response) in enumerate(observed):
            resumed += self._take_results(request, held)
            if response is not None:
                steps += self._steps_of(request, response, observed[place + 1 :], tools_run)
        unanswered = [
            s for s in steps if isinstance(s, _RequestedCall) and not (s.result or s.is_handoff)
        ]
        names = {each.invocation.name for each in unanswered}
        events = [
            _call(step, names) if isinstance(step, _RequestedCall) else step
            for step in steps
            if not isinstance(step, _RequestedCall) or step.result or step.is_handoff
        ]
        events += map(_unconfirmed, (*resumed, *unanswered))
        # An agent that offers its model no tools may have them called in plain text.
        if any(request.tools for request, _ in observed):
            events.append(Complete("traffic"))
        responses = (response for _, response in observed if response and not response.error)
        return events if all(each.usage for each in responses) else list(map(_unpriced, events))

    def _steps_of(
        self,
        request: ModelRequest,
        response: ModelResponse,
        later: Sequence[Observed],
        tools_run: Collection[str],
    ) -> Iterator[Event | _RequestedCall]:
        yield from (
            Call(each.invocation, each.id or None, "traffic") for each in response.provider_calls
        )
        for call in response.calls:
            name = call.invocation.name
            is_handoff = bool(later) and _hands_off(name, request, later[0][0])
            asked = _RequestedCall(call.id, call.invocation, request, is_handoff)
            asked.is_unknown_tool = name not in tools_run and Offer.of(request).lacks(name)
            self._open.append(asked)
            yield asked
        for form in response.unread:
            yield Gap(
                f"the model sent {form}, which Turngate cannot read and which may be a call;"
                " set `agent.observe: false` to go by the agent's own account"
            )
        text = "" if response.error else response.text
        yield Response(text, response.usage, None, response.stop_reason, bool(response.calls))
        if response.outage and not any(_makes_up_for(request, *each) for each in later):
            message = f"the agent's model failed: {response.error}"
            yield Outage(
                NoReply("outage", message, lasting=response.lasting, status=response.error_status)
            )

    def _take_results(
        self, request: ModelRequest, held: Sequence[_RequestedCall]
    ) -> list[_RequestedCall]:
        """Gives open calls their results. Returns the calls that go on from before this message."""
        resumed = []
        for result in request.results:
            if (asked := self._asked_for(result)) is not None:
                self._open.remove(asked)
                asked.result = result
                # A result that stands before the user's new message is of the earlier one.
                if asked in held and result.is_new and not request.user_spoke:
                    resumed.append(asked)
            elif self._answers_an_unseen_call(request, result):
                # A cache may have given the call, or the agent made it up to pass on some data.
                call = ToolInvocation(name=result.name, args_unknown=True, inner=True)
                resumed.append(_RequestedCall(result.call_id, call, request, False, result))
        self._sent.update(result.call_id for result in request.results)
        return resumed

    def _answers_an_unseen_call(self, request: ModelRequest, result: ToolResult) -> bool:
        is_unseen = bool(result.call_id and result.name) and result.call_id not in self._sent
        return is_unseen and result.is_new and not request.user_spoke

    def _asked_for(self, result: ToolResult) -> _RequestedCall | None:
        """Finds the open call that a result answers.

        Some models reuse ids, and Gemini may give none, so the latest request's call wins.
        """
        is_unseen = bool(result.call_id) and result.call_id not in self._sent
        if not (result.is_new or is_unseen):
            return None
        fitting = [each for each in self._open if each.id and each.id == result.call_id]
        if not fitting and result.is_new and (is_unseen or not result.call_id):
            fitting = [each for each in self._open if each.invocation.name == result.name]
        return next((each for each in fitting if each.request is fitting[-1].request), None)


def _unpriced(event: Event) -> Event:
    """Drops a response's cost, which would pass for the whole where another gave no tokens."""
    if not isinstance(event, Response) or event.usage is None:
        return event
    return replace(event, usage=event.usage.model_copy(update={"cost": None, "requests": ()}))


def _unconfirmed(asked: _RequestedCall) -> Call:
    invocation = _call(asked, set()).invocation
    if asked.invocation.inner or _is_forced(invocation.name, asked.request):
        invocation = invocation.model_copy(update={"inner": True})
    return Call(invocation, asked.id or None, "traffic", ran=None)


def _is_forced(name: str, request: ModelRequest) -> bool:
    """Tells whether the model had to call this very tool, as it must for a structured answer."""
    choice = as_text([request.settings.get(key) for key in _TOOL_CHOICE_KEYS])
    words = set(re.findall(r'"([^"]*)"', choice))
    if not words.isdisjoint(("auto", "AUTO")):
        return False
    must_call = not words.isdisjoint(("required", "any", "ANY"))
    return (words & request.tools.keys() or (must_call and request.tools.keys())) == {name}


def _hands_off(name: str, request: ModelRequest, following: ModelRequest) -> bool:
    """Tells whether a call passed the conversation to another agent.

    The name is not enough, since a bank's agent may have `transfer_to_account`.
    """

    def role(each: ModelRequest) -> object:
        # Instructions may hold the time.
        return _DIGITS.sub("", as_text(each.instructions)), each.tools

    return is_handoff_name(name) and role(request) != role(following)


def _makes_up_for(
    failed: ModelRequest, later: ModelRequest, response: ModelResponse | None
) -> bool:
    """Tells whether a later request is a successful retry or fallback.

    Those offer the same tools as the failed request, where a guardrail does not.
    """
    return (
        response is not None and not response.outage and failed.tools.keys() == later.tools.keys()
    )


def _call(asked: _RequestedCall, unanswered: set[str]) -> Call:
    name, result = asked.invocation.name, asked.result
    content, error = (result.content, result.error) if result else (None, None)
    if is_agents_sdk_failure(content):
        error = content
    # A structured answer that did not fit its schema is sent back, and the next one ends the run.
    is_draft = name in unanswered and bool(error or _INVALID.search(as_text(content)))
    inner = asked.is_handoff or is_draft or is_inner_tool(name)
    if asked.is_unknown_tool:
        error = error or NOT_OFFERED
    outcome = {"result": content, "error": error, "inner": inner}
    return Call(asked.invocation.model_copy(update=outcome), asked.id or None, "traffic")
