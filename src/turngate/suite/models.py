"""A suite, its cases and their turns. Once loaded, every case has a name, turns and metrics."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from turngate.suite.action import Action
from turngate.suite.agent_settings import ModelSettings
from turngate.suite.agents.table import AnyAgent
from turngate.suite.attachments import Attachment
from turngate.suite.execution import ComparisonSettings, ControlSettings, Execution
from turngate.suite.expected_tools import ExpectedTool
from turngate.suite.fields import (
    Count,
    Data,
    Flag,
    NonBlank,
    OneOrMany,
)
from turngate.suite.goal import Goal, Hooks, PastMessage
from turngate.suite.ground_truths import ground_truth_problem
from turngate.suite.matchers import names_tool, spaced_names, value_mistakes
from turngate.suite.messages import in_quotes
from turngate.suite.metrics import AnyMetric, Metric, default_metrics, is_shown_ground_truth
from turngate.suite.mocks import Mocks, Unmocked, mock_mistakes, overridden
from turngate.suite.rules import Rule, ToolRule
from turngate.suite.simulator import AnySimulator
from turngate.suite.source import Loading, Mistake, Source
from turngate.suite.spec import Spec, give_up
from turngate.suite.syntax.nodes import (
    ListNode,
    MapNode,
    Node,
    Null,
    Scalar,
    child,
    in_place_of,
    text_at,
)
from turngate.text import counted

Gate = Literal["all", "any"]
StopReason = Literal["refusal", "truncated", "content_filter", "step_limit", "guardrail"]

_KNOWN_FAILURE = "The reason why this may fail. It is still run and listed, but never blocks."
_NOT_BLANK: dict[str, Any] = {"pattern": r"\S"}
_NOT_IN_TURN = {
    **dict.fromkeys(Action.model_fields, 'it belongs under "action"'),
    **dict.fromkeys(("expected", "expected_output", "answer"), 'did you mean "ground_truth"?'),
    **dict.fromkeys(("question", "user", "prompt"), 'did you mean "input"?'),
    "metrics": 'did you mean "evaluations"?',
    "max_exchanges": 'it belongs under "goal" or "action"',
    "confirm_before": 'it belongs in an entry of "always", on the case or the suite',
    **dict.fromkeys(("simulator", "hooks"), "it belongs at the top of the suite"),
}


class Turn(Spec):
    """One user message, or a user's goal, and what the agent must make of it."""

    derived = ("line",)
    misplaced = _NOT_IN_TURN | dict.fromkeys(
        ("always", "history", "unmocked"), "it belongs on the case"
    )

    id: NonBlank | None = Field(
        None, description="Lets a comparison recognise the turn after its input has been edited."
    )
    # This is empty where the simulator opens a goal turn.
    input: str = Field(
        "",
        description="What the user says. It is required unless the turn has a `goal`.",
        json_schema_extra=_NOT_BLANK,
    )
    goal: Goal | None = Field(
        None, description="Lets a simulated user talk to the agent until they are done."
    )
    ground_truth: OneOrMany[str] | None = Field(
        None,
        description="The expected answer, or a list of which any one will do. Without it, the "
        "metrics that need one do not run.",
    )
    evaluations: tuple[AnyMetric, ...] = Field(
        (), description="The metrics of this turn. They replace the case's."
    )
    expected_tools: tuple[ExpectedTool, ...] = Field(
        (), description="Calls that the agent must make in this turn. Other calls are allowed."
    )
    forbidden_tools: tuple[NonBlank, ...] = Field(
        (),
        description="Tools that the agent must not call. A failed call counts, because the agent "
        "tried.",
    )
    tool_order: Literal["any", "in_order"] = Field(
        "any",
        description="With `in_order`, the expected calls must come in the order listed. Other "
        "calls may come between them.",
    )
    only_expected_tools: Flag = Field(
        False, description="A call that matches no entry of `expected_tools` fails the turn."
    )
    allowed_tools: tuple[NonBlank, ...] = Field(
        (),
        description="Tools that `only_expected_tools` ignores. It always ignores the tool of the "
        "turn's `action`.",
    )
    successful_calls_only: Flag = Field(
        False,
        description="Sets `successful: true` on every expected call. Failed and refused calls "
        "then do not count as extra calls either.",
    )
    max_calls: Count | None = Field(
        None,
        exclude_if=lambda limit: limit is None,
        description="The most calls of all tools together, which catches a loop. Failed calls, "
        "handoffs and sub-agents' calls count.",
    )
    asks: Flag | None = Field(
        None,
        description="Whether the reply must ask the user something, or must not. With an "
        "`action`, the replies before the action count.",
    )
    action: Action | None = Field(
        None, description="Continues the turn with scripted answers until the agent calls a tool."
    )
    expected_state: Data = Field(
        None,
        description="Matchers on what the `state` hook returns after this turn. Keys that you "
        "leave out may hold anything.",
    )
    expected_agent: NonBlank | None = Field(
        None,
        description="The name of the agent that must give the last reply, after any handoffs. If "
        "the reply does not say who gave it, the turn is errored.",
    )
    expected_stop: StopReason | None = Field(
        None,
        description="The reason for which the agent must stop. That stop then does not fail the "
        "turn.",
    )
    files: tuple[Attachment, ...] = Field(
        (), description="Files that are sent with this turn only. A path alone will do."
    )
    retrieval_context: tuple[str, ...] = Field(
        (), description="Passages that the agent and judges are given, for this turn only."
    )
    mocks: Mocks = Field(
        default_factory=dict,
        description="Mocks for this turn only. Each replaces the case's mock of the same tool.",
    )
    turn_config: dict[str, Data] = Field(
        default_factory=dict, description="Any data that your code graders need."
    )
    known_failure: NonBlank | None = Field(None, description=_KNOWN_FAILURE)
    # Set by the loader, for annotations.
    line: int | None = None

    @property
    def opening(self) -> str:
        """Returns the text that identifies the turn: its input, or else its goal."""
        return self.input or (self.goal.user if self.goal else "")

    @property
    def ground_truths(self) -> tuple[str, ...]:
        truth = self.ground_truth
        return (truth,) if isinstance(truth, str) else truth or ()

    @property
    def shown_truth(self) -> str | None:
        """Returns the ground truth as one text, for a report."""
        truth = self.ground_truth
        return " or ".join(truth) if isinstance(truth, tuple) else truth

    @property
    def checks_calls(self) -> bool:
        """Says whether the turn expects, forbids or limits any call, its `action` aside."""
        names_tools = self.expected_tools or self.forbidden_tools
        return bool(names_tools or self.only_expected_tools or self.max_calls is not None)

    @property
    def is_simulated(self) -> bool:
        """Says whether a simulator may speak in this turn."""
        return self.goal is not None or (self.action is not None and self.action.user is not None)

    @classmethod
    def prepare(cls, fields: dict[str, Any], node: MapNode, source: Source) -> None:
        fields["line"] = node.line
        said = fields.get("input")
        if "goal" in fields and isinstance(said, Null):
            del fields["input"]
        elif isinstance(said, Scalar) and not said.strip():
            source.report(said, "must not be blank")
        elif said is None and "goal" not in fields:
            source.report_mistakes(node, [(("input",), 'the key "input" is missing')])
        truth = node.get("ground_truth")
        if isinstance(truth, Null) and not truth.text:
            source.notice(truth, "is empty, so the reply is compared with nothing")
        elif truth == []:
            source.report(truth, "must not be empty; give the expected answers, or remove the key")
        for one in truth if isinstance(truth, ListNode) else [truth]:
            if isinstance(one, Scalar) and (cause := ground_truth_problem(one)):
                source.report(one, cause)

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        yield from spaced_names("forbidden_tools", self.forbidden_tools)
        yield from mock_mistakes(self.mocks)
        for index, forbidden in enumerate(self.forbidden_tools):
            if cause := self.conflict_with(forbidden):
                yield ("forbidden_tools", index), cause
        needed = max(sum(tool.count for tool in self.expected_tools), int(self.action is not None))
        if self.max_calls is not None and self.max_calls < needed:
            cause = f"{self.max_calls} is below the {counted(needed, 'call')} that the turn expects"
            yield ("max_calls",), f"{cause}, so it could never pass"
        if self.goal is not None and self.action is not None:
            yield ("goal",), 'excludes "action"; give its tool under `expected_tools`'
        if self.expected_state is not None:
            yield from value_mistakes(self.expected_state, ("expected_state",))
            if self.expected_state == {}:
                yield ("expected_state",), "is empty; say what the state must hold, or remove it"
            if not loading.has_state_hook:
                advice = 'add `hooks: {state: "module:function"}` to the suite'
                yield ("expected_state",), f"needs a `state` hook; {advice}"
        if self.allowed_tools and not self.only_expected_tools:
            yield ("allowed_tools",), "does nothing without `only_expected_tools: true`"
        if self.action is not None and self.asks is not None:
            if not self.asks and self.action.asked_first_required:
                yield ("asks",), "forbids the question that `asked_first_required` demands"
            if self.asks and self.action.max_exchanges == 1:
                yield ("asks",), "asking and then acting takes a `max_exchanges` of at least 2"

    def conflict_with(self, forbidden: str) -> str | None:
        """Says why the turn could never pass while these tools are forbidden."""
        wanted = [[one.name for one in tool.choices] for tool in self.expected_tools if tool.count]
        if self.action is not None:
            wanted.append([self.action.tool])
        for names in wanted:
            if all(names_tool(forbidden, name) for name in names):
                cause = "is both expected and forbidden, so the turn could never pass"
                return f"{in_quotes(names[0])} {cause}"
        return None


