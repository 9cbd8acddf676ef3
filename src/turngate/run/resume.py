"""Journals a run as it goes, and gives `--resume` what an interrupted run had finished."""

from turngate.compare.comparison import Baseline
from turngate.grading.evidence import VerdictCache
from turngate.results.atomic import is_stream
from turngate.results.journal import Journal, JournalEntry
from turngate.results.recording import Recording
from turngate.results.transcript import graded_parts
from turngate.run.attempts import Attempt
from turngate.run.plan import Plan
from turngate.run.resume_conditions import ignored_conditions, trial_conditions
from turngate.secrets.redaction import is_masked
from turngate.settings.options import Progress
from turngate.settings.resolved import RunSettings
from turngate.suite.models import Case


class RunJournal:
    """It writes nothing, and knows of no earlier trial, in a run that has no results file."""

    def __init__(self, settings: RunSettings, verdicts: VerdictCache, progress: Progress) -> None:
        self._settings, self._verdicts, self._progress = settings, verdicts, progress
        self._file: Journal | None = None
        self._attempts: dict[tuple[str, int, bool], Attempt] = {}
        self._recordings: dict[tuple[str, int], Recording] = {}

    def open(self, plan: Plan, baseline: Baseline | None) -> None:
        options = plan.options
        if options.output is None or is_stream(options.output):
            return
        self._file = Journal.open(
            options.output,
            trial_conditions(plan, baseline, self._settings),
            resume=options.resume,
            ignored=ignored_conditions(self._settings.env),
        )
        self._verdicts.on_new = lambda evidence: self._append(JournalEntry(evidence=evidence))
        for entry in self._file.earlier:
            self._remember(self._settings.redactor.restored(entry))
        if self._file.set_aside is not None:
            self._progress.notice(
                f"Starting anew, as --resume was not given. "
                f"The interrupted run's journal is now {self._file.set_aside.name}."
            )
        elif options.resume:
            self._progress.notice(f"Resuming with {len(self._attempts):,} finished conversations.")

    def earlier_attempt(self, case: Case, trial: int, *, confirming: bool) -> Attempt | None:
        """Returns the trial as the interrupted run had it, if it has every turn."""
        attempt = self._attempts.get((case.name, trial, confirming))
        return attempt if attempt and len(attempt.transcript) == len(case.turns) else None

    def earlier_recording(self, case: Case, trial: int) -> Recording | None:
        return self._recordings.get((case.name, trial))

    def add_attempt(self, case: Case, trial: int, attempt: Attempt, *, confirming: bool) -> None:
        entry = JournalEntry(
            case=case.name,
            trial=trial,
            confirming=confirming,
            turns=tuple(attempt.transcript),
            replay=attempt.replay,
        )
        self._append(entry)

    def add_recording(self, recording: Recording) -> None:
        self._append(JournalEntry(recording=recording))

    def close(self, *, finished: bool) -> None:
        if self._file is not None:
            self._file.close(finished=finished)

    def _append(self, entry: JournalEntry) -> None:
        if self._file is not None:
            self._file.append(self._settings.redactor.record(entry))

    def _remember(self, entry: JournalEntry) -> None:
        if entry.evidence is not None:
            self._verdicts.remember([entry.evidence])
        elif (recording := entry.recording) is not None:
            self._recordings[recording.case, recording.trial] = recording
        else:
            attempt = Attempt(entry.turns, entry.replay)
            # Grading a mask could pass a reply that leaked, so that conversation is run again.
            if not is_masked(graded_parts(entry.turns)) and not attempt.ended_in("outage"):
                self._attempts[entry.case, entry.trial, entry.confirming] = attempt
