"""Compares a run with its baseline, from the two records alone.

No agent, judge or code grader is called, so saved files give the verdict that the run gave.
"""

from collections.abc import Iterator, Mapping, Sequence

from turngate.compare.comparison import (
    Baseline,
    CasePairing,
    Change,
    ComparedRuns,
    Comparison,
    PassRateChange,
    UntestedTools,
)
from turngate.compare.edits import suite_edits
from turngate.compare.lost_guards import lost_guards
from turngate.compare.pairs import CasePair, CaseTrials, pair_runs
from turngate.compare.regrading import BaselineQuestion, Regrader
from turngate.compare.request_changes import request_changes, unchanged_cases
from turngate.compare.tally import CaseHistory
from turngate.compare.weakening import weakenings
from turngate.results.record import RunResult
from turngate.secrets.redaction import Redactor, is_masked
from turngate.values import replace
from turngate.verdict.changes import changes_in, removed_turns
from turngate.verdict.controls import crash_in
from turngate.verdict.costs import compare_costs
from turngate.verdict.decline import Decline
from turngate.verdict.drift import left_untested
from turngate.verdict.hangs import hanging
from turngate.verdict.next_step import CaseRecord
from turngate.verdict.notes import HOW_TO_SETTLE, comparison_notes
from turngate.verdict.outcome import PullRequestCheck, decide, no_control, uncompared
from turngate.verdict.rules import Capabilities, Rules
from turngate.verdict.schedule import allowing_for_drift, drift_is_everywhere, left_unconfirmed
from turngate.verdict.significance import SuitePrior
from turngate.verdict.skips import newly_skipped
from turngate.version import BEFORE_OBSERVING

_DECLINE_NOTES = {
    "chance": "The pass rate fell, but not when the suite was run again, so the cause is chance.",
    "drift": (
        "The pass rate fell, but the base commit's own agent does no better when both are run "
        "again. So the cause is something that both use, such as the model."
    ),
    "unproved drift": (
        "The pass rate fell, and the base commit's own agent does no better when both are run "
        "again. But that agent is not proved to be the base."
    ),
}
_DRIFT_EVERYWHERE = (
    "Nearly every conversation fails, and those that were tried fail on the base commit too, so "
    "this change could not be tested. Run it again once the model or service has recovered."
)


def compare_runs(
    baseline: Baseline | None,
    head: RunResult,
    env: Mapping[str, str] | None = None,
    check: PullRequestCheck | None = None,
) -> ComparedRuns:
    """Compares two finished runs. With `env`, replies that had its secrets can be regraded."""
    if baseline is not None:
        return Comparer(baseline, head, env or {}).compared(check)
    return uncompared(head, check)


