"""What every metric shares, and the settings of those that a judge or a code grader scores.

The others are defined beside their scoring, in `checks/metrics`.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field

from turngate.suite.agent_settings import ModelSettings
from turngate.suite.expressions import jmespath_problem
from turngate.suite.fields import Flag, Fraction, NonBlank, Reference
from turngate.suite.messages import closest, expected, in_quotes
from turngate.suite.metric_table import METRICS
from turngate.suite.source import Loading, Mistake
from turngate.suite.spec import OneOf, Spec, UnknownKind, kind_of

MetricKind = Literal["standard", "gate", "code", "geval", "rag"]


class Metric(Spec):
    """The settings of one check on a reply."""

    name: NonBlank | None = Field(None, description="What reports call this check.")
    threshold: Fraction | None = Field(
        None,
        description="The lowest passing score, from 0 to 1. The default is 1, but 0.7 for judged "
        "checks and 0.5 for code graders. The overlap metrics have none.",
    )
    response_path: NonBlank | None = Field(
        None,
        description="The JMESPath of the field to grade in a JSON reply, fenced or not. A reply "
        "without that field scores 0.",
    )
    enabled: Flag = Field(True, description="`false` turns the check off.")

    if TYPE_CHECKING:
        # A field of each subclass, whose place among the fields is part of a suite's digest.
        type: MetricKind

    def mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.enabled:
            if self.response_path and (cause := jmespath_problem(self.response_path)):
                yield ("response_path",), cause
            yield from self.own_mistakes(loading)

    def own_mistakes(self, loading: Loading) -> Iterable[Mistake]:
        """Yields those of this metric's own settings that could never work."""
        return ()


class StandardMetric(Metric):
    """A metric that its `metric` key names."""

    # With None the score is recorded, and never fails a turn.
    default_threshold: ClassVar[float | None] = 1.0

    type: Literal["standard"] = Field("standard", description="Implied when `metric` is given.")

    if TYPE_CHECKING:
        metric: str

    def reads_ground_truth(self) -> bool:
        return True

    def rejects(self, truth: str) -> bool:
        """Says whether no reply could pass against this ground truth."""
        return False


class CodeMetric(Metric):
    """Your own Python function grades the turn."""

    type: Literal["code"] = Field(description="The kind of check.")
    grader: Reference = Field(
        description="The `module:function` that grades. It is found like a Python agent, and runs "
        "under the same interpreter in a process of its own."
    )


class JudgedMetric(Metric):
    model: ModelSettings | None = Field(
        None, description="A judge for this check, in place of the suite's."
    )
    require_context: Flag = Field(
        True,
        description="If the check needs passages and the turn has none, it scores 0, so that an "
        "agent that stops retrieving cannot pass. `false` skips the check, but a turn that has "
        "plainly stopped retrieving since the baseline is then `errored`.",
    )

    def own_mistakes(self, loading: Loading) -> Iterator[Mistake]:
        if self.model is None and not loading.has_judge:
            advice = f"{loading.judge_advice}, or `model` to this metric"
            yield (), f"{in_quotes(metric_name(self))} needs a judge; {advice}"


class GevalMetric(JudgedMetric):
    """The judge scores the reply against your criteria."""

    type: Literal["geval"] = Field(description="The kind of check.")
    criteria: NonBlank = Field(description="What a good reply does.")
    evaluation_steps: tuple[NonBlank, ...] = Field((), description="Steps for the judge to follow.")
    evaluation_params: tuple[
        Literal["input", "actual_output", "expected_output", "context", "retrieval_context"], ...
    ] = Field(
        (),
        description="If given, the judge sees the ground truth only with `expected_output`, and "
        "passages only with `context` or `retrieval_context`. The check then needs what is "
        "listed.",
    )
    strict_mode: Flag = Field(False, description="Scores 1 or 0, with nothing between.")


class RagMetric(JudgedMetric):
    """The judge marks claims or passages true or false, and the marks make the score."""

    type: Literal["rag"] = Field(description="The kind of check.")
    metric_type: Literal[
        "faithfulness",
        "answer_relevancy",
        "contextual_relevancy",
        "contextual_precision",
        "contextual_recall",
    ] = Field(description="What is judged.")


class QualityMetric(JudgedMetric, StandardMetric):
    """The judge scores whether the reply rests on its passages and tool results (`groundedness`),
    addresses the question (`relevance`), is orderly and consistent (`coherence`), or is grammatical
    and natural (`fluency`).
    """

    metric: Literal["groundedness", "relevance", "coherence", "fluency"] = Field(
        description="The metric."
    )

    def reads_ground_truth(self) -> bool:
        return False


JudgeMetric = GevalMetric | RagMetric | QualityMetric
EvidenceMetric = CodeMetric | JudgeMetric

