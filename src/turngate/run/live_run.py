"""A run in progress: it holds, journals and grades trials, and knows which have finished."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from turngate.checks.case import grade_case
from turngate.checks.libraries import check_resources
from turngate.compare.comparison import Baseline
from turngate.errors import FaultKind, UsageError
from turngate.results.atomic import is_stream
from turngate.results.evidence import Evidence, EvidenceRequest
from turngate.results.journal import Entry, Journal, RunIdentity
from turngate.results.record import CaseResult, Results
from turngate.results.transcript import Fault, Transcript
from turngate.run.assessors import Asking
from turngate.run.conversation import ended_early
from turngate.run.grader import Grader
from turngate.run.identity import agents_digest
from turngate.run.options import Progress
from turngate.run.plan import Plan
from turngate.run.reruns import Reruns
from turngate.run.stage import stages_by_case
from turngate.run.verdicts import Verdicts
from turngate.secrets.redaction import Redactor, is_masked
from turngate.suite.models import Case
from turngate.text import listed, quote

# GitHub kills a cancelled job about seven seconds after its first signal.
_LAST_GRADING_SECONDS = 1.5

TrialKey = tuple[str, int]


class LiveRun:
    """Also the `Trials` that confirmation draws on."""

    def __init__(self, plan: Plan, env: Mapping[str, str], cwd: Path, progress: Progress) -> None:
        self._verdicts = Verdicts()
        self._plan, self._progress = plan, progress
        self._stage_of = stages_by_case(plan, env, cwd, self._verdicts)
        self._stages = list(dict.fromkeys(self._stage_of.values()))
        secrets = [secret for stage in self._stages for secret in stage.secrets]
        self.redactor = Redactor.from_environment(env, secrets)
        self._grader = Grader(env, cwd)
        self._journal: Journal | None = None
        self._resumed: dict[TrialKey, Entry] = {}
        self._ungraded: dict[TrialKey, Transcript] = {}
        self._graded: dict[TrialKey, CaseResult] = {}
        self._by_name: dict[str, Case] = {}
        self._env = env
        self._asking: Asking = "reuse"
        self._reruns, self._all_tried, self._alone = Reruns(), asyncio.Event(), asyncio.Lock()
        # The conversations that answered when they were run again, and why they had not at first.
        self._recovered: dict[str, str] = {}
        self._answered: set[str] = set()

    def open_journal(self) -> None:
        options = self._plan.options
        if options.output is None or is_stream(options.output):
            return
        agents = ((stage.resolved.settings, stage.runtime) for stage in self._stages)
        identity = RunIdentity(self._plan.digest, agents_digest(agents))
        self._journal = Journal.open(options.output, identity, resume=options.resume)
        self._verdicts.on_new = lambda evidence: self._append(Entry(evidence=evidence))
        for entry in map(self.redactor.restored, self._journal.earlier):
            if entry.evidence is not None:
                self._verdicts.remember([entry.evidence])
            # Grading a mask could pass a reply that leaked, so that conversation is run again.
            elif not is_masked(entry.turns) and not _ended_in(entry.turns, "outage"):
                self._resumed[entry.case, entry.trial] = entry
        if self._journal.set_aside is not None:
            self._progress.notice(
                f"Starting anew, as --resume was not given. "
                f"The interrupted run's journal is now {self._journal.set_aside.name}."
            )
        elif options.resume:
            self._progress.notice(f"Resuming with {len(self._resumed):,} finished conversations.")

    async def converse(self, baseline: Baseline | None) -> Results:
        if baseline is not None:
            self._verdicts.remember(e for r in baseline.results.results for e in r.evidence())
            self._asking = "verify"
        await self._start()
        await self._first_pass()
        if baseline is None:
            return self._results()
        from turngate.compare.regrading import with_secrets
        from turngate.run.confirm import confirm

        # As the comparison will see them, which knows only the environment's secrets.
        redactor = Redactor.from_environment(self._env)
        base, head = with_secrets(baseline.results, self._results(), redactor)
        confirmed = await confirm(replace(baseline, results=base), head, self, self._plan.confirm)
        return self._results(confirmed.baseline_evidence)

    async def _start(self) -> None:
        check_resources(self._plan.cases)
        try:
            for stage in self._stages:
                await stage.start()
        except UsageError as error:
            # It may quote what the agent printed, and the action posts it.
            if (redacted := self.redactor.text(str(error))) != str(error):
                raise UsageError(redacted) from None
            raise

    async def _first_pass(self) -> None:
        trials = list(self._plan.trials())
        self._progress.planned(len(trials))
        async with asyncio.TaskGroup() as tasks:
            for case, trial in trials:
                # Taken before the task exists, so that a large suite has few tasks at a time.
                await self._stage_of[case.name].slots.acquire()
                tasks.create_task(self._trial(case, trial, confirming=False))
            self._all_tried.set()

    async def run(self, case_name: str, trial: int) -> CaseResult:
        case = self._case_named(case_name)
        await self._stage_of[case.name].slots.acquire()
        return self.redactor.record(await self._trial(case, trial, confirming=True))

    async def settle(self, request: EvidenceRequest, earlier: Evidence | None) -> Evidence:
        stage = self._stage_of[self._case_named(request.case_name).name]
        return await stage.assessors.settle(request, earlier)

    def _results(self, baseline_evidence: tuple[Evidence, ...] = ()) -> Results:
        results = self._plan.results(self._graded.values())
        notices = results.notices
        if self._recovered:
            names, cause = sorted(self._recovered), self._recovered[min(self._recovered)]
            notices += (f"Run again, after no reply at first ({quote(cause)}): {listed(names)}.",)
        update = {"notices": notices, "baseline_evidence": baseline_evidence}
        return self.redactor.record(results.model_copy(update=update))

    def partial_results(self) -> Results:
        """Every planned trial is there: an unfinished one is errored, never left out."""
        fault = Fault(kind="interrupted", message="the run was interrupted before this finished")
        give_up = time.monotonic() + _LAST_GRADING_SECONDS
        graded = dict(self._graded)
        for case, trial in self._plan.trials():
            if (case.name, trial) not in graded:
                held = self._ungraded.get((case.name, trial)) or self._held_earlier(case, trial)
                if held is None or time.monotonic() > give_up:
                    held = ended_early(case, (), fault)
                graded[case.name, trial] = grade_case(case, held, trial=trial)
        return self.redactor.record(self._plan.results(graded.values(), partial=True))

    async def close(self, *, finished: bool) -> None:
        if self._journal is not None:
            self._journal.close(finished=finished)
        await asyncio.gather(self._grader.close(), *(stage.close() for stage in self._stages))

    async def _trial(self, case: Case, trial: int, *, confirming: bool) -> CaseResult:
        """Gives back the slot that the caller took, as soon as the agent is done with."""
        stage, key = self._stage_of[case.name], (case.name, trial)
        # What has never answered may hang. Only a trial with nothing beside it can show that.
        may_hang = confirming and case.name not in self._answered
        try:
            transcript = earlier = self._held_earlier(case, trial, confirming=confirming)
            if transcript is None and not may_hang:
                transcript = await stage.hold(case, trial)
        finally:
            stage.slots.release()
        if transcript is None:
            transcript = await self._hold_alone(case, trial)
        elif earlier is None and _is_worth_a_rerun(case, transcript):
            self._ungraded[key] = transcript
            transcript = await self._rerun(case, trial, transcript)
        if earlier is None:
            self._append(
                Entry(case=case.name, trial=trial, confirming=confirming, turns=transcript)
            )
        if not _ended_in(transcript, "timeout"):
            self._answered.add(case.name)
        self._ungraded[key] = transcript
        asking = "afresh" if confirming else self._asking
        evidence = await stage.assessors.gather(case, transcript, asking=asking)
        result = await self._grader.grade(
            case, transcript, evidence, trial=trial, confirming=confirming
        )
        self._graded[key] = result
        del self._ungraded[key]
        self._progress.finished(result if result.passed else self.redactor.record(result))
        return result

    async def _rerun(self, case: Case, trial: int, spoiled: Transcript) -> Transcript:
        await self._all_tried.wait()
        transcript = await self._reruns.until_whole(
            spoiled, partial(self._hold_alone, case, trial), partial(_is_worth_a_rerun, case)
        )
        if transcript[-1].fault is None and (fault := spoiled[-1].fault):
            self._recovered[case.name] = fault.message
        return transcript

    async def _hold_alone(self, case: Case, trial: int) -> Transcript:
        """With every slot taken, so that no other conversation slows it."""
        async with self._alone, AsyncExitStack() as slots:
            for stage in self._stages:
                for _ in range(stage.runtime.concurrency):
                    await slots.enter_async_context(stage.slots)
            return await self._stage_of[case.name].hold(case, trial)

    def _held_earlier(
        self, case: Case, trial: int, *, confirming: bool = False
    ) -> Transcript | None:
        if not self._resumed:
            return None
        entry = self._resumed.get((case.name, trial))
        usable = entry and entry.confirming == confirming and len(entry.turns) == len(case.turns)
        return entry.turns if entry and usable else None

    def _append(self, entry: Entry) -> None:
        if self._journal is not None:
            self._journal.append(self.redactor.record(entry))

    def _case_named(self, name: str) -> Case:
        """By its own name, or by the one that it is stored under."""
        if not self._by_name:
            self._by_name = {self.redactor.text(case.name): case for case in self._plan.cases}
            self._by_name.update((case.name, case) for case in self._plan.cases)
        return self._by_name[name]


def _ended_in(transcript: Transcript, *kinds: FaultKind) -> bool:
    return any(turn.fault is not None and turn.fault.kind in kinds for turn in transcript[-1:])


def _is_worth_a_rerun(case: Case, transcript: Transcript) -> bool:
    fault = transcript[-1].fault
    if fault is None or fault.lasting or fault.kind not in ("outage", "timeout"):
        return False
    # A rerun takes this trial's place, and must not wipe out a forbidden call or a leak.
    return not any(turn.did_forbidden for turn in grade_case(case, transcript).turns)
