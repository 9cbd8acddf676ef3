"""Gives the verdict on a whole run, and the exit code that follows from it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from turngate.compare.comparison import Baseline, Change, ComparedRuns, Comparison, Verdict
from turngate.exit_codes import BLOCKED, COULD_NOT_TELL, OK
from turngate.results.record import RunResult
from turngate.text import quote

if TYPE_CHECKING:
    from turngate.compare.pairs import CasePair

FailOn = Literal["regression", "weakened", "failure", "never"]

WORST_FIRST: tuple[Verdict, ...] = ("regressed", "inconclusive", "no_baseline", "pass")
_EXIT_CODES = {"pass": OK, "regressed": BLOCKED, "inconclusive": COULD_NOT_TELL}


class PullRequestCheck(Struct, frozen=True):
    """Marks a verdict that becomes a check on GitHub, where only a whole run may be green."""

    # Why the baseline could not be read.
    baseline_problem: str | None = None
    # What the reader should know about the baseline.
    notes: tuple[str, ...] = ()


def decide(
    head: RunResult,
    baseline: Baseline | None,
    pairs: Sequence["CasePair"],
    changes: Sequence[Change],
    *,
    blocks: bool,
    doubts: Sequence[str] = (),
    check: PullRequestCheck | None,
) -> tuple[Verdict, list[str]]:
    """The verdict, and the notes that explain it. A regression wins over any doubt."""
    notes = list(check.notes) if check else []
    if check and check.baseline_problem is not None:
        cause = quote(check.baseline_problem, 1_000)
        notes.append(f"The baseline could not be read, so nothing was compared: {cause}")
        return "inconclusive", notes
    never_green = "A filtered run is never green. Run the whole suite for a verdict."
    is_filtered = check is not None and head.run.is_filtered
    if baseline is None:
        if is_filtered and "failed" not in head.problems:
            no_baseline = "There is also no baseline, so nothing was compared."
            return "inconclusive", [*notes, never_green, no_baseline]
        return "no_baseline", notes
    doubts = [*_reasons_for_doubt(baseline.results, head, pairs), *doubts]
    if blocks:
        return "regressed", [*notes, *doubts]
    if doubts or any(change.kind in ("errored", "suspect") for change in changes):
        return "inconclusive", [*notes, *doubts]
    if is_filtered:
        return "inconclusive", [*notes, never_green]
    if case := _hidden_by_a_crash(pairs, changes):
        notes.append(
            f"{quote(case, 200)} fails here, and the base crashed before it could be graded. An "
            "outage or a missing file may have been the cause, so its crash proves nothing."
        )
        return "inconclusive", notes
    return "pass", notes


def uncompared(head: RunResult, check: PullRequestCheck | None) -> ComparedRuns:
    """Gives the verdict on a run that has no baseline."""
    verdict, notes = decide(head, None, (), (), blocks=False, check=check)
    # Building the validator would take longer than a small run spends on its turns.
    comparison = Comparison.model_construct(
        suite=head.suite,
        verdict=verdict,
        head_commit=head.commit,
        head_summary=head.summary,
        not_run=len(head.run.not_run),
        notes=(*notes, *no_control(head)),
    )
    return ComparedRuns(comparison, head)


def no_control(head: RunResult, problem: str | None = None) -> list[str]:
    """Returns a note on why the base's agent could not be run, if it could not."""
    control = head.run.control
    if control is None or (problem := control.problem or problem) is None:
        return []
    end = "" if problem.endswith("?") else "."
    return [f"The base commit {quote(control.commit[:7])} is no control, since {problem}{end}"]


def exit_code(
    compared: ComparedRuns,
    fail_on: FailOn = "regression",
    *,
    becomes_baseline: bool = False,
    is_diff: bool = False,
) -> int:
    """The exit code for a verdict. An interrupted run has none, except to `turngate diff`.

    `never` counts as `regression` here: it silences the job, but not a commit status.
    """
    problems = compared.head.problems
    if fail_on == "failure" and "failed" in problems:
        return BLOCKED
    if compared.head.partial and not is_diff:
        return COULD_NOT_TELL
    if compared.verdict != "no_baseline":
        code = _EXIT_CODES[compared.verdict]
    elif "failed" in problems and not becomes_baseline:
        code = BLOCKED
    else:
        # What fails in the base branch's first run is where its history starts.
        code = COULD_NOT_TELL if "errored" in problems else OK
    if fail_on == "weakened" and compared.comparison.weakened and not becomes_baseline:
        return BLOCKED
    return COULD_NOT_TELL if fail_on == "failure" and code == OK and problems else code


def _reasons_for_doubt(
    base: RunResult, head: RunResult, pairs: Sequence["CasePair"]
) -> Iterator[str]:
    if head.partial:
        cause = "spent its budget" if head.run.stopped_by else "was interrupted"
        yield f"This run {cause}, so it cannot pass. `--resume` finishes it."
    if base.partial:
        yield "The baseline is of an interrupted run, so nothing can pass against it."
    shared = any(index is not None for pair in pairs for index in pair.base_turns)
    shares_others = not base.case_by_name.keys().isdisjoint(head.run.not_run)
    if not shared and not shares_others and (pairs or head.run.shard is None):
        yield (
            "No turn of this run is in the baseline, so nothing was compared. "
            "Check that the baseline is of this suite."
        )


def _hidden_by_a_crash(pairs: Sequence["CasePair"], changes: Sequence[Change]) -> str | None:
    """Finds a case that is `still_failing` only because the base crashed, as the head did not."""
    by_name = {pair.head.name: pair for pair in pairs}
    for change in (change for change in changes if change.kind == "still_failing"):
        pair, index = by_name[change.case], change.turn_index
        never_tested = all(turn.crashed or turn.fault for turn in pair.stored_base(index))
        if never_tested and not any(turn.crashed for turn in pair.head.at(index)):
            return change.case
    return None