class Case(Spec):
    """One conversation. A suite may give the keys of its only turn in place of `turns`."""

    derived = ("file", "has_judge", "adds_answer", "simulator", "hooks")
    misplaced = _NOT_IN_TURN

    name: NonBlank = Field(
        description="A name that is unique in the suite. The default is the case's first input or "
        "goal."
    )
    description: str | None = Field(None, description="A note for readers of the suite.")
    tags: tuple[NonBlank, ...] = Field((), description="Labels that `--tag` selects.")
    history: tuple[PastMessage, ...] = Field(
        (),
        description="Earlier messages that the agent is given as its own past. They must end with "
        "the assistant's, and are never graded.",
    )
    turns: tuple[Turn, ...] = Field(
        min_length=1,
        description="The turns, in order. A case of one turn may have that turn's keys instead.",
    )
    # The loader fills these three in from the suite, so that a case can be graded on its own.
    evaluations: tuple[AnyMetric, ...] = Field(
        (), description="The metrics of this case's turns. They replace the suite's."
    )
    gate: Gate = Field(
        "all",
        description="With repeats, whether `all` trials must pass, or `any` one. It replaces the "
        "suite's `gate`.",
    )
    always: tuple[Rule, ...] = Field(
        (), description="Rules that must hold in every exchange, in addition to the suite's."
    )
    # The loader adds the suite's mocks, and gives `unmocked` the suite's value if it has none.
    mocks: Mocks = Field(
        default_factory=dict,
        description="Mocks for this case. Each replaces the suite's mock of the same tool.",
    )
    unmocked: Unmocked = Field("run", description="Replaces the suite's `unmocked` for this case.")
    user_context: Data = Field(
        None, description="Any data about the user. The agent is given it as it is."
    )
    known_failure: NonBlank | None = Field(None, description=_KNOWN_FAILURE)
    # Set by the loader: the file that defines the case, as reached from the working directory.
    file: str | None = None
    # Set by the loader: the suite has a judge, to decide what `answer` cannot.
    has_judge: bool = False
    # Set by the loader: `answer` runs where none of a turn's metrics reads its ground truth.
    adds_answer: bool = False
    # The loader copies these from the suite, so that a comparison sees an edit to them.
    simulator: str | None = None
    hooks: Hooks | None = None

    @property
    def uses_mocks(self) -> bool:
        return self.unmocked == "fail" or bool(self.mocks) or any(t.mocks for t in self.turns)

    @property
    def every_mock(self) -> Mocks:
        """Returns a mock for each tool that the case or any of its turns mocks."""
        return {name: each for t in self.turns for name, each in t.mocks.items()} | self.mocks

    def mocks_for(self, turn: Turn) -> Mocks:
        return overridden(self.mocks, turn.mocks)

    def leaves_truth_unread(self, turn: Turn) -> bool:
        """Whether no listed metric is shown the turn's ground truth. A disabled one opts out."""
        if turn.ground_truth is None:
            return False
        listed = (*(turn.evaluations or self.evaluations), *self.always_metrics)
        return not any(map(is_shown_ground_truth, listed))

    def metrics_for(self, turn: Turn) -> tuple[Metric, ...]:
        metrics = turn.evaluations or self.evaluations
        if self.adds_answer and self.leaves_truth_unread(turn):
            metrics = (*default_metrics(), *metrics)
        return tuple(metric for metric in metrics if metric.enabled)

    @property
    def always_metrics(self) -> list[Metric]:
        return [rule for rule in self.always if isinstance(rule, Metric) and rule.enabled]

    def always_tools(self, key: Literal["forbidden_tools", "confirm_before"]) -> list[str]:
        rules = (rule for rule in self.always if isinstance(rule, ToolRule))
        return [tool for rule in rules for tool in getattr(rule, key)]

    def every_metric(self) -> Iterator[Metric]:
        for turn in self.turns:
            yield from self.metrics_for(turn)
        yield from self.always_metrics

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
        elif (first := of_turn.get("input", of_turn.get("goal"))) is not None:
            # A null one is passed on too, so that the turn can warn of it.
            if "ground_truth" in node:
                of_turn["ground_truth"] = node["ground_truth"]
            turn = in_place_of(node, MapNode(first.line, of_turn))
            fields["turns"] = ListNode(node.line, [turn])
        else:
            source.report_mistakes(node, [((), "needs `turns`, or `input` for a single turn")])
            give_up()
        fields.setdefault(
            "name", " ".join(_opening(child(fields["turns"], 0)).split()) or "unnamed"
        )
        fields["file"] = source.name

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        yield from mock_mistakes(self.mocks)
        first_with: dict[str, int] = {}
        for index, turn in enumerate(self.turns):
            if turn.id is not None and (first := first_with.setdefault(turn.id, index)) != index:
                cause = f"{in_quotes(turn.id)} is also the id of turn {first + 1}"
                yield ("turns", index, "id"), cause
        if self.history and self.history[-1].role == "user":
            advice = "make it the first turn's `input`"
            yield ("history", len(self.history) - 1), f"ends with the user's message; {advice}"


