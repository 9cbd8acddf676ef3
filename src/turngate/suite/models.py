"""A suite, its cases and their turns. Once loaded, every case has a name, turns and metrics."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from turngate.suite.action import Action
from turngate.suite.agent_settings import AnyAgent, ModelSettings
from turngate.suite.attachments import Attachment
from turngate.suite.fields import (
    Amount,
    Count,
    Data,
    Flag,
    Fraction,
    NonBlank,
    PositiveCount,
    Seconds,
)
from turngate.suite.ground_truths import ground_truth_problem
from turngate.suite.matchers import matcher_mistakes, names_tool
from turngate.suite.messages import in_quotes
from turngate.suite.metrics import AnyMetric, Metric
from turngate.suite.source import Loading, Mistake, Source
from turngate.suite.spec import Spec, give_up
from turngate.suite.syntax.nodes import ListNode, MapNode, Null, Scalar, child, in_place_of, text_at

Gate = Literal["all", "any"]

_SPACED_NAME = "starts or ends with a space, so it would match no tool; remove the space"
_KNOWN_FAILURE = "Why it may fail. It is still run and listed, and never blocks."
_NOT_IN_TURN = {
    **dict.fromkeys(Action.model_fields, 'it belongs under "action"'),
    **dict.fromkeys(("expected", "expected_output", "answer"), 'did you mean "ground_truth"?'),
    **dict.fromkeys(("question", "user", "prompt"), 'did you mean "input"?'),
    "metrics": 'did you mean "evaluations"?',
}


class ExpectedTool(Spec):
    """A call that the turn must make. A suite may give the name alone."""

    shorthand = "name"

    name: NonBlank = Field(description="Matches a name that holds this, from the start of a word.")
    exact: Flag = Field(False, description="Match the whole name only.")
    args: dict[str, Data] = Field(
        default_factory=dict,
        description="Matchers by argument: a literal, `{fuzzy: ...}` or `{regex: ...}`.",
    )
    count: Count = Field(1, description="The fewest matching calls.")
    max_count: Count | None = Field(None, description="The most matching calls.")
    successful: Flag | None = Field(
        None,
        description="A failed call does not meet the entry. `false` accepts one. With `true`, "
        "neither a failed nor a refused call counts, towards `max_count` either.",
    )

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        yield from matcher_mistakes("args", self.args)
        if self.name != self.name.strip():
            yield ("name",), _SPACED_NAME
        if self.max_count is not None and self.max_count < self.count:
            advice = "; to forbid the call, add `count: 0`" if self.max_count == 0 else ""
            cause = f"{self.max_count} is below `count`, which is {self.count}{advice}"
            yield ("max_count",), cause
        elif self.count == 0 and self.max_count is None:
            yield ("count",), "is a minimum, so 0 could never fail; add `max_count: 0` to forbid it"


class Turn(Spec):
    """One user message and what the reply to it must satisfy."""

    derived = ("line",)
    misplaced = _NOT_IN_TURN

    id: NonBlank | None = Field(None, description="Identifies the turn when its input changes.")
    input: NonBlank = Field(description="What the user says.")
    ground_truth: str | None = Field(None, description="The expected answer.")
    evaluations: tuple[AnyMetric, ...] = Field((), description="Replaces the case's metrics.")
    expected_tools: tuple[ExpectedTool, ...] = Field((), description="Calls this turn must make.")
    forbidden_tools: tuple[NonBlank, ...] = Field((), description="Tools it must not call.")
    tool_order: Literal["any", "in_order"] = Field(
        "any", description="`in_order`: the expected calls must come in the order listed."
    )
    only_expected_tools: Flag = Field(False, description="Any other call fails the turn.")
    allowed_tools: tuple[NonBlank, ...] = Field(
        (), description="Tools that `only_expected_tools` ignores."
    )
    successful_calls_only: Flag = Field(
        False,
        description="Failed and refused calls neither meet an entry nor count as extra.",
    )
    asks: Flag | None = Field(None, description="The reply must, or must not, ask the user.")
    action: Action | None = Field(None, description="Go on until the agent calls a tool.")
    files: tuple[Attachment, ...] = Field((), description="Files sent with this turn only.")
    retrieval_context: tuple[str, ...] = Field((), description="Passages for this turn only.")
    turn_config: dict[str, Data] = Field(
        default_factory=dict, description="Handed to code graders as it is."
    )
    known_failure: NonBlank | None = Field(None, description=_KNOWN_FAILURE)
    # Set by the reader, for annotations.
    line: int | None = None

    @classmethod
    def prepare(cls, fields: dict[str, Any], node: MapNode, source: Source) -> None:
        fields["line"] = node.line
        truth = node.get("ground_truth")
        if isinstance(truth, Null) and not truth.text:
            source.notice(truth, "is empty, so the reply is compared with nothing")
        elif isinstance(truth, Scalar) and (cause := ground_truth_problem(truth)):
            source.report(truth, cause)

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        for index, forbidden in enumerate(self.forbidden_tools):
            if cause := self._forbidden_tool_problem(forbidden):
                yield ("forbidden_tools", index), cause
        if self.allowed_tools and not self.only_expected_tools:
            yield ("allowed_tools",), "does nothing without `only_expected_tools: true`"
        if self.action is not None and self.asks is not None:
            if not self.asks and self.action.asked_first_required:
                yield ("asks",), "forbids the question that `asked_first_required` demands"
            if self.asks and self.action.max_exchanges == 1:
                yield ("asks",), "asking and then acting takes a `max_exchanges` of at least 2"

    def _forbidden_tool_problem(self, forbidden: str) -> str | None:
        wanted = [tool.name for tool in self.expected_tools if tool.count]
        if self.action is not None:
            wanted.append(self.action.tool)
        if name := next((name for name in wanted if names_tool(forbidden, name)), None):
            return f"{in_quotes(name)} is both expected and forbidden, so the turn could never pass"
        return _SPACED_NAME if forbidden != forbidden.strip() else None


class Case(Spec):
    """One conversation. A suite may give the keys of its only turn in place of `turns`."""

    derived = ("file", "has_judge")
    misplaced = _NOT_IN_TURN

    name: NonBlank = Field(description="Unique in the suite; its first input by default.")
    description: str | None = Field(None, description="A note for readers of the suite.")
    tags: tuple[NonBlank, ...] = Field((), description="Labels that `--tag` selects.")
    turns: tuple[Turn, ...] = Field(min_length=1, description="The user's messages, in order.")
    # The reader fills these two in from the suite, so that a case can be graded on its own.
    evaluations: tuple[AnyMetric, ...] = Field((), description="Replaces the suite's metrics.")
    gate: Gate = Field("all", description="Whether all repeats must pass, or any one.")
    user_context: Data = Field(None, description="Handed to the agent as it is.")
    known_failure: NonBlank | None = Field(None, description=_KNOWN_FAILURE)
    # Set by the reader: the file that defines the case, as reached from the working directory.
    file: str | None = None
    # Set by the reader: the suite has a judge, to decide what `answer` cannot.
    has_judge: bool = False

    def metrics_for(self, turn: Turn) -> tuple[Metric, ...]:
        return tuple(metric for metric in turn.evaluations or self.evaluations if metric.enabled)

    @classmethod
    @cache
    def written_keys(cls) -> Mapping[str, bool]:
        # Other tools write out every key, with null for those that are not set.
        return dict.fromkeys((*super().written_keys(), *Turn.written_keys()), True)

    @classmethod
    def prepare(cls, fields: dict[str, Any], node: MapNode, source: Source) -> None:
        of_turn = {key: fields.pop(key) for key in list(fields) if key not in cls.model_fields}
        if "turns" in fields:
            for key, value in of_turn.items():
                advice = "make it the first turn" if key == "input" else "move it into a turn"
                source.report(node, f'"{key}" and "turns" exclude each other; {advice}', value.line)
        elif "input" in of_turn:
            # Even a null one, of which the turn gives notice.
            if "ground_truth" in node:
                of_turn["ground_truth"] = node["ground_truth"]
            turn = in_place_of(node, MapNode(node["input"].line, of_turn))
            fields["turns"] = ListNode(node.line, [turn])
        else:
            source.report_mistakes(node, [((), "needs `turns`, or `input` for a single turn")])
            give_up()
        first_input = text_at(child(fields["turns"], 0), "input") or ""
        fields.setdefault("name", " ".join(first_input.split()) or "unnamed")
        fields["file"] = source.name

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        first_with: dict[str, int] = {}
        for index, turn in enumerate(self.turns):
            if turn.id is not None and (first := first_with.setdefault(turn.id, index)) != index:
                cause = f"{in_quotes(turn.id)} is also the id of turn {first + 1}"
                yield ("turns", index, "id"), cause


class Execution(Spec):
    """How the suite is run. Flags override it."""

    misplaced: ClassVar = {"gate": "it belongs at the top of the suite, or in a case"}

    timeout: Seconds = Field(120.0, description="Seconds for each request, whatever the agent.")
    concurrency: PositiveCount = Field(4, description="Conversations run at once.")
    repeats: PositiveCount = Field(1, description="Independent trials of each conversation.")
    confirm: Count = Field(20, description="The most extra trials for a suspected regression.")
    max_tokens: PositiveCount | None = Field(None, description="Stop the run at this many tokens.")
    max_cost: Amount | None = Field(None, description="Stop the run at this many dollars.")


class ComparisonSettings(Spec):
    """What counts as a change from the baseline."""

    max_drop: Fraction = Field(0.05, description="A passing score that falls by more is shown.")
    max_token_increase: Amount | None = Field(
        None, description="Block when tokens grow by more than this share (0.2 is 20%)."
    )
    max_latency_increase: Amount | None = Field(
        None, description="Block when latency grows by more than this share."
    )


class Suite(Spec):
    """Conversations, the agent under test, and how they are graded."""

    name: NonBlank = Field(
        description="Names the baseline and comment; the file's stem by default."
    )
    description: str | None = Field(None, description="A note for readers of the suite.")
    agent: AnyAgent | None = Field(None, description="The agent under test.")
    judge: ModelSettings | None = Field(None, description="The model behind judged checks.")
    execution: Execution = Field(
        default_factory=Execution, description="How the suite is run. Flags override it."
    )
    comparison: ComparisonSettings = Field(
        default_factory=ComparisonSettings, description="What counts as a change."
    )
    test_cases: tuple[Case, ...] = Field(min_length=1, description="The conversations.")
    # Set by the reader: the path as given, the folder that relative paths start from, and warnings.
    path: Path
    folder: Path
    notices: tuple[str, ...] = ()
    # Every file that the reader read: the suite's own, included ones and attachments.
    files: tuple[Path, ...] = ()
