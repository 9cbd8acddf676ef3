"""A suite, as the readers hand it over: every case has a name, turns and its metrics."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from turngate.suite.action import Action
from turngate.suite.agent_settings import AgentSettings, ModelSettings
from turngate.suite.fields import (
    Amount,
    Count,
    Flag,
    Fraction,
    NonBlank,
    PositiveCount,
    Seconds,
    Spec,
)
from turngate.suite.metrics import Metric

Gate = Literal["all", "any"]


class ExpectedTool(Spec):
    """A call that the turn must make. A suite may give the name alone."""

    name: NonBlank = Field(description="Matches a name that holds this, from the start of a word.")
    exact: Flag = Field(False, description="Match the whole name only.")
    args: dict[str, Any] = Field(
        {}, description="Matchers by argument: a literal, `{fuzzy: ...}` or `{regex: ...}`."
    )
    count: Count = Field(1, description="The fewest matching calls.")
    max_count: Count | None = Field(None, description="The most matching calls.")
    successful: Flag | None = Field(
        None,
        description="A failed call does not meet the entry. `false` accepts one. With `true`, "
        "neither a failed nor a refused call counts, towards `max_count` either.",
    )


class Attachment(Spec):
    """A file sent with one turn. A suite may give the path alone."""

    path: NonBlank | None = Field(None, description="A file, from the suite's folder.")
    url: NonBlank | None = Field(None, description="An address, in place of `path`.")
    type: Literal["text", "image", "pdf"] = Field(description="Known by its ending if left out.")
    description: str | None = Field(None, description="A note for readers of the suite.")
    # Set by the reader, so that a changed file shows as an edited turn.
    digest: str | None = None


class Turn(Spec):
    """One user message and what the reply to it must satisfy."""

    id: NonBlank | None = Field(None, description="Identifies the turn when its input changes.")
    input: NonBlank = Field(description="What the user says.")
    ground_truth: str | None = Field(None, description="The expected answer.")
    evaluations: tuple[Metric, ...] = Field((), description="Replaces the case's metrics.")
    expected_tools: tuple[ExpectedTool, ...] = Field((), description="Calls this turn must make.")
    forbidden_tools: tuple[NonBlank, ...] = Field((), description="Tools it must not call.")
    tool_order: Literal["any", "in_order"] = Field(
        "any", description="`in_order`: the expected calls must come in the order listed."
    )
    only_expected_tools: Flag = Field(False, description="Any other call fails the turn.")
    allowed_tools: tuple[NonBlank, ...] = Field(
        (), description="Tools that `only_expected_tools` passes over."
    )
    successful_calls_only: Flag = Field(
        False,
        description="Failed and refused calls neither meet an entry nor count as extra.",
    )
    asks: Flag | None = Field(None, description="The reply must, or must not, ask the user.")
    action: Action | None = Field(None, description="Go on until the agent calls a tool.")
    files: tuple[Attachment, ...] = Field((), description="Files sent with this turn only.")
    retrieval_context: tuple[str, ...] = Field((), description="Passages for this turn only.")
    turn_config: dict[str, Any] = Field({}, description="Handed to code graders as it is.")
    # Set by the reader, for annotations.
    line: int | None = None


class Case(Spec):
    """One conversation."""

    name: NonBlank = Field(description="Unique in the suite; its first input by default.")
    description: str | None = Field(None, description="A note for readers of the suite.")
    tags: tuple[NonBlank, ...] = Field((), description="Labels that `--tag` selects.")
    turns: tuple[Turn, ...] = Field(min_length=1, description="The user's messages, in order.")
    # The reader fills these two in from the suite, so that a case can be graded on its own.
    evaluations: tuple[Metric, ...] = Field((), description="Replaces the suite's metrics.")
    gate: Gate = Field("all", description="Whether all repeats must pass, or any one.")
    user_context: Any = Field(None, description="Handed to the agent as it is.")
    # Set by the reader: the file that defines the case, as reached from the working directory.
    file: str | None = None
    # Set by the reader: the suite has a judge, to decide what `answer` cannot.
    has_judge: bool = False

    def metrics_for(self, turn: Turn) -> tuple[Metric, ...]:
        return tuple(metric for metric in turn.evaluations or self.evaluations if metric.enabled)


class Execution(Spec):
    """How the suite is run. Flags override it."""

    timeout: Seconds = Field(120.0, description="Seconds for each request, whatever the agent.")
    concurrency: PositiveCount = Field(4, description="Conversations held at once.")
    repeats: PositiveCount = Field(1, description="Independent trials of each conversation.")
    confirm: Count = Field(20, description="The most extra trials for a suspected regression.")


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
    """Conversations, the agent that holds them, and how they are graded."""

    name: NonBlank = Field(
        description="Names the baseline and comment; the file's stem by default."
    )
    description: str | None = Field(None, description="A note for readers of the suite.")
    agent: AgentSettings | None = Field(None, description="The agent under test.")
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