_BY_TYPE: dict[str, type[Metric]] = {"code": CodeMetric, "geval": GevalMetric, "rag": RagMetric}
_TYPES = ("standard", *_BY_TYPE)


@cache
def _named(name: str) -> type[Metric]:
    return _BY_TYPE.get(name) or resolve_name(METRICS[name])


def metric_class(fields: Any) -> type[Metric]:
    """Returns the class that a metric's `type` or `metric` names. Raises `UnknownKind`."""
    if not isinstance(fields, dict):
        advice = f"write {_spelling(str(fields)) or '{metric: NAME}'}"
        raise UnknownKind(expected("a mapping", fields, advice))
    key, kinds = "metric", tuple(METRICS)
    if fields.get("type", "standard") != "standard":
        key, kinds = "type", _TYPES
    elif "metric" not in fields:
        for kind, model in _BY_TYPE.items():
            required = {name for name, field in model.model_fields.items() if field.is_required()}
            if not required.isdisjoint(fields.keys() - {"type"}):
                raise UnknownKind(f'the key "type" is missing; add `type: {kind}`')
    word = fields.get(key)
    if isinstance(word, str) and word not in kinds:
        spelling = _spelling(word)
        if spelling and not spelling.startswith(f"{{{key}: {closest(word, kinds)}}}"):
            raise UnknownKind(f"unknown {key} {in_quotes(word)}; write {spelling}", key)
    return _named(kind_of(fields, key, kinds))


def _spelling(word: str) -> str | None:
    """Returns how to write the check that `word` probably names."""
    rag_metrics = get_args(RagMetric.model_fields["metric_type"].annotation)
    variants = get_args(_named("rouge").model_fields["variant"].annotation)
    spellings = {
        **{name: f"{{metric: {name}}}" for name in METRICS},
        **{name: f"{{type: {name}}}" for name in _BY_TYPE},
        **{name: f"{{type: rag, metric_type: {name}}}" for name in rag_metrics},
        **{name: f"{{metric: rouge, variant: {name}}}" for name in variants},
    }
    guess = closest(word, spellings)
    return spellings[guess] if guess else None


def metric_classes() -> Iterator[type[Metric]]:
    return map(_named, (*METRICS, *_BY_TYPE))


# A field that holds a metric of any class.
AnyMetric = Annotated[Metric, OneOf(metric_class, metric_classes)]


def metric_name(metric: Metric) -> str:
    """Returns the name that the suite gives the metric."""
    if metric.name is not None:
        return metric.name
    if isinstance(metric, CodeMetric):
        return metric.grader.rpartition(":")[2]
    if isinstance(metric, RagMetric):
        return metric.metric_type
    return metric.metric if isinstance(metric, StandardMetric) else metric.type


def needs_ground_truth(metric: Metric) -> bool:
    """Says whether the metric is skipped on a turn that has no ground truth."""
    match metric:
        case GevalMetric():
            return "expected_output" in metric.evaluation_params
        case RagMetric():
            return metric.metric_type in ("contextual_precision", "contextual_recall")
    return isinstance(metric, StandardMetric) and metric.reads_ground_truth()


def is_shown_ground_truth(metric: Metric) -> bool:
    is_shown_all = isinstance(metric, GevalMetric) and not metric.evaluation_params
    return is_shown_all or isinstance(metric, CodeMetric) or needs_ground_truth(metric)


@cache
def default_metrics() -> tuple[Metric, ...]:
    return (_named("answer").model_validate({"metric": "answer"}),)


def needs_retrieval_context(metric: Metric) -> bool:
    """Says whether the metric judges retrieved passages, or the reply against them."""
    match metric:
        case GevalMetric():
            return not {"context", "retrieval_context"}.isdisjoint(metric.evaluation_params)
        case RagMetric():
            return metric.metric_type != "answer_relevancy"
        case QualityMetric():
            return metric.metric == "groundedness"
    return False


def may_be_skipped(metric: Metric) -> bool:
    """Says whether the metric is left out of a turn that retrieved nothing."""
    is_optional = isinstance(metric, JudgedMetric) and not metric.require_context
    return is_optional and needs_retrieval_context(metric)


def threshold_of(metric: Metric) -> float | None:
    """Returns the metric's threshold or its default. With None, the score never fails a turn."""
    if metric.threshold is not None:
        return metric.threshold
    rate_the_retriever = ("contextual_relevancy", "contextual_precision")
    if isinstance(metric, RagMetric) and metric.metric_type in rate_the_retriever:
        # A sound retriever also returns passages that turn out not to be needed.
        return 0.5
    if isinstance(metric, JudgedMetric):
        # "Small lapses" (0.75) pass. "Could go either way" (0.5) and two claims in three do not.
        return 0.7
    return metric.default_threshold if isinstance(metric, StandardMetric) else 0.5
