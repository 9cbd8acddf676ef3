"""Decides which trials the base's recordings answer, and which recordings a run keeps."""

from collections.abc import Iterable, Mapping

from turngate.compare.comparison import Baseline
from turngate.llm.prices import priced
from turngate.observe.traffic import Traffic
from turngate.results.record import Trial
from turngate.results.recording import Recording, Replay
from turngate.run.plan import Plan
from turngate.secrets.redaction import Redactor
from turngate.suite.models import Case


class Reuse:
    def __init__(self, plan: Plan, baseline: Baseline | None, redactor: Redactor) -> None:
        self._plan = plan
        self._of_base: Mapping[str, Recording] = {}
        # A base that was run in this job may share the pull request's state, so it proves nothing.
        if baseline and baseline.results.recordings and baseline.info.source != "rerun":
            stored = {recording.case: recording for recording in baseline.results.recordings}
            found = ((case.name, stored.get(redactor.text(case.name))) for case in plan.cases)
            self._of_base = {name: recording for name, recording in found if recording}
        # By case, a recording and how many turns its trial passed.
        self._kept: dict[str, tuple[Recording, int]] = {}

    def has_recording(self, case: Case) -> bool:
        return case.name in self._of_base and self._plan.options.from_turn is None

    def for_first_trial(self, case: Case) -> Traffic:
        if not self._reuses(case):
            return self.live(case)
        return Traffic(self._model_hosts(case), self._of_base.get(case.name))

    def for_replay(self, case: Case) -> Traffic:
        return Traffic(self._model_hosts(case), self._of_base[case.name], never_live=True)

    def live(self, case: Case) -> Traffic:
        return Traffic(self._model_hosts(case))

    def keep(self, case: Case, trial: Trial, traffic: Traffic) -> Recording | None:
        """Records the trial if it is its case's best so far, in a run that can be a baseline."""
        if self._reuses(case) or trial.replay or self._plan.options.from_turn is not None:
            return None
        if not self._is_best_so_far(trial):
            return None
        if recording := traffic.recording(case.name, trial.number):
            self.restore(recording, trial)
        return recording

    def restore(self, recording: Recording, trial: Trial) -> None:
        """Takes the recording that an interrupted run had made of a trial."""
        if self._is_best_so_far(trial):
            self._kept[trial.case] = recording, _turns_passed(trial)

    @property
    def kept(self) -> Iterable[Recording]:
        return (self._kept[case.name][0] for case in self._plan.cases if case.name in self._kept)

    def _is_best_so_far(self, trial: Trial) -> bool:
        return trial.case not in self._kept or self._kept[trial.case][1] < _turns_passed(trial)

    def _reuses(self, case: Case) -> bool:
        options, suite = self._plan.options, self._plan.suite_of[case.name]
        is_live = options.live or options.builds_history or suite.execution.live
        is_whole = options.from_turn is None
        return bool(self._of_base) and is_whole and not is_live and self._plan.repeats(suite) == 1

    def _model_hosts(self, case: Case) -> tuple[str, ...]:
        return self._plan.suite_of[case.name].execution.model_hosts


async def replay_of(traffic: Traffic) -> Replay | None:
    """Returns how a finished conversation matched the recording, and the dollars that saved."""
    replay = traffic.replay()
    return replay and replay.model_copy(update={"saved": await priced(replay.saved)})


def _turns_passed(trial: Trial) -> int:
    return sum(turn.passed for turn in trial.turns)
