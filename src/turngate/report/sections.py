"""Sorts the turns that a reader should know about into the sections of a report."""

from collections.abc import Iterator

from turngate.compare.comparison import Change, ChangeKind, ComparedRuns, ShownTrials
from turngate.report.headlines import blocks
from turngate.report.known_failures import case_standing, has_known_failure, passing_again
from turngate.results.record import RunResult, Trial, known_failure
from turngate.results.summary import TurnRate


def changes_by_section(compared: ComparedRuns) -> dict[str, list[Change]]:
    """Groups changes by kind, and into `failures`, `passes_again` and `flaky_on_base`."""
    head = compared.head
    again = {(change.case, change.turn_index): change for change in _passing_again(head)}
    has_baseline = compared.verdict != "no_baseline"
    sections: dict[str, list[Change]] = {}
    for change in compared.changes if has_baseline else _failing_turns(head):
        place, rate = (change.case, change.turn_index), change.head_rate
        if change.kind in ("fixed", "known_failure") and place in again:
            again[place] = change.model_copy(update={"known_failure": again[place].known_failure})
        # It is flaky only on the base, so a comment has nothing to say about it.
        elif change.kind == "flaky" and rate is not None and rate.passes == rate.trials:
            sections.setdefault("flaky_on_base", []).append(change)
        # A case that is known to fail may have turns that pass.
        elif change.kind != "known_failure" or rate is None or not 0 < rate.passes == rate.trials:
            sections.setdefault("failures" if blocks(change) else change.kind, []).append(change)
    return {**sections, "passes_again": list(again.values())}


def _passing_again(head: RunResult) -> Iterator[Change]:
    for name, trials in head.trials_by_case.items():
        if has_known_failure(case := head.case_by_name[name]):
            for index, reason in passing_again(case, trials).items():
                yield _change("known_failure", trials, trials[0], index, reason)


def _failing_turns(head: RunResult) -> Iterator[Change]:
    """With no baseline every turn is new, so one that fails is shown as an added turn is."""
    for name, all_trials in head.trials_by_case.items():
        if (standing := case_standing(head, name)) == "passed":
            continue
        case, trials = head.case_by_name[name], [t for t in all_trials if not t.confirming]
        for index in range(len(case.turns)):
            failed = [trial for trial in trials if trial.turns[index].outcome == "failed"]
            errored = [trial for trial in trials if trial.turns[index].outcome == "errored"]
            if (failed or errored) and (reason := known_failure(case, index, trials)):
                yield _change("known_failure", trials, (failed + errored)[0], index, reason)
            elif failed and standing == "failed":
                yield _change("added", trials, failed[0], index)
            elif errored and standing != "known_failure":
                yield _change("errored", trials, errored[0], index)


def _change(
    kind: ChangeKind, trials: list[Trial], shown: Trial, index: int, reason: str | None = None
) -> Change:
    return Change(
        case=shown.case,
        turn_index=index,
        kind=kind,
        blocks=kind == "added",
        head_rate=TurnRate.of([trial.turns[index].outcome for trial in trials]),
        known_failure=reason,
        shown=ShownTrials(head=shown),
        head_trial=shown.number,
    )