class Comparer:
    """Pairs a run with its baseline, for choosing further trials and for the verdict."""

    def __init__(self, baseline: Baseline, head: RunResult, env: Mapping[str, str]) -> None:
        self._baseline = baseline
        self._redactor = Redactor.from_environment(env)
        self.update(head)

    def update(self, head: RunResult) -> None:
        """Pairs the runs anew, once the head has more trials or more evidence on the baseline."""
        self.head, baseline = head, self._baseline
        self._base, self._head = self._with_secrets()
        stored = (
            zip(self._base.cases, baseline.results.cases, strict=True) if baseline.earlier else ()
        )
        histories = {case.name: CaseHistory(baseline.earlier, masked) for case, masked in stored}
        self._paired = pair_runs(self._base, self._head, histories)
        self._regrader = Regrader(self._base, self._head)
        self.rules = Rules(
            prior=SuitePrior(self._paired.baseline),
            budget=head.run.confirm,
            max_drop=head.comparison.max_drop,
            interrupted=head.partial,
            is_stale=baseline.info.commits_behind > 0,
            is_rerun=baseline.info.source == "rerun",
            base_saw_less=_is_unobserved(baseline.results) and not _is_unobserved(head),
            trusts_control=head.run.trusts_control,
        )

    def questions(self) -> dict[str, BaselineQuestion]:
        """Returns what to ask judges and code graders about the base's replies."""
        asked = (each for pair in self._paired.pairs for each in self._regrader.questions(pair))
        return {question.request.key: question for question in asked}

    def pairs(self) -> list[CasePair]:
        """Returns each case and its counterpart, with the baseline graded as the head was."""
        return list(map(self._regrader.regraded, self._paired.pairs))

    def compared(self, check: PullRequestCheck | None = None) -> ComparedRuns:
        base, head, pairs = self._base, self._head, self.pairs()
        cases = allowing_for_drift([CaseRecord(pair, self.rules, Capabilities()) for pair in pairs])
        changes = [*self._changes(cases), *_removals(pairs, self._paired.removed)]
        pass_rate, cause = self._pass_rate(pairs)
        doubts = [_DECLINE_NOTES[cause], HOW_TO_SETTLE] if cause == "unproved drift" else []
        if drift_is_everywhere(cases):
            pass_rate = pass_rate and pass_rate.model_copy(update={"blocks": False})
            doubts.append(_DRIFT_EVERYWHERE)
        elif untested := left_untested(pairs, changes):
            doubts.append(untested)
        edits = suite_edits(base, head)
        costs, cost_notes, cost_doubts = compare_costs(head.comparison, pairs, self.rules)
        doubts += [*cost_doubts, *lost_guards(pairs)]
        blocks = any(each and each.blocks for each in (*changes, *costs, pass_rate))
        verdict, notes = decide(
            head, self._baseline, pairs, changes, blocks=blocks, doubts=doubts, check=check
        )
        notes += no_control(head, crash_in(_uncontrolled(pairs, changes)))
        notes += comparison_notes(self._baseline, base, head, pairs, changes)
        notes += [_DECLINE_NOTES[cause]] if cause else []
        weakened = tuple(weakenings(pairs, self._paired.removed, edits))
        comparison = Comparison(
            suite=head.suite,
            verdict=verdict,
            changes=tuple(changes),
            baseline=self._baseline.info,
            head_commit=head.commit,
            base_summary=None if self._baseline.is_controls else base.summary,
            head_summary=head.summary,
            pass_rate=pass_rate,
            costs=costs,
            pairings=tuple(_pairings(pairs)),
            edits=edits,
            weakened=tuple(each.sentence for each in weakened),
            weakenings=weakened,
            not_run=len(head.run.not_run),
            unchanged=unchanged_cases(head),
            request_changes=request_changes(head),
            untested_tools=_untested_tools(base, head, pairs),
            notes=tuple(dict.fromkeys((*notes, *cost_notes))),
        )
        if base is not self._baseline.results or head is not self.head:
            comparison = self._redactor.record(comparison)
        stored = self.head, self._baseline.results
        return ComparedRuns(comparison.with_trials(*stored), *stored)

    def _changes(self, cases: Sequence[CaseRecord]) -> Iterator[Change]:
        baseline = self._baseline
        commits = [*(run.commit for run in baseline.earlier), baseline.results.commit]
        pairs = [case.pair for case in cases]
        hung, skipped = hanging(pairs, self.rules.budget), newly_skipped(pairs)
        alike = left_unconfirmed(cases)
        for case in cases:
            pair, rules = case.pair, case.rules
            if case.name in hung:
                crashes = [trial.with_faults_as("crash") for trial in pair.head.trials]
                hanging_rules = replace(rules, hangs=True)
                yield from changes_in(pair.with_head(crashes), hanging_rules, commits, {})
                continue
            skips = skipped.get(case.name, {})
            for change in changes_in(pair, rules, commits, skips, alike.get(case.name)):
                if baseline.is_controls and change.kind == "still_failing":
                    yield change.model_copy(update={"kind": "fails_on_base", "on_base_too": True})
                else:
                    yield change

    def _pass_rate(self, pairs: Sequence[CasePair]) -> tuple[PassRateChange | None, str | None]:
        """The change, and what explains it if control trials keep it from blocking."""
        if self._baseline.is_controls:
            return None, None
        decline = Decline(pairs, self.rules)
        if decline.change is None or decline.cause is None:
            return decline.change, None
        update = {"blocks": False, "on_base_too": decline.cause != "chance"}
        return decline.change.model_copy(update=update), decline.cause

    def _with_secrets(self) -> tuple[RunResult, RunResult]:
        """Unmasks both runs, unless a secret is missing and their suites would then differ."""
        stored = self._baseline.results, self.head
        if not any(run.redactions for run in stored):
            return stored
        real = self._redactor.restored(stored[0]), self._redactor.restored(stored[1])
        return stored if any(is_masked(run.cases) for run in real) else real


def _untested_tools(
    base: RunResult, head: RunResult, pairs: Sequence[CasePair]
) -> UntestedTools | None:
    if not base.toolsets or head.toolsets.keys() <= base.toolsets.keys():
        return None
    from turngate.compare.new_tools import untested_tools

    return untested_tools(base, head, pairs)


def _uncontrolled(pairs: Sequence[CasePair], changes: Sequence[Change]) -> list[CasePair]:
    """The cases that block with no control trial that could be graded."""
    names = {change.case for change in changes if change.blocks and change.control_rate is None}
    return [pair for pair in pairs if pair.head.name in names]


def _removals(pairs: Sequence[CasePair], removed: Sequence[CaseTrials]) -> Iterator[Change]:
    for pair in pairs:
        if pair.base is not None:
            gone = sorted(set(range(len(pair.base.case.turns))).difference(pair.base_turns))
            yield from removed_turns(pair.base, gone, pair.head.name)
    for side in removed:
        yield from removed_turns(side, range(len(side.case.turns)), side.name)


def _pairings(pairs: Sequence[CasePair]) -> Iterator[CasePairing]:
    for pair in pairs:
        if (base := pair.base) is None:
            continue
        if base.name != pair.head.name or pair.base_turns != tuple(range(len(base.case.turns))):
            yield CasePairing(case=pair.head.name, base_case=base.name, base_turns=pair.base_turns)


def _is_unobserved(run: RunResult) -> bool:
    return run.versions.get("grading") in BEFORE_OBSERVING
