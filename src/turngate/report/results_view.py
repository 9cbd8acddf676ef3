"""Builds the view of one run on its own."""

from collections.abc import Iterator
from typing import get_args

from turngate.report import facts
from turngate.report.headlines import results_headline
from turngate.report.known_failures import Standing, case_standing, has_known_failure
from turngate.report.options import Detail, RenderOptions
from turngate.report.reproduce import reproduction
from turngate.report.trends import spending
from turngate.report.turns import (
    GridCell,
    conversation_turn,
    given_history,
    outcome_cell,
    turn_indexes,
    turn_summary,
)
from turngate.report.view import CaseSummary, ConversationView, RepeatRate, ResultsReport
from turngate.report.wording import score_sentences
from turngate.results.check import Outcome
from turngate.results.record import RunResult, Trial
from turngate.text import shorten_middle


class ResultsView:
    """Sorts a run's cases once, and reports them at any level of detail."""

    def __init__(self, results: RunResult, options: RenderOptions) -> None:
        self.head = results
        self.options = options
        self.standings = {name: case_standing(results, name) for name in results.trials_by_case}
        self._names: dict[Standing, list[str]] = {standing: [] for standing in get_args(Standing)}
        for name, standing in self.standings.items():
            self._names[standing].append(name)
        self.headline = results_headline(results, self._names, options)

    def report(self, detail: Detail) -> ResultsReport:
        """Shows at most `detail.rows` failing cases, and `detail.quiet_rows` passing ones."""
        results, names, limit = self.head, self._names, detail.characters
        failing = names["failed"] + names["errored"]
        again = [name for name in names["passed"] if has_known_failure(results.case_by_name[name])]
        shown = [*failing[: detail.rows], *names["known_failure"], *again]
        shown = list(dict.fromkeys([*shown, *names["passed"][: detail.quiet_rows]]))
        outcome: Outcome = "errored" if failing or results.partial else "passed"
        trials = results.trials[: detail.conversations] if self.options.verbose else ()
        command = reproduction(results, failing, self.options.working_directory)
        return ResultsReport(
            suite=results.suite,
            outcome="failed" if names["failed"] else outcome,
            headline=self.headline,
            facts=tuple(facts.results_facts(results, names)),
            warnings=tuple(facts.results_warnings(results)),
            spending=tuple(spending(results)),
            repeats=_repeat_rates(results),
            cases=tuple(self._case(name, limit) for name in shown),
            failing_omitted=len(failing) - len(failing[: detail.rows]),
            conversations=tuple(self._conversation(trial, limit) for trial in trials),
            notes=facts.note_sentences(results.notices, limit),
            reproduce=command.command,
            reproduce_label=command.label,
        )

    def grid(self) -> Iterator[tuple[str, list[GridCell]]]:
        """Yields each case's name with all its turns."""
        for name, trials in self.head.trials_by_case.items():
            case, fails = self.head.case_by_name[name], self.standings[name] == "failed"
            yield name, [outcome_cell(case, trials, i, fails=fails) for i in turn_indexes(trials)]

    def _case(self, name: str, limit: int) -> CaseSummary:
        case = self.head.case_by_name[name]
        trials = [trial for trial in self.head.trials_by_case[name] if not trial.confirming]
        repeated = len(trials) > 1
        return CaseSummary(
            name=shorten_middle(name, 200),
            outcome=self.standings[name],
            rate=f"{sum(trial.passed for trial in trials)}/{len(trials)}" if repeated else None,
            scores=() if repeated else score_sentences(*trials[0].turns),
            turns=tuple(turn_summary(case, trials, index, limit) for index in turn_indexes(trials)),
        )

    def _conversation(self, trial: Trial, limit: int) -> ConversationView:
        case = self.head.case_by_name[trial.case]
        which = f"trial {trial.number + 1}" + (", confirming" if trial.confirming else "")
        return ConversationView(
            trial.case,
            tuple(
                conversation_turn(case, index, None, turn, limit)
                for index, turn in enumerate(trial.turns)
            ),
            outcome=trial.outcome,
            history=given_history(case, limit),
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
