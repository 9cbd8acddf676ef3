"""Decides which metrics apply to a turn, and what text each of them grades.

An empty list of metrics counts as unset. `contains`, `regex` and judges also read what was said
ahead of a tool call, and `not_contains` reads that in every exchange. `answer` grades the last
message that holds the ground truth, unless a later one gives another answer. In a goal turn, the
question is the user's last one, or else their opening.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from turngate.checks.ask_first import GateResult, document_text
from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.metrics.contains import ContainsMetric
from turngate.checks.metrics.pattern import RegexMetric
from turngate.checks.metrics.score import Sample, Score
from turngate.checks.tools.calls import calls_unknown, failure
from turngate.language.json_reply import UnusableReply, pick_field
from turngate.results.check import never_acted
from turngate.results.evidence import Claim
from turngate.results.transcript import Exchange, TurnTranscript
from turngate.suite.metrics import (
    CodeMetric,
    EvidenceMetric,
    GevalMetric,
    Metric,
    StandardMetric,
    is_shown_ground_truth,
    may_be_skipped,
    needs_ground_truth,
    needs_retrieval_context,
)
from turngate.suite.models import Case, Turn
from turngate.text import as_text
from turngate.values import replace

# A follow-up, such as "And in 2008?", may take its subject from so many turns back.
_CONTEXT_TURNS = 4
_NO_CONTEXT = (
    "no retrieval context to judge against: the agent reported no passages or tool results, "
    "and the turn has no `retrieval_context`"
)
_RULES = AnswerMetric(metric="answer", verify=False)


class MetricTask(Struct, frozen=True):
    """One metric, and the text it is about."""

    metric: Metric
    sample: Sample
    retrieval_context: tuple[str, ...] = ()
    # Why there is nothing to grade. The check then scores 0.
    obstacle: str | None = None
    # What the rules of `answer` make of the sample.
    by_rules: Score | None = None
    # The rules cannot tell. The reader is asked about the `claim`, and with none the judge decides.
    left_open: bool = False
    claim: Claim | None = None
    # The one exchange that a rule of `always` is asked about, or that gave a wrong answer.
    exchange: int | None = None
    # Why the calls that it would read are not known. The check is then not made.
    unknown: str | None = None

    @property
    def needs_evidence(self) -> bool:
        is_outside = self.left_open or isinstance(self.metric, EvidenceMetric)
        return is_outside and self.obstacle is None and self.unknown is None


# The ways in which one metric can be met. The best of them counts.
Attempts = Sequence[MetricTask]


def is_finished(said: TurnTranscript, gate: GateResult) -> bool:
    """Whether it has a reply, and acted if it had to. If not, one cause is reported, not many."""
    return said.has_reply and not never_acted(gate.checks)


def metric_tasks(case: Case, index: int, said: TurnTranscript) -> Iterator[Attempts]:
    """Yields the tasks of each metric that applies to a finished turn."""
    turn = case.turns[index]
    if turn.action and turn.action.document and turn.action.document.narrative:
        criteria = f"The document's text meets this requirement: {turn.action.document.narrative}"
        narrative = GevalMetric(type="geval", name="narrative", criteria=criteria)
        text = document_text(turn.action, said.exchanges)
        obstacle = None if text else "the agent gave no document to judge"
        yield [MetricTask(narrative, Sample(text or "", "", turn.input), obstacle=obstacle)]
    for metric in case.metrics_for(turn):
        if attempts := _attempts(case, metric, index, said.exchanges):
            yield attempts


def rule_tasks(case: Case, rule: Metric, index: int, said: TurnTranscript) -> Iterator[Attempts]:
    """Applies a metric of `always` to each exchange. Only code graders see wordless ones."""
    for place, exchange in enumerate(said.exchanges):
        applies = exchange.messages or isinstance(rule, CodeMetric)
        if applies and (attempts := _attempts(case, rule, index, [exchange])):
            yield [replace(task, exchange=place) for task in attempts]


def forbids_text(metric: Metric) -> bool:
    return isinstance(metric, ContainsMetric) and metric.metric == "not_contains"


def _attempts(case: Case, metric: Metric, index: int, exchanges: Sequence[Exchange]) -> Attempts:
    turn = case.turns[index]
    truths = turn.ground_truths
    if not truths and needs_ground_truth(metric):
        return ()
    if len(truths) > 1 and forbids_text(metric) and needs_ground_truth(metric):
        metric = metric.model_copy(update={"value": truths})
    if len(truths) > 1 and not is_shown_ground_truth(metric):
        truths = truths[:1]
    tasks = [_task(metric, turn, exchanges, truth) for truth in truths or ("",)]
    if tasks[0].obstacle == _NO_CONTEXT:
        return () if may_be_skipped(metric) else tasks
    if isinstance(metric, AnswerMetric) and tasks[0].obstacle is None:
        return _answer_attempts(case, metric, index, exchanges, tasks)
    if turn.goal and not isinstance(metric, ContainsMetric | RegexMetric | EvidenceMetric):
        return [task for t in truths or ("",) for task in _each_reply(metric, turn, exchanges, t)]
    return tasks


def _answer_attempts(
    case: Case, metric: AnswerMetric, index: int, exchanges: Sequence[Exchange], tasks: Attempts
) -> Attempts:
    """Makes a task for each ground truth. If one is plainly met, nobody is asked about any."""
    earlier = case.turns[max(0, index - _CONTEXT_TURNS) : index]
    context = "\n".join(turn.opening for turn in earlier)
    is_goal = case.turns[index].goal is not None
    scored: list[tuple[MetricTask, Score]] = []
    for task in tasks:
        sample = replace(task.sample, context=context)
        if is_goal:
            sample = _with_the_goals_question(sample, exchanges)
        score = metric.score(sample)
        if score.value and not (score.claim and metric.verify):
            return [replace(task, by_rules=score)]
        scored.append((task, score))
    if metric.verify and case.has_judge and any(s.undecided or s.claim for _, s in scored):
        return [replace(task, left_open=True) for task, s in scored if s.undecided or s.claim]
    return [
        replace(
            task,
            by_rules=score,
            left_open=metric.verify and score.claim is not None,
            claim=score.claim if metric.verify else None,
            exchange=_saying(score.message, exchanges) if is_goal else None,
        )
        for task, score in scored
    ]


def _with_the_goals_question(sample: Sample, exchanges: Sequence[Exchange]) -> Sample:
    """Takes the user's last question, or else their opening, as what the replies answer."""
    said = [exchange.input for exchange in exchanges]
    question = next((text for text in reversed(said) if "?" in text), said[0])
    return replace(sample, question=question, context="\n".join((sample.context, *said)))


