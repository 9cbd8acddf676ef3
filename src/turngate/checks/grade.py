"""Grades a conversation: a pure function of its case, its transcript and saved evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from turngate.checks.ask_first import check_gate
from turngate.checks.evidence import RequestBuilder
from turngate.checks.samples import is_finished, metric_tasks
from turngate.checks.scoring import score_metric, with_unique_ids
from turngate.checks.tools.problems import check_tools
from turngate.results.check import CheckResult, reply_checks
from turngate.results.evidence import Evidence
from turngate.results.record import GradedTurn, Purpose, Trial
from turngate.results.transcript import STOP_CAUSES, Transcript, TurnTranscript
from turngate.suite.models import Case


def grade_case(
    case: Case,
    transcript: Transcript,
    evidence: Iterable[Evidence] = (),
    number: int = 0,
    purpose: Purpose = "first",
) -> Trial:
    """Grades each turn. Of two pieces of evidence with one key, the later counts."""
    requests = RequestBuilder(case, transcript)
    by_key = {item.key: item for item in evidence}
    turns = (_grade_turn(case, i, said, requests, by_key) for i, said in enumerate(transcript))
    return Trial(case.name, number, tuple(turns), purpose)


def _grade_turn(
    case: Case,
    index: int,
    said: TurnTranscript,
    requests: RequestBuilder,
    evidence: Mapping[str, Evidence],
) -> GradedTurn:
    turn = case.turns[index]
    gate = check_gate(turn, said)
    finished = is_finished(said, gate)
    tasks = list(metric_tasks(case, turn, said)) if finished else []
    answers = [evidence.get(requests.key(index, t)) if t.needs_evidence else None for t in tasks]
    scores = list(map(score_metric, tasks, answers))
    scored = [*gate.checks, *with_unique_ids(scores, [task.metric for task in tasks], gate.checks)]

    diagnostics = dict(gate.diagnostics)
    if stop := said.exchanges and said.exchanges[-1].stop_reason:
        diagnostics["stop_reason"] = stop
    if stop == "refusal":
        scored = list(map(_explained_by_refusal, scored))

    defects = [defect for exchange in said.exchanges for defect in exchange.defects]
    tools = check_tools(turn, said.tool_invocations, finished=finished)
    replied = reply_checks(said.exchanges, defects, said.fault, skipped=said.skipped)
    return GradedTurn(
        input=said.input,
        exchanges=gate.exchanges,
        fault=said.fault,
        skipped=said.skipped,
        execution_time_ms=said.execution_time_ms,
        token_usage=said.token_usage,
        index=index,
        ground_truth=turn.ground_truth,
        checks=(*replied, *scored, *tools),
        evidence=tuple({answer.key: answer for answer in answers if answer}.values()),
        diagnostics=diagnostics,
    )


def _explained_by_refusal(check: CheckResult) -> CheckResult:
    if check.outcome != "failed":
        return check
    cause = STOP_CAUSES["refusal"]
    return replace(check, reason=f"{check.reason} ({cause})" if check.reason else cause)
