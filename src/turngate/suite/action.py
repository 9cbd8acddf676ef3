"""A turn that goes on until the agent acts, and the user who answers it meanwhile."""

from typing import Any, Literal

from pydantic import Field

from turngate.suite.fields import Flag, NonBlank, PositiveCount, Spec


class Period(Spec):
    """The dates a document covers."""

    start: NonBlank = Field(description="The first day.")
    end: NonBlank = Field(description="The last day.")


class Visualization(Spec):
    """A chart that a document must hold."""

    id: NonBlank = Field(description="The chart's id, by which it is matched.")
    title: str | None = Field(None, description="What the scripted user calls it.")


class Document(Spec):
    """What a drafted document must hold, as in gooddata-eval items."""

    period: Period | None = Field(None, description="The period it must cover.")
    visualizations: tuple[Visualization, ...] = Field((), description="The charts it must hold.")
    narrative: NonBlank | None = Field(None, description="What its text must say. Needs a judge.")


class SimulatedUser(Spec):
    """The suite's judge model plays the user where no scripted answer applies."""

    persona: NonBlank = Field(description="Who the user is and how they write.")
    facts: tuple[NonBlank, ...] = Field((), description="What the user knows and may tell.")


class Action(Spec):
    """The turn goes on, exchange by exchange, until the agent calls `tool` successfully."""

    tool: NonBlank = Field(description="The tool whose successful call is the action.")
    args: dict[str, Any] | None = Field(None, description="Matchers for that call's arguments.")
    document: Document | None = Field(None, description="What the drafted document must hold.")
    success_when: dict[str, Any] | None = Field(
        None, description="Matchers on the result that define success, replacing the usual rules."
    )
    max_exchanges: PositiveCount = Field(4, description="The most replies the agent gets.")
    expects_clarification: Flag = Field(False, description="Record whether the agent asked first.")
    asked_first_required: Flag = Field(False, description="Fail the turn unless it asked first.")
    clarification_reply: NonBlank | None = Field(
        None, description="Sent once, to the first reply that asks."
    )
    set_answers: tuple[NonBlank, ...] = Field((), description="Answers to questions, in order.")
    clarifying_answers: dict[str, NonBlank] = Field(
        {}, description="A pattern found in the question, and the answer to it."
    )
    default_reply: NonBlank | None = Field(
        None, description="Sent when nothing else applies, in place of the built reply."
    )
    user: SimulatedUser | None = Field(None, description="Let a model answer the questions.")
    classifier: Literal["rules", "judge"] = Field(
        "rules", description="What decides whether a reply asks."
    )
