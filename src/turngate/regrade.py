"""Applies a suite's present expectations to saved transcripts, with no agent."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from turngate.checks.grade import grade_case
from turngate.checks.libraries import check_resources
from turngate.compare.rates import CheckKey, passed
from turngate.errors import UsageError
from turngate.grading.evidence import EvidenceGatherer, VerdictCache
from turngate.grading.process import GradingProcess
from turngate.results.record import RunResult, Trial
from turngate.results.transcript import Fault, Transcript, TurnTranscript, graded_parts
from turngate.run.conversation import ended_early, skipped
from turngate.run.plan import Plan
from turngate.secrets.redaction import Redactor, equal_up_to_masks, is_masked
from turngate.settings.options import RunOptions
from turngate.settings.resolved import RunSettings
from turngate.suite.goal import Goal
from turngate.suite.metrics import CodeMetric
from turngate.suite.mocks import mock_name_for
from turngate.suite.models import Case, Suite, Turn
from turngate.values import replace
from turngate.version import GRADING_VERSION

# The keys of an action that only grade it. Every other one steers the conversation.
_GRADING_KEYS = {"expects_clarification", "asked_first_required"}
# The scripted user's reply is built from these, so they matter only from a second exchange on.
_REPLY_KEYS = {"args", "document"}
_MASKED = Fault(kind="stale", message="a secret in it is masked")


class StaleTurn(Struct, frozen=True):
    """Names the first turn of a case with no usable saved reply. The later turns depend on it."""

    case: str
    turn_index: int
    cause: str


class Regraded(Struct, frozen=True):
    results: RunResult
    stale: tuple[StaleTurn, ...]
    # Saved cases that the suite no longer has.
    dropped: tuple[str, ...]


async def regrade(
    saved: RunResult,
    suites: Sequence[Suite],
    options: RunOptions,
    *,
    env: Mapping[str, str],
    cwd: Path,
) -> Regraded:
    plan = Plan.of(suites, replace(options, commit=saved.commit))
    settings = RunSettings(suites, options, env, cwd)
    redactor = settings.redactor
    left_out = set(redactor.restored(saved).run.not_run)
    plan = replace(plan, cases=tuple(case for case in plan.cases if case.name not in left_out))
    check_resources(plan.cases)

    verdicts, grader = VerdictCache(), GradingProcess(env, cwd)
    verdicts.remember(evidence for trial in saved.trials for evidence in trial.evidence)
    gatherers = {
        id(suite): EvidenceGatherer(
            suite,
            [case for case in plan.cases if plan.suite_of[case.name] is suite],
            settings,
            verdicts,
            grader,
        )
        for suite in suites
    }
    saved = _unmasked(saved, plan.cases, redactor)
    earlier = _earlier_trials(saved, plan)
    same_suite = saved.run.suite_digest == plan.digest
    stale: dict[str, StaleTurn] = {}

    async def grade(case: Case, trial: Trial) -> Trial:
        # If the suite is unchanged, its own case is the saved one without the masks.
        before = case if same_suite else saved.case_by_name.get(trial.case, case)
        transcript, gap = _usable_transcript(case, trial.turns, before)
        if gap is not None:
            stale.setdefault(case.name, gap)
        # A mask is not what the agent said, so a turn that has one keeps its stored grades.
        kept = {i: trial.turns[i] for i, said in enumerate(transcript) if _has_mask(said)}
        known = [
            replace(said, fault=_MASKED) if i in kept else said for i, said in enumerate(transcript)
        ]
        gatherer = gatherers[id(plan.suite_of[case.name])]
        gather = partial(gatherer.gather, case, known, saved=trial.evidence, left_out=kept)
        graded = await grader.grade(case, known, gather, trial.number, trial.purpose)
        turns = tuple(kept.get(turn.index, turn) for turn in graded.turns)
        return replace(graded, turns=turns, replay=trial.replay)

    try:
        with redactor.masking_errors():
            for each in gatherers.values():
                await each.start()
        graded = await asyncio.gather(
            *(
                grade(case, trial)
                for case in plan.cases
                for trial in earlier.get(case.name) or [Trial(case.name, 0, ())]
            )
        )
    finally:
        await asyncio.gather(grader.close(), *(each.close() for each in gatherers.values()))

    results = plan.results(graded, partial=saved.partial)
    as_run = {"agent_override", "repeats", "confirm", "shard", "filtered"}
    run = results.run.model_copy(update={name: getattr(saved.run, name) for name in as_run})
    results = replace(results, run=run, created_at=saved.created_at, redactions=saved.redactions)
    played = {name: saved.case_by_name[trials[0].case] for name, trials in earlier.items()}
    results = replace(
        results, cases=tuple(_with_saved_setup(c, played.get(c.name)) for c in results.cases)
    )
    recordings = tuple(each for each in saved.recordings if each.case in results.case_by_name)
    results = replace(results, recordings=recordings)
    used = {trials[0].case for trials in earlier.values()}
    return Regraded(
        results=redactor.record(results),
        stale=redactor.record(tuple(stale[c.name] for c in plan.cases if c.name in stale)),
        dropped=tuple(redactor.text(name) for name in saved.trials_by_case if name not in used),
    )


def _with_saved_setup(case: Case, saved: Case | None) -> Case:
    """Keeps the simulator and hooks with which the saved replies were made."""
    if saved is None:
        return case
    return case.model_copy(update={"simulator": saved.simulator, "hooks": saved.hooks})


def _has_mask(said: TurnTranscript) -> bool:
    return is_masked(graded_parts([said]))


def _earlier_trials(saved: RunResult, plan: Plan) -> dict[str, Sequence[Trial]]:
    """Finds each case's saved trials: by name, and for a renamed case by its inputs."""
    trials, names = saved.trials_by_case, {case.name for case in plan.all_cases}
    unclaimed: dict[tuple[str, ...], list[list[Trial]]] = {}
    for name, results in trials.items():
        if name not in names:
            openings = tuple(turn.opening for turn in saved.case_by_name[name].turns)
            unclaimed.setdefault(openings, []).append(results)
    masked = [inputs for inputs in unclaimed if is_masked(inputs)]
    found: dict[str, Sequence[Trial]] = {}
    for case in plan.cases:
        inputs = tuple(turn.opening for turn in case.turns)
        alike = (unclaimed[each] for each in masked if equal_up_to_masks(each, inputs))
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
    case: Case, saved: Transcript, before: Case
) -> tuple[Transcript, StaleTurn | None]:
    for index in range(len(case.turns)):
        if (cause := _why_stale(case, index, saved, before)) is None:
            continue
        gap = StaleTurn(case.name, index, cause)
        if ended := next((turn.fault for turn in saved[:index] if turn.fault), None):
            # The conversation had ended before it came to this turn.
            return (*saved[:index], *skipped(case.turns[index:], ended)), gap
        fault = Fault(kind="stale", message=f"needs a fresh run: {cause}")
        return ended_early(case, saved[:index], fault), gap
    return saved[: len(case.turns)], None


