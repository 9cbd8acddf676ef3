"""The settings of an action turn, which goes on until the agent calls a tool."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from turngate.patterns import pattern_problem
from turngate.suite.fields import Data, Flag, NonBlank, PositiveCount
from turngate.suite.matchers import matcher_mistakes
from turngate.suite.source import Loading, Mistake, Source
from turngate.suite.spec import Spec
from turngate.suite.syntax.nodes import MapNode, Null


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

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.narrative is not None:
            yield from loading.needs_judge("narrative")


class SimulatedUser(Spec):
    """The suite's simulator plays the user where no scripted answer applies."""

    persona: NonBlank = Field(description="Who the user is and how they write.")
    facts: tuple[NonBlank, ...] = Field((), description="What the user knows and may tell.")

    @property
    def goal(self) -> str:
        """Returns the persona and facts as one text, in the form of a goal's `user`."""
        return "\n".join((self.persona, *(f"- {fact}" for fact in self.facts)))


class Action(Spec):
    """The turn goes on, exchange by exchange, until the agent calls `tool` successfully."""

    tool: NonBlank = Field(description="The tool whose successful call is the action.")
    args: dict[str, Data] | None = Field(None, description="Matchers for that call's arguments.")
    document: Document | None = Field(None, description="What the drafted document must hold.")
    success_when: dict[str, Data] | None = Field(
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

    @classmethod
    def prepare(cls, fields: dict[str, Any], node: MapNode, source: Source) -> None:
        if isinstance(reply := node.get("clarification_reply"), Null):
            source.report(reply, "must not be blank")

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        yield from matcher_mistakes("args", self.args)
        yield from matcher_mistakes("success_when", self.success_when)
        if self.success_when == {}:
            yield ("success_when",), "is empty, so a refused call would count; remove it"
        for key in ("asked_first_required", "clarification_reply"):
            if getattr(self, key) and not self.expects_clarification:
                yield (key,), "needs `expects_clarification: true`"
        if self.asked_first_required and self.max_exchanges == 1:
            yield ("max_exchanges",), "must be at least 2 for the agent to ask and then act"
        for pattern in self.clarifying_answers:
            if cause := pattern_problem(pattern):
                yield ("clarifying_answers", pattern), cause
        if self.user is not None and not loading.has_simulator:
            yield from loading.needs_judge("user")
        if self.classifier == "judge":
            yield from loading.needs_judge("classifier")
