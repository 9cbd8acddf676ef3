"""A run in progress: it runs, journals and grades trials, and knows which have finished."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from turngate.checks.grade import grade_case
from turngate.checks.libraries import check_resources
from turngate.compare.comparison import Baseline
from turngate.errors import FaultKind
from turngate.observe.traffic import Traffic
from turngate.results.atomic import is_stream
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.journal import Journal, JournalEntry
from turngate.results.record import Control, Purpose, RunResult, Trial
from turngate.results.recording import Recording, Replay
from turngate.results.transcript import Fault, Transcript, graded_parts
from turngate.run.budget import Budget, BudgetSpent
from turngate.run.conditions import ignored_conditions, trial_conditions
from turngate.run.control import BaseAgent, NoControl
from turngate.run.conversation import ended_early
from turngate.run.earlier_turns import earlier_turns
from turngate.run.evidence import Asking, VerdictCache
from turngate.run.grading_process import GradingProcess
from turngate.run.harness import harnesses_by_case
from turngate.run.options import Progress
from turngate.run.plan import Plan
from turngate.run.reruns import Reruns
from turngate.run.reuse import Reuse, replay_of
from turngate.secrets.redaction import Redactor, is_masked
from turngate.suite.models import Case
from turngate.text import listed, quote

# GitHub kills a cancelled job about seven seconds after its first signal.
_LAST_GRADING_SECONDS = 1.5

TrialKey = tuple[str, int]
NewTraffic = Callable[[Case], Traffic]


@dataclass(frozen=True, slots=True)
class _Attempt:
    """One run of a conversation. A trial takes several when an outage spoils the first."""

    transcript: Transcript
    replay: Replay | None
    # None when it comes from the journal.
    traffic: Traffic | None = None


class Runner:
    def __init__(
        self,
        plan: Plan,
        env: Mapping[str, str],
        cwd: Path,
        progress: Progress,
        baseline: Baseline | None,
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
        self._reuse = Reuse(plan, baseline, self.redactor)
        self._grader = GradingProcess(env, cwd)
        self._journal: Journal | None = None
        self._resumed: dict[tuple[str, int, bool], _Attempt] = {}
        self._resumed_recordings: dict[TrialKey, Recording] = {}
        self._ungraded: dict[TrialKey, _Attempt] = {}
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

    def open_journal(self, baseline: Baseline | None, env: Mapping[str, str], cwd: Path) -> None:
        options = self._plan.options
        if options.output is None or is_stream(options.output):
            return
        self._journal = Journal.open(
            options.output,
            trial_conditions(self._plan, baseline, env, cwd),
            resume=options.resume,
            ignored=ignored_conditions(env),
        )
        self._verdicts.on_new = lambda evidence: self._append(JournalEntry(evidence=evidence))
        for entry in map(self.redactor.restored, self._journal.earlier):
            if entry.evidence is not None:
                self._verdicts.remember([entry.evidence])
            elif (recording := entry.recording) is not None:
                self._resumed_recordings[recording.case, recording.trial] = recording
            # Grading a mask could pass a reply that leaked, so that conversation is run again.
            elif not is_masked(graded_parts(entry.turns)) and not _ended_in(entry.turns, "outage"):
                attempt = _Attempt(entry.turns, entry.replay)
                self._resumed[entry.case, entry.trial, entry.confirming] = attempt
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
                    tasks.create_task(
                        self._trial(case, trial, "first", self._reuse.for_first_trial)
                    )
            self._all_tried.set()
        if len(self._graded) < len(trials):
            raise BudgetSpent

    def has_recording(self, case_name: str) -> bool:
        return self._reuse.has_recording(self._case_by_name[case_name])

    async def confirming_trial(self, case_name: str, number: int, *, replay: bool = False) -> Trial:
        """With `replay`, the base's recording answers it, and no request is sent live."""
        case = self._case_by_name[case_name]
        await self._harness_of[case.name].slots.acquire()
        if self._budget.spent:
            raise BudgetSpent
        new_traffic = self._reuse.for_replay if replay else self._reuse.live
        return self.redactor.record(await self._trial(case, number, "confirming", new_traffic))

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
            traffic = self._reuse.for_replay(case) if replay else self._reuse.live(case)
            try:
                transcript = await self._base_agent.converse(case, number, traffic)
            except NoControl as problem:
                self.reject_control(str(problem))
                return None
            attempt = _Attempt(transcript, await replay_of(traffic))
            self._budget.add_conversation(transcript, attempt.replay)
        trial = await self._grade(case, number, "control", attempt)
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
            recordings=tuple(self._reuse.kept),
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
                attempt = self._ungraded.get(key) or self._journalled(case, trial, confirming=False)
                if attempt is None or time.monotonic() > give_up:
                    attempt = _Attempt(ended_early(case, (), fault), None)
                quickly = grade_case(case, attempt.transcript, number=trial)
                graded[key] = replace(quickly, replay=attempt.replay)
        results = self._plan.results(graded.values(), partial=True)
        run = results.run.model_copy(update={"stopped_by": stopped_by})
        return self.redactor.record(replace(results, run=run))

    async def close(self, *, finished: bool) -> None:
        if self._journal is not None:
            self._journal.close(finished=finished)
        closing = [self._base_agent.close()] if self._base_agent else []
        await asyncio.gather(self._grader.close(), *(h.close() for h in self._harnesses), *closing)

    async def _trial(
        self, case: Case, number: int, purpose: Purpose, new_traffic: NewTraffic
    ) -> Trial:
        """Runs and grades one. Frees the caller's slot as soon as the agent has replied."""
        harness, key = self._harness_of[case.name], (case.name, number)
        confirming = purpose == "confirming"
        # What has never answered may hang. Only a trial with nothing beside it can show that.
        may_hang = confirming and case.name not in self._answered
        try:
            attempt = resumed = self._journalled(case, number, confirming=confirming)
            if attempt is None and not may_hang:
                attempt = await self._converse(case, number, new_traffic)
        finally:
            harness.slots.release()
        if attempt is None:
            attempt = await self._converse_alone(case, number, new_traffic)
        elif resumed is None:
            self._ungraded[key] = attempt
            attempt = await self._completed(case, number, attempt)
            # A replay of a confirming trial would only meet the same refusal again.
            is_replay = confirming and attempt.replay is not None
            if not (self._budget.spent or is_replay) and _is_worth_a_rerun(case, attempt):
                attempt = await self._rerun(case, number, attempt, new_traffic)
        if resumed is None:
            entry = JournalEntry(
                case=case.name,
                trial=number,
                confirming=confirming,
                turns=tuple(attempt.transcript),
                replay=attempt.replay,
            )
            self._append(entry)
        if not _ended_in(attempt.transcript, "timeout"):
            self._answered.add(case.name)
        self._ungraded[key] = attempt
        trial = self._graded[key] = await self._grade(case, number, purpose, attempt)
        del self._ungraded[key]
        self._keep_recording(case, trial, attempt.traffic)
        self._progress.finished(trial if trial.passed else self.redactor.record(trial))
        return trial

    async def _grade(self, case: Case, number: int, purpose: Purpose, attempt: _Attempt) -> Trial:
        transcript, replay = attempt.transcript, attempt.replay
        # A live trial after the first must be independent of it, the judge's answers included.
        asking = self._asking if purpose == "first" or replay else "afresh"
        evidence = await self._harness_of[case.name].evidence.gather(
            case, transcript, asking=asking
        )
        trial = await self._grader.grade(case, transcript, evidence, number, purpose)
        return replace(trial, replay=replay) if replay else trial

    def _keep_recording(self, case: Case, trial: Trial, traffic: Traffic | None) -> None:
        if traffic is None:
            if recording := self._resumed_recordings.get((case.name, trial.number)):
                self._reuse.restore(recording, trial)
        elif recording := self._reuse.keep(case, trial, traffic):
            self._append(JournalEntry(recording=recording))

    async def _rerun(
        self, case: Case, trial: int, spoiled: _Attempt, new_traffic: NewTraffic
    ) -> _Attempt:
        await self._all_tried.wait()
        again = partial(self._converse_alone, case, trial, new_traffic)
        attempt = await self._reruns.until_recovered(
            spoiled, again, partial(_is_worth_a_rerun, case)
        )
        if attempt.transcript[-1].fault is None and (fault := spoiled.transcript[-1].fault):
            self._recovered[case.name] = fault.message
        return attempt

    async def _converse_alone(self, case: Case, trial: int, new_traffic: NewTraffic) -> _Attempt:
        """Runs a conversation with every slot taken, so that no other slows it."""
        async with self._alone, AsyncExitStack() as slots:
            for harness in self._harnesses:
                for _ in range(harness.runtime.concurrency):
                    await slots.enter_async_context(harness.slots)
            attempt = await self._converse(case, trial, new_traffic)
        return await self._completed(case, trial, attempt)

    async def _completed(self, case: Case, trial: int, attempt: _Attempt) -> _Attempt:
        """With what spans that came after the reply have added."""
        whole = await self._harness_of[case.name].completed(case, trial, attempt.transcript)
        if whole is attempt.transcript:
            return attempt
        if not (attempt.replay and attempt.replay.unchanged):
            self._budget.add_late(attempt.transcript, whole)
        return replace(attempt, transcript=whole)

    async def _converse(self, case: Case, trial: int, new_traffic: NewTraffic) -> _Attempt:
        earlier, traffic = self._earlier.get(case.name, ()), new_traffic(case)
        transcript = await self._harness_of[case.name].converse(case, trial, traffic, earlier)
        replay = await replay_of(traffic)
        self._budget.add_conversation(transcript[len(earlier) :], replay)
        if replay is None or not traffic.must_start_again:
            return _Attempt(transcript, replay, traffic)
        live = await self._converse(case, trial, self._reuse.live)
        return replace(live, replay=replay.model_copy(update={"saved": None}))

    def _journalled(self, case: Case, number: int, *, confirming: bool) -> _Attempt | None:
        """The trial as the resumed run had it, if it has every turn."""
        attempt = self._resumed.get((case.name, number, confirming))
        return attempt if attempt and len(attempt.transcript) == len(case.turns) else None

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


def _is_worth_a_rerun(case: Case, attempt: _Attempt) -> bool:
    fault = attempt.transcript[-1].fault
    if fault is None or fault.lasting or fault.kind not in ("outage", "timeout"):
        return False
    # A rerun takes this trial's place, and must not wipe out a forbidden call or a leak.
    turns = grade_case(case, attempt.transcript).turns
    return not any(check.forbidden for turn in turns for check in turn.checks)
