"""What a suite can ask to be measured on a turn."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator, Field, Tag

from turngate.suite.agent_settings import ModelSettings
from turngate.suite.fields import Amount, Flag, Fraction, NonBlank, Reference, Spec

MetricKind = Literal["standard", "gate", "code", "geval", "rag"]


class BaseMetric(Spec):
    name: NonBlank | None = Field(None, description="What reports call this check.")
    threshold: Fraction | None = Field(None, description="The lowest passing score, 0 to 1.")
    response_path: NonBlank | None = Field(
        None, description="Grade this JMESPath field of a JSON reply, not the whole reply."
    )
    enabled: Flag = Field(True, description="`false` turns the check off.")


class StandardMetric(BaseMetric):
    type: Literal["standard"] = Field("standard", description="Implied when `metric` is given.")


class AnswerMetric(StandardMetric):
    """The reply's final answer equals a numeric ground truth, or contains a text one."""

    metric: Literal["answer"] = Field(description="The metric.")
    absolute_tolerance: Amount | None = Field(None, description="Accept a difference this large.")
    relative_tolerance: Amount | None = Field(
        None, description="Accept a difference of this share of the ground truth."
    )


class NumericMetric(StandardMetric):
    """The whole reply is a number close to the ground truth."""

    metric: Literal["numeric"] = Field(description="The metric.")
    absolute_tolerance: Amount = Field(1e-6, description="Accept a difference this large.")
    relative_tolerance: Amount = Field(
        0.0, description="Accept a difference of this share of the ground truth."
    )
    accept_percent: Flag = Field(False, description="Read `14%` as 0.14.")
    accept_thousands_separators: Flag = Field(False, description="Read `1,234` as 1234.")


class EqualityMetric(StandardMetric):
    """The reply equals the ground truth."""

    metric: Literal["equality"] = Field(description="The metric.")
    case_insensitive: Flag = Field(False, description="Ignore case.")
    strip_whitespace: Flag = Field(False, description="Trim, and fold runs of white space.")
    strip_punctuation: Flag = Field(False, description="Ignore punctuation.")


class OverlapMetric(StandardMetric):
    """Overlap with the ground truth: BLEU on words, chrF on characters."""

    metric: Literal["bleu", "chrf"] = Field(description="The metric.")


class RougeMetric(StandardMetric):
    """ROUGE F-measure against the ground truth."""

    metric: Literal["rouge"] = Field(description="The metric.")
    variant: Literal["rouge1", "rouge2", "rougeL"] = Field("rougeL", description="Which ROUGE.")


class MeteorMetric(StandardMetric):
    """METEOR against the ground truth."""

    metric: Literal["meteor"] = Field(description="The metric.")
    wordnet: Flag = Field(False, description="Match synonyms too. WordNet must be installed.")


class ContainsMetric(StandardMetric):
    """The reply contains every given text (`contains`) or none of them (`not_contains`)."""

    metric: Literal["contains", "not_contains"] = Field(description="The metric.")
    value: str | tuple[str, ...] | None = Field(
        None, description="A text or a list of texts; the ground truth by default."
    )
    case_insensitive: Flag = Field(False, description="Ignore case.")


class RegexMetric(StandardMetric):
    """The reply has a match for a regular expression."""

    metric: Literal["regex"] = Field(description="The metric.")
    pattern: str = Field(min_length=1, description="Searched for anywhere in the reply.")
    case_insensitive: Flag = Field(False, description="Ignore case.")


class JsonSchemaMetric(StandardMetric):
    """The reply is JSON that a schema accepts."""

    model_config = ConfigDict(serialize_by_alias=True)

    metric: Literal["json_schema"] = Field(description="The metric.")
    json_schema: dict[str, Any] = Field(alias="schema", description="The JSON Schema.")


class CodeMetric(BaseMetric):
    """Your own Python function grades the turn."""

    type: Literal["code"] = Field(description="The kind of check.")
    grader: Reference = Field(description="`module:function`, found like a Python agent.")


class JudgedMetric(BaseMetric):
    model: ModelSettings | None = Field(None, description="A judge other than the suite's.")
    require_context: Flag = Field(
        True,
        description="If the check needs retrieval context, a turn with none fails. With `false` "
        "such a turn is passed over.",
    )


class GevalMetric(JudgedMetric):
    """An LLM judge scores the reply against your criteria."""

    type: Literal["geval"] = Field(description="The kind of check.")
    criteria: NonBlank = Field(description="What a good reply does.")
    evaluation_steps: tuple[NonBlank, ...] = Field((), description="Steps the judge follows.")
    evaluation_params: tuple[
        Literal["input", "actual_output", "expected_output", "context", "retrieval_context"], ...
    ] = Field(
        (),
        description="What the judge needs. With `expected_output`, turns with no ground truth are "
        "passed over; with either context, a turn that has none fails.",
    )
    strict_mode: Flag = Field(False, description="Score 1 or 0, with nothing between.")


