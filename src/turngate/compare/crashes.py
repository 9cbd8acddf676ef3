"""Crashes in a baseline. One may be an outage in disguise, and must then excuse nothing."""

import re
from collections.abc import Collection
from dataclasses import replace

from turngate.compare.comparison import Baseline
from turngate.results.record import CaseResult, Results, TurnResult
from turngate.results.summary import summarise

# As an `http` agent's fault words it, and as HTTP libraries' exceptions do.
_SERVER_ERROR = re.compile(
    r"\b(?:answered|HTTP|status|code|error)\W{1,3}5\d\d\b|\b5\d\d\W+(?:internal )?server error",
    re.IGNORECASE,
)


def crashed(turn: TurnResult) -> bool:
    """The agent or a code grader raised, so the turn failed without being tested."""
    if turn.fault is not None:
        return turn.fault.kind == "crash"
    return turn.outcome == "failed" and any(item.error for item in turn.evidence)


def had_server_error(trial: CaseResult) -> bool:
    fault = trial.turns[-1].fault
    return fault is not None and fault.kind == "crash" and bool(_SERVER_ERROR.search(fault.message))


def without_excuses(baseline: Baseline, lasting: Collection[str] = ()) -> Baseline:
    """A 500 fails the run that gets it, but in a baseline it is only a lack of evidence."""
    return replace(baseline, results=server_errors_as_outages(baseline.results, lasting))


def server_errors_as_outages(results: Results, lasting: Collection[str]) -> Results:
    """Except in the `lasting` conversations, which the base branch has shown to be broken."""
    trials = tuple(
        _as_outage(trial) if had_server_error(trial) and trial.test_name not in lasting else trial
        for trial in results.results
    )
    if trials == results.results:
        return results
    summary = summarise(trials, results.cases)
    return results.model_copy(update={"results": trials, "summary": summary})


def _as_outage(trial: CaseResult) -> CaseResult:
    turns = tuple(
        turn.model_copy(update={"fault": turn.fault.model_copy(update={"kind": "outage"})})
        if turn.fault
        else turn
        for turn in trial.turns
    )
    return trial.model_copy(update={"turns": turns})
