"""What a reader should know about a comparison as a whole."""

from collections.abc import Iterator, Sequence

from turngate.compare.checks import WHOLE_TURN, is_ungraded, rate_of
from turngate.compare.comparison import Change
from turngate.compare.pairs import Pair, Pairing
from turngate.compare.significance import TELLING_TRIALS
from turngate.results.record import Results
from turngate.text import quote


def reasons_for_doubt(base: Results, head: Results, pairing: Pairing) -> Iterator[str]:
    """Each of them rules out a pass."""
    if head.partial:
        yield "This run was interrupted, so it cannot pass. `--resume` finishes it."
    if base.partial:
        yield "The baseline is of an interrupted run, so nothing can pass against it."
    shared = any(index is not None for pair in pairing.pairs for index in pair.base_turns)
    if not shared and not pairing.shares_others and (pairing.pairs or head.run.shard is None):
        yield (
            "No turn of this run is in the baseline, so nothing was compared. "
            "Check that the baseline is of this suite."
        )


def remarks(
    base: Results, head: Results, pairs: Sequence[Pair], changes: Sequence[Change]
) -> Iterator[str]:
    if base.suite != head.suite:
        yield f"The baseline is of the suite {quote(base.suite)}."
    if unseen := sum(pair.left_out_of_base for pair in pairs):
        yield (
            f"The baseline is of a filtered run or one shard, which left out {unseen:,} of these "
            "conversations."
        )
    yield from _on_grading(base, head, pairs)
    thin = [
        change.base_rate.trials
        for change in changes
        if change.kind == "newly_failing"
        and change.base_rate is not None
        and change.base_rate.trials < TELLING_TRIALS
    ]
    if thin:
        yield (
            f"The baseline has only {'one trial' if max(thin) < 2 else 'two trials'}, "
            "so a turn may have passed there by luck. More baseline trials would make this surer."
        )
    if not head.partial and any(change.kind == "suspect" for change in changes):
        yield (
            "Suspect turns failed every trial here, but had too few to rule out chance. "
            + (
                "They are confirmed once the rest is fixed."
                if head.run.confirm and any(change.blocks for change in changes)
                else "Run them with `--baseline` and `--confirm 20` to settle it."
            )
        )


def changed_versions(base: Results, head: Results) -> list[str]:
    """A library that only one side used is not a change of version."""
    return sorted(
        name for name, now in head.versions.items() if base.versions.get(name, now) != now
    )


def _on_grading(base: Results, head: Results, pairs: Sequence[Pair]) -> Iterator[str]:
    regraded = [(pair, i) for pair in pairs for i in pair.regraded if i not in pair.edits]
    flipped = sum(
        rate_of(WHOLE_TURN, pair.regraded[index]) != rate_of(WHOLE_TURN, pair.as_stored(index))
        for pair, index in regraded
        if not _missed(pair, index)
    )
    causes = [
        f"{quote(name)} {quote(base.versions[name])} → {quote(head.versions[name])}"
        for name in changed_versions(base, head)
        if name != "turngate" or flipped
    ]
    if any(pair.new_assessor for pair, _ in regraded):
        causes.append("a judge or code grader")
    if not causes:
        return
    sentences = [f"Grading has changed since the baseline ({', '.join(causes)})."]
    missed = sum(_missed(pair, index) for pair, index in regraded)
    if len(regraded) > missed:
        sentences.append(
            f"The base's replies were graded again, which changed the result of {_turns(flipped)}."
        )
    if missed:
        sentences.append(f"The base's replies to {_turns(missed)} could not be graded again.")
    yield " ".join(sentences)


def _missed(pair: Pair, index: int) -> bool:
    trials = pair.regraded[index]
    return not trials or sum(map(is_ungraded, trials)) > sum(
        map(is_ungraded, pair.as_stored(index))
    )


def _turns(count: int) -> str:
    return f"{count or 'no'} turn{'s' * (count > 1)}"
