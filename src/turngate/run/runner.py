"""Runs and grades the trials of a plan, and collects them into results."""

import asyncio
import time
from contextlib import suppress
from functools import cached_property, partial

from turngate.checks.grade import grade_case
from turngate.checks.libraries import check_resources
from turngate.compare.comparison import Baseline
from turngate.grading.evidence import Asking, VerdictCache
from turngate.grading.process import GradingProcess
from turngate.observe.traffic import Traffic
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.record import Control, Purpose, RunResult, Trial
from turngate.results.transcript import Fault
from turngate.run.attempts import Attempt, Attempts, NewTraffic, is_worth_a_rerun
from turngate.run.budget import Budget, BudgetSpent
from turngate.run.control import BaseAgent, NoControl, UnsafeControl
from turngate.run.conversation import ended_early
from turngate.run.credentials import without_credentials
from turngate.run.earlier_turns import earlier_turns
from turngate.run.harness import harnesses_by_case
from turngate.run.plan import Plan
from turngate.run.removed_tools import RemovedTools
from turngate.run.resume import RunJournal
from turngate.run.reuse import Reuse, replay_of
from turngate.run.unseen_calls import UnseenCalls
from turngate.settings.options import Progress
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case
from turngate.values import replace

# GitHub kills a cancelled job about seven seconds after its first signal.
_LAST_GRADING_SECONDS = 1.5
# Grading waits while the next conversation sends its first message, and then overlaps the reply.
_HEAD_START_SECONDS = 0.02

TrialKey = tuple[str, int]


