"""What the action knows about a comparison that the comparison itself does not."""

from dataclasses import replace

from turngate.model.comparison import Compared, Verdict
from turngate.model.results import Results
from turngate.workflows.baseline_lookup import Lookup

WORST_FIRST: tuple[Verdict, ...] = ("regressed", "inconclusive", "no_baseline", "pass")


def is_filtered(head: Results) -> bool:
    return head.run.filtered or (bool(head.run.not_run) and head.run.shard is None)


def _hidden_by_rerun(compared: Compared) -> str | None:
    """A conversation that "still fails" only by a crash that the PR's own run does not have."""
    info = compared.comparison.baseline
    if info is None or info.source != "rerun" or compared.base is None:
        return None
    before, after = _crashing(compared.base), _crashing(compared.head)
    for change in compared.comparison.changes:
        was_crashing = (change.base_case or change.case) in before
        if change.kind == "still_failing" and was_crashing and change.case not in after:
            return change.case
    return None


def _crashing(results: Results) -> set[str]:
    return {
        result.test_name
        for result in results.results
        if any(turn.fault and turn.fault.kind == "crash" for turn in result.turns)
    }


def settle(compared: Compared, lookup: Lookup) -> Compared:
    """A check speaks for the whole suite against its baseline, or it is not green."""
    comparison, summary = compared.comparison, compared.head.summary
    verdict, notes = comparison.verdict, list(lookup.notes)
    if lookup.problem is not None:
        verdict = "inconclusive"
        cause = " ".join(lookup.problem.replace("`", "'").split())
        notes.append(f"The baseline could not be read, so nothing was compared: `{cause}`")
    elif is_filtered(compared.head):
        nothing_fails = verdict == "no_baseline" and summary.failed == summary.errored
        if verdict == "pass" or nothing_fails:
            verdict = "inconclusive"
            notes.append("A filtered run is never green. Run the whole suite for a verdict.")
            if nothing_fails:
                notes.append("There is also no baseline, so nothing was compared.")
    elif verdict == "pass" and (case := _hidden_by_rerun(compared)) is not None:
        verdict = "inconclusive"
        name = " ".join(case.replace("`", "'").split())
        notes.append(
            f"`{name}` fails here, and crashed when the base commit was run. "
            "That run has only the files that git tracks, so its crash proves nothing."
        )
    update = {"verdict": verdict, "notes": (*notes, *comparison.notes)}
    return replace(compared, comparison=comparison.model_copy(update=update))
