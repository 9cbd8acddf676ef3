"""Applies a suite's present expectations to saved transcripts, with no agent."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from turngate.checks.case import case_result
from turngate.checks.libraries import check_resources
from turngate.errors import UsageError
from turngate.results.record import CaseResult, Results
from turngate.results.transcript import Fault, Transcript
from turngate.run.assessors import Assessors
from turngate.run.conversation import ended_early
from turngate.run.grader import Grader
from turngate.run.options import RunOptions
from turngate.run.plan import Plan
from turngate.run.setting import redactor_for, runtime_for
from turngate.run.unmasking import unmasked
from turngate.run.verdicts import Verdicts
from turngate.secrets.redaction import could_be, is_masked
from turngate.suite.metrics import CodeMetric
from turngate.suite.models import Case, Suite, Turn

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
    left_out = set(redactor_for(suites, env).restored(saved).run.not_run)
    plan = replace(plan, cases=tuple(case for case in plan.cases if case.name not in left_out))
    check_resources(plan.cases)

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
    redactor = redactor_for(suites, env, (s for each in assessors.values() for s in each.secrets))
    saved = unmasked(saved, plan.cases, redactor)
    earlier = _earlier_trials(saved, plan)
    specs = {case.name: case for case in saved.cases}
    stale: dict[str, StaleTurn] = {}

    async def grade(case: Case, result: CaseResult | None) -> CaseResult:
        spec = specs.get(result.test_name) if result else None
        if spec is not None and saved.run.suite_digest == plan.digest:
            # The same case, without masks.
            spec = case
        transcript, gap = _usable_transcript(case, result, spec)
        if gap is not None:
            stale.setdefault(case.name, gap)
        # A mask is not what the agent said: nobody is asked about it, and its grades stand.
        kept = {
            index: result.turns[index]
            for index, held in enumerate(transcript)
            if result and is_masked(held.exchanges)
        }
        known = tuple(
            held.model_copy(update={"skipped": True}) if index in kept else held
            for index, held in enumerate(transcript)
        )
        evidence = await assessors[id(plan.suite_of[case.name])].gather(
            case, known, saved=result.evidence() if result else ()
        )
        trial, confirming = (result.trial, result.confirming) if result else (0, False)
        graded = await grader.grade(case, known, evidence, trial=trial, confirming=confirming)
        turns = [kept.get(turn.turn_index, turn) for turn in graded.turns]
        return case_result(case.name, turns, trial=trial, confirming=confirming)

    try:
        with redactor.masking_errors():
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
    kept = {"run": run, "created_at": saved.created_at, "redactions": saved.redactions}
    results = results.model_copy(update=kept)
    used = {trials[0].test_name for trials in earlier.values()}
    return Regraded(
        results=redactor.record(results),
        stale=redactor.record(tuple(stale[c.name] for c in plan.cases if c.name in stale)),
        dropped=tuple(redactor.text(name) for name in saved.trials_by_case() if name not in used),
    )


def _earlier_trials(saved: Results, plan: Plan) -> dict[str, Sequence[CaseResult]]:
    """By name, and for a renamed case by its inputs."""
    trials, names = saved.trials_by_case(), {case.name for case in plan.all_cases}
    unclaimed: dict[tuple[str, ...], list[list[CaseResult]]] = {}
    for name, results in trials.items():
        if name not in names:
            unclaimed.setdefault(tuple(turn.input for turn in results[0].turns), []).append(results)
    masked = [inputs for inputs in unclaimed if is_masked(inputs)]
    found: dict[str, Sequence[CaseResult]] = {}
    for case in plan.cases:
        inputs = tuple(turn.input for turn in case.turns)
        alike = (unclaimed[each] for each in masked if could_be(each, inputs))
        if case.name in trials:
            found[case.name] = trials[case.name]
        elif renamed := unclaimed.get(inputs) or next(filter(None, alike), None):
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
    if not could_be(held[index].input, turn.input):
        return "its input changed"
    if _would_grade_a_mask(case, index, held, spec):
        return "a secret in it is masked, so it cannot be graded again"
    if spec is None:
        return None
    if not could_be(spec.user_context, case.user_context):
        return "its user_context changed"
    before = spec.turns[index]
    if not could_be((before.files, before.retrieval_context), (turn.files, turn.retrieval_context)):
        return "its files or retrieval_context changed"
    unread = _GRADING_KEYS | (_REPLY_KEYS if len(held[index].exchanges) < 2 else set())
    return (
        None if could_be(_script(before, unread), _script(turn, unread)) else "its action changed"
    )


def _script(turn: Turn, unread: set[str]) -> object:
    return turn.action and turn.action.model_dump(exclude=unread)


def _would_grade_a_mask(case: Case, index: int, held: Transcript, spec: Case | None) -> bool:
    """A masked turn keeps its stored grades, but only while its checks are the same."""
    turn = case.turns[index]
    if any(isinstance(metric, CodeMetric) for metric in case.metrics_for(turn)):
        # Its code may have changed, and it is shown the earlier turns too.
        return is_masked([earlier.exchanges for earlier in held[: index + 1]])
    if not is_masked(held[index].exchanges):
        return False
    return spec is None or not could_be(_checks(spec, index), _checks(case, index))


def _checks(case: Case, index: int) -> Turn:
    turn = case.turns[index]
    return turn.model_copy(update={"line": None, "evaluations": case.metrics_for(turn)})
