"""Grades one turn: its tools, its gate and its metrics."""

from collections.abc import Mapping, Sequence
from typing import Any

from turngate.checks.evidence import Questions
from turngate.checks.labels import labelled
from turngate.checks.plan import plan_turn
from turngate.checks.scoring import score_check
from turngate.checks.tools.problems import match_tools
from turngate.results.evidence import Evidence
from turngate.results.record import MetricResult, ToolProblem, TurnResult
from turngate.results.transcript import STOP_CAUSES, Exchange, ToolInvocation, TurnTranscript
from turngate.suite.models import Case, Turn


def grade_turn(
    case: Case,
    index: int,
    held: TurnTranscript,
    questions: Questions,
    evidence: Mapping[str, Evidence],
) -> TurnResult:
    turn = case.turns[index]
    plan = plan_turn(case, turn, held)
    calls = held.tool_invocations
    tools_matched, tool_problems = _tools(turn, calls, finished=plan.finished)

    answers = [
        evidence.get(questions.key(index, check)) if check.needs_evidence else None
        for check in plan.checks
    ]
    gate_results = plan.gate.results if plan.gate else ()
    scores = labelled(
        [score_check(check, answer) for check, answer in zip(plan.checks, answers, strict=True)],
        [check.metric for check in plan.checks],
        taken=[result.key for result in gate_results],
    )
    results = (*gate_results, *scores)

    diagnostics: dict[str, Any] = dict(plan.gate.diagnostics) if plan.gate else {}
    stop = held.exchanges[-1].stop_reason if held.exchanges else None
    if stop is not None:
        diagnostics["stop_reason"] = stop
    if stop == "refusal":
        results = tuple(map(_explained_by_refusal, results))

    errors = (
        *_reply_errors(held),
        *(problem.message for problem in tool_problems),
        *(
            f"`{score.key}` was not graded: {score.reason}"
            for score in scores
            if score.score is None
        ),
    )
    return TurnResult(
        turn_index=index,
        input=held.input,
        response=held.response,
        ground_truth=turn.ground_truth,
        tool_calls=tuple(call.name for call in calls),
        tool_invocations=calls,
        tools_matched=tools_matched,
        tool_problems=tool_problems,
        metric_results=results,
        diagnostics=diagnostics,
        grader_details={
            score.key: answer.details
            for score, answer in zip(scores, answers, strict=True)
            if answer is not None and answer.details is not None
        },
        exchanges=tuple(plan.gate.exchanges) if plan.gate else _worth_storing(turn, held),
        evidence=tuple({answer.key: answer for answer in answers if answer is not None}.values()),
        errors=errors,
        fault=held.fault,
        skipped=held.skipped,
        passed=not errors
        and not held.skipped
        and tools_matched is not False
        and all(result.passed is not False for result in results),
        execution_time_ms=held.execution_time_ms,
        token_usage=held.token_usage,
    )


def _tools(
    turn: Turn, calls: Sequence[ToolInvocation], *, finished: bool
) -> tuple[bool | None, tuple[ToolProblem, ...]]:
    check = match_tools(turn, calls)
    if finished:
        return check.matched, check.problems
    # A missing call might still have come, but a forbidden one cannot be taken back.
    certain = tuple(p for p in check.problems if p.kind in ("forbidden", "too_many"))
    return (False if certain else None), certain


def _reply_errors(held: TurnTranscript) -> list[str]:
    errors = [error for exchange in held.exchanges for error in exchange.defects]
    if held.skipped:
        return errors
    if held.fault is not None:
        return [*errors, held.fault.message]
    return errors if held.exchanges else ["the agent gave no reply"]


def _explained_by_refusal(result: MetricResult) -> MetricResult:
    if result.passed is not False:
        return result
    cause = STOP_CAUSES["refusal"]
    reason = f"{result.reason} ({cause})" if result.reason else cause
    return result.model_copy(update={"reason": reason})


def _worth_storing(turn: Turn, held: TurnTranscript) -> tuple[Exchange, ...]:
    """Nothing, where `TurnResult.transcript` can rebuild the one exchange from other fields."""
    if len(held.exchanges) != 1 or turn.action is not None or turn.asks is not None:
        return held.exchanges
    only = held.exchanges[0]
    plain = Exchange(
        input=held.input, response=only.response, tool_invocations=only.tool_invocations
    )
    return () if vars(only) == vars(plain) else held.exchanges
