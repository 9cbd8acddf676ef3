"""The view of one run on its own."""

from collections.abc import Iterator

from turngate.report import headlines
from turngate.report.causes import score_sentences
from turngate.report.options import Detail, RenderOptions
from turngate.report.reproduce import reproduction
from turngate.report.turns import (
    GridCell,
    conversation_turn,
    outcome_cell,
    turn_indexes,
    turn_summary,
)
from turngate.report.view import CaseSummary, ConversationView, RepeatRate, ResultsReport
from turngate.results.check import Outcome
from turngate.results.record import RunResult, Trial
from turngate.text import shorten_middle


class ResultsView:
    """A run, to be reported at any level of detail."""

    def __init__(self, results: RunResult, options: RenderOptions) -> None:
        self.head = results
        self.options = options
        self.headline = headlines.results_headline(results)

    def report(self, detail: Detail) -> ResultsReport:
        """`detail.rows` limits the cases that did not pass, and `quiet_rows` the others."""
        results, limit = self.head, detail.characters
        names: dict[Outcome, list[str]] = {"failed": [], "errored": [], "passed": []}
        for name in self.head.trials_by_case:
            names[self.head.outcome_of(name)].append(name)
        failing, passing = names["failed"] + names["errored"], names["passed"]
        shown_failing, shown_passing = failing[: detail.rows], passing[: detail.quiet_rows]
        outcome: Outcome = "errored" if failing or results.partial else "passed"
        trials = results.trials[: detail.conversations] if self.options.verbose else ()
        again = reproduction(results, failing, self.options.working_directory)
        return ResultsReport(
            suite=results.suite,
            outcome="failed" if names["failed"] else outcome,
            headline=self.headline,
            facts=tuple(headlines.results_facts(results)),
            warnings=tuple(headlines.results_warnings(results)),
            repeats=_repeat_rates(results),
            cases=tuple(self._case(name, limit) for name in shown_failing + shown_passing),
            failing_omitted=len(failing) - len(shown_failing),
            conversations=tuple(self._conversation(trial, limit) for trial in trials),
            notes=headlines.note_sentences(results.notices, limit),
            reproduce=again.command,
            reproduce_label=again.label,
        )

    def grid(self) -> Iterator[tuple[str, list[GridCell]]]:
        """Each case's name, with all its turns."""
        for name, trials in self.head.trials_by_case.items():
            yield name, [outcome_cell(trials, index) for index in turn_indexes(trials)]

    def _case(self, name: str, limit: int) -> CaseSummary:
        trials = [trial for trial in self.head.trials_by_case[name] if not trial.confirming]
        repeated = len(trials) > 1
        return CaseSummary(
            name=shorten_middle(name, 200),
            outcome=self.head.outcome_of(name),
            rate=f"{sum(trial.passed for trial in trials)}/{len(trials)}" if repeated else None,
            scores=() if repeated else score_sentences(*trials[0].turns),
            turns=tuple(turn_summary(trials, index, limit) for index in turn_indexes(trials)),
        )

    def _conversation(self, trial: Trial, limit: int) -> ConversationView:
        which = f"trial {trial.number + 1}" + (", confirming" if trial.confirming else "")
        return ConversationView(
            trial.case,
            tuple(
                conversation_turn(index, None, turn, limit)
                for index, turn in enumerate(trial.turns)
            ),
            outcome=trial.outcome,
            trial=which if len(self.head.trials_by_case[trial.case]) > 1 else "",
        )


def _repeat_rates(results: RunResult) -> tuple[RepeatRate, ...]:
    at_k, power_k = results.summary.pass_at_k, results.summary.pass_power_k
    ks = list({**power_k, **at_k})
    if len(ks) < 2:
        return ()
    rates = (at_k, power_k)
    return tuple(
        RepeatRate(shorten_middle(k, 12), *(f"{r[k]:.3f}" if k in r else "–" for r in rates))
        for k in (ks if len(ks) <= 10 else [*ks[:9], ks[-1]])
    )
