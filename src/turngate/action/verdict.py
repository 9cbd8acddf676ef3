"""What the action knows about a comparison that the comparison itself does not."""

from dataclasses import replace

from turngate.baselines.lookup import LookupResult
from turngate.compare.comparison import Compared, Verdict
from turngate.compare.crashes import crashed
from turngate.results.record import Results
from turngate.text import quote

WORST_FIRST: tuple[Verdict, ...] = ("regressed", "inconclusive", "no_baseline", "pass")


def is_filtered(head: Results) -> bool:
    return head.run.filtered or (bool(head.run.not_run) and head.run.shard is None)


def _hidden_by_a_crash(compared: Compared) -> str | None:
    """A conversation that "still fails" only by a crash that the PR's own run does not have."""
    info = compared.comparison.baseline
    if info is None or info.source == "file" or compared.base is None:
        return None
    before, after = compared.base.trials_by_case(), compared.head.trials_by_case()
    for change in compared.comparison.changes:
        if change.kind == "still_failing" and change.base_turn_index is not None:
            base = (
                t.turns[change.base_turn_index] for t in before[change.base_case or change.case]
            )
            head = (trial.turns[change.turn_index] for trial in after[change.case])
            if all(crashed(turn) or turn.fault for turn in base) and not any(map(crashed, head)):
                return change.case
    return None


def with_final_verdict(compared: Compared, lookup: LookupResult) -> Compared:
    """Makes the verdict inconclusive unless the whole suite was compared with a sound baseline."""
    comparison, summary = compared.comparison, compared.head.summary
    verdict, notes = comparison.verdict, list(lookup.notes)
    if lookup.error is not None:
        verdict = "inconclusive"
        cause = quote(lookup.error, 1_000)
        notes.append(f"The baseline could not be read, so nothing was compared: {cause}")
    elif is_filtered(compared.head):
        nothing_fails = verdict == "no_baseline" and summary.failed == summary.errored
        if verdict == "pass" or nothing_fails:
            verdict = "inconclusive"
            notes.append("A filtered run is never green. Run the whole suite for a verdict.")
            if nothing_fails:
                notes.append("There is also no baseline, so nothing was compared.")
    elif verdict == "pass" and (case := _hidden_by_a_crash(compared)) is not None:
        verdict = "inconclusive"
        notes.append(
            f"{quote(case, 200)} fails here, and the base crashed before it could be graded. An "
            "outage or a missing file may have been the cause, so its crash proves nothing."
        )
    update = {"verdict": verdict, "notes": (*notes, *comparison.notes)}
    return replace(compared, comparison=comparison.model_copy(update=update))
