"""Grades the saved replies under an edited suite, as the next run would grade them."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from turngate.accept.suites import cases_of
from turngate.regrade import regrade
from turngate.results.record import GradedTurn, RunResult, Trial
from turngate.run.scripted_user import ScriptedUser
from turngate.secrets.redaction import Redactor
from turngate.settings.options import RunOptions
from turngate.suggest.proposals import why_it_stays
from turngate.suggest.tools import until_action
from turngate.suite.action import Action
from turngate.suite.mocks import Mocks
from turngate.suite.models import Case, Suite, Turn
from turngate.values import replace

Scope = TypeVar("Scope", Case, Turn)


class DraftGrader:
    """Grades a case again only when its edits have changed, since a judge may have to be asked."""

    def __init__(
        self,
        saved: RunResult,
        redactor: Redactor,
        options: RunOptions,
        env: Mapping[str, str],
        cwd: Path,
    ) -> None:
        self._saved, self._redactor = saved, redactor
        self._options, self._env, self._cwd = options, env, cwd
        self._graded: dict[str, tuple[Case, Sequence[Trial]]] = {}

    def failures(
        self, suites: Sequence[Suite], names: Collection[str]
    ) -> dict[tuple[str, int], str]:
        """Says why each turn of these cases that does not pass in every trial fails."""
        cases = cases_of(suites)
        due = {n for n in names if n not in self._graded or self._graded[n][0] != cases[n]}
        if due:
            saved = self._as_if_run_with({self._redactor.text(n): cases[n] for n in due})
            others = tuple(name for name in cases if name not in due)
            saved = replace(saved, run=saved.run.model_copy(update={"not_run": others}))
            again = asyncio.run(regrade(saved, suites, self._options, env=self._env, cwd=self._cwd))
            trials = again.results.trials_by_case
            self._graded |= {n: (cases[n], trials[self._redactor.text(n)]) for n in due}
        return {
            (name, turn.index): _why(turn)
            for name in names
            for trial in self._graded[name][1]
            for turn in trial.turns
            if not turn.passed
        }

    def _as_if_run_with(self, edited: Mapping[str, Case]) -> RunResult:
        """Gives the results each edited action, wherever the user would have said the same.

        A turn whose action has changed is otherwise taken to need a fresh run.
        """
        cases, trials = [], list[Trial]()
        for name, new in edited.items():
            case, own = self._saved.case_by_name[name], self._saved.trials_by_case[name]
            turns = list(case.turns)
            for index, (old, now) in enumerate(zip(case.turns, new.turns, strict=False)):
                if old.action is None or now.action is None or old.action == now.action:
                    continue
                cut = [_cut(trial, index, now.action) for trial in own]
                told = ScriptedUser(old.action).fallback()
                said = {each.input for trial in cut for each in trial.turns[index].exchanges}
                if told not in said or told == ScriptedUser(now.action).fallback():
                    fields = {"tool": now.action.tool, "args": now.action.args}
                    action = old.action.model_copy(update=self._redactor.record(fields))
                    turns[index], own = old.model_copy(update={"action": action}), cut
            # A mock that follows its tool's new name gives the answers that it gave before.
            mocks = self._redactor.record([now.mocks for now in new.turns])
            for index, of_turn in enumerate(mocks[: len(turns)]):
                turns[index] = _with_renamed(turns[index], of_turn)
            case = _with_renamed(case, self._redactor.record(new.mocks))
            cases.append(case.model_copy(update={"turns": tuple(turns)}))
            trials += own
        return replace(self._saved, cases=tuple(cases), trials=tuple(trials), controls=())


def _with_renamed(scope: Scope, mocks: Mocks) -> Scope:
    """Gives a case or a turn these mocks, if they differ from its own in their names alone."""
    is_renamed = sorted(map(repr, scope.mocks.values())) == sorted(map(repr, mocks.values()))
    return scope.model_copy(update={"mocks": mocks}) if is_renamed else scope


def _cut(trial: Trial, index: int, action: Action) -> Trial:
    turns = list(trial.turns)
    turns[index] = replace(turns[index], exchanges=until_action(action, turns[index]).exchanges)
    return replace(trial, turns=tuple(turns))


def _why(turn: GradedTurn) -> str:
    if failed := next((check for check in turn.checks if check.outcome == "failed"), None):
        return why_it_stays(failed)
    if turn.fault is not None and "its action changed" in turn.fault.message:
        return "the scripted user told the agent the old `args`, and would tell it the new ones"
    reasons = (check.reason for check in turn.checks if check.is_problem)
    reason = turn.fault.message if turn.fault else next(filter(None, reasons), "no verdict")
    return f"the edit could not be checked: {reason}"
