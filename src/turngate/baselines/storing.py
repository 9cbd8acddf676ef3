"""Decides whether a base branch's run becomes its baseline. One that an outage spoiled must not.

These runs are refused:

- The agent never replied, or most conversations ended in a server error.
- Outages took over half of a case's trials, and left it fewer than the last baseline has. If they
  were server errors, the third such run in a row is stored, since the errors are then a crash.
- The agent or a code grader crashed in most conversations, until the third such run in a row.

The branch also keeps a commit's stored run when a rerun of it has more outages and crashes.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from turngate.baselines.index import LASTING_RUNS, lasting_crashes
from turngate.baselines.lookup import LookupResult
from turngate.compare.comparison import Baseline
from turngate.errors import without_last_output
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.text import counted
from turngate.values import replace

_UNTIL_LASTING = f"that may be an outage, until {LASTING_RUNS} runs in a row have shown it"


class StorageDecision(Struct, frozen=True):
    # Why the run must not be stored, or None if it may be.
    refusal: str | None
    # For each case whose crash may be an outage, how many runs in a row have had that crash.
    crash_runs: Mapping[str, int] = field(default_factory=dict)


def as_baseline(head: RunResult, commit: str) -> RunResult:
    """Prepares a run for storing, by dropping what it found out about the previous commit."""
    run = head.run.model_copy(update={"control": None})
    trials = tuple(replace(t, turns=tuple(map(_without_printed, t.turns))) for t in head.trials)
    return replace(head, commit=commit, run=run, trials=trials, controls=(), baseline_evidence=())


def _without_printed(turn: GradedTurn) -> GradedTurn:
    """Drops what user code printed, which may not be meant for every reader of the repository."""
    if (fault := turn.fault) is not None:
        fault = fault.model_copy(update={"detail": without_last_output(fault.detail)})
    # The details of a code grader that gave no score are its traceback and its last output.
    evidence = (e.model_copy(update={"details": None}) if e.error else e for e in turn.evidence)
    checks = (replace(c, details=None) if c.score is None else c for c in turn.checks)
    return replace(turn, printed=None, fault=fault, evidence=tuple(evidence), checks=tuple(checks))


def decide_storage(head: RunResult, previous: LookupResult) -> StorageDecision:
    # Confirming trials follow failures, so they would make a few crashes look like most.
    results = replace(head, trials=tuple(trial for trial in head.trials if not trial.confirming))
    if results.partial:
        is_spent = results.run.stopped_by is not None
        return StorageDecision(
            "the run spent its budget" if is_spent else "the run was interrupted"
        )
    if not _graded_trials(results):
        return StorageDecision("no conversation could be graded")
    # Against such a baseline every PR would be green, as "still failing", without being tested.
    if all(result.turns[0].fault for result in results.trials):
        return StorageDecision("the agent never replied")
    server_errors = [trial for trial in results.trials if trial.had_server_error]
    if _are_the_majority(server_errors, results):
        return StorageDecision("most conversations ended in a server error")

    crashes = [trial for trial in results.trials if any(turn.crashed for turn in trial.turns)]
    widespread = _are_the_majority(crashes, results)
    maybe_outages = (trial.case for trial in (crashes if widespread else server_errors))
    crash_runs = {name: previous.crash_runs.get(name, 0) + 1 for name in maybe_outages}
    lasting = lasting_crashes(crash_runs)
    if widespread and _are_the_majority([t for t in crashes if t.case not in lasting], results):
        return StorageDecision(f"most conversations crashed; {_UNTIL_LASTING}", crash_runs)

    lost = _cases_with_less_evidence(Baseline.of(head, lasting=lasting).results, previous)
    if not lost:
        return StorageDecision(None, crash_runs)
    some = counted(len(lost), "conversation")
    if lost <= crash_runs.keys():
        return StorageDecision(f"{some} ended in a server error; {_UNTIL_LASTING}", crash_runs)
    refusal = f"an outage left {some} with less evidence than the last baseline has"
    return StorageDecision(refusal, crash_runs)


def _are_the_majority(trials: Sequence[Trial], results: RunResult) -> bool:
    several = len({trial.case for trial in trials}) > 1
    return several and 2 * len(trials) > len(results.trials)


def _cases_with_less_evidence(results: RunResult, previous: LookupResult) -> set[str]:
    graded = _graded_trials(results)
    trials = Counter(trial.case for trial in results.trials if not trial.confirming)
    if previous.baseline is not None:
        before = _graded_trials(previous.baseline.results)
    else:
        # A baseline that could not be read is assumed to have had every trial graded.
        before = Counter() if previous.none_exists else trials
    # Losing a trial or two is routine. Refusing for that would let the baseline go stale.
    return {name for name, count in trials.items() if graded[name] < min(before[name], count / 2)}


def _graded_trials(results: RunResult) -> Counter[str]:
    return Counter(r.case for r in results.trials if not any(turn.is_ungraded for turn in r.turns))
