"""A run in progress: it holds, journals and grades trials, and knows which have finished."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from turngate.grading.case import grade_case
from turngate.grading.libraries import check_resources
from turngate.model.errors import UsageError
from turngate.model.evidence import Evidence
from turngate.model.results import CaseResult, Results
from turngate.model.suite import Case
from turngate.model.transcript import Fault, Transcript
from turngate.runner.conversation import ended_early
from turngate.store.atomic import is_stream
from turngate.store.journal import Entry, Journal, RunIdentity
from turngate.store.redaction import Redactor
from turngate.workflows.assessors import Verdicts
from turngate.workflows.grader import Grader
from turngate.workflows.identity import agents_digest
from turngate.workflows.options import Progress
from turngate.workflows.plan import Plan
from turngate.workflows.stage import stages_by_case

# GitHub kills a cancelled job about seven seconds after its first signal.
_LAST_GRADING_SECONDS = 1.5

TrialKey = tuple[str, int]


class LiveRun:
    """Also the `Trials` that confirmation draws on."""

    def __init__(self, plan: Plan, env: Mapping[str, str], cwd: Path, progress: Progress) -> None:
        self.verdicts = Verdicts()
        self._plan, self._progress = plan, progress
        self._stage_of = stages_by_case(plan, env, cwd, self.verdicts)
        self._stages = list(dict.fromkeys(self._stage_of.values()))
        secrets = [secret for stage in self._stages for secret in stage.secrets]
        self.redactor = Redactor.from_environment(env, secrets)
        self._grader = Grader(env, cwd)
        self._journal: Journal | None = None
        self._resumed: dict[TrialKey, Entry] = {}
        self._ungraded: dict[TrialKey, Transcript] = {}
        self._graded: dict[TrialKey, CaseResult] = {}
        self._by_stored_name: dict[str, Case] = {}

    def open_journal(self) -> None:
        options = self._plan.options
        if options.output is None or is_stream(options.output):
            return
        agents = ((stage.resolved.settings, stage.runtime) for stage in self._stages)
        identity = RunIdentity(self._plan.digest, agents_digest(agents))
        self._journal = Journal.open(options.output, identity, resume=options.resume)
        self.verdicts.on_new = lambda evidence: self._append(Entry(evidence=evidence))
        for entry in self._journal.earlier:
            if entry.evidence is not None:
                self.verdicts.remember([entry.evidence])
            elif not any(turn.fault and turn.fault.kind == "outage" for turn in entry.turns):
                self._resumed[entry.case, entry.trial] = entry
        if self._journal.set_aside is not None:
            self._progress.notice(
                f"Starting anew, as --resume was not given. "
                f"The interrupted run's journal is now {self._journal.set_aside.name}."
            )
        elif options.resume:
            self._progress.notice(f"Resuming with {len(self._resumed):,} finished conversations.")

    async def start(self) -> None:
        check_resources(self._plan.cases)
        try:
            for stage in self._stages:
                await stage.start()
        except UsageError as error:
            # It may quote what the agent printed, and the action posts it.
            if (redacted := self.redactor.text(str(error))) != str(error):
                raise UsageError(redacted) from None
            raise

    async def first_pass(self) -> None:
        trials = list(self._plan.trials())
        self._progress.planned(len(trials))
        async with asyncio.TaskGroup() as tasks:
            for case, trial in trials:
                # Taken before the task exists, so that a large suite has few tasks at a time.
                await self._stage_of[case.name].slots.acquire()
                tasks.create_task(self._trial(case, trial, confirming=False))

    async def run(self, case_name: str, trial: int) -> CaseResult:
        case = self._case_named(case_name)
        await self._stage_of[case.name].slots.acquire()
        return self.redactor.record(await self._trial(case, trial, confirming=True))

    async def grade(
        self, case: Case, transcript: Transcript, *, trial: int, saved: Iterable[Evidence]
    ) -> CaseResult:
        self.verdicts.remember(saved)
        stage = self._stage_of[self._case_named(case.name).name]
        evidence = await stage.assessors.gather(case, transcript)
        return self.redactor.record(
            await self._grader.grade(case, transcript, evidence, trial=trial)
        )

    def results(self) -> Results:
        return self.redactor.record(self._plan.results(self._graded.values()))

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
        try:
            transcript = self._held_earlier(case, trial, confirming=confirming)
            if transcript is None:
                transcript = await stage.hold(case, trial)
                self._append(
                    Entry(case=case.name, trial=trial, confirming=confirming, turns=transcript)
                )
        finally:
            stage.slots.release()
        self._ungraded[key] = transcript
        evidence = await stage.assessors.gather(case, transcript)
        result = await self._grader.grade(
            case, transcript, evidence, trial=trial, confirming=confirming
        )
        self._graded[key] = result
        del self._ungraded[key]
        self._progress.finished(result if result.passed else self.redactor.record(result))
        return result

    def _held_earlier(
        self, case: Case, trial: int, *, confirming: bool = False
    ) -> Transcript | None:
        if not self._resumed:
            return None
        entry = self._resumed.get((self.redactor.text(case.name), trial))
        usable = entry and entry.confirming == confirming and len(entry.turns) == len(case.turns)
        return entry.turns if entry and usable else None

    def _append(self, entry: Entry) -> None:
        if self._journal is not None:
            self._journal.append(self.redactor.record(entry))

    def _case_named(self, stored_name: str) -> Case:
        if not self._by_stored_name:
            self._by_stored_name = {self.redactor.text(c.name): c for c in self._plan.cases}
        return self._by_stored_name[stored_name]
