"""Compares a run with its baseline, from the two sets of results alone."""

from collections.abc import Mapping
from dataclasses import replace

from turngate.compare.comparison import Baseline, Compared, Comparison
from turngate.compare.pairs import pair_runs
from turngate.compare.regrading import like_for_like, with_secrets
from turngate.compare.verdict import compare_pairs
from turngate.results.record import Results
from turngate.secrets.redaction import Redactor


def compare_results(
    baseline: Baseline | None, head: Results, env: Mapping[str, str] | None = None
) -> Compared:
    """Calls no agent, judge or code grader, so saved files give the verdict that the run gave.

    With the run's `env`, replies that held its secrets can be graded again too.
    """
    if baseline is None:
        comparison = Comparison(
            suite=head.suite,
            verdict="no_baseline",
            head_commit=head.commit,
            head_summary=head.summary,
            not_run=len(head.run.not_run),
        )
        return Compared(comparison, head)
    base, real_head, redactor = baseline.results, head, Redactor(())
    if env and (base.redactions or head.redactions):
        redactor = Redactor.from_environment(env)
        base, real_head = with_secrets(base, head, redactor)
    pairing = like_for_like(base, real_head, pair_runs(base, real_head))
    comparison = compare_pairs(replace(baseline, results=base), real_head, pairing)
    return Compared(redactor.record(comparison), head, baseline.results)
