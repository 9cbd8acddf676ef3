"""Whether a base branch's results are fit to be its baseline, and storing them if so."""

from collections import Counter
from dataclasses import dataclass

from turngate.model.results import Results
from turngate.store.baseline_index import SuiteKey
from turngate.store.baselines import BaselineStore
from turngate.workflows.baseline_lookup import Lookup
from turngate.workflows.target import Target


@dataclass(frozen=True, slots=True)
class BaselineWriter:
    store: BaselineStore
    target: Target
    keep: int

    def write(self, head: Results, key: SuiteKey, previous: Lookup) -> str | None:
        """Returns why the results were passed over. Raises `TurngateError` if git fails."""
        if reason := why_unfit(head, previous):
            return reason
        results = _first_pass(head).model_copy(update={"commit": self.target.commit})
        branch = self.target.base_branch or ""
        if not self.store.write(results, key, self.target.commit, branch, self.keep):
            return "an earlier run of this commit graded more trials"
        return None


def _first_pass(head: Results) -> Results:
    """Confirming trials are run only where things look bad, so they would bias later runs."""
    trials = tuple(result for result in head.results if not result.confirming)
    return head.model_copy(update={"results": trials, "baseline_evidence": ()})


def why_unfit(head: Results, previous: Lookup) -> str | None:
    results = _first_pass(head)
    if results.partial:
        return "the run was interrupted"
    graded = _graded_trials(results)
    if not graded:
        return "no conversation could be graded"
    # Against such a baseline every PR would be green, as "still failing", without being tested.
    if all(result.turns[0].fault for result in results.results):
        return "the agent never replied"
    trials = Counter(result.test_name for result in results.results)
    if previous.baseline is not None:
        before = _graded_trials(previous.baseline.results)
    else:
        # One that could not be read is taken to be whole.
        before = Counter() if previous.found_none else trials
    # Losing a trial or two is routine. Refusing for that would let the baseline go stale.
    lost = sum(graded[name] < min(before[name], count / 2) for name, count in trials.items())
    if lost:
        some = "1 conversation" if lost == 1 else f"{lost} conversations"
        return f"an outage left {some} with less evidence than the last baseline has"
    return None


def _graded_trials(results: Results) -> Counter[str]:
    return Counter(
        result.test_name
        for result in results.results
        if all(turn.outcome != "errored" for turn in result.turns)
    )
