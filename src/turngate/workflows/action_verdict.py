"""What the action knows about a comparison that the comparison itself does not."""

from dataclasses import replace

from turngate.model.comparison import Compared, Verdict
from turngate.model.results import Results
from turngate.workflows.baseline_lookup import Lookup

WORST_FIRST: tuple[Verdict, ...] = ("regressed", "inconclusive", "no_baseline", "pass")


def is_filtered(head: Results) -> bool:
    return head.run.filtered or (bool(head.run.not_run) and head.run.shard is None)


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
    update = {"verdict": verdict, "notes": (*notes, *comparison.notes)}
    return replace(compared, comparison=comparison.model_copy(update=update))