def _why_stale(case: Case, index: int, saved: Transcript, before: Case) -> str | None:
    if index >= len(saved):
        return "the turn is new" if saved else "the case is new"
    turn, old = case.turns[index], before.turns[index]
    if not equal_up_to_masks(old.input if old.goal else saved[index].input, turn.input):
        return "its input changed"
    if _goal_changed(old.goal, turn.goal, saved[index]):
        return "its goal changed"
    if not equal_up_to_masks(before.history, case.history):
        return "its history changed"
    if _would_grade_a_mask(case, index, saved, before):
        return "a secret in it is masked, so it cannot be graded again"
    if not equal_up_to_masks(before.user_context, case.user_context):
        return "its user_context changed"
    if not equal_up_to_masks(
        (old.files, old.retrieval_context), (turn.files, turn.retrieval_context)
    ):
        return "its files or retrieval_context changed"
    if not equal_up_to_masks(*(_mocks_met(each, index, saved[index]) for each in (before, case))):
        return "its mocks changed"
    unread = _GRADING_KEYS | (_REPLY_KEYS if len(saved[index].exchanges) < 2 else set())
    return (
        None
        if equal_up_to_masks(_action_fields(old, unread), _action_fields(turn, unread))
        else "its action changed"
    )


def _mocks_met(case: Case, index: int, said: TurnTranscript) -> list[str]:
    """Returns what decides each of the turn's calls. A mock of any other tool changes nothing."""
    mocks = case.mocks_for(case.turns[index])
    names = (mock_name_for(mocks, tool) for tool in said.tool_calls)
    # As text, a result of `true` differs from one of 1.
    return [case.unmocked if name is None else repr(mocks[name]) for name in names]


def _goal_changed(old: Goal | None, new: Goal | None, said: TurnTranscript) -> bool:
    if old is None or new is None:
        return old is not new
    # Another limit changes nothing for a user who was done within both.
    fits = not said.unfinished and len(said.exchanges) <= new.max_exchanges
    return not equal_up_to_masks(old.user, new.user) or not (
        fits or old.max_exchanges == new.max_exchanges
    )


def _action_fields(turn: Turn, unread: set[str]) -> object:
    return turn.action and turn.action.model_dump(exclude=unread)


def _would_grade_a_mask(case: Case, index: int, saved: Transcript, before: Case) -> bool:
    """Says whether a masked turn needs new grades, because its checks have changed."""
    turn = case.turns[index]
    if any(isinstance(metric, CodeMetric) for metric in (*case.metrics_for(turn), *case.always)):
        # Its code may have changed, and it is shown the earlier turns too.
        return is_masked([earlier.exchanges for earlier in saved[: index + 1]])
    if not _has_mask(saved[index]):
        return False
    return not equal_up_to_masks(_checks(before, index), _checks(case, index))


def _checks(case: Case, index: int) -> object:
    turn = case.turns[index]
    read = {"line": None, "known_failure": None, "evaluations": case.metrics_for(turn)}
    return turn.model_copy(update=read), case.always


def _unmasked(saved: RunResult, cases: Iterable[Case], redactor: Redactor) -> RunResult:
    """Undoes the masks, unless a variable turns out to have another value than it had."""
    real = redactor.restored(saved)
    if real is saved:
        return saved
    now = {case.name: _without_location(case) for case in cases}
    for masked, unmasked in zip(saved.cases, real.cases, strict=True):
        case = now.get(unmasked.name)
        # The suite still has the value that was masked, and it is not the one put back.
        if equal_up_to_masks(_without_location(masked), case) and not equal_up_to_masks(
            _without_location(unmasked), case
        ):
            return saved
    if saved.versions.get("grading") != GRADING_VERSION:
        return real
    restored = (new for new, old in zip(real.trials, saved.trials, strict=True) if new is not old)
    return real if all(_grades_as_stored(t, real.case_by_name[t.case]) for t in restored) else saved


def _without_location(case: Case) -> object:
    return case.model_dump(exclude={"file": True, "turns": {"__all__": {"line"}}})


def _grades_as_stored(stored: Trial, case: Case) -> bool:
    if is_masked((case, graded_parts(stored.turns))):
        return True
    again = grade_case(case, stored.turns, stored.evidence)
    return not any(
        passed(CheckKey.of(check), new) is (not check.passed)
        for old, new in zip(stored.turns, again.turns, strict=True)
        for check in old.checks
        if check.passed is not None
    )
