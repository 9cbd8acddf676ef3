"""Reads the eval sets and test files of Google's ADK, in today's form and the older one."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel

from turngate.observe.messages import Message, calls_in
from turngate.results.transcript import Exchange
from turngate.transcripts.conversation import RecordedConversation


class _Model(BaseModel):
    # Files have snake_case keys, and what ADK's web server sends has camelCase ones.
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, loc_by_alias=False)


class _Function(_Model):
    """A call, or its result."""

    name: str
    id: str | None = None
    args: dict[str, Any] | None = None
    response: Any = None


class _Part(_Model):
    text: str | None = None
    thought: bool | None = None
    function_call: _Function | None = None
    function_response: _Function | None = None


class _Content(_Model):
    parts: list[_Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts or () if part.text and not part.thought)


class _Event(_Model):
    author: str | None = None
    content: _Content | None = None


class _Steps(_Model):
    tool_uses: list[_Function] = []
    tool_responses: list[_Function] = []
    invocation_events: list[_Event] = []


class _Invocation(_Model):
    user_content: _Content
    final_response: _Content | None = None
    intermediate_data: _Steps | None = None
    rubrics: Any = None


class _Scenario(_Model):
    starting_prompt: str
    conversation_plan: str
    user_persona: Any = None


class _Session(_Model):
    state: dict[str, Any] | None = None
    events: Any = None


class _Case(_Model):
    eval_id: str
    conversation: list[_Invocation] | None = None
    conversation_scenario: _Scenario | None = None
    session_input: _Session | None = None
    rubrics: Any = None
    final_session_state: Any = None


class _EvalSet(_Model):
    eval_cases: list[_Case]


class _OldCall(_Model):
    tool_name: str
    tool_input: dict[str, Any] | None = None


class _OldInvocation(_Model):
    query: str
    reference: str | None = None
    expected_tool_use: list[_OldCall] = []

    def in_current_form(self) -> _Invocation:
        calls = [_Function(name=c.tool_name, args=c.tool_input) for c in self.expected_tool_use]
        return _Invocation(
            user_content=_Content(parts=[_Part(text=self.query)]),
            final_response=_Content(parts=[_Part(text=self.reference)]),
            intermediate_data=_Steps(tool_uses=calls),
        )


class _OldCase(_Model):
    name: str
    data: list[_OldInvocation]
    initial_session: _Session | None = None


def from_adk(document: Any) -> Iterator[RecordedConversation]:
    """Reads each case of an eval set. Raises `ValidationError` and `InvalidReply`."""
    if isinstance(document, dict):
        cases = _EvalSet.model_validate(document).eval_cases
    elif "data" in document[0]:
        cases = [
            _Case(
                eval_id=old.name,
                conversation=[each.in_current_form() for each in old.data],
                session_input=old.initial_session,
            )
            for old in TypeAdapter(list[_OldCase]).validate_python(document)
        ]
    else:
        invocations = TypeAdapter(list[_OldInvocation]).validate_python(document)
        cases = [_Case(eval_id="", conversation=[each.in_current_form() for each in invocations])]
    return map(_conversation, cases)


def _conversation(case: _Case) -> RecordedConversation:
    scenario, invocations = case.conversation_scenario, case.conversation or []
    session = case.session_input or _Session()
    unread = {
        "rubrics": case.rubrics or any(each.rubrics for each in invocations),
        "final_session_state": case.final_session_state,
        "user_persona": scenario and scenario.user_persona,
        "session_input.events": session.events,
    }
    return RecordedConversation(
        name=case.eval_id or None,
        exchanges=tuple(map(_exchange, invocations)),
        unanswered=scenario.starting_prompt if scenario else None,
        is_test=True,
        goal=scenario.conversation_plan if scenario else None,
        user_context=session.state or None,
        ignored=tuple(key for key, value in unread.items() if value),
    )


def _exchange(invocation: _Invocation) -> Exchange:
    calls = calls_in(list(_messages(invocation.intermediate_data or _Steps())))
    return Exchange(
        input=invocation.user_content.text,
        response=invocation.final_response.text if invocation.final_response else "",
        tool_invocations=tuple(call for call in calls if not call.inner),
    )


def _messages(steps: _Steps) -> Iterator[Message]:
    """Converts the steps to OpenAI's messages, so that `calls_in` can pair results with calls."""
    groups: list[tuple[str | None, list[_Function], list[_Function]]]
    groups = [(None, steps.tool_uses, steps.tool_responses)]
    for event in steps.invocation_events:
        parts = (event.content.parts if event.content else None) or []
        made = [part.function_call for part in parts if part.function_call]
        groups.append(
            (event.author, made, [p.function_response for p in parts if p.function_response])
        )
    for author, calls, results in groups:
        written = [{"id": c.id, "name": c.name, "args": c.args, "agent": author} for c in calls]
        yield {"role": "assistant", "tool_calls": written}
        for each in results:
            yield {
                "role": "tool",
                "tool_call_id": each.id,
                "name": each.name,
                "content": each.response,
            }