class Runner:
    """Runs the planned trials, and then whichever further ones run/confirm.py asks for."""

    def __init__(
        self,
        plan: Plan,
        settings: RunSettings,
        progress: Progress,
        baseline: Baseline | None,
        base_agent: BaseAgent | None,
        budget: Budget,
    ) -> None:
        self._plan, self._progress, self._baseline = plan, progress, baseline
        self._redactor = settings.redactor
        self._budget = budget
        self._verdicts = VerdictCache()
        self._verdicts.on_usage = self._budget.add
        self._harness_of = harnesses_by_case(plan, settings, self._verdicts)
        self._harnesses = list(dict.fromkeys(self._harness_of.values()))
        self._reuse = Reuse(plan, baseline, self._redactor)
        self._attempts = Attempts(self._harness_of, self._budget, self._reuse)
        self._unseen_calls = UnseenCalls(plan, baseline, self._redactor)
        self._removed_tools = RemovedTools(plan, baseline, self._redactor)
        self._journal = RunJournal(settings, self._verdicts, progress)
        self._grader = GradingProcess(settings.env, settings.cwd)
        self._asking: Asking = "reuse" if baseline is None else "verify"

        self._ungraded: dict[TrialKey, Attempt] = {}
        self._graded: dict[TrialKey, Trial] = {}
        # These cases have ended at least once without a timeout.
        self._answered: set[str] = set()
        # What judges and code graders now say of the baseline's replies, by key.
        self.baseline_evidence: dict[str, Evidence] = {}

        self._base_agent = base_agent
        self._control: Control | None = None
        self._control_trials: list[Trial] = []
        self._unseen_in_controls = UnseenCalls(plan, baseline, self._redactor)

    def open_journal(self) -> None:
        self._journal.open(self._plan, self._baseline)

    async def run_first_trials(self) -> None:
        """Runs the plan. Raises `BudgetSpent` after grading the trials that had started."""
        if (baseline := self._baseline) is not None:
            self._verdicts.remember(e for trial in baseline.results.trials for e in trial.evidence)
        if self._plan.options.from_turn is not None:
            base = None if baseline is None else self._redactor.restored(baseline.results)
            self._attempts.earlier_turns = earlier_turns(self._plan, base)
        check_resources(self._plan.cases)
        with self._redactor.masking_errors():
            for harness in self._harnesses:
                await harness.start()
        trials = list(self._plan.trials())
        self._progress.planned(len(trials))
        async with asyncio.TaskGroup() as tasks:
            for case, number in trials:
                # Taking the slot before making the task keeps the number of tasks small.
                slots = self._harness_of[case.name].slots
                await slots.acquire()
                is_free = self._journal.earlier_attempt(case, number, confirming=False)
                if self._budget.spent and not is_free:
                    slots.release()
                    continue
                tasks.create_task(self._trial(case, number, "first", self._reuse.for_first_trial))
            self._attempts.all_started.set()
        if len(self._graded) < len(trials):
            raise BudgetSpent

    def has_recording(self, case_name: str) -> bool:
        return self._reuse.has_recording(self._case_by_name[case_name])

    async def confirming_trial(self, case_name: str, number: int, *, replay: bool = False) -> Trial:
        """Runs one more trial. With `replay`, only the base's recording answers it."""
        case = self._case_by_name[case_name]
        await self._harness_of[case.name].slots.acquire()
        if self._budget.spent:
            raise BudgetSpent
        new_traffic = self._reuse.for_replay if replay else self._reuse.live
        return self._redactor.record(await self._trial(case, number, "confirming", new_traffic))

    @property
    def has_control(self) -> bool:
        return self._base_agent is not None and not (self._control and self._control.problem)

    async def control_trial(
        self, case_name: str, number: int, *, replay: bool = False
    ) -> Trial | None:
        case = self._case_by_name[case_name]
        # It takes one of the head's slots: with `concurrency: 1`, the two may share a database.
        async with self._harness_of[case.name].slots:
            if self._base_agent is None or not self.has_control:
                return None
            if self._budget.spent:
                raise BudgetSpent
            traffic = self._reuse.for_replay(case) if replay else self._reuse.live(case)
            try:
                transcript = await self._base_agent.converse(case, number, traffic)
            except NoControl as problem:
                # A run with no baseline prints no comparison, and a real tool may have run.
                if isinstance(problem, UnsafeControl) and self.has_control:
                    note = f"The base commit is no control, since {problem}."
                    self._progress.notice(self._redactor.text(note))
                self.reject_control(str(problem))
                return None
            transcript = self._removed_tools.marked(case, transcript)
            attempt = Attempt(transcript, await replay_of(traffic))
            self._budget.add_conversation(transcript, attempt.replay)
        trial = await self._grade(case, number, "control", attempt)
        trial = self._without_credentials(self._unseen_in_controls.add(case, trial, transcript)[0])
        if not self.has_control:
            return None
        self._control = self._control or Control(
            commit=self._base_agent.commit, trusted=self._plan.trusts_control
        )
        self._control_trials.append(trial)
        self._progress.finished(trial := self._redactor.record(trial))
        return trial

    def reject_control(self, problem: str) -> None:
        if self._base_agent is not None and self.has_control:
            self._control = Control(commit=self._base_agent.commit, problem=problem)
            self._control_trials.clear()

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        harness = self._harness_of[self._case_by_name[request.case_name].name]
        return await harness.evidence.confirmed_answer(request, earlier)

    def results(self) -> RunResult:
        """Returns what has been graded so far, redacted."""
        results = self._plan.results(self._graded.values())
        of_mocks = (notice for harness in self._harnesses for notice in harness.notices)
        results = replace(
            results,
            notices=(*results.notices, *self._budget.warnings, *self._attempts.notices, *of_mocks),
            run=results.run.model_copy(update={"control": self._control}),
            controls=tuple(sorted(self._control_trials, key=lambda t: (t.case, t.number))),
            recordings=tuple(self._reuse.kept),
            baseline_evidence=tuple(item for _, item in sorted(self.baseline_evidence.items())),
        )
        return self._redactor.record(results)

    def partial_results(self) -> RunResult:
        """Returns an interrupted run's results. An unfinished trial is errored, never left out."""
        stopped_by = self._budget.spent
        cause = "spent its budget" if stopped_by else "was interrupted"
        fault = Fault(kind="interrupted", message=f"the run {cause} before this finished")
        give_up = time.monotonic() + _LAST_GRADING_SECONDS
        graded = dict(self._graded)
        for case, number in self._plan.trials():
            if (key := (case.name, number)) in graded:
                continue
            resumed = self._journal.earlier_attempt(case, number, confirming=False)
            attempt = self._ungraded.get(key) or resumed
            if attempt is None or time.monotonic() > give_up:
                attempt = Attempt(ended_early(case, (), fault), None)
            without_judges = grade_case(case, attempt.transcript, number=number)
            graded[key] = self._without_credentials(replace(without_judges, replay=attempt.replay))
        results = self._plan.results(graded.values(), partial=True)
        run = results.run.model_copy(update={"stopped_by": stopped_by})
        return self._redactor.record(replace(results, run=run))

    async def close(self, *, finished: bool) -> None:
        self._journal.close(finished=finished)
        closing = [self._base_agent.close()] if self._base_agent else []
        await asyncio.gather(self._grader.close(), *(h.close() for h in self._harnesses), *closing)

    async def _trial(
        self, case: Case, number: int, purpose: Purpose, new_traffic: NewTraffic
    ) -> Trial:
        """Runs and grades one trial, and frees the slot that the caller took."""
        key, confirming = (case.name, number), purpose == "confirming"
        if attempt := self._journal.earlier_attempt(case, number, confirming=confirming):
            self._harness_of[case.name].slots.release()
        else:
            attempt = await self._converse(case, number, new_traffic, confirming=confirming)
            self._journal.add_attempt(case, number, attempt, confirming=confirming)
        if not attempt.ended_in("timeout"):
            self._answered.add(case.name)
        attempt = replace(attempt, transcript=self._removed_tools.marked(case, attempt.transcript))
        self._ungraded[key] = attempt
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEAD_START_SECONDS):
                await self._attempts.all_started.wait()
        trial = await self._grade(case, number, purpose, attempt)
        updated = self._unseen_calls.add(case, trial, attempt.transcript)
        trial, *earlier = map(self._without_credentials, updated)
        self._graded.update({(each.case, each.number): each for each in (trial, *earlier)})
        del self._ungraded[key]
        self._keep_recording(case, trial, attempt.traffic)
        self._progress.finished(trial if trial.passed else self._redactor.record(trial))
        return trial

    async def _converse(
        self, case: Case, number: int, new_traffic: NewTraffic, *, confirming: bool
    ) -> Attempt:
        """Frees the caller's slot as soon as the agent has replied."""
        slots = self._harness_of[case.name].slots
        if confirming and case.name not in self._answered:
            # It may hang, and only a trial with nothing running beside it can show that.
            slots.release()
            return await self._attempts.run_alone(case, number, new_traffic)
        try:
            attempt = await self._attempts.run(case, number, new_traffic)
        finally:
            slots.release()
        self._ungraded[case.name, number] = attempt
        attempt = await self._attempts.with_late_spans(case, number, attempt)
        # Rerunning a replay would only meet the same missing response again.
        is_replay = confirming and attempt.replay is not None
        if self._budget.spent or is_replay or not is_worth_a_rerun(case, attempt):
            return attempt
        return await self._attempts.rerun(case, number, attempt, new_traffic)

    async def _grade(self, case: Case, number: int, purpose: Purpose, attempt: Attempt) -> Trial:
        transcript, replay = attempt.transcript, attempt.replay
        # A live trial after the first must be independent of it, the judge's answers included.
        asking = self._asking if purpose == "first" or replay else "afresh"
        gatherer = self._harness_of[case.name].evidence
        gather = partial(gatherer.gather, case, transcript, asking=asking)
        trial = await self._grader.grade(case, transcript, gather, number, purpose)
        return replace(trial, replay=replay) if replay else trial

    def _without_credentials(self, trial: Trial) -> Trial:
        return without_credentials(trial, self._case_by_name[trial.case], self._redactor)

    def _keep_recording(self, case: Case, trial: Trial, traffic: Traffic | None) -> None:
        if traffic is None:
            if recording := self._journal.earlier_recording(case, trial.number):
                self._reuse.restore(recording, trial)
        elif recording := self._reuse.keep(case, trial, traffic):
            self._journal.add_recording(recording)

    @cached_property
    def _case_by_name(self) -> dict[str, Case]:
        """Finds a case by its own name, or by the masked one that it is stored under."""
        masked = {self._redactor.text(case.name): case for case in self._plan.cases}
        return masked | {case.name: case for case in self._plan.cases}
