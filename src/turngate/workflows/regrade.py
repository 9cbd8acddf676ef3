"""Applies a suite's present expectations to saved transcripts, with no agent."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from turngate.grading.libraries import check_resources
from turngate.model.errors import UsageError
from turngate.model.results import CaseResult, Results
from turngate.model.suite import Case, Suite, Turn
from turngate.model.transcript import Fault, Transcript
from turngate.runner.conversation import ended_early
from turngate.store.redaction import Redactor
from turngate.workflows.assessors import Assessors
from turngate.workflows.grader import Grader
from turngate.workflows.options import RunOptions
from turngate.workflows.plan import Plan
from turngate.workflows.setting import runtime_for
from turngate.workflows.verdicts import Verdicts

# The keys of an action that only grade it. Every other one steers the conversation.
_GRADING_KEYS = {"expects_clarification", "asked_first_required"}
# What the built reply is made of. They steer only a turn that came to a second exchange.
_REPLY_KEYS = {"args", "document"}


@dataclass(frozen=True, slots=True)
class StaleTurn:
    """The first turn of a case that has no usable saved reply. The later ones depend on it."""

    case: str
    turn_index: int
    cause: str


@dataclass(frozen=True, slots=True)
class Regraded:
    results: Results
    stale: tuple[StaleTurn, ...]
    # Saved conversations that the suite no longer has.
    dropped: tuple[str, ...]


async def regrade(
    saved: Results,
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
) -> Regraded:
    plan = Plan.of(suites, replace(options, commit=saved.commit))
    left_out = set(saved.run.not_run)
    plan = replace(plan, cases=tuple(case for case in plan.cases if case.name not in left_out))
    check_resources(plan.cases)
    earlier = _earlier_trials(saved, plan)
    specs = {case.name: case for case in saved.cases}

    verdicts, grader = Verdicts(), Grader(env, cwd)
    verdicts.remember(evidence for result in saved.results for evidence in result.evidence())
    assessors = {
        id(suite): Assessors(
            suite,
            [case for case in plan.cases if plan.suite_of[case.name] is suite],
            runtime_for(suite, options, env, cwd),
            env,
            verdicts,
        )
        for suite in suites
    }
    stale: dict[str, StaleTurn] = {}

    async def grade(case: Case, result: CaseResult | None) -> CaseResult:
        spec = specs.get(result.test_name) if result else None
        transcript, gap = _usable_transcript(case, result, spec)
        if gap is not None:
            stale.setdefault(case.name, gap)
        evidence = await assessors[id(plan.suite_of[case.name])].gather(
            case, transcript, saved=result.evidence() if result else ()
        )
        trial, confirming = (result.trial, result.confirming) if result else (0, False)
        return await grader.grade(case, transcript, evidence, trial=trial, confirming=confirming)

    try:
        for each in assessors.values():
            await each.start()
        graded = await asyncio.gather(
            *(
                grade(case, result)
                for case in plan.cases
                for result in earlier.get(case.name, [None])
            )
        )
    finally:
        await asyncio.gather(grader.close(), *(each.close() for each in assessors.values()))

    results = plan.results(graded, partial=saved.partial)
    as_run = {"agent_override", "repeats", "confirm", "shard", "filtered"}
    run = results.run.model_copy(update={name: getattr(saved.run, name) for name in as_run})
    results = results.model_copy(update={"run": run, "created_at": saved.created_at})
    secrets = [secret for each in assessors.values() for secret in each.secrets]
    used = {trials[0].test_name for trials in earlier.values()}
    return Regraded(
        results=Redactor.from_environment(env, secrets).record(results),
        stale=tuple(stale[case.name] for case in plan.cases if case.name in stale),
        dropped=tuple(name for name in saved.trials_by_case() if name not in used),
    )


def _earlier_trials(saved: Results, plan: Plan) -> dict[str, Sequence[CaseResult]]:
    """By name, and for a renamed case by its inputs."""
    trials, names = saved.trials_by_case(), {case.name for case in plan.all_cases}
    unclaimed: dict[tuple[str, ...], list[list[CaseResult]]] = {}
    for name, results in trials.items():
        if name not in names:
            unclaimed.setdefault(tuple(turn.input for turn in results[0].turns), []).append(results)
    found: dict[str, Sequence[CaseResult]] = {}
    for case in plan.cases:
        if case.name in trials:
            found[case.name] = trials[case.name]
        elif renamed := unclaimed.get(tuple(turn.input for turn in case.turns)):
            found[case.name] = renamed.pop(0)
    if not found:
        raise UsageError(
            f'{plan.suites[0].path}: none of its cases is in the results of "{saved.suite}"'
        )
    return found


def _usable_transcript(
    case: Case, result: CaseResult | None, spec: Case | None
) -> tuple[Transcript, StaleTurn | None]:
    held = result.transcript() if result else ()
    for index in range(len(case.turns)):
        cause = _why_stale(case, index, held, spec)
        if cause is not None:
            if any(turn.fault for turn in held[:index]):
                # The conversation had ended before it came to this turn.
                ended = next(turn for turn in held if turn.fault)
                skipped = {"exchanges": (), "skipped": True, "execution_time_ms": 0.0}
                rest = (
                    ended.model_copy(update={"input": turn.input, "token_usage": None, **skipped})
                    for turn in case.turns[index:]
                )
                return (*held[:index], *rest), StaleTurn(case.name, index, cause)
            fault = Fault(kind="stale", message=f"needs a fresh run: {cause}")
            return ended_early(case, held[:index], fault), StaleTurn(case.name, index, cause)
    return held[: len(case.turns)], None


def _why_stale(case: Case, index: int, held: Transcript, spec: Case | None) -> str | None:
    if index >= len(held):
        return "the turn is new" if held else "the case is new"
    turn = case.turns[index]
    if turn.input != held[index].input:
        return "its input changed"
    if spec is None:
        return None
    if case.user_context != spec.user_context:
        return "its user_context changed"
    before = spec.turns[index]
    if (turn.files, turn.retrieval_context) != (before.files, before.retrieval_context):
        return "its files or retrieval_context changed"
    unread = _GRADING_KEYS | (_REPLY_KEYS if len(held[index].exchanges) < 2 else set())
    return "its action changed" if _script(turn, unread) != _script(before, unread) else None


def _script(turn: Turn, unread: set[str]) -> object:
    return turn.action and turn.action.model_dump(exclude=unread)