class RagMetric(JudgedMetric):
    """An LLM judge scores retrieval, or the reply's use of it."""

    type: Literal["rag"] = Field(description="The kind of check.")
    metric_type: Literal[
        "faithfulness",
        "answer_relevancy",
        "contextual_relevancy",
        "contextual_precision",
        "contextual_recall",
    ] = Field(description="What is judged.")


class QualityMetric(JudgedMetric, StandardMetric):
    """An LLM judge scores one general quality of the reply."""

    metric: Literal["groundedness", "relevance", "coherence", "fluency"] = Field(
        description="The metric."
    )


LocalMetric = (
    AnswerMetric
    | NumericMetric
    | EqualityMetric
    | OverlapMetric
    | RougeMetric
    | MeteorMetric
    | ContainsMetric
    | RegexMetric
    | JsonSchemaMetric
)
JudgeMetric = GevalMetric | RagMetric | QualityMetric
EvidenceMetric = CodeMetric | JudgeMetric

# A metric's `metric` key, or its `type` where that is not "standard".
METRIC_TYPES: dict[str, type[BaseMetric]] = {
    "answer": AnswerMetric,
    "numeric": NumericMetric,
    "equality": EqualityMetric,
    "bleu": OverlapMetric,
    "chrf": OverlapMetric,
    "rouge": RougeMetric,
    "meteor": MeteorMetric,
    "contains": ContainsMetric,
    "not_contains": ContainsMetric,
    "regex": RegexMetric,
    "json_schema": JsonSchemaMetric,
    "groundedness": QualityMetric,
    "relevance": QualityMetric,
    "coherence": QualityMetric,
    "fluency": QualityMetric,
    "code": CodeMetric,
    "geval": GevalMetric,
    "rag": RagMetric,
}


def _metric_tag(value: object) -> str | None:
    if not isinstance(value, dict):
        return type(value).__name__
    kind = value.get("type", "standard")
    key = value.get("metric") if kind == "standard" else kind
    return METRIC_TYPES[key].__name__ if isinstance(key, str) and key in METRIC_TYPES else None


Metric = Annotated[
    Annotated[AnswerMetric, Tag("AnswerMetric")]
    | Annotated[NumericMetric, Tag("NumericMetric")]
    | Annotated[EqualityMetric, Tag("EqualityMetric")]
    | Annotated[OverlapMetric, Tag("OverlapMetric")]
    | Annotated[RougeMetric, Tag("RougeMetric")]
    | Annotated[MeteorMetric, Tag("MeteorMetric")]
    | Annotated[ContainsMetric, Tag("ContainsMetric")]
    | Annotated[RegexMetric, Tag("RegexMetric")]
    | Annotated[JsonSchemaMetric, Tag("JsonSchemaMetric")]
    | Annotated[CodeMetric, Tag("CodeMetric")]
    | Annotated[GevalMetric, Tag("GevalMetric")]
    | Annotated[RagMetric, Tag("RagMetric")]
    | Annotated[QualityMetric, Tag("QualityMetric")],
    Discriminator(_metric_tag),
]


def metric_name(metric: Metric) -> str:
    """The metric as the suite names it."""
    if metric.name is not None:
        return metric.name
    if isinstance(metric, CodeMetric):
        return metric.grader.rpartition(":")[2]
    if isinstance(metric, RagMetric):
        return metric.metric_type
    return "geval" if isinstance(metric, GevalMetric) else metric.metric


def needs_ground_truth(metric: Metric) -> bool:
    """Whether the metric is passed over on a turn that has no ground truth."""
    match metric:
        case ContainsMetric():
            return metric.value is None
        case GevalMetric():
            return "expected_output" in metric.evaluation_params
        case RagMetric():
            return metric.metric_type in ("contextual_precision", "contextual_recall")
    return not isinstance(metric, RegexMetric | JsonSchemaMetric | CodeMetric | QualityMetric)


def needs_retrieval_context(metric: Metric) -> bool:
    """Whether the metric judges retrieved passages, or the reply against them."""
    match metric:
        case GevalMetric():
            return not {"context", "retrieval_context"}.isdisjoint(metric.evaluation_params)
        case RagMetric():
            return metric.metric_type != "answer_relevancy"
        case QualityMetric():
            return metric.metric == "groundedness"
    return False


def threshold_of(metric: Metric) -> float | None:
    """The suite's, or else the default. With None the score is recorded and never fails a turn."""
    if metric.threshold is not None:
        return metric.threshold
    if isinstance(metric, OverlapMetric | RougeMetric | MeteorMetric):
        return None
    rate_the_retriever = ("contextual_relevancy", "contextual_precision")
    if isinstance(metric, RagMetric) and metric.metric_type in rate_the_retriever:
        # A sound retriever also returns passages that turn out not to be needed.
        return 0.5
    if isinstance(metric, JudgedMetric):
        # "Small lapses" (0.75) pass. "Could go either way" (0.5) and two claims in three do not.
        return 0.7
    return 0.5 if isinstance(metric, CodeMetric) else 1.0
