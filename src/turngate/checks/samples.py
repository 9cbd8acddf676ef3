"""Decides which metrics apply to a turn, and what text each of them grades."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from turngate.checks.ask_first import GateResult, document_text
from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.contains import ContainsMetric
from turngate.checks.metrics.json_schema import JsonSchemaMetric
from turngate.checks.metrics.score import Sample
from turngate.checks.tools.calls import failure
from turngate.language.json_reply import UnusableReply, pick_field
from turngate.results.check import never_acted
from turngate.results.transcript import TurnTranscript
from turngate.suite.metrics import (
    EvidenceMetric,
    GevalMetric,
    JudgedMetric,
    Metric,
    needs_ground_truth,
    needs_retrieval_context,
)
from turngate.suite.models import Case, Turn
from turngate.text import as_text

_NO_CONTEXT = (
    "no retrieval context to judge against: the agent reported no passages or tool results, "
    "and the turn has no `retrieval_context`"
)


@dataclass(frozen=True, slots=True)
class MetricTask:
    """One metric, and the text it is about."""

    metric: Metric
    sample: Sample
    retrieval_context: tuple[str, ...] = ()
    # Why there is nothing to grade. The check then scores 0.
    obstacle: str | None = None
    # The rules of `answer` cannot tell, and the suite has a judge.
    left_to_judge: bool = False

    @property
    def needs_evidence(self) -> bool:
        is_outside = self.left_to_judge or isinstance(self.metric, EvidenceMetric)
        return is_outside and self.obstacle is None


def is_finished(said: TurnTranscript, gate: GateResult) -> bool:
    """Whether it has a reply, and acted if it had to. If not, one cause is reported, not many."""
    return said.has_reply and not never_acted(gate.checks)


def metric_tasks(case: Case, turn: Turn, said: TurnTranscript) -> Iterator[MetricTask]:
    """The metrics that apply to a finished turn."""
    if turn.action and turn.action.document and turn.action.document.narrative:
        criteria = f"The document's text meets this requirement: {turn.action.document.narrative}"
        narrative = GevalMetric(type="geval", name="narrative", criteria=criteria)
        text = document_text(turn.action, said.exchanges)
        obstacle = None if text else "the agent gave no document to judge"
        yield MetricTask(narrative, Sample(text or "", "", turn.input), obstacle=obstacle)
    for metric in case.metrics_for(turn):
        if turn.ground_truth is None and needs_ground_truth(metric):
            continue
        task = _task(metric, turn, said)
        if case.has_judge and isinstance(metric, AnswerMetric) and task.obstacle is None:
            task = replace(task, left_to_judge=metric.score(task.sample).undecided)
        optional = isinstance(metric, JudgedMetric) and not metric.require_context
        if not (optional and task.obstacle == _NO_CONTEXT):
            yield task


def _sample(metric: Metric, turn: Turn, said: TurnTranscript) -> Sample:
    # A leak in an earlier exchange is a leak. Other checks are about how the turn ended.
    forbids = isinstance(metric, ContainsMetric) and metric.metric == "not_contains"
    read = said.exchanges if forbids and metric.response_path is None else said.exchanges[-1:]
    *earlier, final = [message for exchange in read for message in exchange.messages] or [""]
    return Sample(final, turn.ground_truth or "", turn.input, tuple(earlier))


def _task(metric: Metric, turn: Turn, said: TurnTranscript) -> MetricTask:
    sample = _sample(metric, turn, said)
    if metric.response_path is not None:
        try:
            as_json = isinstance(metric, JsonSchemaMetric)
            field = pick_field(sample.reply, metric.response_path, as_json=as_json)
        except UnusableReply as error:
            return MetricTask(metric, sample, obstacle=str(error))
        sample = replace(sample, reply=field, earlier=())
    reported = (passage for exchange in said.exchanges for passage in exchange.retrieval_context)
    passages = tuple(dict.fromkeys((*turn.retrieval_context, *reported)))
    if not passages and needs_retrieval_context(metric):
        passages = _tool_results(said)
        # Skipping the check would turn an agent that has stopped retrieving green.
        if not passages:
            return MetricTask(metric, sample, obstacle=_NO_CONTEXT)
    return MetricTask(metric, sample, passages)


def _tool_results(said: TurnTranscript) -> tuple[str, ...]:
    results = (call.result for call in said.tool_invocations if failure(call) is None)
    return tuple(as_text(result) for result in results if result is not None and result != "")
