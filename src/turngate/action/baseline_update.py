"""Whether a base branch's results are fit to be its baseline, and storing them if so."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from turngate.action.baseline_lookup import Lookup
from turngate.action.target import Target
from turngate.baselines.branch import BaselineStore
from turngate.baselines.index import LASTING_RUNS, SuiteKey, lasting_crashes
from turngate.compare.checks import is_ungraded
from turngate.compare.crashes import crashed, had_server_error, server_errors_as_outages
from turngate.results.record import CaseResult, Results

_UNTIL_LASTING = f"that may be an outage, until {LASTING_RUNS} runs in a row have shown it"


@dataclass(frozen=True, slots=True)
class Fitness:
    # Why the results may not be the baseline.
    objection: str | None
    # For each conversation whose crash may be an outage, the runs in a row that have had it.
    crash_runs: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class BaselineWriter:
    store: BaselineStore
    target: Target
    keep: int

    def write(self, head: Results, key: SuiteKey, fitness: Fitness) -> str | None:
        """Returns why the results were passed over. Raises `TurngateError` if git fails."""
        commit, branch = self.target.commit, self.target.base_branch or ""
        if fitness.objection is not None:
            if fitness.crash_runs:
                self.store.count_crashes(key, branch, fitness.crash_runs)
            return fitness.objection
        results = _first_pass(head).model_copy(update={"commit": commit})
        if not self.store.write(results, key, commit, branch, self.keep, fitness.crash_runs):
            return "an earlier run of this commit graded more trials"
        return None


def _first_pass(head: Results) -> Results:
    """Confirming trials are run only where things look bad, so they would bias later runs."""
    trials = tuple(result for result in head.results if not result.confirming)
    return head.model_copy(update={"results": trials, "baseline_evidence": ()})


def fitness_of(head: Results, previous: Lookup) -> Fitness:
    results = _first_pass(head)
    if results.partial:
        return Fitness("the run was interrupted")
    if not _graded_trials(results):
        return Fitness("no conversation could be graded")
    # Against such a baseline every PR would be green, as "still failing", without being tested.
    if all(result.turns[0].fault for result in results.results):
        return Fitness("the agent never replied")
    server_errors = list(filter(had_server_error, results.results))
    if _are_most(server_errors, results):
        return Fitness("most conversations ended in a server error")

    crashes = [trial for trial in results.results if any(map(crashed, trial.turns))]
    widespread = _are_most(crashes, results)
    doubtful = (trial.test_name for trial in (crashes if widespread else server_errors))
    crash_runs = {name: previous.crash_runs.get(name, 0) + 1 for name in doubtful}
    lasting = lasting_crashes(crash_runs)
    if widespread and _are_most([t for t in crashes if t.test_name not in lasting], results):
        return Fitness(f"most conversations crashed; {_UNTIL_LASTING}", crash_runs)

    lost = _with_less_evidence(server_errors_as_outages(results, lasting), previous)
    if not lost:
        return Fitness(None, crash_runs)
    some = "1 conversation" if len(lost) == 1 else f"{len(lost)} conversations"
    if lost <= crash_runs.keys():
        return Fitness(f"{some} ended in a server error; {_UNTIL_LASTING}", crash_runs)
    objection = f"an outage left {some} with less evidence than the last baseline has"
    return Fitness(objection, crash_runs)


def _are_most(trials: Sequence[CaseResult], results: Results) -> bool:
    several = len({trial.test_name for trial in trials}) > 1
    return several and 2 * len(trials) > len(results.results)


def _with_less_evidence(results: Results, previous: Lookup) -> set[str]:
    graded = _graded_trials(results)
    trials = Counter(result.test_name for result in results.results)
    if previous.baseline is not None:
        before = _graded_trials(previous.baseline.results)
    else:
        # One that could not be read is taken to be whole.
        before = Counter() if previous.found_none else trials
    # Losing a trial or two is routine. Refusing for that would let the baseline go stale.
    return {name for name, count in trials.items() if graded[name] < min(before[name], count / 2)}


def _graded_trials(results: Results) -> Counter[str]:
    return Counter(r.test_name for r in results.results if not any(map(is_ungraded, r.turns)))