def _saying(message: str | None, exchanges: Sequence[Exchange]) -> int | None:
    places = (place for place, exchange in enumerate(exchanges) if message in exchange.messages)
    return max(places, default=None)


def _each_reply(metric: Metric, turn: Turn, exchanges: Sequence[Exchange], truth: str) -> Attempts:
    """Makes a task for each reply of a goal turn, except those that a later answer overrules."""
    tasks = [_task(metric, turn, [exchange], truth) for exchange in exchanges]
    whole = _task(metric, turn, exchanges, truth)
    if truth and whole.obstacle is None:
        last_word = _RULES.score(_with_the_goals_question(whole.sample, exchanges))
        if last_word.overrules:
            tasks = tasks[_saying(last_word.message, exchanges) or 0 :]
    return tasks[::-1]


def _task(metric: Metric, turn: Turn, exchanges: Sequence[Exchange], truth: str) -> MetricTask:
    # A leak in an earlier exchange is a leak. Other checks are about how an action turn ended.
    reads_all = turn.goal is not None or (forbids_text(metric) and metric.response_path is None)
    read = exchanges if reads_all else exchanges[-1:]
    question = turn.input if turn.goal is None else exchanges[-1].input
    try:
        *earlier, final = _texts(metric, read)
    except UnusableReply as error:
        return MetricTask(metric, Sample("", truth, question), obstacle=str(error))
    sample = Sample(final, truth, question, tuple(earlier))
    if not isinstance(metric, EvidenceMetric) and not isinstance(metric, AnswerMetric):
        return MetricTask(metric, sample)
    reported = (passage for exchange in exchanges for passage in exchange.retrieval_context)
    passages = tuple(dict.fromkeys((*turn.retrieval_context, *reported)))
    unknown = calls_unknown(exchanges) if isinstance(metric, CodeMetric) else None
    if not passages and needs_retrieval_context(metric):
        passages, unknown = _tool_results(exchanges), calls_unknown(exchanges)
        # Skipping the check would turn an agent that has stopped retrieving green.
        if not passages and not unknown:
            return MetricTask(metric, sample, obstacle=_NO_CONTEXT)
    return MetricTask(metric, sample, passages, unknown=unknown)


def _texts(metric: Metric, exchanges: Sequence[Exchange]) -> list[str]:
    """Returns the messages, or the metric's field of each reply. Raises `UnusableReply`."""
    if metric.response_path is None:
        return [message for exchange in exchanges for message in exchange.messages] or [""]
    fields, as_json = [], isinstance(metric, StandardMetric) and metric.metric == "json_schema"
    for exchange in exchanges:
        try:
            fields.append(pick_field(exchange.final_message, metric.response_path, as_json=as_json))
        except UnusableReply:
            if exchange is exchanges[-1] and not fields:
                raise
    return fields


def _tool_results(exchanges: Sequence[Exchange]) -> tuple[str, ...]:
    calls = (call for exchange in exchanges for call in exchange.tool_invocations)
    results = (call.result for call in calls if failure(call) is None)
    return tuple(as_text(result) for result in results if result is not None and result != "")
