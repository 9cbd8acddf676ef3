"""What users write: the top of a suite file, and each model's written form."""

from typing import Any

from pydantic import BaseModel, Field

from turngate.suite import agent_settings as agents
from turngate.suite import rules, settings_rules
from turngate.suite.action import Action
from turngate.suite.action import Document as DraftedDocument
from turngate.suite.attachments import complete_attachment
from turngate.suite.document import Document
from turngate.suite.fields import NonBlank, Spec
from turngate.suite.metrics import BaseMetric, Metric
from turngate.suite.model_shape import Form
from turngate.suite.models import (
    Attachment,
    Case,
    ComparisonSettings,
    Execution,
    ExpectedTool,
    Gate,
    Turn,
)
from turngate.suite.nodes import Node
from turngate.suite.shape import given


class Evaluations(Spec):
    """The checks for every turn that has none of its own."""

    metrics: tuple[Metric, ...] = Field((), description="`answer` if none is given.")


class CasesFile(Spec):
    """A file of cases that a suite includes."""

    description: str | None = Field(None, description="A note for readers of the suite.")
    evaluations: Evaluations | None = Field(None, description="The default checks.")
    include: NonBlank | tuple[NonBlank, ...] | None = Field(
        None, description="Globs for more files of cases: YAML, JSON, JSON Lines or CSV."
    )
    test_cases: tuple[Case, ...] = Field((), description="The conversations.")


class SuiteFile(CasesFile):
    """A Turngate suite: conversations, the agent that holds them, and how they are graded."""

    name: NonBlank | None = Field(
        None, description="Names the baseline and the comment; the file's stem by default."
    )
    agent: agents.AgentSettings | None = Field(None, description="The agent under test.")
    judge: agents.ModelSettings | None = Field(None, description="The model behind judged checks.")
    execution: Execution | None = Field(None, description="How it is run. Flags override it.")
    comparison: ComparisonSettings | None = Field(None, description="What counts as a change.")
    gate: Gate = Field("all", description="Whether all repeats of a case must pass, or any one.")


def _complete_turn(values: dict[str, Any], node: Node, document: Document) -> None:
    values.setdefault("line", node.line)


def _complete_case(values: dict[str, Any], node: Node, document: Document) -> None:
    values["file"] = document.name
    values["name"] = values.get("name") or " ".join(values["turns"][0].input.split())


_FREE_KEYS = r"^(x-|\$schema$)"
_IN_EXECUTION = dict.fromkeys(Execution.model_fields, 'it belongs under "execution"')
_NOT_IN_TURN = {
    **dict.fromkeys(Action.model_fields, 'it belongs under "action"'),
    **dict.fromkeys(("expected", "expected_output", "answer"), 'did you mean "ground_truth"?'),
    **dict.fromkeys(("question", "user", "prompt"), 'did you mean "input"?'),
    "metrics": 'did you mean "evaluations"?',
}
_ONLY_IN_SUITE = "an included file holds only cases; this belongs in the suite that includes it"
_HAS_CASES = {"anyOf": [given("include", minItems=1), given("test_cases", minItems=1)]}

# A model takes the form of its nearest listed base class.
FORMS: dict[type[BaseModel], Form] = {
    SuiteFile: Form(
        free_keys=_FREE_KEYS,
        schema=_HAS_CASES,
        misplaced={
            **_IN_EXECUTION,
            **dict.fromkeys(ComparisonSettings.model_fields, 'it belongs under "comparison"'),
            **dict.fromkeys(("tests", "cases"), 'did you mean "test_cases"?'),
            "metrics": 'it belongs under "evaluations"',
            "turns": 'it belongs in a case under "test_cases"',
        },
    ),
    CasesFile: Form(
        free_keys=_FREE_KEYS, misplaced=dict.fromkeys(SuiteFile.model_fields, _ONLY_IN_SUITE)
    ),
    Evaluations: Form(misplaced={"model": 'the judge is the suite\'s "judge"'}),
    Execution: Form(misplaced={"gate": "it belongs at the top of the suite, or in a case"}),
    Case: Form(
        derived=("file", "has_judge"),
        optional=("name", "turns"),
        complete=_complete_case,
        rule=rules.case_rule,
        misplaced=_NOT_IN_TURN,
    ),
    Turn: Form(
        derived=("line",),
        complete=_complete_turn,
        rule=rules.turn_rule,
        misplaced=_NOT_IN_TURN,
    ),
    ExpectedTool: Form(shorthand="name", rule=rules.expected_tool_rule),
    Attachment: Form(
        shorthand="path",
        derived=("digest",),
        optional=("type",),
        complete=complete_attachment,
        schema={"oneOf": [given("path"), given("url")]},
    ),
    Action: Form(rule=rules.action_rule),
    DraftedDocument: Form(rule=rules.drafted_document_rule),
    BaseMetric: Form(rule=rules.metric_rule),
    agents.ModelAgent: Form(rule=settings_rules.model_agent_rule),
    agents.Tool: Form(rule=settings_rules.tool_rule),
    agents.ScriptedResult: Form(rule=settings_rules.scripted_result_rule),
    agents.CommandAgent: Form(rule=settings_rules.command_rule),
    agents.HttpService: Form(rule=settings_rules.command_rule),
    agents.HttpRequest: Form(rule=settings_rules.http_request_rule),
    agents.HttpAgent: Form(rule=settings_rules.http_agent_rule),
    agents.HttpReply: Form(rule=settings_rules.http_reply_rule),
}
