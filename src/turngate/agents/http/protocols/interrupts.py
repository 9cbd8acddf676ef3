"""Reads why an AG-UI run paused, and writes the user's answer in the form that it expects."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from turngate.agents.http.protocols.turn import Event, StreamedCall
from turngate.observe.calls import parsed
from turngate.text import as_text


class Interrupt(Struct, frozen=True):
    # None for LangGraph's own event, which is answered in `forwardedProps`.
    id: str | None
    # What it asks the user, unless it only wants a call approved.
    question: str = ""
    call_id: object = None
    is_approval: bool = False
    # The tools that LangChain's human-in-the-loop middleware holds, one for each call.
    held_tools: tuple[str, ...] = ()

    @classmethod
    def of_outcome(cls, fields: Event) -> "Interrupt":
        match fields:
            case {"metadata": {"langgraph": {"raw": {"action_requests": _} as value}}}:
                return cls.of_langgraph(value, fields["id"])
            case {"responseSchema": {"properties": dict(properties)}} if properties:
                is_approval = "approved" in properties
            case _:
                is_approval = bool(fields.get("toolCallId"))
        call_id = fields.get("toolCallId")
        question = "" if call_id and is_approval else as_text(fields.get("message") or "")
        return cls(fields["id"], question, call_id, is_approval)

    @classmethod
    def of_langgraph(cls, value: object, interrupt_id: str | None = None) -> "Interrupt":
        match parsed(value):
            case {"action_requests": list(requests)}:
                tools = tuple(request["name"] for request in requests)
                return cls(interrupt_id, is_approval=True, held_tools=tools)
            case {"message": question} | question:
                return cls(interrupt_id, as_text(question))

    def holds(self, call: StreamedCall) -> bool:
        return not call.is_settled and (call.id == self.call_id or call.name in self.held_tools)

    def answer(self, text: str, approved: bool | None) -> Any:
        """Returns the payload that resumes the run, or None if the user speaks of other things."""
        if self.held_tools:
            decision = {"type": "approve"} if approved else {"type": "reject", "message": text}
            return {"decisions": [decision] * len(self.held_tools)}
        if self.is_approval:
            return None if approved is None else {"approved": approved}
        # A form's answer is typed as JSON.
        return value if isinstance(value := parsed(text), dict | list) else text


def resume_fields(answers: Sequence[tuple[Interrupt, Any]]) -> dict[str, Any]:
    """Returns the request's fields that carry these answers."""
    entries = []
    for interrupt, payload in answers:
        if interrupt.id is None:
            return {"forwardedProps": {"command": {"resume": payload}}}
        given = {"status": "resolved", "payload": payload}
        entries.append(
            {"interruptId": interrupt.id} | ({"status": "cancelled"} if payload is None else given)
        )
    return {"resume": entries} if entries else {}