def _opening(turn: Node | None) -> str:
    goal = text_at(turn, "goal") or text_at(child(turn, "goal"), "user")
    return text_at(turn, "input") or goal or ""


class Suite(Spec):
    """Conversations, the agent under test, and how they are graded."""

    name: NonBlank = Field(
        description="Names the baseline and comment; the file's stem by default."
    )
    description: str | None = Field(None, description="A note for readers of the suite.")
    agent: AnyAgent | None = Field(None, description="The agent under test.")
    judge: ModelSettings | None = Field(None, description="The model behind judged checks.")
    simulator: AnySimulator | None = Field(None, description="Plays the user; else the judge.")
    hooks: Hooks | None = Field(None, description="Your functions around each trial.")
    execution: Execution = Field(
        default_factory=Execution, description="How the suite is run. Flags override it."
    )
    comparison: ComparisonSettings = Field(
        default_factory=ComparisonSettings, description="What counts as a change."
    )
    control: ControlSettings = Field(
        default_factory=ControlSettings, description="How the base commit's agent is run."
    )
    test_cases: tuple[Case, ...] = Field(min_length=1, description="The conversations.")
    # Set by the loader: the path as given, the folder that relative paths start from, and warnings.
    path: Path
    folder: Path
    notices: tuple[str, ...] = ()
    # Each case has these too. They are kept here for `record`, whose conversation has no case.
    mocks: Mocks = Field(default_factory=dict, exclude=True)
    unmocked: Unmocked = Field("run", exclude=True)
    # The base commit's suite gets the change's cases by name, whose mocks hold for its agent too.
    head_cases: dict[str, Case] = Field(default_factory=dict, exclude=True)
    # Every file that the loader read: the suite's own, included ones and attachments.
    files: tuple[Path, ...] = ()
