"""Finds the conversations on which several runs can fairly be compared.

A renamed case is matched. A case with no graded trial in some run is left out for all runs.
Confirming trials are left out too, since they were run because of a failure and are no fair sample.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from msgspec import Struct

from turngate.compare.pairs import CasePair, CaseTrials, pair_runs
from turngate.compare.regrading import changed_versions
from turngate.compare.statistics import Rate
from turngate.errors import TurngateError, UsageError
from turngate.results.record import RunResult, Trial
from turngate.text import counted, listed, quote


class Side(Struct, frozen=True):
    """One run's live first trials of a case. Confirming trials would bias the pass rate."""

    # A trial that an outage cut short is left out even if it had failed by then: it could not
    # have passed, so counting it would turn the outage into a worse run.
    graded: Sequence[Trial]
    rate: Rate
    errored: int
    timeouts: int

    @classmethod
    def of(cls, side: CaseTrials) -> "Side":
        first = [trial for trial in side.sample if not trial.confirming]
        graded = [t for t in first if all(turn.outcome != "errored" for turn in t.turns)]
        timeouts = sum(t.fault is not None and t.fault.kind == "timeout" for t in first)
        rate = Rate(sum(trial.passed for trial in graded), len(graded))
        return cls(graded, rate, len(first) - len(graded), timeouts)

    @property
    def rate_with_timeouts(self) -> Rate:
        return Rate(self.rate.passes, self.rate.trials + self.timeouts)


class SharedCase(Struct, frozen=True):
    # As the first run calls it.
    name: str
    length: int
    # By the name of the run.
    sides: Mapping[str, Side]


def shared_cases(runs: Mapping[str, RunResult]) -> tuple[list[SharedCase], list[str]]:
    """Returns the cases that every run graded, and a sentence on each kind that is left out."""
    (first_name, first), *others = runs.items()
    found = {name: {first_name: CaseTrials.of(first, name)} for name in first.trials_by_case}
    edited, unshared = [], []
    for run_name, run in others:
        for pair in pair_runs(first, run).pairs:
            if pair.base is None:
                unshared.append(pair.head.name)
            elif _is_same_test(pair):
                found[pair.base.name][run_name] = pair.head
            else:
                edited.append(pair.base.name)
    unshared += [n for n, sides in found.items() if len(sides) < len(runs) and n not in edited]
    alike = [
        SharedCase(name, len(first.case_by_name[name].turns), {n: Side.of(sides[n]) for n in runs})
        for name, sides in found.items()
        if len(sides) == len(runs)
    ]
    if not alike:
        cause = "no conversation is in all of these runs"
        if edited:
            cause = f"the suite changed between these runs, in {listed(edited)}"
        raise UsageError(f"{cause}; compare runs of one suite{_REGRADE * bool(edited)}")
    reused = {
        c.name: None for c in alike if not all(s.graded or s.errored for s in c.sides.values())
    }
    if len(reused) == len(alike):
        raise UsageError(
            "every conversation reused recorded responses in one of these runs, so it says "
            "nothing of a pass rate; run it again with --live"
        )
    alike = [case for case in alike if case.name not in reused]
    ungraded = {c.name: None for c in alike if not all(s.graded for s in c.sides.values())}
    if len(ungraded) == len(alike):
        worst = max(runs, key=lambda name: sum(not case.sides[name].graded for case in alike))
        raise TurngateError(
            f"no conversation could be graded in every run; {quote(worst)} lacks the most, "
            "so run it again or leave it out"
        )
    reasons = {
        "not in every run: {}": unshared,
        "edited between the runs: {}" + _REGRADE: edited,
        "answered from a recording in one of the runs: {}; `--live` reuses nothing": list(reused),
        "never graded in one of the runs: {}": list(ungraded),
    }
    left_out = [
        f"Left out {counted(len(set(names)), 'conversation')} {reason.format(listed(names))}."
        for reason, names in reasons.items()
        if names
    ]
    return [case for case in alike if case.name not in ungraded], left_out


_REGRADE = "; `turngate regrade` puts older results under today's checks"


def _is_same_test(pair: CasePair) -> bool:
    length = len(pair.base.case.turns) if pair.base else 0
    return not pair.edits and pair.base_turns == tuple(range(length))


def cautions(runs: Mapping[str, RunResult], cases: Sequence[SharedCase]) -> Iterator[str]:
    """Yields a warning for each further thing that may bias the figures."""
    for name, run in runs.items():
        if run.partial:
            yield f"{quote(name)} was stopped early."
        sides = [case.sides[name] for case in cases]
        if errored := sum(side.errored for side in sides):
            sentence = f"{counted(errored, 'trial')} of {quote(name)} could not be graded"
            if timeouts := sum(side.timeouts for side in sides):
                sentence += f"; to beat another run, it must do so with {timeouts:,} timed out as"
                sentence += " failed"
            yield f"{sentence}."
    graders = {
        name: {item.source for trial in run.trials for item in trial.evidence}
        for name, run in runs.items()
    }
    for one, other in combinations(runs, 2):
        # A run that fails early may never reach one of the graders.
        differ = graders[one] - graders[other] and graders[other] - graders[one]
        if differ or set(changed_versions(runs[one], runs[other])) - {"turngate"}:
            yield (
                f"{quote(one)} and {quote(other)} were graded by different judges, code graders "
                f"or rules{_REGRADE}."
            )
            break
