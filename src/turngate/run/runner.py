"""A run in progress: it runs, journals and grades trials, and knows which have finished."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from turngate.checks.grade import grade_case
from turngate.checks.libraries import check_resources
from turngate.compare.comparison import Baseline
from turngate.errors import FaultKind
from turngate.results.atomic import is_stream
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.journal import Journal, JournalEntry
from turngate.results.record import Control, Purpose, RunResult, Trial
from turngate.results.transcript import Fault, Transcript, graded_parts
from turngate.run.budget import Budget, BudgetSpent
from turngate.run.control import BaseAgent, NoControl
from turngate.run.conversation import ended_early
from turngate.run.earlier_turns import earlier_turns
from turngate.run.evidence import Asking, VerdictCache
from turngate.run.grading_process import GradingProcess
from turngate.run.harness import harnesses_by_case
from turngate.run.options import Progress
from turngate.run.plan import Plan
from turngate.run.reruns import Reruns
from turngate.run.suite_files import agents_digest
from turngate.secrets.redaction import Redactor, is_masked
from turngate.suite.models import Case
from turngate.text import listed, quote

# GitHub kills a cancelled job about seven seconds after its first signal.
_LAST_GRADING_SECONDS = 1.5

TrialKey = tuple[str, int]


class Runner:
    def __init__(
        self,
        plan: Plan,
        env: Mapping[str, str],
        cwd: Path,
        progress: Progress,
        base_agent: BaseAgent | None,
    ) -> None:
        self._budget = Budget(*plan.budgets, warn=progress.notice)
        self._verdicts = VerdictCache()
        self._verdicts.on_usage = self._budget.add
        self._base_agent = base_agent
        self._control: Control | None = None
        self._controls: list[Trial] = []
        self._plan, self._progress = plan, progress
        self._harness_of = harnesses_by_case(plan, env, cwd, self._verdicts)
        self._harnesses = list(dict.fromkeys(self._harness_of.values()))
        secrets = [secret for harness in self._harnesses for secret in harness.secrets]
        self.redactor = Redactor.from_environment(env, secrets)
        self._grader = GradingProcess(env, cwd)
        self._journal: Journal | None = None
        self._resumed: dict[tuple[str, int, bool], Transcript] = {}
        self._ungraded: dict[TrialKey, Transcript] = {}
        self._graded: dict[TrialKey, Trial] = {}
        # What judges and code graders now say of the baseline's replies, by key.
        self.baseline_evidence: dict[str, Evidence] = {}
        self._asking: Asking = "reuse"
        self._reruns, self._all_tried, self._alone = Reruns(), asyncio.Event(), asyncio.Lock()
        # The cases that answered when they were run again, and why they had not at first.
        self._recovered: dict[str, str] = {}
        self._answered: set[str] = set()
        # With `--from-turn`, what each case takes from the baseline.
        self._earlier: Mapping[str, Transcript] = {}

    def open_journal(self) -> None:
        options = self._plan.options
        if options.output is None or is_stream(options.output):
            return
        agents = ((harness.resolved.settings, harness.runtime) for harness in self._harnesses)
        self._journal = Journal.open(
            options.output,
            suite=self._plan.digest,
            agent=agents_digest(agents),
            resume=options.resume,
        )
        self._verdicts.on_new = lambda evidence: self._append(JournalEntry(evidence=evidence))
        for entry in map(self.redactor.restored, self._journal.earlier):
            if entry.evidence is not None:
                self._verdicts.remember([entry.evidence])
            # Grading a mask could pass a reply that leaked, so that conversation is run again.
            elif not is_masked(graded_parts(entry.turns)) and not _ended_in(entry.turns, "outage"):
                self._resumed[entry.case, entry.trial, entry.confirming] = entry.turns
        if self._journal.set_aside is not None:
            self._progress.notice(
                f"Starting anew, as --resume was not given. "
                f"The interrupted run's journal is now {self._journal.set_aside.name}."
            )
        elif options.resume:
            self._progress.notice(f"Resuming with {len(self._resumed):,} finished conversations.")

    async def run_first_trials(self, baseline: Baseline | None) -> None:
        """Raises `BudgetSpent`, once those that had started are graded."""
        if baseline is not None:
            self._verdicts.remember(e for trial in baseline.results.trials for e in trial.evidence)
            self._asking = "verify"
        if self._plan.options.from_turn is not None:
            base = None if baseline is None else self.redactor.restored(baseline.results)
            self._earlier = earlier_turns(self._plan, base)
        check_resources(self._plan.cases)
        with self.redactor.masking_errors():
            for harness in self._harnesses:
                await harness.start()
        trials = list(self._plan.trials())
        self._progress.planned(len(trials))
        async with asyncio.TaskGroup() as tasks:
            for case, trial in trials:
                # Taken before the task exists, so that a large suite has few tasks at a time.
                await (slots := self._harness_of[case.name].slots).acquire()
                if self._budget.spent and not self._journalled(case, trial, confirming=False):
                    slots.release()
                else:
                    tasks.create_task(self._trial(case, trial, "first"))
            self._all_tried.set()
        if len(self._graded) < len(trials):
            raise BudgetSpent

    def has_recording(self, case_name: str) -> bool:
        return False

    async def confirming_trial(self, case_name: str, number: int, *, replay: bool = False) -> Trial:
        case = self._case_by_name[case_name]
        await self._harness_of[case.name].slots.acquire()
        if self._budget.spent:
            raise BudgetSpent
        return self.redactor.record(await self._trial(case, number, "confirming"))

    @property
    def has_control(self) -> bool:
        return self._base_agent is not None and not (self._control and self._control.problem)

    async def control_trial(
        self, case_name: str, number: int, *, replay: bool = False
    ) -> Trial | None:
        case = self._case_by_name[case_name]
        harness = self._harness_of[case.name]
        # One of the head's slots: with `concurrency: 1`, the two may share a database.
        async with harness.slots:
            if self._base_agent is None or not self.has_control:
                return None
            if self._budget.spent:
                raise BudgetSpent
            try:
                transcript = await self._base_agent.converse(case, number)
            except NoControl as problem:
                self.reject_control(str(problem))
                return None
            self._budget.add_conversation(transcript)
        evidence = await harness.evidence.gather(case, transcript, asking="afresh")
        trial = await self._grader.grade(case, transcript, evidence, number, "control")
        if not self.has_control:
            return None
        self._control = self._control or Control(
            commit=self._base_agent.commit, trusted=self._plan.trusts_control
        )
        self._controls.append(trial)
        self._progress.finished(trial := self.redactor.record(trial))
        return trial

    def reject_control(self, problem: str) -> None:
        if self._base_agent is not None and self.has_control:
            self._control = Control(commit=self._base_agent.commit, problem=problem)
            self._controls.clear()

    async def confirmed_answer(
        self, request: EvidenceRequest, earlier: Evidence | None
    ) -> Evidence:
        harness = self._harness_of[self._case_by_name[request.case_name].name]
        return await harness.evidence.confirmed_answer(request, earlier)

    def results(self) -> RunResult:
        """What has been graded so far, redacted."""
        results = self._plan.results(self._graded.values())
        notices = (*results.notices, *self._budget.warnings)
        if self._recovered:
            names, cause = sorted(self._recovered), self._recovered[min(self._recovered)]
            notices += (f"Run again, after no reply at first ({quote(cause)}): {listed(names)}.",)
        results = replace(
            results,
            notices=notices,
            run=results.run.model_copy(update={"control": self._control}),
            controls=tuple(sorted(self._controls, key=lambda trial: (trial.case, trial.number))),
            baseline_evidence=tuple(item for _, item in sorted(self.baseline_evidence.items())),
        )
        return self.redactor.record(results)

    def partial_results(self) -> RunResult:
        """The results of an interrupted run. An unfinished trial is errored, never left out."""
        stopped_by = self._budget.spent
        cause = "spent its budget" if stopped_by else "was interrupted"
        fault = Fault(kind="interrupted", message=f"the run {cause} before this finished")
        give_up = time.monotonic() + _LAST_GRADING_SECONDS
        graded = dict(self._graded)
        for case, trial in self._plan.trials():
            if (key := (case.name, trial)) not in graded:
                said = self._ungraded.get(key) or self._journalled(case, trial, confirming=False)
                if said is None or time.monotonic() > give_up:
                    said = ended_early(case, (), fault)
                graded[key] = grade_case(case, said, number=trial)
        results = self._plan.results(graded.values(), partial=True)
        run = results.run.model_copy(update={"stopped_by": stopped_by})
        return self.redactor.record(replace(results, run=run))

    async def close(self, *, finished: bool) -> None:
        if self._journal is not None:
            self._journal.close(finished=finished)
        closing = [self._base_agent.close()] if self._base_agent else []
        await asyncio.gather(self._grader.close(), *(h.close() for h in self._harnesses), *closing)

    async def _trial(self, case: Case, number: int, purpose: Purpose) -> Trial:
        """Runs and grades one. Frees the caller's slot as soon as the agent has replied."""
        harness, key = self._harness_of[case.name], (case.name, number)
        confirming = purpose == "confirming"
        # What has never answered may hang. Only a trial with nothing beside it can show that.
        may_hang = confirming and case.name not in self._answered
        try:
            transcript = resumed = self._journalled(case, number, confirming=confirming)
            if transcript is None and not may_hang:
                transcript = await self._converse(case, number)
        finally:
            harness.slots.release()
        if transcript is None:
            transcript = await self._converse_alone(case, number)
        elif resumed is None:
            self._ungraded[key] = transcript
            transcript = await self._completed(case, number, transcript)
            if not self._budget.spent and _is_worth_a_rerun(case, transcript):
                transcript = await self._rerun(case, number, transcript)
        if resumed is None:
            turns = tuple(transcript)
            self._append(
                JournalEntry(case=case.name, trial=number, confirming=confirming, turns=turns)
            )
        if not _ended_in(transcript, "timeout"):
            self._answered.add(case.name)
        self._ungraded[key] = transcript
        asking = "afresh" if confirming else self._asking
        evidence = await harness.evidence.gather(case, transcript, asking=asking)
        trial = await self._grader.grade(case, transcript, evidence, number, purpose)
        self._graded[key] = trial
        del self._ungraded[key]
        self._progress.finished(trial if trial.passed else self.redactor.record(trial))
        return trial

    async def _rerun(self, case: Case, trial: int, spoiled: Transcript) -> Transcript:
        await self._all_tried.wait()
        transcript = await self._reruns.until_recovered(
            spoiled, partial(self._converse_alone, case, trial), partial(_is_worth_a_rerun, case)
        )
        if transcript[-1].fault is None and (fault := spoiled[-1].fault):
            self._recovered[case.name] = fault.message
        return transcript

    async def _converse_alone(self, case: Case, trial: int) -> Transcript:
        """Runs a conversation with every slot taken, so that no other slows it."""
        async with self._alone, AsyncExitStack() as slots:
            for harness in self._harnesses:
                for _ in range(harness.runtime.concurrency):
                    await slots.enter_async_context(harness.slots)
            transcript = await self._converse(case, trial)
        return await self._completed(case, trial, transcript)

    async def _completed(self, case: Case, trial: int, transcript: Transcript) -> Transcript:
        """With what spans that came after the reply have added."""
        whole = await self._harness_of[case.name].completed(case, trial, transcript)
        if whole is not transcript:
            self._budget.add_late(transcript, whole)
        return whole

    async def _converse(self, case: Case, trial: int) -> Transcript:
        earlier = self._earlier.get(case.name, ())
        transcript = await self._harness_of[case.name].converse(case, trial, earlier)
        self._budget.add_conversation(transcript[len(earlier) :])
        return transcript

    def _journalled(self, case: Case, number: int, *, confirming: bool) -> Transcript | None:
        """The trial as the resumed run had it, if it has every turn."""
        turns = self._resumed.get((case.name, number, confirming), ())
        return turns if len(turns) == len(case.turns) else None

    def _append(self, entry: JournalEntry) -> None:
        if self._journal is not None:
            self._journal.append(self.redactor.record(entry))

    @cached_property
    def _case_by_name(self) -> dict[str, Case]:
        """Each case by its own name, and by the masked one that it is stored under."""
        masked = {self.redactor.text(case.name): case for case in self._plan.cases}
        return masked | {case.name: case for case in self._plan.cases}


def _ended_in(transcript: Transcript, kind: FaultKind) -> bool:
    return any(turn.fault is not None and turn.fault.kind == kind for turn in transcript[-1:])


def _is_worth_a_rerun(case: Case, transcript: Transcript) -> bool:
    fault = transcript[-1].fault
    if fault is None or fault.lasting or fault.kind not in ("outage", "timeout"):
        return False
    # A rerun takes this trial's place, and must not wipe out a forbidden call or a leak.
    turns = grade_case(case, transcript).turns
    return not any(check.forbidden for turn in turns for check in turn.checks)
