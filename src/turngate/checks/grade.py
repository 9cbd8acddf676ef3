"""Grades a conversation: a pure function of its case, its transcript and saved evidence."""

from collections.abc import Iterable, Iterator

from turngate.checks.always import broken_by, check_tool_rules
from turngate.checks.ask_first import check_gate
from turngate.checks.endings import check_ending, defects
from turngate.checks.evidence import RequestBuilder
from turngate.checks.samples import (
    Attempts,
    MetricTask,
    forbids_text,
    is_finished,
    metric_tasks,
    rule_tasks,
)
from turngate.checks.scoring import best, distinct_ids, score_metric
from turngate.checks.tools.problems import check_tools
from turngate.results.check import ALWAYS, CheckResult, reply_checks
from turngate.results.evidence import Evidence
from turngate.results.record import GradedTurn, Purpose, Trial
from turngate.results.transcript import STOP_CAUSES, Transcript, offered_tools
from turngate.suite.models import Case
from turngate.values import replace


def grade_case(
    case: Case,
    transcript: Transcript,
    evidence: Iterable[Evidence] = (),
    number: int = 0,
    purpose: Purpose = "first",
) -> Trial:
    """Grades each turn. Of two pieces of evidence with one key, the later counts."""
    return _Grader(case, transcript, evidence).trial(number, purpose)


def grade_by_rules(
    case: Case, transcript: Transcript, number: int, purpose: Purpose
) -> Trial | None:
    """Grades as `grade_case` does, but gives None at the first check that needs evidence."""
    try:
        return _Grader(case, transcript, None).trial(number, purpose)
    except _NeedsEvidence:
        return None


class _NeedsEvidence(Exception):
    pass


class _Grader:
    def __init__(
        self, case: Case, transcript: Transcript, evidence: Iterable[Evidence] | None
    ) -> None:
        self._case, self._transcript = case, transcript
        self._requests = RequestBuilder(case, transcript)
        self._evidence = None if evidence is None else {item.key: item for item in evidence}
        self._offered = offered_tools(transcript)
        # The evidence that the turn being graded rests on.
        self._used: dict[str, Evidence] = {}

    def trial(self, number: int, purpose: Purpose) -> Trial:
        turns = tuple(map(self._turn, range(len(self._transcript))))
        return Trial(self._case.name, number, turns, purpose)

    def _turn(self, index: int) -> GradedTurn:
        turn, said = self._case.turns[index], self._transcript[index]
        self._used = {}
        gate = check_gate(turn, said)
        finished = is_finished(said, gate)
        gates = [*gate.checks, *check_ending(turn, said)]
        scored = [*gates, *(self._metrics(index, gates) if finished else ())]

        diagnostics = dict(gate.diagnostics)
        if stop := said.exchanges and said.exchanges[-1].stop_reason:
            diagnostics["stop_reason"] = stop
        if stop == "refusal":
            scored = list(map(_explained_by_refusal, scored))
        # Also where the turn broke off: what was said or called cannot be taken back.
        if self._case.always and said.exchanges:
            scored += self._rules(index)

        tools = check_tools(turn, said.exchanges, self._offered, finished=finished)
        replied = reply_checks(
            said.exchanges, defects(turn, said), said.fault, skipped=said.skipped
        )
        graded = GradedTurn(
            input=said.input,
            exchanges=gate.exchanges,
            fault=said.fault,
            skipped=said.skipped,
            execution_time_ms=said.execution_time_ms,
            token_usage=said.token_usage,
            models=said.models,
            simulator_usage=said.simulator_usage,
            unfinished=said.unfinished,
            state=said.state,
            hook_error=said.hook_error,
            reused=said.reused,
            observed=said.observed,
            toolset=said.toolset,
            index=index,
            ground_truth=turn.shown_truth,
            checks=(*replied, *scored, *tools),
            evidence=tuple(self._used.values()),
            diagnostics=diagnostics,
        )
        return (
            replace(graded, printed=said.printed) if said.printed and not graded.passed else graded
        )

    def _metrics(self, index: int, gates: list[CheckResult]) -> Iterator[CheckResult]:
        said = self._transcript[index]
        tasks = list(metric_tasks(self._case, index, said))
        metrics = [attempts[0].metric for attempts in tasks]
        for attempts, metric, label in zip(
            tasks, metrics, distinct_ids(metrics, gates), strict=True
        ):
            check = self._score(index, attempts)
            if check.faults and forbids_text(metric) and len(said.exchanges) > 1:
                alone = (self._score(index, a) for a in rule_tasks(self._case, metric, index, said))
                check = replace(check, exchange=next((c.exchange for c in alone if c.faults), None))
            yield check if check.id == label else replace(check, id=label)

    def _rules(self, index: int) -> Iterator[CheckResult]:
        case, said = self._case, self._transcript[index]
        metrics = case.always_metrics
        for metric, label in zip(metrics, distinct_ids(metrics, ()), strict=True):
            tasks = rule_tasks(case, metric, index, said)
            if found := [self._score(index, attempts) for attempts in tasks]:
                yield replace(broken_by(found), id=ALWAYS + label)
        yield from check_tool_rules(case, self._transcript, index, self._score)

    def _score(self, index: int, attempts: Attempts) -> CheckResult:
        results = []
        for task in attempts:
            check = score_metric(task, self._answer(index, task) if task.needs_evidence else None)
            results.append(
                check if task.exchange is None else replace(check, exchange=task.exchange)
            )
        return best(results, attempts)

    def _answer(self, index: int, task: MetricTask) -> Evidence | None:
        if self._evidence is None:
            raise _NeedsEvidence
        if answer := self._evidence.get(self._requests.key(index, task)):
            self._used[answer.key] = answer
        return answer


def _explained_by_refusal(check: CheckResult) -> CheckResult:
    if check.outcome != "failed":
        return check
    cause = STOP_CAUSES["refusal"]
    return replace(check, reason=f"{check.reason} ({cause})" if check.reason else cause)
