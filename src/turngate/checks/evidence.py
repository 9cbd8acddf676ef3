"""The questions that judges, the reader and code graders answer before a transcript is graded."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter

from msgspec.structs import astuple

from turngate.checks.ask_first import check_gate
from turngate.checks.metrics.answer import AnswerMetric
from turngate.checks.samples import MetricTask, is_finished, metric_tasks, rule_tasks
from turngate.results.evidence import EvidenceRequest
from turngate.results.transcript import Exchange, Transcript, past_exchanges
from turngate.suite.metrics import CodeMetric, EvidenceMetric
from turngate.suite.models import Case, Turn

_CALL = attrgetter("name", "args", "result", "error", "malformed_args")


def evidence_requests(case: Case, transcript: Transcript) -> tuple[EvidenceRequest, ...]:
    """Returns each distinct question once, in the order of the turns."""
    builder = RequestBuilder(case, transcript)
    requests: dict[str, EvidenceRequest] = {}
    for index in range(len(transcript)):
        for task in _tasks(case, transcript, index):
            if task.needs_evidence:
                request = builder.request(index, task)
                requests.setdefault(request.key, request)
    return tuple(requests.values())


def _tasks(case: Case, transcript: Transcript, index: int) -> Iterator[MetricTask]:
    turn, said = case.turns[index], transcript[index]
    if _may_need_evidence(case, turn) and is_finished(said, check_gate(turn, said)):
        yield from chain.from_iterable(metric_tasks(case, index, said))
    for rule in case.always_metrics:
        if isinstance(rule, EvidenceMetric | AnswerMetric):
            yield from chain.from_iterable(rule_tasks(case, rule, index, said))
    if case.always_tools("confirm_before"):
        from turngate.checks.confirming import guarded_calls

        yield from (
            call.question for call in guarded_calls(case, transcript, index) if call.question
        )


def _may_need_evidence(case: Case, turn: Turn) -> bool:
    if turn.action is not None and turn.action.document is not None:
        return True
    return any(
        isinstance(metric, EvidenceMetric)
        or (isinstance(metric, AnswerMetric) and metric.verify and turn.ground_truth is not None)
        for metric in case.metrics_for(turn)
    )


class RequestBuilder:
    """Builds the requests about one transcript, and the keys that their answers are saved under."""

    def __init__(self, case: Case, transcript: Transcript) -> None:
        self._case = case
        self._transcript = transcript
        self._given = past_exchanges(case.history) if case.history else ()
        # Entry n digests the first n turns. Chained, so that a long conversation is read once.
        self._digests = [_digest(_said(self._given)) if self._given else ""]

    def request(self, index: int, task: MetricTask) -> EvidenceRequest:
        turn, said, metric = self._case.turns[index], self._transcript[index], task.metric
        assert isinstance(metric, EvidenceMetric | AnswerMetric)
        earlier = (exchange for past in self._transcript[:index] for exchange in past.exchanges)
        graded, last = said.exchanges, len(said.exchanges) - 1
        if task.exchange is not None:
            graded, last = (said.exchanges[task.exchange],), task.exchange
        # A judge reads on from the history; a code grader is promised the turn's own input.
        opening = graded[0] if isinstance(metric, CodeMetric) else graded[-1]
        return EvidenceRequest(
            key=self.key(index, task),
            metric=metric,
            case_name=self._case.name,
            turn_index=index,
            history=(*self._given, *earlier, *said.exchanges[:last]),
            input=opening.input,
            response=_text(task),
            ground_truth=_truth(turn, task),
            tool_invocations=tuple(call for each in graded for call in each.tool_invocations),
            retrieval_context=task.retrieval_context,
            turn_config=turn.turn_config,
            messages=graded[-1].messages,
            exchanges=graded,
            whole_turn=turn.goal is not None and len(graded) > 1,
            settles_rules=task.left_open,
            claim=task.claim,
        )

    def key(self, index: int, task: MetricTask) -> str:
        if task.claim is not None:
            return _digest(["claim", astuple(task.claim)])
        turn, metric = self._case.turns[index], task.metric
        # Without defaults, so that a setting added in a later version leaves saved keys valid.
        settings = metric.model_dump(
            mode="json", exclude={"name", "threshold", "enabled"}, exclude_defaults=True
        )
        shown: list[object] = [_text(task), _truth(turn, task), task.retrieval_context]
        if isinstance(metric, CodeMetric):
            shown += [self._case.name, index, turn.turn_config]
        if task.exchange is not None:
            shown.append(task.exchange)
        return _digest([settings, self._digest_through(index), shown])

    def _digest_through(self, index: int) -> str:
        while len(self._digests) <= index + 1:
            said = self._transcript[len(self._digests) - 1]
            self._digests.append(_digest([self._digests[-1], _said(said.exchanges)]))
        return self._digests[index + 1]


def _truth(turn: Turn, task: MetricTask) -> str | None:
    return None if turn.ground_truth is None else task.sample.truth


def _text(task: MetricTask) -> str:
    return task.sample.reply if isinstance(task.metric, CodeMetric) else task.sample.whole_text


def _said(exchanges: Sequence[Exchange]) -> list[object]:
    return [
        [e.input, *e.interim_messages, e.response, list(map(_CALL, e.tool_invocations))]
        for e in exchanges
    ]


def _digest(value: object) -> str:
    # Through JSON and back first: keys become text and can be sorted, as in a results file.
    stored = json.loads(json.dumps(value, default=str))
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()[:32]
