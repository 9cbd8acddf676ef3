"""Compares a run with its baseline, from the two sets of results alone."""

from collections.abc import Mapping

from turngate.compare.pairs import pair_runs
from turngate.compare.verdict import compare_pairs
from turngate.model.comparison import Baseline, Compared, Comparison
from turngate.model.results import Results
from turngate.workflows.like_for_like import like_for_like


def compare_results(
    baseline: Baseline | None, head: Results, env: Mapping[str, str] | None = None
) -> Compared:
    """Calls no agent, judge or code grader, so saved files give the verdict that the run gave."""
    if baseline is None:
        comparison = Comparison(
            suite=head.suite,
            verdict="no_baseline",
            head_commit=head.commit,
            head_summary=head.summary,
            not_run=len(head.run.not_run),
        )
        return Compared(comparison, head)
    base = baseline.results
    pairing = like_for_like(base, head, pair_runs(base, head))
    return Compared(compare_pairs(baseline, head, pairing), head, base)
