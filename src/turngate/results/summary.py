"""Counts a run's cases, and estimates how reliably they pass."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import comb, fsum

from turngate.checks.scoring import SCORE_DIGITS
from turngate.results.record import CaseResult, Outcome, Summary, TurnRate
from turngate.suite.models import Case, Gate


def summarise(results: Sequence[CaseResult], cases: Sequence[Case]) -> Summary:
    """`cases` only supplies each case's `gate`: what is counted is what has results."""
    trials: dict[str, list[CaseResult]] = {}
    for result in results:
        if not result.confirming:
            trials.setdefault(result.test_name, []).append(result)
    gates = {case.name: case.gate for case in cases}
    outcomes = Counter(case_outcome(held, gates.get(name, "all")) for name, held in trials.items())
    repeated = trials if any(len(held) > 1 for held in trials.values()) else {}
    rates = Counter(
        (rate.passes, rate.trials)
        for rate in (TurnRate.of([trial.outcome for trial in held]) for held in repeated.values())
    )
    return Summary(
        total_tests=len(trials),
        passed=outcomes["passed"],
        failed=len(trials) - outcomes["passed"],
        errored=outcomes["errored"],
        pass_power_k=_mean_by_k(rates, _all_of_k),
        pass_at_k=_mean_by_k(rates, _any_of_k),
        turn_rates={name: _turn_rates(held) for name, held in repeated.items()},
    )


def case_outcome(trials: Sequence[CaseResult], gate: Gate) -> Outcome:
    """`errored` exactly when the trials that could not be graded would have decided it."""
    outcomes = {trial.outcome for trial in trials if not trial.confirming}
    decisive: Outcome = "failed" if gate == "all" else "passed"
    if decisive in outcomes:
        return decisive
    if "errored" in outcomes or not outcomes:
        return "errored"
    return "passed" if gate == "all" else "failed"


def _turn_rates(trials: Sequence[CaseResult]) -> tuple[TurnRate, ...]:
    return tuple(
        TurnRate.of([trial.turns[index].outcome for trial in trials if index < len(trial.turns)])
        for index in range(max(len(trial.turns) for trial in trials))
    )


def _all_of_k(passes: int, trials: int, k: int) -> float:
    return comb(passes, k) / comb(trials, k)


def _any_of_k(passes: int, trials: int, k: int) -> float:
    return 1 - _all_of_k(trials - passes, trials, k)


def _mean_by_k(
    rates: Counter[tuple[int, int]], estimate: Callable[[int, int, int], float]
) -> dict[str, float]:
    """For each k, the mean estimate over the cases that have at least k graded trials."""
    means = {}
    for k in range(1, max((trials for _, trials in rates), default=0) + 1):
        enough = {(passes, trials): n for (passes, trials), n in rates.items() if trials >= k}
        total = fsum(n * estimate(passes, trials, k) for (passes, trials), n in enough.items())
        means[str(k)] = round(total / sum(enough.values()), SCORE_DIGITS)
    return means
